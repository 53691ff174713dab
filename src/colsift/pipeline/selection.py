"""Run one selection method on a prepared table, and record the outcome for every column."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from colsift.errors import InputError, format_count, format_names
from colsift.export.selection_file import is_plain_key
from colsift.io.schema import Schema
from colsift.pipeline.multi_select import select_whole_columns
from colsift.preprocessing.column_types import PreparedTable
from colsift.preprocessing.encoding import Encoding, Number
from colsift.preprocessing.outliers import (
    describe_missing_codes,
    describe_outliers,
    describe_recodings,
)
from colsift.preprocessing.reasons import Column, ColumnKind, Reason
from colsift.preprocessing.scales import subset_entries
from colsift.preprocessing.weights import SAMPLE_WEIGHT
from colsift.results.selection import Selection
from colsift.selection.protocol import MethodResult, Request
from colsift.selection.registry import Method
from colsift.utils.arrays import Ints

if TYPE_CHECKING:
    from colsift.structure.analysis import StructureAnalysis


class Run(NamedTuple):
    selection: Selection
    #: None unless the method was `structure`.
    findings: StructureAnalysis | None


def resolve_feature_count(n_features: int | float | None, n_usable: int) -> int | None:
    """Convert a fraction of the usable columns to the nearest count, at least 1."""
    if isinstance(n_features, float):
        return max(int(n_features * n_usable + 0.5), 1)
    return n_features


def run_method(
    prepared: PreparedTable,
    method: Method,
    n_features: int | float | None,
    options: Mapping[str, Any],
) -> Run:
    """Select ``n_features`` columns. ``options`` are the method's own, already validated."""
    keep, table = prepared.roles.keep, prepared.table
    column_variables = _map_columns_to_variables(prepared, method)
    kept_usable = [position for position in keep if column_variables[position] >= 0]
    required = np.array([*dict.fromkeys(column_variables[kept_usable])], np.intp)
    n_usable = int((column_variables >= 0).sum())
    n_requested = resolve_feature_count(n_features, n_usable)
    if n_requested is not None:
        # Text columns in `keep` do not count toward n_features.
        n_requested += sum(not table.schema.numeric[position] for position in kept_usable)
        if n_requested < (n_required := int(np.isin(column_variables, required).sum())):
            raise InputError(
                f"keep names {n_required} measured columns, "
                f"but n_features allows only {n_requested}."
            )
    size = None if n_requested is None else min(n_requested, n_usable)
    request = Request(size, required, _get_judge_classes(prepared, options))
    if not method.takes_categories:
        result = method.function(prepared.candidates, request, **options)
    elif prepared.dataset.option_variables:
        result = select_whole_columns(
            partial(method.function, **options), prepared.dataset, request
        )
    else:
        result = method.function(prepared.dataset, request, **options)
    selected = _get_selected_positions(column_variables, result.order)
    indices = list(dict.fromkeys([*keep, *selected]))
    selection = Selection(
        method=method.name,
        parameters={
            "n_features": n_features,
            **prepared.get_arguments(),
            **({} if table.layer is None else {"layer": table.layer}),
            "random_state": prepared.seed,
            **options,
        },
        n_rows=table.n_rows,
        named=table.schema.named,
        indices=indices,
        columns=_build_column_records(prepared, result, column_variables),
        has_structure=result.has_structure,
        curve=result.curve,
        notes=(
            *prepared.notes,
            *result.notes,
            *_describe_size_mismatch(len(selected), n_requested, n_usable, len(result.partners)),
            *_describe_preprocessing(prepared, method),
        ),
        details=result.details,
        kept_keys=get_kept_keys(table.schema, indices),
        encoding=_build_encoding(prepared, method, sorted(selected)),
    )
    return Run(selection, result.findings)


def _map_columns_to_variables(prepared: PreparedTable, method: Method) -> Ints:
    """Return the index by which the method knows each column of the table, or -1."""
    if method.takes_categories:
        return prepared.dataset.column_variables
    if prepared.roles.has_weights:
        raise InputError(t"{method.name} can't use {SAMPLE_WEIGHT}. Use the method 'structure'.")
    if prepared.batches:
        raise InputError(f"{method.name} can't correct for batches. Use the method 'structure'.")
    column_variables = np.full(len(prepared.table.schema.names), -1)
    column_variables[prepared.candidate_positions] = np.arange(prepared.candidates.n_columns)
    return column_variables


def _get_selected_positions(column_variables: Ints, variables: Ints) -> list[int]:
    """Return the columns of those variables, in the variables' order."""
    variable_ranks = np.full(column_variables.max() + 2, -1)  # The last entry is for -1.
    variable_ranks[variables] = np.arange(len(variables))
    column_ranks = variable_ranks[column_variables]
    positions = np.flatnonzero(column_ranks >= 0)
    return list(positions[np.argsort(column_ranks[positions], kind="stable")].tolist())


