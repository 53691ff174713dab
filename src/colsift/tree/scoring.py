"""The passes over a new table that label and score its rows, and that sample them for checks."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from colsift.monitoring.outliers import OutlierModel
from colsift.monitoring.rows import choose_random_rows, concatenate_blocks, take_rows
from colsift.preprocessing.encoder import BlockList, EncodedBlock
from colsift.preprocessing.encoding import Encoding, pack_scales
from colsift.preprocessing.scales import Scales
from colsift.tree.labelling import RowSource
from colsift.tree.probabilities import align_with_labels, count_slots, divide_probabilities
from colsift.tree.router import Router
from colsift.utils.arrays import Floats, Ints


class Prediction(NamedTuple):
    labels: Ints
    #: For each stage, a random sample of the rows that reach it, in its encoding.
    samples: list[EncodedBlock]
    #: Rows × clusters, with no columns unless they were requested.
    probabilities: Floats


def predict_rows(
    source: RowSource, router: Router, validate: bool, shares: Floats | None = None
) -> Prediction:
    """Label every row, in one pass for each stage. ``validate`` is as in `fold_encoded`.

    With ``shares``, the fraction of the fitted rows in each cluster, add the probabilities.
    """
    row_count, samples = source.table.n_rows, []
    nodes, probabilities = np.empty(0, np.intp), np.empty((0, 0))
    for index, stage in enumerate(router.stages):
        if index:
            rows = np.flatnonzero(np.isin(nodes, stage.splits[0].parents))
            rows = rows[choose_random_rows(len(rows), stage.encoding)]
        else:
            rows = choose_random_rows(row_count, stage.encoding)
        summarise = _StageScorer(router, index, shares, rows, nodes, probabilities)
        # A later stage was fitted on one cluster, so the other rows need not resemble its own.
        blocks = source.selection.fold_encoded(
            source.table, stage.encoding, source.batch, summarise, validate and not index
        )
        block_nodes, block_probabilities, block_samples = zip(*blocks.items, strict=True)
        nodes, probabilities = np.concatenate(block_nodes), np.concatenate(block_probabilities)
        samples.append(concatenate_blocks(block_samples))
    return Prediction(router.get_labels(nodes), samples, probabilities)


def compute_outlier_scores(source: RowSource, encoding: Encoding, model: OutlierModel) -> Floats:
    summarise = partial(_score_block, model, encoding, pack_scales(encoding.numbers))
    blocks = source.selection.fold_encoded(
        source.table, encoding, source.batch, summarise, validate=False
    )
    return np.concatenate(blocks.items)


@dataclass(frozen=True, eq=False)
class _StageScorer:
    """Applies one stage to a block. It can be pickled for a worker."""

    router: Router
    stage_index: int
    shares: Floats | None
    sampled_rows: Ints
    #: The results of any previous stage, for all rows. The probabilities are rows × slots.
    nodes: Ints
    probabilities: Floats

    def __call__(self, block: EncodedBlock) -> BlockList[tuple[Ints, Floats, EncodedBlock]]:
        if self.shares is None:
            nodes = self._route(block)
            probabilities: Floats = np.empty((len(nodes), 0))
        else:
            nodes, probabilities = self._route_with_probabilities(block, self.shares)
        return BlockList(((nodes, probabilities, take_rows(block, self.sampled_rows)),))

    def _route(self, block: EncodedBlock, root_nodes: Ints | None = None) -> Ints:
        stage = self.router.stages[self.stage_index]
        if self.stage_index:
            return stage.route(block.features, self.nodes[block.rows])
        return stage.route_block(block, root_nodes)

    def _route_with_probabilities(self, block: EncodedBlock, shares: Floats) -> tuple[Ints, Floats]:
        router, features = self.router, block.features
        if self.stage_index:
            slots = self.probabilities[block.rows].T.copy()
        else:
            slots = np.zeros((count_slots(router, len(shares)), features.shape[1]), np.float32)
        nodes = self._route(block, divide_probabilities(router, self.stage_index, features, slots))
        if self.stage_index < len(router.stages) - 1:
            return nodes, slots.T
        return nodes, align_with_labels(slots[: len(shares)], router.get_labels(nodes), shares)


def _score_block(
    model: OutlierModel, encoding: Encoding, scales: Scales, block: EncodedBlock
) -> BlockList[Floats]:
    return BlockList((model.score_rows(encoding, scales, block),))
