"""The `ClusterTree`: a router to leaves, their statistics, and the order in which they merge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from colsift.clustering.records import Cluster
from colsift.errors import InputError
from colsift.tree.router import Router
from colsift.tree.statistics import GroupStatistics
from colsift.utils.arrays import Floats, Ints

MAX_SUGGESTED_LEVELS = 3

#: Two leaves, whose clusters are joined.
type Merge = tuple[int, int]


class Gap(NamedTuple):
    """A tested border between two groups of leaves, recorded at the nearest leaf of each."""

    source: int
    target: int
    #: The z-score of the dip in density, or 0 where there is none.
    z_score: float
    is_significant: bool


class Level(NamedTuple):
    """A partition of the leaves, with the numbers and names that the fit or the user gave it."""

    leaf_labels: tuple[int, ...]
    clusters: tuple[Cluster, ...]


@dataclass(frozen=True)
class ClusterTree:
    #: Its labels are leaves.
    router: Router
    #: The level with k clusters results from the first ``leaf_count - k`` merges.
    merges: tuple[Merge, ...] = ()
    gaps: tuple[Gap, ...] = ()
    #: By leaf. None in a version 1 file, which has no merges either.
    statistics: GroupStatistics | None = None
    #: The cluster counts of the suggested levels, best first.
    suggested_counts: tuple[int, ...] = ()
    #: A cluster of any level that equals one of these has its name and stability. Latest last.
    named_levels: tuple[Level, ...] = ()

    @property
    def leaf_count(self) -> int:
        return max(self.router.node_labels) + 1

    def get_statistics(self) -> GroupStatistics:
        if self.statistics is None:
            raise InputError(
                "This clustering was saved without a tree of levels. Fit it again to get one."
            )
        return self.statistics

    def cut(self, cluster_count: int) -> Ints:
        """Return each leaf's cluster at that level, numbered in the order of their first leaves."""
        return apply_merges(self.leaf_count, self.merges[: self.leaf_count - cluster_count])

    def add_named_level(self, level: Level) -> Self:
        """Record ``level`` in place of any earlier one with the same partition."""
        retained = (
            named
            for named in self.named_levels
            if not is_same_partition(named.leaf_labels, level.leaf_labels)
        )
        return replace(self, named_levels=(*retained, level))


def apply_merges(leaf_count: int, merges: Iterable[Merge]) -> Ints:
    """Return each leaf's cluster, numbered in the order of their first leaves."""
    labels = np.arange(leaf_count)
    for first, second in merges:
        low, high = sorted((labels[first], labels[second]))
        labels[labels == high] = low
    return np.unique_inverse(labels).inverse_indices


def is_same_partition(first: Sequence[int] | Ints, second: Sequence[int] | Ints) -> bool:
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


def number_by_size(leaf_labels: Ints, leaf_weights: Floats) -> Ints:
    """Renumber the clusters from the largest."""
    sizes = np.bincount(leaf_labels, leaf_weights)
    return np.argsort(np.argsort(-sizes, kind="stable"))[leaf_labels]
