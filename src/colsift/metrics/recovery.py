"""The label-free score: how well a column subset recovers the partitions of `structure`.

Scores of the subset alone (silhouette, stability) are biased towards small subsets, and scores
against the whole table (explained variance) are biased towards its noise.
"""

import numpy as np

from colsift.metrics.subsets import Subset
from colsift.numerics.agreement import compute_nmi
from colsift.numerics.kmeans import fit_kmeans, make_consecutive
from colsift.numerics.neighbours import find_nearest_neighbours, make_squared_distances
from colsift.structure.analysis import StructureAnalysis
from colsift.structure.partitions import PartitionEnsemble
from colsift.summaries.duplicates import find_first_equal_rows
from colsift.utils.arrays import Floats, Ints
from colsift.utils.threads import run_deterministically, run_single_threaded

#: Upper bound on the scored rows, so that dozens of subsets take one or two seconds.
MAX_SCORED_ROWS = 1000
#: k-means runs at each of these cluster counts that a reference partition has.
_KMEANS_CLUSTER_COUNTS = (2, 3, 4, 6, 8, 12, 20)
_KMEANS_RUNS_PER_COUNT = 3
_MAX_KMEANS_ITERATIONS = 15
#: Each row gets row_count / _ROWS_PER_NEIGHBOUR neighbours, so that they fit within one cluster
#: of a short table, and at most _MAX_NEIGHBOUR_COUNT.
_ROWS_PER_NEIGHBOUR = 5
_MAX_NEIGHBOUR_COUNT = 10


class RecoveryScorer:
    """Scores column subsets of one table, from 0 (chance) to 1.

    With `n_clusters`, only the reference partitions with the nearest cluster count are used.
    """

    def __init__(self, analysis: StructureAnalysis, n_clusters: int | None = None) -> None:
        self._seed = analysis.features.seed
        self.row_count = min(analysis.features.n_rows, MAX_SCORED_ROWS)
        by_count = _collect_reference_partitions(analysis, self.row_count)
        if n_clusters and by_count:
            by_count = {n_clusters: by_count[min(by_count, key=lambda k: abs(k - n_clusters))]}
        self._references = [labels for partitions in by_count.values() for labels in partitions]
        at_kmeans_counts = {k: by_count[k] for k in _KMEANS_CLUSTER_COUNTS if k in by_count}
        self._kmeans_references = at_kmeans_counts or by_count

    @run_deterministically()
    def score(self, subset: Subset) -> float:
        """Average a global score (k-means NMI) and a local one (nearest-neighbour kappa)."""
        if not subset.column_count or not self._references:
            return 0.0
        rng = np.random.default_rng(self._seed)
        points = subset.compute_components(slice(self.row_count), rng)
        return (self._score_kmeans(points, rng) + self._score_neighbours(points)) / 2

    def _score_kmeans(self, points: Floats, rng: np.random.Generator) -> float:
        mean_nmis = []
        with run_single_threaded():
            for cluster_count, references in self._kmeans_references.items():
                runs = [
                    fit_kmeans(points, cluster_count, rng, max_rounds=_MAX_KMEANS_ITERATIONS).labels
                    for _ in range(_KMEANS_RUNS_PER_COUNT)
                ]
                nmis = [compute_nmi(reference, run) for reference in references for run in runs]
                mean_nmis.append(np.mean(nmis))
        return float(np.mean(mean_nmis))

    def _score_neighbours(self, points: Floats) -> float:
        count = int(np.clip(self.row_count // _ROWS_PER_NEIGHBOUR, 1, _MAX_NEIGHBOUR_COUNT))
        distances = make_squared_distances(points)
        neighbours = find_nearest_neighbours(distances, self.row_count, count).rows
        kappas = [_compute_kappa(reference, neighbours) for reference in self._references]
        return max(float(np.mean(kappas)), 0.0)


def _collect_reference_partitions(
    analysis: StructureAnalysis, row_count: int
) -> dict[int, list[Ints]]:
    """Return the distinct partitions of the first `row_count` rows, by cluster count."""
    dataset = analysis.features
    # A table without structure is partitioned on all columns. No claim uses the resulting scores.
    partitions = (
        analysis.partitions
        or PartitionEnsemble(dataset, dataset.content_order, weighted=False).unwhitened_partitions
    )
    # Duplicate rows get the label of their first occurrence, since no subset can separate them.
    first_occurrences = find_first_equal_rows(
        dataset.get_z_scores(block)[:, :row_count].T
        for block in dataset.split_blocks(np.arange(dataset.n_features))
    )
    relabelled = (make_consecutive(labels[first_occurrences]) for labels in partitions)
    by_count: dict[int, list[Ints]] = {}
    for labels in {labels.tobytes(): labels for labels in relabelled}.values():
        if labels.any():
            by_count.setdefault(int(labels.max()) + 1, []).append(labels)
    return by_count


def _compute_kappa(labels: Ints, neighbours: Ints) -> float:
    """Return Cohen's kappa between the labels of rows and the labels of their neighbours."""
    chance = np.square(np.bincount(labels) / len(labels)).sum()
    return float(((labels[neighbours] == labels[:, None]).mean() - chance) / (1 - chance))
