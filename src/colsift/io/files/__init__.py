"""Read files as tables. A format's library is imported only when such a file is read."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from colsift.errors import InputError, format_count
from colsift.io.files.formats import detect_format
from colsift.io.files.source import add_file_context, extract_member, open_source
from colsift.io.read_options import LAYER_OPTION, LAYOUT_OPTION, SHEET_OPTION, ReadOptions
from colsift.io.table import Table
from colsift.utils.dask_cluster import is_connected

#: The ``module:function`` that reads each format, where it isn't ``<format>:read``.
_READERS = {
    **{name: f"matrices:read_{name}" for name in ("npy", "npz", "matlab")},
    "matrix_market": "tenx:read_mtx",
    "tenx": "tenx:read_directory",
    **dict.fromkeys(("sav", "por", "dta", "sas7bdat", "xport"), "statistical:read"),
    "json": "json_records:read",
}
#: Formats whose reader handles ``transpose`` itself.
_MATRIX_FORMATS = ("npy", "npz", "matlab", "matrix_market", "h5ad", "tenx")
#: Formats in which ``sheet`` selects a sheet, a variable, a layer or a feature type.
_MULTIPART_FORMATS = ("workbook", "matlab", "npz", "h5ad", "tenx", "matrix_market")


def read_files(
    paths: Sequence[str | os.PathLike[str]],
    options: ReadOptions,
    *,
    in_memory: bool | None = None,
    layer: str | None = None,
    warn_skipped: bool = False,
    default_layer: str | None = None,
) -> Table:
    """Read one or more files with the same columns as one table. ``-`` is standard input.

    ``in_memory`` is whether a text file's values are cached after the first pass, or parsed again
    when they are needed. By default they are cached if they fit in a quarter of the free memory.
    ``warn_skipped`` also issues the notes on skipped rows as warnings.
    """
    names = [os.fspath(path) for path in paths]
    if not names:
        raise InputError("Name at least one file.")
    extras = {"delimited": (in_memory, len(names)), "h5ad": (default_layer,)}
    parts = [_read_file(name, options, layer, extras) for name in names]
    table = parts[0]
    if len(parts) > 1:
        from colsift.io.files.concatenation import ConcatenatedTable

        table = ConcatenatedTable(parts, names)
    formats = "; ".join(dict.fromkeys(part.notes[0] for part in parts))
    subject = f"{len(names)} files" if len(names) > 1 else _format_name(names[0])
    shape = f"{format_count(table.n_rows, 'row')}, {format_count(table.schema.n_columns, 'column')}"
    table.notes = (
        f"Read {subject} as {formats}{', transposed' if options.transpose else ''}: {shape}.",
        *(
            f"In {_format_name(name)}: {note}" if len(names) > 1 else note
            for name, part in zip(names, parts, strict=True)
            for note in part.notes[1:]
        ),
    )
    for name, part in zip(names, parts, strict=True):
        for note in getattr(part, "skipped_row_notes", ()) if warn_skipped else ():
            prefixes = (str(Path(__file__).parents[2]),)
            warnings.warn(f"In {_format_name(name)}: {note}", skip_file_prefixes=prefixes)
    if is_connected() and not table.on_workers:
        table.notes += ("The cluster was not used: it reads only Parquet, Arrow and plain text.",)
    given_paths = [Path(name).expanduser().absolute() for name in names if name != "-"]
    # The reader of a directory lists the files that it found inside.
    table.paths = (*given_paths, *(path for part in parts for path in part.paths))
    table.layer = parts[0].layer
    return table


def _format_name(name: str) -> str:
    return "standard input" if name == "-" else repr(Path(name).name)


def _read_file(name: str, options: ReadOptions, layer: str | None, extras: dict[str, Any]) -> Table:
    """Read a file, passing its reader the ``extras`` of its format. The first note names that."""
    with add_file_context(name):
        source, options = extract_member(open_source(name), options)
        file_format = detect_format(source)
        if layer is not None:
            if file_format != "h5ad" or options.sheet not in (None, layer):
                raise InputError(t"{LAYER_OPTION} applies to .h5ad files, without {SHEET_OPTION}.")
            options = replace(options, sheet=layer)
        if options.sheet is not None and file_format not in _MULTIPART_FORMATS:
            raise InputError(t"It has no sheets or variables for {SHEET_OPTION} to choose from.")
        if options.layout is not None and file_format not in ("delimited", "workbook"):
            raise InputError(t"{LAYOUT_OPTION} applies only to delimited text and workbooks.")
        reader = resolve_name(f"{__name__}.{_READERS.get(file_format, f'{file_format}:read')}")
        table: Table = reader(source, options, *extras.get(file_format, ()))
        if not table.n_rows or not table.schema.n_columns:
            raise InputError("It has no rows." if table.schema.n_columns else "It has no columns.")
        if source.pipe_checksum:
            table.paths += (source.pipe_checksum,)
        if source.member:
            table.notes = (f"zipped {source.member!r}, {table.notes[0]}", *table.notes[1:])
        if file_format in _MATRIX_FORMATS:
            return table
        from colsift.io.files.transposition import suggest_transpose, transpose_table

        if options.transpose:
            return transpose_table(table)
        table.notes += suggest_transpose(table, source.extension)
    return table
