import numpy as np
import pytest

from tests.selection.helpers import (
    make_column_groups,
    select_indices,
    sort_columns_canonically,
)
from tests.synthetic_tables import make_correlated_table


def compute_dissimilarities(values):
    r, width = np.corrcoef(values.T), values.shape[1]
    pairs = ((min(i, j), max(i, j)) for i in range(width) for j in range(width))
    smaller = [np.linalg.eigvalsh([[1, r[pair]], [r[pair], 1]])[0] for pair in pairs]
    return np.reshape(smaller, (width, width))


def prune_neighbours(d, k):
    remaining, epsilon = list(range(len(d))), np.inf
    while (k := min(k, len(remaining) - 1)) > 0:
        neighbours = {i: sorted(set(remaining) - {i}, key=lambda j: d[i, j])[:k] for i in remaining}
        centre = min(remaining, key=lambda i: d[i, neighbours[i][-1]])
        if d[centre, neighbours[centre][-1]] > epsilon:
            k -= 1
            continue
        epsilon = d[centre, neighbours[centre][-1]]
        remaining = [i for i in remaining if i not in neighbours[centre]]
    return remaining


@pytest.mark.parametrize("seed", range(5))
def test_every_size_matches_the_reference_implementation(seed):
    values = sort_columns_canonically(make_correlated_table(60, 14, seed))
    d = compute_dissimilarities(values)
    runs = [prune_neighbours(d, k) for k in reversed(range(14))]
    for size in range(1, 15):
        remaining = list(min((run for run in runs if len(run) >= size), key=len))
        while len(remaining) > size:
            remaining.remove(min((d[i, j], j) for i in remaining for j in remaining if i < j)[1])
        assert select_indices(values, "mitra", size) == set(remaining)


def test_keeps_one_column_of_each_group():
    values, group = make_column_groups((5, 1, 1, 1))
    assert sorted(group[list(select_indices(values, "mitra", 4))]) == [0, 1, 2, 3]


def test_gives_the_exact_size_on_a_wide_table():
    assert len(select_indices(make_correlated_table(30, 300), "mitra", 17)) == 17
