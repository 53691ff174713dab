"""Read AnnData's ``.h5ad`` with h5py, which imports much faster than anndata."""

from functools import partial
from typing import Any

import polars as pl

from colsift.errors import InputError
from colsift.io.files import tenx
from colsift.io.files.annotated import build_cell_table, choose_layer
from colsift.io.files.hdf5 import open_node, read_dataset
from colsift.io.files.limits import check_width
from colsift.io.files.source import Source
from colsift.io.polars_frames import decode_categories
from colsift.io.read_options import ReadOptions
from colsift.io.stored_matrices import open_stored_matrix
from colsift.io.table import AnnDataSource, Table


def read(source: Source, options: ReadOptions, default_layer: str | None) -> Table:
    """Read one matrix of an AnnData or Cell Ranger HDF5 file. ``obs`` is read on demand."""
    with open_node(source) as file:
        if tenx.find_matrix_groups(file):
            return tenx.read_h5(source, file, options)
        if not all(hasattr(file.get(axis), "keys") for axis in ("obs", "var")):
            raise InputError(
                "It is HDF5, but not as AnnData 0.7 or later or Cell Ranger writes it."
            )
        requested_layer = options.sheet or default_layer
        matrices = _find_matrices(file, prefer_x=requested_layer is None)
        layer = choose_layer(list(matrices), requested_layer)
        matrix_path, var_path = matrices[layer]
        row_axis, column_axis = (var_path, "obs") if options.transpose else ("obs", var_path)
        matrix = open_stored_matrix(partial(open_node, source, matrix_path), options.transpose)
        check_width(n_columns := matrix.schema.n_columns)
        column_names = _read_column(source, column_axis, n_columns, _get_keys(file[column_axis])[0])
        index_key, keys = _get_keys(file[row_axis])
        is_dense = hasattr(file[matrix_path], "dtype")
    table = build_cell_table(
        matrix,
        column_names.cast(pl.String).to_list(),
        [
            (name, partial(_read_column, source, row_axis, matrix.n_rows, key))
            for name, key in [
                ("var_names" if options.transpose else "obs_names", index_key),
                *keys.items(),
            ]
        ],
    )
    table.notes = (f"{layer!r} of AnnData{'' if is_dense else ', sparse'}",)
    table.layer = requested_layer
    if not options.transpose:
        table.anndata = AnnDataSource(partial(open_node, source), matrix_path == "raw/X")
    return table


def _find_matrices(file: Any, prefer_x: bool) -> dict[str, tuple[str, str]]:
    """Map the name of each matrix to its HDF5 path and that of its ``var``.

    A layer that is named "X" hides ``X``, unless ``prefer_x``.
    """
    layers = file.get("layers", {})
    keys = {name: name for name in layers}
    if _get_encoding_version(layers) == "0.2.0":
        keys = {name: f"item_{index}" for index, name in enumerate(read_dataset(layers["keys"]))}
    candidates = {"X": ("X", "var"), "raw": ("raw/X", "raw/var")} | {
        name: (f"layers/{key}", "var")
        for name, key in keys.items()
        if not (name == "X" and prefer_x and "X" in file)
    }
    return {
        name: (path, var_path)
        for name, (path, var_path) in candidates.items()
        if path in file and file[path].attrs.get("encoding-type") != "null"
    }


def _get_encoding_version(node: Any) -> str | None:
    """The newest encodings number a group's members, and store their names in a dataset."""
    return node.attrs.get("encoding-version") if hasattr(node, "attrs") else None


def _get_keys(group: Any) -> tuple[str | None, dict[str, str]]:
    """Return the HDF5 key of a stored frame's index, if any, and that of each column by name."""
    if _get_encoding_version(group) != "0.3.0":
        names = group.attrs.get("column-order", ())
        return group.attrs["_index"], {name: name for name in names if name in group}
    index_position = group.attrs.get("df:index")
    keys = {
        name: f"column_{position}"
        for position, name in enumerate(read_dataset(group["columns"]))
        if position != index_position
    }
    return None if index_position is None else f"column_{index_position}", keys


def _read_column(source: Source, frame_path: str, length: int, key: str | None) -> pl.Series:
    """Read a column of a stored frame. A ``key`` of None is an implicit range index."""
    if key is None:
        return pl.int_range(length, eager=True).cast(pl.String)
    with open_node(source, f"{frame_path}/{key}") as node:
        if len(column := _decode_column(node)) != length:
            raise ValueError(f"{frame_path} doesn't match the shape of the matrix")
    return column


def _decode_column(node: Any) -> pl.Series:
    """Decode a plain, nullable or categorical column."""
    if hasattr(node, "dtype"):
        if "categories" not in node.attrs:
            return pl.Series(read_dataset(node), nan_to_null=True)
        codes, categories = node, node.file[node.attrs["categories"]]  # the AnnData 0.7 layout
    elif "values" in node:
        values = _decode_column(node["values"])
        return values.set(pl.Series(read_dataset(node["mask"])), None) if "mask" in node else values
    else:
        codes, categories = node["codes"], node["categories"]
    is_ordered = node.attrs.get("ordered") or categories.attrs.get("ordered")
    return decode_categories(read_dataset(codes), _decode_column(categories), is_ordered)
