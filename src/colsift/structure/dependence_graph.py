"""Find the connected components of the graph whose edges are significant dependences."""

from math import exp, log, sqrt

import numpy as np

from colsift.numerics.g_test import BIN_COUNT, GRIDS, compute_binned_dependence
from colsift.numerics.products import compute_inner_products
from colsift.numerics.significance import (
    FALSE_POSITIVE_RATE,
    compute_critical_value,
    compute_z_score,
)
from colsift.preprocessing.dataset import Dataset
from colsift.utils.arrays import Floats, Ints, Mask

#: Maximum number of features with a significant shared signal that become nodes of the graph.
_MAX_SIGNIFICANT_FEATURES = 16_384
#: Number of further features, the next best by shared signal, that are also searched for edges.
_EXTRA_FEATURE_COUNT = 1024
#: Minimum ratio of a dense subgraph's log-likelihood ratio to the log of the number of such
#: subgraphs. Pure noise reaches 1.4.
_MIN_EVIDENCE_RATIO = 1.8
#: Minimum z-score of a feature's total edge weight for membership of a dense subgraph.
_MIN_MEMBER_Z_SCORE = 3.5
#: A component of up to this many features may belong to a larger, weakly correlated set.
_MAX_FRAGMENT_SIZE = 4
#: Maximum number of numeric variables for the pairwise G-test, and the rows that it uses.
_MAX_G_TEST_VARIABLES = 128
_MAX_G_TEST_ROWS = 2500


def find_dependent_groups(dataset: Dataset, shared_signal: Floats) -> list[Ints]:
    """Return the variables of each component with at least two, the largest component first.

    ``shared_signal`` comes from `compute_shared_signal`. Each group is in descending order of it.
    """
    group_ids = np.arange(dataset.n_variables)
    feature_order = np.argsort(-shared_signal, kind="stable")
    significant_count = int((shared_signal > compute_critical_value(len(shared_signal))).sum())
    feature_sets = _find_correlated_sets(dataset, feature_order, significant_count)
    is_unassigned = np.ones(len(shared_signal), dtype=bool)
    for feature_set in feature_sets:
        is_unassigned[feature_set] = len(feature_set) <= _MAX_FRAGMENT_SIZE
    feature_sets += _find_dense_subgraph(dataset, feature_order[is_unassigned[feature_order]])
    for feature_set in feature_sets:
        _merge_groups(group_ids, dataset.feature_variables[feature_set])
    if dataset.n_numbers <= _MAX_G_TEST_VARIABLES:
        _merge_nonlinear_pairs(dataset, group_ids)
    order = dataset.feature_variables[feature_order]
    order = order[np.sort(np.unique(order, return_index=True)[1])]
    order = order[np.bincount(group_ids)[group_ids[order]] > 1]
    distinct_ids = dict.fromkeys(group_ids[order].tolist())
    groups = [order[group_ids[order] == group_id] for group_id in distinct_ids]
    return sorted(groups, key=len, reverse=True)


def _merge_groups(group_ids: Ints, members: Ints) -> None:
    """Give all groups that contain any of ``members`` the lowest of their ids, in place."""
    is_merged = np.zeros(len(group_ids), dtype=bool)
    is_merged[group_ids[members]] = True
    group_ids[is_merged[group_ids]] = is_merged.argmax()


def _merge_nonlinear_pairs(dataset: Dataset, group_ids: Ints) -> None:
    """Merge the groups of numeric variables that a G-test on quantile bins finds dependent."""
    numeric = np.arange(dataset.n_numbers)
    if len(np.unique(group_ids[numeric])) < 2:
        return
    quantiles = dataset.get_ranks(numeric)[:, :_MAX_G_TEST_ROWS] / 12**0.5 + 0.5
    bins = np.clip(quantiles * BIN_COUNT + 1e-3, 0, BIN_COUNT - 1).astype(np.intp)
    bins[dataset.get_missing_mask(numeric)[:, :_MAX_G_TEST_ROWS]] = BIN_COUNT
    min_z_score = compute_critical_value(len(numeric) * (len(numeric) - 1) / 2 * len(GRIDS) / 2)
    for variable in numeric.tolist():
        if len(candidates := np.flatnonzero(group_ids[:variable] != group_ids[variable])):
            z_scores = compute_binned_dependence(bins[variable], bins[candidates])
            _merge_groups(group_ids, np.append(candidates[z_scores > min_z_score], variable))


def _find_correlated_sets(
    dataset: Dataset, feature_order: Ints, significant_count: int
) -> list[Ints]:
    """Return the features of each connected component of significant correlations.

    The first ``significant_count`` of ``feature_order`` have a significant shared signal. Those of
    them that have no significant edge form one more set.
    """
    significant_count = min(significant_count, _MAX_SIGNIFICANT_FEATURES)
    nodes = feature_order[: significant_count + _EXTRA_FEATURE_COUNT]
    threshold = _compute_edge_threshold(dataset.n_features)
    roots = _label_components(dataset.get_normal_scores(nodes), threshold)
    sizes = np.bincount(roots)
    components = [nodes[roots == root] for root in np.flatnonzero(sizes > 1)]
    isolated = nodes[:significant_count][sizes[roots[:significant_count]] == 1]
    return [*components, isolated] if len(isolated) > 1 else components


