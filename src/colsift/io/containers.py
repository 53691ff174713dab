"""Dispatch on the type of the caller's data, without importing a library that isn't loaded."""

import os
import sys
from typing import Any

import numpy as np

from colsift.errors import InputError
from colsift.io.matrices import MatrixTable
from colsift.io.read_options import LAYER_OPTION, ReadOptions
from colsift.io.table import Table


def _is_instance(data: Any, module_name: str, *class_names: str) -> bool:
    """`isinstance` by name. No instance can exist unless its module is already imported."""
    module = sys.modules.get(module_name)
    return module is not None and any(isinstance(data, getattr(module, c)) for c in class_names)


def _is_sparse(data: Any) -> bool:
    return _is_instance(data, "scipy.sparse", "sparray", "spmatrix")


def _is_arrow(data: Any) -> bool:
    return _is_instance(data, "pyarrow", "Table", "RecordBatch")


def is_anndata(data: Any) -> bool:
    return _is_instance(data, "anndata", "AnnData")


def is_path(data: Any) -> bool:
    """Whether ``data`` is a path, or a non-empty list of paths."""
    items = data if isinstance(data, list | tuple) and data else [data]
    return all(isinstance(item, str | os.PathLike) for item in items)


def get_paths(data: Any) -> tuple[str, ...]:
    """Return the paths in ``data`` as given, or no paths for an in-memory container."""
    if not is_path(data):
        return ()
    return tuple(map(os.fspath, data if isinstance(data, list | tuple) else [data]))


def open_table(
    data: Any,
    read: ReadOptions | None = None,
    layer: str | None = None,
    default_layer: str | None = None,
    warn_skipped: bool = False,
) -> Table:
    """Wrap any supported container, or one or more paths, in a `Table`.

    ``default_layer`` applies only if the data turn out to be AnnData, and no layer is requested.
    ``warn_skipped`` warns of a file's skipped rows, for a caller that doesn't show the notes.
    """
    if isinstance(data, Table):
        return data
    if is_path(data):
        from colsift.io.files import read_files

        return read_files(
            get_paths(data),
            read or ReadOptions(),
            layer=layer,
            default_layer=default_layer,
            warn_skipped=warn_skipped,
        )
    if read not in (None, ReadOptions()):
        raise InputError("The read options apply to files, and this table is in memory.")
    if is_anndata(data):
        from colsift.io.anndata_objects import open_anndata

        return open_anndata(data, layer or default_layer)
    if layer is not None:
        raise InputError(t"{LAYER_OPTION} applies to AnnData, and this is a {type(data).__name__}.")
    if _is_instance(data, "pandas", "DataFrame"):
        from colsift.io.pandas_frames import PandasTable

        return PandasTable(data)
    if _is_instance(data, "polars", "LazyFrame"):
        from colsift.io.lazy_frames import LazyFrameTable

        return LazyFrameTable(data)
    if _is_instance(data, "polars", "DataFrame"):
        from colsift.io.polars_frames import PolarsTable

        return PolarsTable(data)
    if _is_arrow(data):
        from colsift.io.arrow_tables import open_arrow_table

        return open_arrow_table(data)
    if _is_instance(data, "dask.array", "Array") or _is_instance(
        data, "dask.dataframe", "DataFrame"
    ):
        from colsift.io.dask_collections import DaskTable

        return DaskTable(data)
    return MatrixTable(data) if _is_sparse(data) else _open_array(data)


def _open_array(data: Any) -> Table:
    """Open an array-like: a plain, masked or structured array, or nested lists."""
    if np.ma.isMaskedArray(data) and data.dtype.kind in "biuf":
        return MatrixTable(np.ma.filled(data.astype(np.float64), np.nan))
    if not isinstance(data, list | tuple) and not hasattr(data, "__array__"):
        raise InputError(
            f"A {type(data).__name__} is not a table. Pass an array, a sparse matrix, "
            "a pandas, polars, Arrow or Dask frame, an AnnData, or the path of a file."
        )
    try:
        array = np.asarray(data)
        if array.dtype.names is None and array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"This is not a table of numbers ({error}). Pass a frame if it also holds text."
        ) from error
    if array.dtype.names is None:
        return MatrixTable(array)
    import polars as pl

    frame = pl.DataFrame(array)
    if np.ma.isMaskedArray(data):
        mask: Any = np.ma.getmaskarray(data)
        frame = pl.DataFrame([c.scatter(np.flatnonzero(mask[c.name]), None) for c in frame])
    return open_table(frame)


def subset_container(data: Any, columns: list[int], layer: str | None = None) -> Any:
    """Take ``columns`` of a container, keeping its type. A `Table` gives a polars frame."""
    if isinstance(data, Table):
        import polars as pl

        return pl.concat(data.iter_frames(np.array(columns)))
    if is_anndata(data):
        from colsift.io.anndata_objects import subset_genes

        return subset_genes(data, columns, layer)
    if hasattr(data, "iloc"):
        return data.iloc[:, columns]
    if _is_instance(data, "polars", "LazyFrame"):
        return data.select(sys.modules["polars"].nth(columns))
    if _is_arrow(data):
        return data.select(columns)
    if _is_sparse(data):
        indexable = data if data.format in ("csr", "csc") else data.tocsr()
        return indexable[:, columns].asformat(data.format)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return data[[data.dtype.names[column] for column in columns]].copy()
    if isinstance(data, list | tuple):
        return [[row[column] for column in columns] for row in data]
    return (data if hasattr(data, "shape") else np.asarray(data))[:, columns]
