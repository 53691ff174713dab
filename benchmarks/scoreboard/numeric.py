"""The numeric suite: gain over random subsets, NMI at the default size, and seed stability."""

from collections.abc import Iterator

import polars as pl

from benchmarks.markdown import Row
from benchmarks.scoreboard.context import Context, Part, Summaries, compute_means, select_at_sizes

#: `has_structure` should be True where k-means on all columns reaches this value of 100 × NMI.
_MIN_CLUSTERED_NMI = 50
#: The selection at seed 0 is compared with the selections at these seeds.
_OVERLAP_SEEDS = (1, 2)

GAIN = pl.col("at budget") - pl.col("random")
LOSS = pl.col("all columns") - pl.col("default size")


def measure_tables(context: Context, seeds: range) -> Iterator[Row]:
    for table in context.load_tables("numeric"):
        for method in context.methods:
            first_kept: set[int] = set()
            for seed in seeds:
                budgeted, default = select_at_sizes(
                    table.values, [table.budget, None], method, seed
                )
                kept = set(default.indices)
                first_kept = first_kept or kept
                jaccard = len(first_kept & kept) / len(first_kept | kept)
                yield {
                    "table": table.name,
                    "suite": table.suite,
                    "method": method,
                    "seed": seed,
                    "all columns": table.all_columns_nmi,
                    "random": table.random_nmi,
                    "at budget": table.nmi(budgeted.indices),
                    "default size": table.nmi(default.indices),
                    "kept, %": 100 * len(kept) / table.column_count,
                    "overlap": jaccard if seed in _OVERLAP_SEEDS else None,
                    "clustered": default.has_structure,
                }


def summarise_scores(scores: pl.DataFrame) -> Summaries:
    scores = scores.cast({"overlap": pl.Float64, "clustered": pl.Boolean})
    yield "Numeric tables, NMI", compute_means(scores, "method", "suite")
    has_clusters, is_wide = pl.col("all columns") >= _MIN_CLUSTERED_NMI, pl.col("suite") == "wide"
    aggregates = {
        "gain over random": GAIN.mean(),
        "default size minus all": -LOSS.mean(),
        "worst loss": LOSS.max(),
        "worst table": pl.col("table").sort_by(LOSS).last(),
        "worst loss, mean of seeds": LOSS.mean().over("table").max(),
        "overlap, paper and tabular": pl.col("overlap").filter(~is_wide).mean(),
        "overlap, wide": pl.col("overlap").filter(is_wide).mean(),
        f"clustered where NMI ≥ {_MIN_CLUSTERED_NMI}, %": (
            100 * pl.col("clustered").filter(has_clusters).mean()
        ),
    }
    overall = scores.group_by("method", maintain_order=True).agg(**aggregates)
    by_seed = scores.group_by("method", "seed", maintain_order=True).agg(gain=GAIN.mean())
    gains = by_seed.group_by("method").agg(
        pl.col("gain").round(1).cast(pl.String).str.join(", ").alias("gain by seed")
    )
    yield "Numeric tables, over all seeds", overall.join(gains, "method", maintain_order="left")


PART = Part(measure_tables, summarise_scores, seed_count=5)
