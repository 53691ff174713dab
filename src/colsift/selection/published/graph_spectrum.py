"""The lowest eigenpairs of the neighbour graph's normalised Laplacian."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from colsift.numerics.eigenvectors import EXACT, compute_leading_eigenpairs
from colsift.numerics.neighbours import normalise_adjacency
from colsift.selection.published.graph import Graph
from colsift.utils.arrays import Floats
from colsift.utils.threads import run_single_threaded


def compute_laplacian_eigenpairs(graph: Graph, count: int) -> tuple[Floats, Floats]:
    """Return up to ``count`` lowest eigenvalues, ascending, and unit eigenvectors as columns.

    The trivial eigenvector ``D^1/2·1`` is excluded.
    """
    count = min(count, graph.sample.n_rows - 1)
    # The eigenvalue 0 repeats once per connected component, so fix a deterministic basis for it.
    null_basis = _compute_null_basis(graph, count + 1)
    values, vectors = np.zeros(null_basis.shape[1] - 1), null_basis[:, 1:]
    if len(values) == count:
        return values, vectors
    with run_single_threaded():
        adjacency_values, adjacency_vectors = compute_leading_eigenpairs(
            normalise_adjacency(graph.weights),
            count - len(values),
            np.random.default_rng(0),
            EXACT,
            null_basis,
        )
    return np.r_[values, 1 - adjacency_values], np.hstack([vectors, adjacency_vectors])


def _compute_null_basis(graph: Graph, max_count: int) -> Floats:
    """Orthonormalise the trivial eigenvector and the indicators of the largest components."""
    component_count, labels = connected_components(graph.weights, directed=False)
    volumes = np.bincount(labels, graph.degrees).astype(np.float32)
    largest = np.argsort(-volumes, kind="stable")[: min(component_count, max_count) - 1]
    indicators = np.column_stack([np.ones(len(labels)), labels[:, None] == largest])
    basis: Floats = np.linalg.qr(indicators * np.sqrt(graph.degrees)[:, None])[0]
    return basis
