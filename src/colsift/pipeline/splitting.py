"""Select columns and fit clusters among the rows of one cluster, and graft them onto the tree."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from colsift.clustering.candidates import Constraints
from colsift.clustering.fitting import Fit, fit_clusters
from colsift.config import Config
from colsift.errors import InputError, format_count, format_names
from colsift.io.row_subset import RowSubsetTable
from colsift.io.table import Table
from colsift.pipeline.clustering import resolve_min_share
from colsift.pipeline.optional_columns import add_variables, find_optional_variables
from colsift.pipeline.selection import run_method
from colsift.pipeline.tree_fitting import keep_filled_clusters
from colsift.preprocessing.column_types import prepare_table
from colsift.preprocessing.reasons import Reason
from colsift.preprocessing.roles import Roles, find_columns, validate_row_values
from colsift.preprocessing.weights import SAMPLE_WEIGHT, read_weights
from colsift.results.clustering import Clustering
from colsift.results.levels import count_filled_clusters, derive_clustering, record_level
from colsift.results.selection import Selection
from colsift.selection.registry import find_method
from colsift.structure.analysis import detect_structure
from colsift.tree.editing import graft_subtree
from colsift.tree.growth import grow_tree
from colsift.tree.labelling import RowSource, route_table, summarise_leaves
from colsift.tree.model import ClusterTree, number_by_size
from colsift.tree.scoring import predict_rows
from colsift.tree.statistics import MIN_CELL_COUNT, Summariser
from colsift.utils.arrays import Floats, Ints
from colsift.utils.threads import limit_threads, run_deterministically
from colsift.utils.time_estimates import limit_time

#: In the fitted table, at most this share of the rows is in another leaf than at the fit. A few
#: may be, if the table was written to a file with fewer digits.
_MAX_MOVED_SHARE = 0.005
#: The arguments of the fit that are about the whole table, and that a split doesn't inherit.
_UNINHERITED_ARGUMENTS = ("n_features", "keep", "n_clusters")


@run_deterministically()
def run_split(
    clustering: Clustering,
    table: Table,
    label: int,
    part_count: int | None,
    batch: Any,
    arguments: Mapping[str, Any],
) -> Clustering:
    """Return the clustering in which the cluster ``label`` is divided."""
    weights = _read_fitted_weights(clustering.selection, table, arguments.get("sample_weight"))
    source, old_tree = RowSource(clustering.selection, table, batch, weights), clustering.tree
    is_replaced = np.array(clustering.leaf_labels) == label
    rows = np.flatnonzero(np.append(is_replaced, False)[_route_fitted_table(source, old_tree)])
    if len(rows) < 2 * MIN_CELL_COUNT:
        raise InputError(
            f"Cluster {label} has {format_count(len(rows), 'row')}, too few to divide."
        )
    try:
        fit, has_structure, selection = _fit_rows(clustering, source, rows, part_count, arguments)
    except InputError as error:
        raise InputError(t"Can't divide cluster {label}. {error.message}") from error
    summariser = Summariser.from_dataset(fit.dataset, fit.variables)
    scorer = keep_filled_clusters(fit.scorer, fit.sample)
    subtree = grow_tree(fit.sample, summariser.encoding, scorer, has_structure)
    tree = graft_subtree(old_tree, count_filled_clusters(clustering), is_replaced, subtree)

    row_leaves, samples, _ = predict_rows(source, tree.router, validate=False)
    tree = replace(tree, router=tree.router.add_baseline(samples[-1]))
    old_measures = old_tree.get_statistics().measures
    summarisers = [
        *(
            Summariser.from_measures(stage.encoding, old_measures)
            for stage in tree.router.stages[:-1]
        ),
        summariser,
    ]
    statistics = summarise_leaves(source, summarisers, row_leaves, tree.leaf_count)
    new_weights = statistics.weights[-subtree.leaf_count :]
    parts = number_by_size(subtree.cut(subtree.suggested_counts[0]), new_weights)
    leaf_labels = np.append(
        np.array(clustering.leaf_labels)[~is_replaced],
        np.where(parts == 0, label, clustering.n_clusters - 1 + parts),
    )
    tree = replace(tree, statistics=statistics.prepare_for_storage(leaf_labels))
    names = {index: cluster.name for index, cluster in enumerate(clustering.clusters)}
    note = f"Divided {names.pop(label)!r} on {format_names(selection.kept_names, limit=12)}."
    divided = derive_clustering(clustering, tree, leaf_labels, names)
    return record_level(replace(divided, notes=(*divided.notes, note), row_leaves=row_leaves))


def _read_fitted_weights(selection: Selection, table: Table, given: Any) -> Floats | None:
    """Read the weights of the fit again: from their column, or from the ``given`` argument."""
    if given is None and selection.has_external_weights:
        raise InputError(t"The fit had a weight for each row. Give {SAMPLE_WEIGHT} again.")
    if given is not None and "sample_weight" not in selection.parameters:
        raise InputError(t"The fit had no weights, so a split can't take {SAMPLE_WEIGHT}.")
    config = Config(
        sample_weight=selection.parameters.get("sample_weight") if given is None else given
    )
    roles = Roles.from_config(config, table.schema, table.n_rows)
    return read_weights(table, roles.weight, roles.external_weights)


def _route_fitted_table(source: RowSource, tree: ClusterTree) -> Ints:
    """Return each row's leaf. The tree's sizes describe the fitted table, so refuse any other."""
    expected, leaves = tree.get_statistics().row_counts, route_table(source, tree.router)
    row_count, fitted_count = source.table.n_rows, source.selection.n_rows
    moved_count = np.abs(np.bincount(leaves[leaves >= 0], minlength=len(expected)) - expected).sum()
    if row_count != fitted_count or moved_count / 2 > _MAX_MOVED_SHARE * row_count:
        raise InputError(
            f"A cluster is divided on the table that was clustered, with its {fitted_count:,} "
            "rows. This table has other rows. Pass that one, or cluster this one first."
        )
    return leaves


def _fit_rows(
    clustering: Clustering,
    source: RowSource,
    rows: Ints,
    part_count: int | None,
    arguments: Mapping[str, Any],
) -> tuple[Fit, bool, Selection]:
    """Return a fit of two or more clusters, whether gaps separate the rows, and its selection."""
    parent, given = clustering.selection, dict(arguments)
    method = find_method(given.pop("method", parent.method))
    inherited = {
        name: value
        for name, value in parent.parameters.items()
        if name not in _UNINHERITED_ARGUMENTS
    }
    inherited["counts"] = clustering.encoding.count_normaliser is not None
    if source.batch is not None and clustering.encoding.batches:
        batches = validate_row_values("batch", source.batch, source.table.n_rows)
        inherited["batch"] = source.batch if batches is None else batches[rows]
    # A row counter is no longer consecutive among one cluster's rows, and would pass for a number.
    identifiers = [column.name for column in parent.columns if column.reason is Reason.IDENTIFIER]
    # The given columns add to the fit's, which would otherwise reach the saved statistics.
    added = find_columns(source.table.schema, given.pop("ignore", None))
    inherited["ignore"] = [*inherited["ignore"], *identifiers, *added]
    if np.ndim(given.get("sample_weight", 0)):
        given["sample_weight"] = np.asarray(given["sample_weight"])[rows]
    config = Config.from_arguments(inherited | given)
    common_names = {"random_state", *(field.name for field in fields(Config))}
    options = {name: value for name, value in given.items() if name not in common_names}
    options = method.resolve_options(method.filter_options(inherited) | options)
    with limit_threads(config.n_jobs), limit_time(config.time_limit):
        subset = RowSubsetTable(source.table, rows)
        prepared = prepare_table(subset, config, correlate=not method.takes_categories)
        run = run_method(prepared, method, config.n_features, options)
        analysis = run.findings or detect_structure(prepared.dataset)
        variables = np.sort(prepared.dataset.find_variables(run.selection.indices))
        min_share = resolve_min_share(config.min_cluster_size, part_count or 2, len(rows))
        optional = find_optional_variables(prepared, run)
        fit = fit_clusters(analysis, variables, Constraints(part_count, min_share), optional)
        if fit.ranking is None:
            fit = fit_clusters(analysis, variables, Constraints(2, min_share), optional)
    return fit, analysis.has_structure, add_variables(run.selection, prepared, fit.variables)
