"""Decide how a full profile reads each column of a table: as a number, as levels, or not at all."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from colsift.config import Config
from colsift.io.table import Table
from colsift.preprocessing.column_scan import ColumnScan
from colsift.preprocessing.empty_cells import interpret_empty_cells
from colsift.preprocessing.encoding import Category, Number, Variable
from colsift.preprocessing.identifiers import is_identifier_name
from colsift.preprocessing.reasons import Reason
from colsift.preprocessing.recoding import Recoding
from colsift.preprocessing.roles import Roles
from colsift.utils.arrays import Ints


@dataclass(frozen=True)
class ProfiledColumns:
    """Dictionaries are keyed by column position. Of a `Number`, only the unscaled value is used."""

    #: The numeric columns. `Number.mean` is any value near the column's mean.
    numbers: dict[int, Number]
    categories: dict[int, Category]
    #: The text columns that are read as numbers: ordered answers, checkboxes and options.
    recodings: dict[int, list[Recoding]]


def find_profiled_columns(
    table: Table,
    parameters: Mapping[str, Any],
    fitted_variables: Iterable[Variable],
    skipped_positions: Ints,
) -> ProfiledColumns:
    """Type the columns as a fit would, but retain ignored, constant and mostly missing ones.

    ``parameters`` are the selection's. ``fitted_variables`` override what this table suggests, so
    that a kept column has the missing codes and the order of answers that the fit gave it.
    """
    scan, schema = _scan_columns(table, parameters, skipped_positions), table.schema
    columns = ProfiledColumns(
        {}, {position: coded.category for position, coded in scan.categories.items()}, {}
    )
    centres: dict[int, float] = {}
    if profile := scan.profile:
        units = 1 if profile.rows.units is None else profile.rows.units
        means = np.nan_to_num(profile.moments.mean / units)
        centres = dict(zip(scan.numeric_positions.tolist(), means.tolist(), strict=True))

    def add_number(position: int, codes: tuple[float, ...], recoding: Recoding | None) -> None:
        columns.numbers[position] = Number(
            schema.names[position], centres[position], 1, missing_codes=codes, recoding=recoding
        )

    for position in centres:
        if scan.excluded.get(position) is not Reason.IDENTIFIER:
            recoding = scan.recoded[position][0].recoding if position in scan.recoded else None
            add_number(position, scan.missing_codes.get(position, ()), recoding)
    for position in scan.recoded.keys() - centres.keys():
        columns.recodings[position] = [number.recoding for number in scan.recoded[position]]
    for variable in fitted_variables:
        if (index := schema.find(variable.columns[0])) is None or len(variable.columns) > 1:
            continue
        is_typed = index in columns.categories or index in columns.recodings
        if isinstance(variable, Category):
            if index not in columns.categories:
                columns.categories[index] = variable
                columns.recodings.pop(index, None)
        elif not (variable.recoding and variable.recoding.levels):
            if index in centres:
                add_number(index, variable.missing_codes, variable.recoding)
        elif not variable.recoding.delimiter or not is_typed:
            columns.recodings[index] = [variable.recoding]
            columns.categories.pop(index, None)
    return columns


def _scan_columns(
    table: Table, parameters: Mapping[str, Any], skipped_positions: Ints
) -> ColumnScan:
    schema, missing_codes = table.schema, parameters.get("missing_codes", True)
    if isinstance(missing_codes, Mapping):
        missing_codes = {
            name: codes for name, codes in missing_codes.items() if schema.find(name) is not None
        }
    declared = [
        name for name in parameters.get("categorical") or () if schema.find(name) is not None
    ]
    config = Config(categorical=declared, missing_codes=missing_codes)
    roles = Roles.from_config(config, schema, table.n_rows)
    is_declared = np.isin(np.arange(len(schema.names)), roles.categorical or ())
    is_text = is_declared | schema.text
    if table.anndata:  # The text of obs is never a feature, and so is not marked in the schema.
        is_text[schema.n_columns :] |= ~schema.numeric[schema.n_columns :]
    is_read = is_text | schema.numeric
    for position in np.flatnonzero(is_text & ~is_declared).tolist():
        is_read[position] = not is_identifier_name(schema.names[position])
    is_read[[*schema.row_names, *table.invalid_columns, *skipped_positions]] = False
    scan = ColumnScan(table, config, roles, excluded={}, notes=[], weights=None)
    scan.read_numbers(np.flatnonzero(is_read & ~is_text), correlate=False)
    if (is_read & is_text).any():
        scan.read_text(np.flatnonzero(is_read & is_text))
    scan.detect_missing_codes()
    if is_read.any():
        interpret_empty_cells(scan)
    return scan
