import numpy as np
import pytest
from scipy.stats import multivariate_normal

from samevoice.evaluation.metrics import eer
from samevoice.learning.fusion_weights import fitted_shares
from samevoice.learning.plda import EmbeddingPlda, Plda
from samevoice.learning.whitening import unit_length


def test_scores_are_the_ratio_of_joint_gaussians():
    rng = np.random.default_rng(0)
    plda = Plda(np.zeros(3), np.eye(3), np.eye(3), np.array([0.3, 2, 9]))
    mean, test = unit_length(rng.normal(size=(2, 1, 3))) * np.sqrt(3 * (1 + plda.between))
    enrolled = mean + np.array([[0.4], [-0.4]])

    def one_speaker(vectors):
        covariance = np.kron(np.ones((len(vectors),) * 2), np.diag(plda.between)) + np.eye(vectors.size)
        return multivariate_normal(cov=covariance).logpdf(vectors.ravel())

    expected = one_speaker(np.vstack([enrolled, test])) - one_speaker(enrolled) - one_speaker(test)
    assert plda.scores(test, plda.speakers(mean)).item() == pytest.approx(expected)
    assert plda.scores(5 * test, plda.speakers(mean / 2)).item() == pytest.approx(expected)


def test_it_learns_to_ignore_planted_channel_directions():
    rng = np.random.default_rng(0)
    channel, speakers = rng.normal(size=(8, 20)), np.arange(300).repeat(4)
    vectors = rng.normal(size=(300, 20))[speakers] + rng.normal(size=(1200, 8)) @ channel
    plda = Plda.fit(vectors[:800], speakers[:800].tolist())
    tests, enrolled, target = vectors[800::4], vectors[801::4], np.eye(100, dtype=bool)
    ours = plda.scores(plda.project(tests), plda.speakers(plda.project(enrolled)))
    cosines = unit_length(tests) @ unit_length(enrolled).T
    assert eer(ours[target], ours[~target]) < 0.03
    assert eer(cosines[target], cosines[~target]) > 0.25


def test_embeddings_score_as_the_joint_gaussians_of_their_shrunk_covariances():
    rng = np.random.default_rng(0)
    speakers = np.arange(60).repeat(5)
    voices, sessions = (rng.normal(size=(count, 6)) @ rng.normal(size=(6, 6)) for count in (60, 300))
    vectors = (3 + voices[speakers] + sessions).astype(np.float32)
    plda = EmbeddingPlda.fit(vectors, speakers.tolist())

    unit = unit_length(vectors - vectors.mean(axis=0))
    within = np.mean([np.cov(unit[speakers == one].T) for one in range(60)], axis=0)
    within, between = (
        (one + np.eye(6) * np.trace(one) / 6) / 2 for one in (within, np.cov(unit.T, bias=True) - within)
    )
    same = multivariate_normal(cov=np.kron(np.ones((2, 2)), between) + np.kron(np.eye(2), within))
    alone = multivariate_normal(cov=between + within)
    expected = [
        [same.logpdf(np.r_[a, b]) - alone.logpdf(a) - alone.logpdf(b) for b in unit[:8]] for a in unit[:8]
    ]
    np.testing.assert_allclose(plda.tested(vectors[:8]) @ plda.enrolled(vectors[:8]).T, expected, atol=1e-3)


@pytest.mark.parametrize(("leads", "best"), [((2, 1, 0), (2 / 3, 1 / 3, 0)), ((-1, 1, 1), (0, 0.5, 0.5))])
def test_fusion_weighs_independent_systems_by_their_lead(leads, best):
    rng = np.random.default_rng(0)
    shares = fitted_shares(rng.normal(leads, 1, (4000, 3)), rng.normal(0, 1, (9000, 3)), np.full(3, 1 / 3))
    np.testing.assert_allclose(shares, best, atol=0.04)
