import numpy as np
from scipy.stats import zscore
from sklearn.cluster import KMeans

from tests.selection.helpers import (
    compute_scores,
    select_indices,
)
from tests.synthetic_tables import CLUSTERED_COLUMNS, make_clustered_table


def test_scores_match_the_reference_implementation():
    values = make_clustered_table(90, 6, gap=5)
    z, weights = zscore(values), np.ones(6)
    for _ in range(6):
        labels = KMeans(3, n_init=10, random_state=0).fit_predict(z * np.sqrt(weights))
        within = sum((labels == k).sum() * z[labels == k].var(axis=0) for k in range(3))
        between = 90 * z.var(axis=0) - within
        weights = np.maximum(between - np.sort(between)[::-1][3], 0)
        weights /= np.linalg.norm(weights)
    actual = compute_scores(values, "sparse-kmeans", n_features=3, n_clusters=3)
    np.testing.assert_allclose(actual, between / 90, atol=1e-9)


def test_keeps_the_clustered_columns_among_much_noise():
    assert (
        select_indices(make_clustered_table(n_columns=40), "sparse-kmeans", 3) == CLUSTERED_COLUMNS
    )
