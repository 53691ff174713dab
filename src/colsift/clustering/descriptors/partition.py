"""A candidate partition, with the summaries that several descriptors share."""

from functools import cached_property

import numpy as np

from colsift.clustering.hierarchy import count_links
from colsift.clustering.sample import Sample
from colsift.numerics.kmeans import build_indicators
from colsift.utils.arrays import Floats, Ints


class Partition:
    def __init__(self, sample: Sample, labels: Ints) -> None:
        self.labels, self.sizes = labels, np.bincount(labels)
        self.cluster_count = len(self.sizes)
        self.shares = self.sizes / len(labels)
        #: Of the label of a random row, in nats.
        self.entropy = float(-self.shares @ np.log(self.shares))
        self._sample = sample

    @cached_property
    def indicators(self) -> Floats:
        """Shape (n_clusters, n_rows)."""
        return build_indicators(self.labels, self.cluster_count, np.float32)

    @cached_property
    def links(self) -> Floats:
        """The neighbour-graph edges between each pair of clusters."""
        return count_links(self._sample.view.neighbours.rows, self.labels)

    @cached_property
    def class_sums(self) -> Floats:
        """Each cluster's sums of the statistics of `Sample.naive_bayes`."""
        return self.sum_by_cluster(self._sample.naive_bayes.statistics)

    def sum_by_cluster(self, statistics: Floats) -> Floats:
        """From the shape (n_statistics, n_rows) to (n_clusters, n_statistics)."""
        sums: Floats = (self.indicators @ statistics.T).astype(np.float64)
        return sums


def compute_log_shortfall(values: list[float] | Floats, scale: float) -> Floats:
    """Return -log(1 + shortfall / scale), where the shortfall is to the greatest value."""
    shortfalls: Floats = -np.log1p((np.max(values) - np.asarray(values)) / scale)
    return shortfalls
