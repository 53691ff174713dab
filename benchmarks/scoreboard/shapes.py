"""Column selection on shapes in two or three dimensions, with 20 noise columns appended."""

from collections.abc import Iterator

import polars as pl

import colsift
from benchmarks.markdown import Row
from benchmarks.scoreboard.context import Context, Part, Summaries
from benchmarks.suites import iter_clustering_tables


def measure_tables(context: Context, seeds: range) -> Iterator[Row]:
    for table in iter_clustering_tables(context.data_directory, context.table_names, ["shapes"]):
        expected = list(range(table.original.column_count))
        for seed in seeds:
            selection = colsift.select(table.data, random_state=seed)
            yield {
                "table": table.source,
                "seed": seed,
                "correct columns": sorted(selection.indices) == expected,
                "clustered": selection.has_structure,
            }


def summarise_scores(scores: pl.DataFrame) -> Summaries:
    is_exact = pl.col("correct columns") & pl.col("clustered")
    summary = scores.select(
        pl.n_unique("table").alias("tables"),
        pl.mean("correct columns", "clustered") * 100,
        exact=100 * is_exact.mean(),
        missed=pl.col("table").filter(~is_exact).unique(maintain_order=True).str.join(", "),
    )
    yield "Shapes among noise, %", summary


PART = Part(measure_tables, summarise_scores)
