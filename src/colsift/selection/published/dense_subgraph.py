"""Dense-subgraph selection, after Bandyopadhyay et al. (2014), on mutual information."""

from dataclasses import replace

import numpy as np

from colsift.selection.fselect import BINS
from colsift.selection.protocol import MethodResult, Request
from colsift.selection.published.ranking import get_canonical_order, get_subset_size
from colsift.selection.published.representatives import keep_representatives
from colsift.summaries.candidates import Candidates
from colsift.summaries.histograms import Binning
from colsift.summaries.information import compute_pairwise_nmi
from colsift.utils.arrays import Floats, Ints, Mask
from colsift.utils.memory import require_memory
from colsift.utils.time_estimates import describe_sampling, require_time

_MAX_SAMPLE_ROWS = 2500
#: Estimated time per pair of bins: to count it in one row, and to compute its entropy term.
_SECONDS_PER_MULTIPLICATION = 2e-11
_SECONDS_PER_COUNT = 4e-9


def run_dense_subgraph(data: Candidates, request: Request, *, bins: int = BINS) -> MethodResult:
    """Choose columns of low mutual information as group centres, and keep one column per group."""
    sample, moments = data.sample(_MAX_SAMPLE_ROWS), data.moments
    purpose = f"Measuring the mutual information of all pairs of {sample.n_columns:,} columns"
    remedy = "The method 'pfa' also keeps one column of each group."
    seconds_per_bin_pair = sample.n_rows * _SECONDS_PER_MULTIPLICATION + _SECONDS_PER_COUNT
    require_time((sample.n_columns * bins) ** 2 / 2 * seconds_per_bin_pair, purpose, remedy)
    require_memory(24 * sample.n_columns * (sample.n_columns + sample.n_rows), purpose, remedy)

    size, columns = get_subset_size(data, request), get_canonical_order(data)
    codes = Binning.from_moments(moments, data.rounding, bins).assign_bins(sample.get_raw_values())
    codes[codes == bins] -= 1  # the maximum belongs to the last bin
    similarity = compute_pairwise_nmi(codes[:, columns], bins)
    np.fill_diagonal(similarity, 0)
    is_required = np.isin(columns, request.required)
    # Variance after min-max scaling: raw variance depends on units, and that of z-scores is 1.
    variances = (moments.variance / (moments.high - moments.low) ** 2)[columns].round(9)
    centres = _prune_by_degree(similarity, size, is_required)
    centres = _refine_centres(similarity, centres, np.where(is_required, np.inf, variances))
    scores = similarity.sum(axis=1) / max(sample.n_columns - 1, 1)
    order = centres[np.argsort(scores[centres].round(9), kind="stable")]
    result = keep_representatives(data, request, columns[order], size, scores[np.argsort(columns)])
    notes = describe_sampling("Measured the mutual information", sample.n_rows, data.n_rows)
    return replace(result, notes=notes)


def _prune_by_degree(similarity: Floats, size: int, is_required: Mask) -> Ints:
    """Repeatedly remove the column of highest weighted degree, and return the last ``size``."""
    degrees = np.where(is_required, -np.inf, similarity.sum(axis=1))
    is_kept = np.ones(len(degrees), dtype=bool)
    for _ in range(len(degrees) - size):
        removed = np.flatnonzero(degrees >= degrees.max() - 1e-9)[-1]
        degrees -= similarity[removed]
        is_kept[removed], degrees[removed] = False, -np.inf
    return np.flatnonzero(is_kept)


def _refine_centres(similarity: Floats, centres: Ints, variances: Floats) -> Ints:
    """Assign columns to the most similar centre, move it to the highest variance, and repeat."""
    while True:  # terminates, because each replacement increases a centre's variance
        group = similarity[centres].round(9).argmax(axis=0)
        group[centres] = np.arange(len(centres))
        by_variance = np.argsort(-variances, kind="stable")
        best = by_variance[np.unique(group[by_variance], return_index=True)[1]]
        is_improved = variances[best] > variances[centres]
        if not is_improved.any():
            return centres
        centres = np.sort(np.where(is_improved, best, centres))
