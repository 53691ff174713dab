"""Project rows on principal components, and aggregate them so that no single row is disclosed."""

from dataclasses import dataclass

import numpy as np

from colsift.numerics.components import compute_principal_components
from colsift.preprocessing.column_types import PreparedTable
from colsift.utils.arrays import Floats, Ints

#: The fewest rows behind any marker, bar or statistic. Statistical offices commonly suppress
#: cells below this count.
MIN_GROUP_ROWS = 5
#: The projected row count keeps rows² × columns below `_MAX_OPERATIONS`, within this range.
_ROW_COUNT_RANGE = (300, 2500)
_MAX_OPERATIONS = 1e10
_COMPONENT_COUNT = 20
#: Points whose range is below this many standard deviations are identical up to rounding.
_IDENTITY_TOLERANCE = 1e-4
#: A histogram has row_count / `_ROWS_PER_BIN` bins, clipped to `_BIN_COUNT_RANGE`.
_ROWS_PER_BIN = 15
_BIN_COUNT_RANGE = (4, 40)


@dataclass(frozen=True, eq=False)
class Projection:
    """Sampled rows on the principal components of some columns."""

    #: Rows × components. The rows are a prefix of the dataset's sample.
    points: Floats
    #: The fraction of the variance that each component explains.
    variance_ratios: Floats
    column_count: int


def project_rows(prepared: PreparedTable, column_indices: list[int] | None = None) -> Projection:
    """Project on the usable columns among ``column_indices``, or on all usable columns."""
    dataset = prepared.dataset
    if column_indices is None:
        indices = np.arange(dataset.n_variables)
    else:
        indices = dataset.find_variables(column_indices)
    column_count = int(dataset.column_counts[indices].sum())
    row_count = int(np.clip(np.sqrt(_MAX_OPERATIONS / len(indices)), *_ROW_COUNT_RANGE))
    values = dataset.compute_points(indices, slice(row_count))
    values -= values.mean(axis=0)
    if not (sum_of_squares := np.square(values).sum()):
        return Projection(np.zeros((len(values), 1)), np.zeros(1), column_count)
    rng = np.random.default_rng(prepared.seed)
    points = compute_principal_components(values.T, _COMPONENT_COUNT, rng).astype(np.float64)
    # Signs are arbitrary. Follow the first column, so that a one-column histogram is ascending.
    points *= np.where(values[:, 0] @ points < 0, -1, 1)
    return Projection(points, np.square(points).sum(axis=0) / sum_of_squares, column_count)


def aggregate_points(points: Floats) -> tuple[Floats, Ints]:
    """Return the means and sizes of groups of at least `MIN_GROUP_ROWS` neighbouring points.

    >>> aggregate_points(np.arange(11.0)[:, None])
    (array([[2. ],
           [7.5]]), array([5, 6]))
    """
    groups = _split_recursively(points) if len(points) >= MIN_GROUP_ROWS else []
    means = np.array([group.mean(axis=0) for group in groups]).reshape(-1, points.shape[1])
    return means, np.array(list(map(len, groups)), dtype=np.intp)


def compute_histogram_edges(points: Floats) -> Floats:
    """Take the range from group means, because the minimum and maximum are single rows' values."""
    bin_count = int(np.clip(len(points) // _ROWS_PER_BIN, *_BIN_COUNT_RANGE))
    return np.histogram_bin_edges(aggregate_points(points)[0], bin_count)


def _split_recursively(points: Floats) -> list[Floats]:
    """Bisect the widest axis near its median, until each group is minimal or constant."""
    ranges = np.ptp(points, axis=0)
    if len(points) < 2 * MIN_GROUP_ROWS or ranges.max() < _IDENTITY_TOLERANCE:
        return [points]
    ordered = points[np.argsort(points[:, ranges.argmax()], kind="stable")]
    middle = len(points) // (2 * MIN_GROUP_ROWS) * MIN_GROUP_ROWS
    return _split_recursively(ordered[:middle]) + _split_recursively(ordered[middle:])
