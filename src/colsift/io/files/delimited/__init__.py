"""Read delimited text: CSV, TSV and similar formats."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from colsift.errors import InputError
from colsift.io.files.cells.chunks import estimate_width
from colsift.io.files.cells.numbers import CellSample
from colsift.io.files.cells.parsing import ChunkParser, parse_chunks
from colsift.io.files.cells.table import CellTable
from colsift.io.files.delimited.head import read_head
from colsift.io.files.delimited.ranges import ByteRange, find_chunk_offsets
from colsift.io.files.encoding import as_utf8
from colsift.io.files.source import Source
from colsift.io.read_options import DECIMAL_OPTION, SEPARATORS, ReadOptions
from colsift.io.table import Table
from colsift.utils.memory import get_available_memory

#: The minimum size of a chunk, and its minimum per column, since each column has a fixed cost.
CHUNK_BYTES = 2**23
CHUNK_BYTES_PER_COLUMN = 2**11
#: The minimum size of the last chunk, which is searched for a footer.
TAIL_BYTES = 2**14
#: Values up to this size are cached regardless of the available memory.
_ALWAYS_CACHED_BYTES = 2**26


def read(source: Source, options: ReadOptions, cache: bool | None, file_count: int) -> Table:
    """Read one of ``file_count`` files, which share the memory for cached values equally."""
    source, encoding, encoding_notes = as_utf8(source, options.encoding)
    dialect, layout, rows, start = read_head(source, options)
    sample = CellSample(rows, layout.width)
    if sample.is_number[0].sum() > sample.is_text[0].sum():
        dialect = replace(dialect, allows_leading_hash=False)

    row_bytes = sum(len(cell) + 1 for row in rows for cell in row.cells) // len(rows)
    chunk_bytes = max(CHUNK_BYTES, CHUNK_BYTES_PER_COLUMN * layout.width)
    tail_bytes = max(TAIL_BYTES, 16 * row_bytes)
    offsets = find_chunk_offsets(source, start, dialect.sep, chunk_bytes, tail_bytes)
    if on_workers := source.is_worker_readable:
        cache = False
    elif cache is None:
        cached_row_bytes = 8 * layout.width + 16 * int(sample.is_text.any(axis=1).sum())
        cache_bytes = cached_row_bytes * offsets[-1] / row_bytes * file_count
        cache = cache_bytes < max(_ALWAYS_CACHED_BYTES, get_available_memory() / 4)
    dates, field_count = sample.find_date_columns(layout.names), estimate_width(rows)

    def build_table(default_decimal: str | None, comma_groups: bool = True) -> CellTable:
        decimals = sample.infer_decimals(options.decimal, default_decimal, "line")
        formats = sample.infer_formats(decimals, comma_groups)
        has_numbers = sample.is_number.any(axis=1)
        is_comma = bool(2 * np.sum(has_numbers & np.equal(decimals, ",")) > has_numbers.sum())
        decimal = "," if is_comma else "."
        is_eligible = [(each.decimal, each.unit) == (decimal, "") for each in formats]
        parser = ChunkParser(formats, sample.find_literal_columns(decimal) & is_eligible)
        settings = dialect, layout, field_count, is_comma
        chunks = [ByteRange(source, first, stop, *settings) for first, stop in pairwise(offsets)]
        parts, notes = parse_chunks(chunks, parser, cache, not options.transpose, on_workers)
        table = CellTable(source.name, parts, parser, layout, dates)
        table.on_workers = on_workers
        table.converts_decimal_commas = is_comma and dialect.sep != ","
        summary = f"{SEPARATORS.get(dialect.sep, repr(dialect.sep))}-separated {encoding} text"
        summary += f"{', decimal commas' * is_comma}, {'a' if layout.names else 'no'} header"
        table.notes = (summary, *encoding_notes, *layout.notes, *notes, *table.notes)
        table.skipped_row_notes = notes if options.layout else [*layout.notes, *notes]
        return table

    # "1.234" may be 1234 only in a semicolon-separated file, or one with commas in its cells.
    has_commas = any("," in cell for row in rows for cell in row.cells)
    is_ambiguous = dialect.sep == ";" or (has_commas and dialect.sep != ",")
    if options.decimal or sample.has_punctuated_numbers:
        return build_table(None if is_ambiguous else ".")
    # The first rows have only integers, so a later comma may separate decimals or thousands.
    table = build_table(".", comma_groups=dialect.sep == ",")
    if not table.invalid_counts.any():
        return table
    point, comma = table if dialect.sep == "," else build_table("."), build_table(",")
    if point.invalid_counts.sum() == comma.invalid_counts.sum() < table.invalid_counts.sum():
        raise InputError(
            t"{table.describe_first_invalid_cell()}, and no other cell shows whether a comma "
            t"separates decimals or thousands. Give the decimal separator with {DECIMAL_OPTION}."
        )
    return min(point, comma, key=lambda candidate: candidate.invalid_counts.sum())
