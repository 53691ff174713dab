"""Single-cell tables with batch effects, with and without the ``batch`` argument."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_mutual_info_score

import colsift
from benchmarks.labelled import compute_z_scores
from benchmarks.labelled_counts import LabelledCounts, concatenate_tables
from benchmarks.markdown import Row
from benchmarks.scoreboard.context import Context, Part, Summaries, compute_means
from colsift.utils.arrays import Floats, Ints

_GENE_COUNT = 200
#: The same three cell lines, sequenced by two protocols. They are also scored as two batches.
_CONCATENATED_TABLES = ("cb_celseq2", "cb_dropseq")


def compute_between_group_variance(z_scores: Floats, groups: Ints) -> Floats:
    """Return the fraction of each column's variance that the group means explain."""
    membership = np.eye(groups.max() + 1)[groups]
    sums, sizes = membership.T @ z_scores, membership.sum(axis=0)[:, None]
    return (sums**2 / sizes).sum(axis=0) / len(z_scores)


def count_batch_genes(table: LabelledCounts, genes: list[int]) -> int:
    """Count the `genes` that vary more between batches than between classes."""
    z_scores = compute_z_scores(table.log_normalised[:, genes].toarray())
    batch_variance = compute_between_group_variance(z_scores, table.batches)
    return int((batch_variance > compute_between_group_variance(z_scores, table.classes)).sum())


def measure_tables(context: Context, seeds: range) -> Iterator[Row]:
    count_tables = context.load_tables("counts")
    tables = [table for table in count_tables if table.batches is not None]
    pair = [table for table in count_tables if table.name in _CONCATENATED_TABLES]
    if len(pair) == len(_CONCATENATED_TABLES):
        tables.append(concatenate_tables(pair))
    for table in tables:
        for batch in table.batches, None:
            for seed in seeds:
                options = {"batch": batch, "random_state": seed}
                genes = colsift.select(table.values, n_features=_GENE_COUNT, **options).indices
                clustering = colsift.cluster(table.values, **options)
                labels = clustering.labels
                yield {
                    "table": table.name,
                    "batch given": "no" if batch is None else "yes",
                    "seed": seed,
                    f"batch genes, of {_GENE_COUNT}": count_batch_genes(table, genes),
                    "classes": table.classes.max() + 1,
                    "clusters": clustering.n_clusters,
                    "AMI": 100 * adjusted_mutual_info_score(table.classes, labels),
                    "AMI with batch": 100 * adjusted_mutual_info_score(table.batches, labels),
                }


def summarise_scores(scores: pl.DataFrame) -> Summaries:
    yield "Counts in batches", compute_means(scores, "table", "batch given").drop("tables")


PART = Part(measure_tables, summarise_scores)
