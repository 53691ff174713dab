"""Attach cluster labels to the rows that they were computed for, in a file or in an AnnData."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from colsift.errors import InputError
from colsift.io.schema import make_unique_names
from colsift.io.table import Table
from colsift.results.annotation import annotate_genes
from colsift.results.selection import Selection
from colsift.tree.router import map_labels
from colsift.utils.arrays import Ints
from colsift.utils.outputs import PathLike

if TYPE_CHECKING:
    from colsift.io.writing.contents import NewColumns
    from colsift.results.clustering import Clustering

type Levels = Iterable[int] | Literal["suggested"] | None


def cut_levels(clustering: Clustering, levels: Levels) -> dict[str, Clustering]:
    """Return the clustering and its further ``levels``, by the title of their output column."""
    if isinstance(levels, str) and levels == "suggested":
        levels = clustering.suggested_n_clusters[1:]
    if levels is not None and (isinstance(levels, str) or not isinstance(levels, Iterable)):
        raise InputError(f"levels must be a list of cluster counts or 'suggested', not {levels!r}.")
    counts = () if levels is None else levels
    return {"cluster": clustering} | {f"cluster_of_{k}": clustering.cut_tree(k) for k in counts}


def make_label_columns(cuts: dict[str, Clustering], row_leaves: Ints, names: bool) -> NewColumns:
    """Give each of ``cuts`` a column of labels, and with ``names`` one of names beside it."""
    import polars as pl

    def get_columns(rows: slice) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        for title, cut in cuts.items():
            columns[title] = map_labels(cut.leaf_labels, row_leaves[rows])
            if names:  # the label -1 takes the last entry
                texts = pl.Series([*(cluster.name for cluster in cut.clusters), None])
                columns[f"{title}_name"] = texts.gather(columns[title])
        return columns

    return get_columns


def write_labelled(table: Table, get_new_columns: NewColumns, output: PathLike) -> None:
    """Write every column of ``table`` to ``output``, and the new ones.

    Their labels must come from this `Table` object, whose row order is fixed. Another one over the
    same lazy query may have another order.
    """
    from colsift.io.writing import write_table

    write_table(table, np.arange(len(table.schema.names)), output, get_new_columns)


def describe_renamed_labels(table: Table) -> list[str]:
    """Return a note if `write_labelled` can't use the name ``cluster``, which the table has."""
    name = make_unique_names([*table.schema.names, "cluster"])[-1]
    note = f"The table already has a column 'cluster', so the new labels are in {name!r}."
    return [] if name == "cluster" else [note]


def annotate_cells(adata: Any, selection: Selection, labels: Any, key_added: str) -> None:
    """Store ``labels`` in ``adata.obs[key_added]`` and the selection in ``adata.var``."""
    from colsift.io.pandas_frames import to_label_categories

    column = to_label_categories(labels)
    if key_added in adata.obs and not column.equals(adata.obs[key_added].array):
        raise InputError(
            f"obs[{key_added!r}] exists with other values, which would be lost. "
            "Pass another name as key_added, or delete that column."
        )
    annotate_genes(adata, selection)
    adata.obs[key_added] = column
