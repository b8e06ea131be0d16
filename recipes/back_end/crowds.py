"""Print the tables of docs/decisions.md: who is named in galleries from one speaker to thousands.

python -m recipes.back_end.crowds ENCODER CORPORA DEBIAN WORK
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.stats import binomtest

from recipes.back_end.fit import TESTS, gallery
from recipes.back_end.measure import Tally, header, row, scorer
from recipes.back_end.study import CONDITIONS, Study, print_tables
from recipes.back_end.takes import BACKGROUND, ENROLMENTS, LENGTHS, UNSEEN, WHOLE, Takes
from recipes.material.speakers import CALIBRATING, TESTING
from samevoice import load_model
from samevoice.learning.whitening import unit_length
from samevoice.models.decision import FALSE_ACCEPT
from samevoice.models.model import Model

SIZES = (1, 5, 30, 300, 1800, 2000)
_MOST_GALLERIES = 400
_CLOSEST = 100  # of plain AS-norm


class Crowd:
    """Every test against one clip of everybody who may be enrolled, by three methods."""

    def __init__(self, model: Model, enrolments: Takes, tests: Takes) -> None:
        self.model, self.trials = model, gallery(enrolments, tests).trials(model)
        voices = [own.embedding for own in enrolments.split("speaker")]
        plain, whitened = (
            unit_length(np.array([method(own).mean(axis=0) for own in voices]))
            for method in (unit_length, model.system.whitening.apply)
        )
        self.cosines = unit_length(tests.embedding) @ plain.T
        self.whitened = model.system.whitening.apply(tests.embedding) @ whitened.T
        self.neighbours = whitened @ whitened.T - 9 * np.eye(len(voices), dtype=np.float32)
        self.member = tests.role == "test"  # a speaker's only recording cannot also be their test

    def scores(self, columns: np.ndarray) -> dict[str, np.ndarray]:
        trials, whitened = self.trials, self.whitened[:, columns]
        ours = self.model.calibration.apply(
            trials.scores[:, columns], trials.tests, trials.voiceprints[columns], normalise=True
        )
        if (closest := min(_CLOSEST, len(columns) - 1)) > 1:
            tests, voices = (
                np.partition(one, -closest)[:, -closest:]
                for one in (whitened, self.neighbours[np.ix_(columns, columns)])
            )
            whitened = (whitened - tests.mean(axis=1)[:, None]) / tests.std(axis=1)[:, None] + (
                whitened - voices.mean(axis=1)
            ) / voices.std(axis=1)
        return {"ours": ours, "cosine": self.cosines[:, columns], "AS-norm": whitened}

    def galleries(self, size: int) -> Iterator[np.ndarray]:
        """In turn, each speaker who has a test is in the gallery and out of it."""
        # The few galleries of one that can be tried go to those who can be members.
        rng, tested = np.random.default_rng(size), self.trials.target[self.member | (size > 1)].any(axis=0)
        inside, others = (rng.permutation(np.flatnonzero(one)) for one in (tested, ~tested))
        share = min(size, max(len(inside) // 2, size - len(others)), len(inside))
        step = max(1, min(share, len(inside) - share))
        for first in range(0, len(inside), step)[:_MOST_GALLERIES]:
            yield np.r_[np.roll(inside, -first)[:share], rng.permutation(others)[: size - share]]

    def figures(self, size: int) -> dict[str, float]:
        """Percent of strangers and of members named by default, and of members at a true 1%."""
        strangers, members = defaultdict(list), defaultdict(list)
        for columns in self.galleries(size):
            target = self.trials.target[:, columns]
            enrolled = target.any(axis=1)
            for method, scores in self.scores(columns).items():
                best, right = scores.max(axis=1), target[np.arange(len(target)), scores.argmax(axis=1)]
                strangers[method].append(best[~enrolled])
                members[method].append(np.where(right, best, -np.inf)[enrolled & self.member])
        found, threshold = {}, self.model.threshold(size)
        for method in strangers:
            outside, inside = np.concatenate(strangers[method]), np.concatenate(members[method])
            found[method] = 100 * np.mean(inside > np.quantile(outside, 1 - FALSE_ACCEPT))
            if method == "ours":
                found |= {
                    "strangers": 100 * np.mean(outside > threshold),
                    "members": 100 * np.mean(inside > threshold),
                }
        return found


def enrolable(data: Takes) -> Takes:
    """Nothing but the calibration's few weights was fitted to any of these."""
    return data.where(
        corpus=BACKGROUND, third=(CALIBRATING, TESTING), role="enrol", channel="clean", number=0
    )


