"""Clusters that the fitted sample misses are found in the pass that labels all rows."""

import numpy as np
import polars as pl
import pytest

import colsift
from colsift.clustering import misfits
from colsift.clustering.misfits import MisfitCollector
from colsift.pipeline import tree_fitting
from colsift.preprocessing.encoder import EncodedBlock
from colsift.preprocessing.encoding import Encoding, Number
from colsift.utils.arrays import split_range

ROW_COUNT = 60_000
CENTRES = np.array([[0, 6, 12, 0], [6, 12, 0, 12], [12, 0, 6, 6]])
FIRST_RARE, SECOND_RARE = np.arange(0, ROW_COUNT, 1000), np.arange(5001, 5051)


def make_values(cluster_count=3):
    rng = np.random.default_rng(0)
    return CENTRES[rng.integers(cluster_count, size=ROW_COUNT)] + rng.normal(size=(ROW_COUNT, 4))


def make_rare_values(cluster_count=3):
    values, rng = make_values(cluster_count), np.random.default_rng(1)
    values[FIRST_RARE] = rng.normal([22, -10, 22, -10], size=(len(FIRST_RARE), 4))
    values[SECOND_RARE] = rng.normal([-40, 50, -40, 50], size=(len(SECOND_RARE), 4))
    return values


def get_members(labels, row):
    return np.flatnonzero(labels == labels[row]).tolist()


@pytest.mark.parametrize("cluster_count", [1, 3])
def test_scattered_and_contiguous_rare_clusters_are_found(cluster_count, tmp_path):
    values = make_rare_values(cluster_count)
    clustering = colsift.cluster(values)
    assert clustering.n_clusters == cluster_count + 2
    assert clustering.has_structure
    for rows in FIRST_RARE, SECOND_RARE:
        assert get_members(clustering.labels, rows[0]) == rows.tolist()
    clustering.save(tmp_path / "clustering.json")
    loaded = colsift.load(tmp_path / "clustering.json")
    np.testing.assert_array_equal(loaded.predict(values), clustering.labels)


def test_files_and_dask_find_the_same_rare_clusters(tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    frame = pl.DataFrame(make_rare_values(), list("abcd"))
    frame.write_parquet(tmp_path / "table.parquet", row_group_size=7001)
    expected = colsift.cluster(frame)
    assert expected.n_clusters == 5
    for table in tmp_path / "table.parquet", dd.from_pandas(frame.to_pandas(), npartitions=7):
        np.testing.assert_array_equal(colsift.cluster(table).labels, expected.labels)


@pytest.mark.parametrize(
    ("options", "expected_count"), [({"n_clusters": 3}, 3), ({"min_cluster_size": 55}, 4)]
)
def test_constraints_apply_to_rare_clusters(options, expected_count):
    assert colsift.cluster(make_rare_values(), **options).n_clusters == expected_count


@pytest.mark.parametrize("defect", ["heavy tails", "scattered outliers", "column errors"])
def test_defects_form_no_cluster_and_cost_no_second_pass(defect, monkeypatch):
    values, rng = make_values(), np.random.default_rng(1)
    if defect == "heavy tails":
        values += 0.3 * rng.normal(size=values.shape) / np.sqrt(rng.chisquare(2, (ROW_COUNT, 1)))
    elif defect == "scattered outliers":
        values[:500] = rng.uniform(-1000, 1000, (500, 4))
    else:
        values[:50, 0] += 1000
        values[50:100, 1] = -50
    passes, scan_rows = [], tree_fitting.scan_rows
    monkeypatch.setattr(
        tree_fitting, "scan_rows", lambda *args: passes.append(1) or scan_rows(*args)
    )
    assert colsift.cluster(values).n_clusters == 3
    assert len(passes) == 1


def test_misfits_are_bounded_unbiased_and_independent_of_the_blocks(monkeypatch):
    monkeypatch.setattr(misfits, "_CAPACITY", 300)
    features = np.random.default_rng(0).standard_t(5, (3, ROW_COUNT))
    labels, weights = np.zeros(ROW_COUNT, dtype=np.intp), np.ones(ROW_COUNT)
    encoding = Encoding(tuple(Number(name, 0, 1) for name in "abc"))
    collector = MisfitCollector.from_sample(features.T, labels, labels, encoding)

    def collect_misfits(block_rows):
        blocks = (
            collector.collect(
                EncodedBlock(rows, features[:, rows], features[:, rows], []),
                labels[rows],
                weights[rows],
            )
            for rows in split_range(ROW_COUNT, block_rows)
        )
        return misfits.Misfits.merge(*blocks)

    whole = collect_misfits(ROW_COUNT)
    assert len(whole.features) == 301
    np.testing.assert_array_equal(collect_misfits(777).features, whole.features)
    assert whole.estimate_weights().sum() == pytest.approx(0.02 * ROW_COUNT, rel=0.15)
