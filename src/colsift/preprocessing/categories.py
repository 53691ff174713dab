"""Decide which text columns are categories, and pool their rare levels."""

import re
from collections import Counter
from collections.abc import Iterable
from math import ceil
from typing import NamedTuple

from colsift.io.text_patterns import are_dates
from colsift.preprocessing.encoding import Category
from colsift.preprocessing.letter_case import is_case_sensitive
from colsift.preprocessing.levels import encode_levels, merge_spellings
from colsift.preprocessing.reasons import Reason
from colsift.utils.arrays import Ints

#: Levels in a smaller fraction of the rows are pooled: a sample holds too few to test them.
_MIN_LEVEL_FRACTION = 0.005
#: Levels beyond this count are pooled.
_MAX_LEVEL_COUNT = 50
#: A category's unpooled levels hold at least this fraction of its non-missing cells.
_MIN_UNPOOLED_FRACTION = 0.3
#: Text with more distinct numerals than this is a mistyped numeric column, not a set of codes.
_MAX_NUMERIC_CODE_COUNT = 20
#: Text is an identifier if its distinct single words outnumber this fraction of its cells.
_MIN_IDENTIFIER_FRACTION = 0.9
#: A level with fewer rows than this (or a tenth of a short table's) may repeat by accident.
_MIN_REPEATED_LEVEL_ROWS = 5
#: Up to this many distinct values are levels, however few rows a table has.
_MAX_SHORT_LIST_LEVELS = 5
_NUMERAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


class CodedCategory(NamedTuple):
    """A category with the level code of each sampled row."""

    category: Category
    codes: Ints


def factorize_cells(cells: Iterable[object]) -> tuple[Ints, list[str]]:
    """Return a code for each cell, -1 if it is missing, and the level of each code."""
    texts = [None if cell is None else str(cell) for cell in cells]
    counts = Counter(texts)
    levels = list(merge_spellings(counts, is_case_sensitive(counts, lambda *_: False)))
    return encode_levels(texts, levels), levels


def fit_category(
    name: str, level_counts: dict[str, int], missing_levels: tuple[str, ...]
) -> Category:
    """Keep the frequent levels and pool the rest. ``level_counts`` is in descending order."""
    total = sum(level_counts.values())
    min_count = max(ceil(_MIN_LEVEL_FRACTION * total), 2)
    levels = [level for level, count in level_counts.items() if count >= min_count]
    del levels[_MAX_LEVEL_COUNT:]
    counts = [level_counts[level] for level in levels]
    if pooled_count := total - sum(counts):
        counts.append(pooled_count)
    return Category(
        (name,), tuple(levels), tuple(count / total for count in counts), missing_levels
    )


def find_level_exclusion(category: Category, level_counts: dict[str, int]) -> Reason | None:
    """Return the reason why the levels make no usable category, if there is one."""
    if len(level_counts) == 1:
        return Reason.CONSTANT
    if sum(category.shares[: len(category.levels)]) >= _MIN_UNPOOLED_FRACTION:
        return None
    single_word_count = sum(" " not in level for level in level_counts)
    is_identifier = single_word_count > _MIN_IDENTIFIER_FRACTION * sum(level_counts.values())
    return Reason.IDENTIFIER if is_identifier else Reason.FREE_TEXT


def is_mostly_unique(level_counts: dict[str, int]) -> bool:
    """Test for titles or names, of which a few repeat often enough to pass as levels."""
    total = sum(level_counts.values())
    min_count = min(_MIN_REPEATED_LEVEL_ROWS, total / 10)
    n_repeated = sum(count for count in level_counts.values() if count >= min_count)
    has_few_repeats = len(level_counts) > max(total / 2, _MAX_SHORT_LIST_LEVELS)
    return has_few_repeats or n_repeated < _MIN_UNPOOLED_FRACTION * total


def is_numeric_text(level_counts: dict[str, int]) -> bool:
    """Test whether most cells are numerals, other than a few codes that repeat."""
    counts = [count for level, count in level_counts.items() if _NUMERAL.fullmatch(level)]
    are_codes = len(counts) <= _MAX_NUMERIC_CODE_COUNT and sum(counts) >= 2 * len(counts)
    return 2 * sum(counts) > sum(level_counts.values()) and not are_codes


def is_date_text(level_counts: dict[str, int]) -> bool:
    return are_dates(list(level_counts)[:_MAX_LEVEL_COUNT])
