"""Common Voice's folders: tables beside `clips/` for read speech, and beside `audios/` for spontaneous."""

import re
from collections.abc import Iterable
from pathlib import Path

from samevoice.corpus.languages import optional_language
from samevoice.errors import ListError

_AUDIO_FOLDERS = ("clips", "audios")
_SPONTANEOUS_CLIP = re.compile(r"spontaneous-speech-(.+)-\d+\.\w+")


def audio_folders(table: Path) -> list[Path]:
    """Where to look for the recordings that a table names."""
    folders = [table.parent / name for name in _AUDIO_FOLDERS]
    return [*sorted(folders, key=lambda folder: not folder.is_dir()), table.parent]


def clip_language(name: str, clip: str) -> str:
    """Not all of the spontaneous sets' languages have ISO's names, but each clip's name has its locale."""
    try:
        optional_language(name)
    except ListError:
        if stated := _SPONTANEOUS_CLIP.fullmatch(clip):
            return stated[1]
    return name


def table_of(recordings: Iterable[Path]) -> Path | None:
    """A table that names the speakers of some of these recordings, whose folders therefore do not."""
    for folder in sorted({path.parent for path in recordings if path.parent.name in _AUDIO_FOLDERS}):
        for table in sorted(folder.parent.glob("*.tsv")):
            with table.open("rb") as file:
                if b"client_id" in file.readline(1000):
                    return table
    return None
