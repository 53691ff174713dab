"""Verify that a table is the one that a selection was computed from."""

from typing import Any

import numpy as np

from colsift.config import Config
from colsift.errors import InputError, format_count
from colsift.io.table import Table
from colsift.preprocessing.column_types import PreparedTable, prepare_table
from colsift.preprocessing.reasons import Reason
from colsift.reporting.columns import CANDIDATE_REASONS
from colsift.reporting.correlations import compute_correlations, find_candidate_indices
from colsift.results.selection import Selection

_MAX_CHECKED_PAIRS = 20
#: The largest median difference between recorded and recomputed correlations. It allows for a
#: method that measured them on ranks, or on another sample.
_CORRELATION_TOLERANCE = 0.4


def prepare_source_table(table: Table, selection: Selection) -> PreparedTable:
    """Repeat the selection's preprocessing. Raise `InputError` if it had a different table."""
    _check_shape(table, selection)
    is_old = selection.encoding is None or selection.encoding.masks_new_codes
    config = Config.from_arguments(get_arguments(selection) | {"version_2_types": is_old})
    if selection.encoding and selection.encoding.batches and config.batch is None:
        raise InputError(
            "The batches were no column of the table. Ask for the report in the same call."
        )
    if selection.has_external_weights:
        raise InputError(
            "The weights were no column of the table. Ask for the report in the same call."
        )
    prepared = prepare_table(table, config)
    _check_reasons(prepared, selection)
    _check_correlations(prepared, selection)
    return prepared


def get_arguments(selection: Selection) -> dict[str, Any]:
    """Return the arguments that reproduce it. File version 1 predates categories and counts."""
    numbers_only = {} if selection.encoding else {"categorical": False, "counts": False}
    return selection.parameters | numbers_only


def _check_shape(table: Table, selection: Selection) -> None:
    # A selection of format version 1 counts an AnnData's obs among its columns.
    names = table.schema.names[: max(table.schema.n_columns, len(selection.columns))]
    if (table.n_rows, len(names)) != (selection.n_rows, len(selection.columns)):
        raise _make_mismatch_error(
            f"it has {format_count(table.n_rows, 'row')} and {format_count(len(names), 'column')}, "
            f"not {selection.n_rows:,} and {len(selection.columns):,}"
        )
    for number, (name, column) in enumerate(zip(names, selection.columns, strict=True), 1):
        if name != column.name:
            raise _make_mismatch_error(f"its column {number:,} is {name!r}, not {column.name!r}")


def _check_reasons(prepared: PreparedTable, selection: Selection) -> None:
    candidates = set(find_candidate_indices(prepared, selection))
    for position, column in enumerate(selection.columns):
        reason = prepared.excluded.get(position, Reason.NOT_NUMERIC)
        actual = "usable" if position in candidates else reason
        expected = "usable" if column.reason in CANDIDATE_REASONS else column.reason
        if actual != expected and expected is not Reason.REQUIRED:
            raise _make_mismatch_error(f"its column {column.name!r} is {actual}, not {expected}")


def _check_correlations(prepared: PreparedTable, selection: Selection) -> None:
    """Detect different values through the recorded correlations: a selection stores no rows."""
    redundant = [column for column in selection.columns if column.partner][:_MAX_CHECKED_PAIRS]
    if not redundant or selection.parameters.get("dependence", "pearson") != "pearson":
        return
    names = [name for column in redundant for name in (column.name, column.partner or "")]
    actual = compute_correlations(prepared, selection, names).diagonal(1)[::2]
    expected = [column.correlation or 0 for column in redundant]
    if np.median(np.abs(actual - expected)) > _CORRELATION_TOLERANCE:
        raise _make_mismatch_error("its columns have the same names, but other correlations")


def _make_mismatch_error(difference: str) -> InputError:
    return InputError(
        f"This is not the table that the columns were selected from: {difference}. "
        "Pass that table, with the same read options, or select again on this one."
    )
