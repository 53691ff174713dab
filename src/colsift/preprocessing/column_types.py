"""Scan a table once, assign each column its type, and exclude those that no method can use."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from colsift.config import Config
from colsift.errors import InputError, format_names
from colsift.io.table import Table
from colsift.preprocessing.batches import Batches
from colsift.preprocessing.categories import CodedCategory, factorize_cells
from colsift.preprocessing.column_scan import ColumnScan
from colsift.preprocessing.counts import fit_count_normaliser
from colsift.preprocessing.dataset import Dataset
from colsift.preprocessing.dataset_builder import build_dataset
from colsift.preprocessing.empty_cells import interpret_empty_cells
from colsift.preprocessing.encoding import CountNormaliser
from colsift.preprocessing.identifiers import is_identifier_name
from colsift.preprocessing.reasons import ColumnKind, Reason
from colsift.preprocessing.recoding import RecodedNumber
from colsift.preprocessing.roles import Roles
from colsift.preprocessing.weights import read_weights
from colsift.summaries.candidates import Candidates
from colsift.utils.arrays import Floats, Ints
from colsift.utils.threads import run_deterministically

_DEFAULT_CONFIG = Config()


@dataclass(frozen=True, eq=False, kw_only=True)
class PreparedTable:
    """The result of scanning a table. Dictionaries are keyed by column position.

    `structure`, clustering and evaluation use the `dataset`; other methods use the `candidates`.
    """

    table: Table
    config: Config
    roles: Roles
    #: The table's index of each sampled row, ascending.
    sampled_rows: Ints
    #: The relative weight of every row of the table. None if all are equal.
    weights: Floats | None
    #: All-row statistics of the usable numeric columns; None if there are none.
    numeric_candidates: Candidates | None
    #: The column position of each candidate.
    candidate_positions: Ints
    categories: dict[int, CodedCategory]
    #: The columns that the dataset holds as derived numbers. A numeric one may also be a
    #: candidate, or be excluded from the candidates.
    recoded: dict[int, list[RecodedNumber]]
    #: The stated and the detected codes of numeric columns, in the table's units.
    missing_codes: dict[int, tuple[float, ...]]
    excluded: dict[int, Reason]
    #: None unless the numeric columns are counts.
    count_normaliser: CountNormaliser | None
    notes: tuple[str, ...]

    @property
    def seed(self) -> int:
        return self.config.seed

    @property
    def candidates(self) -> Candidates:
        if self.numeric_candidates is None:
            raise InputError(
                "The table has no numeric column that varies, and this method ranks only numbers. "
                "The method 'structure' also ranks categories."
            )
        return self.numeric_candidates

    @cached_property
    @run_deterministically()
    def dataset(self) -> Dataset:
        return build_dataset(self)

    @cached_property
    def classes(self) -> Ints | None:
        """The class code of each sampled row, -1 where the label is missing."""
        cells = self._read_sampled_cells(self.roles.label, self.roles.external_labels)
        return None if cells is None else factorize_cells(cells)[0]

    @cached_property
    def batches(self) -> Batches | None:
        cells = self._read_sampled_cells(self.roles.batch, self.roles.external_batches)
        return None if cells is None else Batches.from_codes(*factorize_cells(cells))

    def _read_sampled_cells(self, position: int | None, external_values: Any) -> list[Any] | None:
        if external_values is not None:
            return list(external_values[self.sampled_rows].tolist())
        return None if position is None else self.table.read_cells(position, self.sampled_rows)

    def subset_dataset(self, rows: Ints) -> PreparedTable:
        """Return a copy whose `dataset` has only those of its rows."""
        subset = copy(self)
        vars(subset)["dataset"] = self.dataset.subset_rows(rows)  # Overrides the cached property.
        return subset

    def copy_without_cache(self) -> PreparedTable:
        """Return a copy without the intermediates that methods have cached."""
        candidates = self.numeric_candidates
        return replace(self, numeric_candidates=candidates and candidates.copy_without_cache())

    def get_candidate_indices(self, positions: Iterable[int]) -> Ints:
        """Map column positions to candidate indices, skipping columns that are not candidates."""
        requested = np.array(list(positions), dtype=np.intp)
        is_candidate = np.isin(requested, self.candidate_positions)
        return self.candidate_positions.searchsorted(requested[is_candidate])

    def get_arguments(self) -> dict[str, Any]:
        """Return the arguments of `select` that assign the same roles and types again."""
        arguments = self.roles.to_arguments(self.table.schema)
        if self.config.counts is not None:
            arguments["counts"] = self.config.counts
        if self.config.missing_codes is False:
            arguments["missing_codes"] = False
        return arguments

    def get_column_kinds(self) -> list[ColumnKind]:
        """Return every column's kind. Dummies count as numbers until the dataset groups them."""
        schema = self.table.schema
        kinds = np.empty(len(schema.names), dtype=object)
        kinds[:] = [ColumnKind.OTHER]
        kinds[schema.text] = [ColumnKind.TEXT]
        kinds[schema.numeric] = [ColumnKind.COUNT if self.count_normaliser else ColumnKind.NUMBER]
        kinds[schema.boolean] = kinds[list(self.categories)] = [ColumnKind.CATEGORY]
        for position, recoded in self.recoded.items():
            if recoded[0].recoding.levels or recoded[0].recoding.is_flag:
                kinds[position] = ColumnKind.CATEGORY
        return list(kinds.tolist())


