"""Shorten and wrap users' names at word boundaries, and fit text tables to a terminal."""

import re
from collections.abc import Container, Sequence
from itertools import zip_longest
from unicodedata import east_asian_width

from colsift.utils.text import format_table, sanitize_text

#: Longer names are shortened, except in the copyable lists.
MAX_NAME_CHARACTERS = 120
_MAX_TABLE_WIDTH = 100
#: After a space, underscore, slash, dot or hyphen that precedes a letter, or before a capital.
_WORD_BOUNDARY = re.compile(r"(?<=[ _/])|(?<=[.-])(?=[^\W\d])|(?<=[a-z])(?=[A-Z])")


def shorten_name(name: str, limit: int = MAX_NAME_CHARACTERS) -> str:
    """Escape control characters, and elide whole words from the middle of a name over ``limit``.

    >>> shorten_name("How satisfied are you with the delivery time?", 32)
    'How satisfied … delivery time?'
    """
    name = sanitize_text(name)
    if len(name) <= limit:
        return name
    head_end, tail_start = (limit - 2) // 2, len(name) - (limit - 2) // 2
    boundaries = [match.start() for match in _WORD_BOUNDARY.finditer(name)]
    # An end that is one long word is cut at the character limit.
    head_end = max((index for index in boundaries if index <= head_end), default=head_end)
    tail_start = min((i for i in boundaries if tail_start <= i < len(name)), default=tail_start)
    space = " " if name[tail_start - 1] == " " else ""
    return f"{name[:head_end]}…{space}{name[tail_start:]}"


def shorten_cluster_name(name: str) -> str:
    """Shorten each of the up to three comma-separated traits of a cluster's name."""
    return shorten_name(", ".join(map(shorten_name, name.split(", "))), 3 * MAX_NAME_CHARACTERS)


def format_wrapped_table(
    rows: Sequence[Sequence[str]], wrapped: Sequence[int], right_aligned: Container[int] = ()
) -> str:
    """Like `format_table`, but wrap the columns ``wrapped`` so that every line fits a terminal."""
    widths = [
        max(map(_measure_width, cells)) if any(cells[1:]) else 0
        for cells in zip(*rows, strict=True)
    ]
    separator_width = 2 * (sum(map(bool, widths)) - 1)
    for _ in range(sum(widths) + separator_width - _MAX_TABLE_WIDTH):
        widths[max(wrapped, key=widths.__getitem__)] -= 1
    lines = [rows[0]]
    for row in rows[1:]:
        lines += zip_longest(*map(_wrap_text, row, widths, strict=True), fillvalue="")
    return format_table(lines, right_aligned)


def _wrap_text(text: str, width: int) -> list[str]:
    lines = [""]
    for token in _split_to_fit(text, width, [re.compile(r"(?<= )"), _WORD_BOUNDARY]):
        if _measure_width((lines[-1] + token).rstrip()) > width:
            lines.append("")
        lines[-1] += token
    return [line.rstrip() for line in lines]


def _split_to_fit(text: str, width: int, patterns: Sequence[re.Pattern[str]]) -> list[str]:
    """Split a text that is over ``width`` at each pattern in turn, and last into characters."""
    if _measure_width(text.rstrip()) <= width:
        return [text]
    if not patterns:
        return list(text)
    parts = patterns[0].split(text)
    return [token for part in parts for token in _split_to_fit(part, width, patterns[1:])]


def _measure_width(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
