"""The searches against trying everything, and the Gaussians against SciPy."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from samevoice.audio import Audio
from samevoice.conversation import cepstral_gaussians
from samevoice.conversation.passages import passages
from samevoice.features.cepstra import extract
from samevoice.learning.viterbi import best_labels, best_spans, spans_of


@pytest.mark.parametrize("seed", range(10))
def test_best_labels(seed):
    rng = np.random.default_rng(seed)
    scores, costs = rng.normal(size=(6, 3)), rng.uniform(0, 2, 6)

    def total(path):
        return scores[range(6), path].sum() - costs[1:] @ (np.diff(path) != 0)

    assert tuple(best_labels(scores, costs)) == max(product(range(3), repeat=6), key=total)


@pytest.mark.parametrize("length", range(2, 11))
def test_best_spans(length):
    worth = np.random.default_rng(length).normal(size=(length, length + 1))
    every = (
        list(pairwise([0, *cuts, length]))
        for n in range(length)
        for cuts in combinations(range(1, length), n)
    )
    allowed = [spans for spans in every if all(2 <= end - start <= 4 for start, end in spans)]
    best = max(allowed, key=lambda spans: sum(worth[span] for span in spans))
    assert best_spans(length, 2, 4, lambda starts, end: worth[starts, end]) == best


def test_too_little_to_cut_is_one_span():
    assert best_spans(3, 5, 10, lambda starts, end: starts) == [(0, 3)]
    assert spans_of(np.array(["a", "a", "b", "a"])) == [(0, 2), (2, 3), (3, 4)]


def test_timbre_is_a_gaussian_for_each_group(examples, monkeypatch):
    monkeypatch.setattr(cepstral_gaussians, "_PRIOR_FRAMES", 0)
    [passage] = passages(Audio(examples / "june/fr-test1.opus"))
    members = np.arange(len(passage)) % 2 == np.array([[0], [1]])
    cells = extract(passage.speech, "energy+mfcc", pauses=True)[passage.frames].astype(float)
    groups = [np.concatenate(cells[mask]) for mask in members]
    first, second = (
        multivariate_normal(one.mean(axis=0), np.cov(one.T, bias=True)).logpdf(cells).sum(axis=1)
        for one in groups
    )
    likelihoods = cepstral_gaussians.CepstralGaussians(passage).likelihoods(members)
    np.testing.assert_allclose(likelihoods[:, 0] - likelihoods[:, 1], first - second, atol=1e-2)
