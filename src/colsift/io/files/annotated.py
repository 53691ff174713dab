"""A table of one numeric matrix and annotation columns that describe its rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from colsift.errors import InputError, format_names
from colsift.io.files.sheet_lookup import find_name
from colsift.io.matrices import MatrixTable
from colsift.io.read_options import LAYER_OPTION
from colsift.io.schema import Schema, make_unique_names
from colsift.io.table import Batch, Summarise, Table
from colsift.utils.arrays import Ints, Matrix, Mergeable

#: A column, or a function that reads it on first use.
type Annotation = pl.Series | Callable[[], pl.Series]


def choose_layer(names: Sequence[str], requested: str | None) -> str:
    """Choose an AnnData matrix: the requested one, or else ``X``, or else the only one."""
    if not names:
        raise InputError("The AnnData has no matrix: neither X, nor a layer, nor raw.")
    if requested is None and "X" not in names and len(names) > 1:
        raise InputError(
            t"The AnnData has no X. Choose from {format_names(names, 20)} with {LAYER_OPTION}."
        )
    return names[0] if requested is None else find_name("layer", names, str(requested))


def build_cell_table(
    matrix: Table,
    genes: Sequence[str],
    obs_columns: Sequence[tuple[str, Annotation]],
    matrix_columns: Ints | None = None,
) -> AnnotatedTable:
    """Join the gene columns and ``obs_columns``, the first of which holds the cell names.

    Duplicate genes are named as by AnnData's ``var_names_make_unique``: ``A``, ``A-1``.
    """
    names = [*make_unique_names(genes, "-"), *(name for name, _ in obs_columns)]
    table = AnnotatedTable(
        matrix,
        [annotation for _, annotation in obs_columns],
        names,
        annotation_indices=range(len(genes), len(names)),
        row_names=(len(genes),),
        matrix_columns=matrix_columns,
    )
    # Earlier releases named a duplicate gene "A.1".
    aliases = {
        name: index for index, name in enumerate(make_unique_names(genes)) if name != names[index]
    }
    table.schema = replace(table.schema, n_annotations=len(obs_columns), aliases=aliases)
    return table


class AnnotatedTable(Table):
    """Only the matrix columns are numeric. An annotation can be a label, or be written out.

    ``names`` covers all columns, and ``annotation_indices`` locates ``annotations`` among them.
    ``ranked`` makes the annotations candidate categories. ``matrix_columns`` restricts the table
    to those columns of the matrix.
    """

    def __init__(
        self,
        matrix: Matrix | Table,
        annotations: Sequence[Annotation],
        names: Sequence[str],
        annotation_indices: Sequence[int],
        row_names: tuple[int, ...] = (),
        ranked: bool = False,
        matrix_columns: Ints | None = None,
    ) -> None:
        self._matrix = matrix if isinstance(matrix, Table) else MatrixTable(matrix)
        self._annotations = dict(zip(annotation_indices, annotations, strict=True))
        numeric = np.ones(len(names), dtype=bool)
        numeric[list(annotation_indices)] = False
        #: The matrix column of each numeric table column.
        self._matrix_indices = np.zeros(len(names), dtype=np.intp)
        self._matrix_indices[numeric] = (
            np.arange(numeric.sum()) if matrix_columns is None else matrix_columns
        )
        self.n_rows = self._matrix.n_rows
        self.schema = Schema(
            names=make_unique_names(names),
            numeric=numeric,
            low_precision=numeric & self._matrix.schema.low_precision.any(),
            text=~numeric & ranked,
            boolean=np.zeros(len(names), dtype=bool),
            row_names=row_names,
        )

    def get_batches(self, columns: Ints, batch_rows: int) -> list[Batch]:
        return self._matrix.get_batches(self._matrix_indices[columns], batch_rows)

    def fold[S: Mergeable](self, summarise: Summarise[S], columns: Ints, min_rows: int = 1) -> S:
        return self._matrix.fold(summarise, self._matrix_indices[columns], min_rows)

    def to_matrix(self, columns: Ints) -> Matrix:
        return self._matrix.to_matrix(self._matrix_indices[columns])

    def _get_annotation(self, column: int) -> pl.Series:
        if not isinstance(annotation := self._annotations[column], pl.Series):
            annotation = self._annotations[column] = annotation()
        return annotation

    def iter_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        matrix_columns = self._matrix_indices[columns[self.schema.numeric[columns]]]
        frames = self._matrix.iter_frames(matrix_columns) if len(matrix_columns) else [None]
        start = 0
        for frame in frames:
            height = self.n_rows if frame is None else frame.height
            numeric_series = iter([] if frame is None else frame)
            yield pl.DataFrame(
                {
                    self.schema.names[column]: next(numeric_series)
                    if self.schema.numeric[column]
                    else self._get_annotation(column).slice(start, height)
                    for column in columns
                }
            )
            start += height
