"""Build the `Clustering` that reproduces another one from a few columns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from colsift.clustering.fitting import MAX_FITTED_ROWS, find_usable_rows
from colsift.clustering.records import Cluster
from colsift.clustering.sample import Sample
from colsift.config import Config
from colsift.errors import InputError, OptionName, format_count, format_names
from colsift.inspection.column_reduction import Candidate, Reduction, reduce_variables
from colsift.preprocessing.column_types import PreparedTable, prepare_table
from colsift.preprocessing.dataset import Dataset
from colsift.preprocessing.reasons import Column, Reason
from colsift.results.selection import Selection
from colsift.tree.description import describe_level
from colsift.tree.growth import grow_tree
from colsift.tree.labelling import RowSource, add_statistics, route_table
from colsift.tree.model import Level
from colsift.tree.statistics import Summariser
from colsift.utils.arrays import Ints
from colsift.utils.threads import run_deterministically

if TYPE_CHECKING:
    from colsift.results.clustering import Clustering

_N_FEATURES = OptionName("n_features", "--n-features")
#: Two clusters need this many sampled rows each: two to fit on, and one to hold out.
_MIN_CLUSTER_ROWS = 3
_EMPTY_CLUSTER = Cluster(name="", size=0, separation=0.0, nearest=None, is_apart=False)


@run_deterministically()
def reduce_clustering(
    clustering: Clustering, source: RowSource, max_count: int, check: bool
) -> Clustering:
    """Choose at most ``max_count`` columns, fit a model on them, and grow a new tree from it."""
    labels = clustering.predict(source.table, batch=source.batch, check=check)
    variables = (
        item for stage in clustering.tree.router.stages for item in stage.encoding.variables
    )
    if len({name for variable in variables for name in variable.columns}) <= max_count:
        return _retain_clustering(clustering, source)
    prepared = _prepare_usable_columns(clustering, source)
    dataset = prepared.dataset.rescale_for_clustering()
    rows = prepared.sampled_rows[dataset.numbers.rows]
    weights = np.ones(len(rows)) if source.weights is None else source.weights[rows]
    sampled_labels = np.where(weights > 0, labels[rows], -1)
    if np.count_nonzero(np.bincount(sampled_labels + 1)[1:] >= _MIN_CLUSTER_ROWS) < 2:
        raise InputError(
            f"Reducing the columns needs a table with at least {_MIN_CLUSTER_ROWS} rows in each of "
            "two clusters."
        )
    positions_by_variable: dict[int, list[int]] = {}
    for position, variable in enumerate(dataset.column_variables.tolist()):
        if variable >= 0:
            positions_by_variable.setdefault(variable, []).append(position)
    groups = list(positions_by_variable.values())
    candidates = [Candidate(np.sort(dataset.find_variables(group)), len(group)) for group in groups]
    if (min_count := min(map(len, groups))) > max_count:
        raise InputError(
            t"The dummies of one category stay together, and the smallest group has {min_count} "
            t"columns. Raise {_N_FEATURES}."
        )
    reduction = reduce_variables(dataset, candidates, sampled_labels, weights, max_count)
    names = source.table.schema.get_names(p for index in reduction.order for p in groups[index])
    selection = _build_selection(clustering.selection, names, dataset, reduction)
    return _build_clustering(clustering, source._replace(selection=selection), dataset, reduction)


def _retain_clustering(clustering: Clustering, source: RowSource) -> Clustering:
    """Return the same model, for a clustering that already has few enough columns."""
    selection = clustering.selection
    note = "No column was removed, since the clustering already has few enough."
    return replace(
        clustering,
        selection=replace(selection, details=selection.details | {"agreement": 1.0}),
        notes=(*clustering.notes, note),
        row_leaves=route_table(source, clustering.tree.router),
    )


def _prepare_usable_columns(clustering: Clustering, source: RowSource) -> PreparedTable:
    """Scan the columns that the fit could use. A new one, such as an outcome, is no candidate."""
    selection, present = clustering.selection, source.table.schema.positions
    has_counts = clustering.encoding.count_normaliser is not None
    usable = [
        column.name
        for column in selection.columns
        if column.name in present
        and (column.score is not None or column.kept or column.reason is Reason.CONSTANT)
    ]
    if not usable:
        raise InputError("Reducing the columns needs a table with the column names of the fit.")
    declared, codes = (
        selection.parameters.get(key, True) for key in ("categorical", "missing_codes")
    )
    if isinstance(declared, list):
        declared = [name for name in declared if name in usable]
    if isinstance(codes, Mapping):
        codes = {name: values for name, values in codes.items() if name in present}
    batch = selection.parameters.get("batch") if source.batch is None else source.batch
    config = Config(
        only=usable,
        categorical=declared,
        missing_codes=codes,
        counts=has_counts,
        batch=batch if clustering.encoding.batches else None,
        seed=selection.parameters.get("random_state", 0),
    )
    return prepare_table(source.table, config, correlate=False)


def _build_selection(
    selection: Selection, names: list[str], dataset: Dataset, reduction: Reduction
) -> Selection:
    """Keep ``names``, and the columns that ``keep`` carries although they are not clustered on."""

    def update_column(column: Column) -> Column:
        if column.name in names:
            return Column(column.name, True, column.score, Reason.SELECTED, kind=column.kind)
        if column.score is None or (not column.kept and column.partner in names):
            return column
        return Column(column.name, False, column.score, Reason.LOW_SCORE, kind=column.kind)

    columns = tuple(map(update_column, selection.columns))
    index_by_name = {column.name: index for index, column in enumerate(columns)}
    indices = [index_by_name[name] for name in names]
    indices += [index for index in selection.indices if columns[index].reason is Reason.REQUIRED]
    keys = dict(zip(selection.indices, selection.kept, strict=True))
    dropped = {column.name for column in columns if not column.kept}
    keep = [name for name in selection.parameters.get("keep", ()) if name not in dropped]
    return replace(
        selection,
        parameters=selection.parameters | {"n_features": len(names), "keep": keep},
        indices=indices,
        columns=columns,
        curve=(),
        details={"agreement": reduction.agreement},
        label_scores=None,
        evidence=None,
        kept_keys=selection.kept_keys
        and tuple(
            keys.get(index, _restore_key(columns[index].name, selection)) for index in indices
        ),
        encoding=dataset.build_encoding(reduction.variables),
    )


def _restore_key(name: str, selection: Selection) -> str | int:
    """Return the key of a column that was not kept: an integer if all the kept keys are."""
    has_integer_keys = all(isinstance(key, int) for key in selection.kept)
    return int(name) if has_integer_keys and name.isdecimal() else name


def _build_clustering(
    original: Clustering, source: RowSource, dataset: Dataset, reduction: Reduction
) -> Clustering:
    variables = reduction.variables
    rows = find_usable_rows(dataset, variables)[0][:MAX_FITTED_ROWS]
    sample = Sample.from_dataset(dataset, variables, rows)
    summariser = Summariser.from_dataset(dataset, variables)
    # The tree needs consecutive labels, and the few columns may never indicate some cluster.
    reached: Ints = np.unique(reduction.scorer(sample.features.T))
    consecutive = np.full(original.n_clusters, -1)
    consecutive[reached] = np.arange(len(reached))
    scorer = reduction.scorer.renumber(consecutive)
    tree = grow_tree(sample, summariser.encoding, scorer, original.has_structure)
    tree, row_leaves = add_statistics(tree, source, summariser)
    level = tree.cut(len(reached))
    level_by_label = tree.router.relabel(level).node_labels[: len(reached)]
    leaf_labels = tuple(reached[np.argsort(level_by_label)][level].tolist())
    described, traits = describe_level(tree, leaf_labels)
    described += (_EMPTY_CLUSTER,) * (original.n_clusters - len(described))
    clusters = tuple(
        cluster._replace(name=previous.name)
        for cluster, previous in zip(described, original.clusters, strict=True)
    )
    notes = [
        f"Reduced to {format_count(len(source.selection.kept), 'column')}, which give "
        f"{reduction.agreement:.0%} of {reduction.held_out_count:,} held-out rows their original "
        "cluster."
    ]
    if lost := [cluster.name for cluster in clusters if not cluster.size]:
        notes.append(f"These columns assign no row to {format_names(lost)}.")
    if summariser.encoding.count_normaliser:
        notes.append("The other count columns are still needed, for each row's total.")
    return type(original)(
        clusters=clusters,
        has_structure=original.has_structure,
        selection=replace(source.selection, n_rows=source.table.n_rows),
        model=original.model,
        notes=tuple(notes),
        label_scores=None,
        parameters=original.parameters,
        traits=traits,
        tree=tree.add_named_level(Level(leaf_labels, clusters)),
        leaf_labels=leaf_labels,
        row_leaves=row_leaves,
    )
