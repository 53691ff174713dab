"""The default selector: keep the columns that carry the table's clusters.

`detect_structure` scores every variable against an ensemble of partitions, `alignment` orders the
variables greedily, and `size` chooses how many to keep. See docs/how-it-works.md.
"""

import numpy as np

from colsift.numerics.products import compute_inner_products
from colsift.preprocessing.dataset import Dataset
from colsift.selection.protocol import MethodResult, Partner, Request
from colsift.selection.search import (
    argsort_descending,
    find_partners,
    is_redundant,
    search_with_veto,
    select_leading,
)
from colsift.selection.structure import alignment
from colsift.selection.structure.notes import build_notes
from colsift.selection.structure.redundancy import RedundancyMeasure
from colsift.selection.structure.size import choose_subset_size
from colsift.structure.analysis import StructureAnalysis, detect_structure
from colsift.structure.association import sum_block_squares
from colsift.structure.verdict import SignalKind
from colsift.utils.arrays import Ints, Mask
from colsift.utils.threads import run_deterministically

#: The default dependence above which a variable is redundant with a kept one.
ALPHA = 0.95
#: Number of most relevant variables that the greedy search considers.
_SHORTLIST_SIZE = 1024
#: Number of steps of the greedy search, unless the request needs more.
_SEARCH_STEPS = 200
#: A kept variable covers another above this association, which is half of the variance.
_MIN_COVERING_ASSOCIATION = 0.5**0.5
#: A category is a binned form of a redundant number with over this multiple of its distinct values.
_MIN_CARDINALITY_RATIO = 2
#: Maximum default number of kept count columns.
_MAX_COUNT_COLUMNS = 1000
#: Count columns that are checked for redundancy, as a multiple of the subset size.
_COUNT_CANDIDATE_RATIO = 2
#: Minimum relevance of a count column, as a fraction of the highest. Markers shift the row totals,
#: which gives all other columns a lower, spurious relevance.
_MIN_COUNT_RELATIVE_RELEVANCE = 0.1


@run_deterministically()
def structure(
    dataset: Dataset, request: Request, *, alpha: float = ALPHA, dependence: str = "pearson"
) -> MethodResult:
    """Select variables, no two of which have a ``dependence`` above ``alpha``."""
    analysis = detect_structure(dataset)
    redundancy = RedundancyMeasure(dataset, dependence, alpha, analysis.signal.partitions)
    scores, shared_signal = analysis.scores, analysis.signal.shared_signal
    # Variables without relevance come last, in order of their shared signal.
    fallback_scores = shared_signal - shared_signal.max() - 1
    order = argsort_descending(np.where(scores > 0, scores, fallback_scores))
    selected, curve, size = request.required, list[float](), request.size or len(order)
    if dataset.is_high_dimensional:
        # Single counts are noisy, so principal components benefit from all the relevant columns.
        relevant_count = int((scores >= _MIN_COUNT_RELATIVE_RELEVANCE * scores.max()).sum())
        size = request.size or max(min(relevant_count, _MAX_COUNT_COLUMNS), len(selected))
        order = order[: _COUNT_CANDIDATE_RATIO * size + _SEARCH_STEPS]
    elif analysis.signal.kind is not SignalKind.NONE:
        selected, curve = _search_subset(analysis, order, redundancy, request)
        size = request.size or len(selected)
    # Fill any remaining slots in order of relevance, and find the redundant variables' partners.
    kept, partners = search_with_veto(
        order, redundancy.measure, redundancy.find_candidates, alpha, size, selected
    )
    if request.size and dataset.column_counts[kept].sum() > request.size:
        kept = _limit_column_count(kept, dataset.column_counts, request)
        partners = {index: partner for index, partner in partners.items() if partner.column in kept}
    covered = (
        {}
        if dataset.is_high_dimensional
        else _find_covered(analysis, kept, partners, redundancy, request)
    )
    return MethodResult(
        kept,
        scores,
        partners,
        covered=covered,
        has_structure=analysis.has_structure,
        curve=tuple(curve),
        notes=(*build_notes(analysis, request, kept), *redundancy.notes),
        details=analysis.details,
        findings=analysis,
    )


