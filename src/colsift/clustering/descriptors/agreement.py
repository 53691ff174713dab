"""The normalised mutual information (NMI) between every two candidates."""

import numpy as np

from colsift.utils.arrays import Floats, Ints

#: The NMI is estimated on at most about this many rows.
_MAX_ROWS = 1000


def compute_agreements(partitions: list[Ints]) -> Floats:
    """Return the symmetric matrix of NMI, with the mean of the two entropies as the divisor."""
    labels = np.array(partitions)[:, :: max(len(partitions[0]) // _MAX_ROWS, 1)]
    row_count, counts = labels.shape[1], labels.max(axis=1) + 1
    shares = np.arange(row_count + 1) / row_count
    entropy_terms = -shares * np.log(np.maximum(shares, 1e-300))
    # The clusters of all partitions are numbered in one sequence.
    stops = np.cumsum(counts)
    starts = stops - counts
    clusters = labels + starts[:, None]
    joint_entropies = np.zeros((len(labels), len(labels)))
    for index, count in enumerate(counts.tolist()):
        cells = clusters[: index + 1] * count + labels[index]
        terms = entropy_terms[np.bincount(cells.ravel(), minlength=stops[index] * count)]
        joint_entropies[index, : index + 1] = np.add.reduceat(terms, starts[: index + 1] * count)
    joint_entropies = np.maximum(joint_entropies, joint_entropies.T)
    entropy_sums = joint_entropies.diagonal()[:, None] + joint_entropies.diagonal()
    agreements: Floats = 2 * (entropy_sums - joint_entropies) / np.maximum(entropy_sums, 1e-12)
    return agreements
