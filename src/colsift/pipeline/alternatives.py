"""From a selection's run to several independent `Clustering`s, each with its own selection."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import override

import numpy as np

from colsift.alternatives.columns import fit_grouping, select_grouping_variables
from colsift.alternatives.search import (
    Grouping,
    constrain_grouping,
    find_groupings,
    subtract_groupings,
)
from colsift.clustering.candidates import Constraints
from colsift.clustering.fitting import fit_clusters
from colsift.clustering.sample import Sample
from colsift.clustering.stability import with_stability
from colsift.numerics.agreement import compute_nmi
from colsift.pipeline.clustering import build_clustering, resolve_min_share, run_clustering
from colsift.pipeline.optional_columns import add_variables, find_optional_variables
from colsift.pipeline.reference import adopt_numbers, predict_reference
from colsift.pipeline.selection import Run, run_method
from colsift.preprocessing.column_types import PreparedTable
from colsift.preprocessing.dataset import Dataset
from colsift.results.clustering import Clustering
from colsift.results.selection import Selection
from colsift.selection.protocol import MethodResult
from colsift.selection.registry import DEFAULT_METHOD, Method, find_method
from colsift.structure.analysis import detect_structure
from colsift.structure.verdict import SignalKind
from colsift.utils.threads import run_deterministically

#: The `Selection.method` of columns that were selected for one of several groupings.
RELEVANCE_METHOD = "relevance"
_NO_EVIDENCE_NOTE = (
    "There is no evidence. It measures a selection for the whole table, not for one of several "
    "groupings."
)


@dataclass(frozen=True, kw_only=True)
class _BoundMethod(Method):
    """A method outside the registry, whose function is bound to one grouping."""

    select_variables: Callable[..., MethodResult]

    @property
    @override
    def function(self) -> Callable[..., MethodResult]:
        return self.select_variables


@run_deterministically()
def run_alternatives(
    prepared: PreparedTable,
    run: Run,
    n_clusters: int | None,
    stability: bool,
    reference: Clustering | None,
    add_label_scores: Callable[[Selection, PreparedTable], Selection],
) -> list[Clustering]:
    """Return a clustering for each grouping. With only one, it is that of `run_clustering`."""
    dataset, min_size = prepared.dataset, prepared.config.min_cluster_size
    constraints = Constraints(
        n_clusters, resolve_min_share(min_size, n_clusters, prepared.table.n_rows)
    )
    analysis = run.findings or detect_structure(dataset)
    run = run._replace(findings=analysis)
    run_single = partial(run_clustering, prepared, run, n_clusters, stability, reference)
    variables = np.sort(dataset.find_variables(run.selection.indices))
    if n_clusters == 1 or not len(variables) or analysis.signal.kind is SignalKind.NONE:
        return [run_single()]
    # The constraints apply to each grouping. They would rule out the many small cells of a product.
    fit = fit_clusters(analysis, variables, Constraints(), find_optional_variables(prepared, run))
    groupings = find_groupings(analysis, fit)
    if len(groupings) == 1:
        if constraints != Constraints() or reference is not None:
            return [run_single()]
        selection = add_variables(run.selection, prepared, fit.variables)
        return [build_clustering(prepared, selection, analysis, fit, None, stability)]

    clusterings = []
    for index, found in enumerate(groupings):
        other_groupings = [*groupings[:index], *groupings[index + 1 :]]
        residuals = subtract_groupings(dataset, other_groupings)
        grouping = constrain_grouping(residuals, found, constraints)
        selection = _select_columns(prepared, run.selection, residuals, grouping, other_groupings)
        selection = add_label_scores(selection, prepared)
        fit = fit_grouping(dataset, grouping, np.sort(dataset.find_variables(selection.indices)))
        # Gaps and stability are measured without the other groupings, which would mask them.
        residual_sample = fit.sample.encode_again(residuals.rescale_for_clustering(), fit.variables)
        sample = replace(
            fit.sample,
            jittered_points=residual_sample.jittered_points,
            has_structure=analysis.has_structure,
        )
        fit = replace(fit, sample=sample)
        clustering = build_clustering(prepared, selection, analysis, fit, n_clusters, False)
        if stability and clustering.n_clusters > 1:
            clustering = _add_stability(clustering, prepared, residual_sample)
        parameters = {"method": run.selection.method, "stability": stability, "alternatives": True}
        clusterings.append(replace(clustering, parameters=clustering.parameters | parameters))
    # A large min_cluster_size can leave a grouping undivided.
    divided = [clustering for clustering in clusterings if clustering.n_clusters > 1]
    divided = [
        replace(each, parameters=each.parameters | {"alternative_index": index})
        for index, each in enumerate(divided)
    ]
    if divided and reference is not None:
        return _adopt_reference(divided, reference, prepared)
    return divided or [run_single()]


def _adopt_reference(
    clusterings: list[Clustering], reference: Clustering, prepared: PreparedTable
) -> list[Clustering]:
    """Give the reference's numbers and names to the clustering that agrees with it most."""
    reference_labels = predict_reference(reference, prepared)

    def measure_agreement(clustering: Clustering) -> float:
        assert clustering.labels is not None
        return compute_nmi(reference_labels + 1, clustering.labels + 1)  # A label may be -1.

    closest = max(clusterings, key=measure_agreement)
    return [
        adopt_numbers(each, reference, reference_labels) if each is closest else each
        for each in clusterings
    ]


def _select_columns(
    prepared: PreparedTable,
    overall: Selection,
    residuals: Dataset,
    grouping: Grouping,
    other_groupings: list[Grouping],
) -> Selection:
    """Return the selection of one grouping. ``overall`` is the selection for the whole table."""
    covariates = np.concatenate([each.source.variables for each in (grouping, *other_groupings)])
    method = _BoundMethod(
        RELEVANCE_METHOD,
        location="",
        score="relevance",
        summary="",
        takes_categories=True,
        select_variables=partial(
            select_grouping_variables, residuals=residuals, grouping=grouping, covariates=covariates
        ),
    )
    default_method = find_method(DEFAULT_METHOD)
    options = default_method.resolve_options(default_method.filter_options(overall.parameters))
    selection = run_method(prepared, method, prepared.config.n_features, options).selection
    if prepared.config.evidence:
        return replace(selection, notes=(*selection.notes, _NO_EVIDENCE_NOTE))
    return selection


def _add_stability(clustering: Clustering, prepared: PreparedTable, sample: Sample) -> Clustering:
    assert clustering.labels is not None
    labels = clustering.labels[prepared.sampled_rows[prepared.dataset.numbers.rows[sample.rows]]]
    clusters = with_stability(clustering.clusters, sample, labels, clustering.model, prepared.seed)
    return replace(clustering, clusters=clusters)
