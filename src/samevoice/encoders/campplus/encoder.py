"""CAM++ as an encoder: int8 where that is faithful, and float32 where it may not be."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from samevoice.arrays import Array
from samevoice.encoders.base import Encoder, Hops, track_masks
from samevoice.encoders.campplus.store import StoredGraph
from samevoice.encoders.front_ends import KaldiFrontEnd, features_of
from samevoice.encoders.pretrained import PRETRAINED, Download
from samevoice.errors import ModelError
from samevoice.runtime import run_graph

PRECISIONS = ("int8", "float32")
_MIN_INT8_FRAMES = 200  # over fewer, rounding noise does not average out
_MAX_CLIPPED_SHARE = 0.05  # of frames; a few clipped peaks do no harm


@dataclass(frozen=True)
class Campplus(Encoder):
    download: Download
    checkpoint: Path
    precision: str

    def running_on(self, device: str | None, precision: str | None) -> Self:
        if precision not in (None, *PRECISIONS):
            raise ModelError(f"no precision called {precision!r}; choose from {', '.join(PRECISIONS)}")
        moved = super().running_on(device, precision)
        return replace(moved, precision=(precision or self.precision) if moved.device == "cpu" else "float32")

    def encode_batch(self, windows: Array, hops: Hops = 1) -> tuple[Array, Array, Array]:
        features = features_of(windows, KaldiFrontEnd())
        masks = track_masks(hops, -(-features.shape[1] // 2))
        inputs = {"features": features, "means": masks / masks.sum(axis=1, keepdims=True)}
        if self.precision == "int8" and features.shape[1] >= _MIN_INT8_FRAMES:
            embeddings, summaries, tracks, clipped = run_graph(self._graph("int8"), self.device, inputs)
            if clipped <= _MAX_CLIPPED_SHARE:
                return embeddings, summaries, tracks
        embeddings, summaries, tracks = run_graph(self._graph("float32"), self.device, inputs)
        return embeddings, summaries, tracks

    def prepare(self) -> None:
        for precision in PRECISIONS:
            self._graph(precision).read()

    def _graph(self, precision: str) -> StoredGraph:
        return StoredGraph(self.download, self.checkpoint, precision)


def open_campplus(name: str) -> Campplus:
    download = PRETRAINED[name].download
    assert download is not None
    if not (path := download.path.absolute()).is_file():
        raise ModelError(f"{name} is not installed in {path.parent}: run `samevoice models pull {name}`")
    return Campplus(name, download.sha256, "cpu", download, path, "int8")
