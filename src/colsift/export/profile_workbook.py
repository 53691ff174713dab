"""Write a full profile as a formatted workbook, with a column for each cluster."""

from collections.abc import Iterator
from functools import cache
from io import BytesIO
from math import floor, isfinite, log10
from typing import Any, NamedTuple

import numpy as np
from xlsxwriter import Workbook

from colsift.errors import InputError
from colsift.inspection.table_profile import TableProfile
from colsift.io.writing.workbook import MAX_ROWS, write_text
from colsift.utils.arrays import Floats

#: The fills of a cell above and below the whole table, by the minimum effect in standard
#: deviations. Blue and orange remain distinct with any common colour blindness.
_FILLS = ((0.8, "#9DC3E6", "#F4B183"), (0.3, "#DEEBF7", "#FBE5D6"))
_HEADER_STYLE = {"bold": True, "font_color": "#FFFFFF", "bg_color": "#1F3864", "text_wrap": True}
_SHARE_FORMAT = "0.0%"
#: Sizes in characters, and the height of a line in points.
_VALUE_WIDTH, _MAX_LABEL_WIDTH, _LINE_POINTS = 20, 45, 15
_MAX_HEADER_LINES = 12
#: The columns before the clusters: the table's column, the measure, and the whole table's value.
_LABEL_COLUMN_COUNT = 3
#: The rows before the measures: the row count and the share of each cluster.
_SIZE_ROW_COUNT = 2
#: Means in this range may be calendar years, and get no thousands separator.
_MIN_YEAR, _MAX_YEAR = 1900, 2100


class _SheetRow(NamedTuple):
    column: str
    measure: str
    #: The whole table's value, and then each cluster's.
    values: Floats
    number_format: str
    #: For each cluster.
    effects: Floats
    has_index: bool = True


def build_profile_workbook(profile: TableProfile) -> bytes:
    """Return an xlsx file with the sheets "Profile" and "Index". Text is never a formula."""
    rows = list(_iter_rows(profile))
    if len(rows) >= MAX_ROWS:
        raise InputError(f"A workbook holds {MAX_ROWS:,} rows, and the profile has {len(rows):,}.")
    buffer = BytesIO()
    with Workbook(buffer, {"in_memory": True}) as book:
        basis = "weighted" if profile.is_weighted else "unweighted"
        shading = "Blue is above the whole table, and orange below."
        title = f"Means and shares of the non-missing cells ({basis}). {shading}"
        _write_sheet(book, "Profile", title, profile, rows, as_index=False)
        title = f"Index: 100 × the cluster's value ÷ the whole table's ({basis}). {shading}"
        _write_sheet(book, "Index", title, profile, rows, as_index=True)
    return buffer.getvalue()


def _iter_rows(profile: TableProfile) -> Iterator[_SheetRow]:
    count = len(profile.names)
    order, no_effects = [-1, *range(count)], np.zeros(count)
    sizes, shares = np.r_[profile.row_count, profile.sizes], np.r_[1, profile.shares]
    yield _SheetRow("Size", "rows", sizes, "#,##0", no_effects)
    yield _SheetRow("Size", "share", shares, _SHARE_FORMAT, no_effects)
    for measure in profile.measures:
        column, values, effects = measure.column, measure.values[order], measure.effects[:count]
        if measure.level is None:
            number_format = _choose_number_format(values)
            yield _SheetRow(
                column, "mean", values, number_format, effects, not measure.has_negatives
            )
        elif not measure.is_complement:
            yield _SheetRow(column, measure.level, values, _SHARE_FORMAT, effects)
        if measure.expressed is not None:
            yield _SheetRow(column, "expressed", measure.expressed[order], _SHARE_FORMAT, effects)


def _choose_number_format(means: Floats) -> str:
    """Show three significant digits of the largest mean, and one of the largest difference."""
    magnitude, difference = np.nanmax(np.abs(means)), np.nanmax(np.abs(means - means[0]))
    if not 1e-3 < magnitude < 1e12:
        return "0.00E+00" if magnitude else "0"
    difference_decimals = -floor(log10(difference)) if difference > 1e-6 * magnitude else 0
    decimals = min(max(2 - floor(log10(magnitude)), difference_decimals, 0), 6)
    is_year = _MIN_YEAR <= means[0] <= _MAX_YEAR and difference < _MAX_YEAR - _MIN_YEAR
    return ("0" if is_year else "#,##0") + ("." + "0" * decimals if decimals else "")


def _write_sheet(
    book: Any, name: str, title: str, profile: TableProfile, rows: list[_SheetRow], as_index: bool
) -> None:
    sheet = book.add_worksheet(name)

    @cache
    def get_format(**style: Any) -> Any:
        return book.add_format({key: value for key, value in style.items() if value is not None})

    headers = ["Column", "Measure", "Whole table"]
    headers += [f"{label}: {cluster_name}" for label, cluster_name in enumerate(profile.names)]
    write_text(sheet, 0, 0, title, get_format(italic=True))
    for index, header in enumerate(headers):
        alignment = "left" if index < _LABEL_COLUMN_COUNT - 1 else "right"
        write_text(sheet, 1, index, header, get_format(**_HEADER_STYLE, align=alignment))
    for row_index, (row, previous) in enumerate(zip(rows, [None, *rows], strict=False), start=2):
        # A hairline and a bold name mark the first measure of each column.
        is_first = previous is None or previous.column != row.column
        border = {"top": 7 if is_first else None}
        color = None if is_first else "#7F7F7F"
        write_text(
            sheet, row_index, 0, row.column, get_format(bold=is_first, font_color=color, **border)
        )
        write_text(sheet, row_index, 1, row.measure, get_format(**border))
        values, formats = row.values.astype(np.float64), [row.number_format] * len(row.values)
        if as_index and row_index >= 2 + _SIZE_ROW_COUNT:
            values[1:] *= 100 / values[0] if row.has_index and values[0] > 0 else np.nan
            formats[1:] = ["0"] * len(row.effects)
        fills = [None, *map(_choose_fill, row.effects.tolist())]
        for offset, value in enumerate(values.tolist()):
            style = get_format(num_format=formats[offset], bg_color=fills[offset], **border)
            cell = value if isfinite(value) else None
            sheet.write(row_index, _LABEL_COLUMN_COUNT - 1 + offset, cell, style)

    for index, labels in enumerate(([row.column for row in rows], [row.measure for row in rows])):
        sheet.set_column(index, index, min(max(map(len, labels)) + 4, _MAX_LABEL_WIDTH))
    sheet.set_column(_LABEL_COLUMN_COUNT - 1, len(headers) - 1, _VALUE_WIDTH)
    line_count = min(max(map(len, headers)) // (_VALUE_WIDTH - 4) + 1, _MAX_HEADER_LINES)
    sheet.set_row(1, _LINE_POINTS * line_count)
    sheet.freeze_panes(2, _LABEL_COLUMN_COUNT)
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(1)


def _choose_fill(effect: float) -> str | None:
    fills = (above if effect > 0 else below for low, above, below in _FILLS if abs(effect) >= low)
    return next(fills, None)
