import numpy as np
from scipy.optimize import approx_fprime

from samevoice.learning.weighting import Evidence, fit_weights, identification_loss, weighted_scores

FIRSTS = np.array([0, 2, 3])  # speakers with two, one and two mixtures
OWNERS = np.array([0, 0, 1, 2, 2])
GROUPS = np.eye(2)[[0, 1, 0, 0, 1]]


def random_evidence(rng):
    return Evidence(rng.normal(size=(7, 5)), rng.integers(3, 9, 7), rng.random((2, 7, 5)))


def test_scores_match_the_formula_written_out():
    rng = np.random.default_rng(0)
    evidence, biases, strengths = random_evidence(rng), rng.normal(size=5), np.array([0.5, 2])
    sums = np.zeros((3, 2))
    for span, mixture in np.ndindex(7, 5):
        weight = np.exp(biases[mixture] - strengths @ evidence.distances[:, span, mixture])
        sums[OWNERS[mixture]] += weight * np.array([evidence.ratios[span, mixture], evidence.lengths[span]])
    np.testing.assert_allclose(weighted_scores(evidence, FIRSTS, biases, strengths), sums[:, 0] / sums[:, 1])


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(1)
    data = [random_evidence(rng) for _ in range(4)], np.array([0, 2, 1, 2]), FIRSTS, GROUPS
    point = rng.random(5)
    numeric = approx_fprime(point, lambda at: identification_loss(at, *data)[0])
    np.testing.assert_allclose(identification_loss(point, *data)[1], numeric, atol=1e-5)


def test_fitting_finds_the_distance_that_marks_noisy_spans():
    rng = np.random.default_rng(2)
    truth, tests = rng.integers(3, size=300), []
    for speaker in truth:
        distances = np.broadcast_to(rng.integers(2, size=(2, 7, 1)), (2, 7, 5))
        ratios = 0.5 * (speaker == OWNERS) + rng.normal(size=(7, 5)) * (1 + 4 * distances[1])
        tests.append(Evidence(ratios, np.ones(7), distances))
    _, (useless, telling) = fit_weights(tests, truth, FIRSTS, GROUPS, np.ones(2))
    assert useless < 0.6
    assert telling > 2
