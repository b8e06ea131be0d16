"""Builds each graph from the checkpoint once, and keeps it on disk."""

import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samevoice.cache import source_digest
from samevoice.encoders.campplus.checkpoint import read_checkpoint
from samevoice.encoders.pretrained import Download
from samevoice.files import PARAMETERS, atomic, cache_folder

STATISTICS = PARAMETERS / "campplus-int8.npz"


@dataclass(frozen=True)
class StoredGraph:
    download: Download
    checkpoint: Path
    precision: str

    @property
    def optimised(self) -> bool:
        return self.precision == "int8"

    def read(self) -> bytes:
        """The graph lies beside the checkpoint or, if that folder is read-only, in the cache."""
        name = f"campplus-{self.precision}-{source_digest(__name__)[:16]}.graph"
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

        folded = network.fold(read_checkpoint(self.download, self.checkpoint))
        if self.precision == "float32":
            return float32.build(folded)
        with np.load(STATISTICS) as statistics:
            return int8.build(folded, dict(statistics))


def _checksum(graph: bytes) -> bytes:
    return zlib.crc32(graph).to_bytes(4)
