"""Steps shared by the published methods: default sizes, column order, and keeping the top ranks."""

import numpy as np

from colsift.errors import InputError
from colsift.selection.fselect import BETA
from colsift.selection.protocol import MethodResult, Partner, Request
from colsift.selection.search import find_partners, select_leading
from colsift.summaries.candidates import Candidates
from colsift.summaries.sample import MIN_SAMPLE_ROWS
from colsift.summaries.spectrum import RowSpectrum, Spectrum
from colsift.utils.arrays import Floats, Ints

#: The cluster count if ``n_clusters`` is None.
_DEFAULT_CLUSTER_COUNT = 5
#: If both the row and the column count exceed this, the default size comes from a row sample.
_MAX_EXACT_SPECTRUM_SIZE = 5000
#: Two columns whose |correlation| exceeds this differ only by units and rounding.
_COPY_CORRELATION = 1 - 1e-9


def get_subset_size(data: Candidates, request: Request) -> int:
    """Return the requested size or else FSELECT's q, and at least the required columns' count."""
    return max(request.size or _get_spectrum(data).count_components(BETA), len(request.required))


def _get_spectrum(data: Candidates) -> Spectrum:
    if min(data.n_rows, data.n_columns) <= _MAX_EXACT_SPECTRUM_SIZE:
        return data.spectrum
    return data.get_cached("sampled spectrum", lambda: RowSpectrum(data.sample(MIN_SAMPLE_ROWS)))


def get_cluster_count(n_clusters: int | None, n_rows: int) -> int:
    """Validate ``n_clusters`` against ``n_rows``, or return the default if it is None."""
    if n_clusters is None:
        return min(_DEFAULT_CLUSTER_COUNT, max(n_rows // 2, 2))
    if n_clusters > n_rows:
        raise InputError(
            f"{n_clusters:,} clusters need at least {n_clusters:,} rows, and there are "
            f"{n_rows:,}. Lower n_clusters."
        )
    return n_clusters


def find_copies_of_required(data: Candidates, request: Request) -> dict[int, Partner]:
    """Find the columns that equal a required one up to units. Every method drops them."""
    return find_partners(
        np.arange(data.n_columns), request.required, data.compute_correlations, _COPY_CORRELATION
    )


def keep_top_ranked(
    data: Candidates, request: Request, order: Ints, size: int, scores: Floats
) -> MethodResult:
    """Keep the required columns, then those in ``order`` that don't copy one, up to ``size``."""
    copies = find_copies_of_required(data, request)
    kept = select_leading(order[~np.isin(order, list(copies))], size, request.required)
    return MethodResult(kept, scores, copies)


def get_canonical_order(data: Candidates) -> Ints:
    """Return a column order that depends on the z-scores, not on column positions or units.

    A method that draws columns at random or often breaks ties works in this order, so that its
    result is invariant to permuting the columns. Identical columns stay in table order.
    """

    def compute_order() -> Ints:
        sample = data.sample()
        block_norms = (np.einsum("ij,ij->i", block, block) for block in sample.iter_blocks())
        squared_norms = np.asarray(sum(block_norms))
        weights = squared_norms / (squared_norms.sum() or 1.0)
        keys = np.concatenate([weights @ np.abs(block) for block in sample.iter_blocks()])
        return np.argsort(-keys.round(10), kind="stable")

    return data.get_cached("canonical order", compute_order)
