"""Detect groups of 0/1 columns that one-hot encode a single category."""

import re
from collections.abc import Iterator, Sequence
from math import log

import numpy as np

from colsift.numerics.significance import FALSE_POSITIVE_RATE
from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import Floats, Ints, Mask

#: The most 0/1 columns that are compared pairwise. Beyond it, only a shared prefix forms a group.
_MAX_COMPARED_COLUMNS = 1000
#: Ends the prefix of ``colour_red``, ``colour=red``, ``colour.red`` or ``colour[T.red]``.
_SEPARATOR = re.compile(r"[_=.:\[]")


def find_dummy_groups(sample: ZScores, names: Sequence[str]) -> list[Ints]:
    """Return groups of columns that hold only 0 and 1, and are never 1 in the same row."""
    moments = sample.moments
    # Within [0, 1], only a column of zeros and ones has the Bernoulli variance.
    is_bernoulli = np.isclose(moments.variance, moments.mean * (1 - moments.mean), 1e-9, 0)
    is_ungrouped = (moments.low == 0) & (moments.high == 1) & is_bernoulli
    columns_by_prefix: dict[str, list[int]] = {}
    for column in np.flatnonzero(is_ungrouped).tolist():
        for separator in _SEPARATOR.finditer(names[column], 1):
            columns_by_prefix.setdefault(names[column][: separator.end()], []).append(column)
    groups: list[Ints] = []
    for columns in map(np.array, sorted(columns_by_prefix.values(), key=len, reverse=True)):
        if 1 < len(columns) <= _MAX_COMPARED_COLUMNS and is_ungrouped[columns].all():
            is_one = sample.get_raw_values(columns) == 1
            # The prefix is strong evidence, so one expected co-occurrence that is absent suffices.
            if is_one.sum(axis=1).max() <= 1 and _count_expected_cooccurrences(is_one) > 1:
                groups.append(columns)
                is_ungrouped[columns] = False
    if 1 < len(ungrouped := np.flatnonzero(is_ungrouped)) <= _MAX_COMPARED_COLUMNS:
        is_one = sample.get_raw_values(ungrouped) == 1
        groups += [np.sort(ungrouped[group]) for group in _find_exclusive_groups(is_one)]
    return groups


def decode_dummies(values: Floats) -> Ints:
    """From rows × dummies, return the index of each row's 1.

    A row without one gets the dummy count, or -1 if it has a missing cell.
    """
    is_one = values == 1
    default_codes = np.where(np.isnan(values).any(axis=1), -1, values.shape[1])
    return np.where(is_one.any(axis=1), is_one.argmax(axis=1), default_codes)


def _count_expected_cooccurrences(is_one: Mask) -> float:
    """Return the expected count of pairs of ones within a row, if the columns were independent."""
    counts = is_one.sum(axis=0)
    return float(counts.sum() ** 2 - counts @ counts) / (2 * len(is_one))


def _find_exclusive_groups(is_one: Mask) -> Iterator[list[int]]:
    """Grow mutually exclusive groups greedily by frequency, and yield the significant ones."""
    n_rows, n_columns = is_one.shape
    indicators = is_one.astype(np.float32)
    are_exclusive = indicators.T @ indicators == 0
    counts = is_one.sum(axis=0)
    min_evidence = log(n_columns**2 / FALSE_POSITIVE_RATE)
    is_ungrouped = are_exclusive.any(axis=1) & (counts > 0)
    for first in np.argsort(-counts, kind="stable").tolist():
        if not is_ungrouped[first]:
            continue
        group, is_eligible = [first], is_ungrouped & are_exclusive[first]
        while is_eligible.any():
            group.append(int(np.where(is_eligible, counts, -1).argmax()))
            is_eligible &= are_exclusive[group[-1]]
        # The negative log probability that each member avoids the rows of all earlier ones.
        covered_fractions = (np.cumsum(counts[group]) - counts[group]) / n_rows
        evidence = -counts[group] * np.log1p(-covered_fractions)
        # A rare last member may avoid them by chance, so it stays a separate column.
        while len(group) > 1 and evidence[len(group) - 1] < 1:
            group.pop()
        if evidence[: len(group)].sum() > min_evidence + (len(group) - 2) * log(n_columns):
            is_ungrouped[group] = False
            yield group
