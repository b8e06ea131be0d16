"""Our own small encoder, which recipes/encoder distils from CAM++. Its graph comes in the wheel."""

import hashlib
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.fbank import fbank
from samevoice.audio.speech import FULL_SCALE
from samevoice.encoders.base import Encoder, Hops, track_masks
from samevoice.files import PARAMETERS
from samevoice.runtime import GraphFile, run_graph

STEP_FRAMES = 4  # of the filterbank, in one step of the network
_GRAPH = GraphFile(PARAMETERS / "builtin-encoder.onnx")
_LEVEL = 2000  # the root mean square, in steps of 16 bits, at which it was trained


@dataclass(frozen=True)
class Builtin(Encoder):
    def running_on(self, device: str | None, precision: str | None) -> Self:
        """Its layers work on bytes, which ONNX Runtime runs on the processor alone."""
        return self

    def encode_batch(self, windows: Array, hops: Hops = 1) -> tuple[Array, Array, Array]:
        pooled = np.array([self._pooled(window, hops) for window in windows])
        return pooled[:, 0], np.zeros((len(windows), 0), np.float32), pooled[:, 1:]

    def _pooled(self, samples: Array, hops: Hops) -> Array:
        """An embedding of the whole, and then one of each hop."""
        energies = energies_of(samples)
        steps = len(energies) // STEP_FRAMES
        masks = np.vstack([track_masks(1, steps), track_masks(hops, steps)])
        inputs = {"energies": energies[: steps * STEP_FRAMES], "windows": masks}
        return run_graph(_GRAPH, self.device, inputs, small=True)[0]


def energies_of(samples: Array) -> Array:
    """The network's input. It is rounded to 16 bits at one level, so no band is ever emptier than that."""
    return fbank(np.rint(samples * (_LEVEL / (samples.std() + 1e-9))) / FULL_SCALE)


@cache
def open_builtin(name: str) -> Builtin:
    return Builtin(name, hashlib.sha256(_GRAPH.read()).hexdigest(), "cpu")
