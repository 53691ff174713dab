"""Cluster probabilities: each split divides a row's probability among the nodes below it."""

from dataclasses import replace

import numpy as np

from colsift.clustering.calibration import Border, Task, calibrate_scorers
from colsift.clustering.sample import Sample
from colsift.tree.model import Merge
from colsift.tree.router import Router, Split, Stage
from colsift.utils.arrays import Floats, Ints

#: A split skips the rows that reach it with a lower probability.
_MIN_PROBABILITY = 1e-6
#: The relative margin by which a row's label exceeds every other cluster. It survives float32.
_LABEL_MARGIN = 1e-6


def calibrate_stage(
    stage: Stage, sample: Sample, labels: Ints, node_leaves: Ints, merges: list[Merge]
) -> Stage:
    """Calibrate a newly grown stage. ``labels`` are the root scorer's, for the sample's rows."""
    root, *leaf_splits = stage.splits
    tasks = [Task(root.scorer, np.arange(sample.row_count))]
    for parents, scorer in leaf_splits:
        borders = _find_borders(node_leaves[scorer.clusters].tolist(), merges)
        tasks.append(Task(scorer, np.flatnonzero(labels == parents[0]), borders))
    pairs = zip(stage.splits, calibrate_scorers(sample, tasks), strict=True)
    return replace(stage, splits=tuple(Split(split.parents, scorer) for split, scorer in pairs))


def _find_borders(leaves: list[int], merges: list[Merge]) -> list[Border]:
    """Return the two sides of each merge among ``leaves``, as indices into that list."""
    members, borders = {leaf: [index] for index, leaf in enumerate(leaves)}, []
    for first, second in merges:
        if first in members and second in members:
            borders.append((members[first], members[second]))
            joined = members[first] + members[second]
            members |= {leaves[index]: joined for index in joined}
    return borders


def count_slots(router: Router, cluster_count: int) -> int:
    """Count the rows of the probability matrix: the clusters, and then each split."""
    return cluster_count + sum(len(stage.splits) for stage in router.stages)


def divide_probabilities(
    router: Router, stage_index: int, features: Floats, probabilities: Floats
) -> Ints | None:
    """Apply one stage to the slots × rows ``probabilities``, in place; see `count_slots`.

    The root split needs no probability in its slot, since every row reaches it. If the stage has
    that split, return the node that it gives each row.
    """
    root_nodes = None
    splits = [split for stage in router.stages for split in stage.splits]
    first_slot, node_slots = len(probabilities) - len(splits), np.array(router.node_labels)
    for slot, split in enumerate(splits, first_slot):
        node_slots[list(split.parents)] = slot
    first_slot += sum(len(stage.splits) for stage in router.stages[:stage_index])
    for slot, (parents, scorer) in enumerate(router.stages[stage_index].splits, first_slot):
        rows = np.flatnonzero(probabilities[slot] > _MIN_PROBABILITY) if parents else slice(None)
        nodes, odds = scorer.compute_odds(features[:, rows])
        if not parents:
            root_nodes = scorer.label_from_odds(features, nodes, odds)
        targets = node_slots[nodes]
        if len(distinct := np.unique(targets)) < len(targets):
            # A stage's first split has fitted clusters, whose odds add up. The leaves of the later
            # ones are slices, and are calibrated on the best leaf of each side of a border.
            combine = np.add if slot == first_slot else np.maximum
            odds = np.array([combine.reduce(odds[targets == target]) for target in distinct])
            targets = distinct
        odds *= (probabilities[slot, rows] if parents else 1) / odds.sum(axis=0)
        for target, shares in zip(targets, odds, strict=True):
            probabilities[target, rows] += shares
    return root_nodes


def align_with_labels(probabilities: Floats, labels: Ints, shares: Floats) -> Floats:
    """Return rows × clusters whose argmax is ``labels``. The clusters × rows input is overwritten.

    Near a border, a sum or a product of probabilities may favour another cluster than the label.
    The two are then levelled. A row with the label -1 gets ``shares``.
    """
    own = probabilities.take(np.maximum(labels, 0) * len(labels) + np.arange(len(labels)))
    is_close = probabilities > (1 - _LABEL_MARGIN) * own
    rows = np.flatnonzero(is_close.sum(axis=0, dtype=np.int16) > 1)
    levelled = (own[rows] + probabilities[:, rows].max(axis=0)) / 2
    probabilities[:, rows] = np.minimum(probabilities[:, rows], (1 - _LABEL_MARGIN) * levelled)
    probabilities[labels[rows], rows] = levelled
    aligned = probabilities.astype(np.float64)
    aligned[:, np.flatnonzero(labels < 0)] = shares[:, None]
    aligned *= 1 / aligned.sum(axis=0)
    return aligned.T
