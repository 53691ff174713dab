"""Cluster descriptions and profiles for display, with small clusters and rare levels suppressed."""

from collections import defaultdict
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from colsift.clustering.records import Cluster
from colsift.inspection import profiles
from colsift.inspection.profiles import Trait, compute_traits, get_leading_traits
from colsift.preprocessing.column_types import PreparedTable
from colsift.reporting.clustering_text import choose_trait_format
from colsift.reporting.projection import MIN_GROUP_ROWS
from colsift.results.clustering import Clustering
from colsift.utils.arrays import Floats, Ints, Mask

#: Only this many clusters, the largest, are displayed.
MAX_DISPLAYED_CLUSTERS = 100
#: The most numeric columns or category levels in a profile, so that it fits on one screen.
_MAX_PROFILE_ROWS = 24
_MAX_TRAITS_PER_DESCRIPTION = 3
_SUPPRESSED_NAME = "(too few rows to describe)"
#: The name of a reference's cluster that a refit no longer has.
_EMPTY_NAME = "(gone)"


class Description(NamedTuple):
    cluster: Cluster
    name: str
    #: The most distinctive traits, as (title, formatted value, formatted overall value).
    traits: list[tuple[str, str, str]]


class Profile(NamedTuple):
    """A table of the most distinctive numeric columns and category levels, by cluster."""

    titles: list[str]
    #: The formatted mean or share in the whole table, for each title.
    overall: list[str]
    #: Titles × clusters: the formatted mean or share, in the table's units.
    values: list[list[str]]
    #: Titles × clusters: the difference from the whole table, in standard deviations.
    effects: Floats


def get_cluster_noun(clustering: Clustering) -> str:
    return "cluster" if clustering.has_structure else "slice"


def describe_clusters(clustering: Clustering) -> list[Description]:
    """Return a description of each displayed cluster, indexed by label."""
    rare_levels = {
        f"{trait.column} {trait.level}"
        for trait in clustering.traits
        if _is_rare_level(trait, clustering)
    }
    public_traits = [
        traits[:_MAX_TRAITS_PER_DESCRIPTION] for traits in _get_public_traits(clustering)
    ]
    # One format for each column or level, so that its decimals are the same in every cluster.
    by_title = defaultdict(list)
    for trait in chain.from_iterable(public_traits):
        by_title[trait.title].append(trait)
    descriptions = []
    for cluster, traits in zip(clustering.clusters, public_traits, strict=False):
        formatted = []
        for trait in traits:
            spec = choose_trait_format(by_title[trait.title])
            formatted.append((trait.title, _format_value(trait, spec), format(trait.overall, spec)))
        name = cluster.name
        if cluster.size < MIN_GROUP_ROWS or any(level in name for level in rare_levels):
            name = _SUPPRESSED_NAME if cluster.size else _EMPTY_NAME
        descriptions.append(Description(cluster, name, formatted))
    return descriptions


def build_profile(clustering: Clustering, prepared: PreparedTable, labels: Ints) -> Profile:
    """Profile every displayed cluster on the same traits. ``labels`` are the sampled rows'."""
    # Round robin: every cluster's first trait, then every cluster's second, and so on.
    interleaved = filter(None, chain.from_iterable(zip_longest(*_get_public_traits(clustering))))
    shares = {(trait.column, trait.level): trait.overall for trait in interleaved}
    keys = _drop_complements(shares)[:_MAX_PROFILE_ROWS]
    columns = list(dict.fromkeys(column for column, _ in keys))
    keys.sort(key=lambda key: columns.index(key[0]))
    # Rows with the label -1 form one extra group, which is not displayed.
    labels = np.where(labels < 0, clustering.n_clusters, labels)
    traits = _compute_column_traits(clustering, prepared, labels, set(columns))
    count = min(clustering.n_clusters, MAX_DISPLAYED_CLUSTERS)
    grid = [[traits[label, *key] for label in range(count)] for key in keys]
    sizes = np.array([cluster.size for cluster in clustering.clusters])
    if clustering.tree.statistics is None:  # The means are those of the sampled rows.
        sizes = np.bincount(labels, minlength=count)
    is_small = sizes[:count] < MIN_GROUP_ROWS
    return format_profile(grid, is_small)


def _drop_complements(shares: dict[tuple[str, str | None], float]) -> list[tuple[str, str | None]]:
    """Return the (column, level) keys, without the commoner of two levels that sum to 1."""
    level_keys = defaultdict(list)
    for column, level in shares:
        if level is not None:
            level_keys[column].append((column, level))
    complements = {
        max(keys, key=shares.__getitem__)
        for keys in level_keys.values()
        if len(keys) == 2 and np.isclose(sum(shares[key] for key in keys), 1)
    }
    return [key for key in shares if key not in complements]


def format_profile(grid: list[list[Trait]], is_small: Mask) -> Profile:
    """Format titles × clusters. The cells of the clusters marked in ``is_small`` are empty."""
    count = len(is_small)
    effects = np.array([[trait.effect for trait in row] for row in grid]).reshape(-1, count)
    overall, values = [], []
    for row in grid:
        public = [trait for trait in row if not is_small[trait.cluster]]
        spec = choose_trait_format(public or row)
        overall.append(format(row[0].overall, spec))
        texts = {trait.cluster: _format_value(trait, spec) for trait in public}
        values.append([texts.get(label, "") for label in range(count)])
    return Profile([row[0].title for row in grid], overall, values, np.where(is_small, 0, effects))


def _format_value(trait: Trait, spec: str) -> str:
    return "missing" if trait.value is None else format(trait.value, spec)


def _compute_column_traits(
    clustering: Clustering, prepared: PreparedTable, labels: Ints, columns: set[str]
) -> dict[tuple[int, str, str | None], Trait]:
    """Key by (label, column, level). `Clustering.traits` has only each cluster's top columns."""
    if not columns:
        return {}
    if statistics := clustering.tree.statistics:
        totals = statistics.aggregate(clustering.leaf_labels, clustering.n_clusters)
        profile = profiles.Profile.from_statistics(totals)
        return {
            (label, measure.column, measure.level): profile.get_trait(label, index)
            for index, measure in enumerate(profile.measures)
            if measure.column in columns
            for label in range(min(clustering.n_clusters, MAX_DISPLAYED_CLUSTERS))
        }
    # A version 1 file has no statistics, so the sampled rows are profiled.
    dataset = prepared.dataset
    titles = dataset.names[: dataset.n_numbers]
    titles = [*titles, *(category.title for category in dataset.categories)]
    indices = np.flatnonzero([title in columns for title in titles])
    traits = compute_traits(dataset, indices, labels, clustering.n_clusters + 1)
    return {(trait.cluster, trait.column, trait.level): trait for trait in traits}


def _get_public_traits(clustering: Clustering) -> list[list[Trait]]:
    """Return the displayed clusters' leading traits, without small clusters and rare levels."""
    traits = (
        trait
        for trait in clustering.traits
        if clustering.clusters[trait.cluster].size >= MIN_GROUP_ROWS
        and not _is_rare_level(trait, clustering)
    )
    return get_leading_traits(traits, clustering.n_clusters)[:MAX_DISPLAYED_CLUSTERS]


def _is_rare_level(trait: Trait, clustering: Clustering) -> bool:
    row_count = round(trait.overall * clustering.selection.n_rows)
    return trait.level is not None and row_count < MIN_GROUP_ROWS
