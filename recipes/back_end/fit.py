"""Make the back end of a pretrained encoder: whitening, language identifier and calibration.

    python -m recipes.back_end.fit ENCODER corpora/zh-en/manifest.csv corpora/background/manifest.csv OUTPUT

OUTPUT replaces src/samevoice/parameters/ENCODER. With --without-fold N, a third of the bilingual speakers are
left out of everything, so that the model can be measured on them.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from recipes.back_end.utterances import Corpora, Utterance, corpora, embeddings
from recipes.material.speakers import CALIBRATING, TESTING, third_of
from samevoice.cache import digest, remember
from samevoice.encoders.pretrained import ENCODERS
from samevoice.learning.calibration import Calibration
from samevoice.learning.classifier import Classifier
from samevoice.learning.whitening import Whitening, unit_length, within_covariance
from samevoice.models.development import Development, Sample
from samevoice.models.model import OTHER_LANGUAGES, Model
from samevoice.models.store import save_model
from samevoice.systems.neural import NeuralSystem

FOLDS = 3
# How much each kind of variation counts in the covariance that is whitened away.
PARTS = {"channels": 1.0, "language groups": 2.0, "bilinguals": 1.0}
SHRINKAGE = 0.45
MIN_LANGUAGE_SPEAKERS = 30  # to be named by the identifier
MIN_GROUP_SPEAKERS = 15


def fold_of(utterances: Iterable[Utterance]) -> dict[str, int]:
    return {
        name: number % FOLDS for number, name in enumerate(sorted({one.clean.speaker for one in utterances}))
    }


def grouped(items: Iterable, key) -> dict:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def mean_vector(utterances: list[Utterance]) -> np.ndarray:
    return unit_length(embeddings([one.clean for one in utterances])).mean(axis=0)


def covariances(bilingual: list[Utterance], background: list[Utterance]) -> dict[str, np.ndarray]:
    """The ways in which one speaker's embedding moves. The two corpora count alike where both can tell."""

    def channels(utterances: list[Utterance]) -> np.ndarray:
        clean, degraded = zip(
            *((one.clean, other) for one in utterances for other in one.degraded), strict=True
        )
        moves = unit_length(embeddings(degraded)) - unit_length(embeddings(clean))
        return moves.T @ moves / (2 * len(moves))

    sources = [utterances for utterances in (bilingual, background) if utterances]
    groups = [
        np.mean([mean_vector(utterances) for utterances in speakers.values()], axis=0)
        for domain in grouped(background, lambda one: one.domain).values()
        if len(speakers := grouped(domain, lambda one: one.clean.speaker)) >= MIN_GROUP_SPEAKERS
    ]
    parts = {
        "channels": np.mean([channels(utterances) for utterances in sources], axis=0),
        "language groups": np.cov(groups, rowvar=False),
    }
    if spoken := grouped(bilingual, lambda one: (one.clean.speaker, one.clean.language)):
        vectors = np.array([mean_vector(utterances) for utterances in spoken.values()])
        parts["bilinguals"] = within_covariance(vectors, [speaker for speaker, _ in spoken])
    return parts


def fit_system(
    plain: NeuralSystem, bilingual: list[Utterance], background: list[Utterance], parts: dict[str, float]
) -> NeuralSystem:
    # No centring: the background's mean is not any user's, and removing it makes their speakers more alike.
    start = Whitening.identity(plain.dimensions)
    found = covariances(bilingual, background)
    covariance = sum((parts.get(name, 0) * part for name, part in found.items()), 1e-9 * start.transform)
    whitening = Whitening.from_covariance(start.mean, covariance, SHRINKAGE)
    return replace(plain, whitening=whitening)


