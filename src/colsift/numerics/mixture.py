"""Gaussian mixture models, fitted by expectation-maximisation (EM)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from colsift.numerics.kmeans import build_indicators, fit_kmeans
from colsift.utils.arrays import Floats

#: Added to each component's variances of z-scores, so that none collapses onto tied values.
RIDGE = 0.01
_MAX_EM_ITERATIONS = 30
#: EM stops when the log-likelihood per point changes by less than this.
_TOLERANCE = 1e-3


class Mixture(NamedTuple):
    #: Components × points: the posterior probability of each component.
    memberships: Floats
    bic: float


def select_mixture(points: Floats, counts: Iterable[int], seed: int) -> Mixture:
    """Fit each of the ascending component ``counts`` from k-means, until BIC stops decreasing."""
    best = Mixture(np.ones((1, len(points))), np.inf)
    for count in counts:
        labels = fit_kmeans(points, count, np.random.default_rng(seed), max_rounds=10).labels
        indicators = build_indicators(labels, count)
        mixture = fit_mixture(points, indicators[indicators.any(axis=1)])
        if mixture.bic >= best.bic:
            break
        best = mixture
    return best


def fit_mixture(points: Floats, memberships: Floats) -> Mixture:
    """Run EM from the initial components × points ``memberships``."""
    (n_points, dimension), k = points.shape, len(memberships)
    outer = (points[:, :, None] * points[:, None]).reshape(n_points, -1)
    log_likelihood = -np.inf
    for _ in range(_MAX_EM_ITERATIONS):
        sizes = memberships.sum(axis=1)
        means = memberships @ points / sizes[:, None]
        moments = (memberships @ outer).reshape(-1, dimension, dimension) / sizes[:, None, None]
        covariances = moments - means[:, :, None] * means[:, None]
        covariances += RIDGE * np.eye(dimension)
        # The log density is quadratic in x: xᵀPμ − xᵀPx/2 + constant, with P the precision.
        precisions = np.linalg.inv(covariances)
        linear = (precisions @ means[:, :, None])[:, :, 0]
        log_determinants = np.linalg.slogdet(covariances)[1]
        constants = np.log(sizes / n_points) - (np.vecdot(linear, means) + log_determinants) / 2
        log_density = linear @ points.T - precisions.reshape(k, -1) / 2 @ outer.T
        previous = log_likelihood
        memberships, log_likelihood = _compute_posterior(log_density + constants[:, None])
        if abs(log_likelihood - previous) < _TOLERANCE:
            break
    log_likelihood -= dimension / 2 * np.log(2 * np.pi)
    parameter_count = k * (1 + dimension + dimension * (dimension + 1) // 2) - 1
    bic = parameter_count * np.log(n_points) - 2 * n_points * log_likelihood
    return Mixture(memberships, float(bic))


def _compute_posterior(log_density: Floats) -> tuple[Floats, float]:
    """Return memberships and mean log-likelihood, from components × points joint log densities."""
    maximum = log_density.max(axis=0)
    # The lower bound keeps every component's size positive, since the M-step divides by it.
    memberships = np.exp(np.maximum(log_density - maximum, -200))
    total = memberships.sum(axis=0)
    memberships /= total
    return memberships, float((maximum + np.log(total)).mean())
