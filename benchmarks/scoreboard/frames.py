"""The suites ``mixed``, ``natural`` and ``many``: the kept columns against all columns, on each
table and on the table with two shuffled copies of every column."""

import time
from collections.abc import Iterator

import polars as pl

import colsift
from benchmarks.labelled import Labelled
from benchmarks.markdown import Row
from benchmarks.scoreboard.context import (
    Context,
    Part,
    Summaries,
    compute_appended_percent,
    compute_means,
)


def score_table(table: Labelled, original: Labelled, seed: int) -> Row:
    """Score a selection from `table`, which is `original` with or without appended copies."""
    start_time = time.process_time()
    selection = colsift.select(table.values, random_state=seed)
    seconds = time.process_time() - start_time
    return {
        "table": table.name,
        "variant": "original" if table is original else "with copies",
        "seed": seed,
        "all columns": table.all_columns_nmi,
        "default size": table.nmi(selection.indices),
        "kept, %": 100 * len(selection.indices) / table.column_count,
        "copies among the kept, %": compute_appended_percent(selection, original),
        "CPU seconds": seconds,
    }


def make_part(suite: str) -> Part:
    def measure_tables(context: Context, seeds: range) -> Iterator[Row]:
        for original in context.load_tables(suite):
            for table in original, original.append_shuffled_copies():
                yield from (score_table(table, original, seed) for seed in seeds)

    def summarise_scores(scores: pl.DataFrame) -> Summaries:
        yield f"Suite {suite}, NMI", compute_means(scores, "variant")

    return Part(measure_tables, summarise_scores)
