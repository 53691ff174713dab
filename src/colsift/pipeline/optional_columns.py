"""Offer the clustering the relevant columns that were not kept, and keep those that it needs."""

from dataclasses import replace

import numpy as np

from colsift.errors import format_count, format_names
from colsift.pipeline.selection import Run, get_kept_keys
from colsift.preprocessing.column_types import PreparedTable
from colsift.preprocessing.reasons import Reason
from colsift.results.selection import Selection
from colsift.selection.registry import DEFAULT_METHOD, find_method
from colsift.structure.relevance import select_discoveries
from colsift.utils.arrays import Ints

#: Optional variables are offered up to this many variables in all.
_MAX_VARIABLES = 300
#: The same for counts, in which each rare type of row has marker columns of its own.
_MAX_COUNT_VARIABLES = 2000
#: A redundant number with a stronger correlation to a kept one is a copy, and is not offered.
_COPY_CORRELATION = 0.999
#: In a table without gaps, variables that depend on the others are offered at this error rate.
_CLOUD_FALSE_DISCOVERY_RATE = 0.15


def find_optional_variables(prepared: PreparedTable, run: Run) -> Ints:
    """Return the relevant variables that were not kept, the most relevant first.

    There are none unless `structure` chose the columns, and with its default size and options.
    """
    selection, analysis, dataset = run.selection, run.findings, prepared.dataset
    defaults = {"n_features": None} | find_method(DEFAULT_METHOD).defaults
    is_default = (
        selection.method == DEFAULT_METHOD and defaults.items() <= selection.parameters.items()
    )
    if analysis is None or not is_default:
        return np.empty(0, dtype=np.intp)
    kept, is_optional = dataset.find_variables(selection.indices), analysis.is_relevant.copy()
    if not analysis.has_structure:
        # Overlapping groups show only in many columns together, none of which is significant.
        z_scores = analysis.signal.shared_signal[~is_optional]
        is_optional[~is_optional] = select_discoveries(z_scores, _CLOUD_FALSE_DISCOVERY_RATE)
    # The options of a multi-select column can only be kept together.
    is_optional[np.concatenate([kept, *dataset.option_variables.values()])] = False
    partner_names = {dataset.names[variable] for variable in kept[kept < dataset.n_numbers]}
    for variable, column in zip(dataset.column_variables.tolist(), selection.columns, strict=False):
        if column.reason is Reason.REDUNDANT:
            is_between_numbers = variable < dataset.n_numbers and column.partner in partner_names
            is_copy = not is_between_numbers or abs(column.correlation or 0) > _COPY_CORRELATION
            is_optional[variable] &= not is_copy
    optional = np.flatnonzero(is_optional)
    scores, max_count = analysis.scores, _MAX_VARIABLES
    if dataset.is_high_dimensional:  # relevance would favour the markers of the large clusters
        scores, max_count = analysis.signal.shared_signal, _MAX_COUNT_VARIABLES
    order = np.argsort(-scores[optional], kind="stable")
    return optional[order[: max(max_count - len(kept), 0)]]


def add_variables(selection: Selection, prepared: PreparedTable, variables: Ints) -> Selection:
    """Return the selection with those variables kept too."""
    dataset = prepared.dataset
    kept = dataset.find_variables(selection.indices)
    is_added = np.isin(dataset.column_variables, np.setdiff1d(variables, kept))
    if not (added := np.flatnonzero(is_added).tolist()):
        return selection
    columns, indices = list(selection.columns), [*selection.indices, *added]
    for position in added:
        columns[position] = columns[position]._replace(
            kept=True, reason=Reason.SELECTED, partner=None, correlation=None
        )
    note = (
        f"The clusters needed {format_count(len(added), 'column')} more than the selection kept: "
        f"{format_names([columns[position].name for position in added])}."
    )
    return replace(
        selection,
        indices=indices,
        columns=tuple(columns),
        notes=(*selection.notes, note),
        kept_keys=get_kept_keys(prepared.table.schema, indices),
        encoding=dataset.build_encoding(np.union1d(kept, variables)),
    )
