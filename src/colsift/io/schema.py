"""The names and types of a table's columns."""

import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from colsift.errors import make_unknown_name_error
from colsift.utils.arrays import Mask


@dataclass(frozen=True, eq=False)
class Schema:
    #: Unique, and never blank.
    names: tuple[str, ...]
    #: Columns that can be read as numbers: integers, floats, decimals and booleans.
    numeric: Mask
    #: Floats of at most 32 bits, whose last digits are rounding error.
    low_precision: Mask
    #: Strings and declared categoricals, which may hold category levels. Not dates or lists.
    text: Mask
    #: The numeric columns that are stored as booleans.
    boolean: Mask
    #: False if the input has no column names, and ``x0, x1, …`` were generated.
    named: bool = True
    #: Indices of the columns that the format marks as row names, such as R's first column.
    row_names: tuple[int, ...] = ()
    #: Number of trailing columns that are row metadata: a pandas index or AnnData's ``obs``.
    #: They can be named and written like other columns, but are not part of a selection.
    n_annotations: int = 0
    #: The container's column keys if some are not strings, such as pandas' integer labels.
    keys: tuple[Any, ...] | None = None
    #: Indices of the non-numeric columns that are stored as numbers: codes of categories or dates.
    coded: tuple[int, ...] = ()
    #: The levels of each ordered categorical from low to high, as text, by column index.
    ordered_levels: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    #: Column index by a second name that saved selections may use.
    aliases: Mapping[str, int] = field(default_factory=dict)

    @property
    def n_columns(self) -> int:
        """Number of columns, excluding annotations."""
        return len(self.names) - self.n_annotations

    @cached_property
    def positions(self) -> dict[str, int]:
        """Column index by exact name."""
        return {name: index for index, name in enumerate(self.names)}

    @cached_property
    def _normalized_positions(self) -> dict[str, int | None]:
        """Column index by normalized name, or None if that name is ambiguous."""
        indices: dict[str, int | None] = {}
        for index, name in enumerate(map(normalize_name, self.names)):
            indices[name] = None if name in indices else index
        return indices

    def find(self, name: str) -> int | None:
        """Return the index of the column ``name``, or else of the only normalized match."""
        if name in self.positions:
            return self.positions[name]
        return self.aliases.get(name, self._normalized_positions.get(normalize_name(name)))

    def get_position(self, column: str | int) -> int:
        """Resolve a name or an index. An integer is tried as a name first."""
        if (index := self.find(str(column))) is not None:
            return index
        if isinstance(column, int | np.integer) and 0 <= column < len(self.names):
            return int(column)
        raise make_unknown_name_error("column", str(column), self.names)

    def with_coded_columns(self, names: Container[str], are_categories: bool) -> Self:
        """Declare that the numbers in the columns ``names`` are codes, and not quantities."""
        is_coded = self.numeric & np.array([name in names for name in self.names], dtype=bool)
        return replace(
            self,
            numeric=self.numeric & ~is_coded,
            text=self.text | (is_coded & are_categories),
            boolean=self.boolean & ~is_coded,
            coded=tuple(np.flatnonzero(is_coded).tolist()),
        )

    def get_names(self, columns: Iterable[int]) -> list[str]:
        return [self.names[column] for column in columns]


def normalize_name(name: str) -> str:
    """Remove differences of Unicode form, surrounding white space and letter case."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def make_default_names(count: int) -> tuple[str, ...]:
    return tuple([f"x{index}" for index in range(count)])


def make_unique_names(names: Iterable[object], separator: str = ".") -> tuple[str, ...]:
    """Name each blank column by its index, and add a suffix to duplicates as pandas does.

    >>> make_unique_names(["a", "", "a", "a.1"])
    ('a', 'x1', 'a.2', 'a.1')
    """
    originals = ["" if name is None else str(name) for name in names]
    reserved = set(originals)
    if len(reserved) == len(originals) and all(map(str.strip, originals)):
        return tuple(originals)
    assigned: dict[str, None] = {}
    suffixes = Counter[str]()
    for index, original in enumerate(originals):
        name = stem = original if original.strip() else f"x{index}"
        while name in assigned or (name != original and name in reserved):
            suffixes[stem] += 1
            name = f"{stem}{separator}{suffixes[stem]}"
        assigned[name] = None
    return tuple(assigned)
