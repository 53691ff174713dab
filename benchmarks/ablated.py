"""Variants of ``structure`` with one component disabled, each as a context manager."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np

from colsift.numerics import neighbours, spectral
from colsift.preprocessing import scales
from colsift.selection.structure import alignment, size
from colsift.structure import analysis, dependence_graph, jitter, partitions, relevance, verdict
from colsift.structure.partitions import PartitionEnsemble
from colsift.utils.arrays import Floats, Ints

_search_greedily = alignment.search_greedily


def _search_without_overlap(
    scores: Floats, overlap: Floats, *arguments: Any
) -> alignment.SearchPath:
    return _search_greedily(scores, np.diag(overlap.diagonal()), *arguments)


def _get_z_scores(ensemble: PartitionEnsemble, feature_indices: Ints) -> Floats:
    return ensemble._dataset.get_z_scores(feature_indices)


def _build_unweighted_graph(nearest: Ints) -> Any:
    graph = neighbours.build_directed_graph(nearest, np.ones(nearest.shape, np.float32))
    return graph + graph.T


VARIANTS: dict[str, AbstractContextManager[Any]] = {
    "the whole method": nullcontext(),
    "skewed columns not on a log scale": patch.object(scales, "_MIN_LOG_SKEWNESS", np.inf),
    "links by correlation alone": patch.object(
        dependence_graph, "_merge_nonlinear_pairs", lambda *_: None
    ),
    "no search for faint groups": patch.object(
        dependence_graph, "_find_dense_subgraph", lambda *_: []
    ),
    "ties not spread for the gap test": patch.object(jitter, "_spread_ties", lambda z, _: z),
    "gaps rule no column out": patch.object(verdict, "_prune_group", lambda _, group, __: group),
    "unconfirmed columns weigh fully": patch.object(
        partitions, "compute_support_weights", lambda *_: 1
    ),
    "a graph on discrete tables too": patch.object(partitions, "is_discrete", lambda *_: False),
    "no ranks in the graph": patch.object(
        PartitionEnsemble, "_compute_robust_scores", _get_z_scores
    ),
    "no whitening": patch.object(partitions, "_WHITENING_EXPONENT", 0),
    "no growth for fine clusters": patch.object(size, "_MAX_CANDIDATE_COUNT", 1),
    "twice the neighbours": patch.object(
        spectral, "_MAX_NEIGHBOUR_COUNT", 2 * spectral._MAX_NEIGHBOUR_COUNT
    ),
    "edges ignore shared neighbours": patch.object(
        spectral, "build_shared_neighbour_graph", _build_unweighted_graph
    ),
    "clusters that gaps part add no weight": patch.object(analysis, "_GAP_PARTITION_WEIGHT", 0),
    "small clusters weigh fully": patch.object(relevance, "_CLUSTER_SIZE_EXPONENT", 0.0),
    "the search ignores overlap": patch.object(
        alignment, "search_greedily", _search_without_overlap
    ),
    "no ridge in the alignment": patch.multiple(
        alignment, _SEARCH_RIDGE=0, SIZE_RIDGE=0, DISCRETE_SIZE_RIDGE=0
    ),
}
