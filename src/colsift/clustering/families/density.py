"""Density clusters: single linkage on mutual reachability, as in HDBSCAN (Campello et al. 2013).

No row is left as noise: an outlying row joins the cluster that the spanning tree links it to.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from colsift.clustering.hierarchy import Hierarchy, build_link_hierarchy
from colsift.clustering.sample import Sample
from colsift.clustering.views import View
from colsift.numerics.kmeans import make_consecutive
from colsift.numerics.neighbours import build_directed_graph
from colsift.utils.arrays import Ints

#: A row's core distance is that to this neighbour.
_CORE_NEIGHBOUR = 4
#: One hierarchy is built for each of these least shares of the rows in a cluster.
_MIN_CLUSTER_SHARES = (0.006, 0.04)
_MIN_CLUSTER_ROWS = 6
_CLUSTER_COUNTS = (2, 3, 4, 6)


def generate_density_clusters(sample: Sample, cluster_count: int | None) -> Iterator[Ints]:
    view = sample.view
    rows, distances = view.neighbours
    core = distances[:, :_CORE_NEIGHBOUR].max(axis=1)
    # The small term sends each row to its nearest neighbour among equally reachable ones.
    reachability = np.maximum(np.maximum(core[:, None], core[rows]), distances) + 1e-3 * distances
    tree = minimum_spanning_tree(
        build_directed_graph(rows, reachability.astype(np.float64))
    ).tocoo()
    order = np.argsort(tree.data, kind="stable")
    edges = list(
        zip(*(part[order].tolist() for part in (tree.row, tree.col, tree.data)), strict=True)
    )
    for share in _MIN_CLUSTER_SHARES:
        min_rows = max(int(share * sample.row_count), _MIN_CLUSTER_ROWS)
        hierarchy = _build_condensed_hierarchy(view, edges, min_rows)
        counts = [*hierarchy.select_counts(_CLUSTER_COUNTS, 2), hierarchy.leaf_count]
        yield from map(hierarchy.cut, [cluster_count] if cluster_count else counts)


def _build_condensed_hierarchy(
    view: View, edges: list[tuple[int, int, float]], min_rows: int
) -> Hierarchy:
    """Grow leaves along the ascending ``edges``, and record those that link two large ones."""
    row_count = len(view.points)
    parents, sizes = list(range(row_count)), [1] * row_count

    def find_root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]  # path halving
            row = parents[row]
        return row

    bridges = []
    for start, end, length in edges:
        first, second = find_root(start), find_root(end)
        if min(sizes[first], sizes[second]) >= min_rows:
            bridges.append((start, end, length))
        else:
            parents[second] = first
            sizes[first] += sizes[second]
    leaves = make_consecutive(np.array(list(map(find_root, range(row_count)))))
    clusters = np.arange(leaves.max() + 1)
    merges, costs = [], []
    for start, end, length in bridges:
        absorbing, absorbed = clusters[leaves[[start, end]]].tolist()
        clusters[clusters == absorbed] = absorbing
        merges.append((absorbing, absorbed))
        costs.append(length)
    # The neighbour graph may be disconnected. Its components merge last, at a far higher cost.
    roots, components = np.unique(clusters, return_inverse=True)
    top = build_link_hierarchy(view.points, view.neighbours.rows, components[leaves])
    return Hierarchy(
        leaves,
        np.vstack([np.array(merges, dtype=np.intp).reshape(-1, 2), roots[top.merges]]),
        np.concatenate([costs, np.full(len(top.costs), 3 * edges[-1][2])]),
    )
