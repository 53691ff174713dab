"""Principal Feature Analysis (Lu et al. 2007): one column from each cluster of loadings."""

from dataclasses import replace

import numpy as np

from colsift.numerics.kmeans import fit_kmeans
from colsift.selection.fselect import BETA
from colsift.selection.protocol import MethodResult, Request
from colsift.selection.published.ranking import get_canonical_order
from colsift.selection.published.representatives import keep_representatives
from colsift.selection.search import select_leading
from colsift.summaries.candidates import Candidates
from colsift.utils.arrays import Floats, Ints, Mask
from colsift.utils.memory import require_memory
from colsift.utils.time_estimates import require_time

#: k-means restarts: as many as fit in `_RESTART_BUDGET_SECONDS`, up to `_MAX_RESTARTS`.
_RESTART_BUDGET_SECONDS = 0.2
_MAX_RESTARTS = 10
#: Estimated time of one k-means run, per column, component and cluster.
_SECONDS_PER_CELL = 2e-9


def run_pfa(data: Candidates, request: Request, *, beta: float = BETA) -> MethodResult:
    """Cluster the columns by their absolute entries in the top q correlation eigenvectors."""
    spectrum = data.spectrum.with_vectors()
    q = spectrum.count_components(beta)
    size = max(request.size or q, len(request.required))
    seconds = data.n_columns * q * size * _SECONDS_PER_CELL
    purpose = f"Forming {size:,} clusters of {data.n_columns:,} columns"
    remedy = "Lower n_features, or use the method 'fselect-vs'."
    require_time(seconds, purpose, remedy)
    require_memory(32 * data.n_columns * (q + size), purpose, remedy)

    columns = get_canonical_order(data)
    points = np.abs(np.vstack(list(spectrum.iter_loadings(q))))[columns]
    points /= np.sqrt(spectrum.eigenvalues[:q])
    n_init = int(np.clip(_RESTART_BUDGET_SECONDS / seconds, 1, _MAX_RESTARTS))
    labels, centres, _ = fit_kmeans(points, size, np.random.default_rng(data.seed), n_init)
    # Rounded, because both members of a pair are equally far from its centre.
    distances = np.linalg.norm(points - centres[labels], axis=1).round(9)
    order = _select_central_columns(labels, distances, np.isin(columns, request.required))
    result = keep_representatives(
        data, request, columns[order], size, distances[np.argsort(columns)]
    )
    return replace(result, details={"components": q})


def _select_central_columns(labels: Ints, distances: Floats, is_required: Mask) -> Ints:
    """Return each cluster's required or else most central column, by descending cluster size."""
    by_centrality = np.lexsort((distances, ~is_required))
    central = np.sort(by_centrality[np.unique(labels[by_centrality], return_index=True)[1]])
    central = central[np.argsort(-np.bincount(labels)[labels[central]], kind="stable")]
    # Non-central columns are used only if duplicate columns left some clusters empty.
    return select_leading(by_centrality, len(labels), central)
