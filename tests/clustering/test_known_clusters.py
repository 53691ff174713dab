"""Kinds of table that need a particular family, or that tempt the ranking to a wrong count."""

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_circles
from sklearn.metrics import adjusted_rand_score

import colsift


def make_many_blobs(rng):
    labels = rng.integers(20, size=2000)
    centres = 3.0 * np.array([rng.permutation(20) for _ in range(4)]).T
    return centres[labels] + rng.normal(0, 0.6, (2000, 4)), labels


def make_a_hundred_blobs(rng):
    labels = np.arange(2500) % 100
    return 3 * rng.normal(size=(100, 20))[labels] + rng.normal(size=(2500, 20)), labels


def make_many_categorical_classes(rng):
    labels = rng.integers(30, size=2000)
    codes = rng.integers(6, size=(30, 15))[labels]
    codes = np.where(rng.random(codes.shape) < 0.05, rng.integers(6, size=codes.shape), codes)
    return pl.DataFrame(np.array(list("abcdef"))[codes], orient="row"), labels


def make_zero_inflated_spending(rng):
    labels = rng.integers(3, size=700)
    rates = np.where(np.eye(3, dtype=bool).repeat(4, axis=1), 0.85, 0.12)
    return (rng.random((700, 12)) < rates[labels]) * rng.lognormal(4, 0.8, (700, 12)).round(
        2
    ), labels


def make_panel(rng):
    labels = rng.integers(3, size=70)
    entities = 5 * np.eye(3).repeat(2, axis=1)[labels] + rng.normal(size=(70, 6))
    return entities.repeat(10, axis=0) + rng.normal(0, 0.1, (700, 6)), labels.repeat(10)


@pytest.mark.parametrize(
    "make_table",
    [
        make_many_blobs,
        make_a_hundred_blobs,
        make_many_categorical_classes,
        make_zero_inflated_spending,
        make_panel,
    ],
)
def test_recovers_the_planted_clusters(make_table):
    table, true_labels = make_table(np.random.default_rng(7))
    clustering = colsift.cluster(table)
    assert clustering.n_clusters == true_labels.max() + 1
    assert adjusted_rand_score(true_labels, clustering.labels) > 0.85


def test_a_required_flag_does_not_hide_two_rings():
    points, rings = make_circles(1000, noise=0.04, factor=0.4, random_state=3)
    is_member = np.random.default_rng(3).random(1000) < 0.5
    frame = pl.DataFrame({"x": points[:, 0], "y": points[:, 1], "member": is_member})
    labels = colsift.cluster(frame, keep="member").labels
    assert labels.max() < 4
    assert all(np.ptp(rings[labels == label]) == 0 for label in set(labels))


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_rows_and_columns_changes_no_label(seed):
    rng = np.random.default_rng(seed)
    groups, subgroups = rng.integers(3, size=300), rng.integers(2, size=300)
    centres = np.array([[0, 3, 0, 0], [4, 0, 4, 4], [4, 3, 1, 0]])
    values = (centres[groups] + 1.6 * subgroups[:, None] + rng.normal(size=(300, 4))).round(1)
    frame = pl.DataFrame(values).with_columns(
        group=np.array(["a", "b", "c"])[groups], subgroup=np.array(["f", "m"])[subgroups]
    )
    order = rng.permutation(300)
    reordered = colsift.cluster(frame[order, ::-1])
    assert adjusted_rand_score(colsift.cluster(frame).labels[order], reordered.labels) == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_columns_changes_no_label_where_rows_and_columns_tie(seed):
    rng = np.random.default_rng(seed)
    flags = (rng.random((200, 4)) < 0.15) ^ (np.arange(200) % 2 > 0)[:, None]
    dummies = pl.Series("plan", rng.integers(3, size=200)).to_dummies()
    frame = pl.DataFrame(flags).hstack(dummies)
    labels, reordered = (colsift.cluster(each).labels for each in (frame, frame[:, ::-1]))
    assert adjusted_rand_score(labels, reordered) == 1


def make_unequal_blobs():
    labels = np.repeat(range(4), [400, 300, 80, 20])
    return 9 * np.eye(4)[labels] + np.random.default_rng(0).normal(size=(800, 4))


@pytest.mark.parametrize(("min_size", "count"), [(None, 4), (10, 4), (21, 3), (0.05, 3), (0.6, 1)])
def test_min_cluster_size_bounds_every_cluster(min_size, count):
    clustering = colsift.cluster(make_unequal_blobs(), min_cluster_size=min_size, keep=range(4))
    assert clustering.n_clusters == count


def test_min_cluster_size_holds_with_n_clusters():
    clustering = colsift.cluster(make_unequal_blobs(), n_clusters=4, min_cluster_size=0.15)
    assert clustering.n_clusters == 4
    assert clustering.clusters[-1].size >= 120


@pytest.mark.parametrize(("row_count", "min_size"), [(200, 50), (12_000, 2950)])
def test_a_cluster_is_cut_evenly_if_only_that_meets_min_cluster_size(row_count, min_size):
    values = np.random.default_rng(1).normal(size=(row_count, 3))
    values[::2] += 8
    clustering = colsift.cluster(values, n_clusters=3, min_cluster_size=min_size)
    assert np.bincount(clustering.labels, minlength=3).min() >= min_size
    np.testing.assert_array_equal(clustering.predict(values), clustering.labels)


@pytest.mark.parametrize(("seed", "count"), [(2, 10), (0, 25)])
def test_n_clusters_is_exact_where_cells_are_missing(seed, count):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(30, 3))
    values[rng.random((30, 3)) < 0.3] = np.nan
    assert set(colsift.cluster(values, n_clusters=count).labels) - {-1} == set(range(count))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"min_cluster_size": 0}, "min_cluster_size must be"),
        ({"min_cluster_size": 801}, "there are 800 rows"),
        ({"min_cluster_size": 0.3, "n_clusters": 4}, "4 clusters can't each hold 30.0%"),
    ],
)
def test_an_impossible_min_cluster_size_is_refused(arguments, message):
    with pytest.raises(colsift.InputError, match=message):
        colsift.cluster(make_unequal_blobs(), **arguments)


def test_a_wide_cloud_is_not_cut_into_dozens_of_slices():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2500, 10)) @ rng.normal(size=(10, 100)) + rng.normal(size=(2500, 100))
    clustering = colsift.cluster(values)
    assert not clustering.has_structure
    assert clustering.n_clusters <= 20


@pytest.mark.parametrize("factor_count", [10, 20])
def test_a_cloud_of_many_factors_gets_few_slices_at_every_suggested_level(factor_count):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1000, factor_count)).repeat(200 // factor_count, axis=1)
    clustering = colsift.cluster(values + rng.normal(size=values.shape))
    assert not clustering.has_structure
    assert clustering.n_clusters <= 12
    assert max(clustering.suggested_n_clusters) <= 24


def test_many_overlapping_classes_are_not_taken_for_slices():
    rng = np.random.default_rng(0)
    classes = np.arange(1500) % 30
    values = 0.9 * rng.normal(size=(30, 25))[classes] + rng.normal(size=(1500, 25))
    values += rng.normal(0, 2, (1500, 1))
    assert adjusted_rand_score(classes, colsift.cluster(values).labels) > 0.75
