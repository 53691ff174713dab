"""The AMI of ``colsift.find_clusterings`` on tables that have two independent labels."""

from collections.abc import Iterator
from statistics import fmean

import polars as pl
from sklearn.metrics import adjusted_mutual_info_score

import colsift
from benchmarks.labelled import iter_table_files, read_frame
from benchmarks.markdown import Row
from benchmarks.scoreboard.context import Context, Part, Summaries, compute_means

LABEL_COLUMNS = ("class", "class_2")


def score_best_match(classes: pl.Series, clusterings: list[colsift.Clustering]) -> float:
    """Return 100 × the highest AMI between `classes` and any of the clusterings."""
    values = classes.cast(pl.String).to_numpy()
    return 100 * max(float(adjusted_mutual_info_score(values, each.labels)) for each in clusterings)


def measure_tables(context: Context, seeds: range) -> Iterator[Row]:
    for name, path in iter_table_files(context.data_directory / "multiview", context.table_names):
        frame = read_frame(path)
        data, labels = frame.drop(LABEL_COLUMNS), frame.select(LABEL_COLUMNS).get_columns()
        for seed in seeds:
            clusterings = colsift.find_clusterings(data, random_state=seed)
            single = [colsift.cluster(data, random_state=seed)]
            scores = [score_best_match(classes, clusterings) for classes in labels]
            yield {
                "table": name,
                "seed": seed,
                "clusterings": len(clusterings),
                "first label": scores[0],
                "second label": scores[1],
                "both labels": fmean(scores),
                "cluster alone": fmean(score_best_match(classes, single) for classes in labels),
            }


def summarise_scores(scores: pl.DataFrame) -> Summaries:
    named = scores.with_columns(rows=pl.col("table"))
    pooled = pl.concat([named, scores.with_columns(rows=pl.lit("mean"))])
    yield "Independent clusterings, AMI of the best match", compute_means(pooled, "rows")


PART = Part(measure_tables, summarise_scores)
