import numpy as np
import pytest

from colsift.selection.published.graph import get_neighbour_graph
from colsift.selection.published.graph_spectrum import compute_laplacian_eigenpairs
from tests.selection.helpers import (
    build_candidates,
)
from tests.selection.reference import compute_heat_weights, compute_normalised_laplacian
from tests.synthetic_tables import make_correlated_table


@pytest.mark.parametrize("shape", [(40, 3), (40, 90), (700, 4)])
@pytest.mark.parametrize("n_neighbors", [1, 5])
def test_weights_match_the_dense_reference(shape, n_neighbors):
    values = make_correlated_table(*shape)
    graph = get_neighbour_graph(build_candidates(values), n_neighbors)
    expected = compute_heat_weights(values[graph.sample.rows], n_neighbors)
    np.testing.assert_allclose(graph.weights.toarray(), expected, atol=1e-6)


def test_methods_share_one_graph():
    data = build_candidates(make_correlated_table())
    assert get_neighbour_graph(data, 5) is get_neighbour_graph(data, 5)
    assert get_neighbour_graph(data, 5) is not get_neighbour_graph(data, 6)


def make_disconnected_clusters(n_rows):
    return make_correlated_table(n_rows, 3) + 1000 * (np.arange(n_rows) % 3)[:, None] * [1, 2, -1]


def make_curve(n_rows):
    position = np.linspace(0, 1, n_rows) ** 1.1
    return np.column_stack([position, position**2])


@pytest.mark.parametrize("n_rows", [60, 900])
@pytest.mark.parametrize(
    "make_table", [make_correlated_table, make_disconnected_clusters, make_curve]
)
def test_eigenpairs_are_the_lowest_after_the_trivial_one(make_table, n_rows):
    graph = get_neighbour_graph(build_candidates(make_table(n_rows)), 5)
    laplacian = compute_normalised_laplacian(graph.weights.toarray())
    values, vectors = compute_laplacian_eigenpairs(graph, 4)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(laplacian)[1:5], atol=1e-8)
    np.testing.assert_allclose(laplacian @ vectors, vectors * values, atol=1e-6)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(4), atol=1e-6)
    np.testing.assert_allclose(np.sqrt(graph.degrees) @ vectors, 0, atol=1e-6)
