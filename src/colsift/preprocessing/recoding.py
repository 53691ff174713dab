"""Turn a survey column into numbers, by a function of each single cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from colsift.preprocessing.levels import encode_levels, normalise_level
from colsift.utils.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class Recoding:
    """How the cells of one column become a number, before that number is scaled.

    - Ordered answers, or a text checkbox: a cell's position in `levels`, from 1.
    - One option of a multi-select column: 1 if the cell lists it, else 0.
    - A numeric column (no `levels`): the value itself.
    """

    column: str
    #: In ascending order; other text is missing. With a `delimiter`, the one option.
    levels: tuple[str, ...] = ()
    delimiter: str | None = None
    #: The values of a numeric column that count as an empty cell.
    missing_codes: tuple[float, ...] = ()
    #: The number for an empty cell. None leaves it missing.
    fill_value: float | None = None
    #: Whether `fill_value` stands for "not asked", and so is not a measurement.
    is_follow_up: bool = False

    @property
    def name(self) -> str:
        return f"{self.column}={self.levels[0]}" if self.delimiter else self.column

    @property
    def is_flag(self) -> bool:
        """Whether the number means true or false: an option or a checkbox."""
        return bool(self.delimiter) or (self.fill_value is not None and not self.is_follow_up)

    def encode_text(self, cells: Sequence[str | None]) -> Ints:
        """Return small integer codes for `decode_text`. An empty cell has the code -1."""
        if not self.delimiter:
            return encode_levels(cells, self.levels)
        option = normalise_level(self.levels[0])
        code_by_cell = {
            cell: option in map(normalise_level, cell.split(self.delimiter))
            for cell in set(cells)
            if cell and normalise_level(cell)
        }
        return np.array([code_by_cell.get(cell or "", -1) for cell in cells], dtype=np.intp)

    def decode_text(self, codes: Ints) -> Floats:
        """Convert the result of `encode_text` to numbers, with NaN for a missing cell."""
        numbers = [0, 1] if self.delimiter else [*range(1, len(self.levels) + 1), None]
        values: Floats = np.array([*numbers, self.fill_value], dtype=np.float64)[codes]
        return values

    def fill_numbers(self, values: Floats) -> Floats:
        """Replace the empty cells of a numeric column."""
        is_empty = np.isnan(values) | np.isin(values, self.missing_codes)
        return np.where(is_empty, np.nan if self.fill_value is None else self.fill_value, values)


class RecodedNumber(NamedTuple):
    """A recoding with its input in the sampled rows: text codes, or numbers."""

    recoding: Recoding
    cells: np.ndarray
    #: The rows that were asked a follow-up question and left it empty. A single cell does not show
    #: that, but the fit must treat them as missing, or they would form clusters of their own.
    is_unanswered: Mask | None = None

    def compute_values(self) -> Floats:
        """Return the recoded number of each sampled row, with NaN where it is missing."""
        recoding = self.recoding
        values = (recoding.decode_text if recoding.levels else recoding.fill_numbers)(self.cells)
        return (
            values if self.is_unanswered is None else np.where(self.is_unanswered, np.nan, values)
        )
