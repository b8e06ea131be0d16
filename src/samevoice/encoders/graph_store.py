"""Builds a graph from its makers' checkpoint once, and keeps it on disk."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from samevoice.files import atomic, cache_folder


def stored_graph(checkpoint: Path, name: str, build: Callable[[], bytes]) -> bytes:
    """The graph lies beside the checkpoint or, if that folder is read-only, in the cache."""
    places = [folder / "graphs" / name for folder in (checkpoint.parent, cache_folder())]
    for place in places:
        with suppress(OSError), place.open("rb") as file:
            if file.read(4) == _checksum(graph := file.read()):
                return graph
    graph = build()
    for place in places:
        with suppress(OSError):
            with atomic(place) as draft:
                draft.write_bytes(_checksum(graph) + graph)
            break
    return graph


def _checksum(graph: bytes) -> bytes:
    return zlib.crc32(graph).to_bytes(4)
