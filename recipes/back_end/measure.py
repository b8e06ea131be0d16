"""Figures of a back end on held-out speakers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from recipes.back_end.fit import gallery
from recipes.back_end.takes import Takes
from samevoice.evaluation.metrics import actual_dcf, cllr, eer, min_dcf
from samevoice.models.decision import NOBODY, named
from samevoice.models.development import Development
from samevoice.models.model import Model

Scorer = Callable[[Development], np.ndarray]


def scorer(model: Model, normalise: bool = True) -> Scorer:
    def score(enrolled: Development) -> np.ndarray:
        trials = enrolled.trials(model)
        if model.calibration is None:
            return trials.scores
        return model.calibration.apply(trials.scores, trials.tests, trials.voiceprints, normalise=normalise)

    return score


def enrolled_by_language(enrolments: Takes, tests: Takes, size: int | None = None) -> Iterator[Development]:
    """A gallery for each language, or several of `size` speakers each."""
    for spoken in enrolments.split("language"):
        whole = gallery(spoken, tests)
        count = max(1, len(whole.enrolments) // size) if size else 1
        yield from (Development(whole.enrolments[first::count][:size], whole.tests) for first in range(count))


def row(*cells) -> None:
    print(
        "|",
        " | ".join(f"{one:.2f}" if isinstance(one, float) else str(one) for one in cells),
        "|",
        flush=True,
    )


def header(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


@dataclass
class Tally:
    """Trials and decisions, pooled over galleries."""

    lists: dict = field(default_factory=lambda: defaultdict(list))

    def add(self, galleries: Iterable[Development], score: Scorer, model: Model) -> "Tally":
        for one in galleries:
            scores, (target, cross) = score(one), one.labels()
            for is_cross in (False, True):
                for is_target in (False, True):
                    self.lists[is_cross, is_target] += scores[
                        (cross == is_cross) & (target == is_target)
                    ].tolist()
            member, across = target.any(axis=1), (target & cross).any(axis=1)
            right = target[np.arange(len(target)), scores.argmax(axis=1)]
            accepted = named(scores, model.threshold(len(one.enrolments))) != NOBODY
            self.lists["accuracy"] += right[across].tolist()
            self.lists["named"] += (right & accepted)[across if across.any() else member].tolist()
            self.lists["strangers"] += accepted[~member].tolist()
        return self

    def share(self, name: str) -> float:
        return 100 * np.mean(self.lists[name])

    def eer(self, cross_targets: bool = False, cross_impostors: bool = False) -> float:
        return 100 * eer(
            np.array(self.lists[cross_targets, True]), np.array(self.lists[cross_impostors, False])
        )

    def costs(self) -> tuple[float, float, float]:
        """Cllr, minDCF and actual DCF over all trials."""
        sides = [np.array(self.lists[False, side] + self.lists[True, side]) for side in (True, False)]
        return cllr(*sides), min_dcf(*sides), actual_dcf(*sides)
