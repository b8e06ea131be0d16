"""Our own small encoder, which recipes/encoder distils from CAM++. Its graph comes in the wheel."""

import hashlib
from dataclasses import dataclass
from functools import cache

import numpy as np

from samevoice.arrays import Array
from samevoice.audio.speech import FULL_SCALE
from samevoice.encoders.base import Encoder, track_masks
from samevoice.encoders.front_ends import KaldiFrontEnd, features_of
from samevoice.files import PARAMETERS
from samevoice.runtime import GraphFile, run_graph

_STEP = 4  # frames of the filterbank in one step of the network
_GRAPH = GraphFile(PARAMETERS / "small-encoder.onnx")
_LEVEL = 2000  # the root mean square, in steps of 16 bits, at which it was trained


@dataclass(frozen=True)
class SmallEncoder(Encoder):
    def encode_batch(self, windows: Array, hops: int = 1) -> tuple[Array, Array, Array]:
        # Training rounded to 16 bits, so the network has never seen a band that is emptier than this.
        scaled = np.rint(windows * (_LEVEL / (windows.std(axis=1, keepdims=True) + 1e-9)))
        energies = features_of(scaled, KaldiFrontEnd(scale=1 / FULL_SCALE, centred=False))
        steps = energies.shape[1] // _STEP
        masks = np.vstack([track_masks(1, steps), track_masks(hops, steps)])
        inputs = ({"energies": one[: steps * _STEP], "windows": masks} for one in energies)
        pooled = np.array([run_graph(_GRAPH, self.device, one, small=True)[0] for one in inputs])
        return pooled[:, 0], np.zeros((len(windows), 0), np.float32), pooled[:, 1:]


@cache
def open_small(name: str) -> SmallEncoder:
    return SmallEncoder(name, hashlib.sha256(_GRAPH.read()).hexdigest(), "cpu")
