"""The methods of `Clustering` that return another partition of its tree."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from colsift.errors import InputError
from colsift.io.read_options import ReadOptions
from colsift.tree.description import describe_level
from colsift.tree.editing import join_clusters
from colsift.tree.model import (
    MAX_SUGGESTED_LEVELS,
    ClusterTree,
    Level,
    is_same_partition,
    number_by_size,
)
from colsift.tree.notes import describe_separation, drop_level_notes
from colsift.utils.arrays import Ints

if TYPE_CHECKING:
    from colsift.results.clustering import Clustering

#: Imported by name on first use: it fits new clusters, and so is in a higher layer.
_SPLIT_FUNCTION = "colsift.pipeline.splitting:run_split"


class LevelsMixin:
    """Each method leaves the clustering unchanged, and returns a new one."""

    @property
    def _clustering(self) -> Clustering:
        return cast("Clustering", self)

    @property
    def suggested_n_clusters(self) -> list[int]:
        """Up to three levels for `cut_tree` that are good and differ. The first is `n_clusters`."""
        clustering = self._clustering
        current = clustering.n_clusters, count_filled_clusters(clustering)
        others = (count for count in clustering.tree.suggested_counts if count not in current)
        return [clustering.n_clusters, *others][:MAX_SUGGESTED_LEVELS]

    def cut_tree(self, n_clusters: int) -> Clustering:
        """Return a coarser or finer level of the tree. Levels are nested, and need no data.

        Parameters
        ----------
        n_clusters : int
            From 1 to the tree's number of leaves, which is at least 30 if the rows allow.

        Returns
        -------
        Clustering
            Its clusters are numbered from the largest. It has `labels` if this one has.

        Raises
        ------
        InputError
            If the tree has no such level.

        Examples
        --------
        >>> import colsift
        >>> from sklearn.datasets import load_wine
        >>> clustering = colsift.cluster(load_wine().data, n_clusters=3)
        >>> sorted(set(clustering.cut_tree(5).labels.tolist()))
        [0, 1, 2, 3, 4]
        """
        clustering, tree = self._clustering, self._clustering.tree
        current = clustering.n_clusters, count_filled_clusters(clustering)
        if _is_integer(n_clusters) and n_clusters in current:
            return clustering
        if tree.statistics is None:
            raise InputError(
                f"This clustering was saved without a tree, so its only level is "
                f"{clustering.n_clusters}, not {n_clusters!r}. Fit it again to get the others."
            )
        if not (_is_integer(n_clusters) and 1 <= n_clusters <= tree.leaf_count):
            raise InputError(
                f"The tree has no level of {n_clusters!r} clusters. "
                f"Choose a whole number from 1 to {tree.leaf_count}."
            )
        leaf_labels = tree.cut(n_clusters)
        for level in tree.named_levels:
            if is_same_partition(level.leaf_labels, leaf_labels):
                names = dict(enumerate(cluster.name for cluster in level.clusters))
                return derive_clustering(clustering, tree, level.leaf_labels, names)
        leaf_labels = number_by_size(leaf_labels, tree.statistics.weights)
        return derive_clustering(clustering, tree, leaf_labels, {})

    def merge_clusters(self, clusters: Iterable[int | str]) -> Clustering:
        """Join two or more clusters. The others keep their rows and names.

        The union gets the lowest of their numbers, and higher numbers move down to close the gaps.

        Parameters
        ----------
        clusters : list of int or str
            The clusters' numbers or names.

        Returns
        -------
        Clustering

        Raises
        ------
        InputError
            If a cluster doesn't exist, or fewer than two are given.
        """
        clustering = self._clustering
        is_list = isinstance(clusters, Iterable) and not isinstance(clusters, str)
        labels = sorted({find_cluster(clustering, key) for key in clusters}) if is_list else []
        if len(labels) < 2:
            raise InputError(f"Give a list of two or more clusters to merge, not {clusters!r}.")
        clustering.tree.get_statistics()  # a version 1 file has none
        leaves = [clustering.leaf_labels.index(label) for label in labels]
        tree = join_clusters(clustering.tree, count_filled_clusters(clustering), leaves)
        joined = np.where(
            np.isin(clustering.leaf_labels, labels), labels[0], clustering.leaf_labels
        )
        old_labels, leaf_labels = np.unique_inverse(joined)
        names = {
            label: clustering.clusters[old_label].name
            for label, old_label in enumerate(old_labels.tolist())
            if old_label != labels[0]
        }
        return record_level(derive_clustering(clustering, tree, leaf_labels, names))

    def rename_clusters(self, names: Mapping[Any, str]) -> Clustering:
        """Set the names of some clusters. They are saved, and hold at every level of the tree.

        Parameters
        ----------
        names : dict
            The new name for each cluster's number or present name.

        Returns
        -------
        Clustering

        Raises
        ------
        InputError
            If a cluster doesn't exist, or a name is empty or that of another cluster.
        """
        clustering = self._clustering
        if not isinstance(names, Mapping):
            raise InputError(f"names must be a dict such as {{0: 'Savers'}}, not {names!r}.")
        clusters, renamed = list(clustering.clusters), []
        for key, name in names.items():
            renamed.append(label := find_cluster(clustering, key))
            if not isinstance(name, str) or not name.strip():
                raise InputError(f"The name of cluster {label} must be some text, not {name!r}.")
            clusters[label] = clusters[label]._replace(name=name)
        for label in renamed:
            name = clusters[label].name
            if len(same := [i for i, cluster in enumerate(clusters) if cluster.name == name]) > 1:
                raise InputError(f"Clusters {same[0]} and {same[1]} can't both be named {name!r}.")
        return record_level(replace(clustering, clusters=tuple(clusters)))

    def split_cluster(
        self,
        data: Any,
        cluster: int | str,
        *,
        n_clusters: int | None = None,
        batch: Any = None,
        layer: str | None = None,
        read: ReadOptions | None = None,
        **arguments: Any,
    ) -> Clustering:
        """Select columns again among the rows of one cluster, and divide it on those.

        Its largest part keeps its number, and the other parts get the next free ones. The other
        clusters keep their rows, numbers and names.

        Parameters
        ----------
        data : array, sparse matrix, frame, AnnData or path
            The table that was clustered, with its rows in any order.
        cluster : int or str
            The cluster's number or name.
        n_clusters : int, optional
            The number of parts. By default colsift decides, and makes at least two.
        batch, layer, read
            As in `predict`.
        **arguments
            Arguments of `colsift.cluster`, such as ``only`` or ``min_cluster_size``. The fit's
            own apply by default, except ``n_features``, ``keep`` and ``min_cluster_size``.

        Returns
        -------
        Clustering
            It has `labels`, for the rows of ``data``.

        Raises
        ------
        InputError
            If the cluster doesn't exist or can't be divided, or ``data`` is another table.
        """
        clustering = self._clustering
        label = find_cluster(clustering, cluster)
        if n_clusters is not None and not (_is_integer(n_clusters) and n_clusters >= 2):
            raise InputError(f"A cluster is divided into 2 or more parts, not {n_clusters!r}.")
        table = clustering.selection.open_table(data, read, layer)
        run_split = resolve_name(_SPLIT_FUNCTION)
        return cast("Clustering", run_split(clustering, table, label, n_clusters, batch, arguments))


def derive_clustering(
    clustering: Clustering,
    tree: ClusterTree,
    leaf_labels: Sequence[int] | Ints,
    names: Mapping[int, str],
) -> Clustering:
    """Return ``clustering`` with another partition. Clusters not in ``names`` get a name."""
    labels = tuple(map(int, leaf_labels))
    clusters, traits = describe_level(tree, labels, names)
    has_structure = clustering.has_structure or any(cluster.is_apart for cluster in clusters)
    notes = (
        *describe_separation(clusters, has_structure),
        *drop_level_notes(clustering.notes, clustering.clusters, clustering.has_structure),
    )
    return replace(
        clustering,
        clusters=clusters,
        has_structure=has_structure,
        traits=traits,
        notes=notes,
        label_scores=None,
        matches=None,
        tree=tree,
        leaf_labels=labels,
    )


def record_level(clustering: Clustering) -> Clustering:
    """Store the numbers and names in the tree, so that other levels and later cuts have them."""
    level = Level(clustering.leaf_labels, clustering.clusters)
    return replace(clustering, tree=clustering.tree.add_named_level(level))


def count_filled_clusters(clustering: Clustering) -> int:
    """Count the clusters that have leaves. One that is gone since a reference has none."""
    return len(set(clustering.leaf_labels))


def find_cluster(clustering: Clustering, key: Any) -> int:
    """Return the label of the cluster with the number or name ``key``."""
    labels = sorted(set(clustering.leaf_labels))
    for label in labels:
        if key == (label if _is_integer(key) else clustering.clusters[label].name):
            return label
    is_range = len(labels) == clustering.n_clusters
    valid = f"from 0 to {labels[-1]}" if is_range else f"among {', '.join(map(str, labels))}"
    raise InputError(f"There is no cluster {key!r}. Give a cluster's name, or a number {valid}.")


def _is_integer(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
