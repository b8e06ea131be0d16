"""Silero VAD (MIT) in its fastest ONNX form: the teacher of the recipe, and the peer of the benchmark."""

from importlib.metadata import distribution

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from samevoice.audio import FRAME

HOP, _CONTEXT, _BLOCK = 512, 64, 512


class Silero:
    def __init__(self) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
        self._session = onnxruntime.InferenceSession(str(path), options)

    def probabilities(self, samples: np.ndarray) -> np.ndarray:
        """One for every `HOP` samples."""
        padded = np.pad(samples.astype(np.float32), (_CONTEXT, -len(samples) % HOP))
        windows = sliding_window_view(padded, _CONTEXT + HOP)[::HOP]
        h = c = np.zeros((1, 1, 128), np.float32)
        parts = []
        for at in range(0, len(windows), _BLOCK):
            part, h, c = self._session.run(None, {"input": windows[at : at + _BLOCK].copy(), "h": h, "c": c})
            parts.append(part)
        return np.concatenate(parts)

    def frames(self, samples: np.ndarray) -> np.ndarray:
        """The same for every 10 ms frame."""
        return self.probabilities(samples)[np.arange(len(samples) // FRAME) * FRAME // HOP]
