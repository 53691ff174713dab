"""`colsift.cluster` on tables whose clusters are known."""

import re
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs, make_circles
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import colsift
from tests.customers import customers, segments
from tests.preprocessing.test_counts_and_batches import N_CELLS, make_counts, make_patients
from tests.sklearn_checks import get_expected_failures


def append_noise_columns(points):
    return np.hstack([points, np.random.default_rng(0).normal(size=(len(points), 10))])


def make_noisy_blobs(n_rows, n_columns, cluster_count):
    centres = 7 * np.random.default_rng(1).permuted(
        np.tile(np.arange(cluster_count), (n_columns, 1)), axis=1
    )
    points, true_labels = make_blobs(n_rows, centers=centres.T, random_state=0)
    return append_noise_columns(points), true_labels


def make_noisy_rings():
    points, true_labels = make_circles(1500, noise=0.05, factor=0.4, random_state=0)
    return append_noise_columns(points), true_labels


TABLE_FACTORIES = {
    "blobs in a plane": lambda: make_noisy_blobs(1200, 2, 7),
    "blobs in 20 dimensions": lambda: make_noisy_blobs(900, 20, 5),
    "rings": make_noisy_rings,
    "customers": lambda: (customers(), segments(600)),
    "counts": lambda: (make_counts(), segments(N_CELLS)),
}


@pytest.mark.parametrize("kind", TABLE_FACTORIES)
def test_finds_the_clusters_and_their_number(kind):
    table, true_labels = TABLE_FACTORIES[kind]()
    clustering = colsift.cluster(table)
    assert clustering.n_clusters == true_labels.max() + 1
    assert adjusted_rand_score(true_labels, clustering.labels) > 0.97
    assert clustering.has_structure
    assert all(cluster.is_apart for cluster in clustering.clusters)
    sizes = [cluster.size for cluster in clustering.clusters]
    assert sizes == np.bincount(clustering.labels).tolist() == sorted(sizes, reverse=True)
    np.testing.assert_array_equal(clustering.predict(table), clustering.labels)


@pytest.mark.parametrize(("load", "min_ami"), [(load_wine, 0.75), (load_digits, 0.78)])
def test_recovers_well_known_classes(load, min_ami):
    values, classes = load(return_X_y=True)
    clustering = colsift.cluster(values, label=classes)
    assert adjusted_mutual_info_score(classes, clustering.labels) > min_ami
    assert clustering.label_scores["ari"] == pytest.approx(
        adjusted_rand_score(classes, clustering.labels)
    )


@pytest.mark.parametrize("kind", TABLE_FACTORIES)
@pytest.mark.parametrize("n_clusters", [1, 2, 4, 11])
def test_n_clusters_is_exact(kind, n_clusters):
    clustering = colsift.cluster(TABLE_FACTORIES[kind]()[0], n_clusters=n_clusters)
    assert clustering.n_clusters == len(set(clustering.labels)) == n_clusters


def test_more_clusters_than_different_rows_are_refused():
    frame = pl.DataFrame({"a": ["x", "y"] * 30, "b": ["u", "u", "v"] * 20})
    with pytest.raises(colsift.InputError, match="only 4 different rows"):
        colsift.cluster(frame, n_clusters=5)


@pytest.mark.parametrize("table", [np.random.default_rng(0).normal(size=(500, 12)), make_counts(1)])
def test_noise_is_one_cluster(table):
    clustering = colsift.cluster(table)
    assert clustering.n_clusters == 1
    assert not clustering.has_structure
    assert not clustering.labels.any()


@pytest.mark.parametrize("factor", [1e200, 1e-200])
def test_extreme_units_change_no_label(factor):
    values = load_iris().data
    expected = colsift.cluster(values).labels
    np.testing.assert_array_equal(colsift.cluster(factor * values).labels, expected)


def test_tiny_units_change_no_label_of_log_transformed_columns():
    values = np.exp(load_iris().data)
    expected = colsift.cluster(values).labels
    np.testing.assert_array_equal(colsift.cluster(1e-200 * (values - 10)).labels, expected)


@pytest.mark.parametrize("copy_count", [1, 20])
def test_duplicated_rows_form_no_extra_clusters(copy_count):
    values, species = (array.repeat(copy_count, axis=0) for array in load_iris(return_X_y=True))
    clustering = colsift.cluster(values)
    # Setosa is separable. The other two species overlap, so they may be one cluster or two.
    np.testing.assert_array_equal(clustering.labels == clustering.labels[0], species == 0)
    assert (
        max(
            adjusted_rand_score(species, clustering.labels),
            adjusted_rand_score(species == 0, clustering.labels),
        )
        > 0.8
    )


