"""Fits a model's language identifier."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from samevoice.learning.classifier import Classifier
from samevoice.models.development import Sample
from samevoice.systems.base import System

_MIN_SPEAKERS = 4


def fit_identifier(system: System[Any], samples: Sequence[Sample]) -> Classifier | None:
    """None if the system has no fixed-length cues, or fewer than two languages have enough speakers."""
    speakers = Counter(language for language, _ in {(one.language, one.speaker) for one in samples})
    usable = [one for one in samples if one.language and speakers[one.language] >= _MIN_SPEAKERS]
    languages = [str(one.language) for one in usable]
    cues = np.array([system.language_cues(one.representation.arrays) for one in usable])
    if len(set(languages)) < 2 or not cues.size:
        return None
    return Classifier.fit(cues, languages, [one.speaker for one in usable])
