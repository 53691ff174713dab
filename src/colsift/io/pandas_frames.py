"""A table over a pandas frame."""

from collections.abc import Iterable, Iterator
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from colsift.io.schema import Schema, make_unique_names
from colsift.io.table import MIN_BATCH_ROWS, TEXT_BLOCK_ROWS, Batch, Table
from colsift.utils.arrays import Ints, Matrix, split_range

if TYPE_CHECKING:
    import polars as pl

#: The kind of an object column, by the result of `pandas.api.types.infer_dtype`.
_OBJECT_KINDS = {
    **dict.fromkeys(
        ("integer", "integer-na", "floating", "mixed-integer-float", "decimal"), "number"
    ),
    # The string columns of a Dask frame's zero-row metadata are "empty".
    **dict.fromkeys(("string", "mixed", "mixed-integer", "empty"), "text"),
    "boolean": "boolean",
}
#: By inferred kind, the magnitude from which an integer doesn't fit Int64 or Float64.
_INTEGER_LIMITS = {"integer": 2**63, "mixed-integer-float": 2**53}


def build_pandas_schema(frame: Any) -> Schema:
    """Describe the columns, followed by the index levels as annotations."""
    dtypes = frame.dtypes.tolist()
    kind_by_dtype = {dtype: _classify_dtype(dtype) for dtype in set(dtypes)}
    kinds = np.array([kind_by_dtype[dtype] for dtype in dtypes], dtype="U8")
    for index in np.flatnonzero(kinds == "object"):
        inferred = pd.api.types.infer_dtype(frame.iloc[:, index].dropna())
        kinds[index] = _OBJECT_KINDS.get(inferred, "other")
    keys, index_names = frame.columns.tolist(), _get_index_names(frame.index)
    kinds = np.append(kinds, ["other"] * len(index_names))
    return Schema(
        names=make_unique_names([*keys, *index_names]),
        numeric=np.isin(kinds, ("number", "float32", "boolean")),
        low_precision=kinds == "float32",
        text=kinds == "text",
        boolean=kinds == "boolean",
        row_names=tuple(range(len(keys), len(kinds))),
        n_annotations=len(index_names),
        keys=None if all(isinstance(key, str) for key in keys) else tuple(keys),
        ordered_levels={
            index: tuple(map(str, dtypes[index].categories.tolist()))
            for index in np.flatnonzero(kinds == "text").tolist()
            if getattr(dtypes[index], "ordered", False)
        },
    )


def _get_index_names(index: Any) -> list[Any]:
    """Return a name for each index level, or none for an unnamed integer index."""
    if index.name is None and pd.api.types.is_integer_dtype(index.dtype):
        return []
    return ["index" if name is None else name for name in index.names]


def _classify_dtype(dtype: Any) -> str:
    """Return "object", "text", "boolean", "number", "float32" (or narrower) or "other"."""
    if pd.api.types.is_object_dtype(dtype):
        return "object"
    if isinstance(dtype, pd.CategoricalDtype) or pd.api.types.is_string_dtype(dtype):
        return "text"
    if pd.api.types.is_bool_dtype(dtype):
        return "boolean"
    if not pd.api.types.is_numeric_dtype(dtype) or dtype.kind == "c":
        return "text" if str(dtype).startswith("dictionary") else "other"
    value_dtype = getattr(dtype, "subtype", dtype)  # of a sparse column
    return "float32" if dtype.kind == "f" and value_dtype.itemsize < 8 else "number"


def _convert_to_matrix(frame: Any) -> Matrix:
    """Convert numeric columns to one matrix, with NaN for every kind of missing value."""
    dtypes = set(frame.dtypes.tolist())
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return frame.to_numpy(dtype=None if len(dtypes) == 1 else np.float64)
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes):
        from scipy import sparse

        return sparse.csr_array(frame.sparse.to_coo())
    values = np.full(frame.shape, np.nan, order="F")
    for index, (_, column) in enumerate(frame.items()):
        is_present = column.notna().to_numpy(dtype=bool)
        values[is_present, index] = column[is_present].to_numpy(dtype=np.float64)
    return values


