"""A table over a NumPy array or a SciPy sparse matrix."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from colsift.errors import InputError
from colsift.io.schema import Schema, make_default_names, make_unique_names
from colsift.io.table import BATCH_CELLS, Batch, Table
from colsift.utils.arrays import Ints, Matrix, is_sparse, slice_rows, split_range, subset_columns

if TYPE_CHECKING:
    import polars as pl


def build_matrix_schema(matrix: Matrix, names: Sequence[str] | None = None) -> Schema:
    """Describe any object that has a two-dimensional ``shape`` and a real ``dtype``."""
    if len(matrix.shape) != 2:
        raise InputError(
            f"A table has rows and columns, but this array has shape {matrix.shape}. "
            "Reshape it to one row per sample."
        )
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"The array holds {matrix.dtype} values, and real numbers are needed.")
    width = matrix.shape[1]
    return Schema(
        names=make_default_names(width) if names is None else make_unique_names(names),
        numeric=np.ones(width, dtype=bool),
        low_precision=np.full(width, matrix.dtype.kind == "f" and matrix.dtype.itemsize < 8),
        text=np.zeros(width, dtype=bool),
        boolean=np.full(width, matrix.dtype.kind == "b"),
        named=names is not None,
    )


class NumericTable(Table):
    """Base class of tables whose columns are all numeric: frames are built from the batches."""

    def iter_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        import polars as pl

        names = self.schema.get_names(columns)
        frame_rows = BATCH_CELLS // len(columns)
        for batch in self.get_batches(columns, frame_rows):
            matrix = batch.load()
            # A sparse batch may have too many rows to densify at once.
            for rows in split_range(matrix.shape[0], frame_rows):
                values = matrix[rows].toarray() if is_sparse(matrix) else matrix[rows]
                yield pl.DataFrame(values, schema=names, orient="row", nan_to_null=True)


class MatrixTable(NumericTable):
    """A dense or sparse matrix of real numbers, with optional column names."""

    def __init__(self, matrix: Matrix, names: Sequence[str] | None = None) -> None:
        self.schema = build_matrix_schema(matrix, names)
        self.n_rows = matrix.shape[0]
        self._matrix = to_canonical_csr(matrix) if is_sparse(matrix) else matrix

    def get_batches(self, columns: Ints, batch_rows: int) -> list[Batch]:
        if is_sparse(self._matrix):
            batch_rows = max(batch_rows, BATCH_CELLS * self.n_rows // (self._matrix.nnz + 1))
        return [
            Batch(rows.start, partial(self._load_rows, rows, columns))
            for rows in split_range(self.n_rows, batch_rows)
        ]

    def _load_rows(self, rows: slice, columns: Ints) -> Matrix:
        return subset_columns(slice_rows(self._matrix, rows), columns)

    def to_matrix(self, columns: Ints) -> Matrix:
        return subset_columns(self._matrix, columns)


def to_canonical_csr(matrix: Matrix) -> Matrix:
    """Convert to CSR with sorted indices and no duplicate entries."""
    from scipy import sparse

    csr = sparse.csr_array(matrix)
    if not csr.has_canonical_format:
        csr = csr.copy()  # `sum_duplicates` would modify the caller's arrays
        csr.sum_duplicates()
    return csr
