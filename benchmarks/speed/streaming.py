"""The peak memory of the command on files that it must stream, or must keep sparse."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.markdown import Row
from benchmarks.speed.measure import Settings, format_shape, measure_resident_bytes
from benchmarks.speed.tables import write_counts, write_long_parquet


def _measure_command(task: str, command: str, path: Path, *options: Any) -> Row:
    """Run a command, then delete the files in the directory of `path` to limit the disk use."""
    file_bytes, start_time = path.stat().st_size, time.perf_counter()
    peak = measure_resident_bytes(command, path, *options)
    seconds = time.perf_counter() - start_time
    for file in path.parent.iterdir():
        file.unlink()
    return {"task": task, "file, GB": file_bytes / 1e9, "peak, GB": peak / 1e9, "seconds": seconds}


def measure_streaming(settings: Settings) -> Iterator[Row]:
    row_count, directory = settings.scale_length(5_000_000), settings.temp_directory
    path = write_long_parquet(directory / "long.parquet", row_count, has_clusters=True)
    task = f"cluster, {row_count:,} × 100 in Parquet, to a labelled file"
    yield _measure_command(task, "cluster", path, "--output", directory / "labelled.parquet")

    shape = settings.scale_length(500_000), 20_000
    path = write_counts(directory / "cells.h5ad", *shape)
    task = f"select, {format_shape(shape)} counts in .h5ad, to the kept genes"
    yield _measure_command(task, "select", path, "--output", directory / "kept.h5ad")

    shape = settings.scale_length(20_000), 30_000
    path = write_counts(directory / "cells.h5ad", *shape)
    task = f"laplacian at its default size, {format_shape(shape)} counts in .h5ad"
    yield _measure_command(task, "select", path, "--method", "laplacian")
