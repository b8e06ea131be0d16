"""What the network hears: Whisper's log mel spectrum, and a sample of the silence that pads it to 30 s."""

import numpy as np

from samevoice import parallel
from samevoice.arrays import Array, Arrays
from samevoice.audio import FRAME
from samevoice.audio.spectrum import WIDTH, framed, power_of
from samevoice.encoders.front_ends import slaney_filters

BINS = 80
POSITIONS = 1500  # of 20 ms each
_RANGE = 8  # in powers of ten, below the loudest band
_TAIL = 10  # positions of silence that follow the speech, one by one
# The positions of the padding on which the network's attention rests most, whatever is said.
_SINKS = [281, 608, 671, 716, 717, 718, 732, 733, 841, 953, 1000, 1001, 1167, 1203, 1311, 1312, 1313]
_SINKS += [1424, 1425, 1486, 1487, 1488, *range(1492, POSITIONS)]
_SAMPLED = 16  # positions that stand for the rest
_SAMPLED_WEIGHT = 0.5  # each also attends to itself with its whole count, so the full weight is too much
_HANN = np.hanning(WIDTH + 1)[:-1].astype(np.float32)


def log_mel(samples: Array) -> Array:
    """(frames, BINS) for the samples and the silence just after them."""
    steps = -(-len(samples) // (2 * FRAME)) + _TAIL
    padded = np.pad(np.pad(samples, (0, 2 * steps * FRAME - len(samples))), WIDTH // 2, "reflect")
    power = power_of(np.fft.rfft(framed(padded)[:-1] * _HANN, norm="forward")) * WIDTH**2
    with parallel.one_blas_thread:  # its threads would spin, and take their cores from the network
        logs = np.log10(np.maximum(power @ slaney_filters(BINS, WIDTH).astype(np.float32), 1e-10))
    features: Array = np.maximum(logs, logs.max() - _RANGE) / 4 + 1
    return features


def network_inputs(samples: Array, *, padded: bool = False) -> Arrays:
    """For up to 29 s of sound. `padded` gives Whisper's own input, which takes seven times as long for 5 s.

    Whisper was trained on 30 s, and is less accurate if the padding is left out. But padding differs only
    in its position, so a few positions can stand for all of it, each counting as many in attention.
    """
    features = log_mel(samples)
    heard = len(features) // 2
    kept = np.arange(POSITIONS) if padded else np.union1d(np.arange(heard), _SINKS)
    runs = [run for run in np.array_split(np.setdiff1d(np.arange(POSITIONS), kept), _SAMPLED) if len(run)]
    positions = np.r_[kept, [run[len(run) // 2] for run in runs]]
    inputs = {
        "features": features.T[None],
        # The last step borders on the convolutions' own zeros, and the one before it is plain silence.
        "steps": np.where(positions == POSITIONS - 1, heard - 1, np.minimum(positions, heard - 2)),
        "positions": positions,
        "log_counts": np.log(np.r_[np.ones(len(kept)), [_SAMPLED_WEIGHT * len(run) for run in runs]]),
        "shares": (positions < heard - _TAIL) / (heard - _TAIL),
    }
    return {name: np.ascontiguousarray(values, np.float32) for name, values in inputs.items()}
