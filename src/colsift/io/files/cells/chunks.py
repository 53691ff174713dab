"""Chunks of consecutive rows whose cells are still text, and operations on such cells."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np
import polars as pl

from colsift.utils.arrays import Ints, Mask

#: The characters that ``str.strip`` removes, which are more than polars' default.
WHITESPACE = "".join(filter(str.isspace, map(chr, range(0x3001))))
#: The cells of a chunk, and the lines of the records that it skipped as empty or commented out.
type CellFrame = tuple[pl.DataFrame, list[int]]


class Row(NamedTuple):
    #: The number of its first line, as `Chunk.format_location` expects it.
    line: int
    #: An empty cell is ``""``.
    cells: Sequence[str]


class Chunk(Protocol):
    """Consecutive non-empty rows of a table. It can be pickled."""

    def read_rows(self) -> list[Row]:
        """Read the rows one by one, whatever their lengths. This is slow."""

    def read_frame(self, float_mask: Mask | None = None) -> CellFrame:
        """Read String columns, null where empty. Those in ``float_mask`` may come as Float64."""

    def read_verbatim(self) -> pl.DataFrame:
        """Read String columns without stripping the white space that belongs to their cells."""
        return self.read_frame()[0]

    def read_csv_lines(self) -> pl.Series | None:
        """Read the lines, if they are unquoted CSV that has the cells of `read_verbatim`."""
        return None

    def truncate(self, row_count: int) -> Self: ...

    def format_location(self, line: int) -> str:
        """Describe a row's location in the file, such as ``line 12``."""


@dataclass(frozen=True)
class FrameChunk(Chunk):
    """A chunk in memory."""

    frame: pl.DataFrame
    lines: Ints
    #: The format's term for a line, such as "row" in a workbook.
    line_noun: str = "line"
    #: If positive, the lines from this one onward that aren't in ``lines`` are empty records.
    start_line: int = 0

    def read_rows(self) -> list[Row]:
        return list(map(Row, self.lines.tolist(), self.frame.fill_null("").rows(), strict=False))

    def read_frame(self, float_mask: Mask | None = None) -> CellFrame:
        gaps = np.setdiff1d(np.arange(self.start_line, self.lines.max(initial=0)), self.lines)
        return self.frame, gaps.tolist() if self.start_line else []

    def truncate(self, row_count: int) -> Self:
        return self[:row_count]

    def format_location(self, line: int) -> str:
        return f"{self.line_noun} {line:,}"

    def __getitem__(self, rows: slice) -> Self:
        preceding = self.lines[: rows.start or 0].max(initial=self.start_line - 1)
        chunk = replace(self, frame=self.frame[rows], lines=self.lines[rows])
        return replace(chunk, start_line=int(preceding) + 1) if self.start_line else chunk


def estimate_width(rows: Sequence[Row]) -> int:
    """Find the modal cell count of the later rows. Counts under 3, as in footnotes, weigh less."""
    counts = Counter(len(row.cells) for row in rows[len(rows) // 2 :])
    return max(counts, key=lambda length: counts[length] * min(length, 3))


def measure_trimmed_length(cells: Sequence[str]) -> int:
    """Count the cells up to the last non-empty one."""
    return next((index + 1 for index in reversed(range(len(cells))) if cells[index]), 0)


def strip_cells(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars(WHITESPACE).replace("", None)


def flatten_columns(columns: Sequence[pl.Series]) -> pl.Series:
    """Concatenate columns, so that each step on a wide table costs one polars call."""
    return pl.concat(columns, rechunk=True).alias("cell")


def flatten_rows(rows: Sequence[Sequence[str]], width: int) -> pl.Series:
    """Truncate or pad the rows to ``width``, and list their cells in column-major order."""
    padded = (row if len(row) == width else [*row, *[""] * width][:width] for row in rows)
    cells = [cell or None for column in zip(*padded, strict=True) for cell in column]
    return pl.Series("cell", cells, dtype=pl.String)


def split_columns(cells: pl.Series, width: int) -> list[pl.Series]:
    """Invert `flatten_columns`."""
    height = len(cells) // width
    return [cells.slice(index * height, height) for index in range(width)]


def build_frame(cells: pl.Series | Sequence[Sequence[str]], width: int) -> pl.DataFrame:
    """Build a frame from flattened cells, or from rows."""
    cells = cells if isinstance(cells, pl.Series) else flatten_rows(cells, width)
    return pl.DataFrame(dict(zip(map(str, range(width)), split_columns(cells, width), strict=True)))


def reshape_mask(flags: pl.Series, width: int) -> Mask:
    """Reshape flags of flattened cells to (column, row). Null becomes False."""
    return np.reshape(flags.fill_null(False).to_numpy(), (width, len(flags) // max(width, 1)))
