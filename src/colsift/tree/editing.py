"""Change a tree so that a merged or a divided partition is one of its levels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from colsift.clustering.scorer import Scorer
from colsift.tree.model import ClusterTree, Level, Merge, is_same_partition
from colsift.tree.router import Router, Split
from colsift.utils.arrays import Ints, Mask


def join_clusters(tree: ClusterTree, cluster_count: int, leaves: Sequence[int]) -> ClusterTree:
    """Join the clusters of ``leaves`` right above the level ``cluster_count``.

    Finer levels stay as they are. A coarser one is suggested only if it is still a level.
    """
    position = tree.leaf_count - cluster_count
    joins = [(leaves[0], leaf) for leaf in leaves[1:]]
    merges = [*tree.merges[:position], *joins, *tree.merges[position:]]
    joined = replace(tree, merges=_drop_redundant_merges(tree.leaf_count, merges))
    counts = (k for k in tree.suggested_counts if is_same_partition(tree.cut(k), joined.cut(k)))
    return replace(joined, suggested_counts=tuple(counts))


def graft_subtree(
    tree: ClusterTree, cluster_count: int, is_replaced: Mask, subtree: ClusterTree
) -> ClusterTree:
    """Replace the leaves of one cluster of the level ``cluster_count`` by those of ``subtree``.

    The other leaves come first, in their order. The result has no statistics.
    """
    offset, child_count = int((~is_replaced).sum()), subtree.suggested_counts[0]
    # What referred to a replaced leaf now refers to the subtree's first, in its largest cluster.
    new_leaves = np.where(is_replaced, offset, np.cumsum(~is_replaced) - 1).tolist()
    old = [(new_leaves[first], new_leaves[second]) for first, second in tree.merges]
    new = [(offset + first, offset + second) for first, second in subtree.merges]
    old_end, new_end = tree.leaf_count - cluster_count, subtree.leaf_count - child_count
    merges = [*_interleave(old[:old_end], new[:new_end]), *new[new_end:], *old[old_end:]]
    gaps = [
        *(g._replace(source=new_leaves[g.source], target=new_leaves[g.target]) for g in tree.gaps),
        *(g._replace(source=offset + g.source, target=offset + g.target) for g in subtree.gaps),
    ]
    coarser_counts = [count for count in tree.suggested_counts if count < cluster_count]
    named_levels = (
        Level((*labels[~is_replaced].tolist(), *covering * subtree.leaf_count), level.clusters)
        for level in tree.named_levels
        for labels in [np.array(level.leaf_labels)]
        if len(covering := np.unique(labels[is_replaced]).tolist()) == 1
    )
    return replace(
        tree,
        statistics=None,
        router=_graft_router(tree.router, is_replaced, np.array(new_leaves), subtree.router),
        merges=_drop_redundant_merges(offset + subtree.leaf_count, merges),
        gaps=tuple(gap for gap in gaps if gap.source != gap.target),
        suggested_counts=(cluster_count + child_count - 1, cluster_count, *coarser_counts),
        named_levels=tuple(named_levels),
    )


def _graft_router(router: Router, is_replaced: Mask, new_leaves: Ints, nested: Router) -> Router:
    """Append the one stage of ``nested``, whose root takes the rows of the replaced leaves."""
    node_offset, leaf_offset = len(router.node_labels), int((~is_replaced).sum())
    old_leaves, (stage,) = np.array(router.node_labels), nested.stages
    is_parent = (old_leaves >= 0) & is_replaced[old_leaves]
    splits = tuple(
        Split(
            tuple(node_offset + parent for parent in parents)
            or tuple(np.flatnonzero(is_parent).tolist()),
            _shift_nodes(scorer, node_offset),
        )
        for parents, scorer in stage.splits
    )
    node_labels = np.where(is_parent | (old_leaves < 0), -1, new_leaves[old_leaves]).tolist()
    node_labels += [leaf_offset + leaf if leaf >= 0 else -1 for leaf in nested.node_labels]
    grafted = Router((*router.stages, replace(stage, splits=splits)), tuple(node_labels))
    return grafted.relabel(np.arange(max(node_labels) + 1))  # drops the replaced leaves' splits


def _shift_nodes(scorer: Scorer, offset: int) -> Scorer:
    return scorer.renumber(offset + np.arange(scorer.clusters.max() + 1))


def _interleave(*sequences: Sequence[Merge]) -> list[Merge]:
    """Merge the sequences in order of each item's relative position."""
    positioned = (
        ((index + 1) / len(merges), merge)
        for merges in sequences
        for index, merge in enumerate(merges)
    )
    return [merge for _, merge in sorted(positioned)]


def _drop_redundant_merges(leaf_count: int, merges: Iterable[Merge]) -> tuple[Merge, ...]:
    """Keep each merge whose leaves no earlier merge has connected."""
    labels, retained = np.arange(leaf_count), []
    for first, second in merges:
        if labels[first] != labels[second]:
            labels[labels == labels[second]] = labels[first]
            retained.append((first, second))
    return tuple(retained)
