"""`samevoice timeline`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import samevoice
from samevoice.cli.options import FalseAccept, GalleryArgument, Json, Reading, Rttm, reads_audio
from samevoice.cli.terminal import print_json, print_line, print_table
from samevoice.outputs import PICTURE, check_output

_PICTURES = (".png", ".svg", ".pdf")


@reads_audio
def timeline(
    gallery: GalleryArgument,
    file: Annotated[str, Argument(metavar="FILE", help="A conversation; - reads standard input.")],
    json: Json = False,
    rttm: Rttm = False,
    picture: Annotated[Path | None, Option(help="Also draw the timeline to this PNG, SVG or PDF.")] = None,
    false_accept: FalseAccept = 0.01,
    *,
    reading: Reading,
) -> None:
    """Say who spoke when in a recording, and in which language."""

    if json and rttm:
        raise BadParameter("choose one of --json and --rttm")
    if picture:
        if picture.suffix.lower() not in _PICTURES:
            raise BadParameter(f"the name must end in {', '.join(_PICTURES)}", param_hint="--picture")
        # Imported now, so that a missing extra shows before the work and not after it.
        from samevoice.conversation.picture import draw

        check_output(picture, PICTURE)

    audio = reading.audio(file)
    with samevoice.Gallery(gallery) as opened:
        found = samevoice.timeline(opened, audio, false_accept=false_accept)
    if json:
        print_json(found.to_json())
    elif rttm:
        for line in found.rttm().splitlines():
            print_line(line)
    else:
        rows = [
            (
                _clock(turn.start),
                _clock(turn.end),
                turn.speaker,
                turn.language,
                turn.llr and f"{turn.llr:.1f}",
            )
            for turn in found.turns
        ]
        print_table(["from", "to", "speaker", "language", "llr"], rows)
    if picture:
        draw(found, picture)


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
