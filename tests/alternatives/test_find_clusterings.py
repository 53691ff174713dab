import inspect
import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.metrics import adjusted_rand_score

import colsift
from benchmarks.groupings import (
    CLOUDS,
    DESIGNS,
    make_product,
    make_single_grouping,
    make_two_labels,
)
from colsift.cli import main

VALUES, LABELLINGS = make_product(0, (3, 2), row_count=400)


def match_clusterings(clusterings, labellings, min_ari=0.95):
    """Assert that each labelling has its own clustering, and return those in the same order."""
    assert len(clusterings) == len(labellings)
    scores = np.array(
        [
            [adjusted_rand_score(labels, each.labels) for each in clusterings]
            for labels in labellings
        ]
    )
    assert scores.max(axis=1).min() >= min_ari
    return [clusterings[index] for index in scores.argmax(axis=1)]


def run_command(*arguments):
    return CliRunner().invoke(main, ["cluster", "--alternatives", *map(str, arguments)])


@pytest.fixture
def table_path(tmp_path):
    pl.DataFrame(VALUES).write_csv(path := tmp_path / "table.csv")
    return path


def test_signature_is_that_of_cluster():
    actual, expected = map(inspect.signature, (colsift.find_clusterings, colsift.cluster))
    assert actual.parameters == expected.parameters


@pytest.mark.parametrize("cluster_counts", [(3, 3), (3, 2, 2)], ids=str)
def test_groupings_in_separate_columns_keep_their_own(cluster_counts):
    values, labellings = make_product(1, cluster_counts, row_count=600)
    for index, each in enumerate(match_clusterings(colsift.find_clusterings(values), labellings)):
        assert {position // 4 for position in each.selection.indices} == {index}


def test_rotated_product_is_factored_and_survives_saving(tmp_path):
    values, labellings = make_product(2, is_rotated=True)
    clusterings = colsift.find_clusterings(values[:600], stability=True)
    matched = match_clusterings(clusterings, [labels[:600] for labels in labellings])
    for clustering, labels in zip(matched, labellings, strict=True):
        assert all(each.is_apart and each.stability > 0.9 for each in clustering.clusters)
        clustering.save(tmp_path / "saved.json")
        loaded = colsift.load(tmp_path / "saved.json")
        assert loaded == clustering
        assert np.array_equal(loaded.predict(values[:600]), clustering.labels)
        assert adjusted_rand_score(labels[600:], loaded.predict(values[600:])) > 0.95


def test_stronger_grouping_comes_first_and_weaker_is_found_in_residuals():
    rng = np.random.default_rng(0)
    strong, weak = rng.integers(3, size=600), rng.integers(2, size=600)
    shifts = np.column_stack([np.tile(6 * np.eye(3)[strong], 10), 7 * weak])
    values = shifts + rng.normal(size=shifts.shape)
    assert adjusted_rand_score(strong, colsift.cluster(values).labels) == 1
    clusterings = colsift.find_clusterings(values)
    assert match_clusterings(clusterings, [strong, weak]) == clusterings
    assert clusterings[1].selection.indices == [30]


@pytest.mark.parametrize(("seed", "cloud"), list(enumerate(CLOUDS)))
def test_one_grouping_beside_a_cloud_gets_the_result_of_cluster(seed, cloud):
    values = make_single_grouping(seed, 400, cloud)[0]
    assert colsift.find_clusterings(values) == [colsift.cluster(values)]


def test_overlapping_grouping_is_found_and_reported_without_a_gap():
    values, labellings = make_two_labels(0, DESIGNS["overlapping, shared columns"])
    # The Bayes classifier has an adjusted Rand index of 0.79 on the second label.
    first, second = match_clusterings(colsift.find_clusterings(values), labellings, min_ari=0.65)
    assert all(cluster.is_apart for cluster in first.clusters)
    assert not any(cluster.is_apart for cluster in second.clusters)
    assert any(note.startswith("No clear gap") for note in second.notes)


def test_cloud_without_any_grouping_gets_one_clustering():
    values = make_single_grouping(0, 400, "skewed factors")[0][:, 4:]
    assert colsift.find_clusterings(values) == [colsift.cluster(values)]


def test_split_within_one_cluster_is_no_alternative():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=600)
    split = (labels == 0) * rng.choice([-4, 4], size=600)
    shifts = np.column_stack([np.tile(6 * np.eye(3)[labels], 4), split, split])
    assert len(colsift.find_clusterings(shifts + rng.normal(size=shifts.shape))) == 1


