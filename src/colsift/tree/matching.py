"""Match the clusters of a fit to those of a reference clustering, by the rows that they share."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from colsift.numerics.agreement import compute_contingency
from colsift.tree.notes import REFERENCE_NOTE
from colsift.utils.arrays import Ints

#: Two clusters match from this Jaccard index, and count as the same from the second.
_MIN_MATCH_OVERLAP = 0.25
_MIN_SAME_OVERLAP = 0.75

type MatchStatus = Literal["same", "moved", "new", "gone"]


class Match(NamedTuple):
    """What became of one cluster number between a reference clustering and a refit."""

    cluster: int
    status: MatchStatus
    #: The rows that both clusterings give this number, as a share of those that either does.
    overlap: float


def match_clusters(
    labels: Ints, reference_labels: Ints, reference_count: int
) -> tuple[Ints, tuple[Match, ...]]:
    """Return the number that each cluster of ``labels`` takes, and a `Match` for each number.

    A cluster without a match gets a number that the reference doesn't have.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import

    # The first row and column count the label -1.
    shared = compute_contingency(reference_labels + 1, labels + 1)
    shared = np.pad(shared, [(0, 0), (0, reference_count + 1 - shared.shape[1])])
    unions = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
    overlaps = (shared / np.maximum(unions, 1))[1:, 1:]
    overlaps[overlaps < _MIN_MATCH_OVERLAP] = 0
    numbers = np.full(len(overlaps), -1)
    matches = [Match(number, "gone", 0.0) for number in range(reference_count)]
    for label, number in np.transpose(linear_sum_assignment(overlaps, maximize=True)).tolist():
        if overlap := round(float(overlaps[label, number]), 3):
            status: MatchStatus = "same" if overlap >= _MIN_SAME_OVERLAP else "moved"
            numbers[label], matches[number] = number, Match(number, status, overlap)
    for label in np.flatnonzero(numbers < 0):
        numbers[label] = len(matches)
        matches.append(Match(len(matches), "new", 0.0))
    return numbers, tuple(matches)


def describe_matches(matches: Sequence[Match]) -> str:
    numbers = {
        status: ", ".join(str(match.cluster) for match in matches if match.status == status)
        for status in ("same", "moved", "new", "gone")
    }
    parts = (f"{status} ({listed})" for status, listed in numbers.items() if listed)
    return f"{REFERENCE_NOTE} {', '.join(parts)}."
