"""The `Table` over chunks of text cells."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl

from colsift.errors import InputError, format_count, format_names
from colsift.io.files.cells.chunks import split_columns, strip_cells
from colsift.io.files.cells.layout import Layout
from colsift.io.files.cells.numbers import NumberFormat
from colsift.io.files.cells.parsing import ChunkParser, ParsedChunk
from colsift.io.files.cells.storage import choose_types, list_notations
from colsift.io.files.source import add_file_context
from colsift.io.read_options import IGNORE_OPTION, LAYOUT_HINT
from colsift.io.schema import Schema, make_default_names, make_unique_names
from colsift.io.table import Batch, Table
from colsift.io.text_patterns import MISSING_MARKERS
from colsift.utils.arrays import Floats, Ints, Mask, subset_columns

#: A column of mostly numbers is text (such as ticket codes) if it has more than this many text
#: cells per number, and at least this many distinct texts in one chunk.
_MIN_CODE_TEXT_RATIO = 0.1
_MIN_CODE_DISTINCT_COUNT = 12

type _Columns = Mapping[int, pl.Series]
type _Rewrite = Callable[[NumberFormat, pl.Series], pl.Series]


class CellTable(Table):
    """Chunks of text cells as a table. Values that aren't cached are read from the file again."""

    #: The notes on rows that may be records, and that aren't in the table.
    skipped_row_notes: Sequence[str] = ()
    #: Whether text output gets decimal points in place of the commas in numeric columns.
    converts_decimal_commas = True
    #: In a format with typed cells: loads whole columns for output, by their index in the chunks.
    #: Its argument is whether the output is text. Other columns get the type that their text fits.
    load_typed_columns: Callable[[bool], _Columns] = staticmethod(lambda _: {})

    def __init__(
        self, name: str, parts: list[ParsedChunk], parser: ChunkParser, layout: Layout, dates: Mask
    ) -> None:
        self._file_name, self._parser = name, parser
        self._parts = [part for part in parts if part.n_rows]
        *self._starts, self.n_rows = accumulate((part.n_rows for part in self._parts), initial=0)
        n_numbers, n_texts, n_booleans, n_flags = np.sum([part.counts for part in parts], axis=0)
        n_distinct = np.max([part.distinct_text_counts for part in parts], axis=0)
        is_code = n_texts > _MIN_CODE_TEXT_RATIO * n_numbers
        is_code &= n_distinct >= _MIN_CODE_DISTINCT_COUNT
        declared = layout.declared_numeric
        numeric = (n_numbers >= n_texts) & ~is_code if declared is None else declared
        numeric, text, is_day_number = numeric & ~dates, ~numeric & ~dates, numeric & dates

        # Trim the empty, unnamed columns that leading and trailing separators produce.
        used = (n_numbers + n_texts > 0) | ([bool(name) for name in layout.names] or False)
        first, last = np.flatnonzero(used)[[0, -1]] if used.any() else (0, len(used) - 1)
        #: The index of each of the table's columns in the chunks.
        self._fields = fields = np.arange(first, last + 1)
        names = layout.names[first : last + 1]
        self.extra_header_rows = [row[first : last + 1] for row in layout.extra_header_rows]
        is_first_unnamed = bool(names and re.fullmatch("(Unnamed: 0)?", names[0]))
        self.schema = Schema(
            names=make_unique_names(names) if names else make_default_names(len(fields)),
            numeric=numeric[fields],
            low_precision=np.zeros(len(fields), dtype=bool),
            text=text[fields],
            boolean=(numeric & (n_booleans > 0) & (n_booleans == n_numbers))[fields],
            named=bool(names),
            row_names=tuple(range(layout.index_column_count or is_first_unnamed)),
        )
        #: For each column, the number of text cells if it is numeric, and otherwise 0.
        self.invalid_counts: Ints = (numeric * n_texts)[fields]
        self.invalid_columns = np.flatnonzero(self.invalid_counts).tolist()
        self._has_only_numbers = (numeric & (n_numbers > 0) & (n_texts == 0))[fields]
        mixed = np.flatnonzero((~numeric & (n_texts > 0) & (4 * n_numbers > n_texts))[fields])
        # Notes reach reports and saved files, so they quote no cell: its column may be ignored.
        self.notes = tuple(
            f"Column {self.schema.names[column]!r} mixes numbers and text, and is read as text. "
            f"The first text is at {self._find_first_text(column)[0]}."
            for column in (mixed[:5] if declared is None else ())
        )
        for mask, note in (
            (is_day_number, "Read the numbers in {} as dates, which aren't ranked."),
            (numeric & (n_flags > 0), "Ignored the letters or marks after numbers in {}."),
        ):
            if affected := [self.schema.names[index] for index in np.flatnonzero(mask[fields])]:
                self.notes += (note.format(format_names(affected)),)

    def describe_first_invalid_cell(self) -> str:
        """Give the column, location and content of the first text cell in a numeric column."""
        column = int(np.argmax(self.invalid_counts > 0))
        return f"In column {self.schema.names[column]!r}, {self._describe_first_text(column)}"

    def _describe_first_text(self, column: int) -> str:
        location, cell = self._find_first_text(column)
        return f"{location} has {cell[:80]!r}"

    def _find_first_text(self, column: int) -> tuple[str, str]:
        """Return the location and the content of the column's first non-numeric cell."""
        field = self._fields[column]
        part = next(part for part in self._parts if part.first_text_rows[field] >= 0)
        row = part.chunk.read_rows()[part.first_text_rows[field]]
        return part.chunk.format_location(row.line), row.cells[field]

    def get_batches(self, columns: Ints, batch_rows: int) -> list[Batch]:
        # An invalid cell raises only here, so that its column can be ignored or be the label.
        for column in columns[self.invalid_counts[columns] > 0][:1]:
            field, first = self._fields[column], self._parts[0]
            n_more = self.invalid_counts[column] - 1
            more = f" and {format_count(n_more, 'later cell')} can't be read either"
            may_be_header = 0 <= first.first_text_rows[field] < 5
            with add_file_context(self._file_name):
                raise InputError(
                    t"Column {self.schema.names[column]!r} holds numbers, but "
                    t"{self._describe_first_text(column)}{more if n_more else ''}. Correct or "
                    t"empty the non-numeric cells, or exclude the column with {IGNORE_OPTION}."
                    t"{t' {LAYOUT_HINT}' if may_be_header else ''}"
                )
        load = partial(_load_columns, self._file_name, self._parser, self._fields[columns])
        parts = zip(self._starts, self._parts, strict=True)
        return [Batch(start, partial(load, part)) for start, part in parts]

    def read_cells(self, column: int, rows: Ints) -> list[Any]:
        cells: list[Any] = []
        field = int(self._fields[column])
        for start, part in zip(self._starts, self._parts, strict=True):
            offsets = rows[(rows >= start) & (rows < start + part.n_rows)] - start
            if len(offsets) and self._has_only_numbers[column]:
                cells += map(_to_number, self._parser.get_values(part)[offsets, field].tolist())
            elif len(offsets):
                cells += map(_normalize_text, self._get_texts(part, [field])[field].gather(offsets))
        return cells

    def iter_level_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        fields, names = self._fields[columns].tolist(), self.schema.get_names(columns)
        for part in self._parts:
            series = self._get_texts(part, fields)
            yield pl.DataFrame(dict(zip(names, map(series.get, fields), strict=True)))

    def iter_text_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        typed = self.load_typed_columns(True)
        numeric = self._find_numeric_fields(columns, typed) if self.converts_decimal_commas else []
        types = dict.fromkeys(numeric, pl.String)
        return self._iter_output(columns, typed, NumberFormat.replace_decimal_commas, types)

    def read_csv_lines(self) -> Iterator[pl.DataFrame] | None:
        def read_lines(part: ParsedChunk) -> pl.Series | None:
            with add_file_context(self._file_name):
                lines = part.chunk.read_csv_lines()
            return lines if lines is not None and len(lines) == part.n_rows else None

        def iter_frames() -> Iterator[pl.DataFrame]:
            for part in self._parts:
                lines = read_lines(part)
                with add_file_context(self._file_name):
                    part.check_row_count(0 if lines is None else len(lines))
                yield pl.DataFrame(lines)

        # The last chunk is small, and is the one that may have a footer.
        is_plain = len(self._fields) == len(self._parser.formats) and all(
            read_lines(part) is not None for part in reversed(self._parts)
        )
        return iter_frames() if is_plain else None

    def iter_frames(self, columns: Ints) -> Iterator[pl.DataFrame]:
        # A column has one type in all chunks, so a first pass infers it.
        typed = self.load_typed_columns(False)
        numeric = self._find_numeric_fields(columns, typed)
        notations = [
            list_notations(*group)
            for part in (self._parts if numeric else ())
            for group in self._parser.iter_groups(self._get_texts(part, numeric), numeric)
        ]
        types = choose_types(pl.concat(notations)) if numeric else {}
        return self._iter_output(columns, typed, NumberFormat.normalize, types)

    def _find_numeric_fields(self, columns: Ints, excluded: Container[int]) -> list[int]:
        fields = self._fields[columns[self._has_only_numbers[columns]]].tolist()
        return [field for field in fields if field not in excluded]

    def _get_texts(self, part: ParsedChunk, fields: list[int] | None) -> dict[int, pl.Series]:
        """Return at least ``fields`` as stripped text. None reads all fields verbatim."""
        if fields is not None and part.text_columns.keys() >= set(fields):
            return part.text_columns
        with add_file_context(self._file_name):
            frame = part.chunk.read_verbatim() if fields is None else part.chunk.read_frame()[0]
            part.check_row_count(frame.height)
        return dict(enumerate(frame))

    def _iter_output(
        self, columns: Ints, typed: _Columns, rewrite: _Rewrite, types: Mapping[int, Any]
    ) -> Iterator[pl.DataFrame]:
        """Yield ``columns`` from ``typed``, else rewritten and cast to ``types``, else as read."""
        fields = dict(zip(self.schema.get_names(columns), self._fields[columns], strict=True))
        for start, part in zip(self._starts, self._parts, strict=True):
            series = self._get_texts(part, None)
            series |= {field: column.slice(start, part.n_rows) for field, column in typed.items()}
            for cells, group, notation in self._parser.iter_groups(series, types):
                rewritten = split_columns(rewrite(notation, strip_cells(cells)), len(group))
                for field, column in zip(group, rewritten, strict=True):
                    is_boolean = types[field] == pl.Boolean
                    series[field] = column == "1" if is_boolean else column.cast(types[field])
            yield pl.DataFrame({name: series[field] for name, field in fields.items()})


def _to_number(value: float) -> float | None:
    return None if value != value else int(value) if value.is_integer() else value


def _normalize_text(cell: str | None) -> str | None:
    return None if cell is None or cell in MISSING_MARKERS else unicodedata.normalize("NFC", cell)


def _load_columns(file_name: str, parser: ChunkParser, fields: Ints, part: ParsedChunk) -> Floats:
    with add_file_context(file_name):
        return subset_columns(parser.get_values(part), fields)  # type: ignore[no-any-return]
