"""Choose the levels to suggest beside the fitted one, from the candidates that the engine ranked.

Each promising candidate is made nested with the levels chosen so far. The next level is the one
that most raises the expected NMI between the best level and the true partition, which is taken to
be one of the candidates.
"""

from collections.abc import Iterator

import numpy as np

from colsift.clustering.ranking import Ranking
from colsift.numerics.agreement import compute_contingency
from colsift.numerics.kmeans import make_consecutive
from colsift.tree.model import MAX_SUGGESTED_LEVELS
from colsift.utils.arrays import Floats, Ints

#: The number of candidates that stand for the true partition, and of those that propose levels.
_TARGET_COUNT = 40
_PROPOSER_COUNT = 15
#: In an intersection, a part is dropped if it has under this share both of the cluster that it
#: divides and of the candidate's cluster that it comes from.
_MIN_PART_SHARE = 0.3
#: A level's NMI with each other suggested level is at most this, so that it is no mere variation.
_MAX_SIMILARITY = 0.9
#: A level needs at least this expected gain in NMI.
_MIN_EXPECTED_GAIN = 1e-5


def suggest_levels(ranking: Ranking | None, labels: Ints, min_rows: int) -> list[Ints]:
    """Return partitions, best first, that are nested with ``labels`` and with each other."""
    if ranking is None:
        return []
    indices, target_weights = _choose_representatives(ranking.probabilities, ranking.agreements)
    targets = [ranking.candidates[index].labels for index in indices]
    compare = _NmiCalculator(np.array(targets))
    levels, best_nmi = [labels], compare(labels)
    while len(levels) < MAX_SUGGESTED_LEVELS:
        counts = {level.max() for level in levels} | {0}
        compare_with_levels = _NmiCalculator(np.array(levels))
        proposals = [
            proposal
            for target in targets[:_PROPOSER_COUNT]
            for proposal in _propose_levels(target, levels, min_rows)
            if proposal.max() not in counts
            and compare_with_levels(proposal).max() <= _MAX_SIMILARITY
        ]
        if not proposals:
            break
        improved = np.maximum([compare(proposal) for proposal in proposals], best_nmi)
        gains = ((improved - best_nmi) @ target_weights).astype(np.float32)
        if gains.max() < _MIN_EXPECTED_GAIN:
            break
        levels.append(proposals[gains.argmax()])
        best_nmi = improved[gains.argmax()]
    return levels[1:]


def _choose_representatives(weights: Floats, agreements: Floats) -> tuple[list[int], Floats]:
    """Choose candidates greedily to cover all. Each gets the weight of those nearest to it."""
    chosen, coverage = list[int](), np.zeros(len(weights))
    for _ in range(min(_TARGET_COUNT, len(weights))):
        gains = np.maximum(agreements - coverage, 0) @ weights
        chosen.append(int(gains.astype(np.float32).argmax()))
        coverage = np.maximum(coverage, agreements[chosen[-1]])
    return chosen, np.bincount(agreements[chosen].argmax(axis=0), weights, len(chosen))


def _propose_levels(target: Ints, levels: list[Ints], min_rows: int) -> Iterator[Ints]:
    """Yield the approximations of ``target`` above, between and below the nested ``levels``."""
    coarser = np.zeros_like(target)
    for finer in sorted(levels, key=np.max):
        # Within each coarser cluster, join the finer ones that lie mostly in one target cluster.
        majorities = compute_contingency(target, finer).argmax(axis=1)
        yield make_consecutive(coarser * (target.max() + 1) + majorities[finer])
        coarser = finer
    yield _intersect(coarser, target, min_rows)


def _intersect(labels: Ints, target: Ints, min_rows: int) -> Ints:
    """Divide each cluster by ``target``. A sliver joins the largest part of its cluster."""
    counts = compute_contingency(target, labels)
    parent_sizes = np.minimum(counts.sum(axis=0), counts.sum(axis=1, keepdims=True))
    is_kept = counts >= np.maximum(_MIN_PART_SHARE * parent_sizes, min_rows)
    parts = np.where(is_kept, np.arange(counts.shape[1]), counts.argmax(axis=1, keepdims=True))
    return make_consecutive(labels * counts.shape[1] + parts[labels, target])


class _NmiCalculator:
    """Computes the NMI of a partition with each row of ``targets``, in one `numpy.bincount`."""

    def __init__(self, targets: Ints) -> None:
        cluster_counts = targets.max(axis=1) + 1
        self._starts = np.cumsum(cluster_counts) - cluster_counts
        self._codes, self._code_count = targets + self._starts[:, None], int(cluster_counts.sum())
        shares = np.arange(1, targets.shape[1] + 1) / targets.shape[1]
        #: The entropy term of a cell, by its row count.
        self._terms = np.append(0, -shares * np.log(shares))
        self._entropies = self._compute_joint_entropies(np.zeros_like(targets[0]))

    def __call__(self, labels: Ints) -> Floats:
        entropy_sums = self._entropies + self._terms[np.bincount(labels)].sum()
        nmi: Floats = 2 * (1 - self._compute_joint_entropies(labels) / entropy_sums)
        return nmi

    def _compute_joint_entropies(self, labels: Ints) -> Floats:
        cells = (self._codes + labels * self._code_count).ravel()
        counts = np.bincount(cells, minlength=(labels.max() + 1) * self._code_count)
        terms = self._terms[counts].reshape(-1, self._code_count).sum(axis=0)
        return np.add.reduceat(terms, self._starts)
