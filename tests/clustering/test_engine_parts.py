"""The engine's numerical parts, against SciPy and scikit-learn."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.stats import entropy
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from colsift.clustering import families
from colsift.clustering.candidates import Constraints, generate_candidates
from colsift.clustering.descriptors import describe_candidates
from colsift.clustering.descriptors.agreement import compute_agreements
from colsift.clustering.descriptors.discriminants import describe_discriminants
from colsift.clustering.descriptors.partition import Partition
from colsift.clustering.hierarchy import build_ward_hierarchy
from colsift.clustering.ranking import compute_utilities, load_model, rank_candidates
from colsift.clustering.sample import Sample
from colsift.clustering.scorer_fitting import fit_scorer
from colsift.clustering.views import View
from colsift.io.containers import open_table
from colsift.preprocessing.column_types import prepare_table


def make_sample(values, classes):
    dataset = prepare_table(open_table(values)).dataset
    sample = Sample.from_dataset(dataset, np.arange(dataset.n_variables), np.arange(dataset.n_rows))
    return sample, classes[dataset.numbers.rows[sample.rows]]


@given(st.integers(0, 999), st.integers(3, 25))
def test_wards_hierarchy_has_scipys_cuts(seed, row_count):
    points = np.random.default_rng(seed).normal(size=(row_count, 3))
    hierarchy = build_ward_hierarchy(points, np.arange(row_count))
    for count in range(1, row_count):
        expected = cut_tree(linkage(points, "ward"), count)[:, 0]
        assert adjusted_rand_score(expected, hierarchy.cut(count)) == 1


@given(st.integers(0, 999))
def test_agreements_are_scikit_learns_nmi(seed):
    rng = np.random.default_rng(seed)
    partitions = [rng.permutation(60) % count for count in (2, 5, 9)]
    expected = [[normalized_mutual_info_score(a, b) for a in partitions] for b in partitions]
    np.testing.assert_allclose(compute_agreements(partitions), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("family", "cluster_count"),
    [pair for pair in product(families.FAMILIES, [None, 4]) if pair != ("k-means", None)],
)
def test_every_family_offers_four_distant_blobs(family, cluster_count):
    sample, classes = make_sample(*make_blobs(400, centers=12 * np.eye(4), random_state=0))
    candidates = generate_candidates(sample, Constraints(cluster_count), [family])
    assert max(adjusted_rand_score(classes, labels) for labels, _ in candidates) == 1


def test_the_discriminant_descriptor_follows_wilks_lambda():
    rng = np.random.default_rng(0)
    classes = rng.integers(3, size=600)
    sample, classes = make_sample(rng.normal(size=(600, 4)) + np.eye(3, 4)[classes], classes)
    points = sample.jittered_points.astype(np.float64)
    within = sum(
        np.cov(points[classes == c].T, bias=True) * np.mean(classes == c) for c in range(3)
    )
    wilks_lambda = np.linalg.det(within) / np.linalg.det(np.cov(points.T, bias=True))
    expected = -np.log(wilks_lambda) / 2 / entropy(np.bincount(classes))
    described = describe_discriminants(sample, [Partition(sample, classes)])
    assert np.exp(described["log information ratio"][0]) == pytest.approx(expected, rel=0.05)


def test_local_whitening_gives_more_neighbours_from_the_same_long_cluster():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=400)
    view = View(np.column_stack([rng.normal(0, 2, (400, 4)), rng.normal(classes, 0.1)]))
    plain, whitened = (
        np.mean(classes[each.neighbours.rows] != classes[:, None])
        for each in (view, view.whiten_locally())
    )
    assert whitened < 0.85 * plain


def test_many_clusters_are_chosen_only_if_the_ranking_is_sure_of_them():
    agreements, counts = (
        np.array([[1, 0.5, 0.5], [0.5, 1, 0.5], [0.5, 0.5, 1]]),
        np.array([4, 40, 40]),
    )
    assert compute_utilities(np.array([0.02, 0.96, 0.02]), agreements, counts).argmax() == 1
    assert compute_utilities(np.array([0.3, 0.4, 0.3]), agreements, counts).argmax() == 0


@pytest.mark.parametrize("is_count_given", [False, True])
def test_the_shipped_weights_cover_every_descriptor(is_count_given):
    sample, _ = make_sample(*load_iris(return_X_y=True))
    candidates = generate_candidates(sample, Constraints(3 if is_count_given else None))
    description = describe_candidates(sample, candidates)
    model = load_model(is_count_given)
    assert set(model.coefficients) == set(description.descriptors)
    assert list(model.context_ranges) == list(description.context)


def test_a_new_family_needs_only_its_line_in_the_registry(monkeypatch):
    sample, classes = make_sample(*make_blobs(300, centers=12 * np.eye(3), random_state=0))
    monkeypatch.setitem(families.FAMILIES, "oracle", lambda *_: iter([classes]))
    candidates = generate_candidates(sample, Constraints())
    assert "oracle" in rank_candidates(sample, candidates, is_count_given=False).best.families


def test_the_scorer_follows_clusters_beneath_a_size_factor_and_accepts_missing_cells():
    rng = np.random.default_rng(0)
    shapes = rng.integers(2, size=300)
    values = rng.normal(0, 30, (300, 1)) + np.outer(shapes, [4, -4, 0]) + rng.normal(size=(300, 3))
    sample, shapes = make_sample(values, shapes)
    scorer, features = fit_scorer(sample, shapes), sample.features.T.copy()
    assert (scorer(features) == shapes).mean() > 0.98
    features[0] = np.nan
    assert set(scorer(features)) == {0, 1}
