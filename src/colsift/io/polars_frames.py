"""A table over an in-memory polars frame. Arrow tables and some files are converted to one."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from colsift.io.schema import Schema, make_unique_names
from colsift.io.table import MIN_BATCH_ROWS, Batch, Table
from colsift.utils.arrays import Ints, Matrix, split_range

_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)


def build_polars_schema(dtypes: Mapping[str, pl.DataType]) -> Schema:
    # Comparing dtype classes is much faster than comparing dtype instances.
    classes: list[Any] = list(map(type, dtypes.values()))
    numeric = {cls for cls in set(classes) if cls.is_numeric() or cls in (pl.Boolean, pl.Null)}
    low_precision = {cls for cls in numeric if cls.is_float() and cls != pl.Float64}
    return Schema(
        names=make_unique_names(dtypes),
        numeric=np.array([cls in numeric for cls in classes], dtype=bool),
        low_precision=np.array([cls in low_precision for cls in classes], dtype=bool),
        text=np.array([cls in _TEXT_TYPES for cls in classes], dtype=bool),
        boolean=np.array([cls is pl.Boolean for cls in classes], dtype=bool),
    )


def decode_categories(codes: Any, categories: pl.Series, is_ordered: bool) -> pl.Series:
    """Look up ``codes``, of which -1 is missing. Only strings have a categorical type in polars."""
    if categories.dtype == pl.String:
        categories = categories.cast(pl.Enum(categories) if is_ordered else pl.Categorical)
    indices = pl.Series(codes).cast(pl.Int64)
    return categories.gather(indices.set(indices < 0, None))


def cast_to_floats(frame: pl.DataFrame) -> pl.DataFrame:
    """Cast numeric columns to Float64, so that `to_numpy` gives NaN for null."""
    other_types: set[Any] = set(map(type, frame.dtypes)) - {pl.Float64}
    return frame.cast(dict.fromkeys(other_types, pl.Float64)) if other_types else frame


def rename_columns(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Rename all columns by position."""
    renamed = frame.clone()
    renamed.columns = list(names)
    return renamed


class PolarsTable(Table):
    """A polars frame in memory."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.schema = build_polars_schema(dict(zip(frame.columns, frame.dtypes, strict=True)))
        self.n_rows = frame.height
        self._frame = frame

    def _select_columns(self, columns: Ints) -> pl.DataFrame:
        is_all_columns = np.array_equal(columns, np.arange(self._frame.width))
        return self._frame if is_all_columns else self._frame[:, columns.tolist()]

    def get_batches(self, columns: Ints, batch_rows: int) -> list[Batch]:
        frame = self._select_columns(columns)
        return [
            Batch(rows.start, partial(_load_rows, frame, rows))
            for rows in split_range(self.n_rows, max(batch_rows, MIN_BATCH_ROWS))
        ]

    def iter_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        yield rename_columns(self._select_columns(columns), self.schema.get_names(columns))


def _load_rows(frame: pl.DataFrame, rows: slice) -> Matrix:
    return cast_to_floats(frame[rows]).to_numpy()
