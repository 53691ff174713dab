"""The AMI of ``colsift.cluster`` on the seven suites, with and without the number of classes."""

from collections.abc import Iterator
from statistics import fmean

import polars as pl
from sklearn.metrics import adjusted_rand_score

import colsift
from benchmarks.clusterers import CLUSTERERS
from benchmarks.labelled_counts import reduce_dimensions
from benchmarks.markdown import Row
from benchmarks.scoreboard.context import Context, Part, Summaries, compute_means
from benchmarks.suites import ClusteringTable, iter_clustering_tables

#: Tables in these subdirectories are clustered at every seed, and the others at the first only.
_MULTI_SEED_DIRECTORIES = ("tabular", "mixed", "textbook")
_SEED_AGREEMENT = "ARI between seeds"


def score_table(table: ClusteringTable, seeds: range, with_peers: bool) -> Row:
    original, first_seed = table.original, seeds[0]
    clustering = colsift.cluster(table.data, random_state=first_seed)
    forced = colsift.cluster(table.data, n_clusters=table.class_count, random_state=first_seed)
    agreements = [
        adjusted_rand_score(
            clustering.labels, colsift.cluster(table.data, random_state=seed).labels
        )
        for seed in (seeds[1:] if original.suite in _MULTI_SEED_DIRECTORIES else ())
    ]
    row = {
        "table": table.source,
        "suite": table.suite,
        "directory": original.suite,
        "AMI": table.compute_ami(clustering.labels),
        "AMI, best suggested level": max(
            table.compute_ami(clustering.cut_tree(count).labels)
            for count in clustering.suggested_n_clusters
        ),
        "AMI, classes given": table.compute_ami(forced.labels),
        _SEED_AGREEMENT: fmean(agreements) if agreements else None,
        "classes": table.class_count,
        "clusters": clustering.n_clusters,
    }
    if not with_peers:
        return row
    # The peers select no columns, so they get the shapes without the noise columns.
    points = reduce_dimensions(original.encode_columns(range(original.column_count)))
    return row | {name: table.compute_ami(cluster(points)) for name, cluster in CLUSTERERS.items()}


def measure_tables(context: Context, seeds: range) -> Iterator[Row]:
    for table in iter_clustering_tables(context.data_directory, context.table_names):
        yield score_table(table, seeds, context.with_peers)


def summarise_scores(scores: pl.DataFrame) -> Summaries:
    by_suite = compute_means(scores.drop(_SEED_AGREEMENT), "suite")
    # Every suite has the same weight, whatever its number of tables.
    overall = by_suite.select(
        pl.lit(f"mean of {by_suite.height} suites").alias("suite"),
        pl.sum("tables"),
        pl.exclude("suite", "tables").mean(),
    )
    yield "Clusters, AMI at the first seed", pl.concat([by_suite, overall])

    repeated = scores.select("table", "directory", _SEED_AGREEMENT).drop_nulls()
    if repeated.height:
        pooled = repeated.with_columns(
            table=pl.format("{}/{}", "directory", "table"), directory=pl.lit("all")
        )
        yield "Clusters, between seeds", compute_means(pl.concat([repeated, pooled]), "directory")


PART = Part(measure_tables, summarise_scores, seed_count=3)