def test_a_unimodal_table_is_partitioned_and_reported_as_slices():
    rng = np.random.default_rng(0)
    clustering = colsift.cluster(
        rng.normal(size=(800, 2)) @ rng.normal(size=(2, 9)) + rng.normal(size=(800, 9))
    )
    assert clustering.n_clusters > 1
    assert not clustering.has_structure
    assert not any(cluster.is_apart for cluster in clustering.clusters)
    assert "slices of one population" in repr(clustering).splitlines()[0]


def test_outlier_rows_are_reported_and_form_no_cluster():
    table, true_labels = make_noisy_blobs(600, 4, 3)
    table[[10, 20, 30, 40, 50, 60]] += 1000 * np.arange(1, 7)[:, None]
    clustering = colsift.cluster(table)
    assert clustering.n_clusters == 3
    assert adjusted_rand_score(true_labels, clustering.labels) > 0.95
    assert "rows 11, 21, 31, 41, 51 and 1 other" in " ".join(clustering.notes)


def test_stability_distinguishes_real_clusters_from_forced_ones():
    table = make_noisy_blobs(600, 6, 3)[0]
    assert colsift.cluster(table).clusters[0].stability is None
    assert (
        min(cluster.stability for cluster in colsift.cluster(table, stability=True).clusters) > 0.95
    )
    assert (
        min(
            cluster.stability
            for cluster in colsift.cluster(table, n_clusters=9, stability=True).clusters
        )
        < 0.75
    )


def test_the_profile_has_means_and_shares_in_the_tables_units():
    frame = customers()
    clustering = colsift.cluster(frame)
    profile, labelled_frame = clustering.profile(), frame.with_columns(cluster=clustering.labels)
    for cluster, _, size, column, level, value, overall, _ in profile.rows():
        statistic = pl.col(column).mean() if level is None else (pl.col(column) == level).mean()
        members = labelled_frame.filter(cluster=cluster)
        assert (size, value, overall) == pytest.approx(
            (len(members), members.select(statistic).item(), frame.select(statistic).item())
        )
    oldest = clustering.labels[frame["age"].arg_max()]
    assert profile.filter(cluster=oldest)["column"][0] in ("age", "plan", "channel")
    assert set(clustering.clusters[oldest].name.split(", ")) <= {
        "high age",
        "plan Senior",
        "channel shop",
    }


def test_predict_accepts_missing_values_unseen_levels_and_reordered_columns():
    clustering, new = colsift.cluster(customers()), customers(300, seed=1)
    expected = clustering.labels[:3][segments(300)]
    incomplete = new.with_columns(
        pl.when(pl.int_range(300) % 2 == 0).then("age").alias("age"),
        pl.when(pl.int_range(300) % 5 == 0).then(pl.lit("Gold")).otherwise("plan").alias("plan"),
    )
    with pytest.warns(UserWarning, match="20% of the cells in 'plan'"):
        assert (clustering.predict(incomplete[:, ::-1]) == expected).mean() > 0.97
    with pytest.raises(colsift.InputError, match=r"lacks columns .* 'spend'"):
        clustering.predict(new.drop("spend"))


def test_a_row_is_scored_on_its_non_missing_cells():
    table, _ = make_noisy_blobs(900, 3, 4)
    clustering = colsift.cluster(table, only=[0, 1, 2], keep=[0, 1, 2])
    table[::2, :2] = np.nan
    assert (clustering.predict(table) == clustering.labels).mean() > 0.97


def test_a_long_table_gets_the_same_labels_from_memory_a_file_and_dask(tmp_path):
    frame = customers(30_000)
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=4000)
    expected = colsift.cluster(frame)
    assert adjusted_rand_score(segments(30_000), expected.labels) > 0.97
    for table in (tmp_path / "t.parquet", dd.from_pandas(frame.to_pandas(), npartitions=7)):
        np.testing.assert_array_equal(colsift.cluster(table).labels, expected.labels)


def test_another_method_can_choose_the_columns():
    values, classes = load_wine(return_X_y=True)
    clustering = colsift.cluster(values, "fselect", n_clusters=3, alpha=0.8)
    assert clustering.selection == colsift.select(values, "fselect", n_clusters=3, alpha=0.8)
    assert adjusted_rand_score(classes, clustering.labels) > 0.6


def test_batches_form_no_clusters():
    frame = make_patients()
    clustering = colsift.cluster(frame, batch="hospital")
    assert clustering.n_clusters == 2
    assert adjusted_rand_score(frame["x0"] + frame["x1"] > 5, clustering.labels) > 0.95


