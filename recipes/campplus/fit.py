"""Make the back end of campplus: whitening, language identifier and calibration.

    python recipes/campplus/fit.py corpora/zh-en/manifest.csv corpora/background/manifest.csv OUTPUT

OUTPUT replaces src/samevoice/models/parameters/campplus. With --without-fold N, a third of the bilingual
speakers are left out of everything, so that the model can be measured on them.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from takes import Take, background_takes, bilingual_takes, embeddings, third_of

from samevoice.cache import digest, remember
from samevoice.learning.calibration import Calibration
from samevoice.learning.classifier import Classifier
from samevoice.learning.whitening import Whitening, unit_length, within_covariance
from samevoice.models.development import Development, Sample
from samevoice.models.model import OTHER_LANGUAGES, Model, language_cues
from samevoice.models.store import save_model
from samevoice.systems.embedding import Embedding

FOLDS = 3
# How much each kind of variation counts in the covariance that is whitened away.
PARTS = {"channels": 1.0, "language groups": 2.0, "bilinguals": 1.0}
SHRINKAGE = 0.45
MIN_LANGUAGE_SPEAKERS = 30  # to be named by the identifier
MIN_GROUP_SPEAKERS = 15


def fold_of(takes: Iterable[Take]) -> dict[str, int]:
    return {name: number % FOLDS for number, name in enumerate(sorted({one.clean.speaker for one in takes}))}


def grouped(items: Iterable, key) -> dict:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def mean_vector(takes: list[Take]) -> np.ndarray:
    return unit_length(embeddings([one.clean for one in takes])).mean(axis=0)


def covariances(bilingual: list[Take], background: list[Take]) -> dict[str, np.ndarray]:
    """The ways in which one speaker's embedding moves. The two corpora count alike where both can tell."""

    def channels(takes: list[Take]) -> np.ndarray:
        clean, degraded = zip(*((one.clean, other) for one in takes for other in one.degraded), strict=True)
        moves = unit_length(embeddings(degraded)) - unit_length(embeddings(clean))
        return moves.T @ moves / (2 * len(moves))

    corpora = [takes for takes in (bilingual, background) if takes]
    groups = [
        np.mean([mean_vector(takes) for takes in speakers.values()], axis=0)
        for domain in grouped(background, lambda one: one.domain).values()
        if len(speakers := grouped(domain, lambda one: one.clean.speaker)) >= MIN_GROUP_SPEAKERS
    ]
    parts = {
        "channels": np.mean([channels(takes) for takes in corpora], axis=0),
        "language groups": np.cov(groups, rowvar=False),
    }
    if spoken := grouped(bilingual, lambda one: (one.clean.speaker, one.clean.language)):
        vectors = np.array([mean_vector(takes) for takes in spoken.values()])
        parts["bilinguals"] = within_covariance(vectors, [speaker for speaker, _ in spoken])
    return parts


def fit_system(bilingual: list[Take], background: list[Take], parts: dict[str, float]) -> Embedding:
    # No centring: the background's mean is not any user's, and removing it makes their speakers more alike.
    start = Whitening.identity(192)
    found = covariances(bilingual, background)
    covariance = sum((parts.get(name, 0) * part for name, part in found.items()), 1e-9 * start.transform)
    whitening = Whitening.from_covariance(start.mean, covariance, SHRINKAGE)
    return replace(Embedding.plain("campplus"), whitening=whitening)


def fit_identifier(takes: list[Take]) -> Classifier:
    samples = [sample for one in takes for sample in (one.clean, *one.degraded)]
    speakers = Counter(language for language, _ in {(one.language, one.speaker) for one in samples})
    labels = [
        one.language if speakers[one.language] >= MIN_LANGUAGE_SPEAKERS else OTHER_LANGUAGES
        for one in samples
    ]
    cues = np.array([language_cues(one.representation.arrays) for one in samples])
    names = [one.speaker for one in samples]
    key = digest(cues, labels, names)
    return Classifier(
        **remember("campplus-identifier-1", key, lambda: Classifier.fit(cues, labels, names).arrays())
    )


def galleries(takes: list[Take], rng: np.random.Generator) -> Iterator[Development]:
    """One domain's speakers enrolled in each language: in full, in part, and over a telephone."""
    tests = [sample for one in takes if one.role == "test" for sample in (one.clean, *one.degraded)]
    enrolments = [one for one in takes if one.role == "enrol"]
    for in_language in grouped(enrolments, lambda one: one.clean.language).values():
        speakers = list(grouped(in_language, lambda one: one.clean.speaker).values())
        yield Development([[one.clean for one in own] for own in speakers], tests)
        yield Development([[one.clean for one in own[: rng.integers(1, 3)]] for own in speakers], tests)
        on_a_line: list[list[Sample]] = [
            [sample for one in own for sample in one.degraded] for own in speakers
        ]
        if sum(map(bool, on_a_line)) > 1:
            yield Development([own for own in on_a_line if own], tests)


def domains(background: list[Take]) -> list[list[Take]]:
    """Speakers who might share a gallery: those of one source and language."""
    groups = grouped((one for one in background if one.role != "spare"), lambda one: one.domain).values()
    return [takes for takes in groups if len({one.clean.speaker for one in takes}) >= 3]


def fit_model(
    bilingual: list[Take], background: list[Take], parts: dict[str, float] = PARTS, identify: bool = True
) -> Model:
    """Each calibration trial is scored by a back end that was fitted without its speakers."""
    background = [
        one for one in background if third_of(one.clean.speaker) != 2 and one.domain != "multilingual"
    ]
    folds, rng = fold_of(bilingual), np.random.default_rng(0)

    def fitted(bilingual: list[Take], background: list[Take]) -> Model:
        identifier = fit_identifier(bilingual + background) if identify else None
        return Model("campplus", fit_system(bilingual, background, parts), None, identifier)

    inner = grouped(background, lambda one: one.role != "spare" and third_of(one.clean.speaker) == 1)
    trials = []
    for fold in range(FOLDS):
        sides = grouped(bilingual, lambda one, fold=fold: folds[one.clean.speaker] == fold)
        model = fitted(sides[False], inner[False])
        held_out = [sides[True], *domains(inner[True])[fold::FOLDS]]
        trials += [gallery.trials(model) for takes in held_out for gallery in galleries(takes, rng)]
    # Most users' language pairs are new to the back end. So is this one, to a back end that never heard it.
    unaware = fitted([], inner[False])
    trials += [gallery.trials(unaware) for gallery in galleries(bilingual, rng)]
    return replace(fitted(bilingual, background), calibration=Calibration.fit(trials))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("bilingual", "background", "output"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--without-fold", type=int, choices=range(FOLDS))
    arguments = parser.parse_args()
    takes = bilingual_takes(arguments.bilingual)
    folds = fold_of(takes)
    takes = [one for one in takes if folds[one.clean.speaker] != arguments.without_fold]
    save_model(fit_model(takes, background_takes(arguments.background)), arguments.output)
