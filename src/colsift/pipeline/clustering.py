"""From a selection's run to a `Clustering`, with a label for every row of the table."""

import numpy as np

from colsift.clustering.candidates import Constraints
from colsift.clustering.fitting import MIN_CLUSTER_SIZE, N_CLUSTERS, ONE_CLUSTER, Fit, fit_clusters
from colsift.clustering.records import Cluster
from colsift.clustering.stability import with_stability
from colsift.errors import InputError
from colsift.numerics.agreement import compute_ari, compute_nmi, compute_purity
from colsift.pipeline.clustering_notes import describe_fit
from colsift.pipeline.optional_columns import add_variables, find_optional_variables
from colsift.pipeline.reference import adopt_numbers, predict_reference, prefer_reference
from colsift.pipeline.selection import Run
from colsift.pipeline.tree_fitting import fit_tree, fit_tree_with_count
from colsift.preprocessing.column_types import PreparedTable
from colsift.results.clustering import Clustering
from colsift.results.selection import Selection
from colsift.structure.analysis import StructureAnalysis, detect_structure
from colsift.tree.description import describe_level
from colsift.tree.labelling import RowSource
from colsift.tree.model import Level, number_by_size
from colsift.tree.router import Router, map_labels
from colsift.utils.arrays import Ints
from colsift.utils.threads import run_deterministically


@run_deterministically()
def run_clustering(
    prepared: PreparedTable,
    run: Run,
    n_clusters: int | None = None,
    stability: bool = False,
    reference: Clustering | None = None,
) -> Clustering:
    selection, dataset = run.selection, prepared.dataset
    variables = np.sort(dataset.find_variables(selection.indices))
    if not len(variables):
        raise InputError("None of the kept columns is a number or a category to cluster on.")
    min_size = prepared.config.min_cluster_size
    min_share = resolve_min_share(min_size, n_clusters, prepared.table.n_rows)
    analysis = run.findings or detect_structure(dataset)
    optional_variables = find_optional_variables(prepared, run)
    fit = fit_clusters(analysis, variables, Constraints(n_clusters, min_share), optional_variables)
    selection = add_variables(selection, prepared, fit.variables)
    if reference is None:
        return build_clustering(prepared, selection, analysis, fit, n_clusters, stability)
    reference_labels = predict_reference(reference, prepared)
    fit = prefer_reference(fit, prepared, reference_labels)
    clustering = build_clustering(prepared, selection, analysis, fit, n_clusters, stability)
    return adopt_numbers(clustering, reference, reference_labels)


def build_clustering(
    prepared: PreparedTable,
    selection: Selection,
    analysis: StructureAnalysis,
    fit: Fit,
    n_clusters: int | None,
    stability: bool,
) -> Clustering:
    """Label every row of the table with ``fit``, and describe the clusters."""
    min_size = prepared.config.min_cluster_size
    min_share = resolve_min_share(min_size, n_clusters, prepared.table.n_rows)
    source = RowSource(selection, prepared.table, prepared.roles.external_batches, prepared.weights)
    if n_clusters:
        fitted = fit_tree_with_count(fit, source, Constraints(n_clusters, min_share))
    else:
        # An alternative clustering has no ranking. Each would repeat the same rare clusters.
        seeks_rare = fit.ranking is not None or fit.model == ONE_CLUSTER
        fitted = fit_tree(fit, source, min_share, seeks_rare)
    fit, tree, row_leaves = fitted.fit, fitted.tree, fitted.row_leaves
    leaf_labels = tuple(number_by_size(fitted.leaf_labels, fitted.leaf_weights).tolist())
    clusters, traits = describe_level(tree, leaf_labels)
    sampled_labels = map_labels(leaf_labels, row_leaves[prepared.sampled_rows])
    if stability and len(clusters) > 1:
        clusters = _add_stability(clusters, fit, tree.router.relabel(leaf_labels))
    return Clustering(
        clusters=clusters,
        has_structure=fit.sample.has_structure,
        selection=selection,
        model=fit.model if len(clusters) > 1 else ONE_CLUSTER,
        notes=tuple(describe_fit(prepared, fit, clusters, sampled_labels, n_clusters, analysis)),
        label_scores=_score_labels(prepared.classes, sampled_labels)
        if selection.label_scores
        else None,
        parameters={"n_clusters": n_clusters, "stability": stability}
        | ({} if min_size is None else {"min_cluster_size": min_size}),
        traits=traits,
        tree=tree.add_named_level(Level(leaf_labels, clusters)),
        leaf_labels=leaf_labels,
        row_leaves=row_leaves,
    )


def resolve_min_share(
    min_size: int | float | None, n_clusters: int | None, row_count: int
) -> float | None:
    """Convert ``min_cluster_size`` to a share of the rows, and refuse one that can't be met."""
    if min_size is None:
        return None
    share = min_size if isinstance(min_size, float) else min_size / row_count
    if share > 1:
        raise InputError(t"{MIN_CLUSTER_SIZE} is {min_size:,}, but there are {row_count:,} rows.")
    if n_clusters and n_clusters * share > 1:
        raise InputError(
            t"{n_clusters:,} clusters can't each hold {share:.1%} of the rows. "
            t"Lower {N_CLUSTERS} or {MIN_CLUSTER_SIZE}."
        )
    return share


def _add_stability(clusters: tuple[Cluster, ...], fit: Fit, router: Router) -> tuple[Cluster, ...]:
    labels = router.get_labels(router.stages[0].route(fit.sample.features.T))
    return with_stability(clusters, fit.sample, labels, fit.model, fit.dataset.seed)


def _score_labels(classes: Ints | None, labels: Ints) -> dict[str, float] | None:
    if classes is None:
        return None
    is_known = (classes >= 0) & (labels >= 0)
    measures = {"nmi": compute_nmi, "ari": compute_ari, "purity": compute_purity}
    return {name: score(classes[is_known], labels[is_known]) for name, score in measures.items()}
