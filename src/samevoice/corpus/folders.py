"""Corpora laid out as `speaker/language/file`, `speaker/session/file` or `speaker/file`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from samevoice.audio.formats import audio_files
from samevoice.corpus.fields import MAX_RECORDINGS, Entry, recording_from
from samevoice.corpus.languages import language_code
from samevoice.errors import ListError


def read_folder(root: Path, *, need_speaker: bool) -> Iterator[Entry]:
    files = list(islice(audio_files(root), MAX_RECORDINGS + 1))
    if len(files) > MAX_RECORDINGS:
        raise ListError(f"{root}: holds more than the limit of {MAX_RECORDINGS:,} recordings")
    by_language = _are_languages(root, {file.parts[1] for file in files if len(file.parts) > 2})
    for file in files:
        speaker, *below = file.parent.parts or [""]
        if need_speaker and not speaker:
            raise ListError(f"{root / file}: is not in a speaker's folder; expected speaker/language/file")
        language = below.pop(0) if below and by_language else ""
        fields = {"speaker": speaker, "language": language, "session": "/".join(below)}
        yield file.as_posix(), recording_from(root / file, fields, need_speaker=need_speaker)


def _are_languages(root: Path, names: set[str]) -> bool:
    """Whether the folders below the speakers' are languages. If few could be, they are sessions."""
    others = []
    for name in sorted(names):
        try:
            language_code(name)
        except ListError:
            others.append(name)
    if 0 < len(others) <= len(names) / 2:
        raise ListError(
            f"{root}: the speakers' folders are divided by language, but {others[0]!r} is not one"
        )
    return not others
