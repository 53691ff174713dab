"""Sparse k-means (Witten and Tibshirani 2010): cluster, weigh the columns, and repeat."""

from dataclasses import replace

import numpy as np

from colsift.numerics.kmeans import (
    compute_between_squares,
    compute_centroids,
    fit_kmeans,
    make_consecutive,
    run_lloyd,
)
from colsift.selection.protocol import MethodResult, Request
from colsift.selection.published.ranking import get_cluster_count, get_subset_size, keep_top_ranked
from colsift.selection.search import argsort_descending
from colsift.summaries.candidates import Candidates
from colsift.utils.time_estimates import describe_sampling, require_time

_MAX_SAMPLE_ROWS = 2500
#: Maximum alternations between clustering and reweighting.
_MAX_ITERATIONS = 6
#: Restarts of the initial, unweighted k-means.
_RESTART_COUNT = 10
_SECONDS_PER_CELL = 1e-7


def run_sparse_kmeans(
    data: Candidates, request: Request, *, n_clusters: int | None = None
) -> MethodResult:
    """Weigh each column by ``(b − δ)₊``: b is its between-cluster sum of squares.

    δ is the largest b among the dropped columns, so only the kept columns have positive weight.
    """
    size, sample = get_subset_size(data, request), data.sample(_MAX_SAMPLE_ROWS)
    cluster_count = get_cluster_count(n_clusters, sample.n_rows)
    require_time(
        sample.n_rows * sample.n_columns * max(cluster_count / 10, 1) * _SECONDS_PER_CELL,
        f"Forming {cluster_count:,} clusters in {sample.n_columns:,} columns",
        "Lower n_clusters, or use the method 'laplacian'.",
    )
    values = sample.get_z_scores()
    rng = np.random.default_rng(data.seed)
    labels = fit_kmeans(values, cluster_count, rng, _RESTART_COUNT, max_rounds=20).labels
    for remaining_iterations in reversed(range(_MAX_ITERATIONS)):
        between = compute_between_squares(values, labels)
        result = keep_top_ranked(
            data, request, argsort_descending(between), size, between / sample.n_rows
        )
        kept = result.order
        threshold = np.delete(between, [*kept, *result.partners]).max(initial=0)
        weights = np.maximum(between[kept] - threshold, 0)
        if not remaining_iterations or weights.max() <= 1e-9 * sample.n_rows:
            break
        points = values[:, kept] * np.sqrt(weights / np.linalg.norm(weights))
        labels = run_lloyd(points, compute_centroids(points, make_consecutive(labels))).labels
    notes = describe_sampling("Clustered", sample.n_rows, data.n_rows)
    return replace(result, notes=notes, details={"n_clusters": cluster_count})
