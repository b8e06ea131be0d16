"""The `identify` and `verify` commands."""

from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

import samevoice
from samevoice.cli import options
from samevoice.cli.terminal import notice, print_table, reported

REJECTED = 3  # the exit status of `verify`; 1 is an error and 2 a mistake in the arguments


@options.reads_audio
def identify(
    location: options.GalleryArgument,
    files: options.Files,
    top: Annotated[str, Option(metavar="N|all", help="How many candidates to show.")] = "5",
    false_accept: options.FalseAccept = 0.01,
    *,
    languages: options.Languages = None,
    reading: options.Reading,
    device: options.Device = "cpu",
    precision: options.Precision = "int8",
    json: options.Json = False,
) -> None:
    """Say who speaks in each recording, or that it is nobody in the gallery."""
    if top != "all" and not (top.isdecimal() and int(top) > 0):
        raise BadParameter("must be a positive number, or all", param_hint="--top")

    with samevoice.Gallery(location, device=device, precision=precision, languages=languages) as gallery:
        recordings = reading.recordings(files)
        count = None if top == "all" else int(top)
        outcomes = gallery.identify_many(recordings, top=count, false_accept=false_accept)
        scale = _scale(gallery)
        answered, rows = 0, []
        for one in reported(outcomes, json):
            answered += 1
            if not json:
                ranking = ", ".join(f"{other.speaker} {other.score:+.2f}" for other in one.candidates)
                seconds = f"{one.speech_seconds:.1f} s"
                rows.append([one.path, one.speaker or "(unknown)", one.language, seconds, ranking])
    if rows:
        print_table(["file", "speaker", "language", "speech", f"candidates ({scale})"], rows)
    if answered < len(recordings):
        raise Exit(1)


@options.reads_audio
def verify(
    location: options.GalleryArgument,
    speaker: Annotated[str, Argument(metavar="NAME", help="Who the recordings are said to be.")],
    files: options.Files,
    false_accept: options.FalseAccept = 0.01,
    *,
    languages: options.Languages = None,
    reading: options.Reading,
    device: options.Device = "cpu",
    precision: options.Precision = "int8",
    json: options.Json = False,
) -> None:
    """Check that recordings are of one enrolled speaker. Exits with 3 if any is rejected."""

    with samevoice.Gallery(location, device=device, precision=precision, languages=languages) as gallery:
        recordings = reading.recordings(files)
        outcomes = gallery.verify_many(speaker, recordings, false_accept=false_accept)
        scale = _scale(gallery)
        answers = list(reported(outcomes, json))
    if answers and not json:
        rows = [
            [
                one.path,
                one.claim.speaker,
                "accepted" if one.accepted else "rejected",
                f"{one.claim.score:+.2f}",
                f"{one.threshold:+.2f}",
                one.language,
                f"{one.speech_seconds:.1f} s",
            ]
            for one in answers
        ]
        print_table(["file", "claim", "decision", scale, "needed", "language", "speech"], rows)
    if len(answers) < len(recordings):
        raise Exit(1)
    if not all(answers):
        raise Exit(REJECTED)


def _scale(gallery: "samevoice.Gallery") -> str:
    if gallery.model.calibration is not None:
        return "LLR"
    notice(
        "this encoder is not calibrated, so scores are similarities and nobody is named; "
        "fit it with `samevoice adapt`, then `samevoice rebuild`"
    )
    return "similarity"
