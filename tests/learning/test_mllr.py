import numpy as np
from sklearn.linear_model import Ridge

from samevoice.learning.mllr import estimate_transform, transform_means


def planted(frames):
    rng = np.random.default_rng(0)
    means, variances = rng.normal(size=(frames, 4)), rng.uniform(0.02, 0.3, (frames, 4))
    transform = np.eye(4, 5, 1) + rng.normal(0, 0.3, (4, 5))
    return rng.normal(transform_means(transform, means), variances**0.5), means, variances, transform


def test_recovers_a_planted_transform():
    frames, means, variances, transform = planted(5000)
    np.testing.assert_allclose(estimate_transform(frames, means, variances, 1), transform, atol=0.02)


def test_each_row_is_a_weighted_ridge_regression_about_the_identity():
    frames, means, variances, _ = planted(12)
    found = estimate_transform(frames, means, variances, 30) - np.eye(4, 5, 1)
    for row in range(4):
        ridge = Ridge(30, fit_intercept=False)
        ridge.fit(np.c_[np.ones(12), means], (frames - means)[:, row], 1 / variances[:, row])
        np.testing.assert_allclose(found[row], ridge.coef_, atol=1e-8)
