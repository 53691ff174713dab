"""Decide whether the table has clusters, and which variables to partition the rows on."""

from dataclasses import dataclass
from enum import StrEnum
from functools import partial

import numpy as np

from colsift.numerics.significance import FALSE_POSITIVE_RATE, compute_critical_value
from colsift.preprocessing.dataset import Dataset
from colsift.structure.association import compute_determination, compute_shared_variance
from colsift.structure.dependence_graph import find_dependent_groups
from colsift.structure.derived_columns import detect_derived_variables, find_cyclic_variables
from colsift.structure.jitter import jitter_and_impute
from colsift.structure.partitions import MAX_GRAPH_ROWS, PartitionEnsemble, sample_evenly
from colsift.structure.relevance import compute_relevance, select_discoveries
from colsift.structure.screening import compute_shared_signal
from colsift.structure.separation import (
    Separation,
    filter_balanced,
    measure_joint_separation,
    measure_univariate_separation,
)
from colsift.utils.arrays import Floats, Ints, Mask

#: Maximum number of groups that are tested, largest first, and of variables sampled from each.
_MAX_TESTED_GROUPS = 16
_MAX_GROUP_SAMPLE = 256
#: Variables sampled from a group for the duplicate check, and for the univariate gap test.
_SMALL_GROUP_SAMPLE = 64
#: Minimum row count at which a group without a gap is excluded. On fewer, the test lacks power.
_MIN_CONCLUSIVE_ROWS = 200
#: A variable duplicates another if `compute_determination` exceeds this.
_MAX_DETERMINATION = 0.97
#: For adding variables to a group, on fewer than `_MIN_CONCLUSIVE_ROWS` rows.
_FALSE_DISCOVERY_RATE = 0.1
#: Minimum relevance of a group member, as a fraction of the group's highest.
_MIN_RELATIVE_RELEVANCE = 0.02
#: A member with at most this many distinct values can split the rows by itself. It is excluded
#: unless it reaches this relative relevance, or shares this fraction of variance with a member.
_MAX_DISCRETE_VALUES = 5
_MIN_DISCRETE_RELATIVE_RELEVANCE = 0.2
_MIN_DISCRETE_SHARED_VARIANCE = 0.12


class SignalKind(StrEnum):
    """The strongest evidence of structure in a table, in descending order."""

    CLUSTERS = "clusters"  # a group of dependent variables has a gap
    LONE_COLUMNS = "lone columns"  # only independent variables have gaps
    CLOUD = "cloud"  # variables are dependent, but have no gap
    NONE = "none"


@dataclass(frozen=True, eq=False)
class Signal:
    """The verdict on a table, and the variables and partitions that support it."""

    kind: SignalKind
    #: The ensemble on the supporting variables, which are in descending order of `shared_signal`.
    ensemble: PartitionEnsemble
    #: The largest `Separation.strength`.
    strength: float
    #: For every variable, a score of its dependence on all the others.
    shared_signal: Floats
    #: Variables outside all groups that have a univariate gap.
    multimodal_variables: Ints
    #: Variables that belong to a group but are unrelated to the clusters.
    excluded_variables: Ints
    #: The `Separation.partitions` of all groups.
    partitions: list[Ints]


def detect_signal(dataset: Dataset) -> Signal:
    """Group the dependent variables, then test each group and each other variable for a gap."""
    feature_signal = compute_shared_signal(dataset)
    shared_signal = np.full(dataset.n_variables, -np.inf)
    np.maximum.at(shared_signal, dataset.feature_variables, feature_signal)
    order = np.argsort(-shared_signal, kind="stable")
    components = find_dependent_groups(dataset, feature_signal)
    # The sine and cosine of a uniform angle are bimodal, and would pass the gap test.
    is_cyclic = np.zeros(len(order), dtype=bool)
    for component in components[:_MAX_TESTED_GROUPS]:
        is_cyclic[find_cyclic_variables(dataset, component)] = True
    components = [rest for group in components if len(rest := group[~is_cyclic[group]]) > 1]
    order = order[~is_cyclic[order]]

    def mark_members(groups: list[Ints]) -> Mask:
        return np.isin(order, np.concatenate([order[:0], *groups]))

    def get_union(groups: list[Ints]) -> Ints:
        return order[mark_members(groups)]

    def get_complement(groups: list[Ints]) -> Ints:
        return order[~mark_members(groups)]

    groups = [
        group
        for group in components[:_MAX_TESTED_GROUPS]
        if len(_drop_duplicates(dataset, sample_evenly(group, _SMALL_GROUP_SAMPLE))) > 1
    ]
    ungrouped = get_complement(groups)
    groups = [get_union([group, _find_associated(dataset, group, ungrouped)]) for group in groups]
    ensembles = [PartitionEnsemble(dataset, group) for group in groups]
    separations = [_measure_separation(dataset, ensemble, len(groups)) for ensemble in ensembles]
    grouped, ungrouped = get_union(groups), get_complement(groups)
    univariate_strengths = measure_univariate_separation(dataset, ungrouped, len(ungrouped))
    multimodal = ungrouped[univariate_strengths >= 1]

    strength = max((separation.strength for separation in separations), default=0.0)
    if strength >= 1:
        kind, variables = SignalKind.CLUSTERS, grouped
        if dataset.n_rows >= _MIN_CONCLUSIVE_ROWS:
            pairs = zip(groups, separations, strict=True)
            variables = get_union([_prune_group(dataset, *pair) for pair in pairs])
    else:
        strength = max(strength, float(univariate_strengths.max(initial=0)))
        if len(multimodal):
            kind, variables = SignalKind.LONE_COLUMNS, multimodal
        else:
            kind = SignalKind.CLOUD if groups else SignalKind.NONE
            variables = get_union(groups + components[_MAX_TESTED_GROUPS:])
    reusable = (ensemble for ensemble in ensembles if np.array_equal(ensemble.variables, variables))
    is_weighted = kind is not SignalKind.LONE_COLUMNS
    return Signal(
        kind,
        next(reusable, None) or PartitionEnsemble(dataset, variables, is_weighted),
        strength,
        shared_signal,
        multimodal,
        excluded_variables=np.sort(grouped[~np.isin(grouped, variables)]),
        partitions=[labels for separation in separations for labels in separation.partitions],
    )


