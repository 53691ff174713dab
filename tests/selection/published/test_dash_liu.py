import numpy as np
from scipy.spatial.distance import pdist

from tests.selection.helpers import (
    compute_scores,
    select_indices,
)
from tests.synthetic_tables import CLUSTERED_COLUMNS, make_clustered_table, make_correlated_table


def compute_entropy(points):
    distances = pdist(points)
    s = np.exp(-distances * np.log(2) / distances.mean())
    return -np.mean(s * np.log2(s) + (1 - s) * np.log2(1 - s))


def test_scores_are_the_increase_in_entropy_without_each_column():
    values = make_correlated_table()
    scaled = (values - values.min(axis=0)) / np.ptp(values, axis=0)
    expected = [
        compute_entropy(np.delete(scaled, column, axis=1)) - compute_entropy(scaled)
        for column in range(7)
    ]
    np.testing.assert_allclose(compute_scores(values, "dash-liu"), expected, atol=1e-10)


def test_keeps_the_clustered_columns():
    assert select_indices(make_clustered_table(), "dash-liu", 3) == CLUSTERED_COLUMNS
