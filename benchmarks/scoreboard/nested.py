"""The AMI of the suggested levels on tables that have a coarse and a fine label."""

from collections.abc import Iterator
from statistics import fmean

import polars as pl

import colsift
from benchmarks.labelled import iter_table_files, read_frame
from benchmarks.markdown import Row
from benchmarks.scoreboard.context import Context, Part, Summaries, compute_means
from benchmarks.scoreboard.multiview import LABEL_COLUMNS, score_best_match


def measure_tables(context: Context, seeds: range) -> Iterator[Row]:
    for name, path in iter_table_files(context.data_directory / "nested", context.table_names):
        frame = read_frame(path)
        data, labels = frame.drop(LABEL_COLUMNS), frame.select(LABEL_COLUMNS).get_columns()
        for seed in seeds:
            clustering = colsift.cluster(data, random_state=seed)
            levels = list(map(clustering.cut_tree, clustering.suggested_n_clusters))
            scores = [score_best_match(classes, levels) for classes in labels]
            yield {
                "table": name,
                "seed": seed,
                "coarse label": scores[0],
                "fine label": scores[1],
                "both labels": fmean(scores),
                "default level": fmean(score_best_match(each, [clustering]) for each in labels),
            }


def summarise_scores(scores: pl.DataFrame) -> Summaries:
    named = scores.with_columns(rows=pl.col("table"))
    pooled = pl.concat([named, scores.with_columns(rows=pl.lit("mean"))])
    yield "Suggested levels, AMI of the best match", compute_means(pooled, "rows")


PART = Part(measure_tables, summarise_scores)
