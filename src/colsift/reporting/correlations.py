"""Choose the columns of the correlation heat map, and compute their correlations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from colsift.pipeline.alternatives import RELEVANCE_METHOD
from colsift.preprocessing.column_types import PreparedTable
from colsift.preprocessing.reasons import Column, ColumnKind
from colsift.reporting.columns import rank_columns
from colsift.reporting.selection_text import list_kept_columns
from colsift.results.selection import Selection
from colsift.selection.registry import METHODS
from colsift.selection.structure.redundancy import RedundancyMeasure
from colsift.summaries.comoments import CoMoments
from colsift.summaries.moments import centre
from colsift.utils.arrays import Floats

_MAX_COLUMNS = 24
#: If not all columns fit, each kept column is followed by at most this many redundant ones.
_MAX_REDUNDANT_COLUMNS = 2


class CorrelationMap(NamedTuple):
    columns: list[Column]
    values: Floats

    @property
    def has_categories(self) -> bool:
        return any(column.kind is ColumnKind.CATEGORY for column in self.columns)


def build_correlation_map(prepared: PreparedTable, selection: Selection) -> CorrelationMap:
    """Order: each kept column and its redundant ones, then the other candidates by score."""
    candidates = find_candidate_indices(prepared, selection)
    limit = None if len(candidates) <= _MAX_COLUMNS else _MAX_REDUNDANT_COLUMNS
    candidate_set, ordered = set(candidates), []
    for index, kept in zip(selection.indices, list_kept_columns(selection), strict=True):
        if index in candidate_set:
            ordered += [kept.column, *kept.redundant[:limit]]
    ordered += [*rank_columns(selection), *(selection.columns[index] for index in candidates)]
    # The dummy columns of one category are one variable, which the first of them represents.
    variables, indices = prepared.dataset.column_variables, prepared.table.schema.positions
    distinct: dict[int, Column] = {}
    for column in ordered:
        index = indices[column.name]
        distinct.setdefault(variables[index] if _can_use_categories(selection) else index, column)
    columns = list(distinct.values())[:_MAX_COLUMNS]
    names = [column.name for column in columns]
    return CorrelationMap(columns, compute_correlations(prepared, selection, names))


def find_candidate_indices(prepared: PreparedTable, selection: Selection) -> list[int]:
    """Return the indices of the columns that the selection's method chose from."""
    if _can_use_categories(selection):
        return list(np.flatnonzero(prepared.dataset.column_variables >= 0).tolist())
    return list(prepared.candidate_positions.tolist())


def compute_correlations(
    prepared: PreparedTable, selection: Selection, names: Sequence[str]
) -> Floats:
    """Correlate the columns as the method preprocessed them, on the sampled rows only."""
    positions = [prepared.table.schema.positions[name] for name in names]
    if _can_use_categories(selection):
        variables = prepared.dataset.column_variables[positions]
        redundancy = RedundancyMeasure(prepared.dataset, "pearson", 1)
        return redundancy.measure_association(variables, variables)
    sample = prepared.candidates.sample()
    centred = centre(sample.get_raw_values(prepared.get_candidate_indices(positions)))
    return CoMoments.from_blocks(centred, centred).compute_correlation(sample.n_rows)


def _can_use_categories(selection: Selection) -> bool:
    method = METHODS.get(selection.method)
    takes_categories = method.takes_categories if method else selection.method == RELEVANCE_METHOD
    return bool(takes_categories and selection.encoding)
