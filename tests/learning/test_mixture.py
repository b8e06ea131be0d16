from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from samevoice import parallel
from samevoice.background.features import features_of
from samevoice.background.ubm import background_mixture, in_languages
from samevoice.corpus.manifests import read_manifest
from samevoice.errors import ModelError
from samevoice.learning.mixture import Bank, Mixture
from samevoice.learning.mixture_training import fit_mixture, improving, maximised, seeded
from samevoice.learning.shortlist import exponents, mean_log_ratios, shortlist
from samevoice.learning.stepwise_em import fit_ubm


def random_mixture(rng, components, spread=2, dimensions=6):
    shape = (components, dimensions)
    parts = rng.dirichlet(np.full(components, 10)), rng.normal(0, spread, shape), rng.uniform(0.5, 2, shape)
    return Mixture(*(part.astype(np.float32) for part in parts))


def draw(rng, mixture, count):
    chosen = rng.choice(len(mixture.weights), count, p=mixture.weights)
    return rng.normal(mixture.means[chosen], np.sqrt(mixture.variances[chosen])).astype(np.float32)


def joint(mixture, frames):
    densities = norm.logpdf(frames[:, None].astype(float), mixture.means, np.sqrt(mixture.variances))
    return np.log(mixture.weights) + densities.sum(axis=2)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_bank_of_unequal_mixtures_follows_the_formula(rng):
    mixtures = [random_mixture(rng, size) for size in (1, 300, 7, 32, 2)]
    frames = np.vstack([draw(rng, mixtures[1], 400), np.full((1, 6), 200, np.float32)])
    expected = np.column_stack([logsumexp(joint(one, frames), axis=1) for one in mixtures])
    np.testing.assert_allclose(Bank.of(mixtures).log_likelihoods(frames), expected, rtol=1e-5)
    np.testing.assert_allclose(mixtures[2].log_likelihoods(frames), expected[:, 2], rtol=1e-5)


