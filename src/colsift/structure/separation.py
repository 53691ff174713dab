"""Measure how clearly gaps separate the rows, on a group of variables or on single variables."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from colsift.numerics.components import compute_principal_components
from colsift.numerics.kmeans import (
    compute_centroids,
    filter_cluster_counts,
    find_nearest_centroid,
    fit_divisive_kmeans,
)
from colsift.numerics.ranks import SortedColumns
from colsift.numerics.significance import compute_critical_value
from colsift.preprocessing.dataset import Dataset
from colsift.structure.gap_test import (
    compute_antimode_depth,
    merge_small_clusters,
    merge_without_gaps,
)
from colsift.structure.jitter import jitter_numeric
from colsift.utils.arrays import Floats, Ints
from colsift.utils.threads import map_in_threads, run_single_threaded

#: The z-score that a gap requires, by row count; interpolated. About 2% of Gaussian samples of 20
#: to 60 rows reach it, and hardly any larger ones.
_REQUIRED_Z_SCORES = {20: 2.35, 32: 2.75, 150: 3.0}
#: A strength within this factor of 1 is borderline.
_BORDERLINE_FACTOR = 1.2
#: A strength from 1 / `_BORDERLINE_FACTOR` up to this is replaced by the median of several trials.
_DECISIVE_STRENGTH = 1.4
#: The minimum and maximum number of such trials, and their target total of rows.
_TRIAL_COUNT_RANGE = (5, 21)
_TOTAL_TRIAL_ROWS = 5000
#: A partition is unbalanced if its largest cluster holds at least this fraction of the rows.
_MAX_CLUSTER_FRACTION = 0.85
#: The joint test uses at most this many principal components, with this many rows for each.
_MAX_COMPONENTS = 10
_MIN_ROWS_PER_COMPONENT = 8
_KMEANS_CLUSTER_COUNTS = (2, 3, 4, 6)

#: The univariate histogram: its bins, its window widths in bins, and the row fraction that is
#: trimmed from each tail.
_BIN_COUNT = 32
_WINDOW_WIDTHS = (3, 5, 8)
_TRIMMED_FRACTION = 0.002
#: Maximum ratio of antimode to mode density. It is strict, as no second variable confirms the gap.
_MAX_UNIVARIATE_DENSITY_RATIO = 0.5
#: Minimum number of distinct values for the univariate test. Gaps between codes mean nothing.
_MIN_DISTINCT_VALUES = 8
#: Maximum fraction of rows with the most frequent value, for the univariate test.
_MAX_MODE_FRACTION = 0.6


class Separation(NamedTuple):
    #: The deepest gap's z-score divided by the required z-score. At least 1 means clusters.
    strength: float
    #: Cluster labels of the first rows, from each initial partition that had a significant gap.
    partitions: list[Ints]


def filter_balanced(partitions: list[Ints]) -> list[Ints]:
    """Drop the partitions that only separate a small fraction of the rows."""
    return [
        labels
        for labels in partitions
        if np.bincount(labels).max() < _MAX_CLUSTER_FRACTION * len(labels)
    ]


def is_borderline(strength: float) -> bool:
    """Return whether ``strength`` is borderline, so that another sample may reverse the verdict."""
    return 1 / _BORDERLINE_FACTOR <= strength < _BORDERLINE_FACTOR


def get_required_z_score(row_count: int) -> float:
    return float(np.interp(row_count, list(_REQUIRED_Z_SCORES), list(_REQUIRED_Z_SCORES.values())))


def measure_joint_separation(
    sample_values: Callable[[np.random.Generator], Floats],
    get_fallback_partitions: Callable[[], list[Ints]],
    seed: int,
    group_count: int = 1,
) -> Separation:
    """Over-partition the rows in several ways, and merge the clusters that no gap separates.

    ``sample_values`` returns jittered features × rows. ``get_fallback_partitions`` is called only
    if k-means finds no clear gap. ``group_count`` corrects for testing several groups.
    """
    rng = np.random.default_rng(seed)
    values = sample_values(rng)
    trials = [_run_trial(values, get_fallback_partitions, rng, group_count)]
    max_trials = np.clip(_TOTAL_TRIAL_ROWS // values.shape[1], *_TRIAL_COUNT_RANGE)
    if 1 / _BORDERLINE_FACTOR <= trials[0].strength < _DECISIVE_STRENGTH:
        for _ in range(max_trials - 1):
            trials.append(_run_trial(sample_values(rng), get_fallback_partitions, rng, group_count))
    return sorted(trials, key=lambda trial: trial.strength)[len(trials) // 2]


def _run_trial(
    values: Floats,
    get_fallback_partitions: Callable[[], list[Ints]],
    rng: np.random.Generator,
    group_count: int,
) -> Separation:
    """Run the gap test once, on the leading principal components of features × rows."""
    row_count = values.shape[1]
    dimension = int(np.clip(row_count // _MIN_ROWS_PER_COMPONENT, 2, _MAX_COMPONENTS))
    centred = values - values.mean(axis=1, keepdims=True)
    points = compute_principal_components(centred, dimension, rng)
    required_z_score = get_required_z_score(row_count) + np.log(group_count) / 4

    def merge_clusters(coordinates: Floats, labels: Ints) -> tuple[Ints, float]:
        labels = merge_small_clusters(coordinates, labels)
        return merge_without_gaps(coordinates, labels, required_z_score / _BORDERLINE_FACTOR, rng)

    with run_single_threaded():
        cluster_counts = filter_cluster_counts(_KMEANS_CLUSTER_COUNTS, row_count)
        partitions = fit_divisive_kmeans(lambda _: points, cluster_counts)
        results = [merge_clusters(points, labels) for labels in partitions]
        # Whitening exposes clusters whose variance is less than that of a continuous factor.
        deviations = points.std(axis=0)
        is_nonzero = deviations > 1e-3 * deviations[0]
        whitened = points[:, is_nonzero] / deviations[is_nonzero]
        results.append(merge_clusters(whitened, split_by_min_kurtosis(whitened)))
    if max(z_score for _, z_score in results) < _BORDERLINE_FACTOR * required_z_score:
        for labels in get_fallback_partitions()[::-2]:
            # Use Voronoi cells, because non-convex clusters can show a false gap in projection.
            cells = find_nearest_centroid(points, compute_centroids(points, labels))
            results.append(merge_clusters(points, cells))
    strength = max(z_score for _, z_score in results) / required_z_score
    significant = [labels for labels, z_score in results if z_score >= required_z_score]
    return Separation(float(strength), significant)


def split_by_min_kurtosis(whitened: Floats) -> Ints:
    """Bisect the rows along the direction of minimum kurtosis (Peña and Prieto 2001)."""
    directions = np.eye(whitened.shape[1], dtype=np.float32)
    for _ in range(10):  # symmetric 2-means, started from every axis in parallel
        directions = whitened.T @ np.sign(whitened @ directions)
        directions /= np.maximum(np.linalg.norm(directions, axis=0), 1e-12)
    projections = whitened @ directions
    return (projections[:, np.abs(projections).mean(axis=0).argmax()] > 0).astype(np.intp)


def measure_univariate_separation(dataset: Dataset, variables: Ints, test_count: int) -> Floats:
    """Return each variable's `Separation.strength`, Bonferroni-corrected for ``test_count``.

    The strength is 0 for a categorical variable, and for one with few distinct values.
    """

    def compute_z_scores(numeric: Ints) -> Floats:
        rng = np.random.default_rng(dataset.seed)
        values = jitter_numeric(dataset, numeric, dataset.n_rows, rng)
        if batches := dataset.batches:
            batches.subtract_offsets(values)
        counts = _compute_histograms(values)
        return compute_antimode_depth(counts, _WINDOW_WIDTHS, _MAX_UNIVARIATE_DENSITY_RATIO)

    strengths = np.zeros(len(variables))
    is_tested = variables < dataset.n_numbers
    is_tested &= dataset.n_distinct[variables] >= _MIN_DISTINCT_VALUES
    is_tested[is_tested] = dataset.mode_fractions[variables[is_tested]] <= _MAX_MODE_FRACTION
    if is_tested.any():
        blocks = dataset.split_blocks(variables[is_tested])
        z_scores = np.concatenate(list(map_in_threads(compute_z_scores, blocks)))
        strengths[is_tested] = np.maximum(z_scores, 0) / compute_critical_value(test_count)
    return strengths


def _compute_histograms(values: Floats) -> Floats:
    """Return variables × `_BIN_COUNT` counts over each variable's trimmed range."""
    low, high = SortedColumns(np.sort(values)).get_tail_quantiles(_TRIMMED_FRACTION)
    with np.errstate(all="ignore"):
        positions = (values - low[:, None]) * (_BIN_COUNT / (high - low))[:, None] + 1
    # An underflow and an overflow bin collect the tails and NaN, and are dropped at the end.
    stride = _BIN_COUNT + 2
    bins = np.fmin(np.fmax(positions, 0, out=positions), stride - 1, out=positions).astype(np.intp)
    bins += np.arange(len(bins))[:, None] * stride
    counts = np.bincount(bins.ravel(), minlength=len(bins) * stride)
    return counts.reshape(-1, stride)[:, 1:-1].astype(np.float32)
