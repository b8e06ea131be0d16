"""Refits a model's back end, and checks by cross-validation that the result is better."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from samevoice.adaptation.clustering import with_speakers
from samevoice.arrays import Array
from samevoice.corpus.manifests import Corpus, recordings_of
from samevoice.errors import ModelError
from samevoice.evaluation.metrics import cllr, eer
from samevoice.learning.calibration import Calibration
from samevoice.learning.trials import Trials
from samevoice.models.development import Development, Sample, develop
from samevoice.models.identifier import fit_identifier
from samevoice.models.loading import ModelLike, load_model
from samevoice.models.model import Model

MIN_SPEAKERS = 6
_FOLDS = 3
_EER_NOISE = 0.6  # times the root of a rate in percent: its standard error over about 300 target trials
_MAX_SPEAKERS = 1_000  # more are sampled down to this


class Figures(NamedTuple):
    """Over speakers that the model was not fitted to. Rates are in percent."""

    eer: float
    hard_eer: float | None  # cross-language targets against same-language impostors, if there are any
    cllr: float | None  # None where scores are not likelihood ratios

    def no_worse_than(self, other: "Figures") -> bool:
        """Cllr weighs every trial. An EER rests on a few, so it may rise by as much as chance moves it."""
        limits = [None if rate is None else rate + _EER_NOISE * max(rate, 0.1) ** 0.5 for rate in other[:2]]
        pairs = zip(self, [*limits, other.cllr], strict=True)
        return all(mine <= limit for mine, limit in pairs if mine is not None and limit is not None)


@dataclass(frozen=True)
class Adaptation:
    model: Model | None  # None if no adapted model was as good as the original
    before: Figures
    after: Figures
    speakers: int
    inferred: bool  # whether the speakers, and so the figures, come from clustering


def adapt(recordings: Corpus, model: ModelLike = None) -> Adaptation:
    """Fit to recordings that name their speakers, or else that each hold one voice."""
    base, recordings = load_model(model), recordings_of(recordings, need_speaker=False)
    inferred = any(one.speaker is None for one in recordings)
    if inferred:
        if any(one.speaker is not None for one in recordings):
            unnamed = next(one for one in recordings if one.speaker is None)
            raise ModelError(
                f"{unnamed.path}: has no speaker; name the speaker of every recording, or of none"
            )
        recordings = with_speakers(base, recordings)
    names = sorted({str(one.speaker) for one in recordings})
    chosen = set(names[:: 1 + len(names) // _MAX_SPEAKERS])
    development = develop(base.system, [one for one in recordings if one.speaker in chosen])
    speakers = len(development.enrolments)
    if speakers < MIN_SPEAKERS:
        raise ModelError(
            f"adapting needs {MIN_SPEAKERS} speakers who each have two recordings, or 12 s of speech; "
            f"found {speakers}"
        )
    folds = development.folds(_FOLDS)
    before = _figures(
        folds, [_scores(base.calibration, fold.trials(base)) for fold in folds], base.calibration
    )
    # New whitening is the larger gain, but with few speakers a new calibration alone may be all that holds.
    attempts = [_attempt(base, folds, refit) for refit in (True, False)]
    better = [attempt for attempt in attempts if attempt[1].no_worse_than(before)]
    adapted, after = min(better or attempts, key=lambda attempt: attempt[1].cllr or 0)
    return Adaptation(adapted if better else None, before, after, speakers, inferred)


def _attempt(base: Model, folds: list[Development], refit: bool) -> tuple[Model, Figures]:
    """The model fitted to all folds, and the figures of those fitted without each."""

    def fitted(without: Development | None) -> Model:
        samples = [sample for fold in folds if fold is not without for sample in fold.samples]
        return _refitted(base, samples) if refit else base

    held_out = [fold.trials(fitted(fold)) for fold in folds]
    calibrated = partial(Calibration.fit, prior=base.calibration)
    scores = [_scores(calibrated([other for other in held_out if other is not one]), one) for one in held_out]
    model = replace(fitted(None), name="adapted", calibration=calibrated(held_out))
    return model, _figures(folds, scores, model.calibration)


def _refitted(base: Model, samples: list[Sample]) -> Model:
    system = base.system.adapted(
        [one.representation.arrays for one in samples], [one.speaker for one in samples]
    )
    known = set(base.identifier.classes) if base.identifier else set()
    if {sample.language for sample in samples if sample.language} <= known:
        return replace(base, system=system)
    return replace(base, system=system, identifier=fit_identifier(system, samples) or base.identifier)


def _scores(calibration: Calibration | None, trials: Trials) -> Array:
    if calibration is None:
        return trials.scores
    return calibration.apply(trials.scores, trials.tests, trials.voiceprints, normalise=True)


def _figures(folds: list[Development], by_fold: list[Array], calibration: Calibration | None) -> Figures:
    scores = np.concatenate([part.ravel() for part in by_fold])
    target, cross = np.concatenate([np.reshape(fold.labels(), (2, -1)) for fold in folds], axis=1)
    hard = scores[target & cross], scores[~target & ~cross]
    return Figures(
        100 * eer(scores[target], scores[~target]),
        100 * eer(*hard) if all(map(len, hard)) else None,
        cllr(scores[target], scores[~target]) if calibration else None,
    )
