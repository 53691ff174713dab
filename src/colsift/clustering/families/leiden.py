"""Leiden communities of the locally whitened rows, and agglomerations of small communities."""

from collections.abc import Iterator
from itertools import chain

from colsift.clustering.communities import find_communities
from colsift.clustering.hierarchy import MAX_LEAF_COUNT, build_link_hierarchy, build_ward_hierarchy
from colsift.clustering.sample import Sample
from colsift.clustering.views import NEIGHBOUR_COUNT
from colsift.utils.arrays import Ints

#: These are tried only if `View.communities` are fewer than the requested clusters.
_HIGH_RESOLUTIONS = (10.0, 30.0)
#: The levels of an agglomeration that are offered besides its most stable ones.
_WHITENED_CLUSTER_COUNTS = (2, 3, 5)
_CLUSTER_COUNTS = (2, 3, 4, 5, 6, 8, 11, 15)
#: A graph with this many neighbours per row separates thin clusters that lie close together.
_SPARSE_NEIGHBOURS = 6


def generate_communities(sample: Sample, cluster_count: int | None) -> Iterator[Ints]:
    view = sample.whitened_view
    if cluster_count is None:
        yield from view.communities
        return
    # The coarsest communities that are numerous enough, merged down by both criteria.
    finer = (find_communities(view.build_graph(), resolution) for resolution in _HIGH_RESOLUTIONS)
    for labels in chain(view.communities, finer):
        if cluster_count <= labels.max() + 1 <= MAX_LEAF_COUNT:
            yield build_ward_hierarchy(view.points, labels).cut(cluster_count)
            yield build_link_hierarchy(view.points, view.neighbours.rows, labels).cut(cluster_count)
            return


def generate_agglomerations(sample: Sample, cluster_count: int | None) -> Iterator[Ints]:
    """Merge small communities along the graph's edges, which follows rings and spirals."""
    plain, whitened = sample.view, sample.whitened_view
    thin_leaves = find_communities(plain.build_graph(_SPARSE_NEIGHBOURS), resolution=2.0)
    for view, leaves, neighbour_count, grid in (
        (plain, thin_leaves, NEIGHBOUR_COUNT, _CLUSTER_COUNTS),
        (plain, thin_leaves, _SPARSE_NEIGHBOURS, ()),
        (whitened, whitened.communities[-1], NEIGHBOUR_COUNT, _WHITENED_CLUSTER_COUNTS),
    ):
        if leaves.max() < MAX_LEAF_COUNT:
            neighbours = view.neighbours.rows[:, :neighbour_count]
            hierarchy = build_link_hierarchy(view.points, neighbours, leaves)
            counts = [cluster_count] if cluster_count else hierarchy.select_counts(grid, 3)
            yield from map(hierarchy.cut, counts)
