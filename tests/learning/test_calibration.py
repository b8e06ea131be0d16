import numpy as np
import pytest
from scipy.stats import norm

from samevoice.learning.calibration import Calibration
from samevoice.learning.cohort import Cohorts, impostor_shift
from samevoice.learning.tail import decision_threshold
from samevoice.learning.trials import Quality, Trials


def quality(seconds, bandwidth=8000.0, languages=None, cohort=""):
    count = len(seconds)
    languages = np.zeros((count, 0)) if languages is None else languages
    return Quality(
        np.array(seconds, float),
        np.full(count, bandwidth),
        languages,
        np.zeros(count),
        np.full(count, cohort),
    )


def planted(separation, seconds, rng, speakers=40, tests=1200, kind=0):
    """Gaussian scores, whose true log-likelihood ratio is separation * (score - separation / 2)."""
    target = np.arange(tests)[:, None] % speakers == np.arange(speakers)
    scores = rng.standard_normal(target.shape) + separation * target
    return Trials(
        scores, quality([seconds] * tests), quality([20] * speakers), target, np.full(target.shape, kind)
    )


def test_recovers_the_true_ratios_for_long_and_short_speech():
    rng = np.random.default_rng(0)
    long, short = planted(4, 16, rng), planted(2, 1, rng, kind=1)
    calibration = Calibration.fit([long, short])
    for separation, seconds in ((4, 16), (2, 1)):
        scores = separation / 2 + np.array([[-0.75, 0, 0.75]])
        ratios = calibration.apply(scores, quality([seconds]), quality([20] * 3), normalise=False)
        np.testing.assert_allclose(ratios, separation * (scores - separation / 2), atol=0.7)


def test_the_language_alone_is_no_evidence():
    """Most targets share a language and most impostors do not, yet language does not move the scores."""
    rng = np.random.default_rng(1)
    trials = planted(3, 5, rng)
    enrolled = np.arange(40) % 4
    spoken = np.where(rng.random(1200) < 0.85, np.arange(1200) % 4, rng.integers(4, size=1200))
    trials = trials._replace(
        tests=quality([5] * 1200, languages=np.eye(4)[spoken]),
        voiceprints=quality([20] * 40, languages=np.eye(4)[enrolled]),
        kind=spoken[:, None] != enrolled,
    )
    sides = quality([5], languages=np.eye(4)[:1]), quality([20, 20], languages=np.eye(4)[:2])
    ((same, cross),) = Calibration.fit([trials]).apply(np.full((1, 2), 1.5), *sides, normalise=False)
    assert abs(same - cross) < 0.6  # unbalanced, it would be log(0.89 / 0.11) - log(0.23 / 0.77) = 3.3


def test_separable_trials_give_finite_and_modest_ratios():
    trials = planted(30, 5, np.random.default_rng(2), speakers=3, tests=12)
    ratios = Calibration.fit([trials]).apply(*trials[:3], normalise=True)
    assert (ratios[trials.target] > 0).all()
    assert (ratios[~trials.target] < 0).all()
    assert np.abs(ratios).max() < 10


def test_speakers_who_share_no_language_can_still_be_calibrated():
    trials = planted(4, 5, np.random.default_rng(5), speakers=6, tests=120)
    ratios = Calibration.fit([trials._replace(kind=~trials.target)]).apply(*trials[:3], normalise=True)
    assert ratios[trials.target].mean() > 2 > -2 > ratios[~trials.target].mean()


def test_pairs_score_as_the_matrix_does():
    rng = np.random.default_rng(3)
    calibration = Calibration(np.array([0.1, 0.2]), rng.normal(size=(2, 8)))
    sides = [quality(rng.uniform(1, 20, 5), band, rng.dirichlet([1] * 3, 5)) for band in (4000, 5500)]
    scores = rng.normal(size=(5, 5))
    matrix = calibration.apply(scores, *sides, normalise=False)
    np.testing.assert_allclose(
        calibration.apply_pairs(scores.diagonal(), *sides), matrix.diagonal(), rtol=1e-4
    )


@pytest.mark.parametrize("rate", [0.01, 1e-5])
def test_the_threshold_holds_for_a_system_of_any_strength(rate):
    strength = np.geomspace(0.01, 200, 2000)
    accepted = norm.sf(decision_threshold(rate), -strength, np.sqrt(2 * strength))
    assert accepted.max() == pytest.approx(rate, rel=1e-3)


def test_a_shift_shared_by_a_cohort_is_found():
    cohorts = Cohorts.of(np.arange(200) % 2)
    scores = np.random.default_rng(4).standard_normal((30, 200)) + np.tile([2, 1], 100)
    shift = impostor_shift(scores, cohorts)
    np.testing.assert_allclose([shift[:, columns].mean() for columns in cohorts.members], [2, 1], atol=0.1)


@pytest.mark.parametrize("impostors", [0, 1, 3, 30])
def test_one_person_under_two_names_is_not_taken_for_an_impostor(impostors):
    scores = np.array([[7.0, 7.0] + [0.0] * impostors])
    assert (scores - impostor_shift(scores, Cohorts.of(np.zeros(scores.size))))[0, :2].min() > 6
