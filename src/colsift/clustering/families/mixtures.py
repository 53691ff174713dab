"""Gaussian mixtures whose clusters share one covariance, on the leading principal components."""

from collections.abc import Iterator

import numpy as np

from colsift.clustering.em import run_em
from colsift.clustering.families.leiden import generate_communities
from colsift.clustering.hierarchy import MAX_CLUSTER_COUNT, build_cell_hierarchy
from colsift.clustering.sample import Sample
from colsift.utils.arrays import Floats, Ints

_WHITENED_CLUSTER_COUNTS = (2, 3, 4, 6)
#: The numbers of principal components that are whitened.
_WHITENED_DIMENSIONS = (6, 12)
#: The whitened starts are agglomerated from this many k-means cells.
_WHITENED_CELL_COUNT = 30
#: The least variance in any direction, in squared standard deviations of a column.
_MIN_VARIANCE = 1e-4


def _get_ridge(sample: Sample) -> float:
    """Return a variance floor at which no component collapses onto tied values."""
    hidden_variance = sample.tie_variances.sum() + sample.category_count / 8
    return _MIN_VARIANCE + float(hidden_variance) / sample.variable_count


def generate_whitened_mixtures(sample: Sample, cluster_count: int | None) -> Iterator[Ints]:
    """Start from whitened components, to find clusters beneath a stronger factor such as size."""
    counts = [cluster_count] if cluster_count else _WHITENED_CLUSTER_COUNTS
    for dimension_count in np.unique(np.minimum(_WHITENED_DIMENSIONS, sample.points.shape[1])):
        points = sample.points[:, :dimension_count]
        whitened = points / np.sqrt(points.var(axis=0) + np.float32(_get_ridge(sample)))
        hierarchy = build_cell_hierarchy(whitened, max(_WHITENED_CELL_COUNT, cluster_count or 0))
        yield from _fit_tied(sample, dimension_count, list(map(hierarchy.cut, counts)))


def generate_refined_communities(sample: Sample, cluster_count: int | None) -> Iterator[Ints]:
    """Start from Leiden communities, to reach many clusters that overlap."""
    max_count = cluster_count or MAX_CLUSTER_COUNT
    starts = [
        each for each in generate_communities(sample, cluster_count) if each.max() < max_count
    ]
    return _fit_tied(sample, sample.points.shape[1], starts)


def _fit_tied(sample: Sample, dimension_count: int, starts: list[Ints]) -> Iterator[Ints]:
    points = sample.points[:, :dimension_count].astype(np.float64)
    row_count = len(points)
    second_moment = points.T @ points / row_count + _get_ridge(sample) * np.eye(points.shape[1])
    statistics = np.vstack([np.ones(row_count), points.T]).astype(np.float32)

    def estimate(sums: Floats) -> Floats:
        means = sums[:, 1:] / sums[:, :1]
        linear = np.linalg.solve(second_moment - sums[:, 1:].T @ means / row_count, means.T).T
        return np.column_stack([-np.vecdot(linear, means) / 2, linear])

    return (run_em(statistics, estimate, start) for start in starts)
