"""The columns of an output: the row names, columns of a table, and appended columns."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from importlib.util import find_spec
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from colsift.io.schema import make_default_names, make_unique_names
from colsift.io.table import Table
from colsift.utils.arrays import Ints

if TYPE_CHECKING:
    import polars as pl

#: Computes the new columns of one batch, by name, from the batch's range of table rows. It is
#: first called with an empty range, for the names.
type NewColumns = Callable[[slice], Mapping[str, Any]]


class Contents:
    """Row names come first, even if ``columns`` omits them."""

    def __init__(self, table: Table, columns: Ints, get_new_columns: NewColumns) -> None:
        self.table, self.get_new_columns = table, get_new_columns
        self.columns = np.array(list(dict.fromkeys([*table.schema.row_names, *columns.tolist()])))
        new_names = get_new_columns(slice(0, 0))
        self.names = make_unique_names([*table.schema.get_names(self.columns), *new_names])
        # R and colsift recognise row names by their empty header, so it must stay empty.
        is_unnamed = table.schema.row_names[:1] == (0,) and self.names[:1] == make_default_names(1)
        self.text_names = ["", *self.names[1:]] if is_unnamed else self.names

    def iter_frames(self) -> Iterator[pl.DataFrame]:
        return self._append_columns(self.table.iter_frames(self.columns))

    def iter_text_frames(self) -> Iterator[pl.DataFrame]:
        frames = self._append_columns(self.table.iter_text_frames(self.columns))
        if self.text_names == self.names:
            return frames
        return (frame.rename({self.names[0]: ""}) for frame in frames)

    def read_csv_lines(self) -> Iterator[pl.DataFrame] | None:
        """Return the source's lines with the new columns, or None if a cell may need quotes."""
        import polars as pl

        new_columns = self.get_new_columns(slice(0, 0)).values()
        if not (
            np.array_equal(self.columns, np.arange(len(self.table.schema.names)))
            and new_columns
            and all(pl.Series(values).dtype.is_numeric() for values in new_columns)
        ):
            return None
        frames = self.table.read_csv_lines()
        return frames and self._append_columns(f.rename(lambda _: self.names[0]) for f in frames)

    def read_arrow(self) -> Iterator[Any] | None:
        """Return the batches with their source's Arrow types, or None if polars must write them."""
        if self.table.read_arrow is None or not find_spec("pyarrow"):
            return None
        is_all_columns = len(self.columns) == len(self.table.schema.names)
        names = None if is_all_columns else self.table.schema.get_names(self.columns)
        first = next(batches := self.table.read_arrow(names), None)
        if first is None or not set(names or ()) <= set(first.column_names):
            return None  # ``names`` has single elements of a list column
        return self._append_columns(
            b.select(names) if names else b for b in chain([first], batches)
        )

    def _append_columns(self, batches: Iterable[Any]) -> Iterator[Any]:
        """Append the new columns to consecutive polars frames or Arrow batches."""
        import polars as pl

        stop = 0
        for batch in batches:
            start, stop = stop, stop + len(batch)
            values = self.get_new_columns(slice(start, stop)).values()
            for column in map(pl.Series, self.names[len(self.columns) :], values, strict=True):
                if isinstance(batch, pl.DataFrame):
                    batch = batch.hstack([column])
                else:
                    batch = batch.append_column(column.name, column.to_arrow())
            yield batch


def format_as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Convert durations to ISO 8601, bytes to hexadecimal, and lists and structs to JSON."""
    import polars as pl

    if not {pl.Duration, pl.Binary, pl.List, pl.Array, pl.Struct} & set(map(type, frame.dtypes)):
        return frame
    encode = partial(json.dumps, default=str, ensure_ascii=False)
    nested = [
        pl.Series(
            column.name,
            [cell if cell is None else encode(cell) for cell in column.to_list()],
            pl.String,
        )
        for column in frame
        if column.dtype.is_nested()
    ]
    return frame.with_columns(
        pl.col(pl.Duration).dt.to_string(), pl.col(pl.Binary).bin.encode("hex"), *nested
    )
