"""Builds each graph from the checkpoint once, and keeps it on disk."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samevoice.cache import digest
from samevoice.encoders.campplus.checkpoint import SHA256, read_checkpoint
from samevoice.files import atomic, cache_folder

_ENCODERS = Path(__file__).parents[1]
STATISTICS = _ENCODERS.parent / "models" / "parameters" / "campplus-int8.npz"


@dataclass(frozen=True)
class StoredGraph:
    checkpoint: Path
    precision: str

    @property
    def optimised(self) -> bool:
        return self.precision == "int8"

    def read(self) -> bytes:
        """The graph lies beside the checkpoint or, if that folder is read-only, in the cache."""
        name = f"campplus-{self.precision}-{_version()}.graph"
        places = [folder / "graphs" / name for folder in (self.checkpoint.parent, cache_folder())]
        for place in places:
            with suppress(OSError):
                content = place.read_bytes()
                if content[:4] == _checksum(graph := content[4:]):
                    return graph
        graph = self._build()
        for place in places:
            with suppress(OSError):
                with atomic(place) as draft:
                    draft.write_bytes(_checksum(graph) + graph)
                break
        return graph

    def _build(self) -> bytes:
        from samevoice.encoders.campplus import float32, int8, network

        folded = network.fold(read_checkpoint(self.checkpoint))
        if self.precision == "float32":
            return float32.build(folded)
        with np.load(STATISTICS) as statistics:
            return int8.build(folded, dict(statistics))


def _version() -> str:
    """Changes with anything that a graph is made from, so a stale one is never read."""
    builders = [
        "graph",
        "quantised",
        "rounding",
        *(f"campplus/{name}" for name in ("network", "pooling", "float32", "int8")),
    ]
    sources = [STATISTICS, *(_ENCODERS / f"{name}.py" for name in builders)]
    return digest(SHA256, *(path.read_bytes() for path in sources))[:16]


def _checksum(graph: bytes) -> bytes:
    return zlib.crc32(graph).to_bytes(4)
