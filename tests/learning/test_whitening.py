import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from samevoice.learning.classifier import Classifier
from samevoice.learning.whitening import Whitening, unit_length, within_covariance


def test_within_covariance_matches_scikit_learn():
    rng = np.random.default_rng(0)
    groups = rng.integers(7, size=200)
    vectors = rng.normal(size=(200, 5)) @ rng.normal(size=(5, 5)) + rng.normal(size=(7, 5))[groups]
    expected = LinearDiscriminantAnalysis(store_covariance=True).fit(vectors, groups).covariance_
    np.testing.assert_allclose(within_covariance(vectors, groups), expected * 200 / 193)


def test_whitening_and_adaptation_remove_a_planted_language_direction():
    rng = np.random.default_rng(1)
    direction = 10 * unit_length(rng.normal(size=20))

    def bilinguals(count):
        voices = rng.normal(size=(count, 20))
        return [voices + sign * direction + 0.2 * rng.normal(size=voices.shape) for sign in (1, -1)]

    def across_languages(whitening):
        first, second = map(whitening.apply, bilinguals(50))
        return (first * second).sum(axis=1).mean()

    vectors, speakers = np.vstack(bilinguals(200)), [*range(200)] * 2
    assert across_languages(Whitening.identity(20)) < -0.5
    assert across_languages(Whitening.fit(vectors, speakers, shrinkage=0.02)) > 0.8
    assert across_languages(Whitening.identity(20).adapted(vectors, speakers)) > 0.6


def test_the_classifier_gives_the_planted_posteriors():
    rng = np.random.default_rng(2)
    truth = rng.choice(2, 4000, p=[0.8, 0.2])
    vectors = rng.normal(size=(4000, 3)) + np.outer(2 * truth - 1, [1, 0, 0])
    classifier = Classifier.fit(vectors, np.array(["en", "zh"])[truth], np.arange(4000) // 10)
    places = np.array([-1.5, 0, 0.5])
    posteriors = classifier.posteriors(np.outer(places, [1, 0, 0]))
    np.testing.assert_allclose(posteriors[:, 1], 1 / (1 + np.exp(-2 * places)), atol=0.03)


def test_the_classifier_is_unsure_when_it_has_only_learnt_the_speakers():
    rng = np.random.default_rng(3)
    speakers = np.arange(400) // 10
    vectors = rng.normal(size=(40, 30))[speakers] + 0.1 * rng.normal(size=(400, 30))
    classifier = Classifier.fit(vectors, np.array(["en", "zh"])[speakers % 2], speakers)
    assert classifier.posteriors(rng.normal(size=(200, 30))).max(axis=1).mean() < 0.7
