"""What every encoder does with a recording: cut it into windows, embed each, and average."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.audio import RATE
from samevoice.encoders.runtime import check_device
from samevoice.errors import ModelError

WINDOW_SECONDS = 20
MIN_SECONDS = 0.1
_GPU_BATCH = 16


class Encoding(NamedTuple):
    embedding: Array  # (dimensions,) as the network gives it: neither centred nor of unit length
    summary: Array  # moments of inner layers, which tell languages apart; empty if the encoder has none


@dataclass(frozen=True)
class Encoder(ABC):
    """Holds only names, so it pickles cheaply; each process opens its sessions when it first needs them."""

    reference: str  # what `open_encoder` takes to open it again
    identity: str  # the hash of its weights: the same on every device and at every precision
    device: str

    def running_on(self, device: str | None, precision: str | None) -> Self:
        """None changes nothing, and nor does a precision where the encoder has only one."""
        check_device(device or self.device)
        return replace(self, device=device or self.device)

    def encode(self, samples: Array) -> Encoding:
        """Embed 16 kHz samples in [-1, 1]. The result depends on nothing but them."""
        if len(samples) < MIN_SECONDS * RATE:
            raise ModelError(f"an encoder needs at least {MIN_SECONDS} s of sound")
        windows = equal_windows(samples, WINDOW_SECONDS * RATE)
        size = _GPU_BATCH if self.device == "cuda" else 1
        batches = (windows[first : first + size] for first in range(0, len(windows), size))
        parts = zip(*parallel.run(self.encode_batch, batches), strict=True)
        encoding = Encoding(*(np.concatenate(part).mean(axis=0) for part in parts))
        if not np.isfinite(encoding.embedding).all():
            raise ModelError(f"{self.reference}: gave an embedding that is not finite")
        return encoding

    @abstractmethod
    def encode_batch(self, windows: Array) -> tuple[Array, Array]:
        """(windows, samples) → the embeddings and the summaries, a row for each window."""


def equal_windows(samples: Array, longest: int) -> Array:
    """The fewest windows of one length that fit. Padding would change an embedding; this needs none."""
    count = -(-len(samples) // longest)
    return samples[: len(samples) // count * count].reshape(count, -1)
