"""A linear classifier with calibrated posteriors, for telling languages apart.

Linear discriminant analysis with a shrunk covariance and equal priors. Its scores are scaled by one
temperature, fitted on held-out groups (speakers), so that a posterior of 0.9 is right nine times in ten.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.learning.whitening import within_covariance

_FOLDS = 4


@dataclass(frozen=True, eq=False)
class Classifier:
    classes: Array  # (classes,) labels
    weights: Array  # (dimensions, classes)
    bias: Array  # (classes,)

    @classmethod
    def fit(
        cls, vectors: Array, labels: Sequence[str], groups: Sequence[str], shrinkage: float = 0.4
    ) -> Self:
        """Every label must come from at least two groups."""
        from scipy.optimize import minimize_scalar
        from scipy.special import log_softmax

        classes, truth = np.unique(labels, return_inverse=True)
        folds = np.empty(len(truth), int)
        for number in range(len(classes)):
            folds[truth == number] = (
                np.unique(np.array(groups)[truth == number], return_inverse=True)[1] % _FOLDS
            )
        held_out = np.empty((len(truth), len(classes)))
        for fold in np.unique(folds):
            weights, bias = _discriminants(vectors[folds != fold], truth[folds != fold], shrinkage)
            held_out[folds == fold] = vectors[folds == fold] @ weights + bias
        share = 1 / np.bincount(truth)[truth]

        def loss(scale: float) -> float:
            return -float(share @ log_softmax(scale * held_out, axis=1)[np.arange(len(truth)), truth])

        scale = minimize_scalar(loss, bounds=(0, 1.5), method="bounded").x
        weights, bias = _discriminants(vectors, truth, shrinkage)
        return cls(classes, (scale * weights).astype(np.float32), (scale * bias).astype(np.float32))

    def posteriors(self, vectors: Array) -> Array:
        scores = vectors @ self.weights + self.bias
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        posteriors: Array = odds / odds.sum(axis=-1, keepdims=True)
        return posteriors

    def arrays(self) -> Arrays:
        return {"classes": self.classes, "weights": self.weights, "bias": self.bias}


def _discriminants(vectors: Array, truth: Array, shrinkage: float) -> tuple[Array, Array]:
    means = np.stack([vectors[truth == number].mean(axis=0) for number in range(truth.max() + 1)])
    centre = means.mean(axis=0)
    covariance = within_covariance(vectors, truth.tolist())
    variances = covariance.diagonal() + 1e-4 * covariance.diagonal().mean() + 1e-12
    weights = np.linalg.solve(
        (1 - shrinkage) * covariance + shrinkage * np.diag(variances), (means - centre).T
    )
    return weights, -((means + centre) / 2 * weights.T).sum(axis=1)
