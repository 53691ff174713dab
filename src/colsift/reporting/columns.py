"""Rankings, tables and lists of columns for a report. They need the selection, not the data."""

from collections import Counter
from typing import Any, NamedTuple

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import escape

from colsift.preprocessing.reasons import Column, ColumnKind, Reason
from colsift.reporting import selection_text
from colsift.reporting.text_layout import shorten_name
from colsift.results.selection import Selection
from colsift.selection.registry import METHODS

REASON_DESCRIPTIONS = {
    Reason.SELECTED: "chosen by the method",
    Reason.REQUIRED: "kept because you asked for it",
    Reason.REDUNDANT: "repeats a kept column",
    Reason.COVERED: "relevant, but kept columns already say the same",
    Reason.LOW_SCORE: "usable, but others were preferred",
    Reason.CONSTANT: "has the same value in every row",
    Reason.MOSTLY_MISSING: "has too many empty cells",
    Reason.IDENTIFIER: "names or numbers the rows",
    Reason.FREE_TEXT: "has too many different values to be a category",
    Reason.NOT_NUMERIC: "holds dates, or text that this run doesn't rank",
    Reason.IGNORED: "left out because you asked for it",
    Reason.LABEL: "the known classes, which only score the result",
    Reason.BATCH: "names the batches, whose differences were taken out",
    Reason.WEIGHT: "says how much each row counts",
}
#: The reasons that a column can have if the method considered it.
CANDIDATE_REASONS = (Reason.SELECTED, Reason.REDUNDANT, Reason.COVERED, Reason.LOW_SCORE)
#: The budget of the copyable lists. Over it, the Python list is omitted, and then the lines too.
_MAX_COPY_BYTES = 1_600_000
#: The searchable listing gets what the copyable lists leave of `_MAX_LIST_BYTES`, and at least
#: `_MIN_LISTING_BYTES`. With the figures and the levels, a page stays under 3 MB.
_MAX_LIST_BYTES = 1_200_000
_MIN_LISTING_BYTES = 200_000
_REASON_CODES = {reason: code for code, reason in enumerate(REASON_DESCRIPTIONS)}
_KIND_CODES = {kind: code for code, kind in enumerate([None, *ColumnKind])}


class CopyLists(NamedTuple):
    """The kept columns as text to copy. A list is whole or omitted, never truncated."""

    names: list[str]
    is_named: bool
    has_lines: bool
    #: A list literal of the columns' keys, or of their indices if they are unnamed.
    python: str | None
    byte_count: int


class Listing(NamedTuple):
    """The data of the searchable column list, which listing.js displays."""

    #: Safe inside a script element. Each row is ``[position, name, reason, score, kind, partner]``
    #: without trailing nulls; reason and kind are indices into `legend`.
    json: str
    length: int
    legend: dict[str, Any]


def is_lower_better(selection: Selection) -> bool:
    return selection.method in METHODS and METHODS[selection.method].lower_is_better


def has_ranking(selection: Selection) -> bool:
    """Return False if all scores are zero, as they are on noise."""
    return any(column.score for column in selection.columns)


def rank_columns(selection: Selection) -> list[Column]:
    """Return the columns that have a score, the best first."""
    scored = (column for column in selection.columns if column.score is not None)
    descending = not is_lower_better(selection)
    return sorted(scored, key=lambda column: column.score or 0, reverse=descending)


def group_excluded_columns(selection: Selection) -> dict[Reason, list[Column]]:
    """Group the columns that were excluded before the method ran by their reason."""
    return {
        reason: columns
        for reason, columns in selection_text.group_by_reason(selection).items()
        if reason not in (*CANDIDATE_REASONS, Reason.REQUIRED)
    }


def build_table_context(selection: Selection) -> dict[str, Any]:
    """Return the template variables of the tables of kept and dropped columns."""
    return {
        "kept": selection_text.list_kept_columns(selection),
        "reasons": selection_text.group_by_reason(selection),
        "dependences": selection_text.format_dependences(selection),
        "symbol": selection_text.get_dependence_symbol(selection),
        "score_name": has_ranking(selection) and selection_text.get_score_name(selection),
    }


def build_copy_lists(
    selection: Selection, omitted_name: str | None = None, page_fraction: float = 1
) -> CopyLists:
    """The lists get ``page_fraction`` of the byte budget."""
    keys = selection.kept if selection.named else selection.indices
    pairs = [
        pair for pair in zip(selection.kept_names, keys, strict=True) if pair[0] != omitted_name
    ]
    names, python = [name for name, _ in pairs], repr([key for _, key in pairs])
    line_bytes = len(escape("\n".join(names)).encode())
    total_bytes = line_bytes + len(escape(python).encode())
    if total_bytes <= page_fraction * _MAX_COPY_BYTES:
        return CopyLists(names, selection.named, True, python, total_bytes)
    has_lines = line_bytes <= page_fraction * _MAX_COPY_BYTES
    return CopyLists(names, selection.named, has_lines, None, line_bytes if has_lines else 0)


def build_listing(selection: Selection, used_bytes: int, page_fraction: float) -> Listing:
    """Fill the byte budget with the kept columns, then the rarest reasons, each by score."""
    columns = selection.columns
    reason_counts = Counter(column.reason for column in columns)
    ranks = {column.name: rank for rank, column in enumerate(rank_columns(selection))}
    dropped = [index for index, column in enumerate(columns) if not column.kept]
    dropped.sort(key=lambda i: (reason_counts[columns[i].reason], ranks.get(columns[i].name, 0)))
    dependences, has_scores = selection_text.format_dependences(selection), has_ranking(selection)
    remaining_bytes = max(
        page_fraction * _MAX_LIST_BYTES - used_bytes, page_fraction * _MIN_LISTING_BYTES
    )
    rows: dict[int, str] = {}
    for index in (*selection.indices, *dropped):
        cells = _build_listing_row(index, columns[index], dependences, has_scores)
        row = htmlsafe_json_dumps(cells, separators=(",", ":"))
        remaining_bytes -= len(row) + 1
        if remaining_bytes < 0:
            break
        rows[index] = row
    legend = {
        "reasons": list(_REASON_CODES),
        "kinds": list(_KIND_CODES),
        "lowerIsBetter": is_lower_better(selection),
    }
    return Listing(f"[{','.join(rows[index] for index in sorted(rows))}]", len(rows), legend)


def _build_listing_row(
    index: int, column: Column, dependences: dict[str, str], has_scores: bool
) -> list[Any]:
    partner = column.partner and shorten_name(column.partner)
    cells = [
        index + 1,
        shorten_name(column.name),
        _REASON_CODES[column.reason],
        float(f"{column.score:.4g}") if has_scores and column.score is not None else None,
        _KIND_CODES[column.kind],
        partner and f"{partner} ({dependences[column.name]})",
    ]
    while cells[-1] is None:
        cells.pop()
    return cells
