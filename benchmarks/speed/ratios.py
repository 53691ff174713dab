"""Categories, sparse counts, clustering and wide files, each against a simpler equivalent."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

import colsift
from benchmarks.clusterers import cluster_by_silhouette
from benchmarks.labelled import compute_z_scores
from benchmarks.markdown import Row
from benchmarks.speed.measure import (
    Call,
    Settings,
    compare_times,
    format_shape,
    make_ratio_row,
    run_colsift,
    run_floor,
    time_interleaved,
)
from benchmarks.speed.tables import bin_last_columns, make_clustered, make_counts, make_low_rank
from colsift.utils.arrays import Floats

_GENERATORS = {"low rank": make_low_rank, "clusters": make_clustered}
_WIDE_ROW_COUNT = 2000


def measure_categories(settings: Settings) -> Iterator[Row]:
    numeric = pl.DataFrame(make_low_rank(settings.scale_length(1_000_000), 70))
    text = bin_last_columns(numeric, 20)
    frames = {"text": text, "Categorical": text.cast({pl.String: pl.Categorical})}
    calls = {name: partial(colsift.select, frame) for name, frame in frames.items()}
    seconds = time_interleaved(calls | {"numeric": partial(colsift.select, numeric)})
    for name in frames:
        task = f"select, {numeric.height:,} rows of 50 numbers and 20 categories as {name}"
        yield make_ratio_row(task, seconds[name], "70 numbers", seconds["numeric"])


def measure_sparse_counts(settings: Settings) -> Iterator[Row]:
    shape = settings.scale_shape(40, 10_000)
    deep_counts = np.random.default_rng(0).poisson(np.geomspace(0.1, 300, shape[1]), shape)
    for depth, matrix in ("shallow", make_counts(*shape)), ("deep", sparse.csr_array(deep_counts)):
        yield compare_times(
            f"select, {format_shape(shape)} {depth} counts, sparse",
            partial(colsift.select, matrix),
            "dense",
            partial(colsift.select, matrix.toarray()),
        )


def measure_clustering(settings: Settings) -> Iterator[Row]:
    for kind, make_table in _GENERATORS.items():
        values = make_table(settings.scale_length(2500), 30)
        search = partial(cluster_by_silhouette, compute_z_scores(values))
        yield _time_clustering(kind, values, "k-means for 2 to 20, with silhouettes", search)
    for kind, make_table in _GENERATORS.items():
        values = make_table(settings.scale_length(1_000_000), 100)
        yield _time_clustering(kind, values, "the floor", partial(run_floor, values))


def measure_wide_apply(settings: Settings) -> Iterator[Row]:
    """Time ``colsift apply`` on a wide file against one with a tenth of its columns."""
    column_count = settings.scale_length(20_000)
    calls: dict[str, dict[str, Call]] = {"CSV": {}, "Parquet": {}}
    for name, width in ("wide", column_count), ("narrow", column_count // 10):
        frame = pl.DataFrame(make_clustered(_WIDE_ROW_COUNT, width))
        colsift.cluster(frame).save(saved_path := settings.temp_directory / f"{name}.json")
        frame.write_csv(saved_path.with_suffix(".csv"), float_precision=4)
        frame.write_parquet(saved_path.with_suffix(".parquet"))
        for file_format, format_calls in calls.items():
            path = saved_path.with_suffix(f".{file_format.lower()}")
            arguments = "apply", saved_path, path, "--output", path.with_stem("labelled")
            format_calls[name] = partial(run_colsift, *arguments)
    for file_format, format_calls in calls.items():
        task = f"apply, {format_shape((_WIDE_ROW_COUNT, column_count))}, {file_format}"
        yield compare_times(
            task, format_calls["wide"], "a tenth of the columns", format_calls["narrow"]
        )


def _time_clustering(kind: str, values: Floats, reference_name: str, reference_call: Call) -> Row:
    task = f"cluster, {format_shape(values.shape)}, {kind}"
    return compare_times(task, partial(colsift.cluster, values), reference_name, reference_call)
