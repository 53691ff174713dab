"""Format a selection as plain text. Its length is bounded, however wide the table is."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from colsift.errors import format_count
from colsift.preprocessing.reasons import Column, ColumnKind, Reason
from colsift.reporting.measurements import describe_measurements
from colsift.reporting.text_layout import format_wrapped_table, shorten_name
from colsift.results.selection import Selection
from colsift.selection.registry import METHODS
from colsift.utils.text import format_paragraphs

_MAX_KEPT_ROWS = 20
#: (names, characters): the limits of one table cell that lists columns.
_REDUNDANT_CELL_LIMITS = (2, 36)
_DROPPED_CELL_LIMITS = (4, 60)
_DEPENDENCE_SYMBOLS = {"spearman": "rho", "xi": "xi"}


class KeptColumn(NamedTuple):
    column: Column
    #: The dropped columns whose partner it is, by descending absolute correlation.
    redundant: list[Column]
    #: The fraction of half-samples on which it was selected, if evidence was measured.
    picked_again: float | None


def count_candidates(selection: Selection) -> int:
    """Count the table's columns, without the label."""
    return sum(column.reason is not Reason.LABEL for column in selection.columns)


def format_kept_count(selection: Selection) -> str:
    return f"{len(selection.indices):,} of {format_count(count_candidates(selection), 'column')}"


def format_headline(selection: Selection) -> str:
    rows = format_count(selection.n_rows, "row")
    summary = f"Kept {format_kept_count(selection)} ({selection.method}, {rows})."
    if selection.has_structure is not False:
        return summary
    if selection.details.get("signal") == "cloud":
        return f"No separate clusters found; groups may overlap. {summary}"
    return f"No cluster structure found. {summary}"


def get_score_name(selection: Selection) -> str:
    """Return what the scores measure. A saved selection may name a method that was removed."""
    method = METHODS.get(selection.details.get("winner", selection.method))
    return method.score if method else "score"


def get_dependence_symbol(selection: Selection) -> str:
    return _DEPENDENCE_SYMBOLS.get(selection.parameters.get("dependence", ""), "r")


def format_dependences(selection: Selection) -> dict[str, str]:
    """Map column names to their dependence on their partner. It is unsigned for a category."""
    categories = {column.name for column in selection.columns if column.kind is ColumnKind.CATEGORY}
    symbol = get_dependence_symbol(selection)
    return {
        column.name: f"association {abs(column.correlation or 0):.2f}"
        if column.name in categories or column.partner in categories
        else f"{symbol} {column.correlation:+.2f}"
        for column in selection.columns
        if column.partner
    }


def list_kept_columns(selection: Selection) -> list[KeptColumn]:
    by_partner: dict[str | None, list[Column]] = {}
    redundant = (column for column in selection.columns if column.partner and not column.kept)
    for column in sorted(redundant, key=lambda column: -abs(column.correlation or 0)):
        by_partner.setdefault(column.partner, []).append(column)
    rates = (selection.evidence or {}).get("picked_again", {})
    kept = (selection.columns[index] for index in selection.indices)
    return [
        KeptColumn(column, by_partner.get(column.name, []), rates.get(column.name))
        for column in kept
    ]


def group_by_reason(selection: Selection) -> dict[Reason, list[Column]]:
    groups: dict[Reason, list[Column]] = {reason: [] for reason in Reason}
    for column in selection.columns:
        groups[column.reason].append(column)
    return {reason: columns for reason, columns in groups.items() if columns}


def format_selection(selection: Selection, with_notes: bool = True) -> str:
    sentences = [*(selection.notes if with_notes else ()), *describe_measurements(selection)]
    tables = _format_kept_table(selection), _format_dropped_table(selection)
    sections = [format_headline(selection), *tables, format_paragraphs(sentences)]
    return "\n\n".join(filter(None, sections))


def _format_kept_table(selection: Selection) -> str:
    kept, dependences = list_kept_columns(selection), format_dependences(selection)
    has_categories = any(entry.column.kind is ColumnKind.CATEGORY for entry in kept)

    def format_redundant(column: Column) -> str:
        return f"{_format_name(column)} ({dependences[column.name]})"

    rows = [["Kept", "Kind", get_score_name(selection).capitalize(), "Picked again", "Stands for"]]
    for column, redundant, rate in kept[:_MAX_KEPT_ROWS]:
        rows.append(
            [
                _format_name(column) + (" (required)" if column.reason is Reason.REQUIRED else ""),
                str(column.kind) if has_categories else "",
                "" if column.score is None else f"{column.score:#.4g}".rstrip("."),
                "" if rate is None else f"{rate:.0%}",
                _join_columns(redundant, format_redundant, *_REDUNDANT_CELL_LIMITS),
            ]
        )
    if (omitted_count := len(kept) - _MAX_KEPT_ROWS) > 0:
        rows.append([f"… and {omitted_count:,} more", "", "", "", ""])
    return format_wrapped_table(rows, wrapped=[0, 4], right_aligned={2, 3})


def _format_dropped_table(selection: Selection) -> str:
    rows = [
        [reason, f"{len(columns):,}", _join_columns(columns, _format_name, *_DROPPED_CELL_LIMITS)]
        for reason, columns in group_by_reason(selection).items()
        if not columns[0].kept
    ]
    header = ["Dropped", "Count", "Columns"]
    return format_wrapped_table([header, *rows], wrapped=[2], right_aligned={1}) if rows else ""


def _join_columns(
    columns: Sequence[Column], formatter: Callable[[Column], str], max_count: int, max_width: int
) -> str:
    """Join the first columns, up to ``max_count`` and ``max_width``, and count the remainder."""
    texts: list[str] = []
    for text in map(formatter, columns[:max_count]):
        if texts and len(", ".join([*texts, text])) > max_width:
            break
        texts.append(text)
    omitted_count = len(columns) - len(texts)
    return ", ".join(texts) + (f" and {omitted_count:,} more" if omitted_count else "")


def _format_name(column: Column) -> str:
    return shorten_name(column.name)
