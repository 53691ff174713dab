"""Write columns of a table to a file, in batches and atomically."""

import gzip
import os
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from colsift.errors import InputError
from colsift.io.table import BATCH_CELLS, MIN_BATCH_ROWS, Table
from colsift.io.writing.contents import Contents, NewColumns, format_as_text
from colsift.utils.arrays import Ints
from colsift.utils.outputs import FileKind, PathLike, write_atomically

if TYPE_CHECKING:
    import polars as pl

_EXTENSIONS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx", ".h5ad")
#: Maximum rows in a Parquet row group.
_MAX_GROUP_ROWS = 2**17


def get_output_kind(path: PathLike) -> FileKind:
    """Return the kind of file that `write_table` creates at ``path``."""
    for extension in _EXTENSIONS:
        if os.fspath(path).lower().endswith(extension):
            return FileKind(f"a {extension} file", (extension,))
    raise InputError(f"Can't write {path}: end its name with one of {', '.join(_EXTENSIONS)}.")


def write_table(
    table: Table, columns: Ints, path: PathLike, get_new_columns: NewColumns = lambda _: {}
) -> None:
    """Write the row names and ``columns``, in the format that the extension names.

    ``get_new_columns`` is called for each batch, as in ``lambda rows: {"cluster": labels[rows]}``.
    """
    import polars as pl

    kind = get_output_kind(path)
    if not len(columns):
        raise InputError(f"No column was kept, so there is nothing to write to {path}.")
    if kind.extensions == (".h5ad",):  # its obs receives every annotation
        columns = np.r_[columns, table.schema.n_columns : len(table.schema.names)]
    with write_atomically(path, kind, table.paths) as temp_path:
        try:
            _write_file(Contents(table, columns, get_new_columns), temp_path, *kind.extensions)
        except pl.exceptions.PolarsError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"Can't write {path}: {cause}.") from error


def _write_file(contents: Contents, path: Path, extension: str) -> None:
    if extension == ".h5ad":
        try:
            from colsift.io.writing.h5ad import write_h5ad
        except ImportError:
            raise InputError("Writing .h5ad needs anndata: pip install 'colsift[h5ad]'.") from None
        write_h5ad(contents, path)
        return
    with path.open("wb") as file:
        if extension == ".xlsx":
            from colsift.io.writing.workbook import write_workbook

            write_workbook(contents, file)
        elif extension != ".parquet":
            _write_text(contents, file, extension)
        elif (tables := contents.read_arrow()) is not None:
            _write_arrow_tables(tables, file)
        else:
            _write_parquet(contents.iter_frames(), file)


def _write_text(contents: Contents, file: BinaryIO, extension: str) -> None:
    is_gzip = extension.endswith(".gz")
    with gzip.GzipFile("", "wb", 6, file, mtime=0) if is_gzip else nullcontext(file) as output:
        for text in _iter_text(contents, "\t" if extension.startswith(".tsv") else ","):
            output.write(text.encode())


def _iter_text(contents: Contents, separator: str) -> Iterator[str]:
    import polars as pl

    if separator == "," and (line_frames := contents.read_csv_lines()):
        header = pl.DataFrame(schema=contents.names)
        yield header.rename({contents.names[0]: contents.text_names[0]}).write_csv()
        for frame in line_frames:
            yield frame.write_csv(include_header=False, quote_style="never")
        return
    for index, frame in enumerate(_slice_frames(contents.iter_text_frames())):
        yield format_as_text(frame).write_csv(
            include_header=not index,
            separator=separator,
            # Most readers skip an empty line, which would lose the row.
            null_value='""' if frame.width == 1 else "",
        )


def _write_parquet(frames: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    from polars.io.plugins import register_io_source

    first = next(frames)
    source = register_io_source(
        lambda *_: _slice_frames(chain([first], frames)), schema=first.schema
    )
    source.sink_parquet(file, row_group_size=_get_slice_rows(first.width))


def _write_arrow_tables(tables: Iterator[Any], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(tables)
    # Trying dictionary encoding on floats would double the time.
    encoded = [field.name for field in first.schema if field.type not in ("double", "float")]
    with ParquetWriter(file, first.schema, compression="zstd", use_dictionary=encoded) as writer:
        for table in chain([first], tables):
            writer.write(table, _get_slice_rows(table.num_columns))


def _get_slice_rows(width: int) -> int:
    """Return the row count of one write, and of a Parquet row group, for ``width`` columns."""
    return min(max(BATCH_CELLS // width, MIN_BATCH_ROWS), _MAX_GROUP_ROWS)


def _slice_frames(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Bound the writers' buffers, since an in-memory table arrives as a single frame."""
    for frame in frames:
        yield from frame.iter_slices(_get_slice_rows(frame.width)) if frame.height else [frame]
