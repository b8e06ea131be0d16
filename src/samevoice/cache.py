"""A disk cache for the work of training and evaluation, keyed by its inputs and by the code that does it."""

import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import numpy as np

from samevoice.arrays import Arrays
from samevoice.files import PARAMETERS, atomic, cache_folder, cache_limit, check_writable
from samevoice.npz import DamagedArchive, read_npz
from samevoice.plugins import is_ours

_IMPORT = re.compile(rb"^\s*(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*\)|.*))", re.MULTILINE)
_PARAMETER = re.compile(rb'PARAMETERS / "([^"]+)"')
_API = Path(__file__).with_name("__init__.pyi")
_unpruned: dict[Path, int] = {}  # bytes that this process has written since it last pruned each folder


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


@cache
def source_digest(name: str) -> str:
    """Names a module's source, the shipped parameters that it reads, and all that it imports in turn.

    Imports are followed within samevoice and within the module's own project, and not into libraries.
    """
    return _digest_sources(name, into_samevoice=True)


@cache
def foreign_digest(name: str) -> str:
    """The same for a module of another project, but no new release of samevoice changes it."""
    return _digest_sources(name, into_samevoice=False)


def _digest_sources(name: str, *, into_samevoice: bool) -> str:
    module = sys.modules[name]
    if not getattr(module, "__file__", None):
        return os.urandom(16).hex()  # a notebook's code cannot be read, so its results last for one process
    own, depth = Path(str(module.__file__)), (module.__spec__.name if module.__spec__ else name).count(".")
    roots = {own.parents[depth + (own.stem == "__init__")], Path(__file__).parents[1]}
    ours = {name.partition(".")[0], "samevoice"}
    sources, waiting = {own: own.read_bytes()}, [(own, module.__package__)]
    for path, package in waiting:
        for plain, parent, members in _IMPORT.findall(sources[path]):
            base = resolve_name((plain or parent).decode(), package or name)
            names = [f"{base}.{member.decode()}" for member in re.findall(rb"\w+", members)] or [base]
            if is_ours(base) and not into_samevoice:
                continue
            # Its public names are imported lazily, so only the stub says where they are defined.
            if base == "samevoice" and not is_ours(package or name) and _API not in sources:
                sources[_API] = _API.read_bytes()
                waiting.append((_API, "samevoice"))
            for root in roots:
                if base.partition(".")[0] not in ours and root.name.endswith("-packages"):
                    continue
                for found in {_file(root, one) or _file(root, base) for one in names} - {None, *sources}:
                    assert found
                    sources[found] = found.read_bytes()
                    waiting.append((found, ".".join(found.relative_to(root).parts[:-1])))
    read = {PARAMETERS / one.decode() for text in sources.values() for one in _PARAMETER.findall(text)}
    files = [file for one in read for file in (one, *one.glob("*")) if file.is_file()]
    return digest(*sorted([*sources.values(), *map(Path.read_bytes, files)]))


def _file(root: Path, module: str) -> Path | None:
    path = root.joinpath(*module.split("."))
    return next(filter(Path.is_file, [path.with_suffix(".py"), path / "__init__.py"]), None)


def recalled(kind: str, key: str, compute: Callable[..., Arrays]) -> Arrays | None:
    """What `remember` would return, if that needs no computing."""
    return _read(_path(kind, key, compute))


def _path(kind: str, key: str, compute: Callable[..., Arrays]) -> Path:
    code = source_digest(getattr(compute, "func", compute).__module__)
    return cache_folder() / kind / f"{digest(key, code)}.npz"


def _read(path: Path) -> Arrays | None:
    with suppress(OSError, DamagedArchive):
        arrays = read_npz(path)
        with suppress(OSError):
            path.touch()
        return arrays
    return None


def remember(kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Return `compute()`, from disk if it has run before with this key and with the same source."""
    path = _path(kind, key, compute)
    if (stored := _read(path)) is not None:
        return stored
    check_writable(path, "set SAMEVOICE_CACHE to a folder for the cache")
    arrays = compute()
    # Features of a voice are biometric data.
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with atomic(path) as draft:
        np.savez(draft, allow_pickle=False, **arrays)
        size = draft.stat().st_size
    _prune(cache_folder(), size)
    return arrays


def _prune(folder: Path, written: int) -> None:
    """Delete the least recently used entries: on the first write, and after each twentieth of the limit."""
    limit = cache_limit()
    _unpruned[folder] = _unpruned.get(folder, limit) + written
    if _unpruned[folder] >= limit / 20:
        _unpruned[folder], entries, total = 0, [], 0
        for path in folder.glob(f"*/{'[0-9a-f]' * 64}.npz"):
            with suppress(OSError):  # another process may be pruning too
                entries.append((path.stat(), path))
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            if (total := total + status.st_size) > 0.95 * limit:
                path.unlink(missing_ok=True)


@contextmanager
def no_cache() -> Iterator[None]:
    """Within this block the cache is an empty temporary folder, since training needs one to pass over."""
    before = os.environ.get("SAMEVOICE_CACHE", "")
    with tempfile.TemporaryDirectory(prefix="samevoice-") as os.environ["SAMEVOICE_CACHE"]:
        try:
            yield
        finally:
            os.environ["SAMEVOICE_CACHE"] = before
