"""Entropy ranking (Dash and Liu 2000): keep the columns whose removal raises entropy most."""

from dataclasses import replace
from math import isqrt

import numpy as np

from colsift.selection.protocol import MethodResult, Request
from colsift.selection.published.ranking import get_subset_size, keep_top_ranked
from colsift.selection.search import argsort_descending
from colsift.summaries.candidates import Candidates
from colsift.utils.arrays import Floats, split_range
from colsift.utils.progress import track_progress
from colsift.utils.threads import map_in_threads
from colsift.utils.time_estimates import describe_sampling, require_time

#: The sample is sized so that row pairs × columns is about `_CELL_BUDGET`, within this range.
_ROW_COUNT_RANGE = (150, 1000)
_CELL_BUDGET = 50_000_000
#: Target row pairs × columns of one thread's task.
_BLOCK_CELLS = 2**16
_SECONDS_PER_CELL = 1.5e-8


def run_dash_liu(data: Candidates, request: Request) -> MethodResult:
    """Score each column by the increase in the entropy of row similarities when it is removed."""
    sample = data.sample(int(np.clip(isqrt(2 * _CELL_BUDGET // data.n_columns), *_ROW_COUNT_RANGE)))
    first, second = np.triu_indices(sample.n_rows, 1)
    require_time(
        len(first) * sample.n_columns * _SECONDS_PER_CELL,
        f"Leaving out each of {sample.n_columns:,} columns in turn",
        "The method 'laplacian' also scores columns by the rows' distances.",
    )
    size = get_subset_size(data, request)
    to_unit_range = np.sqrt(data.moments.variance) / (data.moments.high - data.moments.low)
    columns = np.ascontiguousarray((sample.get_z_scores() * to_unit_range).T)
    gram = columns.T @ columns
    squared_distances = gram.diagonal()[first] + gram.diagonal()[second] - 2 * gram[first, second]
    tolerance = 1e-12 * gram.diagonal().max()

    def compute_entropy_without(block: slice) -> Floats:
        differences = columns[block].take(first, axis=1)
        differences -= columns[block].take(second, axis=1)
        differences *= differences
        return _compute_entropy(
            np.subtract(squared_distances, differences, out=differences), tolerance
        )

    blocks = list(split_range(sample.n_columns, _BLOCK_CELLS // len(first)))
    entropies = track_progress(
        map_in_threads(compute_entropy_without, blocks), "Leaving out columns", len(blocks)
    )
    baseline = _compute_entropy(squared_distances[None].copy(), tolerance)
    scores = (np.concatenate(list(entropies)) - baseline).round(14)
    notes = describe_sampling("Measured the entropy", sample.n_rows, data.n_rows)
    return replace(
        keep_top_ranked(data, request, argsort_descending(scores), size, scores), notes=notes
    )


def _compute_entropy(squared: Floats, tolerance: float) -> Floats:
    """Return the mean binary entropy of ``2^(−D / mean D)`` for each row of squared distances D².

    Overwrites ``squared``. Values up to ``tolerance`` count as 0.
    """
    squared[squared <= tolerance] = 0
    exponent = np.sqrt(squared, out=squared)
    exponent *= -1 / np.maximum(exponent.mean(axis=1, keepdims=True), 1e-300)
    similarity = np.exp2(exponent)
    bits: Floats = np.vecdot(similarity, exponent)
    complement = np.subtract(1, similarity, out=similarity)
    np.maximum(complement, 1e-300, out=complement)
    bits += np.vecdot(complement, np.log2(complement, out=exponent))
    bits /= -squared.shape[1]
    return bits
