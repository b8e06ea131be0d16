"""Turns a system's scores into log-likelihood ratios."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

from samevoice.arrays import Array


class Quality(NamedTuple):
    seconds: Array
    bandwidth: Array


@dataclass(frozen=True)
class Calibration:
    weights: Array

    def apply(self, scores: Array, tests: Quality, voiceprints: Quality, *, normalise: bool) -> Array:
        ratios: Array = scores * self.weights[0] + self.weights[1]
        return ratios


def decision_threshold(false_accept: float) -> float:
    return NormalDist().inv_cdf(false_accept) ** 2 / 2
