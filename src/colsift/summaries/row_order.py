"""A random row order that depends on the rows' values and the seed, not on the input order."""

from collections.abc import Callable

import numpy as np

from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import Floats, Ints, is_sparse, subset_columns
from colsift.utils.threads import map_in_threads

#: Sort keys are tied if they differ by at most this fraction of their mean magnitude.
_TIE_TOLERANCE = 1e-9


def shuffle_rows(sample: ZScores, seed: int, extra_values: Floats | None = None) -> Ints:
    """Return a seeded permutation of the rows, applied after sorting them into a canonical order.

    The first sort key is the squared norm, which is invariant to the columns' order and units.
    ``extra_values`` holds more features × rows, all positive.
    """
    extra_values = np.zeros((0, sample.n_rows)) if extra_values is None else extra_values
    norms = _compute_squared_norms(sample) + extra_values.sum(axis=0)
    ranks = _rank_keys(norms, np.zeros(sample.n_rows, dtype=np.intp))
    if ranks.max() + 1 < sample.n_rows:
        for hashes in _compute_hashes(sample, extra_values, ranks):
            ranks = _rank_keys(hashes, ranks)
    return np.random.default_rng(seed).permutation(np.argsort(ranks, kind="stable"))


def _rank_keys(keys: Floats, groups: Ints) -> Ints:
    """Return dense ranks by group and then by key. Keys that differ by rounding error are tied."""
    order = np.lexsort((keys, groups))
    is_larger = np.diff(keys[order]) > _TIE_TOLERANCE * np.abs(keys).mean()
    ranks = np.empty_like(order)
    ranks[order] = np.cumulative_sum(is_larger | (np.diff(groups[order]) > 0), include_initial=True)
    return ranks


def _compute_squared_norms(sample: ZScores) -> Floats:
    if is_sparse(sample.matrix) and not sample.has_missing:
        values = subset_columns(sample.matrix, sample.columns).astype(np.float64)
        precision, mean = 1 / sample.moments.variance, sample.moments.mean
        norms = values.power(2) @ precision - values @ (2 * mean * precision) + mean**2 @ precision
        return np.asarray(norms[sample.rows])
    return _sum_blocks(sample, lambda block, _: np.vecdot(block, block))


def _compute_hashes(sample: ZScores, extra_values: Floats, norm_ranks: Ints) -> Floats:
    """Return two weighted sums of each row's z-scores, as 2 × rows.

    In the first, a column's weight is its product with a random function of the norm, and so does
    not depend on its position. The second has random weights, for columns that are symmetric.
    """
    rng = np.random.default_rng(0)
    row_weights = rng.standard_normal(sample.n_rows)[norm_ranks]
    column_weights, extra_weights = rng.random(sample.n_columns), rng.random(len(extra_values))
    hashes: Floats = np.array([extra_values @ row_weights, extra_weights]) @ extra_values
    if is_sparse(sample.matrix) and not sample.has_missing:
        values = subset_columns(sample.matrix, sample.columns).astype(np.float64)[sample.rows]
        precision, mean = 1 / sample.moments.variance, sample.moments.mean
        products = (row_weights @ values - row_weights.sum() * mean) * precision
        weights = np.array([products, column_weights * np.sqrt(precision)])
        return hashes + np.asarray(weights @ values.T)
    return hashes + _sum_blocks(
        sample, lambda block, columns: [row_weights @ block, column_weights[columns]] @ block.T
    )


def _sum_blocks(sample: ZScores, function: Callable[[Floats, slice], Floats]) -> Floats:
    """Sum ``function(z_scores, columns)`` over blocks of columns."""
    results = map_in_threads(
        lambda columns: function(sample.get_z_scores(columns), columns), sample.split_columns()
    )
    return sum(results, np.zeros(sample.n_rows))
