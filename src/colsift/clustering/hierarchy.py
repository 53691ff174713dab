"""Agglomerative hierarchies over a fine partition of the rows, and their cuts."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from colsift.numerics.kmeans import compute_centroids, fit_kmeans, make_consecutive
from colsift.utils.arrays import Floats, Ints

#: The most clusters in a candidate, unless the user asks for more.
MAX_CLUSTER_COUNT = 120
#: Agglomeration takes cubic time, so a graph that falls into more parts than this is skipped.
MAX_LEAF_COUNT = 400
#: Besides a fixed grid of cluster counts, a hierarchy offers this many of its most stable cuts.
_STABLE_CUT_COUNT = 4
#: The leaves of a hierarchy over k-means cells: at most this many, of this many rows on average.
_MAX_CELLS = 130
_ROWS_PER_CELL = 3


class Hierarchy(NamedTuple):
    #: The leaf of each row.
    leaves: Ints
    #: Shape (n_leaves - 1, 2), in order: the cluster that absorbs, and the one that it absorbs.
    #: A cluster is named by one of its leaves.
    merges: Ints
    #: The positive cost of each merge.
    costs: Floats

    @property
    def leaf_count(self) -> int:
        return len(self.merges) + 1

    def cut(self, cluster_count: int) -> Ints:
        """Return the rows' labels with that many clusters, or the leaves if there are fewer."""
        clusters = np.arange(self.leaf_count)
        merge_count = max(self.leaf_count - cluster_count, 0)
        for absorbing, absorbed in self.merges[:merge_count][::-1].tolist():
            clusters[absorbed] = clusters[absorbing]
        return make_consecutive(clusters)[self.leaves]

    def select_counts(
        self, grid: Iterable[int], stable_count: int = _STABLE_CUT_COUNT
    ) -> list[int]:
        """Return the feasible counts of ``grid``, and those after which the cost rises most."""
        rises = np.diff(np.log(np.maximum.accumulate(self.costs)))
        counts = self.leaf_count - 1 - np.argsort(-rises, kind="stable")
        stable = counts[counts <= MAX_CLUSTER_COUNT][:stable_count].tolist()
        return sorted({*stable, *(count for count in grid if count <= self.leaf_count)})


def _agglomerate(leaves: Ints, costs: Floats, merge: Callable[[int, int], Floats]) -> Hierarchy:
    """Merge the cheapest pair until one is left. ``merge`` returns the new cluster's costs."""
    leaf_count = len(costs)
    np.fill_diagonal(costs, np.inf)
    is_absorbed = np.zeros(leaf_count, dtype=bool)
    merges, merge_costs = np.empty((leaf_count - 1, 2), dtype=np.intp), np.empty(leaf_count - 1)
    for step in range(leaf_count - 1):
        absorbing, absorbed = sorted(divmod(int(costs.argmin()), leaf_count))
        merges[step], merge_costs[step] = (absorbing, absorbed), costs[absorbing, absorbed]
        is_absorbed[absorbed] = True
        new_costs = np.where(is_absorbed, np.inf, merge(absorbing, absorbed))
        new_costs[absorbing] = np.inf
        costs[absorbing] = costs[:, absorbing] = new_costs
        costs[absorbed] = costs[:, absorbed] = np.inf
    return Hierarchy(leaves, merges, np.maximum(merge_costs, 1e-12))


def _compute_ward_costs(centroids: Floats, sizes: Floats) -> Floats:
    """Return the rise in the within-cluster sum of squares from merging each pair."""
    norms = np.vecdot(centroids, centroids)
    distances = np.maximum(norms[:, None] + norms - 2 * centroids @ centroids.T, 0)
    costs: Floats = distances / (1 / sizes[:, None] + 1 / sizes)
    return costs


def build_ward_hierarchy(points: Floats, leaves: Ints) -> Hierarchy:
    """Agglomerate the leaves by Ward's criterion."""
    centroids = compute_centroids(points, leaves).astype(np.float64)
    sizes = np.bincount(leaves).astype(np.float64)

    def merge(absorbing: int, absorbed: int) -> Floats:
        share = sizes[absorbed] / (sizes[absorbing] + sizes[absorbed])
        centroids[absorbing] += share * (centroids[absorbed] - centroids[absorbing])
        sizes[absorbing] += sizes[absorbed]
        offsets = centroids - centroids[absorbing]
        costs: Floats = np.vecdot(offsets, offsets) / (1 / sizes + 1 / sizes[absorbing])
        return costs

    return _agglomerate(leaves, _compute_ward_costs(centroids, sizes), merge)


def build_cell_hierarchy(points: Floats, max_cells: int = _MAX_CELLS) -> Hierarchy:
    """Return Ward's hierarchy over small k-means cells of the rows."""
    cell_count = min(max_cells, max(len(points) // _ROWS_PER_CELL, 2))
    cells = fit_kmeans(points, cell_count, np.random.default_rng(0), max_rounds=3).labels
    return build_ward_hierarchy(points, make_consecutive(cells))


def count_links(neighbours: Ints, labels: Ints) -> Floats:
    """Return the symmetric matrix of neighbour-graph edges between each pair of clusters."""
    count = int(labels.max()) + 1
    pairs = (labels * count)[:, None] + labels[neighbours]
    links = np.bincount(pairs.ravel(), minlength=count * count).reshape(count, count)
    symmetric: Floats = (links + links.T) / 2
    return symmetric


def build_link_hierarchy(points: Floats, neighbours: Ints, leaves: Ints) -> Hierarchy:
    """Merge the pair that holds the highest share of the smaller cluster's edges first.

    This follows curved clusters. Clusters with no edge between them merge last, nearest first.
    """
    links = count_links(neighbours, leaves)
    volumes = links.sum(axis=1)
    ward_costs = _compute_ward_costs(compute_centroids(points, leaves), np.ones(len(links)))
    # A share of edges below that of any real link, which falls with the distance.
    proximity = 0.1 / volumes.sum() / (1 + ward_costs / (ward_costs.mean() + 1e-12))

    def merge(absorbing: int, absorbed: int) -> Floats:
        links[absorbing] = links[:, absorbing] = links[absorbing] + links[absorbed]
        volumes[absorbing] += volumes[absorbed]
        proximity[absorbing] = proximity[:, absorbing] = np.maximum(
            proximity[absorbing], proximity[absorbed]
        )
        shares = links[absorbing] / np.minimum(volumes, volumes[absorbing])
        costs: Floats = 1 / (shares + proximity[absorbing])
        return costs

    shares = links / np.minimum(volumes[:, None], volumes)
    return _agglomerate(leaves, 1 / (shares + proximity), merge)
