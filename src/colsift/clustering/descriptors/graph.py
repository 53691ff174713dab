"""How the clusters cut the nearest-neighbour graph."""

import numpy as np
from numpy.typing import ArrayLike

from colsift.clustering.descriptors.partition import Partition, compute_log_shortfall
from colsift.clustering.sample import Sample
from colsift.utils.arrays import Floats

#: A row is on a border if one of this many nearest neighbours is in another cluster.
_CLOSE_NEIGHBOURS = 5
#: Added to shares of edges before their logarithm is taken.
_MIN_SHARE = 0.005


def describe_graph(sample: Sample, partitions: list[Partition]) -> dict[str, Floats]:
    rows, distances = sample.view.neighbours
    close_rows = np.ascontiguousarray(rows[:, :_CLOSE_NEIGHBOURS].T)
    radii = distances.mean(axis=1)
    log_radii = np.log(radii + 0.05 * radii.mean())
    log_radii = (log_radii - log_radii.mean()) / (log_radii.std() + 0.05)

    def describe(partition: Partition) -> tuple[ArrayLike, ...]:
        links, labels = partition.links / partition.links.sum(), partition.labels
        volumes = links.sum(axis=1)
        conductances = 1 - links.diagonal() / volumes
        conditional_entropy = -(links * np.log(links / volumes[:, None] + 1e-12)).sum()
        between = links - np.diag(links.diagonal())
        strongest_links = (between / np.minimum(volumes[:, None], volumes)).max(axis=1)
        is_border = (labels[close_rows] != labels).any(axis=0)
        excess_radii = log_radii - (np.bincount(labels, log_radii) / partition.sizes)[labels]
        return (
            np.log(conditional_entropy / partition.entropy + _MIN_SHARE),
            np.log(conductances.max() + _MIN_SHARE),
            np.log(strongest_links.max() + _MIN_SHARE),
            partition.shares @ np.log(strongest_links + _MIN_SHARE),
            np.log(is_border.mean() / partition.entropy + _MIN_SHARE),
            links.trace() - volumes @ volumes,
            # Without border rows the clusters are isolated, which counts as a sparse border.
            (excess_radii[is_border].sum() + 3) / (is_border.sum() + 3),
            1 - excess_radii.var(),
            partition.entropy - conditional_entropy,
            partition.entropy - 3 * conditional_entropy,
            partition.entropy - 10 * conditional_entropy,
        )

    values = np.array(list(map(describe, partitions))).T
    names = (
        "neighbour loss",
        "worst conductance",
        "strongest link",
        "mean strongest link",
        "border share",
        "modularity",
        "border radius",
        "density explained",
    )
    return dict(zip(names, values, strict=False)) | {
        f"neighbour information at cost {cost}": compute_log_shortfall(information, 0.1)
        for cost, information in zip((1, 3, 10), values[len(names) :], strict=True)
    }
