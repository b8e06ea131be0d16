from itertools import combinations, product

import numpy as np
import pytest

from samevoice.learning.hmm import STATES, align, decode


def paths_through(models, frames):
    """Every way of spending `frames` in the states of `models`, in order."""
    states = [STATES * model + state for model in models for state in range(STATES)]
    for cuts in combinations(range(1, frames), len(states) - 1):
        yield np.repeat(states, np.diff([0, *cuts, frames]))


def total(emissions, path):
    return emissions.reshape(len(path), -1)[np.arange(len(path)), path].sum()


@pytest.mark.parametrize("seed", range(5))
def test_alignment_is_the_best_of_all_paths(seed):
    rng = np.random.default_rng(seed)
    optional = [np.array(one, bool) for one in ([1, 0, 1, 0, 1], [0, 0], [1, 0], [0, 1])]
    lengths = [13, 8, 3, 9]
    emissions = [rng.normal(size=(n, STATES * len(one))) for n, one in zip(lengths, optional, strict=True)]
    for emission, skips, found in zip(emissions, optional, align(emissions, optional), strict=True):
        choices = product(*([True, False] if skip else [True] for skip in skips))
        paths = [path for kept in choices for path in paths_through(np.flatnonzero(kept), len(emission))]
        assert found.tolist() == max(paths, key=lambda path: total(emission, path)).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_decoding_matches_viterbi_on_the_full_transition_matrix(seed):
    rng = np.random.default_rng(seed)
    emissions, transitions = rng.normal(0, 3, (60, 4, STATES)), rng.normal(size=(4, 4))
    full = np.full((12, 12), -np.inf)
    for state in range(12):
        full[state, state] = 0
        if state % STATES < STATES - 1:
            full[state, state + 1] = 0
        else:
            full[state, ::STATES] = transitions[state // STATES]
    best = np.where(np.arange(12) % STATES == 0, emissions[0].ravel(), -np.inf)
    paths = [[state] for state in range(12)]
    for emission in emissions[1:]:
        reached = best[:, None] + full
        paths = [[*paths[before], state] for state, before in enumerate(reached.argmax(axis=0))]
        best = reached.max(axis=0) + emission.ravel()
    larger = rng.normal(9, 3, (60, 6, STATES)), rng.normal(size=(6, 6))
    for found in (
        decode([emissions], [transitions]),
        decode([larger[0], emissions], [larger[1], transitions]),
    ):
        assert found[-1].tolist() == paths[best.argmax()]
