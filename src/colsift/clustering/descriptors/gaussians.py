"""Sufficient statistics and estimates of multivariate Gaussian clusters."""

from functools import cache
from typing import NamedTuple

import numpy as np

from colsift.utils.arrays import Floats, Ints


class Gaussians(NamedTuple):
    sizes: Floats
    #: Shape (n_clusters, n_dimensions).
    means: Floats
    #: Each cluster's covariance, shrunk toward `pooled_covariance`.
    covariances: Floats
    pooled_covariance: Floats


@cache
def get_upper_triangle(dimension_count: int) -> tuple[Ints, Ints]:
    rows, columns = np.triu_indices(dimension_count)
    return rows, columns


def compute_statistics(points: Floats) -> Floats:
    """Return 1, x and the upper triangle of x·xᵀ, in the shape (n_statistics, n_rows)."""
    coordinates = np.ascontiguousarray(points.T)
    rows, columns = get_upper_triangle(len(coordinates))
    ones = np.ones((1, len(points)), dtype=points.dtype)
    return np.vstack([ones, coordinates, coordinates[rows] * coordinates[columns]])


def estimate_gaussians(sums: Floats, dimension_count: int, ridge: float) -> Gaussians:
    """Estimate each cluster from its sums of `compute_statistics`.

    The pooled covariance counts as ``dimension_count + 2`` more rows of each cluster.
    """
    sizes = sums[:, 0]
    means = sums[:, 1 : dimension_count + 1] / sizes[:, None]
    rows, columns = get_upper_triangle(dimension_count)
    scatters = np.empty((len(sizes), dimension_count, dimension_count))
    scatters[:, rows, columns] = scatters[:, columns, rows] = sums[:, dimension_count + 1 :]
    scatters -= sizes[:, None, None] * means[:, :, None] * means[:, None]
    pooled = scatters.sum(axis=0) / sizes.sum()
    prior_rows, floor = dimension_count + 2, ridge * np.eye(dimension_count)
    covariances = (scatters + prior_rows * pooled) / (sizes + prior_rows)[:, None, None]
    return Gaussians(sizes, means, covariances + floor, pooled + floor)
