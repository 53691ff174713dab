"""Summary statistics of encoded rows: the same for the fitted table and for a new one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self, final

import numpy as np

from colsift.io.table import BLOCK_CELLS
from colsift.monitoring.outliers import OUTLIER_SCORE, OutlierModel
from colsift.monitoring.rows import compute_unclipped_scores, find_unusable_rows
from colsift.preprocessing.encoder import EncodedBlock
from colsift.preprocessing.encoding import Encoding, pack_scales
from colsift.preprocessing.scales import Scales
from colsift.utils.arrays import ArrayRecord, Floats, Ints, round_to_half, split_range
from colsift.utils.threads import map_in_threads

#: A number's range is rounded outward to a multiple of this many standard deviations, and widened
#: by one more step. It therefore doesn't reveal the minimum or the maximum.
_RANGE_STEP = 0.125
#: A cell is extreme if its z-score exceeds this multiple of `Number.z_limit`.
_EXTREME_Z_FACTOR = 3


@dataclass(frozen=True, eq=False)
class Statistics(ArrayRecord):
    """Counts and moments of a sample. Each array has an entry for each number of the encoding."""

    row_count: int
    outlier_count: int
    #: The count of non-missing cells, of those outside `Baseline.ranges`, and of extreme ones.
    valid_counts: Ints
    out_of_range_counts: Ints
    extreme_counts: Ints
    #: For ordered answers, the count of cells with any other text. They also count as missing.
    unknown_counts: Ints
    #: The mean, the standard deviation and the mean absolute deviation of the encoded values.
    means: Floats
    stds: Floats
    deviations: Floats
    #: For each category, the count of each level, then of all other values, then of missing cells.
    level_counts: tuple[Ints, ...]

    @classmethod
    def from_sample(
        cls, sample: EncodedBlock, encoding: Encoding, ranges: Floats, model: OutlierModel
    ) -> Self:
        scales = pack_scales(encoding.numbers)
        count_outliers = partial(_count_outliers, model, encoding, scales, sample)
        row_count = sample.features.shape[1]
        row_blocks = split_range(row_count, BLOCK_CELLS // len(sample.features))
        outlier_count = sum(map_in_threads(count_outliers, list(row_blocks)))
        summary = _map_numbers(partial(_summarise_numbers, sample, scales, ranges), sample)
        valid_counts, out_of_range_counts, extreme_counts = summary[:3].astype(np.intp)
        means, stds, deviations = round_to_half(summary[3:])
        unknown_counts = np.zeros_like(valid_counts)
        for number, is_unknown in sample.unknown_text.items():
            unknown_counts[number] = is_unknown.sum()
        bin_counts = (len(category.levels) + 2 for category in encoding.categories)
        return cls(
            row_count=row_count,
            outlier_count=outlier_count,
            valid_counts=valid_counts,
            out_of_range_counts=out_of_range_counts,
            extreme_counts=extreme_counts,
            unknown_counts=unknown_counts,
            means=means,
            stds=stds,
            deviations=deviations,
            level_counts=tuple(
                np.bincount(codes % count, minlength=count)  # the missing code -1 comes last
                for codes, count in zip(sample.codes, bin_counts, strict=True)
            ),
        )


@final
@dataclass(frozen=True, eq=False)
class Baseline(ArrayRecord):
    """What new rows are compared with. It doesn't depend on the level of the tree."""

    statistics: Statistics
    #: The lowest and the highest z-score of each number's inliers, in the shape (n_numbers, 2).
    ranges: Floats

    @classmethod
    def from_sample(cls, sample: EncodedBlock, encoding: Encoding, model: OutlierModel) -> Self:
        """Summarise a random ``sample`` of the table that ``model`` was fitted on."""
        scales = pack_scales(encoding.numbers)
        limits = scales.z_limit
        minima, maxima = _map_numbers(partial(_find_inlier_bounds, sample, scales), sample).round(6)
        low = _RANGE_STEP * (np.floor(minima / _RANGE_STEP) - 1)
        high = _RANGE_STEP * (np.ceil(maxima / _RANGE_STEP) + 1)
        # The sample may lack a rare cluster, whose prototype then lies outside its range.
        means = model.means[:, : len(limits)]
        low = np.where(means.min(axis=0) < low, -limits, low)
        high = np.where(means.max(axis=0) > high, limits, high)
        ranges = np.column_stack([low, high])
        statistics = Statistics.from_sample(sample, encoding, ranges, model)
        # The model scores its own rows too low, which matters in a short table.
        held_out_count = round(model.held_out_share * statistics.row_count)
        outlier_count = max(statistics.outlier_count, held_out_count)
        return cls(replace(statistics, outlier_count=outlier_count), ranges)


def _count_outliers(
    model: OutlierModel, encoding: Encoding, scales: Scales, sample: EncodedBlock, rows: slice
) -> int:
    codes = [codes[rows] for codes in sample.codes]
    block = EncodedBlock(rows, sample.features[:, rows], sample.numbers[:, rows], codes)
    is_outlier = model.score_rows(encoding, scales, block) > OUTLIER_SCORE
    is_outlier[find_unusable_rows(block, encoding)] = False
    return int(is_outlier.sum())


def _map_numbers(summarise: Callable[[Ints], Floats], sample: EncodedBlock) -> Floats:
    """Join the statistics × numbers that ``summarise`` gives for cache-sized groups of numbers."""
    group_count = 1 + sample.numbers.size // BLOCK_CELLS
    groups = np.array_split(np.arange(len(sample.numbers)), group_count)
    return np.hstack(list(map_in_threads(summarise, groups)))


def _find_inlier_bounds(sample: EncodedBlock, scales: Scales, numbers: Ints) -> Floats:
    scales = scales.subset(numbers)
    z_scores = compute_unclipped_scores(sample.numbers[numbers], scales)
    np.copyto(z_scores, 0, where=~(np.abs(z_scores) <= scales.z_limit[:, None]))
    return np.array([z_scores.min(axis=1), z_scores.max(axis=1)])


def _summarise_numbers(
    sample: EncodedBlock, scales: Scales, ranges: Floats, numbers: Ints
) -> Floats:
    """Return the rows: the valid, out-of-range and extreme counts, and the three moments."""
    scales, values = scales.subset(numbers), sample.features[numbers]
    z_scores = compute_unclipped_scores(sample.numbers[numbers], scales)
    is_out_of_range = (z_scores < ranges[numbers, :1]) | (z_scores > ranges[numbers, 1:])
    is_extreme = np.abs(z_scores) > _EXTREME_Z_FACTOR * scales.z_limit[:, None]
    is_missing = np.isnan(values)
    counts = [
        mask.sum(axis=1, dtype=np.int32) for mask in (~is_missing, is_out_of_range, is_extreme)
    ]
    divisors = np.maximum(counts[0], 1)
    np.copyto(values, 0, where=is_missing)
    means = values.sum(axis=1) / divisors
    deviations = np.abs(values - means[:, None])
    np.copyto(deviations, 0, where=is_missing)
    stds = np.sqrt(np.vecdot(deviations, deviations) / divisors)
    return np.array([*counts, means, stds, deviations.sum(axis=1) / divisors])
