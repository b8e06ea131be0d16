"""Make the back end of a pretrained encoder: whitening, language identifier and calibration.

    python -m recipes.back_end.fit ENCODER CORPORA DEBIAN WORK OUTPUT

OUTPUT replaces src/samevoice/parameters/ENCODER, and WORK keeps the embeddings. With --without-fold N, a
third of the bilingual speakers are left out of everything, so that the model can be measured on them.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from recipes.back_end.takes import BACKGROUND, EQUIPMENT, KINDS, LENGTHS, WHOLE, Takes, takes
from recipes.material.speakers import CALIBRATING, FITTING
from samevoice.cache import digest, remember
from samevoice.encoders.pretrained import BEST, PRETRAINED
from samevoice.learning import tail
from samevoice.learning.calibration import Calibration
from samevoice.learning.classifier import Classifier
from samevoice.learning.whitening import Whitening, unit_length, within_covariance
from samevoice.models.development import Development
from samevoice.models.model import OTHER_LANGUAGES, Model
from samevoice.models.store import save_model
from samevoice.systems.neural import NeuralSystem

FOLDS = 3
TESTS = ("test", "stranger")
FULL = (WHOLE, LENGTHS[-1])
MIN_SPEAKERS = 12  # of a language, or of a source in a language, for it to count as a group
# The shares of each rate of strangers that the ceiling aims at. Few unseen voices show the tail of `builtin`,
# and it finds two announcers of one studio more alike than any of them.
CAUTION = {"campplus": {}, "builtin": {"caution": 0.4, "lone_caution": 0.012}}
TWINS = 0.65  # no two of the background's speakers of different languages have a cosine above 0.63


@dataclass(frozen=True)
class Design:
    # How much each kind of variation counts in the covariance that is whitened away.
    parts: dict = field(default_factory=lambda: {"channels": 1.0, "language groups": 8.0, "bilinguals": 1.5})
    shrinkage: float = 0.5
    language: bool = True


def folds_of(data: Takes) -> list[np.ndarray]:
    names = np.unique(data.where(corpus="zh-en").speaker)
    return [names[fold::FOLDS] for fold in range(FOLDS)]


def without(data: Takes, speakers: np.ndarray) -> Takes:
    return data[~np.isin(data.speaker, speakers)]


def twins(best: Takes) -> np.ndarray:
    """Accounts that are probably an earlier account's person, judged by the takes of the best encoder."""
    speakers = best.where(corpus=BACKGROUND, channel="clean", length=FULL).split("speaker")
    whitening = fit_whitening(best, Design())
    voices = unit_length(np.array([own.seconds @ whitening.apply(own.embedding) for own in speakers]))
    return np.array([own.speaker[0] for own in speakers])[np.triu(voices @ voices.T > TWINS, 1).any(axis=0)]


def covariances(data: Takes) -> dict[str, np.ndarray]:
    """The ways in which one speaker's embedding moves. The two corpora count alike where both can tell."""

    def channels(part: Takes) -> np.ndarray:
        moves = np.concatenate(
            [
                unit_length(own.where(channel=KINDS).embedding) - unit_length(clean.embedding)
                for own in part.where(role=TESTS).split("speaker", "language", "number")
                if len(clean := own.where(channel="clean", length=FULL))
            ]
        )
        return moves.T @ moves / (2 * len(moves))

    def means(parts: list[Takes]) -> np.ndarray:
        return np.array([unit_length(part.embedding).mean(axis=0) for part in parts])

    bilingual, background = data.where(corpus="zh-en"), data.where(corpus=BACKGROUND, third=FITTING)
    groups = background.where(role="enrol").split("corpus", "language")
    found = {
        "channels": np.mean([channels(part) for part in (bilingual, background) if len(part)], axis=0),
        "language groups": np.cov(means([one for one in groups if len(one) >= MIN_SPEAKERS]), rowvar=False),
    }
    if spoken := bilingual.where(channel="clean", length=WHOLE).split("speaker", "language"):
        found["bilinguals"] = within_covariance(means(spoken), [own.speaker[0] for own in spoken])
    return found


def fit_whitening(data: Takes, design: Design) -> Whitening:
    # No centring: the background's mean is not any user's, and removing it makes their speakers more alike.
    start = Whitening.identity(data.embedding.shape[1])
    parts = (design.parts.get(name, 0) * part for name, part in covariances(data).items())
    return Whitening.from_covariance(start.mean, sum(parts, 1e-9 * start.transform), design.shrinkage)


