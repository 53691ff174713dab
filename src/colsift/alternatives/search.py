"""Search for groupings: fit a product of factors, and then cluster its residuals."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from colsift.alternatives import MAX_GROUPING_COUNT
from colsift.alternatives.criteria import MAX_DEPENDENCE, measure_dependence, merge_and_test_gaps
from colsift.alternatives.factors import MIN_ROWS_PER_CELL, find_factors
from colsift.clustering.candidates import Constraints
from colsift.clustering.fitting import Fit, fit_clusters
from colsift.clustering.scorer_fitting import fit_scorer
from colsift.numerics.kmeans import compute_between_squares, make_consecutive
from colsift.preprocessing.batches import Batches
from colsift.preprocessing.dataset import Dataset
from colsift.selection.protocol import Request
from colsift.selection.search import argsort_descending
from colsift.selection.structure import structure
from colsift.structure.analysis import StructureAnalysis
from colsift.utils.arrays import Ints

#: The search for factors gets up to this many more variables from each analysis.
_MAX_ADDED_VARIABLES = 100
#: The engine's family that is closest to the product model. Stability is measured with it.
_PRODUCT_FAMILY = "whitened Gaussian mixture"


class _ResidualSelection(NamedTuple):
    analysis: StructureAnalysis
    #: The ascending variables that the default method keeps.
    variables: Ints


class Grouping(NamedTuple):
    #: The consecutive label of each row of the `Dataset`.
    labels: Ints
    #: The fit that it was found in, possibly on residuals.
    source: Fit


def find_groupings(analysis: StructureAnalysis, fit: Fit) -> list[Grouping]:
    """Return nearly independent groupings, strongest first. ``fit`` is the engine's answer."""
    dataset = analysis.features
    groupings = [_extend_to_dataset(fit, _predict_sample(fit))]
    residual_selection = _select_in_residuals(dataset, groupings)
    analyses = [analysis, residual_selection.analysis] if residual_selection else [analysis]
    if factors := _find_factors(_widen_fit(fit, analyses), groupings[0]):
        groupings = factors
        residual_selection = _select_in_residuals(dataset, groupings)
    while residual_selection and (further := _cluster_residuals(residual_selection, groupings)):
        groupings.append(further)
        residual_selection = _select_in_residuals(dataset, groupings)
    return groupings


def subtract_groupings(dataset: Dataset, groupings: list[Grouping]) -> Dataset:
    """Return the residuals: each combination of those groupings' clusters becomes a batch."""
    labellings = [grouping.labels for grouping in groupings]
    codes = _cross_labels([*labellings, dataset.batches.codes] if dataset.batches else labellings)
    return replace(dataset, batches=Batches(tuple(map(str, range(codes.max() + 1))), codes))


def constrain_grouping(
    residuals: Dataset, grouping: Grouping, constraints: Constraints
) -> Grouping:
    """Return ``grouping`` if it meets ``constraints``, or else refit it on ``residuals``."""
    sizes = np.bincount(grouping.labels)
    has_count = constraints.cluster_count in (None, len(sizes))
    if has_count and sizes.min() >= (constraints.min_share or 0) * residuals.n_rows:
        return grouping
    fit = fit_clusters(*_analyse_residuals(residuals), constraints)
    return _extend_to_dataset(fit, _predict_sample(fit))


def _widen_fit(fit: Fit, analyses: list[StructureAnalysis]) -> Fit:
    """Add the most relevant variables of each analysis. Those of ``fit`` may show one grouping."""
    variables = fit.variables
    for analysis in analyses:
        order = argsort_descending(analysis.scores)
        variables = np.union1d(variables, order[analysis.is_relevant[order]][:_MAX_ADDED_VARIABLES])
    sample = fit.sample.encode_again(fit.dataset, variables)
    return replace(fit, model=_PRODUCT_FAMILY, variables=variables, sample=sample)


def _find_factors(fit: Fit, grouping: Grouping) -> list[Grouping]:
    """Return the factors of a product that accounts for the engine's ``grouping``, if any."""
    sample, ranking = fit.sample, fit.ranking
    if ranking is None:
        return []
    candidates = [ranking.candidates[i].labels for i in argsort_descending(ranking.probabilities)]
    labels = make_consecutive(grouping.labels[sample.rows])
    factors = find_factors(sample.points, sample.jittered_points, labels, candidates)
    factors.sort(key=lambda factor: -compute_between_squares(sample.points, factor).sum())
    return [_extend_to_dataset(fit, factor) for factor in factors[:MAX_GROUPING_COUNT]]


def _select_in_residuals(dataset: Dataset, groupings: list[Grouping]) -> _ResidualSelection | None:
    """Select columns on the residuals. Return None if no further grouping may be sought."""
    cell_count = _cross_labels([grouping.labels for grouping in groupings]).max() + 1
    if len(groupings) == MAX_GROUPING_COUNT or cell_count * MIN_ROWS_PER_CELL > dataset.n_rows:
        return None
    return _analyse_residuals(subtract_groupings(dataset, groupings))


def _cluster_residuals(selection: _ResidualSelection, groupings: list[Grouping]) -> Grouping | None:
    """Return the engine's clusters of the residuals, if they have gaps and are independent.

    Unlike a factor, they may have any shape, and lie in columns that the product left out.
    """
    if not selection.analysis.has_structure:
        return None
    fit = fit_clusters(*selection, Constraints())
    labels = merge_and_test_gaps(fit.sample.jittered_points, _predict_sample(fit))
    cells = _cross_labels([grouping.labels[fit.sample.rows] for grouping in groupings])
    if labels is None or measure_dependence(labels, cells) > MAX_DEPENDENCE:
        return None
    return _extend_to_dataset(fit, labels)


def _analyse_residuals(residuals: Dataset) -> _ResidualSelection:
    result = structure(residuals, Request())
    assert result.findings is not None
    return _ResidualSelection(result.findings, np.sort(result.order))


def _extend_to_dataset(fit: Fit, labels: Ints) -> Grouping:
    """Given the labels of ``fit.sample``, predict those of the dataset's other rows."""
    dataset_labels = fit_scorer(fit.sample, labels)(fit.dataset.encode(fit.variables))
    dataset_labels[fit.sample.rows] = labels
    return Grouping(dataset_labels, fit)


def _predict_sample(fit: Fit) -> Ints:
    return make_consecutive(fit.scorer(fit.sample.features.T))


def _cross_labels(labellings: list[Ints]) -> Ints:
    """Number each combination of labels that occurs."""
    return np.unique(labellings, axis=1, return_inverse=True)[1].ravel()
