"""`samevoice speech`."""

from typer import BadParameter, Exit

import samevoice
from samevoice.cli.options import Files, Json, Reading, Rttm, reads_audio
from samevoice.cli.terminal import print_line, reported


@reads_audio
def speech(files: Files, json: Json = False, rttm: Rttm = False, *, reading: Reading) -> None:
    """Say where the speech is in each recording."""
    if json and rttm:
        raise BadParameter("choose one of --json and --rttm")

    from samevoice.audio.regions import describe
    from samevoice.bulk import each

    recordings, answered = reading.recordings(files), 0
    for found in reported(each(samevoice.find_speech, recordings, "Listening"), json):
        answered += 1
        if rttm:
            for line in found.rttm().splitlines():
                print_line(line)
        elif not json:
            where = f"speech at {describe(found.speech)}" if found.speech else "no speech"
            overlap = f"; overlapped at {describe(found.overlap)}" if found.overlap else ""
            print_line(f"{found.path}: {where}{overlap}")
    if answered < len(recordings):
        raise Exit(1)