def test_likelihoods_are_exact_from_a_sharp_peak_to_far_beyond_the_range_of_float32(rng):
    wide = random_mixture(rng, 16, dimensions=40)
    sharp = Mixture(wide.weights, wide.means / 100, wide.variances / 10_000)
    direction = rng.normal(0, 1, 40)
    frames = (sharp.means[0] + np.geomspace(1e-4, 10, 3000)[:, None] * direction).astype(np.float32)
    for mixture in (wide, sharp):
        expected = logsumexp(joint(mixture, frames), axis=1)
        np.testing.assert_allclose(mixture.log_likelihoods(frames), expected, rtol=1e-5, atol=1e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_step_of_em_on_added_statistics_equals_scikit_learns(rng):
    start = random_mixture(rng, 8)
    frames = draw(rng, start, 5000) + np.float32(0.3)
    oracle = GaussianMixture(
        8,
        covariance_type="diag",
        max_iter=1,
        weights_init=start.weights / start.weights.sum(dtype=float),
        means_init=start.means,
        precisions_init=1 / start.variances,
    ).fit(frames.astype(float))
    statistics = start.statistics(frames[:777]) + start.statistics(frames[777:])
    ours = maximised(statistics)
    assert statistics.log_likelihood / len(frames) == pytest.approx(oracle.lower_bound_, abs=1e-4)
    np.testing.assert_allclose(ours.weights, oracle.weights_, atol=1e-5)
    np.testing.assert_allclose(ours.means, oracle.means_, atol=1e-4)
    np.testing.assert_allclose(ours.variances, oracle.covariances_, atol=1e-3)


def test_em_never_lowers_the_likelihood(rng):
    frames = draw(rng, random_mixture(rng, 20), 20_000)
    steps = islice(improving(seeded(frames, 12, seed=0), frames), 15)
    assert np.diff([one.log_likelihoods(frames).mean(dtype=float) for one in steps]).min() > 0


def test_training_recovers_a_planted_mixture(rng):
    planted = random_mixture(rng, 4, spread=15)
    found = fit_mixture(draw(rng, planted, 8000), 4)
    order = [np.linalg.norm(found.means - mean, axis=1).argmin() for mean in planted.means]
    np.testing.assert_allclose(found.means[order], planted.means, atol=0.15)
    np.testing.assert_allclose(found.weights[order], planted.weights, atol=0.02)


@pytest.mark.parametrize("frames", [np.zeros((100, 3)), np.ones((1, 3)), np.eye(3)])
def test_degenerate_frames_give_a_usable_mixture(frames):
    assert np.isfinite(fit_mixture(frames.astype(np.float32), 8).log_likelihoods(frames + 1)).all()


@pytest.mark.parametrize("frames", [np.zeros((100, 3)), np.ones((1, 3)), np.eye(3), np.eye(3).repeat(50, 0)])
def test_degenerate_frames_give_a_usable_ubm(frames):
    ubm = fit_ubm(frames.astype(np.float32), min(8, len(frames)))
    assert np.isfinite(ubm.log_likelihoods(frames + 1)).all()


def test_stepwise_em_comes_close_to_a_planted_mixture(rng):
    planted = random_mixture(rng, 24)
    found, unseen = fit_ubm(draw(rng, planted, 20_000), 32), draw(rng, planted, 5000)
    assert found.weights.sum() == pytest.approx(1)
    assert found.log_likelihoods(unseen).mean() > planted.log_likelihoods(unseen).mean() - 0.05


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_stepwise_em_fits_unseen_speech_as_well_as_scikit_learn_and_starves_no_component(examples):
    spoken = [features_of(one, "mfcc") for one in read_manifest(examples / "manifest.csv")]
    frames, unseen = np.concatenate(spoken[::2]), np.concatenate(spoken[1::2])
    ubm = fit_ubm(frames, 128)
    oracle = GaussianMixture(128, covariance_type="diag", max_iter=10, random_state=0).fit(frames)
    assert ubm.log_likelihoods(unseen).mean() > oracle.score(unseen)
    assert ubm.weights.min() > 0.1 / 128


def test_stepwise_em_does_not_depend_on_the_workers(rng, monkeypatch):
    monkeypatch.setattr("samevoice.learning.stepwise_em._TASK", 4000)
    frames, found = draw(rng, random_mixture(rng, 20), 8000), []
    for workers in (1, 3):
        with ThreadPoolExecutor(workers) as threads, parallel.using(threads, workers):
            found.append(fit_ubm(frames, 16).means)
    np.testing.assert_array_equal(*found)
    assert not np.array_equal(found[0], fit_ubm(frames, 16, seed=1).means)


def test_map_weighs_the_data_against_the_prior(rng):
    ubm = random_mixture(rng, 8)
    frames = draw(rng, ubm, 200) + 1
    posteriors = softmax(joint(ubm, frames), axis=1)
    counts = posteriors.sum(axis=0)[:, None]
    share = counts / (counts + 16)
    expected = share * (posteriors.T @ frames) / counts + (1 - share) * ubm.means
    np.testing.assert_allclose(ubm.adapted(ubm.statistics(frames)).means, expected, atol=1e-4)


@pytest.mark.parametrize(("components", "tolerance"), [(3, 1e-5), (32, 0.01)])
def test_shortlists_give_the_likelihood_ratio(rng, components, tolerance):
    ubm = random_mixture(rng, components)
    means = (ubm.means + rng.normal(0, 0.2, (520, *ubm.means.shape))).astype(np.float32)
    frames = draw(rng, ubm, 2100)
    ours = mean_log_ratios(shortlist(ubm, frames), exponents(ubm, means))
    for index in (0, 7, 519):
        speaker = Mixture(ubm.weights, means[index], ubm.variances)
        expected = logsumexp(joint(speaker, frames), axis=1) - logsumexp(joint(ubm, frames), axis=1)
        assert ours[index] == pytest.approx(expected.mean(), abs=tolerance)


def test_a_background_model_fits_the_languages_chosen(examples):
    recordings = read_manifest(examples / "manifest.csv")
    italian, french = (in_languages(recordings, [language]) for language in ("it", "fr"))
    frames = np.concatenate([features_of(one, "mfcc") for one in italian])
    own, other = (
        background_mixture(one, "mfcc", 16).log_likelihoods(frames).mean() for one in (italian, french)
    )
    assert own > other + 1
    assert own == pytest.approx(
        GaussianMixture(16, covariance_type="diag", random_state=0).fit(frames).score(frames), abs=0.2
    )
    with pytest.raises(ModelError, match="no recordings labelled kn"):
        in_languages(recordings, ["it", "kn"])
