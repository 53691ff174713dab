"""Normalised mutual information between all pairs of binned columns."""

from itertools import combinations_with_replacement

import numpy as np

from colsift.summaries.comoments import get_min_shared_rows
from colsift.utils.arrays import Floats, Ints, split_range
from colsift.utils.progress import track_progress
from colsift.utils.threads import map_in_threads

#: Maximum one-hot columns (columns × bins) on each side of one matrix product.
_MAX_BLOCK_WIDTH = 1000


def compute_pairwise_nmi(codes: Ints, bins: int) -> Floats:
    """Return the pairwise-complete mutual information divided by each pair's mean entropy.

    ``codes`` is rows × columns. A code outside ``range(bins)`` is a missing value.
    """
    n_rows, width = codes.shape
    counts = np.arange(n_rows + 1)
    n_log_n = counts * np.log(np.maximum(counts, 1))
    int16_codes, levels = codes.astype(np.int16), np.arange(bins, dtype=np.int16)[:, None]

    def encode_one_hot(columns: slice) -> Floats:
        indicators = np.asarray(int16_codes[:, None, columns] == levels)
        return indicators.reshape(n_rows, -1).astype(np.float32)

    def compute_tile(tile: tuple[slice, slice]) -> Floats:
        left = encode_one_hot(tile[0])
        right = left if tile[0] == tile[1] else encode_one_hot(tile[1])
        # One product counts every joint histogram: bin × left column × bin × right column.
        joint = (left.T @ right).astype(np.intp).reshape(bins, left.shape[1] // bins, bins, -1)
        left_counts, right_counts = joint.sum(axis=2), joint.sum(axis=0)
        shared_counts = left_counts.sum(axis=0)
        # Entropies are multiplied by the shared row count: ``nH = n log n − Σ c log c``.
        total = n_log_n[shared_counts]
        joint_entropy = total - n_log_n.take(joint).sum(axis=0).sum(axis=1)
        entropy_sum = (
            2 * total - n_log_n[left_counts].sum(axis=0) - n_log_n[right_counts].sum(axis=1)
        )
        is_valid = (entropy_sum > 1e-6) & (shared_counts >= get_min_shared_rows(n_rows))
        return np.where(is_valid, 2 - 2 * joint_entropy / np.where(is_valid, entropy_sum, 1), 0)

    tiles = list(combinations_with_replacement(split_range(width, _MAX_BLOCK_WIDTH // bins), 2))
    results = track_progress(
        map_in_threads(compute_tile, tiles), "Measuring mutual information", len(tiles)
    )
    nmi = np.empty((width, width))
    for (rows, columns), values in zip(tiles, results, strict=True):
        nmi[rows, columns], nmi[columns, rows] = values, values.T
    return nmi
