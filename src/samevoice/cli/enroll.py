"""The `enroll` command."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

import samevoice
from samevoice.cli import options
from samevoice.cli.models import choose_model
from samevoice.cli.terminal import notice, print_line, reported
from samevoice.errors import ListError


@options.reads_audio
def enroll(
    location: options.GalleryArgument,
    files: Annotated[list[str] | None, Argument(metavar="[FILE]...", help=options.FILES_HELP)] = None,
    speaker: Annotated[str | None, Option(metavar="NAME", help="Who speaks in the files.")] = None,
    manifest: Annotated[
        Path | None, Option(metavar="LIST", help="Enrol a list of recordings, each with its speaker.")
    ] = None,
    language: Annotated[
        str | None, Option(metavar="CODE", help="The language spoken, where the list does not say.")
    ] = None,
    label: Annotated[
        str | None, Option(metavar="TEXT", help="A note to keep with each recording, such as its origin.")
    ] = None,
    model: options.ModelOption = None,
    force: Annotated[
        bool,
        Option(
            "--force",
            help="Take recordings of several voices, unlike the speaker's others, or under a second name.",
        ),
    ] = False,
    *,
    languages: options.Languages = None,
    reading: options.Reading,
    scheduler: options.Scheduler = None,
    device: options.Device = "cpu",
    precision: options.Precision = "int8",
    json: options.Json = False,
) -> None:
    """Add recordings of known speakers to a gallery, creating it if need be."""
    if manifest is None and (speaker is None or not files):
        raise BadParameter("give --speaker NAME with one or more files, or --manifest LIST")
    if manifest is not None and (speaker is not None or files or reading.start or reading.end is not None):
        raise BadParameter("--manifest takes the place of --speaker, --start, --end and the files")

    if manifest is not None:
        entries = _listed(manifest, language, label, reading)
    else:
        recordings = reading.recordings(files or [])
        entries = [samevoice.Entry(speaker or "", audio, language, label) for audio in recordings]
    with samevoice.Gallery(location) as gallery:
        model = model if gallery.exists() else choose_model(model)
    with (
        samevoice.Gallery(
            location, model, device=device, precision=precision, languages=languages
        ) as gallery,
        samevoice.connected(scheduler),
    ):
        counts = _report(gallery.enrolling(entries, force=force), json)
    if counts.total() > 1:
        notice(f"{counts['added']} added, {counts['known']} already enrolled, {counts['failed']} failed")
    if counts["failed"]:
        raise Exit(1)


def _listed(
    manifest: Path, language: str | None, label: str | None, reading: options.Reading
) -> list["samevoice.Entry"]:
    listed = samevoice.read_manifest(manifest)
    chosen = [row for row in listed if row.role in (None, "enrol")]
    if not chosen:
        raise ListError(f"{manifest}: lists no recordings to enrol")
    if len(chosen) < len(listed):
        notice(f"leaving out {len(listed) - len(chosen)} recordings whose role is not enrol")
    return [
        samevoice.Entry(
            row.speaker or "", reading.listed(row.audio), row.language or language, row.label or label
        )
        for row in chosen
    ]


def _report(outcomes: Iterable["samevoice.Enrolment | samevoice.Failure"], json: bool) -> Counter[str]:
    counts: Counter[str] = Counter()

    def counted(
        outcome: "samevoice.Enrolment | samevoice.Failure",
    ) -> "samevoice.Enrolment | samevoice.Failure":
        counts["failed"] += not outcome
        return outcome

    for enrolment in reported(map(counted, outcomes), json):
        counts["added" if enrolment.added else "known"] += 1
        if not json:
            print_line(_describe(enrolment))
    return counts


def _describe(enrolment: "samevoice.Enrolment") -> str:
    verb = "enrolled" if enrolment.added else "already enrolled"
    language = f" ({enrolment.language})" if enrolment.language else ""
    amount = f"{enrolment.speech_seconds:.1f} s of speech in {enrolment.duration:.1f} s"
    line = f"{enrolment.path}: {verb} as {enrolment.speaker}{language}, {amount}"
    return f"{line} (recording {enrolment.recording})"
