"""The wrapper of Dy and Brodley (2004): a forward search that clusters every subset it tries."""

import numpy as np

from colsift.numerics.mixture import RIDGE, select_mixture
from colsift.selection.protocol import MethodResult, Request
from colsift.selection.published.ranking import (
    find_copies_of_required,
    get_canonical_order,
    get_cluster_count,
)
from colsift.selection.search import argsort_descending
from colsift.summaries.candidates import Candidates
from colsift.utils.arrays import Floats
from colsift.utils.progress import track_progress
from colsift.utils.threads import run_single_threaded
from colsift.utils.time_estimates import describe_sampling, require_time

_MAX_SAMPLE_ROWS = 1000
_MAX_CLUSTER_COUNT = 8
#: Maximum columns that the search adds if no size is requested.
_MAX_ADDED_COLUMNS = 12
#: Minimum separability ratio to add a column. Smaller gains are within EM's convergence error.
_MIN_IMPROVEMENT_RATIO = 1.01


def run_dy_brodley(
    data: Candidates, request: Request, *, n_clusters: int | None = None
) -> MethodResult:
    """Add the column whose Gaussian mixture is best separated, while separability improves."""
    sample, kept = data.sample(_MAX_SAMPLE_ROWS), request.required.tolist()
    n_rows, copies = sample.n_rows, find_copies_of_required(data, request)
    available_count = sample.n_columns - len(copies)
    size = min(request.size or len(kept) + _MAX_ADDED_COLUMNS, available_count)
    require_time(
        sum(_estimate_fit_seconds(n_rows, i + 1) * (sample.n_columns - i) for i in range(size)),
        f"Fitting mixtures to choose {'' if request.size else 'up to '}{size:,} of "
        f"{sample.n_columns:,} columns",
        "Lower n_features, or use the method 'sparse-kmeans'.",
    )
    max_count = min(_MAX_CLUSTER_COUNT, max(n_rows // 2, 2))
    counts = [get_cluster_count(n_clusters, n_rows)] if n_clusters else range(2, max_count + 1)
    # Rounded, so that a point midway between two centres gets the same label in any units.
    values, scores = sample.get_z_scores().round(7), np.full(sample.n_columns, np.nan)
    # Columns of few distinct values all separate perfectly, and so tie.
    columns = get_canonical_order(data)

    def fit_memberships(subset: list[int]) -> Floats:
        return select_mixture(values[:, subset], counts, data.seed).memberships

    def score_subset(subset: list[int]) -> float:
        return compute_separability(values[:, subset], fit_memberships(subset))

    def is_improvement(smaller: list[int], larger: list[int]) -> bool:
        # Separability grows with the dimension, so both partitions are scored in both subsets.
        old, new = (
            compute_separability(values[:, smaller], memberships)
            * compute_separability(values[:, larger], memberships)
            for memberships in map(fit_memberships, (smaller, larger))
        )
        return new > _MIN_IMPROVEMENT_RATIO * old

    with run_single_threaded():
        while len(kept) < size:
            remaining = columns[~np.isin(columns, [*kept, *copies])]
            candidates = track_progress(remaining.tolist(), "Fitting mixtures", len(remaining))
            scores[remaining] = [score_subset([*kept, column]) for column in candidates]
            best = int(remaining[argsort_descending(scores[remaining])[0]])
            if request.size is None and kept and not is_improvement(kept, [*kept, best]):
                break
            kept.append(best)
        details = {"n_clusters": len(fit_memberships(kept))}
    notes = describe_sampling("Fitted the mixtures", n_rows, data.n_rows)
    if request.size is None and len(kept) == size < available_count:
        notes += (f"The search was still gaining at {size} columns. Set n_features for more.",)
    return MethodResult(np.array(kept), scores, copies, notes=notes, details=details)


def compute_separability(points: Floats, memberships: Floats) -> float:
    """Return ``tr(Sw⁻¹Sb)``, with Sw the within-cluster and Sb the between-cluster scatter."""
    centred = points - points.mean(axis=0)
    sums = memberships @ centred
    between = (sums.T / memberships.sum(axis=1)) @ sums
    within = centred.T @ centred - between + RIDGE * len(points) * np.eye(points.shape[1])
    return float(np.linalg.solve(within, between).trace())


def _estimate_fit_seconds(n_rows: int, width: int) -> float:
    return 3e-3 + n_rows * (2e-6 + width * 6e-7) + width**3 * 3e-8
