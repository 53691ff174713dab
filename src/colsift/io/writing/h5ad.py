"""Write ``.h5ad`` through anndata. An AnnData input keeps its slots."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import anndata
import h5py
import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from colsift.errors import InputError
from colsift.io.anndata_objects import open_matrix
from colsift.io.conversion import as_pandas
from colsift.io.pandas_frames import to_label_categories
from colsift.io.schema import make_unique_names
from colsift.io.table import BATCH_CELLS, Table
from colsift.io.writing.contents import Contents, format_as_text
from colsift.utils.arrays import Ints, Mask, is_sparse

#: Maximum bytes that are buffered after a failed write, before the failure is raised into HDF5.
_MAX_UNWRITTEN_BYTES = 2**28


class _DeferredErrorFile(io.FileIO):
    """Hides a full disk from HDF5, which can crash the process if a write fails.

    After the first error, writes go to memory, where HDF5 can read them back.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "r+")
        self.error: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []
        self._unwritten_bytes = 0

    def write(self, data: Any) -> int:
        start, remaining = self.tell(), memoryview(data)
        try:
            while remaining and not self.error:
                remaining = remaining[super().write(remaining) :]
        except OSError as error:
            self.error = error
        if self.error:
            self._unwritten.append((start, bytes(data)))
            self._unwritten_bytes += len(data)
            if self._unwritten_bytes > _MAX_UNWRITTEN_BYTES:
                self._unwritten_bytes = 0  # so that closing the file succeeds
                raise self.error
        return len(data)

    def readinto(self, buffer: Any) -> int:
        start, view = self.tell(), memoryview(buffer)
        view[:] = self.read(len(view)).ljust(len(view), b"\0")
        for offset, data in self._unwritten:
            low, high = max(start, offset), min(start + len(view), offset + len(data))
            if low < high:
                view[low - start : high - start] = data[low - offset : high - offset]
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = error
        return 0


def write_h5ad(contents: Contents, path: Path) -> None:
    table, file = contents.table, _DeferredErrorFile(path)
    new_columns = contents.get_new_columns(slice(0, table.n_rows))
    try:
        with file, h5py.File(file, "w") as root:
            root.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
            if table.anndata is None:
                _write_plain_table(root, table, contents.columns)
            else:
                genes = contents.columns[contents.columns < table.schema.n_columns]
                is_subset = len(genes) < table.schema.n_columns or not new_columns
                with table.anndata.open_slots() as slots:
                    if is_subset:
                        slots = _write_gene_subset(root, table, genes, slots, table.anndata.is_raw)
                    for key, value in slots.items():
                        _write_element(root, key, value)
            if new_columns:
                _append_obs_columns(root, new_columns)
    finally:
        if file.error:
            raise file.error


def _write_plain_table(root: Any, table: Table, columns: Ints) -> None:
    """Write the numbers as ``X``, and all other columns as ``obs``."""
    numeric = columns[table.schema.numeric[columns] & ~np.isin(columns, table.schema.row_names)]
    numeric = _filter_parsable(table, numeric)
    is_exact, is_text = _check_float_conversion(table, numeric)
    genes, obs = numeric[is_exact | is_text], pd.DataFrame(index=range(table.n_rows))
    if not len(genes):
        raise InputError("An .h5ad file needs a column of numbers. Write CSV or Parquet.")
    if len(obs_columns := columns[~np.isin(columns, numeric[is_exact])]):
        frame = format_as_text(pl.concat(table.iter_frames(obs_columns), how="vertical_relaxed"))
        obs = as_pandas(frame.cast({pl.Date: pl.String, pl.Decimal: pl.String}))
    index = obs.pop(obs.columns[0]) if table.schema.row_names else obs.index
    obs.index = np.array(index.astype(str).fillna(""), dtype=object)
    # HDF5 interprets a slash as a path separator, and a lone dot as the group itself.
    obs.columns = make_unique_names(["_index", ".", *(name.replace("/", "_") for name in obs)])[2:]
    _write_element(root, "obs", obs.astype(dict.fromkeys(obs.select_dtypes("str"), "category")))
    _write_element(root, "var", pd.DataFrame(index=pd.Index(table.schema.get_names(genes), object)))
    _write_matrix(root, "X", table, genes)


def _filter_parsable(table: Table, columns: Ints) -> Ints:
    """Drop the numeric columns that have a non-numeric cell, and find them by bisection."""
    try:
        if len(columns):
            table.get_batches(columns, table.n_rows)
    except InputError:
        halves = np.array_split(columns, 2) if len(columns) > 1 else [columns[:0]]
        return np.concatenate([_filter_parsable(table, half) for half in halves])
    return columns


