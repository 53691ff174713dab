"""A table over some of the rows of another, which it reads in batches as that one does."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, override

from colsift.io.table import Batch, Table
from colsift.utils.arrays import Ints, Matrix

if TYPE_CHECKING:
    import polars as pl


class RowSubsetTable(Table):
    """The rows of ``table`` at the ascending indices ``rows``."""

    def __init__(self, table: Table, rows: Ints) -> None:
        self.schema, self.n_rows, self.layer = table.schema, len(rows), table.layer
        self._table, self._rows, self.invalid_columns = table, rows, table.invalid_columns

    @override
    def get_batches(self, columns: Ints, batch_rows: int) -> list[Batch]:
        batches = self._table.get_batches(columns, batch_rows)
        bounds = self._rows.searchsorted([*(batch.start for batch in batches), self._table.n_rows])
        return [
            Batch(start, partial(_load_rows, batch.load, self._rows[start:stop] - batch.start))
            for batch, (start, stop) in zip(batches, pairwise(bounds.tolist()), strict=True)
            if start < stop
        ]

    @override
    def iter_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        return self._filter_frames(self._table.iter_frames(columns))

    @override
    def iter_text_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        return self._filter_frames(self._table.iter_text_frames(columns))

    @override
    def iter_level_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        return self._filter_frames(self._table.iter_level_frames(columns))

    def _filter_frames(self, frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        offset = 0
        for frame in frames:
            start, stop = self._rows.searchsorted([offset, offset + frame.height])
            if start < stop:
                yield frame[self._rows[start:stop] - offset]
            offset += frame.height


def _load_rows(load: Callable[[], Matrix], rows: Ints) -> Matrix:
    return load()[rows]
