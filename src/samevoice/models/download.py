"""Installs the models that do not come in the wheel."""

import hashlib
from pathlib import Path

from samevoice.encoders.pretrained import PRETRAINED, open_encoder
from samevoice.errors import ModelError
from samevoice.files import atomic, check_writable
from samevoice.language.whisper import release
from samevoice.language.whisper.store import WhisperGraph
from samevoice.progress import track

_CHUNK = 2**18
_TIMEOUT_SECONDS = 60  # of silence from the server


def pull(name: str, url: str | None = None) -> Path:
    """Download a model's weights from their makers or from `url`, unless they are there."""
    downloads = {known: row.download for known, row in PRETRAINED.items() if row.download}
    downloads[release.NAME] = release.DOWNLOAD
    if not (download := downloads.get(name)):
        raise ModelError(f"there is no download called {name!r}; choose from {', '.join(downloads)}")
    fetch(url or download.url, download.path, download.size, download.sha256)
    if name == release.NAME:
        WhisperGraph(download.path).read()
    else:
        open_encoder(name).prepare()
    return download.path


def fetch(url: str, target: Path, size: int, sha256: str) -> None:
    """Make `target` the file with this hash. It is either left as it was, or whole."""
    if target.is_file():
        with target.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == sha256:
                return
    check_writable(target, "set SAMEVOICE_MODELS to a folder for downloads")
    # Held in memory until it is checked, so an interrupted download leaves nothing behind.
    content = _download(url, size, target)
    if len(content) < size:
        raise ModelError(f"{url}: sent {len(content):,} of {size:,} bytes; nothing was installed")
    if hashlib.sha256(content).hexdigest() != sha256:
        raise ModelError(f"{url}: sent a file with the wrong hash; nothing was installed")
    with atomic(target) as draft:
        draft.write_bytes(content)


def _download(url: str, size: int, target: Path) -> bytes:
    """At most a chunk more than `size`, however much the server sends."""
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            chunks = size // _CHUNK + 1
            return b"".join(response.read(_CHUNK) for _ in track(range(chunks), "Downloading", chunks))
    except (OSError, HTTPException, ValueError) as error:
        raise ModelError(
            f"{url}: cannot be downloaded ({getattr(error, 'reason', error)}); "
            f"you can also put the file at {target} yourself"
        ) from None
