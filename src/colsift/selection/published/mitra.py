"""Feature similarity (Mitra, Murthy and Pal 2002): a column replaces its nearest neighbours."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from colsift.selection.protocol import MethodResult, Request
from colsift.selection.published.ranking import get_canonical_order, get_subset_size
from colsift.selection.published.representatives import keep_representatives
from colsift.summaries.candidates import Candidates
from colsift.utils.arrays import Floats, Ints
from colsift.utils.time_estimates import require_time

#: Maximum width of the final interval of k, which is searched exhaustively.
_MAX_SCAN_WIDTH = 32
_SECONDS_PER_MULTIPLICATION = 3e-11
_SECONDS_PER_PAIR = 3e-7


def run_mitra(data: Candidates, request: Request) -> MethodResult:
    """Prune columns by the distance ``1 − |r|``, the smaller eigenvalue of a z-scored pair."""
    width = data.n_columns
    require_time(
        width**2 * (data.n_rows * _SECONDS_PER_MULTIPLICATION + _SECONDS_PER_PAIR),
        f"Comparing all pairs of {width:,} columns",
        "The method 'fselect-en' also drops repeats, and compares far fewer pairs.",
    )
    size, columns = get_subset_size(data, request), get_canonical_order(data)
    # float32 and the lower bound discard rounding errors, so that equal distances tie.
    distances = (1 - np.abs(data.correlation_matrix)).astype(np.float32)[np.ix_(columns, columns)]
    np.maximum(distances, 1e-9, out=distances)
    np.fill_diagonal(distances, np.inf)
    # A required column is no column's neighbour, so it is never removed.
    is_required = np.isin(columns, request.required)
    required_distances = distances[:, is_required].min(axis=1, initial=1)
    distances[:, is_required] = np.inf

    nearest = np.argsort(distances, axis=1, kind="stable")
    sorted_distances = np.take_along_axis(distances, nearest, axis=1)
    prune = cache(lambda k: _prune_neighbours(nearest, sorted_distances, k))
    k = _search_k(lambda k: len(prune(k)), width, size)
    remaining = _prune_closest_pairs(distances, prune(k), size)
    scores = np.minimum(distances[:, remaining].min(axis=1), required_distances).astype(np.float64)
    representatives = columns[remaining[np.argsort(-scores[remaining], kind="stable")]]
    result = keep_representatives(data, request, representatives, size, scores[np.argsort(columns)])
    return replace(result, details={"k": k})


def _prune_neighbours(nearest: Ints, sorted_distances: Floats, k: int) -> Ints:
    """Run the paper's algorithm from the initial ``k``, and return the remaining columns.

    Each step removes the k nearest neighbours of the column whose k-th neighbour is closest. k
    shrinks whenever no column has k neighbours within the previous step's radius.
    """
    is_kept = np.ones(len(nearest), dtype=bool)
    if k == 0:
        return np.flatnonzero(is_kept)
    centre = sorted_distances[:, k - 1].argmin()
    radius = sorted_distances[centre, k - 1]
    is_kept[nearest[centre, :k]] = False

    # The radius never grows, so only the pairs within it matter from here on.
    sources = np.flatnonzero(is_kept)
    max_rank = sorted_distances.min(axis=0).searchsorted(radius, side="right")
    targets, lengths = nearest[sources, :max_rank], sorted_distances[sources, :max_rank]
    is_within = is_kept[targets] & (lengths <= radius)
    source = np.repeat(sources, is_within.sum(axis=1))  # an edge list, by source and then length
    target, length = targets[is_within], lengths[is_within]
    while len(source):
        counts = np.bincount(source)
        k = min(k, int(counts.max()))
        edge_starts = (np.cumsum(counts) - counts)[counts >= k]
        start = edge_starts[length[edge_starts + k - 1].argmin()]
        is_kept[target[start : start + k]] = False
        is_active = is_kept[source] & is_kept[target] & (length <= length[start + k - 1])
        source, target, length = source[is_active], target[is_active], length[is_active]
    return np.flatnonzero(is_kept)


def _search_k(count_remaining: Callable[[int], int], width: int, size: int) -> int:
    """Return the k that leaves the fewest columns, but at least ``size``.

    The remaining count is only roughly decreasing in k, so bisect and then scan an interval.
    """
    low, high, stride = 0, width - size, _MAX_SCAN_WIDTH
    while high - low > _MAX_SCAN_WIDTH:
        # Approach from above, where runs are cheap because their first step removes the most.
        probe = max(high - stride, (low + high) // 2)
        low, high = (probe, high) if count_remaining(probe) >= size else (low, probe)
        stride *= 2
    feasible = (k for k in range(high, low - 1, -1) if count_remaining(k) >= size)
    return min(feasible, key=count_remaining)


def _prune_closest_pairs(distances: Floats, remaining: Ints, size: int) -> Ints:
    """Drop the second column of the closest pair until ``size`` are left."""
    pair_distances = distances[np.ix_(remaining, remaining)]
    is_kept = np.ones(len(remaining), dtype=bool)
    indices, nearest = np.arange(len(remaining)), pair_distances.argmin(axis=1)
    for _ in range(len(remaining) - size):
        dropped = nearest[pair_distances[indices, nearest].argmin()]
        is_kept[dropped] = False
        pair_distances[dropped] = pair_distances[:, dropped] = np.inf
        is_stale = is_kept & (nearest == dropped)
        nearest[is_stale] = pair_distances[is_stale].argmin(axis=1)
    return remaining[is_kept]
