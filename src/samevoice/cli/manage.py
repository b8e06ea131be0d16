"""The commands that look after a gallery and its speakers."""

from typing import Annotated

from typer import Argument, BadParameter, Exit, Option

import samevoice
from samevoice.cli import options
from samevoice.cli.terminal import notice, print_json, print_line, print_table

FOUND_SOMETHING = 3  # the exit status of `check`


def list_speakers(location: options.GalleryArgument, json: options.Json = False) -> None:
    """Show who is enrolled."""

    with samevoice.Gallery(location) as gallery:
        speakers, model = gallery.speakers(), gallery.model_name
    if json:
        for speaker in speakers:
            print_json(speaker.to_json())
        return
    rows = [
        [one.name, one.recordings, f"{one.speech_seconds:.1f} s", " ".join(one.languages)] for one in speakers
    ]
    title = f"{gallery.location}: {len(speakers)} enrolled, with the model {model}"
    print_table(["speaker", "recordings", "speech", "languages"], rows, title)


def remove(
    location: options.GalleryArgument,
    speakers: Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Who to erase.")] = None,
    recordings: Annotated[
        list[int] | None,
        Option("--recording", metavar="ID", help="Erase only this recording of NAME; may be repeated."),
    ] = None,
    compact: Annotated[
        bool, Option(help="Rewrite the database's files so that no trace stays; slow on a large gallery.")
    ] = True,
    json: options.Json = False,
) -> None:
    """Erase speakers, with their recordings and voiceprints, or single recordings."""
    names = speakers or []
    if len(names) > 1 if recordings else not names:
        raise BadParameter("give one or more names, or one name with --recording ID")
    with samevoice.Gallery(location) as gallery:
        if recordings:
            gallery.remove_recordings(*recordings, speaker=names[0] if names else None, compact=compact)
            for id in recordings:
                _done(json, f"removed recording {id}", {"recording": id, "removed": True})
        else:
            gallery.remove(*names, compact=compact)
            for name in names:
                _done(json, f"removed {name}", {"speaker": name, "removed": True})


def rename(
    location: options.GalleryArgument,
    old: Annotated[str, Argument(metavar="OLD", help="The speaker's name now.")],
    new: Annotated[str, Argument(metavar="NEW", help="A name that nobody has.")],
    json: options.Json = False,
) -> None:
    """Give a speaker another name."""
    with samevoice.Gallery(location) as gallery:
        gallery.rename(old, new)
    _done(json, f"renamed {old} to {new}", {"speaker": new, "was": old})


def merge(
    location: options.GalleryArgument,
    keep: Annotated[str, Argument(metavar="KEEP", help="The name that stays.")],
    others: Annotated[list[str], Argument(metavar="OTHER...", help="Other names of the same person.")],
    json: options.Json = False,
) -> None:
    """Put the recordings of one person under one name."""
    with samevoice.Gallery(location) as gallery:
        gallery.merge(keep, *others)
    _done(json, f"merged {', '.join(others)} into {keep}", {"speaker": keep, "merged": others})


def check(
    location: options.GalleryArgument,
    device: options.Device = "cpu",
    precision: options.Precision = "int8",
    json: options.Json = False,
) -> None:
    """Report recordings that are unlike their speaker, and speakers who are probably one person."""
    with samevoice.Gallery(location, device=device, precision=precision) as gallery:
        findings = gallery.check()
    for finding in findings:
        _done(json, str(finding), finding.to_json())
    if not findings:
        notice(f"{gallery.location}: nothing looks wrong")
        return
    notice("listen with play; repair with remove --recording, relabel --speaker or merge")
    raise Exit(FOUND_SOMETHING)


def rebuild(
    location: options.GalleryArgument,
    model: options.ModelOption = None,
    device: options.Device = "cpu",
    precision: options.Precision = "int8",
    json: options.Json = False,
) -> None:
    """Move a gallery to another model, making its voiceprints again from the stored speech."""

    with samevoice.Gallery(location, device=device, precision=precision) as gallery:
        gallery.rebuild(model)
        name = gallery.model_name
    _done(json, f"{gallery.location} now uses {name}", {"gallery": gallery.location, "model": name})


def copy(
    location: options.GalleryArgument,
    destination: Annotated[str, Argument(help="A new file, or a PostgreSQL URL with no gallery yet.")],
    json: options.Json = False,
) -> None:
    """Copy a whole gallery: as a backup, or between SQLite and PostgreSQL."""

    with samevoice.Gallery(location) as gallery, samevoice.Gallery(destination) as copied:
        gallery.copy(destination)
        count = len(copied.speakers())
    text = f"copied to {copied.location}: {count} enrolled"
    _done(json, text, {"gallery": copied.location, "speakers": count})


def _done(json: bool, text: str, value: object) -> None:
    if json:
        print_json(value)
    else:
        print_line(text)
