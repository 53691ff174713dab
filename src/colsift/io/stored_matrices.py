"""A table over a matrix in an HDF5 file, which is streamed in row batches if it is large."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np

from colsift.io.matrices import MatrixTable, NumericTable, build_matrix_schema, to_canonical_csr
from colsift.io.table import BATCH_CELLS, Batch, Table
from colsift.utils.arrays import Ints, Matrix, split_range, stack_rows, subset_columns
from colsift.utils.memory import require_memory

#: Opens an HDF5 dataset, or a sparse group with ``data``, ``indices`` and ``indptr``.
type NodeOpener = Callable[[], AbstractContextManager[Any]]

#: Up to this many stored values, a matrix is loaded once instead of decompressed in every pass.
MAX_IN_MEMORY_VALUES = 2**24
#: Maximum stored values in a batch. Complete rows are read however few columns are requested.
MAX_BATCH_VALUES = 2**22


def open_stored_matrix(open_node: NodeOpener, transpose: bool = False) -> Table:
    """Stream a large row-major matrix, and load any other into memory."""
    with open_node() as node:
        layout = _MatrixLayout(node, transpose)
        if layout.n_values > MAX_IN_MEMORY_VALUES and layout.is_row_major:
            return _StreamedTable(open_node, layout)
        require_memory(
            layout.n_bytes * (1 if layout.is_row_major else 2),
            f"Holding {node.name!r}",
            "Save it with a row for each cell, dense or as CSR, which is read in batches.",
        )
        matrix = layout.read_slice(node, slice(0, layout.stored_shape[0]))
        return MatrixTable(matrix if layout.is_row_major else matrix.T)


class _MatrixLayout:
    """The shape and type of a stored matrix. ``stored_shape`` has the major axis first."""

    def __init__(self, node: Any, transpose: bool) -> None:
        self.is_sparse = not hasattr(node, "dtype")
        values = node["data"] if self.is_sparse else node
        self.dtype = values.dtype.newbyteorder("=")
        self.n_values: int = values.size
        self.n_bytes = self.n_values * (self.dtype.itemsize + 4 * self.is_sparse)
        shape, is_csc = _read_sparse_layout(node) if self.is_sparse else (node.shape, False)
        self.stored_shape = shape[::-1] if is_csc else shape
        self.shape = shape[::-1] if transpose else shape
        self.is_row_major = is_csc == transpose
        if len(shape) != 2 or (self.is_sparse and len(node["indptr"]) != self.stored_shape[0] + 1):
            raise ValueError("the matrix is not two-dimensional, or indptr doesn't match its shape")

    def read_slice(self, node: Any, major_slice: slice) -> Matrix:
        """Read a range of the major axis, as rows."""
        if not self.is_sparse:
            return node[major_slice].astype(self.dtype, copy=False)
        from scipy import sparse

        indptr = node["indptr"][major_slice.start : major_slice.stop + 1]
        entries = slice(int(indptr[0]), int(indptr[-1]))
        values = node["data"][entries].astype(self.dtype, copy=False)
        matrix = sparse.csr_array(
            (values, node["indices"][entries], indptr - indptr[0]),
            shape=(len(indptr) - 1, self.stored_shape[1]),
        )
        # SciPy doesn't check bounds, so an index out of range would crash the process.
        matrix.check_format(full_check=True)
        return to_canonical_csr(matrix)


def _read_sparse_layout(node: Any) -> tuple[tuple[int, ...], bool]:
    """Return the shape of a sparse group, and whether it is CSC."""
    if "shape" in node:  # Cell Ranger's layout
        return tuple(map(int, node["shape"])), True
    is_csc = {"csr_matrix": False, "csc_matrix": True}[node.attrs["encoding-type"]]
    return tuple(map(int, node.attrs["shape"])), is_csc


class _StreamedTable(NumericTable):
    def __init__(self, open_node: NodeOpener, layout: _MatrixLayout) -> None:
        self.schema = build_matrix_schema(layout)
        self.n_rows = layout.shape[0]
        self._open_node, self._layout = open_node, layout

    def get_batches(self, columns: Ints, batch_rows: int) -> list[Batch]:
        row_values = self._layout.n_values // self.n_rows + 1
        batch_rows = min(max(batch_rows, BATCH_CELLS // row_values), MAX_BATCH_VALUES // row_values)
        return [
            Batch(rows.start, partial(self._load_rows, rows, columns))
            for rows in split_range(self.n_rows, batch_rows)
        ]

    def _load_rows(self, rows: slice, columns: Ints) -> Matrix:
        with self._open_node() as node:
            values = subset_columns(self._layout.read_slice(node, rows), columns)
        # A view of a few columns would keep all columns of the batch in memory.
        return values if self._layout.is_sparse else np.ascontiguousarray(values)

    def to_matrix(self, columns: Ints) -> Matrix:
        require_memory(
            2 * self._layout.n_bytes * len(columns) / self._layout.shape[1],
            f"Holding {self.n_rows:,} rows of {len(columns):,} columns",
            "Write them to a file, or use the method 'structure', which needs only a sample.",
        )
        return stack_rows([batch.load() for batch in self.get_batches(columns, 1)])
