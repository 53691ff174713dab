"""An ensemble of coarse and fine partitions of the rows, against which variables are scored."""

from collections.abc import Callable
from functools import cached_property
from math import ceil

import numpy as np

from colsift.numerics.components import compute_principal_components
from colsift.numerics.kmeans import filter_cluster_counts, fit_divisive_kmeans
from colsift.numerics.spectral import compute_spectral_partitions
from colsift.preprocessing.dataset import Dataset
from colsift.structure.association import compute_quadratic_dependence, compute_shared_variance
from colsift.utils.arrays import Floats, Ints, Mask
from colsift.utils.threads import map_in_threads, run_single_threaded

#: Maximum numbers of rows and of principal components in a neighbour graph.
MAX_GRAPH_ROWS = 2500
MAX_COMPONENTS = 30
_SPECTRAL_CLUSTER_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12, 16, 20)
_KMEANS_CLUSTER_COUNTS = (2, 3, 4, 5, 6)
#: Weight of a spectral partition in the ensemble, relative to that of a k-means partition.
_SPECTRAL_WEIGHT = 2
#: Each principal component is divided by its standard deviation to this power (1 whitens fully),
#: after adding this fraction of the largest deviation, so that rounding noise is not amplified.
_WHITENING_EXPONENT = 0.75
_WHITENING_FLOOR = 0.05
#: The constant coordinate that precedes the projection onto a sphere, relative to the RMS row norm.
_SPHERE_OFFSET = 0.5
#: Maximum variable count of a narrow table, in which one variable can dominate the distances.
_MAX_NARROW_VARIABLES = 100
#: Maximum variable count for which `compute_support_weights` is applied.
_MAX_WEIGHTED_VARIABLES = 200
#: Maximum variable count for distances. An evenly spaced sample approximates any more.
_MAX_DISTANCE_VARIABLES = 16_384
#: A narrow table is discrete if more than this fraction of its variables are categorical or binary.
_MIN_DISCRETE_FRACTION = 0.15
#: The support that gives a variable full weight, as a fraction of the upper quartile of supports.
_FULL_SUPPORT_FRACTION = 0.3
#: Two variables that share more than this fraction of their variance are duplicates.
_MIN_DUPLICATE_VARIANCE = 0.98

type Partitioner = Callable[[Floats, np.random.Generator], list[Ints]]


def sample_evenly(variables: Ints, max_count: int) -> Ints:
    """Return at most ``max_count`` entries, at a constant stride."""
    return variables[:: max(ceil(len(variables) / max_count), 1)]


def has_levels(dataset: Dataset, variables: Ints) -> Mask:
    """Mark the variables that are categorical or binary."""
    return (variables >= dataset.n_numbers) | (dataset.n_distinct[variables] <= 2)


def is_discrete(dataset: Dataset, variables: Ints) -> bool:
    """Return whether ties are so common that single variables disconnect a neighbour graph."""
    return len(variables) <= _MAX_NARROW_VARIABLES and bool(
        has_levels(dataset, variables).sum() > _MIN_DISCRETE_FRACTION * len(variables)
    )


def compute_support_weights(dataset: Dataset, variables: Ints) -> Floats:
    """Return features × 1 weights in [0, 1] that grow with each variable's support.

    Support is the largest variance shared with a variable that is not a duplicate. Unweighted, an
    independent flag or year would split the rows, and then score best against its own partitions.
    """
    weights = np.ones(len(variables), dtype=np.float32)
    if len(variables) > 2:
        shared = compute_shared_variance(dataset, variables, variables)
        is_duplicate = (shared > _MIN_DUPLICATE_VARIANCE) | np.eye(len(variables), dtype=bool)
        is_continuous = ~has_levels(dataset, variables)
        pairs = np.ix_(is_continuous, is_continuous)
        quadratic = compute_quadratic_dependence(dataset, variables[is_continuous])
        shared[pairs] = np.maximum(shared[pairs], quadratic)
        support = np.where(is_duplicate, 0, shared).max(axis=1)
        if upper_quartile := np.quantile(support, 0.75):
            weights[:] = np.sqrt(np.minimum(support / (_FULL_SUPPORT_FRACTION * upper_quartile), 1))
    return np.repeat(weights, dataset.widths[variables])[:, None]


def compute_kmeans_partitions(values: Floats, rng: np.random.Generator) -> list[Ints]:
    """Cluster features × rows into k clusters on the first k principal components, for small k."""
    cluster_counts = filter_cluster_counts(_KMEANS_CLUSTER_COUNTS, values.shape[1])
    points = compute_principal_components(values, cluster_counts[-1], rng)
    with run_single_threaded():
        return fit_divisive_kmeans(lambda k: points[:, :k], cluster_counts)


