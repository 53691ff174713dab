"""Score subsets of columns by the quality of k-means on each, to choose FSELECT's winner."""

from collections.abc import Sequence

import numpy as np

from colsift.errors import InputError
from colsift.numerics.agreement import compute_purity
from colsift.numerics.kmeans import compute_between_squares, fit_kmeans
from colsift.summaries.candidates import Candidates
from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import Floats, Ints

_MAX_SAMPLE_ROWS = 2500
#: The values of k that the variance score averages over if ``n_clusters`` is None.
_DEFAULT_CLUSTER_COUNTS = (2, 3, 5, 8, 12)
#: k-means runs per subset, for each of the two scores.
_VARIANCE_RUN_COUNT = 10
_PURITY_RUN_COUNT = 30


def score_explained_variance(
    data: Candidates, subsets: Sequence[Ints], n_clusters: int | None
) -> Floats:
    """Return the fraction of *all* columns' variance that each subset's clusters explain.

    A score within the subset, such as the silhouette, would favour few or correlated columns.
    """
    sample = data.sample(_MAX_SAMPLE_ROWS)
    default_counts = [k for k in _DEFAULT_CLUSTER_COUNTS if k < sample.n_rows] or [2]
    counts = [n_clusters] if n_clusters else default_counts
    counts = counts * (_VARIANCE_RUN_COUNT // len(counts))
    subset_runs = [_cluster_subset(sample, subset, counts, data.seed) for subset in subsets]
    between, total = np.zeros(len(subsets)), 0.0
    for block in sample.iter_blocks():
        total += len(block) * float(block.var(axis=0).sum())
        for index, runs in enumerate(subset_runs):
            between[index] += sum(compute_between_squares(block, labels).sum() for labels in runs)
    return between / (len(counts) * (total or 1.0))


def score_purity(
    data: Candidates, subsets: Sequence[Ints], classes: Ints, n_clusters: int | None
) -> Floats:
    """Return the paper's score: the mean purity of k-means runs on each subset's labelled rows."""
    sample = data.sample()
    sample = sample.subset_rows(np.flatnonzero(classes[sample.rows] >= 0)[:_MAX_SAMPLE_ROWS])
    classes = classes[sample.rows]
    counts = [n_clusters or len(np.unique(classes))] * _PURITY_RUN_COUNT
    subset_runs = (_cluster_subset(sample, subset, counts, data.seed) for subset in subsets)
    purities = [[compute_purity(classes, labels) for labels in runs] for runs in subset_runs]
    return np.array([np.mean(subset_purities) for subset_purities in purities])


def _cluster_subset(sample: ZScores, subset: Ints, counts: Sequence[int], seed: int) -> list[Ints]:
    """Return the labels of one k-means run for each k in ``counts``."""
    if max(counts) > sample.n_rows:
        raise InputError(
            f"{sample.n_rows:,} rows can't form {max(counts):,} clusters. Lower n_clusters."
        )
    points, rng = sample.get_z_scores(np.sort(subset)), np.random.default_rng(seed)
    return [fit_kmeans(points, k, rng, max_rounds=20).labels for k in counts]