@settings(max_examples=30)
@given(
    st.integers(0, 999),
    st.integers(2, 60),
    st.integers(1, 6),
    st.sampled_from([2, 5, 1000]),
    st.booleans(),
)
def test_any_small_table_gets_labels_that_predict_repeats(seed, n_rows, n_columns, levels, as_text):
    rng = np.random.default_rng(seed)
    values = (
        rng.integers(levels, size=(n_rows, 1)) + rng.integers(2, size=(n_rows, n_columns)) + 0.5
    )
    values[rng.random(values.shape) < 0.1] = np.nan
    values[:2] = [[0.5], [1.5]]
    frame = pl.DataFrame(values, orient="row")
    if as_text:
        frame = frame.with_columns(kind=np.where(values[:, 0] > 1, "a", "b"))
    clustering = colsift.cluster(frame, stability=True)
    assert set(clustering.labels) - {-1} == set(range(clustering.n_clusters))
    np.testing.assert_array_equal(clustering.predict(frame), clustering.labels)
    sizes = [cluster.size for cluster in clustering.clusters]
    assert sizes == np.bincount(clustering.labels + 1)[1:].tolist() == sorted(sizes, reverse=True)
    count = "One" if len(sizes) == 1 else len(sizes)
    assert re.match(rf"{count} [a-z ]+ in {n_rows} rows", repr(clustering))


@parametrize_with_checks(
    [colsift.StructureClusters()],
    expected_failed_checks=lambda estimator: (
        get_expected_failures(estimator)
        | dict.fromkeys(
            ["check_estimator_sparse_array", "check_estimator_sparse_matrix"],
            "It takes any estimator with predict_proba for a classifier of 2 or 4 classes.",
        )
    ),
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("values", "levels"), [([False, True], ["false", "true"]), ([1, 2], ["1", "2"])]
)
def test_a_column_of_two_values_names_clusters_by_its_value(values, levels):
    true_labels = np.arange(300) % 2
    size = 8 * true_labels + np.random.default_rng(0).normal(size=300)
    frame = pl.DataFrame({"flag": np.array(values)[true_labels], "size": size})
    clustering = colsift.cluster(frame, n_clusters=2, keep=["flag", "size"])
    for row, level in enumerate(levels):
        assert f"flag {level}" in clustering.clusters[clustering.labels[row]].name.split(", ")


def test_the_summary_has_whole_names_and_no_negative_zero():
    clustering = colsift.cluster(customers())
    name = "PaymentMethod Electronic check, InternetService DSL, Contract Month-to-month"
    first = clustering.clusters[0]._replace(name=name, separation=-0.0, is_apart=False)
    text = str(replace(clustering, clusters=(first, *clustering.clusters[1:])))
    assert all(word in text for word in name.split())
    assert "…" not in text
    assert "none (z 0.0," in text


def test_the_same_table_gives_the_same_clustering_each_time():
    values = load_digits().data[:600]
    first, second = colsift.cluster(values), colsift.cluster(values)
    assert first.n_clusters >= 8
    assert first == second
    np.testing.assert_array_equal(first.labels, second.labels)


@pytest.mark.parametrize(("n_columns", "n_rows"), [(3, 400), (8, 200), (8, 1000)])
@pytest.mark.parametrize("seed", range(3))
def test_missing_cells_form_no_extra_clusters(n_columns, n_rows, seed):
    rng = np.random.default_rng(seed)
    true_labels = rng.integers(2, size=n_rows)
    values = 6 * true_labels[:, None] + rng.normal(size=(n_rows, n_columns))
    values[rng.random(values.shape) < 0.25] = np.nan
    clustering = colsift.cluster(values)
    has_cells = ~np.isnan(values[:, clustering.selection.indices]).all(axis=1)
    assert clustering.n_clusters == 2
    assert adjusted_rand_score(true_labels[has_cells], clustering.labels[has_cells]) > 0.97


@pytest.mark.parametrize("seed", range(6))
def test_two_distant_blobs_are_not_sliced(seed):
    rng = np.random.default_rng(seed)
    true_labels = rng.integers(2, size=500)
    clustering = colsift.cluster(6 * true_labels[:, None] + rng.normal(size=(500, 5)))
    assert clustering.n_clusters == 2
    assert adjusted_rand_score(true_labels, clustering.labels) > 0.99


def test_the_number_of_threads_changes_nothing():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2500, 12)) @ rng.normal(size=(12, 150)) + rng.normal(size=(2500, 150))
    with threadpool_limits(2):  # n_jobs can't exceed the BLAS setting
        serial, parallel = (colsift.cluster(values, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert serial.selection.columns == parallel.selection.columns
    assert np.array_equal(serial.labels, parallel.labels)
