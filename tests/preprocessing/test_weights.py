"""`sample_weight` gives the results of repeated rows, and copies never become structure."""

import itertools
import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.metrics import adjusted_rand_score

import colsift
from colsift.cli.cluster import cluster as cluster_command
from colsift.config import Config
from colsift.io.containers import open_table
from colsift.preprocessing.column_types import prepare_table

CENTRES = np.array([[0, 6, 12, 0], [6, 12, 0, 12], [12, 0, 6, 6]])


def make_frame(row_count=600):
    """Return three equal clusters whose weights differ, and their labels."""
    rng, labels = np.random.default_rng(0), np.arange(row_count) % 3
    frame = pl.DataFrame(CENTRES[labels] + rng.normal(size=(row_count, 4)), list("abcd"))
    return frame.with_columns(w=rng.integers(1, 4, row_count) * (3 - labels)), labels


def test_shares_and_profiles_are_those_of_repeated_rows():
    frame, labels = make_frame()
    clustering, weights = colsift.cluster(frame, sample_weight="w"), frame["w"].to_numpy()
    np.testing.assert_array_equal(clustering.labels, labels)
    assert [item.size for item in clustering.clusters] == [200] * 3
    shares = [item.share for item in clustering.clusters]
    np.testing.assert_allclose(shares, np.bincount(labels, weights) / weights.sum())
    for row in clustering.profile().iter_rows(named=True):
        repeated = frame[row["column"]].to_numpy().repeat(weights * (labels == row["cluster"]))
        assert row["value"] == pytest.approx(repeated.mean())
    assert clustering.selection.columns[4].reason == "weight"


@pytest.mark.parametrize("row_count", [800, 30_000])
@pytest.mark.parametrize("light_weight", [0, 0.01])
def test_selection_follows_the_heavy_rows(row_count, light_weight):
    rng, is_heavy = np.random.default_rng(0), np.arange(row_count) % 4 == 0
    values = rng.normal(size=(row_count, 6))
    values[is_heavy, :3] += rng.choice([-3, 3], (is_heavy.sum(), 1))
    values[~is_heavy, 3:] += rng.choice([-1.5, 1.5], ((~is_heavy).sum(), 1))
    selection = colsift.select(values, sample_weight=np.where(is_heavy, 1, light_weight))
    assert set(selection.indices) == {0, 1, 2}


def test_equal_weights_change_nothing():
    frame = make_frame()[0].drop("w")
    expected, actual = colsift.cluster(frame), colsift.cluster(frame, sample_weight=[2.5] * 600)
    assert (actual.tree, actual.selection.columns) == (expected.tree, expected.selection.columns)


@pytest.mark.parametrize("seed", range(3))
def test_heavy_rows_of_noise_form_no_cluster(seed):
    rng = np.random.default_rng(seed)
    weights = np.ceil(rng.lognormal(2, 2, 400))
    assert colsift.cluster(rng.normal(size=(400, 5)), sample_weight=weights).n_clusters == 1


def test_weights_move_the_border_of_requested_clusters():
    values = np.linspace(0, 1, 80)[:, None] + np.random.default_rng(0).normal(0, 0.01, (80, 2))
    weights = np.where(np.arange(80) < 20, 200, 1)
    labels = colsift.cluster(values, n_clusters=3, sample_weight=weights).labels
    assert labels[2] != labels[17]


def test_a_frequency_table_gives_the_classes_of_its_rows():
    patterns = np.array(list(itertools.product([0, 1], repeat=7)))
    ones = patterns.sum(axis=1)
    counts = np.ceil(1500 * (0.9**ones * 0.1 ** (7 - ones) + 0.1**ones * 0.9 ** (7 - ones)))
    frame = pl.DataFrame(np.array(["no", "yes"])[patterns].tolist(), orient="row")
    clustering = colsift.cluster(frame, n_clusters=2, sample_weight=counts)
    assert len(clustering.selection.kept) > 2
    assert adjusted_rand_score(ones > 3, clustering.labels) > 0.9


@pytest.mark.parametrize("row_count", [3000, 50_000])
def test_rows_are_drawn_in_proportion_and_once(row_count):
    rng = np.random.default_rng(0)
    values = rng.random((row_count, 2))
    config = Config(sample_weight=values[:, 0] ** 2)
    drawn = prepare_table(open_table(values), config).dataset.get_raw_values(np.arange(1))[0]
    assert len(np.unique(drawn)) == len(drawn) > 1000
    assert drawn.mean() == pytest.approx(3 / 4, abs=0.025)


def test_rows_of_weight_zero_get_labels_but_no_cluster():
    frame, labels = make_frame()
    clustering = colsift.cluster(frame.drop("w"), sample_weight=labels < 2)
    assert clustering.n_clusters == 2
    assert clustering.labels.min() == 0


@pytest.mark.parametrize(
    ("cell", "description"), [(-1.0, "-1.0"), (None, "missing"), (np.inf, "inf")]
)
def test_an_invalid_weight_is_named_with_its_row(cell, description):
    frame, weights = make_frame()[0], [1.0] * 6 + [cell] + [1.0] * 593
    for argument in "w", weights:
        with pytest.raises(colsift.InputError, match=f"is {description} in row 7,"):
            colsift.select(frame.with_columns(w=pl.Series(weights)), sample_weight=argument)


def test_zero_weights_and_other_methods_are_refused():
    frame = make_frame()[0]
    with pytest.raises(colsift.InputError, match="zero in every row from row 1 to row 600"):
        colsift.select(frame, sample_weight=np.zeros(600))
    with pytest.raises(colsift.InputError, match="laplacian can't use sample_weight"):
        colsift.cluster(frame, "laplacian", sample_weight="w")


def test_the_command_and_the_estimators_take_weights(tmp_path):
    frame, path = make_frame()[0], tmp_path / "table.csv"
    frame.write_csv(path)
    expected = colsift.cluster(frame, sample_weight="w")
    result = CliRunner().invoke(cluster_command, [str(path), "--sample-weight", "w", "--json"])
    shares = [item["share"] for item in json.loads(result.stdout)["clusters"]]
    assert shares == pytest.approx([item.share for item in expected.clusters])
    estimator = colsift.StructureClusters().fit(frame.drop("w"), sample_weight=frame["w"])
    assert estimator.clustering_.clusters == expected.clusters
    selector = colsift.StructureSelect().fit(frame, sample_weight="w")
    assert selector.selection_.columns == expected.selection.columns


def test_a_split_keeps_the_weights_and_needs_values_again():
    frame = make_frame()[0]
    table, weights = frame.drop("w"), frame["w"].to_numpy()
    by_values = colsift.cluster(table, sample_weight=weights)
    with pytest.raises(colsift.InputError, match="Give sample_weight again"):
        by_values.split_cluster(table, 0)
    for divided in (
        by_values.split_cluster(table, 0, sample_weight=weights),
        colsift.cluster(frame, sample_weight="w").split_cluster(frame, 0),
    ):
        expected = np.bincount(divided.labels, weights) / weights.sum()
        np.testing.assert_allclose([item.share for item in divided.clusters], expected)
