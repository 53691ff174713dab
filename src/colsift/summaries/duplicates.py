"""Detection and removal of duplicate rows."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import Floats, Ints

#: Approximate number of evenly spaced columns in the cheap check that precedes the full one.
_PROBE_COLUMN_COUNT = 16
#: Duplicates are significant only if there are at least `_MIN_DISTINCT_ROWS` distinct rows, and
#: the product of column cardinalities exceeds `_MIN_CARDINALITY_RATIO` * distinct_row_count.
_MIN_DISTINCT_ROWS = 20
_MIN_CARDINALITY_RATIO = 1000


def find_first_equal_rows(column_blocks: Iterable[Floats]) -> Ints:
    """Return, for each row, the index of the first row that equals it in all ``column_blocks``."""
    rng = np.random.default_rng(0)
    # Not a matrix product, whose rounding may depend on the row index.
    row_hashes = sum((block * rng.random(block.shape[1])).sum(axis=1) for block in column_blocks)
    _, first_indices, groups = np.unique(row_hashes, return_index=True, return_inverse=True)
    first_equal: Ints = first_indices[groups]
    return first_equal


def drop_duplicate_rows(sample: ZScores, category_codes: Ints) -> Ints:
    """Return the ascending indices of the rows to keep: all, unless most were copied, as by a join.

    Copies are equal in the numbers of ``sample`` and in ``category_codes`` (categories × rows).
    Each distinct row keeps max(count // median_count, 1) copies.
    """
    all_rows = np.arange(sample.n_rows)
    if not sample.n_columns:
        return all_rows
    stride = max(sample.n_columns // _PROBE_COLUMN_COUNT, 1)
    probe = sample.subset_columns(np.arange(0, sample.n_columns, stride))
    if not _has_significant_duplicates(probe, find_first_equal_rows(probe.iter_blocks())):
        return all_rows
    first_equal = find_first_equal_rows(chain(sample.iter_blocks(), [category_codes.T + 1.0]))
    if not _has_significant_duplicates(probe, first_equal):
        return all_rows
    _, groups, counts = np.unique(first_equal, return_inverse=True, return_counts=True)
    rows_by_group = np.argsort(groups, kind="stable")
    index_in_group = np.arange(sample.n_rows) - np.repeat(np.cumsum(counts) - counts, counts)
    kept_counts = np.maximum(counts // np.median(counts), 1)
    return np.sort(rows_by_group[index_in_group < np.repeat(kept_counts, counts)])


def _has_significant_duplicates(sample: ZScores, first_equal: Ints) -> bool:
    distinct_rows, counts = np.unique(first_equal, return_counts=True)
    if len(distinct_rows) < _MIN_DISTINCT_ROWS or np.median(counts) < 2:
        return False
    sorted_columns = np.sort(sample.subset_rows(distinct_rows).get_z_scores().T)
    cardinalities = 1 + np.count_nonzero(np.diff(sorted_columns), axis=1)
    log_product = np.log(cardinalities[cardinalities > 2]).sum()
    return bool(log_product > np.log(_MIN_CARDINALITY_RATIO * len(distinct_rows)))
