"""What every encoder does with a recording: cut it into windows, embed each, and average."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array
from samevoice.audio import RATE
from samevoice.errors import ModelError
from samevoice.runtime import check_device

WINDOW_SECONDS = 20
MIN_SECONDS = 0.1
_GPU_BATCH = 16
_TRACK_HOP = RATE // 5
_TRACK_REACH = 3  # hops on each side, so 1.4 s in all

# What to pool: a number of even hops, or (rows, moments) masks whose columns divide the sound evenly.
Hops = int | Array


class Encoding(NamedTuple):
    embedding: Array  # (dimensions,) as the network gives it: neither centred nor of unit length
    summary: Array  # moments of inner layers, which tell languages apart; empty if the encoder has none
    # (hops, dimensions): an embedding of the sound around every 0.2 s, from the same pass, if asked and able
    track: Array | None = None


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

    def prepare(self) -> None:  # noqa: B027
        """Do now, after a download, whatever would otherwise slow the first use."""

    def encode(self, samples: Array, *, track: bool = False) -> Encoding:
        """Embed 16 kHz samples in [-1, 1]. The result depends on nothing but them."""
        if len(samples) < MIN_SECONDS * RATE:
            raise ModelError(f"an encoder needs at least {MIN_SECONDS} s of sound")
        windows = equal_windows(samples, WINDOW_SECONDS * RATE)
        size = _GPU_BATCH if self.device == "cuda" else 1
        batches = (windows[first : first + size] for first in range(0, len(windows), size))
        hops = max(1, round(windows.shape[1] / _TRACK_HOP)) if track else 1
        done = parallel.run(partial(self.encode_batch, hops=hops), batches)
        embeddings, summaries, tracks = map(np.concatenate, zip(*done, strict=True))
        followed = np.concatenate(tracks) if track and tracks.size else None
        encoding = Encoding(embeddings.mean(axis=0), summaries.mean(axis=0), followed)
        if not np.isfinite(encoding.embedding).all():
            raise ModelError(f"{self.reference}: gave an embedding that is not finite")
        return encoding

    def pool(self, samples: Array, masks: Array) -> Encoding:
        """One pass, whose track has a row for each mask. It is empty if the encoder cannot pool."""
        embeddings, summaries, tracks = self.encode_batch(samples[None], masks)
        return Encoding(embeddings[0], summaries[0], tracks[0])

    @abstractmethod
    def encode_batch(self, windows: Array, hops: Hops = 1) -> tuple[Array, Array, Array]:
        """(windows, samples) → for each window, an embedding, a summary and a track of `hops` rows."""


def track_masks(hops: Hops, steps: int) -> Array:
    """(hops, steps): 1 for the steps of a network that are pooled for each hop."""
    if not isinstance(hops, int):
        return hops[:, (2 * np.arange(steps) + 1) * hops.shape[1] // (2 * steps)].astype(np.float32)
    distances = np.abs(np.arange(steps) * hops // steps - np.arange(hops)[:, None])
    return np.asarray(distances <= _TRACK_REACH, np.float32)


def equal_windows(samples: Array, longest: int) -> Array:
    """The fewest windows of one length that fit. Padding would change an embedding; this needs none."""
    count = -(-len(samples) // longest)
    return samples[: len(samples) // count * count].reshape(count, -1)
