"""The searches against trying everything."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest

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
