"""Greedy forward selection that skips columns which are redundant with a selected one."""

from collections.abc import Callable

import numpy as np

from colsift.selection.protocol import Partner
from colsift.summaries.candidates import Candidates
from colsift.summaries.dependence import Dependence, get_dependence_measure
from colsift.utils.arrays import Floats, Ints, Mask, split_range

#: Two scores are tied if they differ by at most this fraction of the larger magnitude.
_TIE_TOLERANCE = 1e-7
#: A redundant pair's |dependence| must exceed ``alpha`` by more than this rounding error.
_ALPHA_TOLERANCE = 1e-12
#: Dependences within this difference are tied, and the first kept column becomes the partner.
_PARTNER_TIE_TOLERANCE = 1e-9
#: Maximum candidate columns per step of the forward search. It bounds the dependence matrices.
_MAX_BATCH_SIZE = 1024


def argsort_descending(scores: Floats) -> Ints:
    """Sort by descending score. Near-ties go by index, so that rounding can't change the order."""
    order = np.argsort(-scores)
    higher, lower = scores[order[:-1]], scores[order[1:]]
    starts_group = higher - lower > _TIE_TOLERANCE * np.maximum(abs(higher), abs(lower))
    tie_groups = np.cumulative_sum(starts_group, include_initial=True)
    return order[np.argsort(tie_groups * len(order) + order)]


def is_redundant(dependence: Floats, alpha: float) -> Mask:
    return np.abs(dependence) > alpha + _ALPHA_TOLERANCE


def select_nonredundant(
    data: Candidates, order: Ints, dependence: str, alpha: float, size: int, required: Ints
) -> tuple[Ints, dict[int, Partner]]:
    """Run `search_with_veto` on ``data``, with the measure that is named ``dependence``."""

    def screen_columns(left: Ints, right: Ints | None) -> Ints:
        return data.screen_for_redundancy(left, right, alpha) if dependence == "pearson" else left

    measure = get_dependence_measure(data, dependence)
    return search_with_veto(order, measure, screen_columns, alpha, size, required)


def search_with_veto(
    order: Ints,
    measure: Dependence,
    screen_columns: Callable[[Ints, Ints | None], Ints],
    alpha: float,
    size: int,
    required: Ints,
) -> tuple[Ints, dict[int, Partner]]:
    """Return the columns that `search_forward` accepts, and the partners of the redundant ones.

    ``screen_columns(left, right)`` cheaply returns a superset of the left columns that are
    redundant with a right one, or with another left one if ``right`` is None.
    """
    # Screening all pairs pays off only if the search would visit a large fraction of the columns.
    candidates = screen_columns(order, None) if 4 * size > len(order) else order
    kept = search_forward(candidates, measure, alpha, size, required)
    if len(candidates) < len(order):
        rejected = np.setdiff1d(candidates, kept)
        kept = select_leading(order[~np.isin(order, rejected)], size, required)
    dropped = screen_columns(np.sort(candidates[~np.isin(candidates, kept)]), kept)
    return kept, find_partners(dropped, kept, measure, alpha)


def select_leading(order: Ints, size: int, required: Ints) -> Ints:
    """Return the first ``size`` columns of ``required`` followed by the rest of ``order``."""
    return np.concatenate([required, order[~np.isin(order, required)]])[:size]


def search_forward(
    order: Ints, measure: Dependence, alpha: float, size: int, required: Ints
) -> Ints:
    """Accept up to ``size`` columns in ``order``, skipping any redundant with an accepted one."""
    accepted, queue = required, order[~np.isin(order, required)]
    batch_size = min(max(size + size // 4, 64), _MAX_BATCH_SIZE)
    while len(accepted) < size and len(queue):
        batch, queue = queue[:batch_size], queue[batch_size:]
        for block in split_range(len(accepted), 4 * _MAX_BATCH_SIZE):
            if len(batch):
                batch = batch[~is_redundant(measure(batch, accepted[block]), alpha).any(axis=1)]
        if len(batch):
            conflicts = np.triu(is_redundant(measure(batch, batch).T, alpha), 1)
            is_rejected = np.zeros(len(batch), dtype=bool)
            for index in np.flatnonzero(conflicts.any(axis=1)):
                if not is_rejected[index]:
                    is_rejected |= conflicts[index]
            accepted = np.concatenate([accepted, batch[~is_rejected]])[:size]
        batch_size = min(2 * batch_size, _MAX_BATCH_SIZE)
    return accepted


def find_partners(
    columns: Ints, kept: Ints, measure: Dependence, alpha: float
) -> dict[int, Partner]:
    """Map each redundant one of ``columns`` to the ``kept`` column on which it depends most."""
    partners: dict[int, Partner] = {}
    dropped = columns[~np.isin(columns, kept)]
    for block in split_range(len(dropped) if len(kept) else 0, 2 * _MAX_BATCH_SIZE):
        dependences = measure(dropped[block], kept)
        strengths = np.abs(dependences, order="F")  # NumPy reduces a long contiguous axis faster.
        max_strengths = strengths.max(axis=1)
        redundant = np.flatnonzero(is_redundant(max_strengths, alpha))
        is_strongest = strengths >= max_strengths[:, None] - _PARTNER_TIE_TOLERANCE
        strongest = is_strongest[redundant].argmax(axis=1)
        correlations = dependences[redundant, strongest].tolist()
        block_partners = map(Partner, kept[strongest].tolist(), correlations, strict=True)
        partners.update(zip(dropped[block][redundant].tolist(), block_partners, strict=True))
    return partners
