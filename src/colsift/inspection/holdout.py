"""Stratified samples of labelled rows."""

import numpy as np

from colsift.utils.arrays import Floats, Ints, Mask

#: One in this many of each cluster's rows is held out.
_HOLDOUT_PERIOD = 3


def choose_held_out_rows(labels: Ints, seed: int = 0) -> Mask:
    """Mark a random third of each label's rows, rounded down."""
    is_held_out: Mask = _rank_within_labels(labels, seed) % _HOLDOUT_PERIOD == _HOLDOUT_PERIOD - 1
    return is_held_out


def sample_by_label(labels: Ints, max_row_count: int, seed: int = 0) -> tuple[Ints, Floats]:
    """Return ascending rows, and the count of the table's rows that each stands for.

    Only the largest clusters are subsampled, so that a rare one retains its rows. Rows with the
    label -1 are left out.
    """
    sizes = np.bincount(labels[labels >= 0])
    ascending = np.sort(sizes)
    # The budget that remains after the smaller clusters, divided among this and the larger ones.
    quotas = (max_row_count - np.cumsum(ascending) + ascending) // np.arange(len(sizes), 0, -1)
    quota, rng = max(quotas.max(), _HOLDOUT_PERIOD), np.random.default_rng(seed)
    members = (np.flatnonzero(labels == label) for label in range(len(sizes)))
    parts = [rng.choice(rows, min(quota, len(rows)), replace=False) for rows in members]
    rows = np.sort(np.concatenate(parts))
    return rows, np.maximum(sizes / quota, 1)[labels[rows]]


def _rank_within_labels(labels: Ints, seed: int) -> Ints:
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - labels[order].searchsorted(labels[order])
    return ranks
