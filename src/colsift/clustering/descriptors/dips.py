"""Whether the density dips between each cluster and the one that it is most linked to."""

import numpy as np

from colsift.clustering.descriptors.partition import Partition
from colsift.clustering.sample import Sample
from colsift.utils.arrays import Floats

#: The discriminants are fitted on this many principal components.
_DIMENSIONS = 10
#: Added to the within-cluster covariance, as a share of its mean variance.
_RIDGE = 0.1
#: With the two centroids at 0 and 1, the histogram has 3 units of this many bins from -1 to 2.
_BINS_PER_UNIT = 10
#: Multiplying a histogram by this matrix sums each bin with the two beside it.
_WINDOWS = sum(np.eye(3 * _BINS_PER_UNIT, k=offset) for offset in (-1, 0, 1))


def describe_dips(sample: Sample, partitions: list[Partition]) -> dict[str, Floats]:
    points = np.ascontiguousarray(sample.jittered_points[:, :_DIMENSIONS])
    scatter = points.T.astype(np.float64) @ points

    def describe(partition: Partition) -> tuple[float, ...]:
        densities = _project_on_discriminants(points, scatter, partition) @ _WINDOWS
        middle = 3 * _BINS_PER_UNIT // 2
        modes = np.minimum(densities[:, :middle].max(axis=1), densities[:, middle:].max(axis=1))
        antimodes = densities[:, _BINS_PER_UNIT + 2 : 2 * _BINS_PER_UNIT - 2].min(axis=1)
        ratios = np.minimum((antimodes + 1) / (modes + 1), 1.5)
        # The root of a count has the variance 1/4 (Anscombe 1948).
        z_scores = np.sqrt(2) * (np.sqrt(modes + 3 / 8) - np.sqrt(antimodes + 3 / 8))
        return (
            partition.shares @ ratios,
            ratios.max(),
            partition.shares @ np.arcsinh(z_scores),
            np.arcsinh(z_scores.min()),
            np.log1p(np.clip(z_scores - 2, 0, 1).sum()),
        )

    names = ("mean dip", "shallowest dip", "mean dip z", "least dip z", "log significant dips")
    return dict(zip(names, np.array(list(map(describe, partitions))).T, strict=True))


def _project_on_discriminants(points: Floats, scatter: Floats, partition: Partition) -> Floats:
    """Return, for each cluster, a histogram of it and its partner along Fisher's discriminant."""
    labels, sizes, count = partition.labels, partition.sizes, partition.cluster_count
    sums = partition.sum_by_cluster(points.T)
    means = sums / sizes[:, None]
    within = scatter - sums.T @ means
    within += (_RIDGE * within.diagonal().mean() + 1e-6 * len(points)) * np.eye(len(within))
    weights = np.linalg.solve(within, means.T).T
    products = weights @ means.T
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    # Among clusters with no edge between them, the nearest is the partner.
    affinities = partition.links + 0.1 / (1 + distances / (distances.mean() + 1e-12))
    np.fill_diagonal(affinities, -1)
    partners = affinities.argmax(axis=1)
    directions = weights[partners] - weights
    directions /= np.maximum(distances[np.arange(count), partners], 1e-12)[:, None]
    origins = np.vecdot(directions, means)

    is_in_pair = partition.indicators.astype(bool)
    pairs, rows = np.divmod(np.flatnonzero(is_in_pair | is_in_pair[partners]), len(labels))
    positions = (directions.astype(np.float32) @ points.T)[pairs, rows] - origins[pairs]
    bin_count = 3 * _BINS_PER_UNIT
    # One more bin at each end takes the rows that lie outside the histogram.
    bins = np.clip((positions + 1) * _BINS_PER_UNIT + 1, 0, bin_count + 1).astype(np.intp)
    counts = np.bincount(pairs * (bin_count + 2) + bins, minlength=count * (bin_count + 2))
    return counts.reshape(count, -1)[:, 1:-1].astype(np.float64)
