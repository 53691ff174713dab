"""FSELECT against the paper's five steps, implemented with scikit-learn and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.cluster import KMeans
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.decomposition import PCA
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import scale

import colsift
from tests.synthetic_tables import make_correlated_table

VARIANTS = ["fselect-vs", "fselect-en"]


def run_reference(values, method, alpha=0.9, beta=0.9, bins=10):
    z, p = scale(values), values.shape[1]
    pca = PCA(svd_solver="full").fit(z)
    ratios, components = pca.explained_variance_ratio_, pca.transform(z)
    q = 1 + next(j for j in range(len(ratios)) if ratios[: j + 1].sum() >= beta)
    if method == "fselect-vs":
        scores = [
            sum(abs(np.corrcoef(z[:, i], components[:, j])[0, 1]) * ratios[j] for j in range(q))
            for i in range(p)
        ]
    else:
        scores = [entropy(np.histogram(column, bins)[0], base=2) for column in values.T]
    r, kept = np.corrcoef(values.T), []
    for column in sorted(range(p), key=lambda i: -round(scores[i], 9)):
        if len(kept) < q and all(abs(r[column, other]) <= alpha for other in kept):
            kept.append(column)
    return kept, scores


@pytest.mark.parametrize("method", VARIANTS)
@given(
    shape=st.sampled_from([(40, 7), (300, 25), (12, 40), (9, 9)]),
    seed=st.integers(0, 10**6),
    alpha=st.sampled_from([0.5, 0.7, 0.9]),
    beta=st.sampled_from([0.6, 0.9, 0.99]),
)
def test_matches_the_reference_implementation(method, shape, seed, alpha, beta):
    values = make_correlated_table(*shape, seed=seed)
    kept, scores = run_reference(values, method, alpha, beta)
    selection = colsift.select(values, method, alpha=alpha, beta=beta)
    np.testing.assert_allclose([column.score for column in selection.columns], scores, atol=1e-9)
    assert selection.indices == kept


@pytest.mark.parametrize("bins", [2, 7, 64])
def test_bins_set_the_entropy(bins):
    values = make_correlated_table(200, 6)
    scores = [column.score for column in colsift.select(values, "fselect-en", bins=bins).columns]
    np.testing.assert_allclose(scores, run_reference(values, "fselect-en", bins=bins)[1])


@pytest.mark.parametrize("method", [*VARIANTS, "fselect"])
@pytest.mark.parametrize(
    ("load", "size"), [(load_iris, 2), (load_wine, 8), (load_breast_cancer, 7)]
)
def test_keeps_as_many_columns_as_the_paper(method, load, size):
    assert len(colsift.select(load().data, method).kept) == size


def test_curve_is_the_cumulative_explained_variance():
    values = load_wine().data
    expected = PCA().fit(scale(values)).explained_variance_ratio_.cumsum()
    np.testing.assert_allclose(colsift.select(values, "fselect-vs").curve, expected)


def make_clusters_with_uniform_noise():
    """Entropy prefers the uniform noise, and variability the clustered columns."""
    rng, classes = np.random.default_rng(0), np.arange(300) % 2
    clustered = 4 * classes[:, None] + rng.normal(size=(300, 4))
    return np.hstack([clustered, rng.random((300, 4))]), classes


@pytest.mark.parametrize("n_clusters", [None, 2])
def test_adopts_the_subset_whose_clusters_explain_more(n_clusters):
    values, _ = make_clusters_with_uniform_noise()
    selection = colsift.select(values, "fselect", n_features=2, n_clusters=n_clusters)
    subset_scores = selection.details["judge_scores"]
    assert selection.details["winner"] == "fselect-vs"
    assert set(selection.indices) < {0, 1, 2, 3}
    assert selection.details["margin"] == pytest.approx(
        subset_scores["fselect-vs"] - subset_scores["fselect-en"]
    )
    assert selection.notes[0].startswith("fselect-vs beat fselect-en by")


def test_purity_criterion_picks_the_subset_that_matches_the_label():
    values, classes = make_clusters_with_uniform_noise()
    by_entropy = colsift.select(values, "fselect-en", n_features=1).indices
    for labels, winner in (classes, "fselect-vs"), (values[:, by_entropy[0]] > 0.5, "fselect-en"):
        selection = colsift.select(values, "fselect", n_features=1, judge="purity", label=labels)
        clusters = KMeans(2, random_state=0).fit_predict(values[:, selection.indices])
        purity = contingency_matrix(labels, clusters).max(axis=0).sum() / len(labels)
        assert selection.details["winner"] == winner
        assert selection.details["judge_scores"][winner] == pytest.approx(purity, abs=0.03)


def test_purity_criterion_requires_a_label():
    with pytest.raises(colsift.InputError, match="needs a label"):
        colsift.select(make_correlated_table(), "fselect", judge="purity")
