"""Choose the levels of the tree that a report offers, and relate their clusters to each other."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np

from colsift.reporting.descriptions import MAX_DISPLAYED_CLUSTERS, describe_clusters
from colsift.reporting.projection import MIN_GROUP_ROWS
from colsift.results.clustering import Clustering
from colsift.results.levels import count_filled_clusters
from colsift.utils.arrays import Ints

#: Every level up to this cluster count is offered, if the byte budget allows.
_MAX_CONSECUTIVE_LEVEL = 10
#: A finer level is omitted if over this share of the rows is in clusters too small to describe.
#: Those rows would be absent from the pictures of every level.
_MAX_HIDDEN_SHARE = 0.02
#: The budget for the HTML of all levels on a page. See also `columns._MAX_LIST_BYTES`.
_MAX_LEVEL_BYTES = 800_000
#: The estimated HTML size of one cluster: these bytes, and this many copies of its name.
_BYTES_PER_CLUSTER, _NAME_COPY_COUNT = 3500, 10
#: The percentage of the tree's width that is divided equally, so that a rare cluster is visible.
_EQUAL_WIDTH_PERCENT = 15


@dataclass(frozen=True, eq=False)
class Level:
    """One offered level. A segment is a cluster of the finest offered level."""

    clustering: Clustering
    #: The label of each segment.
    segment_labels: Ints

    @property
    def cluster_count(self) -> int:
        return count_filled_clusters(self.clustering)

    def get_segments(self, label: int) -> tuple[int, ...]:
        """Return the cluster's segments, which identify it across levels."""
        return tuple(np.flatnonzero(self.segment_labels == label).tolist())


class Division(NamedTuple):
    """A cluster of one level, and its two or more parts at the next finer level."""

    parent: int
    children: list[int]


class Block(NamedTuple):
    """One cluster in the diagram of the tree."""

    label: int
    width_percent: float


def choose_levels(clustering: Clustering, page_fraction: float) -> list[Level]:
    """Return the levels from the coarsest. They get ``page_fraction`` of the byte budget."""
    current, tree = count_filled_clusters(clustering), clustering.tree
    cuts = {current: clustering}
    if current > 1 and tree.statistics is not None:
        name_bytes = np.mean([len(each.name.encode()) for each in describe_clusters(clustering)])
        cluster_bytes = _BYTES_PER_CLUSTER + _NAME_COPY_COUNT * name_bytes
        remaining = page_fraction * _MAX_LEVEL_BYTES / cluster_bytes
        remaining -= min(current, MAX_DISPLAYED_CLUSTERS)
        consecutive = range(2, _MAX_CONSECUTIVE_LEVEL + 1)
        for size in (*clustering.suggested_n_clusters, *consecutive, current - 1, current + 1):
            is_new = size not in (*cuts, clustering.n_clusters)
            if not (is_new and 2 <= size <= min(tree.leaf_count, remaining)):
                continue
            cut = _drop_stability(clustering.cut_tree(size))
            if size < current or _compute_hidden_share(cut) <= _MAX_HIDDEN_SHARE:
                cuts[size] = cut
                remaining -= size
    finest, levels = cuts[max(cuts)], []
    for _, cut in sorted(cuts.items()):
        # A cluster that is gone since a reference has no leaf, and retains the -1.
        segment_labels = np.full(finest.n_clusters, -1)
        segment_labels[list(finest.leaf_labels)] = cut.leaf_labels
        levels.append(Level(cut, segment_labels))
    return levels


def _compute_hidden_share(cut: Clustering) -> float:
    return sum(cluster.share for cluster in cut.clusters if cluster.size < MIN_GROUP_ROWS)


def _drop_stability(cut: Clustering) -> Clustering:
    """Only the clusters that ``cut`` shares with the fit have one, which would flatter the rest."""
    return replace(cut, clusters=tuple(each._replace(stability=None) for each in cut.clusters))


def find_divisions(coarse: Level, fine: Level) -> list[Division]:
    return [division for division in _iter_children(coarse, fine) if division.children[1:]]


def _iter_children(coarse: Level, fine: Level) -> Iterator[Division]:
    """Yield every cluster of ``coarse``, with its clusters in ``fine`` from the largest."""
    clusters = fine.clustering.clusters
    for parent in sorted(set(coarse.clustering.leaf_labels)):
        children = np.unique(fine.segment_labels[coarse.segment_labels == parent]).tolist()
        yield Division(parent, sorted(children, key=lambda label: -clusters[label].size))


def assign_colours(levels: Sequence[Level], start: int) -> list[list[int]]:
    """Return a palette index for each label of each level. At ``levels[start]`` it is the label.

    A cluster has the colour of its largest part, so that a colour follows the same rows.
    """
    colours = [list(range(level.clustering.n_clusters)) for level in levels]
    for index in reversed(range(start)):
        for parent, children in _iter_children(levels[index], levels[index + 1]):
            colours[index][parent] = colours[index + 1][children[0]]
    unused_colours = count(len(colours[start]))
    for coarse, fine in pairwise(range(start, len(levels))):
        for parent, (largest, *smaller_labels) in _iter_children(levels[coarse], levels[fine]):
            colours[fine][largest] = colours[coarse][parent]
            for label in smaller_labels:
                colours[fine][label] = next(unused_colours)
    return colours


def arrange_blocks(levels: Sequence[Level]) -> list[list[Block]]:
    """Return each level's clusters from left to right, so that parts lie below their union."""
    paths = np.array([level.segment_labels for level in levels])
    order = np.lexsort(paths[::-1])
    order = order[paths[-1, order] >= 0]
    shares = np.array([cluster.share for cluster in levels[-1].clustering.clusters])[order]
    widths = _EQUAL_WIDTH_PERCENT / len(order) + (100 - _EQUAL_WIDTH_PERCENT) * shares
    return [
        [Block(label, widths[labels == label].sum()) for label in dict.fromkeys(labels.tolist())]
        for labels in paths[:, order]
    ]
