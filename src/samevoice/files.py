"""Where samevoice keeps its own files, and how it writes one without ever leaving half of it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def models_folder() -> Path:
    return Path(os.environ.get("SAMEVOICE_MODELS") or user_cache_path("samevoice") / "models")


def cache_folder() -> Path:
    return Path(os.environ.get("SAMEVOICE_CACHE") or user_cache_path("samevoice") / "work")


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path at which to write a file or folder; it becomes `target` only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        draft = Path(folder, target.name)
        yield draft
        draft.replace(target)
