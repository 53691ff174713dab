"""The Laplacian Score (He, Cai and Niyogi 2005): columns on which neighbouring rows agree."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from colsift.selection.protocol import MethodResult, Request
from colsift.selection.published.graph import DEFAULT_NEIGHBOUR_COUNT, Graph, get_neighbour_graph
from colsift.selection.published.ranking import get_subset_size, keep_top_ranked
from colsift.selection.search import argsort_descending
from colsift.summaries.candidates import Candidates
from colsift.utils.arrays import Floats

#: The upper bound of the score, given to a column that is constant in the sample.
_MAX_SCORE = 2.0


def run_laplacian(
    data: Candidates, request: Request, *, n_neighbors: int = DEFAULT_NEIGHBOUR_COUNT
) -> MethodResult:
    """Keep the columns of lowest ``gᵀLg / gᵀDg``, where g is a column minus its weighted mean."""
    size = get_subset_size(data, request)
    graph = get_neighbour_graph(data, n_neighbors)
    scores = compute_laplacian_scores(graph, centred=True)
    result = keep_top_ranked(data, request, argsort_descending(-scores), size, scores)
    return replace(result, notes=graph.notes)


def compute_laplacian_scores(graph: Graph, centred: bool) -> Floats:
    """Return ``fᵀLf / fᵀDf`` per z-scored column f, minus its weighted mean if ``centred``."""
    degrees, volume, scores = graph.degrees, graph.degrees.sum(), []
    upper_weights = sparse.triu(graph.weights, format="csr")
    for block in graph.iter_blocks():
        squares = np.einsum("i,ij,ij->j", degrees, block, block)
        centred_squares = squares - (degrees @ block) ** 2 / volume
        numerator = squares - 2 * np.einsum("ij,ij->j", block, upper_weights @ block)
        has_variance = centred_squares > 1e-9 * squares
        denominator = np.where(has_variance, centred_squares if centred else squares, 1)
        scores.append(np.where(has_variance, np.maximum(numerator, 0) / denominator, _MAX_SCORE))
    return np.concatenate(scores).round(12)
