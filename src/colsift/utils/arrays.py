"""Array type aliases, and operations that accept both dense and sparse matrices."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import reduce
from typing import Any, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.intp]
type Mask = NDArray[np.bool_]
#: Rows × columns of any numeric type: a NumPy array or a SciPy sparse array. NaN is missing.
type Matrix = Any


class Mergeable(Protocol):
    """A summary of a range of rows, which can be merged with the summary of the next range."""

    def merge(self, other: Self) -> Self: ...


class ArrayRecord:
    """A base for dataclasses with ``eq=False``, which compares their array fields by value."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            _are_equal(getattr(self, field.name), getattr(other, field.name))
            for field in fields(cast("Any", self))
        )


def _are_equal(first: Any, second: Any) -> bool:
    if isinstance(first, tuple):
        return len(first) == len(second) and all(map(_are_equal, first, second, strict=True))
    return np.array_equal(first, second)


def round_to_half(values: Floats) -> Floats:
    """Round to half precision, which compresses well in a saved file, and drop the sign of 0."""
    return values.astype(np.float16).astype(np.float64) + 0


def merge_all[Summary: Mergeable](summaries: Iterable[Summary]) -> Summary:
    return reduce(lambda first, second: first.merge(second), summaries)


def is_sparse(matrix: Matrix) -> bool:
    return not isinstance(matrix, np.ndarray)


def to_dense(matrix: Matrix) -> Floats:
    """Return the matrix as a dense float64 array, without a copy if it already is one."""
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, dtype=np.float64)


def fill_missing_with_zero(values: Floats) -> Floats:
    """Replace NaN with 0 in place. `numpy.nan_to_num` also scans for infinities, and is slower."""
    np.copyto(values, 0, where=np.isnan(values))
    return values


def has_missing(values: Floats) -> bool:
    """Return whether any cell is NaN, without allocating a mask."""
    return bool(np.isnan(values.min(initial=0)))


def slice_rows(matrix: Matrix, rows: slice) -> Matrix:
    """Return ``matrix[rows]``. For CSR too it is a view, whereas SciPy's slice is a copy."""
    if not is_sparse(matrix) or matrix.format != "csr":
        return matrix[rows]
    offsets = matrix.indptr[rows.start : rows.stop + 1]
    cells = slice(offsets[0], offsets[-1])
    # The constructor would copy these views.
    view = type(matrix)((len(offsets) - 1, matrix.shape[1]), dtype=matrix.dtype)
    view.data, view.indices = matrix.data[cells], matrix.indices[cells]
    view.indptr = offsets - offsets[0]
    return view


def sum_rows(matrix: Floats) -> Floats:
    """Return the sum of each row. A dot product is several times faster than ``sum(axis=1)``."""
    sums: Floats = np.vecdot(matrix, np.ones(matrix.shape[1], matrix.dtype))
    return sums


def subset_columns(matrix: Matrix, columns: Ints) -> Matrix:
    """Return the columns with these indices: a slice of the matrix if they are consecutive."""
    if len(columns) and (np.diff(columns) == 1).all():
        is_every_column = len(columns) == matrix.shape[1]
        return matrix if is_every_column else matrix[:, columns[0] : columns[-1] + 1]
    if not is_sparse(matrix) and matrix.flags.c_contiguous:
        return matrix.take(columns, axis=1)  # several times faster than indexing
    return matrix[:, columns]


def stack_rows(blocks: Sequence[Matrix]) -> Matrix:
    """Concatenate blocks of rows. The result is sparse if any block is."""
    if len(blocks) == 1:
        return blocks[0]
    if any(is_sparse(block) for block in blocks):
        from scipy import sparse

        return sparse.vstack([sparse.csr_array(block) for block in blocks], format="csr")
    return np.concatenate(blocks)


def build_membership(groups: Ints, weights: Floats, group_count: int) -> Matrix:
    """Return the sparse groups × rows matrix whose product with rows gives their weighted sums."""
    from scipy import sparse

    entries = weights, groups, np.arange(len(groups) + 1)
    return sparse.csc_array(entries, shape=(group_count, len(groups)))


def split_range(length: int, step: int) -> Iterator[slice]:
    """Split ``range(length)`` into slices of nearly equal length, at most ``step``."""
    count = -(-length // max(step, 1))  # ceiling division
    for index in range(count):
        yield slice(index * length // count, (index + 1) * length // count)
