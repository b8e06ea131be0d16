"""The commands that look after a gallery: `list`, `remove`, `rebuild` and `copy`."""

from typing import Annotated

from typer import Argument, Option

import samevoice
from samevoice.cli import options
from samevoice.cli.terminal import print_json, print_line, print_table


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
    speakers: Annotated[list[str], Argument(metavar="NAME...", help="Who to erase.")],
    compact: Annotated[
        bool, Option(help="Rewrite the database's files so that no trace stays; slow on a large gallery.")
    ] = True,
    json: options.Json = False,
) -> None:
    """Erase speakers, with their recordings and voiceprints."""

    with samevoice.Gallery(location) as gallery:
        gallery.remove(*speakers, compact=compact)
    for speaker in speakers:
        _done(json, f"removed {speaker}", {"speaker": speaker, "removed": True})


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