def _drop_duplicates(dataset: Dataset, group: Ints) -> Ints:
    """Sample ``group``, without the variables that duplicate others."""
    group = sample_evenly(group, _MAX_GROUP_SAMPLE)
    group = group[np.argsort(-dataset.n_distinct[group], kind="stable")]
    is_duplicate = np.tril(compute_determination(dataset, group, group) > _MAX_DETERMINATION, -1)
    distinct: Ints = group[~is_duplicate.any(axis=1)]
    return distinct


def _find_associated(dataset: Dataset, group: Ints, candidates: Ints) -> Ints:
    """Return the ``candidates`` that are significantly associated with the group's clusters."""
    if not len(candidates):
        return candidates
    ensemble = PartitionEnsemble(dataset, sample_evenly(group, _MAX_GROUP_SAMPLE))
    z_scores = compute_relevance(dataset, ensemble.kmeans_partitions).z_scores[candidates]
    rate = _FALSE_DISCOVERY_RATE if dataset.n_rows < _MIN_CONCLUSIVE_ROWS else FALSE_POSITIVE_RATE
    return candidates[select_discoveries(z_scores, rate)]


def _measure_separation(
    dataset: Dataset, ensemble: PartitionEnsemble, group_count: int
) -> Separation:
    """Test the ensemble's variables for a gap jointly, and singly if that finds none."""
    group, seed = ensemble.variables, dataset.seed
    # Duplicated and derived variables cause false gaps.
    distinct = _drop_duplicates(dataset, group)
    tested = distinct[~detect_derived_variables(dataset, distinct)]
    sample = partial(jitter_and_impute, dataset, tested, MAX_GRAPH_ROWS)
    joint = measure_joint_separation(
        sample, lambda: ensemble.gap_test_partitions, seed, group_count
    )
    if joint.strength >= 1:
        return joint
    members = sample_evenly(group, _SMALL_GROUP_SAMPLE)
    strengths = measure_univariate_separation(dataset, members, dataset.n_variables)
    return Separation(max(joint.strength, float(strengths.max())), [])


def _prune_group(dataset: Dataset, group: Ints, separation: Separation) -> Ints:
    """Return the members that are related to the group's clusters; none if it has no gap.

    A single edge of the dependence graph may have attached many unrelated variables.
    """
    if separation.strength < 1:
        return group[:0]
    # Most variables are unrelated to one small cluster, so an unbalanced partition proves nothing.
    partitions = filter_balanced(separation.partitions)
    if not partitions:
        return group
    relevance = compute_relevance(dataset, partitions)
    relative_scores = relevance.scores[group] / relevance.scores[group].max()
    is_unrelated = relative_scores < _MIN_RELATIVE_RELEVANCE
    is_unrelated &= relevance.z_scores[group] < compute_critical_value(len(group))
    # Unrelated members are dropped only if they are the majority and have no gap themselves.
    if is_unrelated.mean() < 0.5 or (
        _measure_separation(dataset, PartitionEnsemble(dataset, group[is_unrelated]), 1).strength
        >= 1
    ):
        is_unrelated[:] = False
    is_discrete = dataset.n_distinct[group] <= _MAX_DISCRETE_VALUES
    suspects = np.flatnonzero(is_discrete & (relative_scores < _MIN_DISCRETE_RELATIVE_RELEVANCE))
    if 0 < len(suspects) <= _MAX_GROUP_SAMPLE:
        shared = compute_shared_variance(dataset, group[suspects], group)
        shared[np.arange(len(suspects)), suspects] = 0
        is_unrelated[suspects] |= shared.max(axis=1) < _MIN_DISCRETE_SHARED_VARIANCE
    related: Ints = group[~is_unrelated]
    return related
