"""Builds each graph from the checkpoint once, and keeps it on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samevoice.cache import source_digest
from samevoice.encoders.campplus.checkpoint import read_checkpoint
from samevoice.encoders.graph_store import stored_graph
from samevoice.encoders.pretrained import Download
from samevoice.files import PARAMETERS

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
        name = f"campplus-{self.precision}-{source_digest(__name__)[:16]}.graph"
        return stored_graph(self.checkpoint, name, self._build)

    def _build(self) -> bytes:
        from samevoice.encoders.campplus import float32, int8, network

        folded = network.fold(read_checkpoint(self.download, self.checkpoint))
        if self.precision == "float32":
            return float32.build(folded)
        with np.load(STATISTICS) as statistics:
            return int8.build(folded, dict(statistics))
