"""A real cluster of two worker processes, with every socket on 127.0.0.1."""

import json
import os
import pickle
import socket
import subprocess
import sys
from functools import cache, partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse

import colsift
from colsift.io import dask_collections
from colsift.utils import dask_cluster
from tests.synthetic_tables import make_cluster_labels, make_clustered_table, make_correlated_table

# Dask leaves sockets and event loops open after its objects are closed.
pytestmark = pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
METHODS = ["structure", "fselect", "laplacian"]
N_ROWS = 30_000


@pytest.fixture(scope="module")
def client():
    address = "127.0.0.1:0"
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=address,
            worker_dashboard_address=address,
        ) as cluster,
        Client(cluster) as connection,
    ):
        yield connection


@pytest.fixture(scope="module")
def values():
    return np.hstack([make_clustered_table(N_ROWS, 6, gap=2.5), make_correlated_table(N_ROWS, 4)])


@pytest.fixture(scope="module")
def frame(values):
    frame = pd.DataFrame(values).add_prefix("x")
    frame.iloc[::7, 2] = np.nan
    return frame.assign(kind=np.array(["a", "b", "c"])[make_cluster_labels(N_ROWS)])


@pytest.fixture(scope="module")
def select_in_memory(values):
    """Return a function from a method to the kept columns of `values`, computed once."""
    return cache(lambda method: colsift.select(values, method).kept)


def run_select_command(*arguments):
    command = [sys.executable, "-m", "colsift", "select", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("chunks", [(N_ROWS, 10), (997, 3), ((0, 29_999, 1), 10)])
def test_an_array_gives_the_same_result_as_in_memory(
    client, values, select_in_memory, method, chunks
):
    expected = select_in_memory(method)
    assert colsift.select(da.from_array(values, chunks), method).kept == expected


def test_sparse_chunks_and_unknown_lengths(client, values, select_in_memory):
    array, row_mask = da.from_array(values, (7000, 10)), values[:, 0] > 0
    assert colsift.select(array.map_blocks(sparse.csr_matrix)).kept == select_in_memory("structure")
    assert colsift.select(array[array[:, 0] > 0]).kept == colsift.select(values[row_mask]).kept


@pytest.mark.parametrize("method", METHODS[:2])
@pytest.mark.parametrize(("n_rows", "partitions"), [(N_ROWS, 1), (N_ROWS, 13), (200, 3)])
def test_a_frame_gives_the_same_result_as_in_memory(client, frame, method, n_rows, partitions):
    expected = colsift.select(frame[:n_rows], method, label="kind")
    dask_frame = dd.from_pandas(frame[:n_rows], npartitions=partitions)
    selection = colsift.select(dask_frame, method, label="kind")
    assert selection.kept == expected.kept
    assert selection.label_scores["kept"] == pytest.approx(expected.label_scores["kept"])
    pd.testing.assert_frame_equal(
        selection.apply(dask_frame).compute(), expected.apply(frame[:n_rows])
    )


def test_only_summaries_and_the_sample_reach_the_client(client, monkeypatch):
    sizes = []

    def reduce_and_record_size(parts):
        sizes.append(len(pickle.dumps(summary := dask_cluster.reduce_tree(parts))))
        return summary

    monkeypatch.setattr(dask_collections, "reduce_tree", reduce_and_record_size)
    monkeypatch.setattr(dask_collections.DaskTable, "get_batches", None)
    colsift.select(da.random.default_rng(0).normal(size=(1_000_000, 10), chunks=(50_000, 10)))
    assert 0 < sum(sizes) < 1.1 * 10_000 * 10 * 8


def test_a_killed_worker_changes_nothing(client, values, select_in_memory, tmp_path):
    def crash_once(marker_path, block, block_id=None):
        if block_id == (11, 0) and not marker_path.exists():
            marker_path.touch()
            os._exit(1)
        return block

    array = da.from_array(values, (2000, 10))
    crashing_array = array.map_blocks(partial(crash_once, tmp_path / "crashed"), dtype=float)
    assert colsift.select(crashing_array).kept == select_in_memory("structure")
    assert (tmp_path / "crashed").exists()
    client.wait_for_workers(2, timeout=60)


@pytest.mark.parametrize("name", ["table.parquet", "table.csv", "table.csv.gz"])
def test_the_command_has_the_workers_read_the_file(client, frame, tmp_path, name):
    path = tmp_path / name
    frame.to_parquet(path) if name.endswith("parquet") else frame.to_csv(path, index=False)

    def count_executed_tasks():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = count_executed_tasks()
    result = run_select_command(path, "--scheduler", client.scheduler.address, "--json")
    assert json.loads(result.stdout)["kept"] == colsift.select(frame).kept
    is_compressed = name.endswith(".gz")
    assert (count_executed_tasks() == before) == is_compressed
    assert ("was not used" in result.stderr) == is_compressed


def test_an_unreachable_scheduler_gets_a_clear_error(frame, tmp_path):
    frame.to_parquet(path := tmp_path / "table.parquet")
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        result = run_select_command(
            path, "--scheduler", f"tcp://127.0.0.1:{unlistening_socket.getsockname()[1]}"
        )
    assert result.returncode == 2
    assert result.stderr.startswith("Error: No Dask scheduler answers at")
