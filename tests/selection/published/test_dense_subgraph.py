import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from tests.selection.helpers import (
    compute_scores,
    make_column_groups,
    select_indices,
    sort_columns_canonically,
)
from tests.synthetic_tables import make_correlated_table


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("size", [2, 4])
def test_matches_the_reference_implementation(seed, size):
    values = sort_columns_canonically(make_correlated_table(80, 8, seed))
    scaled = (values - values.min(axis=0)) / np.ptp(values, axis=0)
    codes = np.minimum((6 * scaled).astype(int), 5).T
    edges = np.array([[normalized_mutual_info_score(a, b) for a in codes] for b in codes])
    np.fill_diagonal(edges, 0)
    centres, previous = set(range(8)), None
    while len(centres) > size:
        centres.remove(max(centres, key=lambda i: edges[i, list(centres)].sum()))
    while centres != previous:
        groups = {centre: [centre] for centre in centres}
        for other in set(range(8)) - centres:
            groups[max(centres, key=lambda centre: edges[centre, other])].append(other)
        previous = centres
        centres = {max(group, key=lambda i: scaled[:, i].var()) for group in groups.values()}
    assert select_indices(values, "dense-subgraph", size, bins=6) == centres
    np.testing.assert_allclose(
        compute_scores(values, "dense-subgraph", bins=6), edges.sum(axis=1) / 7
    )


def test_keeps_one_column_of_each_column_group():
    values, column_group = make_column_groups((4, 3, 2))
    assert sorted(column_group[list(select_indices(values, "dense-subgraph", 3))]) == [0, 1, 2]
