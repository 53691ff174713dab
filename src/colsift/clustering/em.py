"""One EM loop for every mixture whose log-density is linear in some statistics of a row."""

from collections.abc import Callable

import numpy as np

from colsift.numerics.kmeans import build_indicators, make_consecutive
from colsift.utils.arrays import Floats, Ints

#: EM stops after this many iterations, or when the mean log-likelihood gains less than this.
_MAX_ITERATIONS = 20
_TOLERANCE = 2e-3

#: The M step: from each component's sums of the statistics to its coefficients on them. Both have
#: the shape (n_components, n_statistics).
type Estimator = Callable[[Floats], Floats]


def run_em(statistics: Floats, estimate: Estimator, labels: Ints) -> Ints:
    """Refine ``labels`` by EM, and return each row's most probable component.

    ``statistics`` has the shape (n_statistics, n_rows), and its first statistic is the constant 1.
    """
    memberships = build_indicators(labels, int(labels.max()) + 1, statistics.dtype)
    previous_likelihood = -np.inf
    for _ in range(_MAX_ITERATIONS):
        sums = (memberships @ statistics.T).astype(np.float64)
        coefficients = estimate(sums)
        coefficients[:, 0] += np.log(sums[:, 0])
        log_densities = coefficients.astype(statistics.dtype) @ statistics
        peaks = log_densities.max(axis=0)
        log_densities -= peaks
        # The floor leaves every component some mass, and avoids slow subnormal numbers.
        memberships = np.exp(np.maximum(log_densities, -30, out=log_densities))
        totals = memberships.sum(axis=0)
        memberships /= totals
        likelihood = float((peaks + np.log(totals)).mean())
        if abs(likelihood - previous_likelihood) < _TOLERANCE:
            break
        previous_likelihood = likelihood
    return make_consecutive(memberships.argmax(axis=0))
