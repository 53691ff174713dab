"""A Gaussian mixture whose components are the cells of two independent groupings.

The mean of cell (a, b) is ``first[a] + second[b]``, its weight is the product of the two levels'
shares, and all cells have one covariance. The fit is therefore the same in any rotation of the
columns, and a continuous factor such as body size doesn't mask a grouping.
"""

from typing import NamedTuple

import numpy as np

from colsift.numerics.kmeans import build_indicators, make_consecutive
from colsift.utils.arrays import Floats, Ints

#: Added to the within-cell covariance, as a fraction of its mean variance.
_RIDGE_FRACTION = 0.02
#: Also added, for cells without any variance, such as the levels of a category.
_MIN_VARIANCE = 1e-4
#: EM stops when the log-likelihood per row rises by less than this.
_TOLERANCE = 3e-5


class Product(NamedTuple):
    #: For each of the two factors, the consecutive level of each row.
    levels: tuple[Ints, Ints]
    #: For each of the two factors, each row's offset in the shape (n_rows, n_dimensions).
    effects: tuple[Floats, Floats]
    log_likelihood: float
    #: The integrated completed likelihood (Biernacki et al. 2000). Higher is better.
    icl: float

    @property
    def shape(self) -> tuple[int, int]:
        """The number of levels of each factor."""
        return int(self.levels[0].max()) + 1, int(self.levels[1].max()) + 1

    @property
    def cells(self) -> Ints:
        """The consecutive cell of each row."""
        return make_consecutive(self.levels[0] * self.shape[1] + self.levels[1])


def fit_product(points: Floats, first: Ints, second: Ints, max_iterations: int) -> Product:
    """Run EM on centred rows × dimensions, from the consecutive levels of two factors."""
    row_count, dimension = points.shape
    shape = int(first.max()) + 1, int(second.max()) + 1
    cell_levels = np.indices(shape).reshape(2, -1)
    design = np.vstack(list(map(build_indicators, cell_levels, shape, strict=True))).T
    columns = np.vstack([points.T, np.ones(row_count)], dtype=np.float32)
    scatter = points.T @ points
    memberships = build_indicators(first * shape[1] + second, len(design), np.float32)
    log_likelihood = -np.inf
    for _ in range(max_iterations):
        statistics = (memberships @ columns.T).astype(np.float64)
        sums, sizes = design.T @ statistics[:, :-1], statistics[:, -1]
        # The ridge settles how the two factors share the overall mean.
        offsets = np.linalg.solve(design.T * sizes @ design + 1e-6 * np.eye(sum(shape)), sums)
        covariance = _add_ridge((scatter - offsets.T @ sums) / row_count)
        precision, means = np.linalg.inv(covariance), design @ offsets
        slopes = means @ precision
        log_shares = design @ np.log(sizes @ design / row_count + 1e-12)
        intercepts = log_shares - np.vecdot(slopes, means) / 2
        scores = np.column_stack([slopes, intercepts]).astype(np.float32) @ columns
        maxima = scores.max(axis=0)
        # The lower bound avoids subnormal numbers, which are slow.
        memberships = np.exp(np.maximum(scores - maxima, -30))
        totals = memberships.sum(axis=0)
        memberships /= totals
        constant = row_count * np.linalg.slogdet(covariance)[1] + np.vdot(precision, scatter)
        completed = maxima.sum(dtype=np.float64) - constant / 2
        previous, log_likelihood = log_likelihood, completed + np.log(totals).sum()
        if log_likelihood - previous < _TOLERANCE * row_count:
            break
    first, second = cell_levels[:, scores.argmax(axis=0)]
    penalty = (sum(shape) - 2) * (dimension + 1) * np.log(row_count) / 2
    return Product(
        (make_consecutive(first), make_consecutive(second)),
        (offsets[first], offsets[shape[0] + second]),
        float(log_likelihood),
        float(completed - penalty),
    )


def compute_whitening(residuals: Floats) -> Floats:
    """Return the matrix that whitens centred rows. Its columns are in descending variance."""
    variances, axes = np.linalg.eigh(_add_ridge(residuals.T @ residuals / len(residuals)))
    whitening: Floats = (axes / np.sqrt(variances))[:, ::-1]
    return whitening


def _add_ridge(covariance: Floats) -> Floats:
    ridge = _RIDGE_FRACTION * covariance.trace() / len(covariance) + _MIN_VARIANCE
    regularised: Floats = covariance + ridge * np.eye(len(covariance))
    return regularised
