"""The nested scorers that assign a row to a node, and the table that maps nodes to labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from colsift.clustering.scorer import Scorer
from colsift.monitoring.outliers import OutlierModel
from colsift.monitoring.rows import find_unusable_rows
from colsift.monitoring.statistics import Baseline
from colsift.preprocessing.encoder import EncodedBlock
from colsift.preprocessing.encoding import Encoding
from colsift.utils.arrays import Floats, Ints

#: A narrow type, since every row's index is compared with every component's.
type _SplitIndices = NDArray[np.int16]


class Split(NamedTuple):
    """Moves the rows at the nodes ``parents`` to the nodes that ``scorer`` returns."""

    #: Empty for the root split, which takes every row.
    parents: tuple[int, ...]
    scorer: Scorer


@dataclass(frozen=True, eq=False)
class _Layer:
    """Splits that take disjoint rows. One matrix product scores the prototypes of them all."""

    #: If there are several, each scorer `Scorer.has_prototypes`.
    splits: list[Split]

    def can_append(self, split: Split) -> bool:
        nodes = {
            node
            for parents, scorer in self.splits
            for node in (*parents, *scorer.clusters.tolist())
        }
        has_prototypes = self.splits[0].scorer.has_prototypes and split.scorer.has_prototypes
        return has_prototypes and nodes.isdisjoint(split.parents)

    def route(self, features: Floats, nodes: Ints) -> None:
        """Move the rows at the splits' parents, in place."""
        row_splits = self._node_splits.take(nodes + 1, mode="clip")
        rows = np.flatnonzero(row_splits >= 0)
        if 2 * len(rows) > len(nodes):  # scoring the other rows too costs less than a copy
            nodes[rows] = self._label_rows(features, np.maximum(row_splits, 0))[rows]
        elif len(rows):
            nodes[rows] = self._label_rows(features.take(rows, axis=1), row_splits[rows])

    def _label_rows(self, features: Floats, row_splits: _SplitIndices) -> Ints:
        if len(self.splits) == 1:
            return self.splits[0].scorer(features)
        return self._joint_scorer.label_rows(features, self._component_splits != row_splits)

    @cached_property
    def _joint_scorer(self) -> Scorer:
        return Scorer.concatenate_prototypes([split.scorer for split in self.splits])

    @cached_property
    def _component_splits(self) -> _SplitIndices:
        """One column, with the index of each component's split."""
        sizes = [len(split.scorer.clusters) for split in self.splits]
        return np.repeat(np.arange(len(sizes), dtype=np.int16), sizes)[:, None]

    @cached_property
    def _node_splits(self) -> _SplitIndices:
        """The split of each node from -1, or else -1. The last entry serves all higher nodes."""
        indices = np.full(max(max(split.parents) for split in self.splits) + 3, -1, np.int16)
        for index, split in enumerate(self.splits):
            indices[np.add(split.parents, 1)] = index
        return indices


@dataclass(frozen=True)
class Stage:
    """Consecutive splits whose scorers take the features of one encoding."""

    encoding: Encoding
    splits: tuple[Split, ...]
    #: Both describe the fitted rows that reached this stage. None in a version 1 file.
    outlier_model: OutlierModel | None = None
    baseline: Baseline | None = None

    def route(self, features: Floats, nodes: Ints | None = None) -> Ints:
        """Return the node of each row of features × rows, starting from ``nodes`` or the root."""
        nodes = self.splits[0].scorer(features) if nodes is None else nodes.copy()
        for layer in self._layers:
            layer.route(features, nodes)
        return nodes

    @cached_property
    def _layers(self) -> list[_Layer]:
        """The splits below the root."""
        layers = list[_Layer]()
        for split in self.splits:
            if layers and layers[-1].can_append(split):
                layers[-1].splits.append(split)
            elif split.parents:
                layers.append(_Layer([split]))
        return layers

    def route_block(self, block: EncodedBlock, root_nodes: Ints | None = None) -> Ints:
        """Route a block through the first stage. A row without a usable cell gets -1.

        ``root_nodes`` is the result of the root split, if the caller already has it.
        """
        nodes = self.route(block.features, root_nodes)
        nodes[find_unusable_rows(block, self.encoding)] = -1
        return nodes


@dataclass(frozen=True)
class Router:
    """Applies every split in order, and then looks up the label of each row's node."""

    #: The first has the clustering's encoding. Each `Clustering.split_cluster` appends one.
    stages: tuple[Stage, ...]
    #: The label of each node, or -1 for a node at which no row ends.
    node_labels: tuple[int, ...]

    @classmethod
    def from_scorer(cls, encoding: Encoding, scorer: Scorer) -> Self:
        """Return the router whose labels are those of ``scorer``."""
        root = Stage(encoding, (Split((), scorer),))
        return cls((root,), tuple(range(scorer.clusters.max() + 1)))

    @property
    def root_scorer(self) -> Scorer:
        return self.stages[0].splits[0].scorer

    def add_baseline(self, sample: EncodedBlock) -> Self:
        """Give the last, newly grown stage the statistics of a random sample of its rows."""
        *earlier, stage = self.stages
        model = stage.outlier_model
        baseline = model and Baseline.from_sample(sample, stage.encoding, model)
        return replace(self, stages=(*earlier, replace(stage, baseline=baseline)))

    def get_labels(self, nodes: Ints) -> Ints:
        return map_labels(self.node_labels, nodes)

    def relabel(self, new_labels: Ints | tuple[int, ...]) -> Self:
        """Replace each label by ``new_labels[label]``, and drop the splits that change no label."""
        labels = map_labels(new_labels, np.array(self.node_labels))
        # For each node: its label, or a negative code of the retained split that takes its rows.
        destinations, stages = labels.copy(), list[Stage]()
        retained = list[tuple[int, int, Scorer]]()
        for stage_index, stage in reversed(list(enumerate(self.stages))):
            for parents, scorer in reversed(stage.splits):
                reached = np.unique(destinations[scorer.clusters])
                if parents and len(reached) == 1:
                    destinations[list(parents)], destinations[scorer.clusters] = reached[0], -1
                else:
                    code = destinations[list(parents)] = -2 - len(retained)
                    retained.append((stage_index, code, scorer))
        for stage_index, stage in enumerate(self.stages):
            splits = tuple(
                Split(tuple(np.flatnonzero(destinations == code).tolist()), scorer)
                for index, code, scorer in reversed(retained)
                if index == stage_index
            )
            if splits:
                stages.append(replace(stage, splits=splits))
        return type(self)(tuple(stages), tuple(np.maximum(destinations, -1).tolist()))


def map_labels(new_labels: Ints | tuple[int, ...], labels: Ints) -> Ints:
    """Return ``new_labels[labels]``, in which the label -1 stays -1."""
    mapped: Ints = np.append(new_labels, -1)[labels]
    return mapped
