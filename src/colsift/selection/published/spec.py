"""SPEC (Zhao and Liu 2007): three scores of a column from the graph Laplacian's spectrum."""

from dataclasses import replace

import numpy as np

from colsift.selection.protocol import MethodResult, Request
from colsift.selection.published.graph import DEFAULT_NEIGHBOUR_COUNT, Graph, get_neighbour_graph
from colsift.selection.published.graph_spectrum import compute_laplacian_eigenpairs
from colsift.selection.published.laplacian import compute_laplacian_scores
from colsift.selection.published.ranking import get_cluster_count, get_subset_size, keep_top_ranked
from colsift.selection.search import argsort_descending
from colsift.summaries.candidates import Candidates
from colsift.utils.arrays import Floats


def run_spec(
    data: Candidates,
    request: Request,
    *,
    criterion: str = "phi2",
    n_clusters: int | None = None,
    n_neighbors: int = DEFAULT_NEIGHBOUR_COUNT,
) -> MethodResult:
    """Keep the columns of lowest φ1, lowest φ2 or highest φ3, which is reported as −φ3.

    With (μ_j, u_j) the eigenpairs of the normalised Laplacian, and a_j the cosine between u_j and
    ``D^1/2 f``: ``φ1 = Σ a_j² μ_j``, ``φ2 = φ1 / (1 − a_0²)`` and
    ``φ3 = Σ_{0<j<K} (2 − μ_j) a_j²``.
    """
    size = get_subset_size(data, request)
    graph = get_neighbour_graph(data, n_neighbors)
    if criterion == "phi3":
        scores = -_compute_phi3(graph, get_cluster_count(n_clusters, graph.sample.n_rows))
    else:  # a sum over the whole spectrum is a quadratic form, and needs no eigenvectors
        scores = compute_laplacian_scores(graph, centred=criterion == "phi2")
    result = keep_top_ranked(data, request, argsort_descending(-scores), size, scores)
    return replace(result, notes=graph.notes)


def _compute_phi3(graph: Graph, n_clusters: int) -> Floats:
    values, vectors = compute_laplacian_eigenpairs(graph, n_clusters - 1)
    weighted = vectors.T * np.sqrt(graph.degrees)
    return np.concatenate(
        [
            (2 - values) @ (weighted @ block) ** 2 / np.maximum(graph.degrees @ block**2, 1e-18)
            for block in graph.iter_blocks()
        ]
    )
