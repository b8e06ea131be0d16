"""A disk cache, by content, for the features and background models of training and evaluation."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from samevoice.arrays import Arrays
from samevoice.files import atomic, cache_folder, check_writable
from samevoice.npz import DamagedArchive, read_npz


def digest(*parts: object) -> str:
    """A stable name for arrays, bytes, and values whose `repr` is the same in every run."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            part = part.tobytes()
        data = part if isinstance(part, bytes) else repr(part).encode()
        hashed.update(len(data).to_bytes(8))
        hashed.update(data)
    return hashed.hexdigest()


def remember(kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Return `compute()`, from disk if it has run before.

    `kind` ends in a number, as in "features-1": raise it when the computation changes.
    """
    path = cache_folder() / kind / f"{key}.npz"
    with suppress(OSError, DamagedArchive):
        return read_npz(path)
    check_writable(path, "set SAMEVOICE_CACHE to a folder for the cache")
    arrays = compute()
    # Features of a voice are biometric data.
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
    return arrays
