"""Lazy polars and Dask sources: their row order, and the files behind them."""

import gc
import tempfile

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.dataset
import pytest
from distributed import Client
from sklearn.metrics import adjusted_rand_score

import colsift
from colsift.io.containers import open_table

SCANS = {
    "polars, CSV": ("csv", pl.scan_csv),
    "polars, Parquet": ("parquet", pl.scan_parquet),
    "Dask, CSV": ("csv", dd.read_csv),
    "Dask, Parquet": ("parquet", dd.read_parquet),
}


@pytest.mark.parametrize("scan", SCANS)
@pytest.mark.parametrize("n_files", [1, 2, 4])
@pytest.mark.parametrize("name", ["part{}", "year={}/part", "directory{}/part"])
def test_no_output_replaces_any_file_of_a_lazy_table(tmp_path, scan, n_files, name):
    extension, read = SCANS[scan]
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(30, 3)))
    sources = [tmp_path / "in" / f"{name.format(index)}.{extension}" for index in range(n_files)]
    for path in sources:
        path.parent.mkdir(parents=True, exist_ok=True)
        getattr(frame, f"write_{extension}")(path)
    table, selection = read(list(map(str, sources))), colsift.select(frame, n_features=1)

    for path in sources:
        before = path.read_bytes()
        with pytest.raises(colsift.InputError, match="is an input"):
            selection.apply(table, path)
        assert path.read_bytes() == before
    for _ in range(2):  # an earlier output may be replaced
        selection.apply(table, tmp_path / "in" / "kept.csv")
    assert pl.read_csv(tmp_path / "in" / "kept.csv").shape == (30 * n_files, 1)


def test_files_are_detected_behind_relative_paths_and_python_functions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (frame := pl.DataFrame(np.random.default_rng(0).normal(size=(30, 3)))).write_csv("a.csv")
    query = pl.scan_csv("*.csv").map_batches(lambda batch: batch)
    for table in query, dd.from_map(pd.read_csv, ["a.csv"]):
        with pytest.raises(colsift.InputError, match="is an input"):
            colsift.select(frame).apply(table, "a.csv")


@pytest.mark.parametrize(
    "scan",
    [
        lambda path: pl.scan_parquet(f"file://{path}"),
        lambda path: pl.scan_parquet(path.parent),
        lambda path: pl.scan_parquet(path.parent.parent / "**" / "*.parquet").unique(),
        lambda path: pl.scan_pyarrow_dataset(pyarrow.dataset.dataset(path)),
        lambda path: dd.read_parquet(f"file://{path}").drop_duplicates(),
    ],
)
def test_files_are_detected_behind_uris_directories_and_datasets(tmp_path, scan):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(30, 3)))
    frame.write_parquet(path := tmp_path / ("données" * 30) / "a.parquet", mkdir=True)
    with pytest.raises(colsift.InputError, match="is an input"):
        colsift.select(frame, n_features=1).apply(scan(path), path)
    assert pl.read_parquet(path).equals(frame)


def make_clusters(n_rows=1500):
    """Three clusters, which show in three numeric columns and in one text column."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=n_rows)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)) + 8 * np.eye(3)[truth], columns=list("abc"))
    return frame.assign(kind=np.array(list("pqr"))[truth], id=range(n_rows), truth=truth)


def shuffle_rows(frame):
    """Give another order on every call."""
    return frame.sample(
        len(frame), **({"shuffle": True} if isinstance(frame, pl.DataFrame) else {})
    )


REORDERING_SOURCES = {
    "polars group_by": lambda frame: pl.LazyFrame(frame).group_by("id").agg(pl.all().first()),
    "polars function": lambda frame: pl.LazyFrame(frame).map_batches(shuffle_rows),
    "Dask merge": lambda frame: dd.from_pandas(frame, 4).merge(
        dd.from_pandas(frame[["id"]], 3), on="id", broadcast=False
    ),
    "Dask function": lambda frame: dd.from_pandas(frame, 3).map_partitions(shuffle_rows),
    "Dask reader": lambda frame: dd.from_map(shuffle_rows, [frame[:700], frame[700:]]),
}


@pytest.mark.parametrize("source", REORDERING_SOURCES)
def test_labels_and_categories_stay_with_their_rows(tmp_path, source):
    data = REORDERING_SOURCES[source](make_clusters())
    clustering = colsift.cluster(data, ignore="id", label="truth")
    assert "kind" in clustering.selection.kept
    assert clustering.label_scores["ari"] == 1
    clustering.apply(data, tmp_path / "labelled.parquet")
    written = pd.read_parquet(tmp_path / "labelled.parquet")
    assert sorted(written["id"]) == list(range(1500))
    assert adjusted_rand_score(written["truth"], written["cluster"]) == 1


def test_only_a_reordering_source_is_copied_and_the_copy_is_removed(tmp_path, monkeypatch):
    make_clusters().to_csv(path := tmp_path / "table.csv", index=False)
    (directory := tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    query, frame = pl.scan_csv(path), dd.read_csv(path)
    plain = query.filter(pl.col("a") > 0).select("b"), frame[frame["a"] > 0]
    for sources, copy_count in (
        (plain, 0),
        ((query.unique(), frame.map_partitions(shuffle_rows)), 2),
    ):
        tables = list(map(open_table, sources))
        assert tables[0].n_rows == tables[1].n_rows > 0
        assert len(list(directory.iterdir())) == copy_count
    del tables
    gc.collect()
    assert not list(directory.iterdir())


@pytest.mark.parametrize("source", ["Dask merge", "Dask function"])
def test_a_cluster_computes_a_reordering_frame_once(source):
    with Client(processes=False, n_workers=1, dashboard_address=None):
        table = open_table(REORDERING_SOURCES[source](make_clusters()))
        identifiers = table.read_column("id")
        assert table.read_column("id") == identifiers != sorted(identifiers) == list(range(1500))
