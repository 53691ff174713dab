"""Concatenate the tables of several files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from colsift.errors import InputError, format_names
from colsift.io.polars_frames import rename_columns
from colsift.io.read_options import IGNORE_OPTION
from colsift.io.table import Batch, Table
from colsift.utils.arrays import Ints, Mask


class ConcatenatedTable(Table):
    """The rows of several tables that have the same columns, in any order."""

    def __init__(self, parts: Sequence[Table], file_names: Sequence[str]) -> None:
        first = parts[0].schema
        for part, file_name in zip(parts, file_names, strict=True):
            unmatched = [name for name in first.names if part.schema.find(name) is None]
            unmatched += [name for name in part.schema.names if first.find(name) is None]
            if unmatched:
                raise InputError(
                    f"{file_names[0]!r} and {file_name!r} can't be one table: "
                    f"only one of them has {format_names(unmatched)}."
                )
        self._parts, self._file_names = parts, file_names
        self.on_workers = all(part.on_workers for part in parts)
        #: The index of each column in each part, with shape (part, column).
        self._indices = np.array([[*map(part.schema.get_position, first.names)] for part in parts])
        self._numeric = self._stack_masks("numeric")
        numeric = np.all(self._numeric, axis=0)
        for column in np.flatnonzero(self._numeric.any(axis=0) & ~numeric).tolist():
            numeric[column] = self._has_numbers(column)
        self.schema = replace(
            first,
            numeric=numeric,
            low_precision=np.any(self._stack_masks("low_precision"), axis=0),
            text=~numeric & np.any(self._stack_masks("text"), axis=0),
            boolean=np.all(self._stack_masks("boolean"), axis=0),
        )
        is_invalid = numeric & ~self._numeric.all(axis=0)
        for part, indices in self._iter_parts(slice(None)):
            is_invalid |= np.isin(indices, part.invalid_columns)
        self.invalid_columns = np.flatnonzero(is_invalid).tolist()
        *self._starts, self.n_rows = accumulate((part.n_rows for part in parts), initial=0)

    def _iter_parts(self, columns: Ints | slice | int) -> Iterator[tuple[Table, Any]]:
        """Yield each part, and the indices of ``columns`` in it."""
        return zip(self._parts, self._indices[:, columns], strict=True)

    def _stack_masks(self, field: str) -> Mask:
        parts = self._iter_parts(slice(None))
        return np.array([getattr(part.schema, field)[indices] for part, indices in parts])

    def _has_numbers(self, column: int) -> bool:
        """Return False for a text column that is numeric only in the files where it is empty."""
        return any(
            cell is not None
            for part, index in self._iter_parts(column)
            if part.schema.numeric[index]
            for cell in part.read_cells(index, np.arange(min(part.n_rows, 1000)))
        )

    def get_batches(self, columns: Ints, batch_rows: int) -> list[Batch]:
        for part, column in np.argwhere(~self._numeric[:, columns])[:1]:
            raise InputError(
                t"Column {self.schema.names[columns[column]]!r} holds numbers in some files, but "
                t"text in {self._file_names[part]!r}. Correct it, or use {IGNORE_OPTION}."
            )
        return [
            Batch(start + batch.start, batch.load)
            for start, (part, indices) in zip(self._starts, self._iter_parts(columns), strict=True)
            for batch in part.get_batches(indices, batch_rows)
        ]

    def read_cells(self, column: int, rows: Ints) -> list[Any]:
        cells = []
        for start, (part, index) in zip(self._starts, self._iter_parts(column), strict=True):
            offsets = rows[(rows >= start) & (rows < start + part.n_rows)] - start
            cells += part.read_cells(index, offsets)
        return cells

    def iter_text_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        for part, indices in self._iter_parts(columns):
            yield from self._rename(part.iter_text_frames(indices), columns)

    def iter_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        heads = (next(part.iter_frames(indices)) for part, indices in self._iter_parts(columns))
        empty_frames = [head.clear() for head in self._rename(heads, columns)]
        try:
            supertypes = pl.concat(empty_frames, how="vertical_relaxed").schema
        except pl.exceptions.PolarsError as error:
            raise InputError(f"The files' columns have incompatible types: {error}") from error
        parts = list(zip(empty_frames, self._iter_parts(columns), strict=True))
        for head, (part, indices) in parts:
            # A float rounds integers above 2**53, so a column that has any is written as text.
            for (name, dtype), index in zip(head.schema.items(), indices, strict=True):
                is_cast_to_float = dtype.is_integer() and supertypes[name].is_float()
                if is_cast_to_float and _is_rounded(part, index, supertypes[name]):
                    supertypes[name] = pl.String()
        for head, (part, indices) in parts:
            # A column that is text in another file keeps its original text here too.
            widened = [c.name for c in head if supertypes[c.name] == pl.String != c.dtype]
            texts = self._rename(part.iter_text_frames(indices), columns)
            for frame in self._rename(part.iter_frames(indices), columns):
                replacements = map(next(texts).get_column, widened) if widened else ()
                yield frame.with_columns(replacements).cast(supertypes)

    def _rename(self, frames: Iterator[pl.DataFrame], columns: Ints) -> Iterator[pl.DataFrame]:
        return (rename_columns(frame, self.schema.get_names(columns)) for frame in frames)


def _is_rounded(table: Table, column: int, dtype: pl.DataType) -> bool:
    """Test whether a cast to ``dtype`` changes any cell of ``column``."""
    blocks = (frame.to_series() for frame in table.iter_frames(np.array([column])))
    return not all(
        block.cast(dtype).cast(block.dtype, strict=False).equals(block) for block in blocks
    )
