"""Compute the clustering that a report or plot displays, as `colsift.cluster` would."""

from dataclasses import replace

import numpy as np

from colsift.clustering.fitting import MAX_FITTED_ROWS, find_usable_rows
from colsift.clustering.sample import Sample
from colsift.clustering.stability import with_stability
from colsift.errors import InputError
from colsift.pipeline.clustering import run_clustering
from colsift.pipeline.selection import Run
from colsift.preprocessing.column_types import PreparedTable
from colsift.results.clustering import Clustering
from colsift.results.selection import Selection
from colsift.structure.analysis import StructureAnalysis
from colsift.tree.labelling import RowSource, route_table
from colsift.utils.arrays import Ints


def get_selection(result: Selection | Clustering) -> Selection:
    return result.selection if isinstance(result, Clustering) else result


def cluster_selection(
    selection: Selection,
    prepared: PreparedTable,
    analysis: StructureAnalysis | None = None,
    stability: bool = False,
) -> Clustering:
    """Return the clustering that `colsift.cluster` gives with the selection's arguments."""
    run, n_clusters = Run(selection, analysis), selection.parameters.get("n_clusters")
    try:
        return run_clustering(prepared, run, n_clusters, stability)
    except InputError as error:
        if n_clusters is None:
            raise
        # The selection accepted n_clusters, but its kept columns have fewer distinct rows.
        fallback = run_clustering(prepared, run, None, stability)
        return replace(fallback, notes=(f"{error} Here colsift chose the number.", *fallback.notes))


def add_stability(clustering: Clustering, prepared: PreparedTable) -> Clustering:
    """Measure each cluster's stability, unless the clustering has it."""
    if clustering.parameters.get("alternatives"):  # It is measured without the other groupings.
        return clustering
    # A cut or an edit has the stability of only those clusters that it shares with the fit.
    is_measured = all(each.stability is not None for each in clustering.clusters if each.size)
    if clustering.n_clusters == 1 or is_measured:
        return clustering
    dataset = prepared.dataset.rescale_for_clustering()
    variables = np.sort(dataset.find_variables(clustering.selection.indices))
    labels, rows = (
        predict_sample_labels(clustering, prepared),
        find_usable_rows(dataset, variables)[0],
    )
    sample = Sample.from_dataset(dataset, variables, rows[labels[rows] >= 0][:MAX_FITTED_ROWS])
    clusters = with_stability(
        clustering.clusters, sample, labels[sample.rows], clustering.model, dataset.seed
    )
    return replace(clustering, clusters=clusters)


def predict_sample_labels(clustering: Clustering, prepared: PreparedTable) -> Ints:
    return take_sample(predict_labels(clustering, prepared), prepared)


def predict_labels(clustering: Clustering, prepared: PreparedTable) -> Ints:
    """Return the label of each row of the table. A loaded clustering has no stored labels."""
    if clustering.labels is not None:
        return clustering.labels
    source = RowSource(clustering.selection, prepared.table, prepared.roles.external_batches)
    return route_table(source, clustering.router)


def take_sample(labels: Ints, prepared: PreparedTable) -> Ints:
    """Return the labels of the rows of ``prepared.dataset``, in its order."""
    return labels[prepared.sampled_rows][prepared.dataset.numbers.rows]
