"""The result of `colsift.cluster`."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from colsift.clustering.records import Cluster
from colsift.export.clustering_file import serialize_clustering, serialize_trait
from colsift.export.plain import to_json
from colsift.inspection.profiles import Trait
from colsift.io.read_options import ReadOptions
from colsift.preprocessing.encoding import Encoding
from colsift.results.annotation import check_anndata
from colsift.results.explanation import ExplanationMixin
from colsift.results.labelling import (
    Levels,
    annotate_cells,
    cut_levels,
    make_label_columns,
    write_labelled,
)
from colsift.results.levels import LevelsMixin
from colsift.results.scoring import ScoringMixin, add_score_columns, predict_table
from colsift.results.selection import Selection
from colsift.results.views import Viewable
from colsift.tree.matching import Match
from colsift.tree.model import ClusterTree
from colsift.tree.router import Router, map_labels
from colsift.utils.arrays import Ints
from colsift.utils.outputs import SAVED_RESULT, write_atomically

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, repr=False)
class Clustering(ExplanationMixin, LevelsMixin, ScoringMixin, Viewable):
    """The clusters of a table, and the model that assigns any row to one of them.

    Attributes
    ----------
    labels : array of shape (n_rows,) or None
        Each row's cluster, 0 for the largest, or -1 if it has no usable cell. A saved file holds
        nothing about single rows, so after `colsift.load` this is None; use `predict`.
    clusters : tuple of Cluster
        For each label: name, size, share, separation, nearest, is_apart and stability.
    has_structure : bool
        Whether density gaps separate the rows. If not, the clusters are slices of one population.
    selection : Selection
        The columns that the clusters were found on, and why.
    model : str
        The algorithm that found them.
    notes : tuple of str
        Warnings and remarks about the clusters. Those about the columns are in `selection`.
    label_scores : dict or None
        With a label: the ``nmi``, ``ari`` and ``purity`` of the clusters against it.
    parameters : dict
        The arguments of `colsift.cluster` that are not in ``selection.parameters``.
    matches : tuple of Match or None
        With a reference: each number's ``cluster``, ``status`` and ``overlap``. The status is
        same, moved, new or gone.
    """

    clusters: tuple[Cluster, ...]
    has_structure: bool
    selection: Selection
    model: str
    notes: tuple[str, ...]
    label_scores: dict[str, float] | None
    parameters: dict[str, Any]
    traits: tuple[Trait, ...]
    tree: ClusterTree
    #: The cluster of each leaf of `tree`.
    leaf_labels: tuple[int, ...]
    matches: tuple[Match, ...] | None = None
    #: The leaf of each fitted row, or -1. None after `colsift.load`.
    row_leaves: Ints | None = field(default=None, compare=False)

    @cached_property
    def labels(self) -> Ints | None:
        return None if self.row_leaves is None else map_labels(self.leaf_labels, self.row_leaves)

    @cached_property
    def router(self) -> Router:
        """The model that gives `labels`, with only the splits of `tree` that this level needs."""
        return self.tree.router.relabel(self.leaf_labels)

    @property
    def encoding(self) -> Encoding:
        """The encoding of the columns that the fit kept."""
        return self.tree.router.stages[0].encoding

    @property
    def n_clusters(self) -> int:
        return len(self.clusters)

    def profile(
        self,
        data: Any = None,
        *,
        sample_weight: Any = None,
        batch: Any = None,
        layer: str | None = None,
        read: ReadOptions | None = None,
        check: bool = True,
    ) -> pl.DataFrame:
        """Compare each cluster with the whole table, in the original units and levels.

        Parameters
        ----------
        data : array, sparse matrix, frame, AnnData or path, optional
            Label this table, and profile all of its columns, kept or not. Counts also get
            ``expressed`` and ``overall_expressed``, the shares of rows in which they are above 0.
        sample_weight : column or array of shape (n_rows,), optional
            The weights of ``data``. By default the column of the fit, if ``data`` has it.
        batch, layer, read, check
            As in `predict`.

        Returns
        -------
        polars.DataFrame
            A row for each cluster and kept number, or level of a category, with the most
            distinctive first and at most 50 columns to a cluster. ``value`` is the cluster's mean,
            or its share of the level; ``overall`` is the whole table's; and ``effect`` is their
            difference in standard deviations. Means are of all rows with that label.
        """
        if data is not None:
            table = self.selection.open_table(data, read, layer)
            return self._measure_table(table, sample_weight, batch, check).to_frame()
        import polars as pl

        schema = {
            "cluster": pl.Int64,
            "name": pl.String,
            "size": pl.Int64,
            "column": pl.String,
            "level": pl.String,
            "value": pl.Float64,
            "overall": pl.Float64,
            "effect": pl.Float64,
        }
        summaries = [{"name": cluster.name, "size": cluster.size} for cluster in self.clusters]
        records = [{**serialize_trait(trait), **summaries[trait.cluster]} for trait in self.traits]
        return pl.DataFrame(records, schema)

    def predict(
        self,
        data: Any,
        *,
        batch: Any = None,
        layer: str | None = None,
        read: ReadOptions | None = None,
        check: bool = True,
    ) -> Ints:
        """Assign a cluster to each row of a table that has the kept columns, in any order.

        A row is scored on its non-missing cells. An unseen level counts as a rare one.

        Parameters
        ----------
        data, batch, layer, read
            As in `Selection.encode`.
        check : bool
            Warn if a column's unit or levels seem to have changed, or if many rows fit no cluster.

        Returns
        -------
        array of shape (n_rows,)
            -1 for a row without a usable cell.

        Raises
        ------
        InputError
            If a kept column is absent. With ``check`` and 20 rows or more, also if one is empty,
            or if most of them are unusable.
        """
        table = self.selection.open_table(data, read, layer)
        return predict_table(self, table, batch, check).labels

    def apply(
        self,
        data: Any,
        output: str | os.PathLike[str],
        *,
        levels: Levels = None,
        names: bool = False,
        probabilities: bool = False,
        outlier_scores: bool = False,
        batch: Any = None,
        layer: str | None = None,
        read: ReadOptions | None = None,
        check: bool = True,
    ) -> None:
        """Write every column of a table, and one more, ``cluster``, a batch of rows at a time.

        Parameters
        ----------
        output : path
            A CSV, TSV, Parquet, xlsx or h5ad file.
        levels : list of int or "suggested", optional
            Also write these levels of the tree, as columns such as ``cluster_of_5``.
        names : bool
            Also write the clusters' names, as ``cluster_name`` and so on.
        probabilities : bool
            Also write `predict_proba`, as ``probability_0``, ``probability_1`` and so on.
        outlier_scores : bool
            Also write `score_outliers`, as ``outlier_score``.
        data, batch, layer, read, check
            As in `predict`.
        """
        table = self.selection.open_table(data, read, layer)
        cuts = cut_levels(self, levels)
        finest = max(cuts.values(), key=lambda cut: len(set(cut.leaf_labels)))
        # Levels are nested, so any one leaf of a row's finest cluster gives its label in each.
        labels, first_leaves = np.unique(finest.leaf_labels, return_index=True)
        leaf_by_label = np.zeros(finest.n_clusters, dtype=np.intp)
        leaf_by_label[labels] = first_leaves
        row_leaves = map_labels(leaf_by_label, finest.predict(table, batch=batch, check=check))
        columns = make_label_columns(cuts, row_leaves, names)
        columns = add_score_columns(columns, self, table, batch, probabilities, outlier_scores)
        write_labelled(table, columns, output)

    def annotate(self, adata: Any, *, key_added: str = "cluster", batch: Any = None) -> None:
        """Write ``obs[key_added]``, and mark the kept genes as `Selection.annotate` does.

        Parameters
        ----------
        adata : AnnData
            It is changed in place. Its cells are labelled by `predict`, so they may be other ones.
        key_added : str
            The name of the new column. An existing column with other values is an error.
        batch : column or array of shape (n_rows,), optional
            As in `predict`. It is needed if the clustering was given a batch for each row.
        """
        check_anndata(adata)
        annotate_cells(adata, self.selection, self.predict(adata, batch=batch), key_added)

    def to_dict(self) -> dict[str, Any]:
        """Return the content of the saved file, as plain JSON values. It omits `labels`."""
        return dict(serialize_clustering(self))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON, which `colsift.load` opens in this and every later release."""
        with write_atomically(path, SAVED_RESULT) as temporary_path:
            temporary_path.write_text(to_json(self.to_dict()), encoding="utf-8")
