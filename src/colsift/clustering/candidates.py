"""The pool of distinct partitions that satisfy the user's constraints."""

from collections.abc import Collection
from itertools import compress
from typing import NamedTuple

import numpy as np

from colsift.clustering.families import FAMILIES
from colsift.clustering.hierarchy import MAX_CLUSTER_COUNT
from colsift.clustering.sample import Sample
from colsift.clustering.slices import detect_fine_slices
from colsift.numerics.kmeans import compute_centroids, fit_divisive_kmeans, make_consecutive
from colsift.structure.gap_test import MIN_CLUSTER_ROWS, merge_small_clusters
from colsift.utils.arrays import Floats, Ints, Mask
from colsift.utils.threads import map_in_threads

#: Without ``min_cluster_size``, a cluster holds at least this share of the fitted rows.
_MIN_CLUSTER_SHARE = 0.003
#: With ``n_clusters``, that floor is at most this share of the mean size, so that it can be met.
_MAX_FLOOR_RATIO = 0.2


class Constraints(NamedTuple):
    #: Exactly this many clusters. None lets the ranking choose.
    cluster_count: int | None = None
    #: The least share of the rows in a cluster. None excludes only clusters of a few rows.
    min_share: float | None = None

    def get_min_rows(self, row_count: int) -> int:
        """Return the least size of a cluster among ``row_count`` fitted rows."""
        if self.min_share is not None:
            return max(int(np.ceil(self.min_share * row_count - 1e-9)), 1)
        floor = max(MIN_CLUSTER_ROWS, int(_MIN_CLUSTER_SHARE * row_count))
        if self.cluster_count is None:
            return floor
        return max(min(floor, int(_MAX_FLOOR_RATIO * row_count / self.cluster_count)), 1)


class Candidate(NamedTuple):
    #: The clusters are numbered in the order of their first rows.
    labels: Ints
    #: The family of each generated partition that equals this one.
    families: list[str]


def generate_candidates(
    sample: Sample, constraints: Constraints, families: Collection[str] = FAMILIES
) -> list[Candidate]:
    """Return the distinct partitions into two or more clusters. There may be none."""
    cluster_count, min_rows = constraints.cluster_count, constraints.get_min_rows(sample.row_count)

    def run_family(family: str) -> list[Ints]:
        partitions = (
            merge_small_clusters(sample.points, labels, min_rows)
            for labels in FAMILIES[family](sample, cluster_count)
        )
        if cluster_count is None:
            return [labels for labels in partitions if 0 < labels.max() < MAX_CLUSTER_COUNT]
        completed = (
            _split_up_to(sample.points, labels, cluster_count, min_rows) for labels in partitions
        )
        return [labels for labels in completed if labels.max() + 1 == cluster_count]

    # Computed here, so that the threads don't each compute them.
    _ = sample.view.neighbours, sample.ward_hierarchy
    candidates: dict[bytes, Candidate] = {}
    for family, partitions in zip(
        families, map_in_threads(run_family, list(families)), strict=True
    ):
        for labels in partitions:
            first_rows = np.unique(labels, return_index=True)[1]
            renumbered = np.argsort(np.argsort(first_rows))[labels]
            candidate = candidates.setdefault(renumbered.tobytes(), Candidate(renumbered, []))
            candidate.families.append(family)
    pool = list(candidates.values())
    if cluster_count or sample.has_structure:
        return pool
    is_slices = detect_fine_slices(sample.points, [candidate.labels for candidate in pool])
    return list(compress(pool, ~is_slices))


def _split_up_to(points: Floats, labels: Ints, cluster_count: int, min_rows: int) -> Ints:
    """Bisect the widest clusters until there are ``cluster_count``, or none can be bisected."""
    labels, indivisible = make_consecutive(labels), list[int]()
    while (count := labels.max() + 1) < cluster_count:
        offsets = points - compute_centroids(points, labels)[labels]
        scatters = np.bincount(labels, np.vecdot(offsets, offsets))
        scatters[indivisible] = 0
        if scatters.max() <= 1e-6:
            break
        members = np.flatnonzero(labels == scatters.argmax())
        is_split_off = _bisect(points[members], min_rows)
        if min_rows <= is_split_off.sum() <= len(members) - min_rows:
            labels[members[is_split_off]] = count
        else:
            indivisible.append(int(scatters.argmax()))
    return labels


def _bisect(points: Floats, min_rows: int) -> Mask:
    """Return a mask of one half by 2-means, with the border moved to leave ``min_rows`` a side."""
    halves = fit_divisive_kmeans(lambda _: points, [2])[0]
    if min_rows <= halves.sum() <= len(points) - min_rows:
        return halves.astype(bool)
    centroids = compute_centroids(points, halves)
    positions: Floats = points @ (centroids[-1] - centroids[0])
    return positions > float(np.median(positions))
