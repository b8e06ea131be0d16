"""What the encoder should give for each lesson, as a whole and at every step."""

from typing import NamedTuple, Self

import numpy as np
import torch

from recipes.encoder.lessons import Lesson
from samevoice.learning.whitening import unit_length

_VOICE_SHARE = 0.6  # of a target: the rest is the lesson's own embedding, which also holds its words
_WHITENING = 0.2  # the power of the covariance by which targets are divided; 0.5 would whiten fully
_REAL_WEIGHT = 2  # of a real voice against a synthetic one
_RIDGE = 1e-3


class Targets(NamedTuple):
    wholes: torch.Tensor  # (lessons, dimensions) of unit length
    voices: torch.Tensor  # (voices, dimensions) the mean of each, over all the languages that it speaks
    chances: np.ndarray  # (lessons,) of being drawn
    centre: torch.Tensor  # of the teacher's activations
    contribution: torch.Tensor  # turns a step's activations into its part of the whole's embedding

    @classmethod
    def of(cls, lessons: list[Lesson]) -> Self:
        _, activations, embeddings, numbers, real, _ = zip(*lessons, strict=True)
        _, numbers, counts = np.unique(numbers, return_inverse=True, return_counts=True)
        own = _whitened(np.array(embeddings))
        voices = np.zeros((len(counts), own.shape[1]))
        np.add.at(voices, numbers, own)
        voices = unit_length(voices)
        wholes = unit_length((1 - _VOICE_SHARE) * own + _VOICE_SHARE * voices[numbers])
        # Voices with much speech count for more, but not in proportion.
        chances = np.array([len(one) for one in activations]) ** 0.8 * counts[numbers] ** -0.2
        chances *= np.where(real, _REAL_WEIGHT, 1)
        return cls(
            torch.tensor(wholes).float(),
            torch.tensor(voices).bfloat16(),
            chances / chances.sum(),
            *(torch.tensor(one).float() for one in _regression(activations, np.array(embeddings))),
        )

    def of_steps(self, activations: torch.Tensor) -> torch.Tensor:
        return (activations.float() - self.centre) @ self.contribution


def _whitened(embeddings: np.ndarray) -> np.ndarray:
    units = unit_length(embeddings)
    variances, directions = np.linalg.eigh(np.cov(units, rowvar=False))
    scales = (variances + 0.1 * variances.mean()) ** -_WHITENING
    return unit_length((units - units.mean(axis=0)) @ (directions * scales @ directions.T))


def _regression(activations: tuple[np.ndarray, ...], embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From the mean of a lesson's activations to its embedding, scaled so that steps have a variance of 1."""
    means = np.array([one.mean(axis=0, dtype=np.float32) for one in activations], float)
    centre = means.mean(axis=0)
    gram = (means - centre).T @ (means - centre)
    gram += _RIDGE * gram.diagonal().mean() * np.eye(len(gram))
    matrix = np.linalg.solve(gram, (means - centre).T @ embeddings)
    return centre, matrix / ((np.array([one[len(one) // 2] for one in activations]) - centre) @ matrix).std()