def convert_to_polars(column: Any) -> pl.Series:
    """Convert a pandas series without pyarrow, which is optional."""
    import polars as pl

    from colsift.io.polars_frames import decode_categories

    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "biufmM":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if isinstance(dtype, pd.DatetimeTZDtype):
        utc = convert_to_polars(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        return utc.dt.convert_time_zone(getattr(dtype.tz, "key", "UTC"))  # an offset has no key
    if isinstance(dtype, pd.CategoricalDtype):
        categories = convert_to_polars(dtype.categories.to_series())
        return decode_categories(column.cat.codes.to_numpy(), categories, dtype.ordered)
    cells = _make_homogeneous(column).astype(object).where(column.notna(), None).tolist()
    # Nullable dtypes name the NumPy type of their values.
    value_dtype = getattr(dtype, "numpy_dtype", np.dtype(object))
    polars_dtype = pl.Series(np.empty(0, value_dtype)).dtype if value_dtype.kind in "biuf" else None
    return pl.Series(
        cells, dtype=pl.String if dtype in ("str", "string") else polars_dtype, strict=False
    )


def _make_homogeneous(column: Any) -> Any:
    """Convert a column to strings if no polars or Arrow type holds all its values."""
    values = column.dropna()
    kind = pd.api.types.infer_dtype(values)
    is_mixed = kind in ("mixed", "mixed-integer", "period", "interval", "complex")
    if column.dtype == object and (limit := _INTEGER_LIMITS.get(kind)):
        is_mixed = any(isinstance(cell, Integral) and abs(int(cell)) >= limit for cell in values)
    return column.astype(object).map(str, na_action="ignore") if is_mixed else column


def to_label_categories(labels: Any) -> Any:
    """Convert labels as scanpy stores them: ``"0"``, ``"1"``, … as categories in numeric order.

    The label -1 becomes a missing value, which scanpy draws in grey and leaves out of its groups.
    """
    column = pd.Categorical(labels)
    return column.remove_categories(column.categories.intersection([-1])).rename_categories(str)


def _convert_to_strings(column: Any) -> pl.Series:
    """Convert a pandas series to strings, calling `str` once for each distinct value."""
    import polars as pl

    try:
        codes, distinct_values = pd.factorize(column)
    except TypeError:  # lists and other unhashable cells
        codes, distinct_values = pd.factorize(column.map(str, na_action="ignore"))
    # A missing cell has the code -1, which selects the trailing None.
    return pl.Series([*map(str, distinct_values.tolist()), None], dtype=pl.String).gather(codes)


class PandasTable(Table):
    """A pandas frame. Its index levels follow the columns, as annotations."""

    def __init__(self, frame: Any) -> None:
        self.schema = build_pandas_schema(frame)
        self.n_rows = len(frame)
        self._frame = frame
        plain_types = np.dtype | pd.StringDtype | pd.SparseDtype
        if not all(isinstance(dtype, plain_types) for dtype in set(frame.dtypes.tolist())):
            self.read_arrow = partial(_convert_to_arrow, frame, self.schema)

    def get_batches(self, columns: Ints, batch_rows: int) -> list[Batch]:
        return [
            Batch(rows.start, partial(self._load_rows, rows, columns))
            for rows in split_range(self.n_rows, max(batch_rows, MIN_BATCH_ROWS))
        ]

    def _load_rows(self, rows: slice, columns: Ints) -> Matrix:
        frame = self._frame.iloc[rows]
        is_all_columns = np.array_equal(columns, np.arange(frame.shape[1]))
        return _convert_to_matrix(frame if is_all_columns else frame.iloc[:, columns])

    def iter_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        series = (_get_series(self._frame, self.schema, column) for column in columns)
        yield self._build_frame(columns, map(convert_to_polars, series))

    def iter_level_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        for rows in split_range(self.n_rows, TEXT_BLOCK_ROWS):
            blocks = (
                _get_series(self._frame, self.schema, column).iloc[rows] for column in columns
            )
            yield self._build_frame(columns, map(_convert_to_strings, blocks))

    def _build_frame(self, columns: Ints, series: Iterable[pl.Series]) -> pl.DataFrame:
        import polars as pl

        return pl.DataFrame(dict(zip(self.schema.get_names(columns), series, strict=True)))


def _get_series(frame: Any, schema: Schema, column: int) -> Any:
    if (level := int(column) - schema.n_columns) >= 0:
        # Drop the level names, since pandas would match an integer name before a position.
        index = frame.index.set_names([None] * schema.n_annotations)
        return pd.Series(index.get_level_values(level))
    return frame.iloc[:, column].reset_index(drop=True)


def _convert_to_arrow(frame: Any, schema: Schema, names: list[str] | None) -> Iterator[Any]:
    import pyarrow as pa

    columns = {}
    for name in names or [*schema.get_names(schema.row_names), *schema.names[: schema.n_columns]]:
        column = _get_series(frame, schema, schema.positions[name])
        if (
            column.dtype.kind == "c"
            or column.dtype == object
            or isinstance(column.dtype, pd.SparseDtype)
        ):
            column = _make_homogeneous(pd.Series(np.asarray(column)))
        elif isinstance(column.dtype, pd.CategoricalDtype):  # such as the intervals of `pd.cut`
            categories = _make_homogeneous(column.cat.categories.to_series())
            column = column.cat.rename_categories(pd.Index(categories))
        columns[name] = column
    yield pa.Table.from_pandas(pd.DataFrame(columns), preserve_index=False)
