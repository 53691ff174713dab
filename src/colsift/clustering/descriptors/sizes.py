"""The number of clusters, and how even their sizes are."""

import numpy as np

from colsift.clustering.descriptors.partition import Partition
from colsift.clustering.sample import Sample
from colsift.utils.arrays import Floats


def describe_sizes(sample: Sample, partitions: list[Partition]) -> dict[str, Floats]:
    log_counts = np.log([partition.cluster_count for partition in partitions])
    entropies = np.array([partition.entropy for partition in partitions])
    smallest = np.array([partition.sizes.min() for partition in partitions])
    return {
        "log cluster count": log_counts,
        "squared log cluster count": log_counts**2,
        "size entropy": entropies,
        "size evenness": entropies / log_counts,
        "log smallest size ratio": np.log(smallest / sample.row_count) + log_counts,
        "inverse root of mean size": np.sqrt(np.exp(entropies) / sample.row_count),
    }
