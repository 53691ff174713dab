"""Normalise, count and encode the levels of text columns, in bounded memory."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Self
from unicodedata import normalize

import numpy as np

from colsift.io.text_patterns import MISSING_MARKERS
from colsift.utils.arrays import Ints

if TYPE_CHECKING:
    import polars as pl

#: A column with more distinct spellings is counted in the sampled rows only.
_MAX_SPELLING_COUNT = 1000
#: Up to this many cells, Python is faster than starting a polars query.
_MAX_PYTHON_CELLS = 5000
#: The keys of the answers to a yes-or-no question.
YES_NO_KEYS = frozenset(("yes", "no", "y", "n", "true", "false", "t", "f"))
#: "None" and "-" are not included, since they are often an answer.
_MISSING_KEYS = frozenset(("", *map(str.casefold, MISSING_MARKERS)))


@lru_cache(maxsize=4096)
def normalise_level(cell: str | None, keep_case: bool = False) -> str | None:
    """Return the key that all spellings of a level share, or None for a missing cell.

    >>> [normalise_level(cell) for cell in (" New  York", "NEW YORK", "2.0", "02", "n/a")]
    ['new york', 'new york', '2', '2', None]
    """
    text = " ".join(normalize("NFC", cell or "").split())
    if text.casefold() in _MISSING_KEYS:
        return None
    key = text if keep_case else text.casefold()
    try:
        return repr(float(key)).removesuffix(".0") if len(key) < 16 and "_" not in key else key
    except ValueError:
        return key


@dataclass(frozen=True, eq=False)
class LevelCounts:
    """A mergeable summary of text columns. Each list has one entry per column."""

    #: The count of each spelling in all rows. None beyond `_MAX_SPELLING_COUNT`.
    spelling_counts: list[Counter[str | None] | None]
    sampled_cells: list[list[str | None]]

    @classmethod
    def from_block(cls, sampled_rows: Ints, block: pl.DataFrame, start: int) -> Self:
        """Summarise a block whose first row has the index ``start`` in the table."""
        first, last = sampled_rows.searchsorted((start, start + block.height))
        sample = block[sampled_rows[first:last] - start]
        return cls(
            list(map(_count_spellings, block)), [cells.cast(str).to_list() for cells in sample]
        )

    def merge(self, other: Self) -> Self:
        pairs = zip(self.spelling_counts, other.spelling_counts, strict=True)
        totals = (None if left is None or right is None else left + right for left, right in pairs)
        return type(self)(
            [
                None if total is None or len(total) > _MAX_SPELLING_COUNT else total
                for total in totals
            ],
            [
                left + right
                for left, right in zip(self.sampled_cells, other.sampled_cells, strict=True)
            ],
        )

    def get_spelling_counts(self, column: int) -> Counter[str | None]:
        """Return the counts in all rows, or in the sampled rows if there are too many spellings."""
        return self.spelling_counts[column] or Counter(self.sampled_cells[column])


def encode_levels(
    cells: Sequence[str | None], levels: Sequence[str], missing_levels: Sequence[str] = ()
) -> Ints:
    """Return each cell's index in ``levels``: ``len(levels)`` if unknown, and -1 if missing.

    Letter case counts if two levels differ only in case. The level "" stands for a missing cell.
    """
    keep_case = len(set(map(normalise_level, levels))) < len(levels)
    code_by_key = {None: -1} | {
        normalise_level(level, keep_case): code for code, level in enumerate(levels)
    }
    code_by_key |= {
        normalise_level(level, keep_case): code_by_key[None] for level in missing_levels
    }
    code_by_cell = {
        cell: code_by_key.get(normalise_level(cell, keep_case), len(levels)) for cell in set(cells)
    }
    return np.fromiter(map(code_by_cell.__getitem__, cells), np.intp, len(cells))


def encode_series(cells: pl.Series, encode: Callable[[list[str | None]], Ints]) -> Ints:
    """Apply ``encode`` to the text of a series of any type, once per distinct value."""
    if len(cells) <= _MAX_PYTHON_CELLS or cells.null_count() == len(cells):
        return encode(cells.cast(str).to_list())
    import polars as pl

    distinct = cells.drop_nulls().unique()
    codes = encode([*distinct.cast(str).to_list(), None])
    encoded = cells.replace_strict(
        distinct, codes[:-1], default=int(codes[-1]), return_dtype=pl.Int64
    )
    return encoded.to_numpy()


def _count_spellings(cells: pl.Series) -> Counter[str | None] | None:
    # Counting an identifier column would take as much memory as the column.
    if cells.approx_n_unique() > 2 * _MAX_SPELLING_COUNT:  # type: ignore[operator]
        return None
    distinct, counts = cells.alias("cell").value_counts()
    if len(distinct) > _MAX_SPELLING_COUNT:
        return None
    return Counter(dict(zip(distinct.cast(str), counts, strict=True)))


def merge_spellings(
    spelling_counts: Mapping[str | None, int], keep_case: bool = False
) -> dict[str, int]:
    """Sum the counts by level, in descending order. Text is named by its modal spelling."""
    names: dict[str, str] = {}
    counts: Counter[str] = Counter()
    spellings = filter(None, spelling_counts)
    for spelling in sorted(spellings, key=lambda text: (-spelling_counts[text], text)):
        if (key := normalise_level(spelling, keep_case)) is not None:
            names.setdefault(
                key, key if key[-1].isdigit() and key[0].isdigit() else spelling.strip()
            )
            counts[key] += spelling_counts[spelling]
    return {names[key]: counts[key] for key in sorted(counts, key=lambda key: (-counts[key], key))}
