"""Fusion, of systems whose scores are planted."""

from dataclasses import dataclass

import numpy as np
import pytest

from samevoice.evaluation.metrics import eer
from samevoice.systems.score_fusion import ScoreFusion

SPEAKERS = 30


@dataclass
class Planted:
    """A test is its row of scores, and a voiceprint is a column number."""

    def stack(self, voiceprints):
        return [int(one["column"]) for one in voiceprints]

    def score(self, tests, voiceprints):
        return np.array([one["row"][voiceprints] for one in tests])

    def tuned(self, tests, voiceprints, truth):
        return self


def trials(seed, count=1200):
    """The first system is the better on wide-band tests, useless on narrow ones, and on another scale."""
    rng = np.random.default_rng(seed)
    truth, narrow = rng.integers(SPEAKERS, size=count), np.arange(count) % 2
    target = truth[:, None] == np.arange(SPEAKERS)
    first = 50 * rng.normal(3 * target * (1 - narrow[:, None])) - 400 * narrow[:, None]
    second = rng.normal(2 * target)
    tests = [
        {"0.row": first[i], "1.row": second[i], "bandwidth": (8000, 3800)[narrow[i]]} for i in range(count)
    ]
    voiceprints = [{"0.column": i, "1.column": i, "bandwidth": 8000} for i in range(SPEAKERS)]
    return tests, voiceprints, truth


@pytest.fixture(scope="module")
def fused():
    return ScoreFusion.of([Planted(), Planted()]).tuned(*trials(0))


def test_each_band_gets_its_own_shares(fused):
    np.testing.assert_allclose(fused.shares, [[0.6, 0.4], [0, 1]], atol=0.07)


def test_fusion_beats_the_better_system_on_new_trials(fused):
    tests, voiceprints, truth = trials(1)
    target = truth[:, None] == np.arange(SPEAKERS)
    scores, alone = fused.score(tests, fused.stack(voiceprints)), np.array([one["0.row"] for one in tests])
    assert eer(scores[::2][target[::2]], scores[::2][~target[::2]]) < 0.8 * eer(
        alone[::2][target[::2]], alone[::2][~target[::2]]
    )
    assert abs(scores[1::2][~target[1::2]].mean()) < 0.05


def test_a_narrow_enrolment_counts_like_a_narrow_test(fused):
    tests, voiceprints, _ = trials(1, count=1)
    narrow_enrolments = fused.score(tests, fused.stack([one | {"bandwidth": 3800} for one in voiceprints]))
    narrow_test = fused.score([tests[0] | {"bandwidth": 3800}], fused.stack(voiceprints))
    np.testing.assert_array_equal(narrow_enrolments, narrow_test)


def test_tuning_again_keeps_the_scale_and_a_few_trials_change_nothing(fused):
    again = fused.tuned(*trials(2, count=6))
    np.testing.assert_array_equal(again.impostors, fused.impostors)
    np.testing.assert_array_equal(again.shares, fused.shares)
