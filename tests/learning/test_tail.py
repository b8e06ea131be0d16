"""The ceiling, against planted impostors whose tail is far heavier than a Gaussian's."""

from dataclasses import replace

import numpy as np
import pytest

from samevoice.learning import tail
from samevoice.learning.calibration import Calibration
from samevoice.learning.trials import MEASURES, Quality, Trials


def quality(count, languages=None):
    languages = np.zeros((count, 0)) if languages is None else languages
    return Quality(
        np.full(count, 5.0), np.full(count, 8000.0), languages, np.zeros(count), np.full(count, "")
    )


def planted(rng, tests, speakers, members=0, spread=1.0):
    """Impostors' scores are logistic, so their tail is exponential."""
    target = np.arange(tests)[:, None] == np.where(np.arange(speakers) < members, np.arange(speakers), -1)
    scores = np.where(target, rng.normal(16, 3, target.shape), rng.logistic(0, spread, target.shape))
    return Trials(
        scores.astype(np.float32), quality(tests), quality(speakers), target, np.zeros(target.shape, np.int8)
    )


@pytest.fixture(scope="module")
def calibration():
    rng = np.random.default_rng(0)
    # A line far too eager for these impostors: 3 for each unit past 3.
    eager = Calibration(np.array([0.0, 1.0]), np.eye(1, MEASURES) * np.array([[np.log(3)], [3]]))
    return replace(eager, tail=tail.fit([planted(rng, 1500, 400)], eager.impostors))


def named(calibration, trials, rate=0.01):
    ratios = calibration.apply(*trials[:3], normalise=True)
    return ratios.max(axis=1) > tail.decision_threshold(rate / ratios.shape[1])


@pytest.mark.parametrize(("tests", "speakers"), [(20_000, 1), (8_000, 5), (4_000, 300), (1_000, 10_000)])
def test_few_strangers_are_named_even_in_a_larger_gallery_than_any_fitted(calibration, tests, speakers):
    strangers = planted(np.random.default_rng(speakers), tests, speakers)
    assert named(replace(calibration, tail=None), strangers).mean() > 0.015
    assert named(calibration, strangers).mean() < 0.013


def test_the_ceiling_is_no_higher_than_it_need_be(calibration):
    """One stranger in a hundred reaches log(300 / 0.01) = 10.3, which 97% of members pass."""
    assert named(calibration, planted(np.random.default_rng(1), 300, 300, members=300)).mean() > 0.9
    assert 0.04 < named(calibration, planted(np.random.default_rng(2), 2000, 300), rate=0.1).mean() < 0.11


def test_a_gallery_with_a_wide_tail_asks_for_more_but_a_second_name_does_not(calibration):
    trials = planted(np.random.default_rng(3), 1, 2000)
    scores = trials.scores * np.float32([[1], [1], [1.5]])
    scores[:, 0] = scores[1, 1] = 16
    usual, twice, wide = calibration.apply(scores, quality(3), trials.voiceprints, normalise=True)[:, 0]
    assert wide < usual - 1
    assert twice == pytest.approx(usual, abs=0.15)


def test_weak_evidence_is_untouched_and_order_is_kept(calibration):
    scores = np.linspace(-5, 25, 200)
    sides = quality(200), quality(200)
    capped, plain = (
        one.apply_pairs(scores, *sides) for one in (calibration, replace(calibration, tail=None))
    )
    np.testing.assert_array_equal(capped[plain < 1], plain[plain < 1])
    assert (np.diff(capped) > 0).all()
    assert capped[-1] < plain[-1] / 2
    matrix = calibration.apply(np.diag(scores), *sides, normalise=False)
    np.testing.assert_allclose(matrix.diagonal(), capped, atol=1e-4)


def test_no_voiceprint_gains_by_being_in_another_language(calibration):
    bonus = calibration.weights.copy()
    bonus[1, 6] = 1  # one unit more is asked of the same language
    lenient, languages = replace(calibration, weights=bonus), np.eye(3)
    scores = np.full((3, 2), 2.0)
    ratios = lenient.apply(scores, quality(3, languages), quality(2, languages[:2]), normalise=True)
    np.testing.assert_allclose(ratios[:, 0], ratios[:, 1], atol=1e-5)
    assert ratios[2, 0] == pytest.approx(ratios[0, 0] + 3 * 0.5)  # nobody has enrolled in the third


def test_a_users_trials_move_the_start_and_keep_the_shape(calibration):
    trials = planted(np.random.default_rng(4), 240, 12, members=12, spread=1.5)
    adapted = Calibration.fit([trials], prior=calibration)
    assert (adapted.tail[:, 0] > calibration.tail[:, 0] + 0.3).all()
    np.testing.assert_allclose(adapted.tail[:, 1:], calibration.tail[:, 1:], atol=0.15)
