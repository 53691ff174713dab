"""Grow the tree of a fit, label every row, and correct the fit with what the whole table shows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from colsift.clustering.candidates import Constraints
from colsift.clustering.fitting import Fit, make_unmet_size_error
from colsift.clustering.misfits import MisfitCollector, Misfits
from colsift.clustering.rare import add_rare_clusters, build_collector
from colsift.clustering.sample import Sample
from colsift.clustering.scorer import Scorer
from colsift.clustering.size_floor import enlarge_clusters
from colsift.tree.growth import grow_tree
from colsift.tree.labelling import RowSource, scan_rows
from colsift.tree.model import ClusterTree
from colsift.tree.statistics import Summariser
from colsift.tree.suggestions import suggest_levels
from colsift.utils.arrays import Floats, Ints

#: The most passes over the table that try to meet both a cluster count and a minimum size.
_MAX_PASS_COUNT = 6
#: A share that is below the minimum only by this rounding error meets it.
_SHARE_TOLERANCE = 1e-12


class FittedTree(NamedTuple):
    """The result of one pass over the table."""

    fit: Fit
    tree: ClusterTree
    #: The leaf of each row of the table.
    row_leaves: Ints
    #: Both are None unless the pass collected the rows that fit badly.
    collector: MisfitCollector | None
    misfits: Misfits | None

    @property
    def leaf_labels(self) -> Ints:
        """Each leaf's cluster at the default level, in no particular numbering."""
        return self.tree.cut(self.tree.suggested_counts[0])

    @property
    def leaf_weights(self) -> Floats:
        return self.tree.get_statistics().weights

    def compute_cluster_shares(self) -> Floats:
        """Return the share of the table's weight in each cluster of the fit's scorer."""
        weights = np.bincount(self.leaf_labels, self.leaf_weights)
        labels = self.tree.router.relabel(self.leaf_labels).node_labels[: len(weights)]
        shares: Floats = weights[list(labels)] / weights.sum()
        return shares


def fit_tree_with_count(fit: Fit, source: RowSource, constraints: Constraints) -> FittedTree:
    """Label every row, and keep the number of clusters: a small one is enlarged, not dropped.

    A cluster that is large enough in the sample may fall short in the whole table. It then gets
    that much more of the sample, which costs another pass.
    """
    features, row_count = fit.sample.features.T, fit.sample.row_count
    min_share = constraints.min_share or 0
    min_rows = Constraints(min_share=min_share).get_min_rows(row_count)
    min_sizes = np.full(fit.scorer.clusters.max() + 1, min_rows)
    for _ in range(_MAX_PASS_COUNT):
        scorer = enlarge_clusters(fit.scorer, features, min_sizes)
        fitted = _grow_and_label(replace(fit, scorer=scorer), source, None)
        shares = fitted.compute_cluster_shares()
        if shares.min() >= min_share - _SHARE_TOLERANCE:
            return fitted
        if len(shares) < len(min_sizes):
            break
        deficits = np.ceil(row_count * (min_share - _SHARE_TOLERANCE - shares)).astype(np.intp)
        min_sizes = np.maximum(np.bincount(scorer(features)) + deficits, 1)
    raise make_unmet_size_error(constraints)


def fit_tree(fit: Fit, source: RowSource, min_share: float | None, seeks_rare: bool) -> FittedTree:
    """Label every row. Adding rare clusters costs a second pass, and so does dropping a small one.

    A cluster that was large enough in the sample may fall short of ``min_share`` in the whole
    table. It is then dropped, and its rows go to the other clusters.
    """
    fitted = _grow_and_label(fit, source, min_share, collects_misfits=seeks_rare)
    if fitted.collector and fitted.misfits:
        total_weight = float(fitted.leaf_weights.sum())
        if extended := add_rare_clusters(
            fitted.fit, fitted.collector, fitted.misfits, total_weight, min_share or 0
        ):
            fitted = _grow_and_label(extended, source, min_share)
    while min_share and (scorer := _drop_small_cluster(fitted, min_share)) is not None:
        fitted = _grow_and_label(replace(fitted.fit, scorer=scorer), source, min_share)
    return fitted


def keep_filled_clusters(scorer: Scorer, sample: Sample) -> Scorer:
    """Drop the clusters that no row of ``sample`` goes to, and number the rest consecutively."""
    return _keep_clusters(scorer, np.unique(scorer(sample.features.T)))


def _grow_and_label(
    fit: Fit, source: RowSource, min_share: float | None, collects_misfits: bool = False
) -> FittedTree:
    sample, summariser = fit.sample, Summariser.from_dataset(fit.dataset, fit.variables)
    fit = replace(fit, scorer=keep_filled_clusters(fit.scorer, sample))
    min_rows = Constraints(min_share=min_share).get_min_rows(sample.row_count)
    suggestions = suggest_levels(fit.ranking, fit.scorer(sample.features.T), min_rows)
    tree = grow_tree(sample, summariser.encoding, fit.scorer, sample.has_structure, suggestions)
    collector = None
    if collects_misfits and fit.is_sampled:
        leaves = tree.router.get_labels(tree.router.stages[0].route(sample.features.T))
        collector = build_collector(fit, leaves, summariser.encoding)
    tree, row_leaves, misfits = scan_rows(tree, source, summariser, collector)
    return FittedTree(fit, tree, row_leaves, collector, misfits)


def _drop_small_cluster(fitted: FittedTree, min_share: float) -> Scorer | None:
    """Return the scorer without the smallest cluster, or None if that holds ``min_share``."""
    shares = fitted.compute_cluster_shares()
    if shares.min() >= min_share - _SHARE_TOLERANCE:
        return None
    return _keep_clusters(fitted.fit.scorer, np.delete(np.arange(len(shares)), shares.argmin()))


def _keep_clusters(scorer: Scorer, clusters: Ints) -> Scorer:
    new_labels = np.full(scorer.clusters.max() + 1, -1)
    new_labels[clusters] = np.arange(len(clusters))
    return scorer.renumber(new_labels)