def _build_encoding(prepared: PreparedTable, method: Method, positions: list[int]) -> Encoding:
    """Encode the columns as the method saw them: for the published ones, as plain z-scores."""
    if method.takes_categories:
        return prepared.dataset.build_encoding(np.sort(prepared.dataset.find_variables(positions)))
    candidates, indices = prepared.candidates, prepared.get_candidate_indices(positions)
    means = (candidates.moments.mean / candidates.units)[indices].tolist()
    stds = (np.sqrt(candidates.moments.variance) / candidates.units)[indices].tolist()
    stated_codes = prepared.roles.get_numeric_codes(prepared.candidate_positions)
    names = prepared.table.schema.names
    return Encoding(
        tuple(
            Number(names[position], mean, std, missing_codes=stated_codes.get(position, ()))
            for position, mean, std in zip(positions, means, stds, strict=True)
        )
    )


def _describe_preprocessing(prepared: PreparedTable, method: Method) -> list[str]:
    """Return notes on how the method treated categories, counts, missing codes and outliers."""
    schema, notes = prepared.table.schema, []
    names, positions = schema.names, prepared.candidate_positions
    if method.takes_categories:
        notes += describe_recodings(
            prepared.dataset.recodings.values(), prepared.dataset.categories
        )
    elif omitted := sorted(
        {*prepared.categories, *filter(schema.text.__getitem__, prepared.recoded)}
    ):
        name_list = format_names([names[position] for position in omitted])
        notes.append(f"{method.name} ranks only numbers, and left out the categories {name_list}.")
    if prepared.count_normaliser:
        if method.takes_categories:
            notes.append(prepared.count_normaliser.note)
    elif prepared.numeric_candidates:
        detected_codes = {
            names[position]: codes
            for position, codes in prepared.missing_codes.items()
            if position not in prepared.roles.missing_codes
        }
        notes += describe_missing_codes(detected_codes, method.takes_categories)
        notes += describe_outliers(
            prepared.candidates.sample_in_order,
            prepared.sampled_rows,
            [names[position] for position in positions.tolist()],
            subset_entries(prepared.missing_codes, positions),
            are_clipped=method.takes_categories,
        )
    return notes


def _get_judge_classes(prepared: PreparedTable, options: Mapping[str, Any]) -> Ints | None:
    """Return the labels only for ``judge="purity"``, the one option that may use them."""
    if options.get("judge") != "purity":
        return None
    if prepared.classes is None or prepared.classes.max() < 1:
        raise InputError("judge='purity' needs a label with at least two classes.")
    return prepared.classes


def _build_column_records(
    prepared: PreparedTable, result: MethodResult, column_variables: Ints
) -> tuple[Column, ...]:
    """Return a `Column` for each column. Array operations keep very wide tables fast."""
    schema, kinds = prepared.table.schema, prepared.get_column_kinds()
    names, usable = schema.names, np.flatnonzero(column_variables >= 0)
    variables = column_variables[usable]
    for dummy_position in usable[np.bincount(variables)[variables] > 1].tolist():
        kinds[dummy_position] = ColumnKind.CATEGORY
    first_positions = np.zeros(len(result.scores), dtype=np.intp)
    distinct_variables, first_indices = np.unique(variables, return_index=True)
    first_positions[distinct_variables] = usable[first_indices]
    # One entry per variable, and a last one (index -1) for columns that the method did not see.
    n_variables = len(result.scores)
    scores, partners, correlations = np.full((3, n_variables + 1), None)
    finite = np.flatnonzero(np.isfinite(result.scores))
    scores[finite] = result.scores[finite]
    reasons = np.empty(n_variables + 1, dtype=object)
    reasons[:-1], reasons[-1] = [Reason.LOW_SCORE], Reason.NOT_NUMERIC
    for reason, dropped in (Reason.COVERED, result.covered), (Reason.REDUNDANT, result.partners):
        if dropped:
            dropped_variables = np.array(list(dropped))
            partner_variables, correlations[dropped_variables] = zip(*dropped.values(), strict=True)
            reasons[dropped_variables] = [reason]
            partners[dropped_variables] = schema.get_names(
                first_positions[list(partner_variables)].tolist()
            )
    reasons[result.order] = [Reason.SELECTED]
    is_kept = np.isin(column_variables, result.order).tolist()
    fields = (
        array[column_variables].tolist() for array in (scores, reasons, partners, correlations)
    )
    columns = list(map(Column._make, zip(names, is_kept, *fields, kinds, strict=True)))
    for position, reason in prepared.excluded.items():
        if column_variables[position] < 0:
            columns[position] = Column(names[position], False, None, reason, kind=kinds[position])
    for position in prepared.roles.keep:
        columns[position] = columns[position]._replace(kept=True, reason=Reason.REQUIRED)
    return tuple(columns[: schema.n_columns])


def get_kept_keys(schema: Schema, positions: Iterable[int]) -> tuple[Any, ...] | None:
    """Return a frame's column keys, or the name where JSON can't hold the key."""
    if schema.keys is None:
        return None
    return tuple(
        key if is_plain_key(key := schema.keys[position]) else schema.names[position]
        for position in positions
    )


def _describe_size_mismatch(
    n_kept: int, n_requested: int | None, n_usable: int, n_redundant: int
) -> list[str]:
    if n_requested is None or n_kept == n_requested:
        return []
    if n_kept == n_usable < n_requested:
        cause = "no other column is usable, varying and filled"
    elif n_kept + n_redundant == n_usable and n_redundant:
        cause = "the others are redundant: each repeats a kept column"
    else:
        cause = "the dummies of one category stay together, and repeats are dropped"
    return [f"Kept {format_count(n_kept, 'column')}, not {n_requested:,}, because {cause}."]
