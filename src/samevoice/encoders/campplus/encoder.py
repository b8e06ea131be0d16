"""CAM++ as an encoder: int8 where that is faithful, and float32 where it may not be."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from samevoice.arrays import Array
from samevoice.encoders.base import Encoder
from samevoice.encoders.campplus.checkpoint import SHA256, checkpoint_path
from samevoice.encoders.campplus.store import StoredGraph
from samevoice.encoders.front_ends import KaldiFrontEnd, features_of
from samevoice.encoders.runtime import run_graph
from samevoice.errors import ModelError

PRECISIONS = ("int8", "float32")
_MIN_INT8_FRAMES = 200  # over fewer, rounding noise does not average out
_MAX_CLIPPED_SHARE = 0.05  # of frames; a few clipped peaks do no harm


@dataclass(frozen=True)
class Campplus(Encoder):
    checkpoint: Path
    precision: str

    @classmethod
    def installed(cls) -> Self:
        path = checkpoint_path().absolute()
        if not path.is_file():
            raise ModelError(
                f"campplus is not installed in {path.parent}: run `samevoice models pull campplus`"
            )
        return cls("campplus", SHA256, "cpu", path, "int8")

    def running_on(self, device: str | None, precision: str | None) -> Self:
        if precision not in (None, *PRECISIONS):
            raise ModelError(f"no precision called {precision!r}; choose from {', '.join(PRECISIONS)}")
        moved = super().running_on(device, precision)
        return replace(moved, precision=(precision or self.precision) if moved.device == "cpu" else "float32")

    def encode_batch(self, windows: Array) -> tuple[Array, Array]:
        features = features_of(windows, KaldiFrontEnd())
        if self.precision == "int8" and features.shape[1] >= _MIN_INT8_FRAMES:
            embeddings, summaries, clipped = self._run("int8", features)
            if clipped <= _MAX_CLIPPED_SHARE:
                return embeddings, summaries
        embeddings, summaries = self._run("float32", features)
        return embeddings, summaries

    def _run(self, precision: str, features: Array) -> list[Array]:
        return run_graph(StoredGraph(self.checkpoint, precision), self.device, {"features": features})
