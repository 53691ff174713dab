"""Stream Parquet files, Arrow files and Parquet directories in ranges of rows."""

from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from importlib.util import find_spec
from itertools import islice
from mmap import ACCESS_READ, mmap
from pathlib import Path

import numpy as np
import polars as pl
from polars.exceptions import ColumnNotFoundError, ComputeError, PanicException, SchemaError

from colsift.errors import InputError
from colsift.io.arrow_tables import ArrowMetadata, assign_ordered_levels, parse_arrow_metadata
from colsift.io.files.limits import check_width
from colsift.io.files.nested import expand_equal_lists, expand_lists, find_list_lengths
from colsift.io.files.partitions import list_data_files, parse_partitions
from colsift.io.files.pyarrow_files import STREAM_MAGIC, iter_record_batches, read_with_pyarrow
from colsift.io.files.row_groups import read_row_group_lengths
from colsift.io.files.source import Source, add_file_context, convert_parser_errors
from colsift.io.polars_frames import (
    PolarsTable,
    build_polars_schema,
    cast_to_floats,
    rename_columns,
)
from colsift.io.read_options import ReadOptions
from colsift.io.table import BATCH_CELLS, MIN_BATCH_ROWS, Batch, Table
from colsift.utils.arrays import Floats, Ints, split_range
from colsift.utils.threads import get_thread_count

#: Maximum cells that all threads together hold. polars fetches a row group's complete column
#: chunks however few rows are requested, so longer batches read fewer bytes.
MAX_LOADED_CELLS = 2**25
#: Maximum bytes of the file that one thread fetches at a time.
MAX_FETCH_BYTES = 2**25
_END_OF_STREAM = STREAM_MAGIC + b"\0" * 4
#: Maximum digits of a polars decimal.
_MAX_DECIMAL_PRECISION = 38
#: A temporary column with each row's file.
_PATH_COLUMN = "__colsift_path__"


@contextmanager
def _translate_errors(source: Source, file_format: str) -> Iterator[None]:
    with convert_parser_errors(f"{file_format} file"):
        try:
            yield
        except (SchemaError, ColumnNotFoundError) as error:
            if not source.path.is_dir():
                raise
            raise InputError(
                "Its files differ in their columns or types. Name the files, not the directory."
            ) from error


def read(source: Source, options: ReadOptions) -> Table:
    is_directory = source.path.is_dir()
    paths = list_data_files(source.path) if is_directory else [source.path]
    file_format = "Parquet" if is_directory or source.read_prefix(4) == b"PAR1" else "Arrow"
    with _translate_errors(source, file_format):
        try:
            table = _read_with_polars(source, file_format, paths)
        except (PanicException, ComputeError, NotImplementedError) as error:
            if find_spec("pyarrow") is None:
                raise InputError(
                    "It is damaged, or has a column of a type that only pyarrow reads: "
                    "pip install pyarrow."
                ) from error
            table = read_with_pyarrow(source, file_format)
    check_width(len(table.schema.names))
    table.notes = ("a directory of Parquet files" if is_directory else file_format,)
    table.paths = tuple(paths) if is_directory else ()
    return table


def _read_with_polars(source: Source, file_format: str, paths: list[Path]) -> Table:
    table: Table
    metadata = _read_metadata(paths[0], file_format)
    if file_format == "Arrow" and source.read_prefix(4) == STREAM_MAGIC:  # it has no random access
        stream = source.path.read_bytes()
        if not stream.endswith(_END_OF_STREAM):
            raise ValueError("its end is missing")
        dtypes = (frame := pl.read_ipc_stream(stream)).dtypes
        table = PolarsTable(expand_equal_lists(frame))
    else:
        partitions = parse_partitions(source.path, paths) if source.path.is_dir() else []
        scanner = _Scanner(source, file_format, paths, partitions)
        dtypes = (query := scanner.scan()).collect_schema().dtypes()
        if any(getattr(dtype, "precision", 0) > _MAX_DECIMAL_PRECISION for dtype in dtypes):
            raise NotImplementedError("decimal256")
        if file_format == "Arrow":  # polars rejects the code -1, which pandas gives a null category
            query.select(
                pl.selectors.by_name(metadata.categorical_names, require_all=False).null_count()
            ).collect()
        table = _ColumnarTable(replace(scanner, list_lengths=find_list_lengths(query)))
        table.on_workers = source.is_worker_readable
    table.schema = metadata.assign_roles(table.schema)
    has_lists = not {pl.List, pl.Array}.isdisjoint(map(type, dtypes))
    if source.path.is_file() and (has_lists or any(metadata)):
        table.read_arrow = partial(iter_record_batches, source)
        if (names := sorted(metadata.categorical_names & {*table.schema.names})) and find_spec(
            "pyarrow"
        ):
            for batch in islice(table.read_arrow(names), 1):
                table.schema = assign_ordered_levels(table.schema, batch)
    return table


