"""What the spectrum alone says about who is speaking: cheap, and sharp in time where a model is not.

Each voice gets one full-covariance Gaussian over its cepstra. With v = (1, cepstra) and M the mean of v v',
the log likelihood of a frame is -(v' M^-1 v + log|M|) / 2, up to a constant.
"""

import numpy as np

from samevoice.arrays import Array
from samevoice.conversation.passages import CELL, Passage
from samevoice.features.cepstra import extract

_PRIOR_FRAMES = 50  # of average sound, added to every Gaussian
_DIP = 2.5  # below the sound nearby, in log energy, that is as good as a pause


class CepstralGaussians:
    def __init__(self, passage: Passage) -> None:
        cepstra = extract(passage.speech, "energy+mfcc", pauses=True)[passage.frames]
        skips = np.diff(passage.frames[:, CELL // 2], prepend=0) > CELL
        # (cells,) from 0 to 1: how much of a pause comes just before each cell
        self.breaks: Array = np.maximum(_dips(cepstra[:, :, 0]), skips)
        cepstra = (cepstra - cepstra.mean(axis=(0, 1))) / (cepstra.std(axis=(0, 1)) + 1e-6)
        vectors = np.concatenate([np.ones((len(passage), CELL, 1)), cepstra], axis=2)
        self._moments = vectors.transpose(0, 2, 1) @ vectors

    def likelihoods(self, members: Array) -> Array:
        """(cells, groups) log likelihoods, with a Gaussian for each row of a (groups, cells) mask."""
        sums = np.tensordot(members, self._moments, 1) + _PRIOR_FRAMES * np.eye(self._moments.shape[1])
        means = sums / sums[:, :1, :1]
        distances = np.tensordot(self._moments, np.linalg.inv(means), ([1, 2], [1, 2]))
        likelihoods: Array = -(distances + CELL * np.linalg.slogdet(means)[1]) / 2
        return likelihoods


def _dips(energy: Array) -> Array:
    nearby = np.convolve(np.pad(energy.mean(axis=1), 5, mode="edge"), np.ones(11) / 11, mode="valid")
    at_start = np.minimum(energy[:, :3].min(axis=1), np.roll(energy[:, 3:].min(axis=1), 1))
    depths: Array = np.clip((nearby - at_start) / _DIP, 0, 1)
    return depths
