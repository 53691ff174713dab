"""Steer a refit toward, and give it the numbers and names of, a reference clustering."""

from dataclasses import replace
from typing import Any

import numpy as np

from colsift.clustering.fitting import Fit
from colsift.clustering.scorer_fitting import fit_scorer
from colsift.errors import InputError
from colsift.export.loading import load_result
from colsift.io.containers import is_path
from colsift.numerics.agreement import compute_nmi
from colsift.preprocessing.column_types import PreparedTable
from colsift.results.clustering import Clustering
from colsift.results.levels import derive_clustering, record_level
from colsift.tree.labelling import RowSource, route_table
from colsift.tree.matching import describe_matches, match_clusters
from colsift.utils.arrays import Ints

#: The weight of a candidate's NMI with the reference, beside 1 for its expected NMI with the true
#: clusters. It decides among near ties, and stays below 1 so that a clear change still shows.
_REFERENCE_WEIGHT = 0.5


def load_reference(reference: Any) -> Clustering:
    loaded = load_result(reference) if is_path(reference) else reference
    if not isinstance(loaded, Clustering):
        raise InputError(
            "reference must be a Clustering or the path of a saved one, "
            f"not a {type(loaded).__name__}."
        )
    return loaded


def predict_reference(reference: Clustering, prepared: PreparedTable) -> Ints:
    """Return the reference's label for each row of the new table."""
    source = RowSource(reference.selection, prepared.table, prepared.config.batch)
    try:
        return route_table(source, reference.router)
    except InputError as error:
        raise InputError(t"The reference can't label this table. {error.message}") from error


def prefer_reference(fit: Fit, prepared: PreparedTable, reference_labels: Ints) -> Fit:
    """Choose again among the candidates, with a bonus for agreeing with the reference."""
    if fit.ranking is None:
        return fit
    candidates = fit.ranking.candidates
    codes = reference_labels[prepared.sampled_rows[fit.dataset.numbers.rows[fit.sample.rows]]] + 1
    similarities = [compute_nmi(codes, each.labels) for each in candidates]
    scores = fit.ranking.utilities + _REFERENCE_WEIGHT * np.array(similarities)
    best = candidates[scores.astype(np.float32).argmax()]
    return replace(fit, model=best.families[0], scorer=fit_scorer(fit.sample, best.labels))


def adopt_numbers(
    clustering: Clustering, reference: Clustering, reference_labels: Ints
) -> Clustering:
    """Renumber a new fit. ``reference_labels`` are the reference's for the same rows."""
    assert clustering.labels is not None
    numbers, matches = match_clusters(clustering.labels, reference_labels, reference.n_clusters)
    names = {
        number: cluster.name
        for number, cluster in enumerate(reference.clusters[: numbers.max() + 1])
    }
    renumbered = derive_clustering(
        clustering, clustering.tree, numbers[list(clustering.leaf_labels)], names
    )
    return record_level(
        replace(
            renumbered,
            notes=(describe_matches(matches), *renumbered.notes),
            label_scores=clustering.label_scores,
            matches=matches,
        )
    )
