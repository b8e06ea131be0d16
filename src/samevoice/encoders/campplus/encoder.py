"""CAM++ as an encoder. Its graph is built from the checkpoint once, and kept in the cache."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from samevoice.arrays import Array
from samevoice.cache import digest
from samevoice.encoders.base import Encoder
from samevoice.encoders.campplus.checkpoint import SHA256, checkpoint_path, read_checkpoint
from samevoice.encoders.runtime import session_for
from samevoice.errors import ModelError
from samevoice.features.fbank import fbank
from samevoice.files import atomic, cache_folder


@dataclass(frozen=True)
class CampplusGraph:
    checkpoint: Path

    def __call__(self) -> bytes:
        path = cache_folder() / "graphs-0" / f"{digest(SHA256)}.onnx"
        if not path.exists():
            from samevoice.encoders.campplus import float32, network

            with atomic(path) as draft:
                draft.write_bytes(float32.build(network.fold(read_checkpoint(self.checkpoint))))
        return path.read_bytes()


@dataclass(frozen=True)
class Campplus(Encoder):
    graph: CampplusGraph

    @classmethod
    def installed(cls, device: str, precision: str) -> Self:
        path = checkpoint_path().absolute()
        if not path.is_file():
            raise ModelError("campplus is not installed: run `samevoice models pull campplus`")
        return cls("campplus", SHA256, device, CampplusGraph(path))

    def encode_batch(self, windows: Array) -> tuple[Array, Array]:
        features = np.stack([fbank(window) for window in windows])
        features -= features.mean(axis=1, keepdims=True)
        embeddings, summaries = session_for(self.graph, self.device).run(None, {"features": features})
        return embeddings, summaries
