import tracemalloc

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from samevoice.learning import linkage as ours
from samevoice.learning.whitening import unit_length


def above(vectors, limit):
    return lambda one, other: (vectors[one] @ vectors[other].T).mean() > limit


@pytest.mark.parametrize("seed", range(6))
def test_it_cuts_scipys_tree(seed, monkeypatch):
    monkeypatch.setattr(ours, "_BLOCK", 1000)
    rng = np.random.default_rng(seed)
    vectors = unit_length(
        rng.normal(size=(20, 8))[rng.integers(20, size=150)] + rng.normal(size=(150, 8)) / 2
    )
    limit = rng.uniform(0.2, 0.8)
    found = ours.average_linkage(vectors, above(vectors, limit))
    assert (
        adjusted_rand_score(fcluster(linkage(vectors, "average", "cosine"), 1 - limit, "distance"), found)
        == 1
    )
    assert list(dict.fromkeys(found)) == list(range(found.max() + 1))


def test_copies_and_a_lone_vector():
    vectors = np.eye(3)[[0, 1, 0, 0, 2, 1, 0]]
    assert ours.average_linkage(vectors, above(vectors, 0.5)).tolist() == [0, 1, 0, 0, 2, 1, 0]
    assert ours.average_linkage(vectors[:1], above(vectors, 0.5)).tolist() == [0]


def test_no_table_of_all_pairs_is_made(monkeypatch):
    monkeypatch.setattr(ours, "_BLOCK", 2**16)
    vectors = unit_length(np.random.default_rng(0).normal(size=(3000, 8)))
    tracemalloc.start()
    ours.average_linkage(vectors, above(vectors, 0.9))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 3000**2 / 10
