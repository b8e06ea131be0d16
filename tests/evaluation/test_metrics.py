import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import confusion_matrix, log_loss, roc_curve

from samevoice.errors import SamevoiceError
from samevoice.evaluation.metrics import actual_dcf, cllr, eer, min_dcf

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
# Coarse values, so that ties are common.
scores = st.lists(st.integers(-16, 16), min_size=1, max_size=30).map(lambda values: np.array(values) / 2)


@seeded
@given(scores, scores, st.sampled_from([0.01, 0.3, 0.5, 0.9]))
def test_metrics_agree_with_scikit_learn(targets, impostors, prior):
    truth, values = np.r_[np.ones(len(targets)), np.zeros(len(impostors))], np.r_[targets, impostors]
    accept, hit, _ = roc_curve(truth, values, drop_intermediate=False)
    along = np.arange(len(hit))
    crossing = brentq(lambda at: np.interp(at, along, accept + hit - 1), 0, along[-1])
    assert eer(targets, impostors) == pytest.approx(np.interp(crossing, along, accept), abs=1e-9)

    def cost(miss, false_accept):
        return (prior * miss + (1 - prior) * false_accept) / min(prior, 1 - prior)

    assert min_dcf(targets, impostors, prior) == pytest.approx(cost(1 - hit, accept).min())
    errors = confusion_matrix(truth, values >= np.log(1 / prior - 1), normalize="true")
    assert actual_dcf(targets, impostors, prior) == pytest.approx(cost(errors[1, 0], errors[0, 1]))
    balance = np.where(truth, 1 / len(targets), 1 / len(impostors))
    assert cllr(targets, impostors) == pytest.approx(
        log_loss(truth, expit(values), sample_weight=balance) / np.log(2)
    )


@seeded
@given(scores, scores)
def test_only_the_order_of_scores_matters_to_eer_and_min_dcf(targets, impostors):
    assert eer(np.exp(targets), np.exp(impostors[::-1])) == pytest.approx(eer(targets, impostors))
    assert eer(-impostors, -targets) == pytest.approx(eer(targets, impostors))
    assert min_dcf(targets, impostors) <= min(1, actual_dcf(targets, impostors)) + 1e-9


def test_gaussian_scores_give_the_eer_of_theory():
    rng = np.random.default_rng(0)
    assert eer(rng.normal(3, 1, 50_000), rng.normal(0, 1, 50_000)) == pytest.approx(norm.cdf(-1.5), abs=0.002)


def test_extreme_scores_do_not_overflow():
    assert cllr(np.array([1e4, np.inf]), np.array([-1e4])) == 0
    assert cllr(np.zeros(3), np.zeros(5)) == pytest.approx(1)


@pytest.mark.parametrize("targets", [[], [np.nan]])
def test_no_trials_and_nan_are_errors(targets):
    with pytest.raises(SamevoiceError):
        eer(np.array(targets), np.zeros(2))
