"""Parse the numbers of each chunk, and count its cells by type."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from colsift.errors import InputError, format_count
from colsift.io.files.cells.chunks import Chunk, flatten_columns, reshape_mask
from colsift.io.files.cells.footer import count_footnotes, count_summaries
from colsift.io.files.cells.numbers import FLAG, NumberFormat, is_missing
from colsift.utils.arrays import Floats, Ints, Mask
from colsift.utils.dask_cluster import map_on_cluster
from colsift.utils.progress import track_progress
from colsift.utils.threads import map_in_threads

#: A note lists the locations of at most this many skipped records.
_MAX_LISTED_LINES = 20


class ParsedChunk(NamedTuple):
    """The contents of a chunk. Each array of integers has one entry for each column."""

    chunk: Chunk
    n_rows: int
    skipped_lines: list[int]
    #: Four rows: numbers, text cells, numbers written as TRUE or FALSE, and numbers with a `FLAG`.
    counts: Ints
    #: -1 in a column without text.
    first_text_rows: Ints
    #: Counted only in columns that also have numbers.
    distinct_text_counts: Ints
    #: Every column as floats, with NaN for non-numeric cells. None if they aren't cached.
    values: Floats | None
    #: The cached cells of the columns that contain text, by column index.
    text_columns: dict[int, pl.Series]

    def check_row_count(self, row_count: int) -> None:
        if row_count != self.n_rows:
            raise InputError("It changed while it was being read.")


@dataclass(frozen=True)
class ChunkParser:
    """Parses any chunk of one table."""

    formats: Sequence[NumberFormat]
    #: Columns that the chunk may try to parse directly as Float64.
    float_mask: Mask | None = None

    def parse(self, chunk: Chunk, cache: bool = True) -> ParsedChunk:
        """Count the cells by type. With ``cache``, the result also holds the values and text."""
        frame, skipped_lines = chunk.read_frame(self.float_mask)
        n_rows, width = frame.shape
        counts = np.zeros((6, width), dtype=np.intp)
        n_numbers, n_texts, n_booleans, n_flags, first_text_rows, n_distinct = counts
        unparsed = [index for index, dtype in enumerate(frame.dtypes) if dtype == pl.String]
        columns = {index: frame.to_series(index) for index in unparsed}
        if len(unparsed) == width:
            values = np.empty((n_rows, width), order="F")
        else:
            # One conversion of the whole frame copies less than one for each column.
            zeros = pl.zeros(n_rows, eager=True)
            for index, column in columns.items():
                frame.replace_column(index, zeros.alias(column.name))
            values = frame.to_numpy(writable=True)
            n_numbers[:] = n_rows - np.array(frame.null_count().row(0))
        for cells, group, number_format in self.iter_groups(columns, unparsed if n_rows else []):
            numbers = number_format.parse(cells)
            values[:, group] = numbers.to_numpy().reshape(len(group), n_rows).T
            n_numbers[group] = reshape_mask(numbers.is_not_nan(), len(group)).sum(axis=1)
            if numbers.count() and not number_format.unit:
                for count, suffix in (n_booleans, "(?i)[us]e$"), (n_flags, f"{FLAG}$"):
                    has_suffix = cells.str.contains(suffix) & numbers.is_not_null()
                    count[group] = reshape_mask(has_suffix, len(group)).sum(axis=1)
            is_text = np.zeros((len(group), n_rows), dtype=bool)
            rejected = numbers.is_null().arg_true()
            is_text.ravel()[rejected.to_numpy()] = ~is_missing(cells.gather(rejected)).to_numpy()
            n_texts[group], first_text_rows[group] = is_text.sum(axis=1), is_text.argmax(axis=1)
            for index, text_mask in zip(group, is_text, strict=True):
                if n_texts[index] and n_numbers[index]:
                    n_distinct[index] = columns[index].filter(text_mask).n_unique()
        texts = {index: columns[index] for index in np.flatnonzero(n_texts).tolist() if cache}
        first_text_rows[n_texts == 0] = -1
        stats = counts[:4], first_text_rows, n_distinct
        return ParsedChunk(chunk, n_rows, skipped_lines, *stats, values if cache else None, texts)

    def iter_groups(
        self, columns: Mapping[int, pl.Series], indices: Iterable[int]
    ) -> Iterator[tuple[pl.Series, list[int], NumberFormat]]:
        """Group ``indices`` by number format. Yield the flattened cells, indices and format."""
        groups = defaultdict(list)
        for index in indices:
            groups[self.formats[index]].append(index)
        for number_format, group in groups.items():
            yield flatten_columns([columns[index] for index in group]), group, number_format

    def get_values(self, part: ParsedChunk) -> Floats:
        """Return the cached values of a chunk, or parse it again."""
        if part.values is not None:
            return part.values
        part.check_row_count((reparsed := self.parse(part.chunk)).n_rows)
        return self.get_values(reparsed)


def parse_chunks(
    chunks: Sequence[Chunk], parser: ChunkParser, cache: bool, drop_totals: bool, on_workers: bool
) -> tuple[list[ParsedChunk], list[str]]:
    """Parse every chunk, without the footer of the last. Also return notes on the skipped rows."""
    *body, tail = chunks
    rows, notes = tail.read_rows(), []

    def drop_rows(count: int, reason: str) -> Chunk:
        line, _ = rows[-count]
        more = f" and {format_count(count - 1, 'more row')}" if count > 1 else ""
        notes.append(f"Left out {tail.format_location(line)}{more}: {reason}.")
        del rows[-count:]
        return tail.truncate(len(rows))

    map_chunks = map_on_cluster if on_workers else map_in_threads
    results = map_chunks(partial(parser.parse, cache=cache), body)
    parts = list(track_progress(results, "Reading the file", len(body)))
    iter_body = partial(map, parser.get_values, parts)
    if count := count_footnotes(rows):
        tail = drop_rows(count, "a footnote")
    last = parser.parse(tail)
    if drop_totals and (count := count_summaries(rows, parser.get_values(last), iter_body)):
        last = parser.parse(drop_rows(count, "a summary of the rows above"))
    parts.append(last if cache else last._replace(values=None, text_columns={}))
    if skipped := [(part.chunk, line) for part in parts for line in part.skipped_lines]:
        listed = [chunk.format_location(line) for chunk, line in skipped[:_MAX_LISTED_LINES]]
        more = f" and {len(skipped) - len(listed):,} more" * (len(skipped) > len(listed))
        notes.append(f"Left out {', '.join(listed)}{more}: empty or commented out.")
    return parts, notes
