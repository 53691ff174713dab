"""The passes over a table that route its rows, and that sum them by leaf."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np

from colsift.clustering.misfits import MisfitCollector, Misfits
from colsift.io.table import Table
from colsift.monitoring.rows import choose_random_rows, concatenate_blocks, take_rows
from colsift.preprocessing.encoder import BlockList, EncodedBlock
from colsift.results.selection import Selection
from colsift.tree.model import ClusterTree
from colsift.tree.router import Router, Stage
from colsift.tree.statistics import GroupStatistics, Summariser, normalise_weights
from colsift.utils.arrays import Floats, Ints

#: The most blocks whose misfits are held unmerged.
_MAX_PENDING_MISFITS = 24


class RowSource(NamedTuple):
    """A table, with the selection that finds and encodes its columns."""

    selection: Selection
    table: Table
    #: As in `Clustering.predict`.
    batch: Any = None
    #: The weight of each row. None if all are equal.
    weights: Floats | None = None


@dataclass(frozen=True)
class _LeafSummary:
    leaves: tuple[Ints, ...]
    statistics: GroupStatistics
    #: Those of several blocks are merged at once, since each merge copies all retained rows.
    misfits: tuple[Misfits, ...]
    #: The randomly sampled rows of each block.
    samples: tuple[EncodedBlock, ...]

    def merge(self, other: Self) -> Self:
        misfits = self.misfits + other.misfits
        if len(misfits) > _MAX_PENDING_MISFITS:
            misfits = (Misfits.merge(*misfits),)
        return type(self)(
            self.leaves + other.leaves,
            self.statistics.merge(other.statistics),
            misfits,
            self.samples + other.samples,
        )


def route_table(source: RowSource, router: Router, nodes: Ints | None = None) -> Ints:
    """Return each row's label, in one pass for each stage.

    ``nodes`` is the result of the first stage, if the caller already has it.
    """
    for stage in router.stages[nodes is not None :]:
        # A later stage was fitted on one cluster, so the other rows need not resemble its own.
        blocks = source.selection.fold_encoded(
            source.table,
            stage.encoding,
            source.batch,
            partial(_route_block, stage, nodes),
            validate=nodes is None,
        )
        nodes = np.concatenate(blocks.items)
    assert nodes is not None
    return router.get_labels(nodes)


def add_statistics(
    tree: ClusterTree, source: RowSource, summariser: Summariser
) -> tuple[ClusterTree, Ints]:
    """Return a newly grown tree with the statistics of all rows, and each row's leaf."""
    return scan_rows(tree, source, summariser, collector=None)[:2]


def scan_rows(
    tree: ClusterTree, source: RowSource, summariser: Summariser, collector: MisfitCollector | None
) -> tuple[ClusterTree, Ints, Misfits | None]:
    """Like `add_statistics`, and in the same pass collect the rows that fit badly."""
    weights = normalise_weights(source.weights, source.table.n_rows)
    rows = choose_random_rows(source.table.n_rows, summariser.encoding)
    summarise = partial(_route_and_summarise, tree.router, summariser, collector, weights, rows)
    summary = source.selection.fold_encoded(
        source.table, summariser.encoding, source.batch, summarise
    )
    statistics = summary.statistics.prepare_for_storage(tree.cut(tree.suggested_counts[0]))
    router = tree.router.add_baseline(concatenate_blocks(summary.samples))
    tree = replace(tree, router=router, statistics=statistics)
    misfits = Misfits.merge(*summary.misfits) if collector else None
    return tree, np.concatenate(summary.leaves), misfits


def summarise_leaves(
    source: RowSource, summarisers: Iterable[Summariser], leaves: Ints, leaf_count: int
) -> GroupStatistics:
    """Return the statistics of rows whose leaves are known, in one pass for each encoding."""
    weights = normalise_weights(source.weights, source.table.n_rows)
    parts = (
        source.selection.fold_encoded(
            source.table,
            summariser.encoding,
            source.batch,
            partial(_summarise_block, summariser, leaves, leaf_count, weights),
            validate=False,
        )
        for summariser in summarisers
    )
    return reduce(GroupStatistics.append_measures, parts)


def _summarise_block(
    summariser: Summariser, leaves: Ints, leaf_count: int, weights: Floats, block: EncodedBlock
) -> GroupStatistics:
    return summariser.summarise(block, leaves[block.rows], leaf_count, weights[block.rows])


def _route_block(stage: Stage, nodes: Ints | None, block: EncodedBlock) -> BlockList[Ints]:
    if nodes is None:
        return BlockList((stage.route_block(block),))
    return BlockList((stage.route(block.features, nodes[block.rows]),))


def _route_and_summarise(
    router: Router,
    summariser: Summariser,
    collector: MisfitCollector | None,
    weights: Floats,
    sampled_rows: Ints,
    block: EncodedBlock,
) -> _LeafSummary:
    leaves = router.get_labels(router.stages[0].route_block(block))
    leaf_count, sample = max(router.node_labels) + 1, take_rows(block, sampled_rows)
    # The sums by leaf and the distances from the centroids both read whole rows.
    block = block._replace(features=np.asfortranarray(block.features))
    return _LeafSummary(
        (leaves,),
        summariser.summarise(block, leaves, leaf_count, weights[block.rows]),
        (collector.collect(block, leaves, weights[block.rows]),) if collector else (),
        (sample,),
    )