def compute_graph_partitions(values: Floats, rng: np.random.Generator) -> list[Ints]:
    """Cluster features × rows spectrally, on at most `MAX_COMPONENTS` principal components."""
    points = values.T
    if len(values) > MAX_COMPONENTS:
        points = compute_principal_components(values, MAX_COMPONENTS, rng)
    cluster_counts = filter_cluster_counts(_SPECTRAL_CLUSTER_COUNTS, len(points))
    return compute_spectral_partitions(points, cluster_counts, rng)


def compute_whitened_partitions(values: Floats, rng: np.random.Generator) -> list[Ints]:
    """Cluster features × rows spectrally, on partly whitened components projected to a sphere.

    Whitening prevents one dominant factor, such as size or lighting, from choosing all neighbours.
    The projection limits the distances of extreme rows, and a constant coordinate keeps it
    injective, so that concentric clusters stay separate.
    """
    points = compute_principal_components(values, MAX_COMPONENTS, rng)
    deviations = points.std(axis=0)
    points /= (deviations + _WHITENING_FLOOR * deviations.max() + 1e-12) ** _WHITENING_EXPONENT
    offset = _SPHERE_OFFSET * np.sqrt(np.vecdot(points, points).mean()) + 1e-12
    points = np.column_stack([points, np.full(len(points), offset, dtype=points.dtype)])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    cluster_counts = filter_cluster_counts(_SPECTRAL_CLUSTER_COUNTS, len(points))
    return compute_spectral_partitions(points, cluster_counts, rng)


class PartitionEnsemble:
    """Lazily computed partitions of the first `MAX_GRAPH_ROWS` rows, on the given variables."""

    def __init__(self, dataset: Dataset, variables: Ints, weighted: bool = True) -> None:
        self._dataset, self.variables = dataset, variables
        self._weights = (
            compute_support_weights(dataset, variables)
            if weighted and len(variables) <= _MAX_WEIGHTED_VARIABLES
            else None
        )
        self.is_discrete = is_discrete(dataset, variables)

    @property
    def gap_test_partitions(self) -> list[Ints]:
        """Fine partitions for the gap test. Scoring needs them too, so they cost nothing."""
        return self.kmeans_partitions if self.is_discrete else self.whitened_partitions

    @property
    def unwhitened_partitions(self) -> list[Ints]:
        """Partitions by the distances between z-scores: spectral, or by k-means if discrete."""
        if self.is_discrete:
            return self.kmeans_partitions
        return self._partition_rows(compute_graph_partitions, self._dataset.get_z_scores)

    @cached_property
    def kmeans_partitions(self) -> list[Ints]:
        return self._partition_rows(compute_kmeans_partitions, self._dataset.get_z_scores)

    @cached_property
    def whitened_partitions(self) -> list[Ints]:
        """Spectral partitions for scoring variables, in ascending order of cluster count."""
        return self._partition_rows(compute_whitened_partitions, self._compute_robust_scores)

    def compute_partitions(self) -> list[Ints]:
        """Return a new list of the partitions that variables are scored against."""
        if self.is_discrete:
            return list(self.kmeans_partitions)
        # On wide tables k-means follows nuisance factors such as lighting or sequencing depth.
        is_narrow = len(self.variables) <= _MAX_NARROW_VARIABLES
        coarse_partitions = self.kmeans_partitions if is_narrow else []
        return _SPECTRAL_WEIGHT * self.whitened_partitions + coarse_partitions

    def _compute_robust_scores(self, feature_indices: Ints) -> Floats:
        """Add z-scores, which preserve gaps, to ranks, which a heavy tail cannot compress."""
        dataset = self._dataset
        scores = np.empty((len(feature_indices), min(dataset.n_rows, MAX_GRAPH_ROWS)), np.float32)

        def fill_block(indices: Ints) -> None:
            block = dataset.get_z_scores(feature_indices[indices])
            block += dataset.get_ranks(feature_indices[indices])
            scores[indices] = block[:, :MAX_GRAPH_ROWS]

        list(map_in_threads(fill_block, dataset.split_blocks(np.arange(len(scores)))))
        return scores

    def _partition_rows(
        self, partitioner: Partitioner, get_values: Callable[[Ints], Floats]
    ) -> list[Ints]:
        variables = sample_evenly(self.variables, _MAX_DISTANCE_VARIABLES)
        values = get_values(self._dataset.get_feature_indices(variables))[:, :MAX_GRAPH_ROWS]
        if self._weights is not None:
            values *= self._weights
        return partitioner(values, np.random.default_rng(0))  # seeds only the solvers' starts
