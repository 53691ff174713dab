"""Large tables: frames, files, memory and Dask, each against a reference."""

import os
import pickle
from collections.abc import Iterator
from functools import partial
from importlib.resources import files
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
from distributed import LocalCluster
from scipy import sparse
from sklearn.decomposition import TruncatedSVD

import colsift
from benchmarks.markdown import Row
from benchmarks.speed.measure import (
    Settings,
    compare_times,
    format_shape,
    make_ratio_row,
    measure_allocated_bytes,
    measure_resident_bytes,
    run_colsift,
    run_python,
    time_interleaved,
)
from benchmarks.speed.tables import ROWS_PER_GROUP, make_low_rank, write_long_parquet
from colsift.summaries.profile import FirstPass
from colsift.utils.dask_cluster import connect_scheduler

_LOOPBACK_ADDRESS = "127.0.0.1:0"


def measure_frames(settings: Settings) -> Iterator[Row]:
    for shape in (1_000_000, 100), (20_000, 2000), (500, 20_000):
        values = make_low_rank(*settings.scale_shape(*shape))
        frames = {"pandas": pd.DataFrame(values), "polars": pl.DataFrame(values)}
        for method in "structure", "fselect-vs":
            select = partial(colsift.select, method=method)
            calls = {name: partial(select, frame) for name, frame in frames.items()}
            calls["estimator"] = partial(colsift.MethodSelect(method).fit, values)
            seconds = time_interleaved(calls | {"array": partial(select, values)})
            for name in calls:
                task = f"{method}, {format_shape(values.shape)}, {name}"
                yield make_ratio_row(task, seconds[name], "array", seconds["array"])
    values = make_low_rank(settings.scale_length(2_000_000), 100)
    for method in "structure", "fselect":
        yield compare_times(
            f"{method}, {format_shape(values.shape)}",
            partial(colsift.select, values, method),
            "a tenth of the rows",
            partial(colsift.select, values[: len(values) // 10], method),
        )


def measure_files(settings: Settings) -> Iterator[Row]:
    example_path = files("colsift") / "data" / "wine.csv"
    yield compare_times(
        "the example, whole process",
        partial(run_colsift, "select", example_path, "--label", "cultivar"),
        "importing NumPy, polars, SciPy",
        partial(run_python, "-c", "import numpy, polars, scipy.sparse.linalg"),
    )
    numeric = pl.DataFrame(make_low_rank(settings.scale_length(213_000), 100))
    is_missing = np.random.default_rng(0).random(numeric.height) < 0.02
    tables = {
        "numbers": numeric,
        "with text and missing values": numeric.with_columns(
            column_0=pl.when(~pl.Series(is_missing)).then("column_0"),
            name=pl.format("s{}", pl.row_index()),
        ),
        "wide": pl.DataFrame(make_low_rank(*settings.scale_shape(1065, 20_000))),
    }
    for kind, table in tables.items():
        table.write_csv(path := settings.temp_directory / "table.csv", float_precision=6)
        yield compare_times(
            f"fselect-vs, {path.stat().st_size / 1e6:.0f} MB CSV, {kind}, whole process",
            partial(run_colsift, "select", path, "-m", "fselect-vs"),
            "polars.read_csv",
            partial(run_python, "-c", "import polars, sys; polars.read_csv(sys.argv[1])", path),
        )


def measure_memory(settings: Settings) -> Iterator[Row]:
    scan_script = "import polars, sys; polars.scan_parquet(sys.argv[1]).sum().collect()"
    for row_count in map(settings.scale_length, (500_000, 5_000_000)):
        path = write_long_parquet(settings.temp_directory / "long.parquet", row_count)
        task = f"structure, {row_count:,} × 100 in Parquet"
        yield _compare_bytes(
            task, measure_resident_bytes("select", path), "file", path.stat().st_size
        )
        scan = partial(run_python, "-c", scan_script, path)
        yield compare_times(task, partial(run_colsift, "select", path), "summing in polars", scan)
        path.unlink()
    for kind in "noise", "clusters":
        matrix = _make_sparse_table(settings.scale_length(100_000), kind == "clusters")
        task = f"structure, {format_shape(matrix.shape)} sparse, {kind}"
        byte_count = sum(array.nbytes for array in (matrix.data, matrix.indices, matrix.indptr))
        select = partial(colsift.select, matrix)
        yield compare_times(task, select, "TruncatedSVD(50)", partial(TruncatedSVD(50).fit, matrix))
        yield _compare_bytes(f"{task}, extra", measure_allocated_bytes(select), "input", byte_count)


def measure_wide_tables(settings: Settings) -> Iterator[Row]:
    shape = settings.scale_shape(500, 200_000)
    methods = ("structure", "fselect") if settings.with_peers else ("structure",)
    generators = {
        "low rank": partial(make_low_rank, *shape),
        "noise": partial(np.random.default_rng(0).normal, size=shape),
    }
    for kind, make_table in generators.items():
        values = make_table()
        for method in methods:
            task = f"{method}, {format_shape(shape)}, {kind}"
            select = partial(colsift.select, values, method)
            yield compare_times(task, select, "X @ X.T", partial(np.dot, values, values.T))
            byte_count = measure_allocated_bytes(select)
            yield _compare_bytes(f"{task}, extra", byte_count, "input", values.nbytes)


def _compare_bytes(task: str, byte_count: int, reference_name: str, reference_bytes: int) -> Row:
    return make_ratio_row(task, byte_count / 1e9, reference_name, reference_bytes / 1e9, "GB")


def _make_sparse_table(row_count: int, has_clusters: bool) -> sparse.csr_array:
    """Return 20,000 columns at 5% density. Each of five clusters is denser in 100 columns."""
    rng, blocks = np.random.default_rng(0), []
    for block_index in range(100):
        densities = np.full(20_000, 0.05, dtype=np.float32)
        if has_clusters:
            densities[:500] = np.where(np.arange(500) // 100 == block_index % 5, 0.2, 0.0125)
        is_nonzero = rng.random((row_count // 100, 20_000), dtype=np.float32) < densities
        block = sparse.csr_array(is_nonzero, dtype=float)
        block.data = rng.exponential(size=block.nnz)
        blocks.append(block)
    return sparse.vstack(blocks, format="csr")


def measure_dask(settings: Settings) -> Iterator[Row]:
    row_count, seconds = settings.scale_length(5_000_000), {}
    path = write_long_parquet(settings.temp_directory / "long.parquet", row_count)
    select = partial(colsift.select, path)
    for worker_count in 1, 2:
        with (
            patch.dict(os.environ, POLARS_MAX_THREADS="1"),
            LocalCluster(
                n_workers=worker_count,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=_LOOPBACK_ADDRESS,
                worker_dashboard_address=_LOOPBACK_ADDRESS,
            ) as cluster,
            connect_scheduler(cluster.scheduler_address),
        ):
            select()  # warm-up of the workers
            seconds[worker_count] = time_interleaved({"select": select}, 20)["select"]
    task = f"structure, {row_count:,} × 100 in Parquet, one worker"
    yield make_ratio_row(task, seconds[1], "two workers", seconds[2])
    batch = make_low_rank(ROWS_PER_GROUP, 100)
    summary_bytes = len(pickle.dumps(FirstPass.from_block(np.arange(0), True, batch, 0)))
    task = "a batch's summary, without the sample"
    yield make_ratio_row(task, summary_bytes / 1e6, "batch", batch.nbytes / 1e6, "MB")
