"""Factor analysis, on statistics drawn from the very model that it assumes."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.stats import multivariate_normal

from samevoice.background.statistics import Labelled
from samevoice.errors import ModelError
from samevoice.learning.factors import BaumWelchStats, Diagonal, Subspace
from samevoice.learning.joint_factors import JointFactors, Ranks

SHAPE = (12, 5)
RANKS = Ranks(voices=4, channels=3, languages=2)


def observed(rng, offsets, frames=30):
    counts = rng.gamma(3, frames / 3, (len(offsets), SHAPE[0], 1))
    sums = counts * offsets + np.sqrt(counts) * rng.standard_normal(offsets.shape)
    return BaumWelchStats(counts[:, :, 0].astype(np.float32), sums.astype(np.float32))


def drawn(rng, subspace, count):
    return np.tensordot(rng.standard_normal((count, len(subspace.loadings))), subspace.loadings, 1)


def random_subspace(rng, rank, scale=0.2):
    return Subspace(rng.normal(0, scale, (rank, *SHAPE)).astype(np.float32))


def degrees_apart(one, other):
    columns = (subspace.loadings.reshape(len(subspace.loadings), -1).T for subspace in (one, other))
    return np.degrees(subspace_angles(*columns).max())


@dataclass
class Held:
    labelled: Labelled

    def load(self):
        return self.labelled


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    voices, channels, languages = (random_subspace(rng, rank) for rank in RANKS)
    return JointFactors(voices, Diagonal(np.full(SHAPE, 0.05, np.float32)), channels, languages)


@pytest.fixture(scope="module")
def batches(planted):
    rng = np.random.default_rng(2)
    shifts, speakers = drawn(rng, planted.languages, 8), np.arange(50).repeat(8)

    def batch():
        voices = drawn(rng, planted.voices, 50) + rng.normal(0, planted.residual.loadings, (50, *SHAPE))
        languages = rng.integers(8, size=len(speakers))
        offsets = voices[speakers] + shifts[languages] + drawn(rng, planted.channels, len(speakers))
        return Held(Labelled(observed(rng, offsets), speakers, languages.astype(str)))

    return [batch() for _ in range(10)]


@pytest.mark.parametrize("diagonal", [False, True])
def test_posterior_and_likelihood_are_those_of_the_joint_gaussian(rng, diagonal):
    model = Diagonal(rng.uniform(0.1, 0.5, SHAPE).astype(np.float32)) if diagonal else random_subspace(rng, 4)
    loadings = np.diag(model.loadings.ravel()) if diagonal else model.loadings.reshape(4, -1)
    item = observed(rng, rng.normal(0, 0.3, (1, *SHAPE)))
    counts = item.counts[0].repeat(SHAPE[1])
    means, noise, prior = item.sums.ravel() / counts, np.diag(1 / counts), loadings.T.astype(float) @ loadings
    ratio = multivariate_normal(cov=prior + noise).logpdf(means) - multivariate_normal(cov=noise).logpdf(
        means
    )
    assert model.moments(item).log_likelihood == pytest.approx(ratio, abs=1e-3)
    np.testing.assert_allclose(
        model.offsets(item).ravel(), prior @ np.linalg.solve(prior + noise, means), atol=1e-4
    )


@pytest.mark.parametrize("start", [Subspace.random(3, SHAPE, 0), Diagonal(np.full(SHAPE, 0.01, np.float32))])
def test_em_never_lowers_its_objective(batches, start):
    model, objectives = start, []
    for _ in range(12):
        moments = model.moments(batches[0].load().stats) + model.moments(batches[1].load().stats)
        model = model.maximised(moments)
        objectives.append(moments.log_likelihood / moments.count)
    assert np.diff(objectives).min() > -1e-4  # float32
    assert objectives[-1] > objectives[0] + 10


def test_a_planted_subspace_is_recovered_with_its_scale(rng):
    truth, model = random_subspace(rng, 3), Subspace.random(3, SHAPE, 0)
    items = observed(rng, drawn(rng, truth, 3000))
    for _ in range(6):
        model = model.maximised(model.moments(items))
    assert degrees_apart(model, truth) < 3
    assert np.linalg.norm(model.loadings) == pytest.approx(np.linalg.norm(truth.loadings), rel=0.05)


def test_planted_speaker_channel_and_language_subspaces_are_recovered(planted, batches):
    found = JointFactors.train(batches, SHAPE, RANKS)
    angles = [degrees_apart(getattr(found, part), getattr(planted, part)) for part in Ranks._fields]
    assert max(angles) < 10
    assert np.abs(found.residual.loadings).mean() == pytest.approx(0.05, abs=0.015)


def test_enrolment_is_the_joint_posterior_of_all_the_factors(rng, planted):
    nuisance = planted.channels + planted.languages
    items = observed(rng, drawn(rng, planted.voices, 1) + drawn(rng, nuisance, 2))
    voices, others = (part.loadings.reshape(len(part.loadings), -1) for part in (planted.voices, nuisance))
    speaker = voices.T @ voices + np.diag(planted.residual.loadings.ravel() ** 2)
    counts = items.counts.ravel().repeat(SHAPE[1])
    covariance = (
        np.kron(np.ones((2, 2)), speaker) + np.kron(np.eye(2), others.T @ others) + np.diag(1 / counts)
    )
    expected = np.tile(speaker, 2) @ np.linalg.solve(covariance, items.sums.ravel() / counts)
    assert np.linalg.norm(planted.speaker(items).ravel() - expected) < 0.05 * np.linalg.norm(expected)


def test_language_factors_undo_a_change_of_language(rng, planted):
    voices = drawn(rng, planted.voices, 60)
    enrolments = [observed(rng, voice + 3 * drawn(rng, planted.languages, 1)) for voice in voices]
    tests = observed(rng, voices + 3 * drawn(rng, planted.languages, 60))

    def lead_of_targets(model):
        scores = model.scores(tests, np.array([model.speaker(one) for one in enrolments]))
        return (scores.diagonal().mean() - scores.mean()) / scores.std()

    blind = replace(planted, languages=Subspace.random(0, SHAPE, 0))
    assert lead_of_targets(planted) > 1.3 * lead_of_targets(blind)


def test_language_factors_need_two_languages(batches):
    labelled = batches[0].load()
    english = labelled._replace(languages=np.where(labelled.speakers % 2, "en", ""))
    with pytest.raises(ModelError, match="two languages"):
        JointFactors.train([Held(english)], SHAPE, RANKS)
