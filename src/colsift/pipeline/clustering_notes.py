"""The notes that tell the user how far to trust a clustering."""

from collections.abc import Iterator, Sequence

import numpy as np

from colsift.clustering.fitting import N_CLUSTERS, Fit
from colsift.clustering.records import Cluster
from colsift.errors import format_count, format_message
from colsift.numerics.agreement import compute_contingency
from colsift.preprocessing.column_types import PreparedTable
from colsift.preprocessing.outliers import format_row_numbers
from colsift.structure.analysis import StructureAnalysis
from colsift.tree.notes import CONFOUNDING_NOTE, ONE_CLUSTER_NOTE, describe_separation
from colsift.utils.arrays import Ints

#: A cluster is confounded with a batch that holds this share of the cluster's rows, unless that
#: batch holds the second share of all rows anyway.
_CONFOUNDED_SHARE = 0.95
_DOMINANT_BATCH_SHARE = 2 / 3


def describe_fit(
    prepared: PreparedTable,
    fit: Fit,
    clusters: Sequence[Cluster],
    sampled_labels: Ints,
    n_clusters: int | None,
    analysis: StructureAnalysis,
) -> Iterator[str]:
    if len(clusters) > 1:
        yield from describe_separation(clusters, analysis.has_structure or fit.rare_count > 0)
    elif n_clusters is None:
        yield format_message(t"{ONE_CLUSTER_NOTE} Set {N_CLUSTERS} to slice them all the same.")
    if n_clusters and len(clusters) < n_clusters:
        yield f"Only {len(clusters)} clusters could be told apart on the cells that the rows have."
    table_rows = prepared.sampled_rows[prepared.dataset.numbers.rows]
    if row_numbers := format_row_numbers(table_rows, fit.outlier_counts):
        yield f"Extreme rows shaped no cluster, and were given the nearest: {row_numbers}."
    if unlabelled_count := prepared.table.n_rows - sum(cluster.size for cluster in clusters):
        yield f"The label -1 marks {format_count(unlabelled_count, 'row')} without a usable cell."
    if fit.is_sampled:
        row_count = len(np.unique(fit.sample.rows[fit.sample.rows >= 0]))
        yield (
            f"Found the clusters on a random {format_count(row_count, 'row')}, and then "
            f"labelled all {prepared.table.n_rows:,}."
        )
    if fit.rare_count:
        yield (
            f"Found {format_count(fit.rare_count, 'rare cluster')} among the rows of the whole "
            "table that lay far from the other clusters."
        )
    if prepared.batches is not None:
        rows = np.flatnonzero(sampled_labels >= 0)
        yield from _describe_confounding(prepared.batches.codes[rows], sampled_labels[rows])


def _describe_confounding(batch_codes: Ints, labels: Ints) -> Iterator[str]:
    counts = compute_contingency(batch_codes, labels)
    is_minor_batch = counts.sum(axis=0) < _DOMINANT_BATCH_SHARE * counts.sum()
    fills_cluster = counts >= _CONFOUNDED_SHARE * np.maximum(counts.sum(axis=1, keepdims=True), 1)
    if confounded := np.flatnonzero((fills_cluster & is_minor_batch).any(axis=1)).tolist():
        numbers = ", ".join(map(str, confounded))
        yield f"{CONFOUNDING_NOTE} {numbers}."
