"""Convert a data frame to an array, or to another library's frame, without changing values."""

from typing import Any

import numpy as np

from colsift.io.containers import open_table, subset_container


def as_array(frame: Any) -> Any:
    """Return a numeric array if all columns are numeric, else an object array. Missing is NaN."""
    table = open_table(frame)
    columns = np.arange(table.schema.n_columns)
    if table.schema.numeric[columns].all():
        array = np.asarray(frame)
        return table.to_matrix(columns) if array.dtype == object else array
    frame = as_pandas(frame, date_as_object=True)
    return frame.astype(object).where(frame.notna(), np.nan).to_numpy()


def as_polars(frame: Any) -> Any:
    return subset_container(open_table(frame), list(range(frame.shape[1])))


def as_pandas(frame: Any, date_as_object: bool = False) -> Any:
    """pandas has no date type, so dates become timestamps unless ``date_as_object`` is set."""
    import pandas as pd

    if hasattr(frame, "iloc"):
        return frame if isinstance(frame, pd.DataFrame) else frame.compute()
    if hasattr(frame, "column_names"):
        return frame.to_pandas(date_as_object=date_as_object, integer_object_nulls=True)
    return pd.DataFrame({column.name: _convert_series(column, date_as_object) for column in frame})


def _convert_series(column: Any, date_as_object: bool) -> Any:
    """polars' `to_pandas` needs pyarrow, and rounds integers to floats if one is missing."""
    import pandas as pd
    import polars as pl

    if column.dtype in (pl.Enum, pl.Categorical):
        categories = column.dtype.categories.to_list() if column.dtype == pl.Enum else None
        return pd.Categorical(
            column.cast(pl.String).to_numpy(), categories, column.dtype == pl.Enum
        )
    if time_zone := getattr(column.dtype, "time_zone", None):
        return pd.DatetimeIndex(column.to_numpy(), tz="UTC").tz_convert(time_zone)
    if column.has_nulls() and (column.dtype.is_integer() or column.dtype == pl.Boolean):
        return pd.array(
            column.to_list(), "boolean" if column.dtype == pl.Boolean else str(column.dtype)
        )
    is_object = column.dtype.is_nested() or (date_as_object and column.dtype == pl.Date)
    return pd.Series(column.to_list()) if is_object else column.to_numpy()
