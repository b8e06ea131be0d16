"""Writes the files that users name. A file is replaced only if it is an earlier output of the same kind."""

import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

from samevoice.errors import SamevoiceError
from samevoice.files import atomic, check_writable

_HEAD_BYTES = 2**20


class Kind(NamedTuple):
    name: str
    recognises: Callable[[Path], bool]  # by content, and whichever release wrote the file


def check_output(path: str | os.PathLike[str], kind: Kind, *inputs: Path | None) -> None:
    """Call before the work, so that a long run does not end in a refusal."""
    path = Path(path)
    if path.exists():
        if not path.is_file():
            raise SamevoiceError(f"{path}: is not an ordinary file; name a file to write")
        if any(one and one.exists() and path.samefile(one) for one in inputs):
            raise SamevoiceError(f"{path}: is one of the inputs, and would be overwritten")
        # An empty file, such as mktemp makes, has nothing to lose.
        if path.stat().st_size and not kind.recognises(path):
            raise SamevoiceError(
                f"{path}: would be overwritten, and is not {kind.name} from samevoice; "
                "choose another name, or delete it first"
            )
    check_writable(path)


@contextmanager
def writing(path: str | os.PathLike[str], kind: Kind) -> Iterator[Path]:
    """Yield a path at which to write the output; it becomes `path` only if the block succeeds."""
    check_output(path, kind)
    with atomic(Path(path).resolve()) as draft:
        yield draft


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _is_scores(path: Path) -> bool:
    """Lines of two names and a number with five decimals, or such rows under our own header."""
    head = _head(path)
    lines = head.splitlines()[: -1 if len(head) == _HEAD_BYTES else None]
    if not lines:
        return False
    score = rb"-?(\d+\.\d{5}|inf|nan)"
    if re.fullmatch(rb"\w+(\W)\w+\1(side\1)?(LLR|similarity)", lines[0]):
        return all(re.fullmatch(rb".+[ \t,;|]" + score, line) for line in lines[1:])
    for delimiter in (b" ", b"\t", b",", b";"):
        name = rb'([^%b]+|"([^"]|"")*")%b' % (delimiter, delimiter)
        if all(re.fullmatch(2 * name + score, line) for line in lines):
            return True
    return False


def _is_embeddings(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return {"paths.npy", "embeddings.npy", "model.npy", "fingerprint.npy"} <= set(archive.namelist())
    except BadZipFile:
        return False


def _is_report(path: Path) -> bool:
    return bool(re.match(rb"\s*<!doctype html>.{0,500}<title>samevoice evaluation<", _head(path), re.DOTALL))


def _is_picture(path: Path) -> bool:
    """Told from other Matplotlib figures by a PNG's width and resolution, or else by the grid's colour."""
    head = _head(path)
    if head.startswith(b"\x89PNG"):
        return head[16:20] == (1430).to_bytes(4) and b"pHYs\0\0\x13\xfe" in head and b"Matplotlib" in head
    if head.startswith(b"%PDF"):
        try:
            page = zlib.decompressobj().decompress(head.partition(b"stream\n")[2], _HEAD_BYTES)
        except zlib.error:
            return False
        return b"0.8901960784 0.9019607843 0.8980392157 RG" in b" ".join(page.split())
    return head.startswith(b"<?xml") and b"Matplotlib" in head and b"stroke: #e3e6e5" in head


SCORES = Kind("a file of scores", _is_scores)
EMBEDDINGS = Kind("an archive of embeddings", _is_embeddings)
REPORT = Kind("a report", _is_report)
PICTURE = Kind("a picture of a timeline", _is_picture)