def _find_dense_subgraph(dataset: Dataset, candidates: Ints) -> list[Ints]:
    """Return at most one set of features whose weak correlations are jointly significant.

    Greedy peeling removes the fifth of the nodes with the lowest total edge weight at each step.
    ``candidates`` is in descending order of shared signal.
    """
    nodes = candidates[:_EXTRA_FEATURE_COUNT]
    scores = dataset.get_normal_scores(nodes)
    r, skewness = compute_inner_products(scores, scores) / dataset.n_rows, _compute_skewness(scores)
    weights = _compute_likelihood_ratios(r, skewness, skewness, dataset.n_rows)
    # The cap prevents one strong edge from making a whole set significant.
    weights = np.minimum(weights, _compute_edge_threshold(dataset.n_features))
    np.fill_diagonal(weights, 0)
    best_ratio, members = _MIN_EVIDENCE_RATIO, nodes[:0]
    while (size := len(nodes)) >= 4:
        degrees = weights.sum(axis=1)
        if size <= dataset.n_rows / 3:
            mean_weight = max(float(degrees.sum() / (size * (size - 1))), 1)
            evidence = size * (size - 1) / 4 * (mean_weight - 1 - log(mean_weight))
            penalty = size * (1 + log(dataset.n_features / size)) - log(FALSE_POSITIVE_RATE)
            if evidence / penalty > best_ratio:
                best_ratio = evidence / penalty
                z_scores = compute_z_score(degrees, size - 1, 2 * (size - 1))
                members = nodes[z_scores > _MIN_MEMBER_Z_SCORE]
        retained = np.argsort(-degrees, kind="stable")[: size * 4 // 5]
        nodes, weights = nodes[retained], weights[retained].take(retained, axis=1)
    return [members] if len(members) > 1 else []


def _compute_edge_threshold(feature_count: int) -> float:
    """Return the Bonferroni bound on the likelihood-ratio statistic of a pair of features."""
    return compute_critical_value(feature_count * (feature_count - 1)) ** 2


def _compute_skewness(scores: Floats) -> Floats:
    """Return the absolute skewness of standardised features × rows."""
    skewness: Floats = np.abs(np.einsum("ij,ij,ij->i", scores, scores, scores)) / scores.shape[1]
    return skewness


def _compute_likelihood_ratios(
    r: Floats, left_skewness: Floats, right_skewness: Floats, row_count: int
) -> Floats:
    """Return the likelihood-ratio statistic of each correlation ``r`` between normal scores."""
    # Bernstein's correction: chance overlaps of sparse columns give r a heavy tail.
    r_squared = r * r / (1 + np.abs(r) * np.outer(left_skewness / 3, right_skewness))
    ratios: Floats = np.log(np.maximum(1 - r_squared, 1e-6)) * -max(row_count - 2.5, 0)
    return ratios


def _label_components(scores: Floats, threshold: float) -> Ints:
    """Label each feature with the lowest index in its connected component.

    Two features are adjacent if their likelihood-ratio statistic exceeds ``threshold``.
    """
    (node_count, row_count), skewness = scores.shape, _compute_skewness(scores)
    # Skewness only lowers the statistic, so a smaller correlation cannot be an edge.
    min_correlation = sqrt(1 - exp(-threshold / max(row_count - 2.5, 1e-9)))
    roots = np.arange(node_count)

    def find_edges(left: Ints, right: Ints | slice) -> tuple[Ints, Mask]:
        """Return the right nodes that may have an edge, and the adjacency of left × those."""
        r = compute_inner_products(scores[left] / row_count, scores[right])
        positions = np.flatnonzero(np.abs(r).max(axis=0, initial=0) > min_correlation)
        targets = np.arange(node_count)[right][positions]
        ratios = _compute_likelihood_ratios(
            r.take(positions, axis=1), skewness[left], skewness[targets], row_count
        )
        return targets, ratios > threshold

    # Most tables have one giant component, with root 0, whose internal edges can be skipped.
    start, block_size = 0, 8
    while start < node_count and roots.any():
        block = np.arange(start, min(start + block_size, node_count))
        inside, outside = block[roots[block] == 0], block[roots[block] > 0]
        if len(inside):
            targets, adjacency = find_edges(inside, start + np.flatnonzero(roots[start:]))
            _merge_groups(roots, np.append(targets[adjacency.any(axis=0)], 0))
        if len(outside):
            targets, adjacency = find_edges(outside, slice(start, None))
            is_bridge = adjacency & (roots[outside, None] != roots[targets])
            for index in np.flatnonzero(is_bridge.any(axis=1)):
                _merge_groups(roots, np.append(targets[adjacency[index]], outside[index]))
        start, block_size = start + block_size, min(4 * block_size, 256)
    return roots
