"""Screen pairs of columns for redundancy, using a few random projections of the rows.

The correlation of two projected columns estimates their true correlation, with a standard error
of ``1/√(projection_count − 3)`` after the Fisher transform.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from colsift.numerics.close_pairs import find_close_to_another, find_close_to_any
from colsift.numerics.significance import compute_critical_value
from colsift.summaries.moments import Moments
from colsift.utils.arrays import Floats, Ints, Matrix, is_sparse, to_dense

#: A redundant pair is missed only if its estimate is this many standard errors too low.
_SAFETY_MARGIN = 5
#: Standard errors that bound the underestimate for most redundant pairs.
_TYPICAL_MARGIN = 2
#: Skip screening if exact correlations take fewer multiplications than this (about one second).
_MIN_SCREENED_MULTIPLICATIONS = 2e10
#: Skip screening if it would need more projections than this.
_MAX_PROJECTION_COUNT = 200


def _compute_projection_count(min_correlation: float, pair_count: float) -> int:
    """Return the count at which only about 20 unrelated pairs pass the screen with each sign."""
    fisher_z = np.arctanh(np.clip(min_correlation, 0.01, 0.99))
    critical_value = compute_critical_value(max(pair_count, 1e3), 20)
    return int(((_SAFETY_MARGIN + critical_value) / fisher_z) ** 2) + 10


def _compute_lower_bound(correlation: float, projection_count: int, margin: float) -> float:
    """Return the projected correlation that is ``margin`` standard errors below ``correlation``."""
    fisher_z = np.arctanh(min(correlation, 0.99))
    return float(np.tanh(fisher_z - margin / np.sqrt(projection_count - 3)))


@dataclass(frozen=True, eq=False)
class RandomProjections:
    #: Columns × projections: sums of the centred values, with a Gaussian weight for each row.
    sums: Floats

    @classmethod
    def from_block(cls, moments: Moments, count: int, block: Matrix, start: int) -> Self:
        weights = np.random.default_rng(start).standard_normal((block.shape[0], count))
        if is_sparse(block) and np.isfinite(block.data).all():
            return cls(block.T @ weights - np.outer(moments.mean, weights.sum(axis=0)))
        centred = np.nan_to_num(to_dense(block) - moments.mean, copy=False, posinf=0, neginf=0)
        return cls(centred.T @ weights)

    def merge(self, other: Self) -> Self:
        return type(self)(self.sums + other.sums)


def find_redundancy_candidates(
    left: Ints,
    right: Ints | None,
    alpha: float,
    n_rows: int,
    min_valid_fraction: float,
    load_columns: Callable[[], Floats],
    project_rows: Callable[[int], Floats],
    always: bool = False,
) -> Ints:
    """Return the ``left`` columns whose |r| with a ``right`` column may exceed ``alpha``.

    If ``right`` is None, the left columns are compared with each other. All of ``left`` is returned
    if exact correlations are cheap, unless ``always`` is set. ``min_valid_fraction`` is the lowest
    fraction of non-missing values in any column. ``load_columns()`` returns centred columns × rows,
    and ``project_rows(count)`` returns columns × projections.
    """
    pair_count = len(left) * len(left if right is None else right)
    # Thresholding one correlation costs about as much as 200 multiplications.
    if pair_count * (n_rows + 200) < _MIN_SCREENED_MULTIPLICATIONS and not always:
        return left
    # Missing values count as the mean here, which attenuates correlations.
    min_correlation = alpha * (2 * min_valid_fraction - 1) / min_valid_fraction
    count = _compute_projection_count(min_correlation, pair_count)
    if n_rows <= 2 * min(count, _MAX_PROJECTION_COUNT):  # too few rows for projection to pay off
        vectors = load_columns()
        threshold = typical_cosine = min_correlation - 1e-4
    elif count <= _MAX_PROJECTION_COUNT:
        vectors = project_rows(count)
        threshold = _compute_lower_bound(min_correlation, count, _SAFETY_MARGIN)
        typical_cosine = _compute_lower_bound(min_correlation, count, _TYPICAL_MARGIN)
    else:
        return left
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    unit_vectors = (vectors / np.where(norms > 0, norms, 1)).astype(np.float32)
    if right is None:
        return left[find_close_to_another(unit_vectors[left], threshold, typical_cosine)]
    return left[find_close_to_any(unit_vectors[left], unit_vectors[right], threshold)]
