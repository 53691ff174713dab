"""Nonnegative Discriminative Feature Selection (Li et al. 2012)."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from colsift.numerics.kmeans import build_indicators, fit_kmeans
from colsift.selection.protocol import MethodResult, Request
from colsift.selection.published.graph import DEFAULT_NEIGHBOUR_COUNT, Graph, get_neighbour_graph
from colsift.selection.published.graph_spectrum import compute_laplacian_eigenpairs
from colsift.selection.published.ranking import get_cluster_count, get_subset_size, keep_top_ranked
from colsift.selection.search import argsort_descending
from colsift.summaries.candidates import Candidates
from colsift.utils.arrays import Floats
from colsift.utils.memory import require_memory
from colsift.utils.progress import track_progress
from colsift.utils.threads import run_single_threaded
from colsift.utils.time_estimates import require_time

#: The number of alternating updates of W and F.
ITERATION_COUNT = 30
#: The weight γ of F's orthogonality. The weights α of the fit and β of sparsity are 1.
_ORTHOGONALITY_WEIGHT = 1e8
_SECONDS_PER_MULTIPLICATION = 3e-11


def run_ndfs(
    data: Candidates,
    request: Request,
    *,
    n_clusters: int | None = None,
    n_neighbors: int = DEFAULT_NEIGHBOUR_COUNT,
) -> MethodResult:
    """Learn cluster memberships F and a row-sparse regression W onto them; rank by ``‖w_j‖``.

    Minimises ``tr(FᵀNF) + ‖ZW − F‖² + Σ‖w_j‖ + γ/2 ‖FᵀF − I‖²`` with F ≥ 0.
    """
    size, sample = get_subset_size(data, request), data.sample()
    cluster_count = get_cluster_count(n_clusters, sample.n_rows)
    gram_size = min(sample.n_rows, sample.n_columns)
    purpose = f"Running ndfs on {sample.n_rows:,} rows of {sample.n_columns:,} columns"
    remedy = "The method 'laplacian' uses the same graph at a fraction of the cost."
    multiplication_count = ITERATION_COUNT * gram_size**2 * sample.n_columns
    require_time(multiplication_count * _SECONDS_PER_MULTIPLICATION, purpose, remedy)
    require_memory(8 * (3 * sample.n_rows * sample.n_columns + 3 * gram_size**2), purpose, remedy)

    graph = get_neighbour_graph(data, n_neighbors)
    memberships = initialize_memberships(graph, cluster_count, np.random.default_rng(data.seed))
    scores = fit_weight_norms(sample.get_z_scores(), graph.laplacian, memberships)
    result = keep_top_ranked(data, request, argsort_descending(scores), size, scores)
    return replace(result, notes=graph.notes, details={"n_clusters": cluster_count})


def initialize_memberships(graph: Graph, count: int, rng: np.random.Generator) -> Floats:
    """Return spectral cluster indicators plus an offset, since multiplicative updates keep a 0."""
    trivial = np.sqrt(graph.degrees / graph.degrees.sum())
    points = np.column_stack([trivial, compute_laplacian_eigenpairs(graph, count - 1)[1]])
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    indicators = build_indicators(fit_kmeans(points, count, rng, n_init=5).labels, count)
    return _normalise_columns(indicators[indicators.any(axis=1)].T + 0.02)


def fit_weight_norms(z_scores: Floats, laplacian: Any, memberships: Floats) -> Floats:
    """Return ``‖w_j‖`` after `ITERATION_COUNT` alternating updates of W and F."""
    solve_ridge, norms = _make_ridge_solver(z_scores), np.full(z_scores.shape[1], 0.5)
    with run_single_threaded():  # NumPy and SciPy each bring a BLAS, whose idle threads compete
        for _ in track_progress(range(ITERATION_COUNT), "Fitting ndfs", ITERATION_COUNT):
            weights = solve_ridge(np.sqrt(2 * norms), memberships)
            norms = np.linalg.norm(weights, axis=1)
            # MF, where M = N + I − Z(ZᵀZ + U)⁻¹Zᵀ, without the n × n matrix M.
            gradient = laplacian @ memberships + memberships - z_scores @ weights
            overlaps = memberships.T @ memberships
            denominator = gradient / _ORTHOGONALITY_WEIGHT + memberships @ overlaps
            ratio = np.divide(
                memberships, denominator, out=np.ones_like(denominator), where=denominator > 0
            )
            # The lower bound keeps tiny entries out of the slow subnormal range.
            memberships = _normalise_columns(np.maximum(memberships * ratio, 1e-100))
    return norms


def _make_ridge_solver(z_scores: Floats) -> Callable[[Floats, Floats], Floats]:
    """Make a function from (s, F) to ``(ZᵀZ + diag(s)⁻²)⁻¹ZᵀF``, solved on Z's smaller side."""
    gram = z_scores.T @ z_scores if z_scores.shape[1] <= z_scores.shape[0] else None

    def solve_ridge(scale: Floats, targets: Floats) -> Floats:
        s = scale[:, None]
        if gram is not None:
            return s * _solve_shifted(s * gram * scale, s * (targets.T @ z_scores).T)
        scaled = z_scores * scale
        return s * (_solve_shifted(scaled @ scaled.T, targets).T @ scaled).T

    return solve_ridge


def _solve_shifted(gram: Floats, right: Floats) -> Floats:
    """Return ``(gram + I)⁻¹ right``, overwriting ``gram``."""
    gram[np.diag_indices_from(gram)] += 1
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    solution: Floats = cho_solve(factor, right, check_finite=False)
    return solution


def _normalise_columns(matrix: Floats) -> Floats:
    unit: Floats = matrix / np.linalg.norm(matrix, axis=0)
    return unit
