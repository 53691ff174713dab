"""Read JSON with one record for each row: JSON lines, or an array of objects."""

import codecs
import json
import re
from dataclasses import replace

import numpy as np
import polars as pl

from colsift.errors import InputError
from colsift.io.files.cells.chunks import FrameChunk, strip_cells
from colsift.io.files.cells.layout import Layout, count_head_rows
from colsift.io.files.cells.numbers import CellSample
from colsift.io.files.cells.parsing import ChunkParser
from colsift.io.files.cells.table import CellTable
from colsift.io.files.encoding import LineError, as_utf8
from colsift.io.files.limits import check_width
from colsift.io.files.nested import expand_lists, expand_structs, find_list_lengths
from colsift.io.files.source import Source, convert_parser_errors
from colsift.io.read_options import ReadOptions
from colsift.io.table import Table
from colsift.utils.memory import require_memory

#: Python's non-standard tokens for non-finite floats. The group matches strings, to skip them.
_NON_FINITE_TOKEN = re.compile(rb'("(?:[^"\\]|\\.)*+")|-?Infinity|NaN')


def read(source: Source, options: ReadOptions) -> Table:
    source, _, encoding_notes = as_utf8(source, options.encoding)
    require_memory(12 * source.path.stat().st_size, "Holding it", "Convert it to Parquet or CSV.")
    text = source.path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if b"NaN" in text or b"Infinity" in text:
        text = _NON_FINITE_TOKEN.sub(lambda match: match[1] or b"null", text)
    is_array = bool(re.match(rb"\s*\[", text))
    with convert_parser_errors("JSON file of records"):
        flat = expand_structs(_parse_records(text, is_array)).lazy()
        frame = expand_lists(flat, find_list_lengths(flat)).collect()
    check_width(frame.width)
    if frame.is_empty():
        raise InputError("It has no rows.")
    table = _build_table(source.name, frame)
    table.notes = ("a JSON array" if is_array else "JSON lines", *encoding_notes, *table.notes)
    return table


def _parse_records(text: bytes, is_array: bool) -> pl.DataFrame:
    try:
        records = (pl.read_json if is_array else pl.read_ndjson)(text, infer_schema_length=None)
    except pl.exceptions.PolarsError:
        is_one_document = is_array or re.match(rb"\s*\{\s*\n", text)
        _check_syntax([text] if is_one_document else text.split(b"\n"))
        if is_array or not is_one_document:
            raise
    else:
        if is_array or records.height > 1 or not all(dtype.is_nested() for dtype in records.dtypes):
            return records
    raise InputError(
        "It is one JSON object, and a record is needed for each row. "
        "pandas writes those with to_json(orient='records', lines=True)."
    )


def _check_syntax(documents: list[bytes]) -> None:
    """Raise `LineError` at the first syntax error, whose line polars doesn't report."""
    for index, document in enumerate(documents):
        try:
            json.loads(document if document.strip() else b"{}")
        except json.JSONDecodeError as error:
            reason = f"is not valid JSON, at character {error.colno:,}: {error.msg}."
            raise LineError(index + error.lineno, reason) from None


def _build_table(file_name: str, frame: pl.DataFrame) -> Table:
    """Infer the column types as for a text file, since JSON often quotes numbers and dates."""
    texts, width = pl.DataFrame(list(map(_as_text, frame))), frame.width
    chunk = FrameChunk(texts, np.arange(frame.height) + 1, "record")
    sample = CellSample(chunk[: count_head_rows(width)].read_rows(), width)
    parser = ChunkParser(sample.infer_formats(["."] * width, comma_groups=False))
    dates = sample.find_date_columns(frame.columns)
    table = CellTable(file_name, [parser.parse(chunk)], parser, Layout(frame.columns, width), dates)
    is_list = np.isin(table.schema.names, [each.name for each in frame if each.dtype.is_nested()])
    table.schema = replace(table.schema, text=table.schema.text & ~is_list)
    scalars = {index: column for index, column in enumerate(frame) if not column.dtype.is_nested()}
    table.load_typed_columns = lambda _: scalars
    return table


def _as_text(column: pl.Series) -> pl.Series:
    if not column.dtype.is_nested():
        return strip_cells(column.cast(pl.String))
    texts = [None if cell is None else json.dumps(cell) for cell in column.to_list()]
    return pl.Series(column.name, texts, pl.String)
