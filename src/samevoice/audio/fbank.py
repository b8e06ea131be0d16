"""Kaldi's log mel filterbank, the input of the neural encoders."""

from samevoice.arrays import Array
from samevoice.audio.mel import mel_energies
from samevoice.audio.spectrum import Window, to_logs


def fbank(samples: Array, bins: int = 80, window: Window = "povey") -> Array:
    """(frames, bins) float32 log energies of 16 kHz samples, as Kaldi gives them without dither.

    Only whole frames count, so there are 1 + (samples - 400) // 160 of them.
    """
    return to_logs(mel_energies(samples, window, bins)).T.copy()