def _read_metadata(path: Path, file_format: str) -> ArrowMetadata:
    if file_format == "Parquet":
        pairs = pl.read_parquet_metadata(path)
        return parse_arrow_metadata(
            b64decode(pairs.get("ARROW:schema", "")), pairs.get("pandas", "{}")
        )
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        start = 8 if data[:6] == b"ARROW1" else 0  # the first message is the schema
        header_bytes = 8 if data[start : start + 4] == STREAM_MAGIC else 4
        length = int.from_bytes(data[start + header_bytes - 4 : start + header_bytes], "little")
        return parse_arrow_metadata(data[start : start + header_bytes + length])


@dataclass(frozen=True)
class _Scanner:
    """Reads row ranges of one file, or of a directory's files. It can be pickled for workers."""

    source: Source
    file_format: str
    paths: list[Path]
    #: For each hive partition key, its value in each of ``paths``.
    partitions: list[pl.Series]
    #: The list columns to expand, and their lengths.
    list_lengths: Mapping[str, int] = field(default_factory=dict)

    def scan(self) -> pl.LazyFrame:
        scan: Callable[..., pl.LazyFrame]
        scan = pl.scan_ipc if self.file_format == "Arrow" else pl.scan_parquet
        # polars' hive parsing merges 007 with 7, and also reads the directory's ancestors.
        path_column = _PATH_COLUMN if self.partitions else None
        query = scan(
            self.paths, glob=False, hive_partitioning=False, include_file_paths=path_column
        )
        if self.partitions:
            stored, paths = query.collect_schema(), [path.as_posix() for path in self.paths]
            query = query.with_columns(
                pl.col(_PATH_COLUMN).replace_strict(paths, values).alias(values.name)
                for values in self.partitions
                if values.name not in stored
            ).drop(_PATH_COLUMN)
        return expand_lists(query, self.list_lengths)

    def iter_columns(self, rows: slice, columns: Ints, fetch_width: int) -> Iterator[pl.DataFrame]:
        """Yield ``rows`` of ``columns``, at most ``fetch_width`` columns at a time."""
        with add_file_context(self.source.name), _translate_errors(self.source, self.file_format):
            query = self.scan()[rows]
            for group in split_range(len(columns), fetch_width):
                frame = query.select(pl.nth(columns[group].tolist())).collect()
                if frame.height != rows.stop - rows.start:
                    raise ValueError("rows are missing")
                yield frame

    def load_matrix(self, rows: slice, columns: Ints, fetch_width: int) -> Floats:
        frames = map(cast_to_floats, self.iter_columns(rows, columns, fetch_width))
        if fetch_width >= len(columns):
            (frame,) = frames
            return frame.to_numpy()
        values = np.empty((rows.stop - rows.start, len(columns)), order="F")
        for index, column in enumerate(column for frame in frames for column in frame):
            values[:, index] = column.to_numpy()
        return values


class _ColumnarTable(Table):
    def __init__(self, scanner: _Scanner) -> None:
        query = scanner.scan()
        self.schema = build_polars_schema(query.collect_schema())
        self.n_rows = query.select(pl.len()).collect(engine="streaming").item()
        self._scanner = scanner
        n_bytes = sum(path.stat().st_size for path in scanner.paths)
        self._cell_bytes = n_bytes / max(self.n_rows * len(self.schema.names), 1)

    @cached_property
    def _group_lengths(self) -> list[int]:
        """The row counts of the row groups. A wide file's footer takes long to parse."""
        paths = self._scanner.paths if self._scanner.file_format == "Parquet" else []
        return [length for path in paths for length in read_row_group_lengths(path)]

    def _iter_row_ranges(self, n_columns: int, batch_rows: int) -> Iterator[tuple[slice, int]]:
        """Yield row ranges aligned to row groups, each with the columns to fetch at a time."""
        batch_rows = max(batch_rows, MIN_BATCH_ROWS)
        is_large = self._cell_bytes * self.n_rows * n_columns > MAX_FETCH_BYTES
        if not (is_large and self.n_rows > MIN_BATCH_ROWS and self._group_lengths):
            yield from ((rows, n_columns) for rows in split_range(self.n_rows, batch_rows))
            return
        max_rows = max(batch_rows, MAX_LOADED_CELLS // max(get_thread_count(), 2) // n_columns)
        start = length = 0
        for group_count, group_length in enumerate(self._group_lengths, 1):
            length += group_length
            if length >= batch_rows or group_count == len(self._group_lengths):
                fetch_width = max(int(MAX_FETCH_BYTES / max(self._cell_bytes * length, 1)), 1)
                for rows in split_range(length, max_rows):
                    yield slice(start + rows.start, start + rows.stop), fetch_width
                start, length = start + length, 0

    def get_batches(self, columns: Ints, batch_rows: int) -> list[Batch]:
        return [
            Batch(rows.start, partial(self._scanner.load_matrix, rows, columns, fetch_width))
            for rows, fetch_width in self._iter_row_ranges(len(columns), batch_rows)
        ]

    def iter_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        names = self.schema.get_names(columns)
        for rows, fetch_width in self._iter_row_ranges(len(columns), BATCH_CELLS // len(columns)):
            frames = self._scanner.iter_columns(rows, columns, fetch_width)
            yield rename_columns(
                pl.DataFrame([column for frame in frames for column in frame]), names
            )
