"""Locate a selection's columns and batches in a table that it is applied to."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from colsift.errors import InputError, OptionName, format_names
from colsift.io.schema import Schema
from colsift.io.table import Table
from colsift.preprocessing.encoding import Encoding
from colsift.preprocessing.reasons import ColumnKind, Reason
from colsift.preprocessing.roles import validate_row_values

if TYPE_CHECKING:
    from colsift.results.selection import Selection

_BATCH = OptionName("`batch`", "--batch")
#: The minimum fraction of the fitted count columns that a table needs for its row totals.
_MIN_COUNT_COLUMN_FRACTION = 0.5
#: A selection of counts, or of at least this many columns, tolerates a few absent numbers.
_MIN_WIDE_COLUMN_COUNT = 100
#: The greatest fraction of its kept columns that may then be absent.
_MAX_ABSENT_FRACTION = 0.25


def locate_encoded_columns(
    selection: Selection, encoding: Encoding, schema: Schema
) -> dict[str, int]:
    """Return the index in ``schema`` of each encoded column, except for `find_absent_names`."""
    absent_names = find_absent_names(selection, encoding, schema)
    columns = (name for variable in encoding.variables for name in variable.columns)
    names = [name for name in dict.fromkeys(columns) if name not in absent_names]
    return dict(zip(names, find_column_indices(selection, names, schema), strict=True))


def find_absent_names(selection: Selection, encoding: Encoding, schema: Schema) -> set[str]:
    """Return the numbers that a wide table lacks, such as genes, if they are few enough."""
    variable_count = len(encoding.variables)
    is_wide = encoding.count_normaliser is not None or variable_count >= _MIN_WIDE_COLUMN_COUNT
    if not (is_wide and selection.named and schema.named):
        return set()
    names = {n.name for n in encoding.numbers if not n.recoding and schema.find(n.name) is None}
    return names if len(names) <= _MAX_ABSENT_FRACTION * variable_count else set()


def find_column_indices(selection: Selection, names: list[str], schema: Schema) -> list[int]:
    """Return the index in ``schema`` of each of the selection's columns ``names``.

    Columns are matched by name, or by position if either table has no column names.
    """
    index_by_name = {name: index for name in names if (index := schema.find(name)) is not None}
    # `Schema.find` may resolve both "A" and "a" to one column. Only the exact name then matches.
    match_counts = Counter(index_by_name.values())
    missing = [
        name
        for name in names
        if name not in index_by_name
        or (match_counts[index_by_name[name]] > 1 and name not in schema.positions)
    ]
    if schema.named and not missing:
        return list(index_by_name.values())
    if schema.named and selection.named:
        raise InputError(
            f"The table lacks columns that the selection keeps: {format_names(missing)}."
        )
    if schema.n_columns != len(selection.columns):
        raise InputError(
            f"The selection was made on {len(selection.columns):,} columns, and this table has "
            f"{schema.n_columns:,}. Without names, columns are matched by position."
        )
    fitted_indices = {column.name: index for index, column in enumerate(selection.columns)}
    return [fitted_indices[name] for name in names]


def find_carried_indices(selection: Selection, schema: Schema) -> list[int]:
    """Return the indices of the annotation columns that ``keep`` named and ``schema`` has."""
    names = set(selection.parameters.get("keep") or ()).difference(selection.kept_names)
    return [index for index in map(schema.find, names) if index is not None]


def find_count_indices(selection: Selection, schema: Schema) -> list[int]:
    """Return the indices of the count columns in ``schema`` that sum to each row's total."""
    count_columns = {
        index: column.name
        for index, column in enumerate(selection.columns)
        if column.kind is ColumnKind.COUNT
        and (column.score is not None or column.reason is Reason.CONSTANT)
    }
    if not (selection.named and schema.named):
        return list(count_columns)
    indices = [index for index in map(schema.find, count_columns.values()) if index is not None]
    if len(indices) < _MIN_COUNT_COLUMN_FRACTION * len(count_columns):
        raise InputError(
            f"Each row's total needs the {len(count_columns):,} counted columns, and this table "
            f"has {len(indices):,} of them. Pass the whole table, not only the kept columns."
        )
    return indices


def read_batch_labels(selection: Selection, table: Table, batch: Any) -> list[Any]:
    """Return each row's batch. ``batch`` is a column, an array, or None for the fitted column."""
    batch = selection.parameters.get("batch") if batch is None else batch
    if batch is None:
        raise InputError(t"The selection was made with a batch for each row. Give {_BATCH} again.")
    row_values = validate_row_values("batch", batch, table.n_rows)
    return table.read_column(batch) if row_values is None else list(row_values.tolist())
