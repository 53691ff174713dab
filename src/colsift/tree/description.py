"""Describe the clusters of one level from the tree alone."""

from collections.abc import Mapping, Sequence

import numpy as np

from colsift.clustering.records import Cluster
from colsift.inspection.names import name_clusters
from colsift.inspection.profiles import Profile, Trait
from colsift.tree.model import ClusterTree, Gap

_NO_GAP = Gap(-1, -1, 0.0, is_significant=False)


def describe_level(
    tree: ClusterTree, leaf_labels: Sequence[int], fixed_names: Mapping[int, str] = {}
) -> tuple[tuple[Cluster, ...], tuple[Trait, ...]]:
    """Return the clusters and the traits of a partition of the leaves. It keeps ``fixed_names``."""
    cluster_count = max(leaf_labels) + 1
    totals = tree.get_statistics().aggregate(tuple(leaf_labels), cluster_count)
    profile, known = Profile.from_statistics(totals), _find_named_clusters(tree, leaf_labels)
    taken = set(fixed_names.values())
    inherited = {label: old.name for label, old in known.items() if old.name not in taken}
    names = name_clusters(profile, inherited | dict(fixed_names))
    gaps, shares = _find_shallowest_gaps(tree, leaf_labels), totals.weights / totals.weights.sum()
    clusters = []
    for label, name in enumerate(names):
        gap = gaps.get(label, _NO_GAP)
        clusters.append(
            Cluster(
                name=name,
                size=int(totals.row_counts[label]),
                separation=gap.z_score,
                nearest=None if gap is _NO_GAP else leaf_labels[gap.target],
                is_apart=gap.is_significant,
                stability=known[label].stability if label in known else None,
                share=float(shares[label]),
            )
        )
    return tuple(clusters), tuple(t for t in profile.list_traits() if clusters[t.cluster].size)


def _find_shallowest_gaps(tree: ClusterTree, leaf_labels: Sequence[int]) -> dict[int, Gap]:
    """Return, by cluster, the gap of lowest z-score that leads out of it."""
    gaps: dict[int, Gap] = {}
    for gap in sorted(tree.gaps, key=lambda gap: (gap.is_significant, gap.z_score)):
        if leaf_labels[gap.source] != leaf_labels[gap.target]:
            gaps.setdefault(leaf_labels[gap.source], gap)
    return gaps


def _find_named_clusters(tree: ClusterTree, leaf_labels: Sequence[int]) -> dict[int, Cluster]:
    """Return, by label, the latest named cluster with the same leaves, unless its name is taken."""
    labels, known = np.asarray(leaf_labels), dict[int, Cluster]()
    leaf_counts, used_names = np.bincount(labels), set[str]()
    for level in reversed(tree.named_levels):
        named_counts = np.bincount(level.leaf_labels)
        pairs, counts = np.unique(
            np.column_stack([labels, level.leaf_labels]), axis=0, return_counts=True
        )
        for (label, named_label), count in zip(pairs.tolist(), counts, strict=True):
            cluster = level.clusters[named_label]
            is_equal = count == leaf_counts[label] == named_counts[named_label]
            if is_equal and label not in known and cluster.name not in used_names:
                known[label] = cluster
                used_names.add(cluster.name)
    return known
