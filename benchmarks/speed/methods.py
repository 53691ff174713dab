"""Every method through every interface, in seconds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

import colsift
from benchmarks import peers
from benchmarks.markdown import Row
from benchmarks.speed.core import MAX_PEER_ROWS
from benchmarks.speed.measure import (
    Settings,
    format_shape,
    run_colsift,
    run_floor,
    time_interleaved,
)
from benchmarks.speed.tables import make_low_rank
from colsift.selection.registry import METHODS

SHAPES = ((150, 12), (100_000, 40), (800, 800), (150, 4000))
N_FEATURES = 8
#: A method that is slower than this on the array is not timed through the other interfaces.
_MAX_ARRAY_SECONDS = 3
_PEER_TIMER = peers.ProcessTimer(timeout_seconds=10, use_cpu_time=False)


def measure_methods(settings: Settings) -> Iterator[Row]:
    csv_path = settings.temp_directory / "table.csv"
    parquet_path = settings.temp_directory / "table.parquet"
    for shape in SHAPES:
        values = make_low_rank(*settings.scale_shape(*shape))
        frame = pl.DataFrame(values)
        frame.write_csv(csv_path, float_precision=6)
        frame.write_parquet(parquet_path)
        inputs = {
            "pandas": pd.DataFrame(values),
            "polars": frame,
            "sparse": sparse.csr_array(np.where(values > np.quantile(values, 0.9), values, 0)),
            "CSV": csv_path,
            "Parquet": parquet_path,
        }
        floor = time_interleaved({"floor": partial(run_floor, values)}, 0.3)
        for method in METHODS:
            select = partial(colsift.select, method=method, n_features=N_FEATURES)
            row = {"table": format_shape(values.shape), **floor, "method": method}
            try:
                row |= time_interleaved({"array": partial(select, values)}, 0.3)
            except colsift.InputError:
                yield row
                continue
            if row["array"] < _MAX_ARRAY_SECONDS:
                run_command = partial(run_colsift, "select", "-m", method, "-n", N_FEATURES)
                estimator = colsift.MethodSelect(method, n_features=N_FEATURES)
                calls = {name: partial(select, table) for name, table in inputs.items()} | {
                    "estimator": partial(estimator.fit, values),
                    "CLI, CSV": partial(run_command, csv_path),
                    "CLI, Parquet": partial(run_command, parquet_path),
                }
                row |= time_interleaved(calls, 0.2)
            if method in peers.METHODS and len(values) <= MAX_PEER_ROWS:
                task = peers.Task(method, values, N_FEATURES, n_clusters=5)
                timing = _PEER_TIMER.run(peers.select_with_skfeature, task, 0.2)
                row["peer"] = timing.median_seconds if timing else np.inf
            yield row
