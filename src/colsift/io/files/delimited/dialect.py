"""Split lines into cells. This is the slow reference parser, with which polars must agree."""

import csv
import re
from _csv import Reader
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from colsift.io.files.cells.chunks import Row
from colsift.io.files.encoding import LineError
from colsift.io.files.limits import MAX_LINE_BYTES

# The csv module's default limit rejects a cell of 128 KiB, and can only be raised globally.
csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))

#: As a separator, it denotes any run of white space.
SPACE = " "

_TOKEN = re.compile(r'"((?:[^"]|"")*+)"(?!\S)|(\S+)')
#: ``#N/A``, ``#DIV/0!``, ``#NAME?``, and the ``####`` of a narrow column before another cell.
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]{3,}[!?]|#{3,}[,;\t]+[^,;\s]")


@dataclass(frozen=True)
class Dialect:
    sep: str
    #: The modal cell count of a row, or 0 while it is unknown.
    width: int = 0
    #: Whether a row may start with "#". If the first column is numeric, ``#1,2`` is a comment.
    allows_leading_hash: bool = True
    #: Whether most cells have surrounding white space, which is then part of the separator.
    is_padded: bool = False
    strips_cells: bool = True

    def split(self, line: str) -> list[str]:
        """Split one line into cells, tolerating misplaced quotes."""
        if self.sep == SPACE:
            return self._split_on_spaces(line)
        line = line.rstrip("\r\n")
        try:
            cells = next(self._make_reader(line)) if '"' in line else line.split(self.sep)
        except csv.Error:
            return [line]
        return list(map(str.strip, cells)) if self.strips_cells else cells

    def _make_reader(self, line: str, rest: Iterable[str] = (), strict: bool = False) -> Reader:
        skips = self.strips_cells or bool(re.search(f'(^|{re.escape(self.sep)}) +"', line))
        lines = chain([line], rest)
        return csv.reader(lines, delimiter=self.sep, skipinitialspace=skips, strict=strict)

    def _split_on_spaces(self, line: str) -> list[str]:
        if '"' in line:
            return [bare or quoted.replace('""', '"') for quoted, bare in _TOKEN.findall(line)]
        tokens = line.split()
        if 0 < self.width < len(tokens):
            # In aligned columns, a text cell may contain single spaces, as in "New York".
            cells = re.split(r"\s{2,}|\t", line.strip())
            have_letters = all(re.search(r"[^\W\deE]", cell) for cell in cells if " " in cell)
            if len(cells) == self.width and have_letters:
                return cells
        return tokens

    def _is_comment(self, line: str) -> bool:
        if not line.startswith("#") or _SPREADSHEET_ERROR.match(line):
            return False
        first, *rest = map(str.strip, self.split(line))
        # A data row of the wrong length must cause an error later, not be skipped as a comment.
        are_numbers = all(re.fullmatch(r"[-+.,\d]+", cell) for cell in rest)
        is_row = len(rest) + 1 == self.width or (first[1:2].isalnum() and are_numbers)
        return not (self.allows_leading_hash and rest and is_row)

    def iter_rows(self, lines: Iterable[str], skipped: list[int]) -> Iterator[Row]:
        """Yield the rows that are neither empty nor comments. Line numbers start at 1.

        The other lines are appended to ``skipped`` if they have as many cells as a record.
        """
        numbered = enumerate(lines, 1)
        for number, line in numbered:
            if (is_comment := self._is_comment(line)) or '"' not in line or self.sep == SPACE:
                cells = self.split(line)
            else:
                cells = self._split_quoted(number, line, (text for _, text in numbered))
            if not is_comment and any(map(str.strip, cells)):
                yield Row(number, cells)
            elif len(cells) >= self.width:
                skipped.append(number)

    def _split_quoted(self, number: int, line: str, next_lines: Iterator[str]) -> list[str]:
        """Split a row with quotes, which may continue in ``next_lines``."""
        reader = self._make_reader(line, next_lines, strict=True)
        try:
            return list(map(str.strip, next(reader))) if self.strips_cells else next(reader)
        except csv.Error:
            if reader.line_num == 1 and line.count('"') % 2 == 0:
                return self.split(line)
            reason = "opens a quote that is never closed. The file may be truncated."
            raise LineError(number, reason) from None
