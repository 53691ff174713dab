"""``select``, ``cluster`` and the report through each interface, on each kind of table.

Each call is timed once, in seconds. The report's time includes its selection. The report is slow
and independent of the input format, so it is timed only on the baseline format and in the command.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import colsift
from benchmarks.markdown import Row
from benchmarks.speed.measure import Call, Settings, format_shape, run_colsift, time_call
from benchmarks.speed.tables import bin_last_columns, make_clustered, make_counts, write_counts

#: One table in several formats, by name. The first is the baseline, and the last is the file that
#: the command reads.
type Inputs = dict[str, Any]
type Calls = dict[str, Call]


def _make_frame_inputs(frame: pl.DataFrame, directory: Path) -> Inputs:
    frame.write_parquet(parquet_path := directory / "table.parquet")
    frame.write_csv(csv_path := directory / "table.csv", float_precision=6)
    return {"polars": frame, "pandas": frame.to_pandas(), "Parquet": parquet_path, "CSV": csv_path}


def make_numeric_inputs(row_count: int, column_count: int, directory: Path) -> Inputs:
    values = make_clustered(row_count, column_count)
    return {"array": values} | _make_frame_inputs(pl.DataFrame(values), directory)


def make_mixed_inputs(row_count: int, column_count: int, directory: Path) -> Inputs:
    frame = pl.DataFrame(make_clustered(row_count, column_count))
    return _make_frame_inputs(bin_last_columns(frame, column_count // 2), directory)


def make_count_inputs(row_count: int, column_count: int, directory: Path) -> Inputs:
    return {
        "sparse": make_counts(row_count, column_count),
        ".h5ad": write_counts(directory / "cells.h5ad", row_count, column_count),
    }


TABLES = (
    ("numeric", make_numeric_inputs, (400, 15)),
    ("numeric", make_numeric_inputs, (200_000, 45)),
    ("mixed", make_mixed_inputs, (600, 14)),
    ("mixed", make_mixed_inputs, (200_000, 24)),
    ("counts", make_count_inputs, (400, 3000)),
    ("counts", make_count_inputs, (10_000, 8000)),
)


def _make_function_calls(data: Any) -> Calls:
    return {"select": partial(colsift.select, data), "cluster": partial(colsift.cluster, data)}


def _make_estimator_calls(data: Any) -> Calls:
    return {
        "select": partial(colsift.StructureSelect(categorical=True).fit, data),
        "cluster": partial(colsift.StructureClusters().fit, data),
    }


def _make_command_calls(path: Path, report_path: Path) -> Calls:
    return {
        "select": partial(run_colsift, "select", path),
        "cluster": partial(run_colsift, "cluster", path),
        "report": partial(run_colsift, "select", path, "--report", report_path),
    }


def _iter_interfaces(inputs: Inputs, report_path: Path) -> Iterator[tuple[str, Calls]]:
    (baseline_format, data), *remaining_inputs = inputs.items()
    file_format, path = remaining_inputs[-1]
    write_report = partial(colsift.select, data, report=report_path)
    yield baseline_format, _make_function_calls(data) | {"report": write_report}
    yield from ((name, _make_function_calls(table)) for name, table in remaining_inputs)
    yield f"estimator, {baseline_format}", _make_estimator_calls(data)
    yield f"command, {file_format}", _make_command_calls(path, report_path)


def measure_interfaces(settings: Settings) -> Iterator[Row]:
    directory = settings.temp_directory
    report_path = directory / "report.html"
    # Warm-up, so that only the command's time includes imports.
    colsift.select(make_mixed_inputs(100, 6, directory)["CSV"], report=report_path)
    colsift.StructureClusters().fit(make_counts(100, 500))
    for kind, make_inputs, (row_count, column_count) in TABLES:
        shape, baseline = (settings.scale_length(row_count), column_count), None
        for interface, calls in _iter_interfaces(make_inputs(*shape, directory), report_path):
            seconds = {task: time_call(call) for task, call in calls.items()}
            baseline = baseline or seconds
            yield {
                "table": f"{kind}, {format_shape(shape)}",
                "interface": interface,
                **seconds,
                "max ratio to the first": max(seconds[task] / baseline[task] for task in seconds),
            }
