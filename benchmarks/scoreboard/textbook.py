"""Small well-known tables: the kept columns, and whether `has_structure` depends on the seed."""

from collections.abc import Iterator

import polars as pl

import colsift
from benchmarks.markdown import Row
from benchmarks.scoreboard.context import Context, Part, Summaries


def measure_tables(context: Context, seeds: range) -> Iterator[Row]:
    for table in context.load_tables("textbook"):
        for seed in seeds:
            selection = colsift.select(table.values, random_state=seed)
            yield {
                "table": table.name,
                "seed": seed,
                "all columns": table.all_columns_nmi,
                "kept minus all": table.nmi(selection.indices) - table.all_columns_nmi,
                "clustered": selection.has_structure,
                "kept": ", ".join(selection.kept),
            }


def summarise_scores(scores: pl.DataFrame) -> Summaries:
    by_table = scores.group_by("table", maintain_order=True).agg(
        pl.mean("all columns", "kept minus all"),
        pl.min("kept minus all").alias("at the worst seed"),
        pl.mean("clustered"),
        pl.first("kept").alias("kept at the first seed"),
    )
    yield "Textbook tables, NMI", by_table
    stable_count = pl.col("clustered").is_in([0.0, 1.0]).sum()
    overall = by_table.select(
        pl.mean("kept minus all").alias("mean"),
        pl.min("kept minus all").alias("worst table"),
        pl.min("at the worst seed").alias("worst table and seed"),
        pl.format("{} of {}", stable_count, pl.len()).alias("same verdict at all seeds"),
    )
    yield "Textbook tables, kept minus all columns", overall


PART = Part(measure_tables, summarise_scores, seed_count=5)
