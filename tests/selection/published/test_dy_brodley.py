import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.mixture import GaussianMixture

import colsift
from colsift.numerics.mixture import RIDGE
from tests.synthetic_tables import CLUSTERED_COLUMNS, make_clustered_table


def fit_memberships(points):
    fits = [GaussianMixture(k, reg_covar=RIDGE, random_state=0).fit(points) for k in range(2, 6)]
    return min(fits, key=lambda fit: fit.bic(points)).predict_proba(points).T


def compute_separability(points, memberships):
    within, between = RIDGE * np.eye(points.shape[1]), 0
    for weights in memberships:
        mean = np.average(points, axis=0, weights=weights)
        within = within + weights.mean() * np.cov(points.T, aweights=weights, bias=True)
        offset = mean - points.mean(axis=0)
        between = between + weights.mean() * np.outer(offset, offset)
    return np.trace(np.linalg.inv(within) @ between)


def search_forward(z):
    chosen, scores = [], []
    while remaining := [column for column in range(z.shape[1]) if column not in chosen]:
        candidate_scores = {
            j: compute_separability(z[:, [*chosen, j]], fit_memberships(z[:, [*chosen, j]]))
            for j in remaining
        }
        larger = [*chosen, max(candidate_scores, key=candidate_scores.get)]
        if chosen:
            old, new = (
                compute_separability(z[:, chosen], memberships)
                * compute_separability(z[:, larger], memberships)
                for memberships in (fit_memberships(z[:, chosen]), fit_memberships(z[:, larger]))
            )
            if new <= 1.01 * old:
                break
        chosen, scores = larger, [*scores, candidate_scores[larger[-1]]]
    return chosen, scores


def test_matches_a_reference_search_with_scikit_learn_mixtures():
    # Each of two columns shows two clusters, and together they show four.
    values, rows = np.random.default_rng(0).normal(size=(200, 4)), np.arange(200)
    values[:, 1] += 14 * (rows % 2)
    values[:, 3] += 10 * (rows // 2 % 2)
    chosen, scores = search_forward(zscore(values))
    selection = colsift.select(values, "dy-brodley")
    assert selection.indices == chosen == [1, 3]
    assert [selection.columns[index].score for index in chosen] == pytest.approx(scores, 1e-3)
    assert selection.details["n_clusters"] == 4


def test_keeps_only_clustered_columns():
    assert (
        set()
        < set(colsift.select(make_clustered_table(), "dy-brodley").indices)
        <= CLUSTERED_COLUMNS
    )
    assert (
        set(colsift.select(make_clustered_table(), "dy-brodley", n_features=3).indices)
        == CLUSTERED_COLUMNS
    )
