"""Reads npz files, so that any damage shows as one kind of error and never as other numbers."""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np

from samevoice.arrays import Arrays


class DamagedArchive(ValueError):
    """The file can be opened, but is not a whole npz archive of plain arrays."""


def read_npz(path: Path, names: Container[str] | None = None) -> Arrays:
    """The arrays with these names, or all of them."""
    arrays = {}
    with opened(path) as archive:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            # NumPy writes no comments: a wrong length has swallowed the entries that follow.
            if member.comment:
                raise ValueError("its directory is damaged")
            # Opening a member that is not wanted still checks its name.
            with archive.open(member) as file:
                if names is None or name in names:
                    arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
                    check_end(file)
    return arrays


@contextmanager
def opened(path: Path) -> Iterator[ZipFile]:
    with path.open("rb") as file:
        try:
            with ZipFile(file) as archive:
                yield archive
        except MemoryError:
            raise
        except Exception as error:  # zipfile, its codecs and NumPy's parser raise a dozen kinds
            raise DamagedArchive(str(error) or type(error).__name__) from None


def check_end(file: IO[bytes]) -> None:
    """A checksum is compared only at a member's end, which a damaged shape would stop short of."""
    if file.read(1):
        raise ValueError("an array is longer than its header says")