def by_size(study: Study, sizes: tuple[int, ...] = SIZES) -> None:
    model, enrolments, figures = study.models[0], enrolable(study.data), {}
    for channel in ("clean", *UNSEEN):
        for length in LENGTHS[::-1]:
            crowd = Crowd(model, enrolments, study.unseen.where(role=TESTS, channel=channel, length=length))
            figures[f"{channel}, {length} s"] = [crowd.figures(size) for size in sizes]
    count = len(set(study.unseen.speaker))
    highest = max(
        wrong
        for wrong in range(count // 10 + 2)
        if binomtest(wrong, count, FALSE_ACCEPT, "greater").pvalue > 0.05
    )
    header(
        f"Strangers and members named; a true 1% of {count} strangers measures up to {highest / count:.1%}",
        "tests",
        *map(str, sizes),
    )
    for name, cells in figures.items():
        row(name, *(f"{one['strangers']:.1f}, {one['members']:.0f}" for one in cells))
    header("Members named at a true 1%: ours, cosine, AS-norm", "tests", *map(str, sizes))
    for name, cells in figures.items():
        row(
            name,
            *(", ".join(f"{one[method]:.0f}" for method in ("ours", "cosine", "AS-norm")) for one in cells),
        )
    tests = study.everything.where(
        corpus=BACKGROUND, third=TESTING, unseen=True, role=TESTS, channel="clean", length=LENGTHS[-1]
    )
    crowd = Crowd(model, enrolable(study.everything), tests)
    header(
        f"Among {sizes[-2]}, clean, 5 s",
        "",
        "strangers",
        "members",
        "at a true 1%: ours",
        "cosine",
        "AS-norm",
    )
    several = study.data.where(corpus=BACKGROUND, third=(CALIBRATING, TESTING), role="enrol", channel="clean")
    thrice = tests.where(speaker=several.where(number=ENROLMENTS - 1).speaker) + tests.where(role="stranger")
    for name, one in {
        "second accounts count as strangers": crowd,
        "members have three clips enrolled": Crowd(model, several, thrice.where(speaker=several.speaker)),
    }.items():
        found = one.figures(sizes[-2])
        row(name, *(found[key] for key in ("strangers", "members", "ours", "cosine", "AS-norm")))


def across_languages(study: Study, size: int = 1800) -> None:
    header(f"Members named in another language, among {size}", "speakers", "tests", "named")
    others = enrolable(study.data)[:size]
    for condition in ("clean", "2 s", "telephone", "rooms and noise"):
        tally, (_, channel, length) = Tally(), CONDITIONS[condition]
        for fold, model in zip(study.folds, study.models, strict=True):
            own = study.data.where(speaker=fold)
            tests = own.where(role="test", channel=channel, length=length)
            spoken = own.where(role="enrol", channel="clean").split("language")
            tally.add((gallery(one + others, tests) for one in spoken), scorer(model), model)
        row("zh-en", condition, tally.share("named"))
    model, crowd = study.models[0], gallery(others, others[:0]).enrolments
    for name, small in {"multilingual": study.multilingual(), "Allison Smith": [study.allison()]}.items():
        large = (
            replace(
                one,
                enrolments=[own for own in one.enrolments if own[0].speaker not in others.speaker] + crowd,
                tests=[test for test in one.tests if test.speaker not in study.unseen.speaker],
            )
            for one in small
        )
        row(name, "clean", Tally().add(large, scorer(model), model).share("named"))


def among_the_like(study: Study) -> None:
    sizes = 1, 2, 5
    header(
        "Strangers and members named among speakers who are alike", "speakers", "condition", *map(str, sizes)
    )
    for condition in CONDITIONS:
        for name, tallies in {
            "zh-en": [study.bilinguals(study.models, condition, size) for size in sizes],
            "sentences": [study.sentences(study.models[0], condition, size) for size in sizes],
        }.items():
            row(
                name,
                condition,
                *(f"{one.share('strangers'):.1f}, {one.share('named'):.0f}" for one in tallies),
            )


def one_studio(study: Study) -> None:
    """With the model that ships, since it was fitted to none of these voices."""
    model = load_model(study.encoder)
    header("Allison Smith's Spanish in the example gallery", "English files", "named", "median ratio")
    for files in (1, 2, 3):
        enrolled = study.allison(files)
        tally = Tally().add([enrolled], scorer(model), model)
        row(files, tally.share("named"), float(np.median(tally.lists[True, True])))
    header("The other prompts' speakers as strangers", "enrolled", "strangers named", "in the worst gallery")
    prompts = study.data.where(corpus="prompts", length=WHOLE)
    voices = study.data.where(corpus="examples", role="enrol")
    for size in (1, 2, 3):
        chosen = combinations(np.unique(voices.speaker), size)
        tallies = (
            Tally().add([gallery(voices.where(speaker=one), prompts)], scorer(model), model) for one in chosen
        )
        named = [one.lists["strangers"] for one in tallies if one.lists["strangers"]]
        row(size, 100 * np.concatenate(named).mean(), 100 * max(map(np.mean, named)))


if __name__ == "__main__":
    print_tables(__doc__, (by_size, across_languages, among_the_like, one_studio))