def prepare_table(
    table: Table, config: Config = _DEFAULT_CONFIG, *, correlate: bool = True
) -> PreparedTable:
    """Scan the table. With ``correlate``, the same pass computes correlations over all rows."""
    schema = table.schema
    if not schema.n_columns or table.n_rows == 0:
        raise InputError("The table is empty. It needs at least 2 rows and a column.")
    if table.n_rows == 1:
        raise InputError("The table has only 1 row (1 sample). At least 2 rows are needed.")
    roles = Roles.from_config(config, schema, table.n_rows)
    weights = read_weights(table, roles.weight, roles.external_weights)
    scan = ColumnScan(
        table, config, roles, _exclude_by_schema(table, roles), [*table.notes], weights
    )
    positions = np.delete(np.arange(len(schema.names)), list(scan.excluded))
    is_numeric = schema.numeric[positions] & ~np.isin(positions, roles.categorical or ())
    scan.read_numbers(positions[is_numeric], correlate)
    count_normaliser = fit_count_normaliser(scan.candidates, config.counts)
    if count_normaliser:  # Text beside counts is row metadata, not a measurement.
        scan.excluded |= dict.fromkeys(positions[~is_numeric].tolist(), Reason.NOT_NUMERIC)
    else:
        if not is_numeric.all():
            scan.read_text(positions[~is_numeric])
        scan.detect_missing_codes()
        if not config.version_2_types:
            interpret_empty_cells(scan)
        scan.drop_excluded_text()
    scan.note_earlier_outputs()
    if scan.candidates is None and not scan.categories and not scan.recoded:
        raise _make_no_usable_column_error(table, scan.excluded)
    return PreparedTable(
        table=table,
        config=config,
        roles=roles,
        sampled_rows=scan.sampled_rows,
        weights=weights,
        numeric_candidates=scan.candidates,
        candidate_positions=scan.candidate_positions,
        categories=scan.categories,
        recoded=scan.recoded,
        missing_codes=scan.missing_codes,
        excluded=scan.excluded,
        count_normaliser=count_normaliser,
        notes=tuple(scan.notes),
    )


def _exclude_by_schema(table: Table, roles: Roles) -> dict[int, Reason]:
    """Exclude columns by name, type or role. Later reasons override earlier ones."""
    schema, reasons = table.schema, {}
    for position in np.flatnonzero(~schema.numeric).tolist():
        if is_identifier_name(schema.names[position]):
            reasons[position] = Reason.IDENTIFIER
        elif not schema.text[position] or roles.categorical is None:
            reasons[position] = Reason.NOT_NUMERIC
    reasons |= dict.fromkeys(range(schema.n_columns, len(schema.names)), Reason.NOT_NUMERIC)
    reasons |= dict.fromkeys(schema.row_names, Reason.IDENTIFIER)
    for position in roles.categorical or ():
        if position < schema.n_columns:
            reasons.pop(position, None)
    reasons |= dict.fromkeys(roles.get_ignored_positions(schema.n_columns), Reason.IGNORED)
    for role_position, reason in (
        (roles.batch, Reason.BATCH),
        (roles.label, Reason.LABEL),
        (roles.weight, Reason.WEIGHT),
    ):
        if role_position is not None:
            reasons[role_position] = reason
    return reasons


def _make_no_usable_column_error(table: Table, excluded: dict[int, Reason]) -> InputError:
    names_by_reason: dict[Reason, list[str]] = {}
    for position, reason in sorted(excluded.items()):
        names_by_reason.setdefault(reason, []).append(table.schema.names[position])
    groups = "; ".join(
        f"{reason}: {format_names(names, 3)}" for reason, names in names_by_reason.items()
    )
    return InputError(
        " ".join([f"No column is a number or a category that varies ({groups}).", *table.notes])
    )