def _check_float_conversion(table: Table, columns: Ints) -> tuple[Mask, Mask]:
    """Return which numeric columns float64 holds exactly, and which are text, such as ``5 kg``."""
    is_exact, is_text = np.ones(len(columns), dtype=bool), np.zeros(len(columns), dtype=bool)
    batch = table.get_batches(columns, 1)[0].load() if len(columns) else None
    if not isinstance(batch, np.ndarray) or batch.dtype != np.float64:
        return is_exact, is_text  # the table is a matrix, whose type X keeps
    for frame in table.iter_frames(columns):
        is_text |= [dtype == pl.String for dtype in frame.dtypes]
        is_exact &= [
            column.dtype.is_float()
            or column.cast(pl.Float64, strict=False).cast(column.dtype, strict=False).equals(column)
            for column in frame
        ]
    return is_exact & ~is_text, is_text


def _write_gene_subset(
    root: Any, table: Table, genes: Ints, slots: Mapping[str, Any], is_raw: bool
) -> dict[str, Any]:
    """Write the matrices of ``genes``, and return the remaining slots, subset to ``genes``."""
    _write_matrix(root, "X", table, genes)
    _write_element(root, "layers", {})
    layers, group = {} if is_raw else slots.get("layers", {}), root["layers"]
    group.attrs.update(getattr(layers, "attrs", {}))
    for key, value in layers.items():
        if getattr(value, "ndim", 2) == 1:  # the layers' names, in the encoding of anndata 0.14
            _write_element(group, key, value)
        else:
            _write_matrix(group, key.replace("/", "_"), open_matrix(value), genes)
    subset = {key: slots[key] for key in slots if key not in ("X", "layers", "var", "varm", "varp")}
    parent = slots["raw"] if is_raw else slots
    var, varm, varp = (_read_element(parent.get(key, {})) for key in ("var", "varm", "varp"))
    return subset | {
        "var": var.iloc[genes],
        "varm": {key: getattr(value, "iloc", value)[genes] for key, value in varm.items()},
        "varp": {key: value[genes][:, genes] for key, value in varp.items()},
    }


def _write_matrix(group: Any, key: str, table: Table, columns: Ints, dtype: Any = bool) -> None:
    """Stream ``columns`` in the narrowest type from ``dtype`` up; as CSR if the first batch is."""
    for batch in table.get_batches(columns, max(BATCH_CELLS // len(columns), 1)):
        values = batch.load()
        if (wider := np.promote_types(dtype, values.dtype)) != dtype and batch.start:
            del group[key]  # files of different types were concatenated
            return _write_matrix(group, key, table, columns, wider)
        values = values.astype(dtype := wider, copy=False)
        if not batch.start and is_sparse(values):
            anndata.io.write_elem(group, key, values, dataset_kwargs={"indptr_dtype": "int64"})
        elif isinstance(group.get(key), h5py.Group):
            anndata.io.sparse_dataset(group[key]).append(sparse.csr_array(values))
        else:
            dataset = group.require_dataset(key, (table.n_rows, len(columns)), dtype)
            dataset.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
            rows = slice(batch.start, batch.start + values.shape[0])
            dataset[rows] = values.toarray() if is_sparse(values) else values
    return None


def _append_obs_columns(root: Any, new_columns: Mapping[str, Any]) -> None:
    """Add columns in place where the encoding allows it, because ``obs`` may not fit in memory."""
    obs = root["obs"]
    if obs.attrs.get("encoding-version") != "0.2.0":
        obs = _read_element(obs)
    names = make_unique_names([*obs, *new_columns])[len(list(obs)) :]
    for name, values in zip(names, map(np.asarray, new_columns.values()), strict=True):
        column = values if values.dtype.kind in "fb" else to_label_categories(values)
        if isinstance(obs, pd.DataFrame):
            obs[name] = column
        else:
            _write_element(obs, name, column)
    if isinstance(obs, pd.DataFrame):
        _write_element(root, "obs", obs)


def _read_element(value: Any) -> Any:
    return anndata.io.read_elem(value) if isinstance(value, h5py.HLObject) else value


def _write_element(group: Any, key: str, value: Any) -> None:
    """Copy an HDF5 node in bounded memory, or encode an in-memory value."""
    if isinstance(value, h5py.HLObject):
        group.copy(value, key, expand_refs=True)
        return
    if isinstance(value, pd.DataFrame):  # anndata has no encoding for dates or Python objects
        for name, dtype in value.dtypes.items():
            if dtype.kind not in "biuf" and dtype not in ("category", "str", "string"):
                value = value.astype({name: "str"}).astype({name: "category"})
    try:
        anndata.io.write_elem(group, key, value)
    except ValueError:  # only the newest encoding allows names with a slash
        anndata.io.write_elem(group, key, value, compat="0.14")
