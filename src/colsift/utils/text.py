"""Format text for terminals, with control characters in user data escaped."""

from collections.abc import Container, Iterable, Sequence
from textwrap import fill
from unicodedata import combining, east_asian_width

#: The maximum length of a wrapped line, in characters.
_LINE_WIDTH = 100


def sanitize_text(text: str, limit: int | None = None) -> str:
    r"""Escape control characters, and elide the middle of a text over ``limit`` characters.

    >>> print(sanitize_text("a\x1b[31mb"), sanitize_text("concave points error", 11))
    a\x1b[31mb conca…error
    """
    if not text.isprintable():
        text = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
    if limit is None or len(text) <= limit:
        return text
    return f"{text[: limit // 2]}…{text[-((limit - 1) // 2) :]}"


def format_paragraphs(paragraphs: Iterable[str]) -> str:
    """Sanitize and wrap each paragraph, and start each on a new line."""
    return "\n".join(
        fill(sanitize_text(text), _LINE_WIDTH, break_on_hyphens=False) for text in paragraphs
    )


def format_table(rows: Sequence[Sequence[str]], right_aligned: Container[int] = ()) -> str:
    """Align ``rows``, of which the first is the header. Omit columns whose body cells are empty."""
    lines: list[list[str]] = [[] for _ in rows]
    for column_index, cells in enumerate(zip(*rows, strict=True)):
        if any(cells[1:]):
            width = max(map(_measure_width, cells))
            for line, cell in zip(lines, cells, strict=True):
                padding = " " * (width - _measure_width(cell))
                line.append(padding + cell if column_index in right_aligned else cell + padding)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def _measure_width(text: str) -> int:
    """Count terminal cells: none for a combining mark, and two for a wide East Asian character."""
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text if not combining(char))
