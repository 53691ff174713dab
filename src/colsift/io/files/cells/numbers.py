"""Parse formatted numbers: ``1,234.5``, ``12,5``, ``(3)``, ``$4``, ``5 kg``, ``TRUE``."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from colsift.errors import InputError
from colsift.io.files.cells.chunks import Row, flatten_rows, reshape_mask
from colsift.io.read_options import DECIMAL_OPTION
from colsift.io.text_patterns import MISSING_MARKERS, are_dates
from colsift.utils.arrays import Floats, Mask

#: Missing in a numeric column, in any letter case. In a text column, "none" may be a category.
_NUMERIC_MISSING_MARKERS = [
    *map(str.lower, MISSING_MARKERS),
    *("", "-", "--", "---", "–", "—", ".", "..", "...", "none", "nil", "missing", "n.a.", "n.a"),
    *("nat", ":", "-nan", "\\n", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!"),
]
#: A status letter or footnote mark after a number, as statistical offices write them.
#: A letter directly after an integer, as in "720p", doesn't match.
FLAG = (
    r"(?-i: [bcdefinprsuz]{1,3}| [EPR]|([.,][0-9]+)[EPRepr]| ?(?:[*†‡]+|\([A-Za-z]\)|\[\w{1,3}\]))"
)
#: The ASCII equivalents of typographic and full-width characters.
_TO_ASCII = {"−": "-", "–": "-", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "’": "'"} | {
    chr(ord(character) + 0xFEE0): character for character in "0123456789.,+-"
}
#: A cheap filter that matches every supported notation, and some invalid ones.
_NUMBER_CANDIDATE = (
    r"(?i)^[-+−–＋－(.,．， ]{0,3}"
    rf"(?:[0-9０-９][0-9０-９.,．，'’\s]*(?:e[-+−]?[0-9]+)?[-−–)]?{FLAG}?|true|false|inf|infinity)$"
)
_CURRENCY = "[$€£¥₹₩₽]"
#: Captures a number's unit. Without a space it must be a known one, or "1st" would be a number.
_UNIT = (
    rf"^[-+(]?({_CURRENCY}) ?[-+(]?[0-9.]"
    rf"|^[-+(]?[0-9][0-9.,' ]*?(?:( ?(?:{_CURRENCY}|%|‰|°[CF]?|[kmµ]?g|[kcmµn]?m|m?s|m[lL]))"
    r"|( [A-Za-zµ°][A-Za-z/²³]*))\)?$"
)
_DATE_NAME = re.compile(r"(?i:^(date|datum|dt)([\W_]|$)|^day$|(?<!to)[\W_]date$)|[a-z](?<!To)Date$")
#: The years 1954 to 2064 as spreadsheet serial numbers, and 1900 to 2100 as YYYYMMDD.
_DATE_RANGES = ((20_000, 60_000), (1900_01_01, 2100_01_01))


class NumberFormat(NamedTuple):
    """The notation of the numbers in one column."""

    decimal: str = "."
    #: The currency symbol or unit that each number has.
    unit: str = ""
    #: Whether ``1,234`` is accepted as 1234 when ``decimal`` is a point.
    allows_comma_groups: bool = True

    def normalize(self, cells: pl.Series) -> pl.Series:
        """Rewrite each number as a float literal with the same digits. Other cells become null."""
        if self.decimal != "." or self.unit:
            return self._to_literals(cells)
        is_literal = parse_floats(cells).is_not_nan().fill_null(False)
        return cells.zip_with(is_literal, self._to_literals(cells.set(is_literal, None)))

    def replace_decimal_commas(self, cells: pl.Series) -> pl.Series:
        """Rewrite ``1.234,50 €`` as ``1234.50 €``, if ``decimal`` is a comma."""
        if self.decimal != ",":
            return cells
        rewritten = cells.str.replace_all(r"(\d)[.'’\s](\d)", "${1}${2}").str.replace(",", ".")
        return rewritten.zip_with(self.parse(cells).is_not_null(), cells)

    def parse(self, cells: pl.Series) -> pl.Series:
        """Convert the cells to Float64, with null for those that are no numbers."""
        if self.decimal != "." or self.unit:
            return parse_floats(self._to_literals(cells))
        values = parse_floats(cells)
        if values.null_count() == cells.null_count():
            return values
        rejected = cells.set(values.is_not_null(), None) if values.count() else cells
        return values.zip_with(values.is_not_null(), parse_floats(self._to_literals(rejected)))

    def _to_literals(self, cells: pl.Series) -> pl.Series:
        """Do the work of `normalize` with regular expressions, which is slow."""
        if self.unit:
            bare = cells.str.replace(f"(?i){pl.escape_regex(self.unit)}", "").str.strip_chars()
            cells = bare.set((bare == cells) & (cells != "0"), None)
        candidates = cells.str.contains(_NUMBER_CANDIDATE).arg_true()
        if candidates.is_empty():
            return cells.clear(len(cells))
        numbers = cells.gather(candidates).str.replace(f"{FLAG}$", "${1}")
        numbers = numbers.str.replace_many(_TO_ASCII).str.to_lowercase()
        numbers = numbers.replace({"true": "1", "false": "0"})
        numbers = numbers.str.replace(r"^\((.*)\)$|^(.*)-$", "-${1}${2}")
        group = f"[{',' * self.allows_comma_groups if self.decimal == '.' else '.'} ']"
        integer = rf"[1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}}|[0-9]*"
        pattern = rf"^[-+]?(({integer})([{self.decimal}][0-9]*)?(e[-+]?[0-9]+)?|inf.*)$"
        is_valid = numbers.str.contains(pattern)
        numbers = numbers.str.replace_all(group, "").str.replace(",", ".", literal=True)
        numbers = numbers.set(~is_valid | parse_floats(numbers).is_null(), None)
        return cells.clear(len(cells)).scatter(candidates, numbers)


def parse_floats(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.Float64, strict=False)


def is_missing(cells: pl.Series) -> pl.Series:
    """Test which cells of a numeric column denote a missing value."""
    markers = "|".join(map(pl.escape_regex, _NUMERIC_MISSING_MARKERS))
    return cells.str.contains(f"(?i)^(?:{markers}|:{FLAG})$").fill_null(True)


def _split_units(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return each cell's unit, or null, and the cell without it."""
    text = cells.str.replace_many(_TO_ASCII)
    groups = text.str.extract_groups(_UNIT).struct.unnest()
    units = groups.select(pl.coalesce(pl.all()).str.strip_chars()).to_series()
    bare = text.str.replace(rf"{_CURRENCY} ?| ?[%‰°A-Za-zµ/²³]+", "").str.strip_chars()
    return units, cells.zip_with(units.is_null(), bare)