def _search_subset(
    analysis: StructureAnalysis, order: Ints, redundancy: RedundancyMeasure, request: Request
) -> tuple[Ints, list[float]]:
    """Return the variables that the greedy search selects, and the alignment at each step."""
    dataset, required_count = analysis.features, len(request.required)
    shortlist = np.sort(select_leading(order, required_count + _SHORTLIST_SIZE, request.required))
    dependence = redundancy.measure_overall(shortlist, shortlist)
    overlap = dependence**2
    # Categories and log-transformed variables are encoded on another scale than `dependence` uses.
    if shortlist[-1] >= dataset.n_numbers or dataset.scales.log_sign[shortlist].any():
        z_scores = dataset.get_z_scores(dataset.get_feature_indices(shortlist))
        covariance = compute_inner_products(z_scores, z_scores) / dataset.n_rows
        overlap = sum_block_squares(dataset, covariance, shortlist, shortlist)
    np.fill_diagonal(overlap, np.where(dataset.widths[shortlist] > 1, overlap.diagonal(), 1))
    dependence = redundancy.condition_on_clusters(dependence, shortlist, shortlist)
    conflicts = is_redundant(dependence, redundancy.alpha)
    is_relevant = analysis.is_relevant[shortlist]
    is_relevant &= ~_detect_binned_variables(dataset, shortlist, conflicts & is_relevant)
    path = alignment.search_greedily(
        analysis.scores[shortlist],
        overlap,
        conflicts,
        shortlist.searchsorted(request.required),
        is_relevant,
        max(request.size or 0, required_count + _SEARCH_STEPS),
    )
    is_discrete = analysis.signal.ensemble.is_discrete
    curve = path.compute_curve(
        alignment.DISCRETE_SIZE_RIDGE if is_discrete else alignment.SIZE_RIDGE
    )
    max_size = max(required_count + int(is_relevant[path.order[required_count:]].sum()), 1)
    size = request.size or max(
        choose_subset_size(analysis, shortlist[path.order], curve[:max_size]), required_count
    )
    return shortlist[path.order[:size]], curve.tolist()


def _detect_binned_variables(dataset: Dataset, variables: Ints, conflicts: Mask) -> Mask:
    """Mark the categories that are redundant with a numeric variable of far higher cardinality."""
    is_categorical, cardinalities = variables >= dataset.n_numbers, dataset.n_distinct[variables]
    if not is_categorical.any():
        return is_categorical
    is_finer = ~is_categorical & (cardinalities > _MIN_CARDINALITY_RATIO * cardinalities[:, None])
    is_binned: Mask = is_categorical & (conflicts & is_finer).any(axis=1)
    return is_binned


def _limit_column_count(order: Ints, column_counts: Ints, request: Request) -> Ints:
    """Keep the first variables that fit in ``request.size`` columns, never splitting dummies."""
    kept, remaining_count = [], request.size or 0
    for position, variable in enumerate(order.tolist()):
        if position < len(request.required) or column_counts[variable] <= remaining_count:
            kept.append(variable)
            remaining_count -= column_counts[variable]
    return np.array(kept) if kept else order[:1]


def _find_covered(
    analysis: StructureAnalysis,
    kept: Ints,
    redundant: dict[int, Partner],
    redundancy: RedundancyMeasure,
    request: Request,
) -> dict[int, Partner]:
    """Map each relevant variable that was dropped for its overlap to the closest kept one."""
    is_dropped = analysis.is_relevant.copy()
    is_dropped[[*kept, *redundant]] = False
    dropped = np.flatnonzero(is_dropped)
    min_kept_score = analysis.scores[kept[len(request.required) :]].min(initial=np.inf)
    is_outranked, measure = (
        analysis.scores[dropped] < min_kept_score,
        redundancy.measure_association,
    )
    return find_partners(dropped[~is_outranked], kept, measure, 0) | find_partners(
        dropped[is_outranked], kept, measure, _MIN_COVERING_ASSOCIATION
    )
