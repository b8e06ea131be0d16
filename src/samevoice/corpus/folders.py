"""Corpora laid out as `speaker/language/file`, `speaker/session/file` or `speaker/file`."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from samevoice.corpus.fields import MAX_RECORDINGS, Entry, recording_from
from samevoice.corpus.languages import language_code
from samevoice.errors import ListError

_AUDIO_SUFFIX = re.compile(
    r"(?i)\.(3gp|aac|aif[cf]?|amr|ape|au|avi|awb|caf|flac|g722|gsm|m4[ab]|mk[av]|mov|mp[34]|og[ag]|opus|sph|spx"
    r"|w64|wav|webm|wm[av]|wv)$"
)


def read_folder(root: Path, *, need_speaker: bool) -> Iterator[Entry]:
    files = list(islice(_audio_files(root), MAX_RECORDINGS + 1))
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


def _audio_files(root: Path) -> Iterator[Path]:
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True, onerror=_fail):
        # Corpora are often assembled from links, and a link may lead back up.
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and _AUDIO_SUFFIX.search(name):
                yield Path(folder, name).relative_to(root)


def _fail(error: OSError) -> None:
    raise error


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
