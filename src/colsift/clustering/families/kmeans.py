"""k-means, for a given number of clusters. Without one, its partitions add nothing to the pool."""

from collections.abc import Iterator

import numpy as np

from colsift.clustering.sample import Sample
from colsift.numerics.kmeans import compute_centroids, fit_divisive_kmeans, fit_kmeans, run_lloyd
from colsift.utils.arrays import Ints

_MAX_ITERATIONS = 10
#: The best of this many k-means++ starts is a candidate.
_START_COUNT = 5


def generate_kmeans(sample: Sample, cluster_count: int | None) -> Iterator[Ints]:
    if cluster_count is None:
        return
    points, ward_labels = sample.points, sample.ward_hierarchy.cut(cluster_count)
    yield run_lloyd(points, compute_centroids(points, ward_labels), _MAX_ITERATIONS).labels
    yield ward_labels
    yield fit_kmeans(points, cluster_count, np.random.default_rng(0), _START_COUNT).labels
    # This start needs no hierarchy, so it reaches any number of clusters.
    yield from fit_divisive_kmeans(lambda _: points, [cluster_count])
