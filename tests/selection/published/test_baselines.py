import numpy as np

from tests.selection.helpers import (
    compute_scores,
    select_indices,
)
from tests.synthetic_tables import CLUSTERED_COLUMNS, make_clustered_table, make_correlated_table


def test_variance_is_that_of_the_raw_columns():
    np.testing.assert_allclose(
        compute_scores(make_correlated_table(), "variance"), make_correlated_table().var(axis=0)
    )


def test_variance_keeps_the_highest_variances():
    assert select_indices(make_clustered_table(), "variance", 3) == CLUSTERED_COLUMNS


def test_variance_ranks_columns_whose_squares_overflow():
    assert select_indices(make_correlated_table(40, 3) * [1e200, 1e-200, 1e250], "variance", 1) == {
        2
    }


def test_random_keeps_the_columns_with_the_highest_seeded_draws():
    draws = compute_scores(make_correlated_table(), "random", random_state=3)
    assert sorted(draws) == sorted(np.random.default_rng(3).random(7))
    assert select_indices(make_correlated_table(), "random", 2, random_state=3) == set(
        np.argsort(draws)[-2:]
    )


def test_random_favours_no_column():
    indices = [
        index
        for seed in range(400)
        for index in select_indices(make_clustered_table(20), "random", 2, random_state=seed)
    ]
    assert np.abs(np.bincount(indices) - 100).max() < 35
