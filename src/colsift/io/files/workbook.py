"""Read spreadsheets: ``.xlsx``, ``.xls``, and the other formats that fastexcel supports."""

import datetime as dt
import re
from functools import partial, reduce
from typing import Any
from zipfile import ZipFile, is_zipfile

import numpy as np
import polars as pl
from fastexcel import DType, ExcelReader, read_excel

from colsift.errors import InputError
from colsift.io.files.cells import chunks
from colsift.io.files.cells.layout import MAX_HEAD_ROWS, count_head_rows, find_layout
from colsift.io.files.cells.numbers import CellSample, parse_floats
from colsift.io.files.cells.parsing import ChunkParser, parse_chunks
from colsift.io.files.cells.table import CellTable
from colsift.io.files.sheet_lookup import choose_table
from colsift.io.files.source import Source, add_file_context, check_archive, convert_parser_errors
from colsift.io.read_options import ReadOptions
from colsift.io.table import Table
from colsift.io.text_patterns import MISSING_MARKERS
from colsift.utils.arrays import Ints
from colsift.utils.memory import require_memory

#: Peak memory per cell of a sheet's extent, whether or not the cell is empty.
_CELL_BYTES = 100
_MEMORY_HINT = "Delete any cells far from the table, or save it as CSV."
#: Day 0 in Excel's two date systems, which fastexcel gives as the date of a time of day.
_EPOCHS = [dt.date(1899, 12, 31), dt.date(1904, 1, 1)]


def read(source: Source, options: ReadOptions) -> Table:
    with convert_parser_errors("workbook"):
        if is_zipfile(source.path):
            _check_xlsx(source)
        # Given bytes, fastexcel detects the format from the content and not the extension.
        book = read_excel(source.path.read_bytes())
        must_search = options.sheet is None and len(book.sheet_names) > 1
        tables = [name for name in book.sheet_names if must_search and _has_table(book, name)]
        sheet = choose_table("sheet", book.sheet_names, tables, options.sheet)
        cells, width = _read_text(book, sheet)
    is_filled = np.any(chunks.reshape_mask(cells.is_not_null(), width), axis=0)
    first_row = options.layout[0] if options.layout else int(is_filled.argmax())
    is_filled[:first_row] = False

    def build_chunk(cells: pl.Series) -> chunks.FrameChunk:
        frame = chunks.build_frame(cells, width).filter(pl.Series(is_filled))
        return chunks.FrameChunk(frame, np.flatnonzero(is_filled) + 1, "row", first_row + 1)

    chunk, n_head = build_chunk(cells), count_head_rows(width)
    layout = find_layout(chunk[:n_head].read_rows(), options, "row")
    head = slice(layout.data_start, layout.data_start + n_head)
    sample = CellSample(chunk[head].read_rows(), layout.width)
    decimals = ["."] * layout.width
    if sample.has_commas or options.decimal == ",":
        # Only text cells show the decimal separator. Numeric cells are then rewritten to match.
        with convert_parser_errors("workbook"):  # only numeric cells can be read as booleans
            is_number = chunks.flatten_columns(_load(book, sheet, "boolean")).is_not_null()
        text_rows = build_chunk(cells.set(is_number, None))[head].read_rows()
        decimals = CellSample(text_rows, layout.width).infer_decimals(options.decimal, None, "row")
        is_comma = pl.Series(np.repeat(np.equal(decimals, ","), len(is_filled))) & is_number
        chunk = build_chunk(cells.str.replace(".", ",", literal=True).zip_with(is_comma, cells))
    chunk, parser = chunk[layout.data_start :], ChunkParser(sample.infer_formats(decimals))
    body_and_tail = [chunk[:-n_head], chunk[-n_head:]]
    parts, notes = parse_chunks(body_and_tail, parser, True, not options.transpose, False)
    table = CellTable(source.name, parts, parser, layout, sample.find_date_columns(layout.names))
    summary = f"sheet {sheet!r} of a workbook, {'a' if layout.names else 'no'} header"
    table.notes = (summary, *layout.notes, *notes, *table.notes)
    table.skipped_row_notes = notes if options.layout else [*layout.notes, *notes]
    rows = chunk.lines[: table.n_rows] - 1
    table.load_typed_columns = partial(_load_typed_columns, source, sheet, rows)
    return table


def _load(book: ExcelReader, sheet: str, dtype: DType) -> list[pl.Series]:
    # All cells are read as one type, because a type inferred from a sample nulls later text.
    return list(pl.DataFrame(book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)))


