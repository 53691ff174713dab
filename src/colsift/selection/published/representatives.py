"""The last step of the methods that keep one column of each group of similar ones."""

from dataclasses import replace

from colsift.selection.protocol import MethodResult, Request
from colsift.selection.published.ranking import get_canonical_order, keep_top_ranked
from colsift.selection.search import find_partners, select_leading
from colsift.summaries.candidates import Candidates
from colsift.utils.arrays import Floats, Ints

#: The |correlation| above which a dropped column is reported as redundant: r² > 0.5.
_REDUNDANT_CORRELATION = 0.5**0.5


def keep_representatives(
    data: Candidates, request: Request, representatives: Ints, size: int, scores: Floats
) -> MethodResult:
    """Keep ``representatives``, and report the columns that correlate with one as redundant.

    Group membership alone doesn't imply redundancy, since even unrelated columns get a group.
    """
    # The remaining columns only replace representatives that copy a required column.
    order = select_leading(get_canonical_order(data), data.n_columns, representatives)
    result = keep_top_ranked(data, request, order, size, scores)
    partners = find_partners(order, result.order, data.compute_correlations, _REDUNDANT_CORRELATION)
    return replace(result, partners=partners)
