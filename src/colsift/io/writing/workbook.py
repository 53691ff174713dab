"""Write a table as an ``.xlsx`` workbook in which text never becomes a formula or a link."""

import datetime as dt
import math
from contextlib import ExitStack
from decimal import Decimal
from io import BytesIO
from itertools import chain
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, BinaryIO

import polars as pl
from xlsxwriter import Workbook
from xlsxwriter.exceptions import XlsxFileError

from colsift.errors import InputError
from colsift.io.writing.contents import Contents
from colsift.utils import temp_files

#: Excel's limits. The row count excludes the header.
MAX_ROWS = 1_048_575
MAX_COLUMNS = 16_384
MAX_CELL_CHARACTERS = 32_767
MAX_SIGNIFICANT_DIGITS = 15
_DATE_FORMATS = {
    dt.date: "yyyy-mm-dd",
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}


def write_workbook(contents: Contents, file: BinaryIO) -> None:
    n_rows, n_columns = contents.table.n_rows, len(contents.names)
    if n_rows > MAX_ROWS or n_columns > MAX_COLUMNS:
        raise InputError(
            f"A workbook holds {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns, and this table has "
            f"{n_rows:,} and {n_columns:,}. Write CSV or Parquet."
        )
    # Cast directly to Float64, the Float32 0.1 would show as 0.10000000149.
    widened = pl.col(pl.Float32).cast(pl.String).cast(pl.Float64)
    rows = chain.from_iterable(f.with_columns(widened).iter_rows() for f in contents.iter_frames())
    # xlsxwriter leaves its archive open if a write fails, so it writes to memory.
    buffer = BytesIO()
    with ExitStack() as stack:
        directory = temp_files.track(Path(mkdtemp(prefix="colsift-")))
        stack.callback(temp_files.remove, directory)
        book = Workbook(buffer, {"constant_memory": True, "tmpdir": directory, "use_zip64": True})
        sheet = book.add_worksheet()
        # xlsxwriter closes its temporary file of rows only on success.
        stack.callback(lambda: sheet.row_data_fh.close())
        formats = {
            key: book.add_format({"num_format": code}) for key, code in _DATE_FORMATS.items()
        }
        try:
            for row, values in enumerate(chain([contents.names], rows)):
                for column, value in enumerate(values):
                    if value is not None and value == value:
                        _write_cell(sheet, row, column, value, formats.get(type(value)))
            book.close()
        except XlsxFileError as error:
            raise OSError(str(error)) from error
    file.write(buffer.getbuffer())


class _ExactFloat(float):
    """A float that xlsxwriter prints with up to 17 digits, instead of its fixed 16."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).removesuffix(".0").upper()


def _write_cell(sheet: Any, row: int, column: int, value: Any, date_format: Any) -> None:
    """Write a value with its own type, or as text if Excel would change it."""
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value)
    elif _is_excel_number(value):
        sheet.write_number(row, column, _ExactFloat(value))
    elif date_format and (days := _to_serial(value)) is not None:
        sheet.write_number(row, column, _ExactFloat(days), date_format)
    else:
        write_text(sheet, row, column, str(value))


def write_text(sheet: Any, row: int, column: int, text: str, *cell_format: Any) -> None:
    """Write ``text`` literally, with an optional ``cell_format``."""
    if len(text) > MAX_CELL_CHARACTERS:
        raise InputError(
            f"A workbook's cell holds {MAX_CELL_CHARACTERS:,} characters, and the text that starts "
            f"{text[:30]!r} has {len(text):,}. Write CSV or Parquet."
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # xlsxwriter would treat it as rich-text markup, and write it unescaped.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *cell_format)
    else:
        sheet.write_string(row, column, text, *cell_format)


def _is_excel_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, Decimal):
        return Decimal(f"{value:.{MAX_SIGNIFICANT_DIGITS}g}") == value
    return isinstance(value, int) and abs(value) < 10**MAX_SIGNIFICANT_DIGITS


def _to_serial(value: Any) -> float | None:
    """Convert a temporal value to days. Excel has no zones, microseconds or dates before 1900."""
    if getattr(value, "tzinfo", None) or getattr(value, "year", 1900) < 1900:
        return None
    epoch, is_date = dt.datetime(1899, 12, 30), isinstance(value, dt.date)
    if isinstance(value, dt.time):
        value = dt.datetime.combine(epoch, value)
    if not isinstance(value, dt.timedelta):
        value -= epoch if isinstance(value, dt.datetime) else epoch.date()
    days: float = value / dt.timedelta(days=1)
    # Excel counts a 29 February 1900.
    return None if value.microseconds % 1000 else days - (is_date and days < 61)
