"""The shares in which to add several systems' scores, by logistic regression on development trials."""

import numpy as np

from samevoice.arrays import Array

_PRIOR_TRIALS = 2  # how many target trials the earlier shares are worth
_MAX_IMPOSTORS = 50_000


def fitted_shares(targets: Array, impostors: Array, earlier: Array) -> Array:
    """(systems,) shares, none negative and with a sum of one, from (trials, systems) standardised scores.

    They are drawn toward `earlier`, which decides what few trials, or separable ones, cannot.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    impostors = impostors[:: 1 + len(impostors) // _MAX_IMPOSTORS]
    sides = [
        np.insert(one.astype(float), 0, 1, axis=1) * sign for one, sign in ((targets, 1), (impostors, -1))
    ]
    departure = np.eye(len(earlier)) - earlier[:, None]  # of any weights from the proportions of `earlier`
    penalty = (
        np.pad(departure.T @ departure + 0.01 * np.eye(len(earlier)), (1, 0)) * _PRIOR_TRIALS / len(targets)
    )

    def loss(weights: Array) -> tuple[float, Array]:
        value = sum(np.logaddexp(0, -side @ weights).mean() for side in sides)
        gradient = -sum(expit(-side @ weights) @ side / len(side) for side in sides)
        return float(value + weights @ penalty @ weights / 2), gradient + penalty @ weights

    bounds = [(-np.inf, np.inf)] + [(0, np.inf)] * len(earlier)
    weights: Array = minimize(loss, np.r_[0, earlier], jac=True, method="L-BFGS-B", bounds=bounds).x[1:]
    return weights / weights.sum() if weights.any() else earlier
