import numpy as np
import pytest
from scipy.optimize import approx_fprime

from samevoice.learning.weighting import READINGS, Evidence, fit_weights, identification_loss, weighted_scores

FIRSTS = np.array([0, 2, 3])  # speakers with two, one and two mixtures
OWNERS = np.array([0, 0, 1, 2, 2])
GROUPS = np.eye(2)[[0, 1, 0, 0, 1]]


def random_evidence(rng):
    return Evidence(rng.normal(size=(7, 5)), rng.normal(size=7), rng.integers(3, 9, 7), rng.random((2, 7, 5)))


@pytest.mark.parametrize("speaker", range(3))
def test_scores_match_the_formulas_written_out(speaker):
    rng = np.random.default_rng(0)
    evidence, biases, strengths = random_evidence(rng), rng.normal(size=5), np.array([0.5, 2])
    own = speaker == OWNERS
    w = np.exp(biases - 0.5 * evidence.distances[0] - 2 * evidence.distances[1])[:, own]
    b, n = np.exp(evidence.background)[:, None], evidence.lengths
    p, totals = np.exp(evidence.ratios[:, own]) * b, w.sum(axis=1)
    expected = {
        "written": np.log((w * p).sum() / (w * b).sum()) / n.mean(),
        "segment": totals @ np.log((w * p / b).sum(axis=1) / totals) / (totals @ n),
        "logs": (w * np.log(p / b)).sum() / (totals @ n),
    }
    found = {one: weighted_scores(one, evidence, FIRSTS, biases, strengths)[speaker] for one in READINGS}
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("reading", ["written", "segment"])
def test_likelihoods_far_beyond_the_range_of_a_float_are_summed(reading):
    ratios = np.array([[-9000.0, -3000, 5000, 4000, 8000]])
    evidence = Evidence(ratios, np.array([-30_000.0]), np.array([1000]), np.zeros((0, 1, 5)))
    scores = weighted_scores(reading, evidence, FIRSTS, np.zeros(5), np.zeros(0))
    assert scores == pytest.approx([-3, 5, 8], abs=1e-3)


@pytest.mark.parametrize("reading", READINGS)
def test_the_gradient_matches_finite_differences(reading):
    rng = np.random.default_rng(1)
    tests = [random_evidence(rng) for _ in range(4)]
    loss, point = identification_loss(reading, tests, np.array([0, 2, 1, 2]), FIRSTS, GROUPS), rng.random(5)
    np.testing.assert_allclose(loss(point)[1], approx_fprime(point, lambda at: loss(at)[0]), atol=1e-5)


def test_fitting_finds_the_distance_that_marks_noisy_spans():
    rng = np.random.default_rng(2)
    truth, tests = rng.integers(3, size=300), []
    for speaker in truth:
        distances = np.broadcast_to(rng.integers(2, size=(2, 7, 1)), (2, 7, 5))
        ratios = 0.5 * (speaker == OWNERS) + rng.normal(size=(7, 5)) * (1 + 4 * distances[1])
        tests.append(Evidence(ratios, np.zeros(7), np.ones(7), distances))
    _, (useless, telling) = fit_weights("logs", tests, truth, FIRSTS, GROUPS, np.ones(2))
    assert useless < 0.6
    assert telling > 2
