from itertools import product

import numpy as np
import pytest

import colsift
from tests.selection.helpers import (
    compute_scores,
    make_column_groups,
)
from tests.synthetic_tables import make_correlated_table


@pytest.mark.parametrize("seed", range(3))
def test_keeps_the_central_member_of_each_best_cluster_of_loadings(seed):
    values = make_correlated_table(seed=seed)
    eigenvalues, vectors = np.linalg.eigh(np.corrcoef(values.T))
    q = np.argmax(np.cumsum(eigenvalues[::-1]) >= 0.9 * 7) + 1
    points = np.abs(vectors[:, ::-1][:, :q])

    def compute_distances(labels):
        centres = [points[labels == label].mean(axis=0) for label in labels]
        return np.linalg.norm(points - centres, axis=1)

    partitions = (np.array([0, *rest]) for rest in product(range(3), repeat=6))
    best = min(partitions, key=lambda labels: (compute_distances(labels) ** 2).sum())
    np.testing.assert_allclose(
        compute_scores(values, "pfa", n_features=3), compute_distances(best), atol=1e-8
    )
    indices = colsift.select(values, "pfa", n_features=3).indices
    assert sorted(best[indices]) == [0, 1, 2]
    for index in indices:
        assert compute_distances(best)[index] == pytest.approx(
            compute_distances(best)[best == best[index]].min()
        )


def test_keeps_one_column_of_each_group_and_names_it_as_partner():
    values, group = make_column_groups((4, 3, 2))
    selection = colsift.select(values, "pfa")
    assert sorted(group[selection.indices]) == [0, 1, 2]
    for position, column in enumerate(selection.columns):
        assert column.kept or group[int(column.partner[1:])] == group[position]