def fit_identifier(system: NeuralSystem, utterances: list[Utterance]) -> Classifier:
    samples = [sample for one in utterances for sample in (one.clean, *one.degraded)]
    speakers = Counter(language for language, _ in {(one.language, one.speaker) for one in samples})
    labels = [
        one.language if speakers[one.language] >= MIN_LANGUAGE_SPEAKERS else OTHER_LANGUAGES
        for one in samples
    ]
    cues = np.array([system.language_cues(one.representation.arrays) for one in samples])
    names = [one.speaker for one in samples]
    key = digest(cues, labels, names)
    return Classifier(**remember("identifier", key, lambda: Classifier.fit(cues, labels, names).arrays()))


def galleries(utterances: list[Utterance], rng: np.random.Generator) -> Iterator[Development]:
    """One domain's speakers enrolled in each language: in full, in part, and over a telephone."""
    tests = [sample for one in utterances if one.role == "test" for sample in (one.clean, *one.degraded)]
    enrolments = [one for one in utterances if one.role == "enrol"]
    for in_language in grouped(enrolments, lambda one: one.clean.language).values():
        speakers = list(grouped(in_language, lambda one: one.clean.speaker).values())
        yield Development([[one.clean for one in own] for own in speakers], tests)
        yield Development([[one.clean for one in own[: rng.integers(1, 3)]] for own in speakers], tests)
        telephone: list[list[Sample]] = [
            [sample for one in own for sample in one.degraded] for own in speakers
        ]
        if sum(map(bool, telephone)) > 1:
            yield Development([own for own in telephone if own], tests)


def domains(background: list[Utterance]) -> list[list[Utterance]]:
    """Speakers who might share a gallery: those of one source and language."""
    groups = grouped((one for one in background if one.role != "spare"), lambda one: one.domain).values()
    return [utterances for utterances in groups if len({one.clean.speaker for one in utterances}) >= 3]


def fit_model(encoder: str, data: Corpora, parts: dict[str, float] = PARTS, identify: bool = True) -> Model:
    """Each calibration trial is scored by a back end that was fitted without its speakers."""
    bilingual, plain = data.bilingual, NeuralSystem.plain(encoder)
    background = [
        one
        for one in data.background
        if third_of(one.clean.speaker) != TESTING and one.domain != "multilingual"
    ]
    folds, rng = fold_of(bilingual), np.random.default_rng(0)

    def fitted(bilingual: list[Utterance], background: list[Utterance]) -> Model:
        identifier = fit_identifier(plain, bilingual + background) if identify else None
        return Model(encoder, fit_system(plain, bilingual, background, parts), None, identifier)

    inner = grouped(
        background, lambda one: one.role != "spare" and third_of(one.clean.speaker) == CALIBRATING
    )
    trials = []
    for fold in range(FOLDS):
        sides = grouped(bilingual, lambda one, fold=fold: folds[one.clean.speaker] == fold)
        model = fitted(sides[False], inner[False])
        held_out = [sides[True], *domains(inner[True])[fold::FOLDS]]
        trials += [gallery.trials(model) for group in held_out for gallery in galleries(group, rng)]
    # Most users' language pairs are new to the back end. So is this one, to a back end that never heard it.
    unaware = fitted([], inner[False])
    trials += [gallery.trials(unaware) for gallery in galleries(bilingual, rng)]
    # Background speakers each have their own device, but users' speakers often share one.
    shared = [gallery.trials(unaware) for group in domains(data.shared) for gallery in galleries(group, rng)]
    trials += [one._replace(kind=-1 - one.kind % 2) for one in shared]
    return replace(fitted(bilingual, background), calibration=Calibration.fit(trials))


def without_fold(data: Corpora, fold: int | None) -> Corpora:
    folds = fold_of(data.bilingual)
    return Corpora(*([one for one in part if folds.get(one.clean.speaker, -1) != fold] for part in data))


def parser_of(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("encoder", choices=ENCODERS)
    for name in ("bilingual", "background"):
        parser.add_argument(name, type=Path)
    return parser


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--without-fold", type=int, choices=range(FOLDS))
    given = parser.parse_args()
    data = without_fold(corpora(given.encoder, given.bilingual, given.background), given.without_fold)
    save_model(fit_model(given.encoder, data), given.output)