def test_different_splits_within_two_clusters_are_no_alternatives():
    rng = np.random.default_rng(0)
    labels, signs = rng.integers(2, size=600), rng.choice([-4, 4], size=(600, 1))
    shifts = np.hstack([np.tile(6 * labels[:, None], 30), np.tile(signs * np.eye(2)[labels], 2)])
    assert len(colsift.find_clusterings(shifts + rng.normal(size=shifts.shape))) == 1


@pytest.mark.parametrize("row_count", [6, 200])
def test_noise_gets_one_clustering(row_count):
    values = np.random.default_rng(0).normal(size=(row_count, 4))
    assert colsift.find_clusterings(values) == [colsift.cluster(values)]


def test_categories_and_missing_cells():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(np.where(rng.random(VALUES.shape) < 0.03, np.nan, VALUES))
    frame = frame.with_columns(side=np.array(["left", "right"])[LABELLINGS[1]])
    first, second = match_clusterings(colsift.find_clusterings(frame), LABELLINGS, min_ari=0.9)
    assert "side" in second.selection.kept
    assert "side" not in first.selection.kept


def test_report_of_a_saved_alternative_with_categories(tmp_path):
    frame = pl.DataFrame(VALUES).with_columns(side=np.array(["left", "right"])[LABELLINGS[1]])
    colsift.find_clusterings(frame)[1].save(tmp_path / "saved.json")
    colsift.report(frame, colsift.load(tmp_path / "saved.json"), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "colsift.find_clusterings(data, method=&#39;structure&#39;)[1].labels" in page
    assert "is unstable" not in page
    assert "are unstable" not in page


def test_batches_are_no_grouping():
    values, (*labellings, batches) = make_product(3, (3, 2, 2), row_count=600)
    match_clusterings(colsift.find_clusterings(values, batch=batches), labellings)


def test_arguments_apply_to_each_clustering():
    clusterings = colsift.find_clusterings(
        VALUES, n_clusters=2, n_features=3, keep=12, label=LABELLINGS[1], evidence=True
    )
    assert [(each.n_clusters, len(each.selection.kept)) for each in clusterings] == [(2, 3)] * 2
    assert all(12 in each.selection.indices for each in clusterings)
    assert all("no evidence" in each.selection.notes[-1] for each in clusterings)
    scores = sorted(each.label_scores["ari"] for each in clusterings)
    assert scores == pytest.approx([0, 1], abs=0.05)


def test_min_cluster_size_applies_to_factors_not_to_their_product():
    match_clusterings(colsift.find_clusterings(VALUES, min_cluster_size=0.25), LABELLINGS)
    assert [each.n_clusters for each in colsift.find_clusterings(VALUES, min_cluster_size=0.6)] == [
        1
    ]


def test_reference_names_the_clustering_that_it_matches():
    reference = colsift.find_clusterings(VALUES)[1].rename_clusters({0: "Savers"})
    first, second = colsift.find_clusterings(VALUES[:300], reference=reference)
    assert second.clusters[0].name == "Savers"
    assert np.mean(second.labels == reference.labels[:300]) > 0.98
    assert "Savers" not in [cluster.name for cluster in first.clusters]


def test_command_writes_an_output_for_each_clustering(table_path, tmp_path):
    output, saved, page = (tmp_path / name for name in ("out.csv", "saved.json", "page.html"))
    result = run_command(table_path, "-o", output, "--save", saved, "--report", page)
    assert result.exit_code == 0, result.output
    assert "Clustering 2 of 2: " in result.stdout
    written = pl.read_csv(output)
    assert written.drop("cluster", "cluster_2").equals(pl.read_csv(table_path))
    for suffix in "", "_2":
        predicted = colsift.load(tmp_path / f"saved{suffix}.json").predict(table_path)
        assert np.array_equal(predicted, written[f"cluster{suffix}"])
    assert "This page holds 2 clusterings" in page.read_text("utf-8")
    assert not (tmp_path / "page_2.html").exists()
    assert not (tmp_path / "saved_3.json").exists()


def test_command_prints_a_json_list(table_path):
    expected = [each.to_dict() for each in colsift.find_clusterings(table_path)]
    assert json.loads(run_command(table_path, "--json").stdout) == expected


def test_command_refuses_to_overwrite_an_unrelated_numbered_file(table_path, tmp_path):
    (unrelated := tmp_path / "saved_2.json").write_text('{"other": 1}')
    result = run_command(table_path, "--save", tmp_path / "saved.json")
    assert result.exit_code != 0
    assert "saved_2.json exists" in result.stderr
    assert unrelated.read_text() == '{"other": 1}'
