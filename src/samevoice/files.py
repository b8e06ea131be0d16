"""Where samevoice keeps its own files, and how it writes one without ever leaving half of it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from samevoice.errors import SamevoiceError

_DRAFTS = ".partial-"
PARAMETERS = Path(__file__).parent / "parameters"  # those that come in the wheel


def models_folder() -> Path:
    return Path(os.environ.get("SAMEVOICE_MODELS") or user_cache_path("samevoice") / "models")


def cache_folder() -> Path:
    return Path(os.environ.get("SAMEVOICE_CACHE") or user_cache_path("samevoice") / "work")


def cache_limit() -> int:
    """In bytes."""
    given = os.environ.get("SAMEVOICE_CACHE_GB") or "10"
    if not given.replace(".", "", 1).isdecimal():
        raise SamevoiceError(f"SAMEVOICE_CACHE_GB must be a number of gigabytes, not {given!r}")
    return int(float(given) * 10**9)


def check_writable(target: Path, remedy: str = "choose another place") -> None:
    """Refuse a place where `atomic` could not write. Missing folders are no obstacle."""
    folder = next(parent for parent in target.resolve().parents if os.path.exists(parent))  # noqa: PTH110
    if not folder.is_dir():
        raise SamevoiceError(f"{target}: cannot be written, because {folder} is not a folder; {remedy}")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise SamevoiceError(f"{target}: cannot be written, because {folder} is read-only; {remedy}")


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path at which to write a file or folder; it becomes `target` only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=_DRAFTS) as folder:
            draft = Path(folder, target.name)
            yield draft
            draft.replace(target)
    except OSError as error:
        # A full disk names no file, and a draft's name means nothing to the user.
        if error.filename is None or _DRAFTS in str(error.filename):
            raise OSError(error.errno, error.strerror or str(error), str(target)) from error
        raise
