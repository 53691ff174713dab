"""Greedy maximisation of the kernel-target alignment (Cristianini et al. 2001).

With a linear kernel, a subset's alignment is ``Σ score_i / √(ridge + Σ r_ij²)``.
"""

from typing import NamedTuple

import numpy as np

from colsift.utils.arrays import Floats, Ints, Mask

#: A ridge counts as that many noise columns, and favours larger subsets: k-means needs more than
#: the one or two columns that maximise the plain alignment. The first orders the variables and the
#: others set the size. Discrete variables carry less information each, so more are needed.
_SEARCH_RIDGE = 1.0
SIZE_RIDGE = 2.0
DISCRETE_SIZE_RIDGE = 4.0
#: Relative difference below which two gains are tied, since scores have single precision.
_TIE_TOLERANCE = 1e-5


class SearchPath(NamedTuple):
    """The variables in order of selection, with ``Σ score_i`` and ``Σ r_ij²`` of each prefix."""

    order: Ints
    score_sums: Floats
    overlap_sums: Floats

    def compute_curve(self, ridge: float) -> Floats:
        """Return the alignment of each prefix of `order`."""
        alignments: Floats = self.score_sums / np.sqrt(ridge + self.overlap_sums)
        return alignments


def search_greedily(
    scores: Floats,
    overlap: Floats,
    conflicts: Mask,
    required: Ints,
    is_preferred: Mask,
    max_steps: int,
) -> SearchPath:
    """Repeatedly add the variable that gives the highest alignment.

    ``overlap`` holds each r², and ``conflicts[i, j]`` forbids adding i after j. The ``required``
    variables come first, then those in ``is_preferred``, then the rest.
    """
    increments = overlap.diagonal().astype(np.float64)  # what each variable would add to Σ r_ij²
    # Every available variable has a positive gain, and a preferred one outranks all the others.
    # The priority of an unavailable variable is 0.
    positive_scores, priorities = scores + 1e-12, np.where(is_preferred, 1, 1e-30)
    order, score_sums, overlap_sums = list[int](), [0.0], [0.0]
    while len(order) < max_steps:
        if len(order) < len(required):
            best = int(required[len(order)])
        else:
            gains = priorities * (score_sums[-1] + positive_scores)
            gains /= np.sqrt(_SEARCH_RIDGE + overlap_sums[-1] + increments)
            if not (max_gain := gains.max()):
                break
            best = int((gains >= max_gain * (1 - _TIE_TOLERANCE / (1 + len(order)))).argmax())
        order.append(best)
        score_sums.append(score_sums[-1] + scores[best])
        overlap_sums.append(overlap_sums[-1] + increments[best])
        increments += 2 * overlap[best]
        priorities[conflicts[:, best]] = priorities[best] = 0
    return SearchPath(
        np.array(order, dtype=np.intp), np.array(score_sums[1:]), np.array(overlap_sums[1:])
    )
