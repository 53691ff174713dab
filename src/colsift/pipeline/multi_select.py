"""Keep or drop each multi-select column whole, though a method sees one variable per option."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from colsift.preprocessing.dataset import Dataset
from colsift.selection.protocol import MethodResult, Partner, Request


def select_whole_columns(
    select: Callable[[Dataset, Request], MethodResult], dataset: Dataset, request: Request
) -> MethodResult:
    """Run ``select``. In ``request`` and the result, a column's first option stands for all."""
    first_options = np.arange(dataset.n_variables)
    for options in dataset.option_variables.values():
        first_options[options] = options[0]
    is_later_option = first_options != np.arange(dataset.n_variables)
    later_required = np.flatnonzero(is_later_option & np.isin(first_options, request.required))
    required = np.concatenate([request.required, later_required])
    size = request.size and request.size + int(is_later_option.sum())
    result = select(dataset, replace(request, size=size, required=required))

    order = np.array([*dict.fromkeys(first_options[result.order])], dtype=np.intp)
    if request.size:
        n_fitting = np.count_nonzero(np.cumsum(dataset.column_counts[order]) <= request.size)
        order = order[: max(n_fitting, 1)]
    scores = result.scores.copy()
    np.fmax.at(scores, first_options, result.scores)

    def merge_partners(partners: dict[int, Partner]) -> dict[int, Partner]:
        return {
            variable: Partner(int(first_options[partner.column]), partner.correlation)
            for variable, partner in partners.items()
            if not is_later_option[variable]
            and variable not in order
            and first_options[partner.column] in order
        }

    partners, covered = merge_partners(result.partners), merge_partners(result.covered)
    return replace(result, order=order, scores=scores, partners=partners, covered=covered)
