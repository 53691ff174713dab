import numpy as np
import pytest

import colsift
from tests.selection.helpers import (
    compute_scores,
    select_indices,
)
from tests.selection.reference import compute_heat_weights
from tests.synthetic_tables import CLUSTERED_COLUMNS, make_clustered_table, make_correlated_table


@pytest.mark.parametrize("shape", [(40, 7), (20, 60)])
@pytest.mark.parametrize("n_neighbors", [3, 5])
def test_scores_follow_the_formula(shape, n_neighbors):
    values = make_correlated_table(*shape)
    weights = compute_heat_weights(values, n_neighbors)
    d = np.diag(weights.sum(axis=1))
    centred = (f - (f @ d).sum() / d.sum() for f in values.T)
    expected = [g @ (d - weights) @ g / (g @ d @ g) for g in centred]
    np.testing.assert_allclose(
        compute_scores(values, "laplacian", n_neighbors=n_neighbors), expected, 1e-5
    )


def test_keeps_the_clustered_columns():
    assert select_indices(make_clustered_table(), "laplacian", 3) == CLUSTERED_COLUMNS


def test_column_that_is_constant_in_the_sample_gets_the_worst_score():
    values = np.zeros((40_000, 23))
    values[:, :3] = make_correlated_table(40_000, 3)
    values[np.arange(20), np.arange(3, 23)] = 1
    selection = colsift.select(values, "laplacian", n_features=3)
    worst = [column for column in selection.columns if column.score == 2]
    assert worst
    assert not any(column.kept for column in worst)
