"""Split a text file into byte ranges, and parse each as a `Chunk`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from itertools import compress, islice
from typing import BinaryIO, Self

import numpy as np
import polars as pl

from colsift.errors import InputError, format_count
from colsift.io.files.cells.chunks import (
    CellFrame,
    Chunk,
    Row,
    build_frame,
    flatten_columns,
    reshape_mask,
    strip_cells,
)
from colsift.io.files.cells.layout import Layout
from colsift.io.files.delimited.dialect import SPACE, Dialect
from colsift.io.files.encoding import LineError, iter_lines
from colsift.io.files.limits import check_line_length
from colsift.io.files.source import BLOCK_BYTES, Source, read_line
from colsift.io.read_options import LAYOUT_HINT, SEP_OPTION
from colsift.io.text_patterns import MISSING_MARKERS
from colsift.utils.arrays import Mask


@dataclass(frozen=True)
class ByteRange(Chunk):
    """Whole rows of a file. polars parses them if they are regular, and otherwise `Dialect`."""

    source: Source
    start: int
    stop: int
    dialect: Dialect
    layout: Layout
    #: The modal cell count of a data row. Trailing separators make it exceed the layout's width.
    field_count: int
    decimal_comma: bool
    max_rows: int | None = None

    def truncate(self, row_count: int) -> Self:
        return replace(self, max_rows=row_count)

    def format_location(self, line: int) -> str:
        with self.source.path.open("rb") as file:
            n_preceding = sum(block.count(b"\n") for block in _iter_blocks(file, self.start))
        return f"line {n_preceding + line:,}"

    def _read_bytes(self) -> bytes:
        """Read the range after one line feed, without which polars may detect a zlib header."""
        with self.source.path.open("rb") as file:
            file.seek(max(self.start - 1, 0))
            data = file.read(self.stop - file.tell())
        return data if self.start and data[:1] == b"\n" else b"\n" + data[bool(self.start) :]

    def read_rows(self, skipped: list[int] | None = None) -> list[Row]:
        lines = iter_lines(BytesIO(self._read_bytes()[1:]))
        rows = self.dialect.iter_rows(lines, [] if skipped is None else skipped)
        try:
            return list(islice(rows, self.max_rows))
        except LineError as error:
            location = self.format_location(error.line).capitalize()
            raise InputError(t"{location} {error.reason}") from None

    def read_verbatim(self) -> pl.DataFrame:
        dialect = replace(self.dialect, strips_cells=self.dialect.is_padded)
        return replace(self, dialect=dialect).read_frame()[0]

    def read_csv_lines(self) -> pl.Series | None:
        width = self.layout.width
        if self.dialect.sep != "," or self.dialect.is_padded or self.layout.required_width < width:
            return None
        data = self._read_regular_bytes()
        if data is None or b'"' in data:
            return None
        lines = pl.read_lines(data).to_series()[1:]
        # No row is too short, so this total shows that none has a trailing separator.
        return lines if _count_byte(data, ",") == len(lines) * (width - 1) else None

    def read_frame(self, float_mask: Mask | None = None) -> CellFrame:
        if self.max_rows is None and (data := self._read_regular_bytes()):
            # With decimal_comma, polars also accepts a point, and would misread "1.234".
            tries_floats = float_mask is not None and not (self.decimal_comma and b"." in data)
            for mask in [float_mask, None] if tries_floats else [None]:
                if (result := self._parse_with_polars(data, mask)) is not None:
                    return result
        skipped: list[int] = []
        rows, width = self.read_rows(skipped), self.layout.width
        for row in rows:
            if len(row.cells) < self.layout.required_width or "".join(row.cells[width:]).strip():
                raise self._make_width_error(row)
        return build_frame([row.cells for row in rows], width), skipped

    def _read_regular_bytes(self) -> bytes | None:
        """Return the input for polars, or None if it would parse it differently from `Dialect`."""
        data, sep = self._read_bytes(), self.dialect.sep.encode()
        if (b"#" in data and b"\n#" in data) or (b"\r" in data and re.search(b"\r[^\n]", data)):
            return None
        if b'"' in data:
            is_padded = sep == b" " or sep + b' "' in data or b'\n "' in data or b'  "' in data
            return None if is_padded else data
        if self.dialect.sep == SPACE:
            lines = filter(None, map(bytes.split, data.splitlines()))
            return b"\n" + b"\n".join(map(b" ".join, lines))
        return data

    def _parse_with_polars(self, data: bytes, float_mask: Mask | None) -> CellFrame | None:
        """Return None if a row is irregular, or a column of ``float_mask`` has other text."""
        width, sep = self.layout.width, self.dialect.sep
        is_float = [] if float_mask is None else float_mask.tolist()
        is_float += [False] * (max(self.field_count, width) - len(is_float))
        schema = {str(i): pl.Float64 if flag else pl.String for i, flag in enumerate(is_float)}
        null_values = None if float_mask is None else MISSING_MARKERS
        is_comma = self.decimal_comma and sep != ","
        read = partial(pl.read_csv, has_header=False, skip_lines=1, separator=sep, schema=schema)
        try:
            frame = read(data, null_values=null_values, decimal_comma=is_comma)
        except pl.exceptions.PolarsError:
            return None
        texts = [frame.to_series(index) for index, flag in enumerate(is_float) if not flag]
        has_quotes = b'"' in data
        if has_quotes and frame.height != _count_byte(data, "\n") - data.endswith(b"\n"):
            return None
        # polars pads a short row with nulls, so only the number of separators reveals one.
        if frame.to_series(-1).has_nulls():
            quoted = (t.str.count_matches(sep, literal=True).sum() for t in texts if has_quotes)
            if _count_byte(data, sep) - sum(quoted) != frame.height * (frame.width - 1):
                return None
        if self.dialect.strips_cells:
            frame = _clean_columns(frame, texts, strip_cells)
        elif b'""' in data:  # only a quoted empty cell is read as text, and not as null
            frame = _clean_columns(frame, texts, lambda cells: cells.replace("", None))
        if not all(_is_blank(frame[:, index]).all() for index in range(width, frame.width)):
            return None
        if skipped := (_find_empty_rows(frame) + 1).to_list():
            if float_mask is not None:
                return None  # an empty row can't be distinguished from a row of "NA"
            frame = frame[np.delete(np.arange(frame.height), np.subtract(skipped, 1))]
        return frame if frame.width == width else frame[:, :width], skipped

    def _make_width_error(self, row: Row) -> InputError:
        reference = "the header has" if self.layout.names else "the other rows have"
        n_cells = len(row.cells) - (len(row.cells) > self.layout.width and not row.cells[-1])
        return InputError(
            t"{self.format_location(row.line).capitalize()} has {format_count(n_cells, 'cell')}, "
            t"and {reference} {self.layout.required_width:,}. Correct that line, which starts "
            t"{self.dialect.sep.join(row.cells)[:40]!r}; or, if the separator isn't "
            t"{self.dialect.sep!r}, give it with {SEP_OPTION}. {LAYOUT_HINT}"
        )


def _clean_columns(
    frame: pl.DataFrame, columns: list[pl.Series], clean: Callable[[pl.Series], pl.Series]
) -> pl.DataFrame:
    """Apply ``clean`` to those ``columns`` that it changes, since each call has a fixed cost."""
    if not columns:
        return frame
    cells = flatten_columns(columns)
    is_changed = reshape_mask(clean(cells).ne_missing(cells), len(columns)).any(axis=1)
    changed = list(map(clean, compress(columns, is_changed)))
    return frame.with_columns(changed) if changed else frame


def _is_blank(cells: pl.Series) -> pl.Series:
    return (strip_cells(cells) if cells.dtype == pl.String else cells).is_null()


def _find_empty_rows(frame: pl.DataFrame) -> pl.Series:
    """Return the indices of the rows whose cells are all blank. Few columns rule most rows out."""
    rows = pl.int_range(frame.height, eager=True)
    for index in range(frame.width):
        if (rows := rows.filter(_is_blank(frame.to_series(index).gather(rows)))).is_empty():
            break
    return rows


def find_chunk_offsets(
    source: Source, start: int, sep: str, chunk_bytes: int, tail_bytes: int
) -> list[int]:
    """List row boundaries from ``start`` to the end. The last range is about ``tail_bytes``."""
    size = source.path.stat().st_size
    offsets = [start]
    with source.path.open("rb") as file:
        while (remaining := size - offsets[-1]) > 2 * tail_bytes:
            file.seek(offsets[-1])
            blocks = _iter_blocks(file, min(chunk_bytes, remaining - tail_bytes))
            n_quotes = sum(_count_byte(block, '"') for block in blocks if b'"' in block)
            if (n_quotes + read_line(file).count(b'"')) % 2:
                _skip_quoted_cell(file, offsets[-1], sep)
            if file.tell() >= size - tail_bytes // 2:
                break
            offsets.append(file.tell())
    return [*offsets, size]


def _skip_quoted_cell(file: BinaryIO, start: int, sep: str) -> None:
    """Advance to the end of the row if the unpaired quote after ``start`` opens a cell."""
    stop = file.tell()
    file.seek(start)
    # The group captures the closing quote. A quote inside a cell, as in 5'11", doesn't match.
    quoted_cell = rb'(?<![^%b\n]) *"(?:[^"]++|"")*+("?)' % re.escape(sep.encode())
    if sep == SPACE or all(re.findall(quoted_cell, file.read(stop - start))):
        file.seek(stop)
        return
    while (line := read_line(file)) and line.count(b'"') % 2 == 0:
        check_line_length(file.tell() - stop)


def _iter_blocks(file: BinaryIO, byte_count: int) -> Iterator[bytes]:
    for offset in range(0, byte_count, BLOCK_BYTES):
        yield file.read(min(BLOCK_BYTES, byte_count - offset))


def _count_byte(data: bytes, character: str) -> int:
    # Several times faster than bytes.count.
    return int(np.count_nonzero(np.frombuffer(data, dtype=np.uint8) == ord(character)))