class CellSample:
    """The cells of a few rows, classified before any format is known. Arrays are (column, row)."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self.rows = rows
        self._raw_cells = cells = flatten_rows([row.cells for row in rows], width)
        self._cells, self._units = cells.clone(), cells.clear(len(cells))
        is_literal = parse_floats(cells).is_not_null()
        self.is_missing = reshape_mask(is_missing(cells), width)
        if not (reshape_mask(is_literal, width) | self.is_missing).all():
            indices = (~is_literal).arg_true()
            units, bare = _split_units(cells.gather(indices))
            self._units.scatter(indices, units)
            self._cells.scatter(indices, bare)
        #: Parsed with a decimal point or, failing that, a decimal comma. NaN if both fail.
        self.values = self._parse(".")
        self.has_commas = self._cells.str.contains(",", literal=True).any()
        if self.has_commas:
            self.values = np.where(np.isnan(self.values), self._parse(","), self.values)
        self.is_number = ~np.isnan(self.values)
        self.is_text = ~self.is_number & ~self.is_missing
        has_punctuation = reshape_mask(self._cells.str.contains("[.,]"), width)
        self.has_punctuated_numbers = (has_punctuation & self.is_number).any()

    def _parse(self, decimal: str) -> Floats:
        return NumberFormat(decimal).parse(self._cells).to_numpy().reshape(self.is_missing.shape)

    def find_literal_columns(self, decimal: str) -> Mask:
        """Find the columns whose non-missing cells are all float literals with ``decimal``."""
        numbers = parse_floats(self._raw_cells.str.replace(decimal, ".", literal=True))
        is_literal = reshape_mask(numbers.is_not_null(), len(self.values)) | self.is_missing
        return np.all(is_literal, axis=1)

    def find_date_columns(self, names: Sequence[str]) -> Mask:
        """Find dates and times written as text, and day numbers in a column named like a date."""
        is_date = np.zeros(len(self.values), dtype=bool)
        for column, name in enumerate(names):
            if _DATE_NAME.search(name) and len(days := self.values[column, self.is_number[column]]):
                is_date[column] = any(a <= days.min() and days.max() <= b for a, b in _DATE_RANGES)
        for column in np.flatnonzero(self.is_text.sum(1) > self.is_number.sum(1)).tolist():
            rows = np.flatnonzero(self.is_text[column])[:20].tolist()
            is_date[column] = are_dates([self.rows[row].cells[column] for row in rows])
        return is_date

    def infer_formats(self, decimals: list[str], comma_groups: bool = True) -> list[NumberFormat]:
        """Give each column its decimal separator, and a unit if most of its cells have one."""
        width, height = self.values.shape
        formats = [NumberFormat(decimal, "", comma_groups) for decimal in decimals]
        n_units = reshape_mask(self._units.is_not_null(), width).sum(axis=1)
        for column in np.flatnonzero(2 * n_units > (~self.is_missing).sum(axis=1)):
            units = self._units.slice(column * height, height).drop_nulls()
            unit = Counter(units).most_common()[0][0]
            is_optional = n_units[column] < self.is_number[column].sum()
            if not (is_optional and re.fullmatch(FLAG, f" {unit}")):
                formats[column] = formats[column]._replace(unit=unit)
        return formats

    def infer_decimals(self, requested: str | None, default: str | None, noun: str) -> list[str]:
        """Infer each column's decimal separator from its cells, or else from the other columns.

        ``requested`` is the user's option. ``default`` applies if no cell decides; without it, an
        ambiguous ``1,234`` raises `InputError`. ``noun`` is the format's term for a line.
        """
        if requested or (default == "." and not self.has_commas):
            return [requested or "."] * len(self.values)
        point, comma = self._parse("."), self._parse(",")
        is_numeric = self.is_number.sum(axis=1) >= self.is_text.sum(axis=1)
        counted = self.is_number & is_numeric[:, None]
        # For each column: cells that only a decimal comma fits, minus those that only a point fits.
        votes = (counted & np.isnan(point)).sum(axis=1) - (counted & np.isnan(comma)).sum(axis=1)
        # One column of "1,2" must not turn "1.234" into 1234 in a file of decimal points.
        is_undecided = votes.sum() > 0 if default else not votes.sum()
        if votes.sum():
            default = "," if votes.sum() > 0 else "."
        ambiguous = np.argwhere(counted & (point != comma) & (votes == 0)[:, None])
        if is_undecided and len(ambiguous):
            column, index = ambiguous[0]
            row = self.rows[index]
            raise InputError(
                t"In {noun} {row.line:,}, column {column + 1}, {row.cells[column]!r} may be "
                t"{point[column, index]:g} or {comma[column, index]:g}, and no other cell decides. "
                t"Give the decimal separator with {DECIMAL_OPTION}."
            )
        return [("," if vote > 0 else "." if vote else default or ".") for vote in votes.tolist()]
