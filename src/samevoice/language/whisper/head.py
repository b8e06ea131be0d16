"""Turns what Whisper heard into calibrated log-likelihoods of languages.

    log-likelihood[l] = (scale * log P_whisper(l) + cues · weights[l] + bias[l]) * min(1, seconds / 3) ** 0.3

The weights are zero for a language of which we have no speech, so Whisper alone speaks for that one. They
also stand for some languages that Whisper lacks, so that they are not taken for their nearest relatives.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.files import PARAMETERS
from samevoice.npz import read_npz

SHIPPED = PARAMETERS / "languages.npz"
_FULL_SECONDS, _DURATION_POWER = 3, 0.3  # on less speech, Whisper is surer than it should be


@dataclass(frozen=True, eq=False)
class Head:
    languages: Array  # (languages,) codes
    tokens: Array  # (languages,) the index of each among Whisper's own, or -1
    scale: Array  # ()
    weights: Array  # (cues, languages)
    bias: Array  # (languages,)
    log_priors: Array  # (languages,)

    @classmethod
    @cache
    def shipped(cls) -> Self:
        return cls(**read_npz(SHIPPED))

    def log_likelihoods(self, logits: Array, cues: Array, seconds: Array | float) -> Array:
        # Not a matrix product: BLAS would wake its threads, which then spin beside the network's.
        linear = np.einsum("...c,cl->...l", cues, self.weights) + self.bias
        trust = np.minimum(1, np.asarray(seconds)[..., None] / _FULL_SECONDS) ** _DURATION_POWER
        scores: Array = (self.scale * whisper_scores(logits, self.tokens) + linear) * trust
        return scores

    def arrays(self) -> Arrays:
        return dict(vars(self))


def whisper_scores(logits: Array, tokens: Array) -> Array:
    """Whisper's log posterior of each language, and 0 for one that it lacks."""
    return np.where(tokens < 0, 0, log_softmax(logits)[..., tokens])


def log_softmax(scores: Array) -> Array:
    """SciPy's takes a tenth of a second to import."""
    normalised: Array = scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True)
    return normalised
