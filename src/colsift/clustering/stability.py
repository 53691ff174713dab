"""How well each cluster comes back when the rows are resampled (Hennig 2007)."""

import numpy as np

from colsift.clustering.candidates import Constraints, generate_candidates
from colsift.clustering.families import FAMILIES
from colsift.clustering.ranking import rank_candidates
from colsift.clustering.records import Cluster
from colsift.clustering.sample import Sample
from colsift.numerics.agreement import compute_contingency
from colsift.utils.arrays import Floats, Ints
from colsift.utils.progress import track_progress

_RESAMPLE_COUNT = 10
#: A resample has this share of the rows, and at most this many rows or this many per cluster.
_RESAMPLE_SHARE = 0.8
_MAX_ROWS = 1000
_MAX_ROWS_PER_CLUSTER = 40


def with_stability(
    clusters: tuple[Cluster, ...], sample: Sample, labels: Ints, family: str, seed: int
) -> tuple[Cluster, ...]:
    """Return the clusters with their stability. ``labels`` are those of the sample's rows."""
    stabilities = _measure_stability(sample, labels, len(clusters), family, seed).round(2)
    return tuple(
        cluster._replace(stability=None if np.isnan(stability) else stability)
        for cluster, stability in zip(clusters, stabilities.tolist(), strict=True)
    )


def _measure_stability(
    sample: Sample, labels: Ints, cluster_count: int, family: str, seed: int
) -> Floats:
    """Return each cluster's mean Jaccard index with its best match, NaN if it was never drawn.

    Each resample is partitioned by ``family`` and k-means into as many clusters as it has.
    """
    rng = np.random.default_rng(seed)
    # A file of an earlier release may name a model that is no family.
    families = [name for name in FAMILIES if name in (family, "k-means")]
    max_rows = max(_MAX_ROWS, _MAX_ROWS_PER_CLUSTER * cluster_count)
    row_count = min(int(_RESAMPLE_SHARE * len(labels)), max_rows)
    totals, draw_counts = np.zeros(cluster_count), np.zeros(cluster_count)
    for _ in track_progress(range(_RESAMPLE_COUNT), "Resampling", _RESAMPLE_COUNT):
        rows = np.sort(rng.permutation(len(labels))[:row_count])
        drawn, expected = np.unique(labels[rows], return_inverse=True)
        if len(drawn) < 2:
            continue
        resample, constraints = sample.subset_rows(rows), Constraints(len(drawn))
        candidates = generate_candidates(resample, constraints, families)
        draw_counts[drawn] += 1
        if candidates:
            refitted = rank_candidates(resample, candidates, is_count_given=True).best.labels
            shared = compute_contingency(refitted, expected)
            unions = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
            totals[drawn] += (shared / unions).max(axis=1)
    stabilities: Floats = totals / np.where(draw_counts > 0, draw_counts, np.nan)
    return stabilities
