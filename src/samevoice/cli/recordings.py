"""The commands for single recordings in a gallery: `recordings`, `play`, `relabel` and `export`."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import samevoice
from samevoice.cli import options
from samevoice.cli.terminal import print_json, print_line, print_table

_Name = Annotated[str | None, Argument(metavar="[NAME]", help="One speaker; everybody if left out.")]
_Id = Annotated[int, Argument(metavar="ID", help="The id that `recordings` shows.")]
_PLAYERS = [["afplay"], ["paplay"], ["aplay", "-q"], ["ffplay", "-nodisp", "-autoexit", "-v", "error"]]


def recordings(location: options.GalleryArgument, speaker: _Name = None, json: options.Json = False) -> None:
    """Show the enrolled recordings, oldest first."""
    with samevoice.Gallery(location) as gallery:
        _print(gallery.recordings(speaker), json)


def play(location: options.GalleryArgument, id: _Id) -> None:
    """Play the stored speech of a recording. Into a pipe or a file, write it as WAV."""
    with samevoice.Gallery(location) as gallery:
        wav = gallery.wav(id)
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(wav)
        return
    advice = f"to save it, add > recording-{id}.wav"
    if (player := next((one for one in _PLAYERS if shutil.which(one[0])), None)) is None:
        raise samevoice.SamevoiceError(
            f"none of {', '.join(one[0] for one in _PLAYERS)} is installed; {advice}"
        )
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "recording.wav")).write_bytes(wav)
        if subprocess.run([*player, path], check=False).returncode:
            raise samevoice.SamevoiceError(f"{player[0]} could not play the recording; {advice}")


def relabel(
    location: options.GalleryArgument,
    id: _Id,
    label: Annotated[str | None, Option(metavar="TEXT", help="A note on it; '' clears it.")] = None,
    language: Annotated[str | None, Option(metavar="CODE", help="The language spoken; '' clears it.")] = None,
    speaker: Annotated[str | None, Option(metavar="NAME", help="Move it to this name, new or not.")] = None,
    json: options.Json = False,
) -> None:
    """Change a recording's label, language or speaker."""
    if label is None and language is None and speaker is None:
        raise BadParameter("give --label, --language or --speaker")
    with samevoice.Gallery(location) as gallery:
        _print([gallery.relabel(id, label=label, language=language, speaker=speaker)], json)


def export(
    location: options.GalleryArgument,
    output: Annotated[Path, Option(metavar="FOLDER", help="A new or empty folder.")],
    speaker: _Name = None,
    json: options.Json = False,
) -> None:
    """Write the stored speech as WAV files, with a manifest.csv that enroll reads."""
    with samevoice.Gallery(location) as gallery:
        exported = gallery.export(output, speaker)
    count, speakers = len(exported), len({one.speaker for one in exported})
    if json:
        print_json({"output": str(output), "recordings": count, "speakers": speakers})
    else:
        amount = f"{count} recording{'s' * (count != 1)} of {speakers} speaker{'s' * (speakers != 1)}"
        print_line(f"exported {amount} to {output}")


def _print(listed: list["samevoice.StoredRecording"], json: bool) -> None:
    if json:
        for one in listed:
            print_json(one.to_json())
        return
    rows = [
        [
            one.id,
            one.speaker,
            one.date and f"{one.date.astimezone():%Y-%m-%d %H:%M}",
            f"{one.speech_seconds:.1f} s",
            one.language,
            one.label,
        ]
        for one in listed
    ]
    print_table(["id", "speaker", "enrolled", "speech", "language", "label"], rows)
