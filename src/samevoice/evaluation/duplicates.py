"""Finds speakers of an experiment who are probably one person, by the rule that checks a gallery."""

from collections.abc import Sequence

import numpy as np

from samevoice.evaluation.scoring import Scored
from samevoice.gallery.likeness import same_people
from samevoice.gallery.results import SamePerson
from samevoice.models.model import Model

_LEAST_LLR = 2.0  # so that a system near chance does not join everybody


def duplicate_speakers(speakers: Sequence[str], every: Sequence[Scored], model: Model) -> list[SamePerson]:
    """From the mean score of each speaker's tests against each other speaker, over all the splits."""
    sums, counts = np.zeros((2, len(speakers), len(speakers)))
    for one in (one.only(~one.mixed) for one in every):
        pairs = one.speakers[:, None], one.enrolled
        np.add.at(sums, pairs, one.scores)
        np.add.at(counts, pairs, 1)
    resemblance = {
        (speakers[tested], speakers[enrolled]): float(sums[tested, enrolled] / counts[tested, enrolled])
        for tested, enrolled in np.argwhere(sums > 0)
    }
    # Under a weak model even true speakers miss a gallery's threshold, so their scores may lower it.
    tested = counts.diagonal() > 0
    own = float(np.quantile(sums.diagonal()[tested] / counts.diagonal()[tested], 0.25))
    return same_people(resemblance, min(model.threshold(len(speakers)), max(own, _LEAST_LLR)))