def _read_text(book: ExcelReader, sheet: str) -> tuple[pl.Series, int]:
    """Return a sheet's cells as text in column-major order, and its width."""
    if not (columns := _load(book, sheet, "string")) or columns[0].is_empty():
        raise InputError(f"Sheet {sheet!r} is empty.")
    cells = chunks.strip_cells(chunks.flatten_columns(columns))
    # fastexcel rounds a number to nine decimals when it converts it to text.
    exact = chunks.flatten_columns(_load(book, sheet, "float"))
    is_rounded = (parse_floats(cells) != exact) & exact.is_not_nan()
    cells = cells.zip_with(~is_rounded.fill_null(False), exact.cast(pl.String))
    # It also adds a time to a date, and a date to a time.
    padded_timestamp = r"^1899-12-31 (.+)$|^(.{4}-..-..) 00:00:00$"
    return cells.str.replace(padded_timestamp, "${1}${2}"), len(columns)


def _load_typed_columns(source: Source, sheet: str, rows: Ints, as_text: bool) -> dict[int, Any]:
    """Load ``rows`` of the columns whose non-missing cells all have the same stored type.

    Omit those that `_read_text` represents exactly, for text output if ``as_text``.
    """
    with add_file_context(source.name), convert_parser_errors("workbook"):
        book, typed = read_excel(source.path.read_bytes()), {}
        views = [_load(book, sheet, dtype) for dtype in ("string", "float", "boolean", "datetime")]
        for index, view in enumerate(zip(*views, strict=True)):
            text, number, boolean, timestamp = (column.gather(rows) for column in view)
            is_missing = text.fill_null("").is_in(["", *MISSING_MARKERS])
            # Numeric cells can also be read as timestamps, and only they as booleans.
            is_numeric = boolean.is_not_null()
            timestamp = timestamp.set(is_numeric, None)
            is_temporal = timestamp.is_not_null()
            early_rows = rows[timestamp.dt.year().to_numpy() < 1950].tolist()  # may be durations
            is_all_temporal = (is_temporal | is_missing).all()
            if not (is_numeric | is_temporal).any():
                typed[index] = text
            elif early_rows and _is_duration(book, sheet, index, early_rows[0]):
                durations = _load(book, sheet, "duration")[index].gather(rows)
                mixed = durations.dt.to_string().zip_with(is_temporal, text)
                typed[index] = durations if is_all_temporal else mixed
            elif is_all_temporal and not as_text:
                is_time = timestamp.dt.date().is_in(_EPOCHS).all()
                is_date = (timestamp.dt.time() == dt.time()).all()
                dtype = pl.Time if is_time else pl.Date if is_date else timestamp.dtype
                typed[index] = timestamp.cast(dtype)
            elif (is_numeric | is_missing).all() and (number.abs() >= 1e15).any():
                typed[index] = number.fill_nan(None)  # as text they would have spurious digits
        return typed


def _is_duration(book: ExcelReader, sheet: str, column: int, row: int) -> bool:
    load = partial(book.load_sheet, sheet, header_row=None, skip_rows=row, n_rows=1)
    return load(use_columns=lambda c: c.index == column).selected_columns[0].dtype == "duration"


def _has_table(book: ExcelReader, name: str) -> bool:
    """Test whether a sheet is visible, and has rows of numbers or columns of categories."""
    sheet = book.load_sheet(name, header_row=None, dtypes="string", n_rows=MAX_HEAD_ROWS)
    if sheet.visible != "visible" or not sheet.width:
        return False
    rows = pl.DataFrame(sheet)[:, :100].fill_null("").rows()
    sample = CellSample(
        [chunks.Row(0, [cell.strip() for cell in row]) for row in rows], len(rows[0])
    )
    n_numeric_rows = (sample.is_number.sum(axis=0) >= 2).sum()
    n_filled_rows = (sample.is_number | sample.is_text).any(axis=0).sum()
    n_categorical = sum(2 < len(set(cells)) <= len(rows) / 4 for cells in zip(*rows, strict=True))
    is_survey = n_categorical >= max(3, 0.6 * len(rows[0]))
    return bool(is_survey or n_numeric_rows >= max(2, n_filled_rows / 3))


def _check_xlsx(source: Source) -> None:
    """Reject a corrupt archive, or a sheet whose extent exceeds the memory that is available."""
    require_memory(3 * check_archive(source), "Decompressing it", _MEMORY_HINT)
    with ZipFile(source.path) as archive:
        # fastexcel stops reading before it reaches the checksums.
        if (member := archive.testzip()) is not None:
            raise ValueError(f"{member} is corrupt")
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                prefix = sheet.read(4096)
                size = _count_cells(re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', prefix))
                # The declared extent is optional, and includes cells that only have formatting.
                if not 0 < size < 10**7:
                    xml = prefix + sheet.read()
                    size = _count_cells(re.findall(rb'<c r="([A-Z]+)(\d+)"[^>/]*>', xml))
            require_memory(_CELL_BYTES * size, f"A sheet that spans {size:,} cells", _MEMORY_HINT)


def _count_cells(references: list[tuple[bytes, bytes]]) -> int:
    """Count the cells of the smallest range from A1 that covers the (column, row) references."""
    letters = max((column for column, _ in references), key=lambda c: (len(c), c), default=b"")
    width = reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
    return width * max((int(row) for _, row in references), default=0)
