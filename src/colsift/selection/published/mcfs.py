"""Multi-Cluster Feature Selection (Cai, Zhang and He 2010)."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path

from colsift.selection.protocol import MethodResult, Request
from colsift.selection.published.graph import DEFAULT_NEIGHBOUR_COUNT, get_neighbour_graph
from colsift.selection.published.graph_spectrum import compute_laplacian_eigenpairs
from colsift.selection.published.ranking import get_cluster_count, get_subset_size, keep_top_ranked
from colsift.selection.search import argsort_descending
from colsift.summaries.candidates import Candidates
from colsift.utils.arrays import Floats
from colsift.utils.memory import require_memory
from colsift.utils.time_estimates import require_time

_SECONDS_PER_CELL_READ = 5e-10
#: Limit on LARS steps per requested column. The lasso also removes columns, so 1 is too few.
_MAX_STEPS_PER_COLUMN = 8


def run_mcfs(
    data: Candidates,
    request: Request,
    *,
    n_clusters: int | None = None,
    n_neighbors: int = DEFAULT_NEIGHBOUR_COUNT,
) -> MethodResult:
    """Regress the lowest Laplacian eigenvectors on the columns; rank by maximum |coefficient|."""
    size, sample = get_subset_size(data, request), data.sample()
    cluster_count, steps = (
        get_cluster_count(n_clusters, sample.n_rows),
        min(size, sample.n_rows - 1),
    )
    purpose = f"Choosing {size:,} of {sample.n_columns:,} columns by mcfs"
    remedy = "Lower n_features, or use the method 'laplacian'."
    effective_rows = min(
        sample.n_rows, 2 * sample.n_columns
    )  # a taller table is first reduced to a square
    cells_read = steps * effective_rows * cluster_count * (steps + sample.n_columns / 4)
    require_time(cells_read * _SECONDS_PER_CELL_READ, purpose, remedy)
    require_memory(
        24 * sample.n_rows * sample.n_columns + 8 * cluster_count * steps * effective_rows,
        purpose,
        remedy,
    )

    graph = get_neighbour_graph(data, n_neighbors)
    _, eigenvectors = compute_laplacian_eigenpairs(graph, cluster_count)
    targets = eigenvectors / np.sqrt(graph.degrees)[:, None]
    design = np.hstack(list(graph.iter_blocks()))
    design -= design.mean(axis=0)
    gram = design.T @ design if sample.n_columns < sample.n_rows else None
    scores = np.abs([_fit_lasso(design, gram, target, steps) for target in targets.T]).max(axis=0)
    result, notes = (
        keep_top_ranked(data, request, argsort_descending(scores), size, scores),
        graph.notes,
    )
    if unused_count := np.count_nonzero(scores[result.order[len(request.required) :]] == 0):
        notes += (
            f"No regression used {unused_count:,} of the kept columns: they only fill the size.",
        )
    return replace(result, notes=notes, details={"n_clusters": cluster_count})


def _fit_lasso(design: Floats, gram: Floats | None, target: Floats, size: int) -> Floats:
    """Return the first coefficients on the LARS lasso path that have ``size`` non-zero entries."""
    # The solver's tolerances are absolute, so the target is scaled to a mean square of 1.
    scale, steps = np.sqrt(np.mean(target**2)), size + size // 2 + 1
    while True:
        # LARS warns when it skips a copy of an active column, which is intended here.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            *_, path = lars_path(design, target / scale, Gram=gram, max_iter=steps, method="lasso")
        full_steps = np.flatnonzero(np.count_nonzero(path, axis=0) >= size)
        if len(full_steps) or path.shape[1] <= steps or steps > _MAX_STEPS_PER_COLUMN * size:
            coefficients: Floats = scale * path[:, full_steps[0] if len(full_steps) else -1]
            return coefficients
        steps *= 2
