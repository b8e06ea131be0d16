import numpy as np
import pytest

from samevoice.evaluation import bootstrap as module
from samevoice.evaluation import metrics
from samevoice.evaluation.bootstrap import Bootstrap, TrialSet


def test_each_resample_equals_the_metrics_of_its_repeated_trials(monkeypatch):
    monkeypatch.setattr(module, "_CELLS_AT_ONCE", 300)
    rng = np.random.default_rng(0)
    tested, enrolled = rng.integers(8, size=(2, 600))
    target = tested == enrolled
    scores = (rng.normal(0, 2, 600) + 4 * target).round(1)
    bootstrap = Bootstrap(8, 20, seed=0)
    sides = [TrialSet(scores[side], tested[side], enrolled[side]) for side in (target, ~target)]
    figures = bootstrap.verification(*sides, prior=0.1)
    for draw, weights in enumerate(bootstrap.weights.T.astype(int)):
        targets = scores[target].repeat(weights[tested[target]])
        impostors = scores[~target].repeat((weights[tested] * weights[enrolled])[~target])
        assert {name: figure.draws[draw] for name, figure in figures.items()} == pytest.approx(
            {
                "eer": 100 * metrics.eer(targets, impostors),
                "min_dcf": metrics.min_dcf(targets, impostors, 0.1),
                "actual_dcf": metrics.actual_dcf(targets, impostors, 0.1),
                "cllr": metrics.cllr(targets, impostors),
            }
        )


def test_intervals_cover_the_truth_when_speakers_differ():
    rng = np.random.default_rng(0)
    speakers, bootstrap = np.arange(40).repeat(30), Bootstrap(40, 400, seed=0)
    covered = []
    for _ in range(300):
        outcomes = rng.random(len(speakers)) < rng.beta(3, 1, 40)[speakers]
        low, high = bootstrap.percentage(outcomes, speakers).interval
        covered.append(low <= 75 <= high)
    assert 0.9 < np.mean(covered) < 0.98


def test_pairing_shows_a_gain_that_separate_intervals_hide():
    speakers, bootstrap = np.arange(20).repeat(25), Bootstrap(20, 500, seed=0)
    token = np.tile(np.arange(25), 20)
    worse, better = (bootstrap.percentage(token < speakers + extra, speakers) for extra in (0, 1))
    assert better.interval[0] < worse.interval[1]
    assert f"{better - worse:+.1f}" == "+4.0 [+4.0, +4.0]"
