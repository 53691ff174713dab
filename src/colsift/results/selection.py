"""The result of `colsift.select`."""

import os
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from colsift.config import ColumnKeys
from colsift.errors import InputError
from colsift.export.plain import to_json
from colsift.export.selection_file import serialize_column, serialize_selection
from colsift.io.containers import is_path, open_table, subset_container
from colsift.io.read_options import ReadOptions
from colsift.io.schema import Schema
from colsift.io.table import Table
from colsift.preprocessing.encoder import EncodedBlock, fold_encoded, list_features
from colsift.preprocessing.encoding import Encoding
from colsift.preprocessing.reasons import Column
from colsift.preprocessing.roles import find_columns
from colsift.results import column_lookup
from colsift.results.annotation import annotate_genes
from colsift.results.views import Viewable
from colsift.utils.arrays import Floats, Mergeable
from colsift.utils.memory import require_memory
from colsift.utils.outputs import SAVED_RESULT, write_atomically

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, repr=False)
class Selection(Viewable):
    """Which columns to keep, and why. It holds none of the table's rows.

    Attributes
    ----------
    method : str
    parameters : dict
        The arguments of `colsift.select` that repeat the run, defaults included.
    n_rows : int
    named : bool
        False where the input had no column names, and ``x0, x1, …`` were generated.
    indices : list of int
        Positions of the kept columns in the input, in the order picked.
    columns : tuple of Column
        A record per input column: name, kept, score, reason, partner, correlation, kind.
    has_structure : bool or None
        Whether the table has clusters; None where the method doesn't test for them.
    curve : tuple of float
        The curve that determined the column count: the objective of ``structure`` with 1, 2, …
        columns, or the variance that 1, 2, … principal components retain.
    notes : tuple of str
        Warnings and remarks about this run.
    details : dict
        Findings particular to the method, such as ``winner`` and ``margin`` for ``fselect``.
    label_scores : dict or None
        With a label: how well clusters agree with it, on the kept and on all columns.
    evidence : dict or None
        With ``evidence=True``: how well the kept columns recover the table's clusters, beside all
        columns and random ones, and how often each is picked again on half of the rows.
    kept_keys : tuple or None
        The value of `kept` for a frame whose column keys are not strings, such as integers.
    encoding : Encoding or None
        What `encode` does to each kept column. None in a selection file of version 1.
    """

    method: str
    parameters: dict[str, Any]
    n_rows: int
    named: bool
    indices: list[int]
    columns: tuple[Column, ...]
    has_structure: bool | None = None
    curve: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    label_scores: dict[str, Any] | None = None
    evidence: dict[str, Any] | None = None
    kept_keys: tuple[Any, ...] | None = None
    encoding: Encoding | None = None

    @property
    def kept(self) -> list[Any]:
        """The keys of the kept columns in the order picked, so that ``frame[kept]`` works."""
        return self.kept_names if self.kept_keys is None else list(self.kept_keys)

    @property
    def kept_names(self) -> list[str]:
        """As `kept`, but always as strings."""
        return [self.columns[index].name for index in self.indices]

    def apply(
        self,
        data: Any,
        output: str | os.PathLike[str] | None = None,
        *,
        keep: ColumnKeys = None,
        layer: str | None = None,
        read: ReadOptions | None = None,
    ) -> Any:
        """Take the kept columns of a table, in its order, with their values unchanged.

        Columns are found by name, or by position where either table has no names.

        Parameters
        ----------
        data : array, sparse matrix, frame, AnnData or path
        output : path, optional
            Write them to this CSV, TSV, Parquet, xlsx or h5ad file, a batch at a time, after the
            table's row names or index.
        keep : column or list of columns, optional
            More columns to take, such as an ID.
        layer : str, optional
            Take the values from this layer of an AnnData, or from ``"raw"``.
        read : ReadOptions, optional
            How to read ``data``, if it is a path.

        Returns
        -------
        The same kind of container with the same types; a polars frame for a path; None with
        ``output``.
        """
        table = open_table(data, read, layer, warn_skipped=True)
        schema = table.schema
        indices = self.find_positions(schema, keep)
        if output is not None:
            from colsift.io.writing import write_table

            write_table(table, np.array(indices), output)
            return None
        if is_path(data):
            return subset_container(table, indices)
        # Indices from n_columns on are the frame's index or obs, which a container retains anyway.
        data_indices = [index for index in indices if index < schema.n_columns]
        return subset_container(data, data_indices, layer)

    def encode(
        self,
        data: Any,
        *,
        batch: Any = None,
        layer: str | None = None,
        read: ReadOptions | None = None,
    ) -> Floats:
        """Encode the kept columns as the method did: floats without NaN, ready for k-means.

        A number becomes a z-score, on a log scale if it is skewed. A category becomes one centred
        feature for each level, with a total variance of 1. A missing cell becomes 0, and so does
        an unseen level unless rare levels were pooled. `feature_names` names the features.

        Parameters
        ----------
        data : array, sparse matrix, frame, AnnData or path
            Any table with the kept columns. Counts need the others too, for each row's total.
        batch : column or array of shape (n_rows,), optional
            By default the column that the selection was given.
        layer, read
            As in `apply`.

        Returns
        -------
        array of shape (n_rows, n_features)

        Raises
        ------
        InputError
            If a kept column is absent, or empty in a table of 20 rows or more.
        """
        table = self.open_table(data, read, layer)
        require_memory(
            16 * table.n_rows * len(self.feature_names),  # float64 blocks, and their stacked copy
            f"Encoding {table.n_rows:,} rows",
            "Encode them a part at a time.",
        )
        return np.vstack(self.map_encoded(table, self._fitted_encoding, batch, _to_imputed_rows))

    @property
    def feature_names(self) -> list[str]:
        """The columns of `encode`: the numbers in the table's order, then ``column=level``."""
        return [
            name for variable in self._fitted_encoding.variables for name in variable.feature_names
        ]

    @property
    def has_external_weights(self) -> bool:
        """Whether ``sample_weight`` was given as values, which a result doesn't store."""
        return self.parameters.get("sample_weight", "") is None

    @property
    def _fitted_encoding(self) -> Encoding:
        if self.encoding is None:
            raise InputError(
                "This selection was saved without an encoding. Select again to get one."
            )
        return self.encoding

    def open_table(
        self, data: Any, read: ReadOptions | None, layer: str | None, warn_skipped: bool = True
    ) -> Table:
        """Open ``data`` for prediction. AnnData defaults to the layer that was selected on."""
        return open_table(data, read, layer, self.parameters.get("layer"), warn_skipped)

    def map_encoded(
        self, table: Table, encoding: Encoding, batch: Any, function: Callable[[Floats], Any]
    ) -> list[Any]:
        """Call ``function`` on each encoded block (features × rows, NaN for missing cells)."""
        blocks = self.fold_encoded(table, encoding, batch, partial(list_features, function))
        return list(blocks.items)

    def fold_encoded[Summary: Mergeable](
        self,
        table: Table,
        encoding: Encoding,
        batch: Any,
        summarise: Callable[[EncodedBlock], Summary],
        validate: bool = True,
    ) -> Summary:
        """Merge the summaries of all encoded blocks, in row order."""
        schema = table.schema
        if schema.coded:  # they can be read as numbers, if that is how they were fitted
            table = copy(table)
            is_coded = np.isin(np.arange(len(schema.names)), schema.coded)
            table.schema = replace(schema, numeric=schema.numeric | is_coded)
        index_by_name = column_lookup.locate_encoded_columns(self, encoding, schema)
        has_counts = encoding.count_normaliser is not None
        count_indices = self.find_count_positions(schema) if has_counts else []
        batches = column_lookup.read_batch_labels(self, table, batch) if encoding.batches else None
        if not table.n_rows:
            raise InputError("The table has no rows.")
        count_positions = np.array(count_indices, np.intp)
        return fold_encoded(
            table, encoding, index_by_name, count_positions, batches, summarise, validate
        )

    def annotate(self, adata: Any) -> None:
        """Mark the kept genes in ``adata.var``, where scanpy's PCA looks for them.

        It writes ``highly_variable``, ``highly_variable_rank`` (0 for the first pick),
        ``colsift_score`` and ``colsift_reason``.

        Parameters
        ----------
        adata : AnnData
            It is changed in place. Genes are found by name.
        """
        annotate_genes(adata, self)

    def find_positions(self, schema: Schema, keep: ColumnKeys = None) -> list[int]:
        """Return the indices in ``schema`` of the columns that `apply` takes, ascending."""
        return sorted(
            {
                *column_lookup.find_column_indices(self, self.kept_names, schema),
                *column_lookup.find_carried_indices(self, schema),
                *find_columns(schema, keep),
            }
        )

    def find_count_positions(self, schema: Schema) -> list[int]:
        """Return the indices in ``schema`` of the count columns that sum to each row's total."""
        return column_lookup.find_count_indices(self, schema)

    def to_dict(self) -> dict[str, Any]:
        """Return the content of the saved file, as plain JSON values."""
        return dict(serialize_selection(self))

    def to_frame(self) -> pl.DataFrame:
        """`columns` as a polars frame; call ``.to_pandas()`` on it for pandas."""
        import polars as pl

        schema = {
            "name": pl.String,
            "kept": pl.Boolean,
            "score": pl.Float64,
            "reason": pl.String,
            "partner": pl.String,
            "correlation": pl.Float64,
            "kind": pl.String,
        }
        return pl.DataFrame(list(map(serialize_column, self.columns)), schema)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON, which `colsift.load` opens in this and every later release."""
        with write_atomically(path, SAVED_RESULT) as temporary_path:
            temporary_path.write_text(to_json(self.to_dict()), encoding="utf-8")


def _to_imputed_rows(features: Floats) -> Floats:
    """Transpose features × rows, and replace NaN with 0, the mean of each feature."""
    return np.nan_to_num(features, copy=False).T
