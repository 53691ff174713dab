"""``select``, ``cluster`` and their reports on tables that each have one costly property."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

import colsift
from benchmarks.markdown import Row
from benchmarks.speed.measure import Settings, format_shape, time_call
from benchmarks.speed.tables import bin_last_columns, make_clustered, make_low_rank
from colsift.utils.arrays import Floats, Ints


def make_genotypes(row_count: int, column_count: int) -> Ints:
    """Return allele counts of three populations with slightly different allele frequencies."""
    rng = np.random.default_rng(0)
    frequencies = rng.uniform(0.1, 0.9, column_count) + rng.normal(0, 0.08, (3, column_count))
    return rng.binomial(2, frequencies.clip(0.01, 0.99)[rng.integers(3, size=row_count)])


def make_missing_values(row_count: int, column_count: int) -> Floats:
    is_missing = np.random.default_rng(1).random((row_count, column_count)) < 0.1
    return np.where(is_missing, np.nan, make_clustered(row_count, column_count))


def make_ratings(row_count: int, column_count: int) -> Floats:
    return (make_low_rank(row_count, column_count) / 2 + 3).round().clip(1, 5)


def make_categories(row_count: int, column_count: int) -> pl.DataFrame:
    return bin_last_columns(pl.DataFrame(make_clustered(row_count, column_count)), column_count)


def make_column_groups(row_count: int, column_count: int) -> Floats:
    """Return groups of five columns, each group with an independent common factor."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(row_count, column_count))[:, np.arange(column_count) // 5]
    return factors + rng.normal(size=(row_count, column_count))


#: Each kind's generator and shape.
KINDS: dict[str, tuple[Callable[[int, int], Any], tuple[int, int]]] = {
    "genotypes": (make_genotypes, (600, 30_000)),
    "a tenth missing": (make_missing_values, (300, 20_000)),
    "wide": (make_clustered, (2000, 20_000)),
    "very short": (make_clustered, (30, 50_000)),
    "very long": (make_clustered, (3_000_000, 3)),
    "ratings": (make_ratings, (8000, 120)),
    "categories": (make_categories, (30_000, 300)),
    "many small groups of columns": (make_column_groups, (4000, 500)),
}


def measure_table_kinds(settings: Settings) -> Iterator[Row]:
    report_path = settings.temp_directory / "report.html"
    calls = {"select": colsift.select, "cluster": colsift.cluster}
    reports = {
        f"{task} with report": partial(call, report=report_path) for task, call in calls.items()
    }
    for write_report in reports.values():
        write_report(make_categories(100, 6))  # warm-up, so that no timing includes imports
    for kind, (make_table, shape) in KINDS.items():
        table = make_table(*settings.scale_shape(*shape))
        seconds = {
            task: time_call(partial(call, table)) for task, call in (calls | reports).items()
        }
        yield {
            "table": f"{kind}, {format_shape(table.shape)}",
            **seconds,
            "slower report / cluster": max(seconds[task] for task in reports) / seconds["cluster"],
        }
