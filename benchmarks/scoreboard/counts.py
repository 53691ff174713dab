"""Gene selection on single-cell tables: 200 genes, 2,000 genes, and the default size."""

from collections.abc import Iterator

import polars as pl

from benchmarks.markdown import Row
from benchmarks.scoreboard.context import Context, Part, Summaries, compute_means, select_at_sizes

SIZES = {"200 genes": 200, "2,000 genes": 2000, "default size": None}


def measure_tables(context: Context, seeds: range) -> Iterator[Row]:
    for table in context.load_tables("counts"):
        for seed in seeds:
            selections = select_at_sizes(table.values, list(SIZES.values()), "structure", seed)
            nmis = [table.nmi(selection.indices) for selection in selections]
            yield {
                "table": table.name,
                "suite": table.suite,
                "seed": seed,
                **({"all genes": table.all_columns_nmi} if context.with_peers else {}),
                **dict(zip(SIZES, nmis, strict=True)),
                "genes at default size": len(selections[-1].indices),
            }


def summarise_scores(scores: pl.DataFrame) -> Summaries:
    yield "Counts, NMI", compute_means(scores, "suite")


PART = Part(measure_tables, summarise_scores)