def fit_identifier(system: NeuralSystem, background: Takes) -> Classifier:
    speakers = Counter(background.where(role="enrol", channel="clean", number=0).language.tolist())
    labels = [
        one if speakers[one] >= 2 * MIN_SPEAKERS else OTHER_LANGUAGES for one in background.language.tolist()
    ]
    cues = np.array([system.language_cues(one.representation.arrays) for one in background.samples()])
    names = background.speaker.tolist()
    key = digest(cues, labels, names)
    return Classifier(**remember("identifier", key, lambda: Classifier.fit(cues, labels, names).arrays()))


def gallery(enrolments: Takes, tests: Takes) -> Development:
    return Development([own.samples() for own in enrolments.split("speaker")], tests.samples())


def galleries(group: Takes, rng: np.random.Generator) -> Iterator[Development]:
    """Speakers enrolled in each of their languages: in full, in part, and over a telephone."""
    tests = group.where(role=TESTS, channel=["clean", *KINDS])
    for spoken in group.where(role="enrol").split("language"):
        clean = spoken.where(channel="clean")
        fewer = clean[clean.number <= rng.integers(2, size=len(clean)) * (clean.corpus != "zh-en")]
        for enrolments in (clean, fewer, spoken.where(channel="telephone")):
            if len(set(enrolments.speaker)) > 1:
                yield gallery(enrolments, tests)


def on_shared_equipment(group: Takes) -> Iterator[Development]:
    """The corpora's speakers each have their own device, but users' speakers often share one."""
    for alike in group.where(channel=EQUIPMENT).split("channel"):
        enrolments = alike.where(role="enrol")
        for part in enrolments.split("language") if alike.corpus[0] == "zh-en" else [enrolments]:
            if len(set(part.speaker)) > 1:
                yield gallery(part, alike.where(role="test"))


def fit_model(encoder: str, data: Takes, design: Design = Design()) -> Model:
    """Each calibration trial is scored by a back end that was fitted without its speakers."""
    plain, rng = NeuralSystem.plain(encoder), np.random.default_rng(0)
    bilingual, fitting = data.where(corpus="zh-en"), data.where(corpus=BACKGROUND, third=FITTING)
    calibrating = data.where(corpus=BACKGROUND, third=CALIBRATING)
    identifier = (
        fit_identifier(plain, fitting + calibrating.where(channel=["clean", *KINDS]))
        if design.language
        else None
    )

    def fitted(known: Takes) -> Model:
        return Model(
            encoder, replace(plain, whitening=fit_whitening(known + fitting, design)), None, identifier
        )

    model, trials = fitted(bilingual), []
    for fold in folds_of(data) if len(bilingual) else ():
        partial = fitted(without(bilingual, fold))
        trials += [one.trials(partial) for one in galleries(bilingual.where(speaker=fold), rng)]
    unseen = calibrating.where(unseen=True)
    for group in unseen.split("corpus", "language"):
        if len(set(group.speaker)) >= MIN_SPEAKERS:
            trials += [one.trials(model) for one in galleries(group, rng)]
    # Most users' language pairs are new to the back end. So is this one, to a back end that never heard it.
    unaware = fitted(bilingual[:0])
    trials += [one.trials(unaware) for one in galleries(bilingual, rng)]
    shared = [one.trials(unaware) for group in (bilingual, unseen) for one in on_shared_equipment(group)]
    trials += [one._replace(kind=-1 - one.kind % 2) for one in shared]
    calibration = Calibration.fit(trials)
    enrolments = calibrating.where(role="enrol", channel="clean")
    tests = unseen.where(role=TESTS, channel=["clean", *KINDS])
    crowds = [gallery(part, tests).trials(model) for part in (enrolments.where(number=0), enrolments)]
    ceiling = tail.fit(trials + crowds, calibration.impostors, **CAUTION[encoder])
    return replace(model, calibration=replace(calibration, tail=ceiling))


def parser_of(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("encoder", choices=PRETRAINED)
    for name in ("corpora", "debian", "work"):
        parser.add_argument(name, type=Path)
    return parser


def read_takes(given: argparse.Namespace) -> tuple[Takes, np.ndarray]:
    """An encoder's takes, and the accounts among them that are somebody's second."""
    own, best = (takes(name, given.corpora, given.debian, given.work) for name in (given.encoder, BEST))
    return own, twins(best)


if __name__ == "__main__":
    parser = parser_of(__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--without-fold", type=int, choices=range(FOLDS))
    arguments = parser.parse_args()
    usable = without(*read_takes(arguments))
    if arguments.without_fold is not None:
        usable = without(usable, folds_of(usable)[arguments.without_fold])
    save_model(fit_model(arguments.encoder, usable), arguments.output)
