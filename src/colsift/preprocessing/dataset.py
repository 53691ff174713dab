"""The `Dataset`: the sampled rows of the usable columns, with their metadata and fitted scales.

Three kinds of index occur:

- A *column* is a position in the input table.
- A *variable* is a number or a category; the numbers come first. A group of dummy columns is one
  category, and a multi-select column is one number per option.
- A *feature* is one dimension of the encoded rows. A number is one feature, with its variable's
  index. A category of k levels is k − 1 uncorrelated features.

Scores are float32 arrays of features × rows, centred, with 0 in the missing cells.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, ClassVar, Self

import numpy as np

from colsift.numerics.ranks import RankedColumns, SortedColumns, argsort_truncated
from colsift.preprocessing.batches import Batches
from colsift.preprocessing.encoding import (
    BatchMeans,
    Category,
    Encoding,
    pack_scales,
    unpack_scales,
)
from colsift.preprocessing.recoding import Recoding
from colsift.preprocessing.scales import Scales, compute_fences, mask_missing_codes, subset_entries
from colsift.summaries.candidates import Candidates
from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import (
    Floats,
    Ints,
    Mask,
    fill_missing_with_zero,
    is_sparse,
    split_range,
    sum_rows,
)
from colsift.utils.memory import require_memory
from colsift.utils.threads import map_in_threads

#: Cells per block, so that a block fits in the processor's cache.
_BLOCK_CELLS = 2**17
#: Z-scores and normal scores are cached up to this many cells. Beyond it, only the z-scores of a
#: dense sample are, which take half the memory of the sample.
_MAX_CACHED_CELLS = 2**23
#: Up to this row count, ranking would close the gap between two clusters. A number whose z-scores
#: stay within `_SHORT_TAIL_Z_LIMIT` then uses them as its normal scores.
_SMALL_SAMPLE_ROWS = 40
_SHORT_TAIL_Z_LIMIT = 2


@dataclass(eq=False, kw_only=True)
class Dataset:
    """Sampled rows, in a random order that depends only on their content and the seed.

    The scales are fitted on construction, and so again for every subset. Treat it as immutable.
    """

    #: Whether the signal is spread over very many sparse, noisy features, as in counts. Single
    #: features then mean little, and distances are measured on principal components.
    is_high_dimensional: ClassVar[bool] = False

    #: A view of the numbers as measured. Its ``rows`` index `PreparedTable.sampled_rows`.
    numbers: ZScores
    categories: Sequence[Category]
    #: Categories × rows: each cell's index into `Category.shares`, or -1 if it is missing.
    codes: Ints
    #: The name of each variable.
    names: Sequence[str]
    #: The names of the numbers that are stored as booleans.
    boolean_names: Container[str]
    #: The (first) variable of each column, or -1.
    column_variables: Ints
    seed: int
    n_table_rows: int
    #: Statistics of the numeric columns (over all rows, if none is recoded), and
    #: each number's index among them.
    candidates: Candidates | None
    candidate_indices: Ints
    #: The factor by which each number was multiplied to avoid overflow; see `Rows.units`.
    units: Floats
    batches: Batches | None
    #: By number: the values that count as missing, and how it was derived from its column.
    missing_codes: dict[int, tuple[float, ...]] = field(default_factory=dict)
    recodings: dict[int, Recoding] = field(default_factory=dict)
    #: The numbers of each multi-select column, by its position.
    option_variables: dict[int, Ints] = field(default_factory=dict)
    #: If the rows were drawn by weight: the factor, 1 or more, by which each is still
    #: underweighted, because no row is drawn twice.
    weights: Floats | None = None

    def __post_init__(self) -> None:
        self.n_rows, self.n_numbers = self.numbers.n_rows, self.numbers.n_columns
        self.n_variables = len(self.names)
        blocks = list(map(_decorrelate_levels, self.categories, self.codes, strict=True))
        #: The feature count of each variable.
        self.widths = np.array([1] * self.n_numbers + list(map(len, blocks)), dtype=np.intp)
        #: The variable of each feature.
        self.feature_variables = np.repeat(np.arange(self.n_variables), self.widths)
        self.n_features = len(self.feature_variables)
        self._first_features = np.cumsum(self.widths) - self.widths
        self._category_scores = np.vstack([np.empty((0, self.n_rows), np.float32), *blocks])
        self._fit_numbers()

    def _fit_numbers(self) -> None:
        """Sort each number once, to fit its scale, rank it, and cache the scores that fit."""
        shape, rank_dtype = (self.n_numbers, self.n_rows), np.min_scalar_type(2 * self.n_rows)
        is_small = self.n_numbers * self.n_rows <= _MAX_CACHED_CELLS
        cached_kinds = (
            ["z", "normal"] if is_small else [] if is_sparse(self.numbers.matrix) else ["z"]
        )
        require_memory(
            (rank_dtype.itemsize + 4 * len(cached_kinds)) * self.n_numbers * self.n_rows,
            f"Ranking {self.n_rows:,} rows of {self.n_numbers:,} columns",
            "Leave out some columns first, for instance with the method 'variance'.",
        )
        #: Twice each cell's midrank, from 1 to 2n − 1; n for a missing cell.
        self._doubled_ranks = np.empty(shape, dtype=rank_dtype)
        #: The count of distinct values of each variable.
        self.n_distinct = np.concatenate([np.empty(self.n_numbers), self.widths[shape[0] :] + 1])
        #: The fraction of each number's valid cells that hold its mode.
        self.mode_fractions = np.empty(self.n_numbers)
        self._normal_quantiles = _compute_normal_quantiles(self.n_rows)
        cache = self._cached_scores = {kind: np.empty(shape, np.float32) for kind in cached_kinds}

        def fit_block(numbers: Ints) -> Scales:
            values = self.get_raw_values(numbers)
            ranked = RankedColumns(values.T, argsort_truncated)
            scales = Scales.fit(ranked, subset_entries(self.missing_codes, numbers))
            if scales.missing_codes:
                ranked = RankedColumns(mask_missing_codes(values, scales.missing_codes).T)
            self._doubled_ranks[numbers] = ranked.compute_doubled_midranks()
            self.n_distinct[numbers] = ranked.n_distinct
            self.mode_fractions[numbers] = ranked.longest_tie / np.maximum(ranked.valid_counts, 1)
            if "z" in cache:
                cache["z"][numbers] = _impute_and_standardise(scales.compute_z_scores(values))
            if "normal" in cache:
                cache["normal"][numbers] = self._compute_normal_scores(numbers)
                if self.n_rows <= _SMALL_SAMPLE_ROWS:
                    short_tailed = numbers[scales.z_limit <= _SHORT_TAIL_Z_LIMIT]
                    cache["normal"][short_tailed] = cache["z"][short_tailed]
            return scales

        parts = list(map_in_threads(fit_block, self.split_blocks(np.arange(self.n_numbers))))
        self.scales = Scales.concatenate(parts) if parts else pack_scales([])

    @property
    def column_counts(self) -> Ints:
        """The count of table columns that each variable stands for. Later options have 0."""
        category_counts = [len(category.columns) for category in self.categories]
        counts = np.array([1] * self.n_numbers + category_counts, dtype=np.intp)
        for options in self.option_variables.values():
            counts[options[1:]] = 0
        return counts

    @property
    def n_columns(self) -> int:
        return int(self.column_counts.sum())

    def subset_rows(self, rows: Ints | slice) -> Self:
        """Return the dataset of those rows, with scales and level shares refitted on them."""
        return replace(self, **self._subset_row_fields(rows))

    def subset_columns(self, variables: Ints) -> Self:
        """Return the dataset of those ascending variables, renumbered from 0."""
        return replace(self, **self._subset_column_fields(variables))

    def _subset_row_fields(self, rows: Ints | slice) -> dict[str, Any]:
        codes = self.codes[:, rows]
        return {
            "numbers": self.numbers.subset_rows(rows),
            "categories": list(map(Category.refit_shares, self.categories, codes, strict=True)),
            "codes": codes,
            "batches": self.batches and self.batches.subset_rows(rows),
            "weights": None if self.weights is None else self.weights[rows],
        }

    def _subset_column_fields(self, variables: Ints) -> dict[str, Any]:
        numbers, category_indices = self.split_variables(variables)
        new_indices = np.full(self.n_variables + 1, -1)  # The last entry maps -1 to itself.
        new_indices[variables] = np.arange(len(variables))
        column_variables, option_variables = new_indices[self.column_variables], {}
        for position, options in self.option_variables.items():
            if len(remaining := new_indices[options][new_indices[options] >= 0]):
                column_variables[position], option_variables[position] = remaining[0], remaining
        return {
            "units": self.units[numbers],
            "missing_codes": subset_entries(self.missing_codes, numbers),
            "recodings": subset_entries(self.recodings, numbers),
            "option_variables": option_variables,
            "numbers": self.numbers.subset_columns(numbers),
            "categories": [self.categories[index] for index in category_indices],
            "codes": self.codes[category_indices],
            "names": [self.names[variable] for variable in variables.tolist()],
            "column_variables": column_variables,
            "candidate_indices": self.candidate_indices[numbers],
        }

    def rescale_for_clustering(self) -> Self:
        """Return the dataset with the scales on which distances between rows are measured."""
        return self

    def find_variables(self, positions: Iterable[int]) -> Ints:
        """Return the distinct variables of those columns, in order of first occurrence."""
        variables: dict[int, None] = {}
        for position in positions:
            group = self.option_variables.get(
                position, self.column_variables[position : position + 1]
            )
            variables |= dict.fromkeys(group.tolist())
        return np.array([variable for variable in variables if variable >= 0], dtype=np.intp)

    def split_variables(self, variables: Ints) -> tuple[Ints, Ints]:
        """Return the numbers among the variables, and the indices into `categories` of the rest."""
        is_number = variables < self.n_numbers
        return variables[is_number], variables[~is_number] - self.n_numbers

    def split_blocks(self, indices: Ints) -> list[Ints]:
        """Split features or variables into blocks that fit in the processor's cache."""
        block_size = max(_BLOCK_CELLS // self.n_rows, 32)
        return [indices[block] for block in split_range(len(indices), block_size)]

    def get_feature_indices(self, variables: Ints) -> Ints:
        """Return the features of those variables, in the variables' order."""
        widths = self.widths[variables]
        offsets = self._first_features[variables] - (np.cumsum(widths) - widths)
        features: Ints = np.repeat(offsets, widths) + np.arange(widths.sum())
        return features

    def build_encoding(self, variables: Ints) -> Encoding:
        """Return the fitted encoding of those ascending variables, to apply to other rows."""
        numbers, category_indices = self.split_variables(variables)
        names = [self.names[number] for number in numbers.tolist()]
        categories = [self.categories[index] for index in category_indices]
        scales = self.scales.subset(numbers).divide_by_units(self.units[numbers])
        encoded_numbers = unpack_scales(scales, names)
        for index, recoding in subset_entries(self.recodings, numbers).items():
            encoded_numbers[index] = replace(encoded_numbers[index], recoding=recoding)
        encoding = Encoding((*encoded_numbers, *categories))
        if self.batches is None:
            return encoding
        means = self.batches.estimate_offsets(self._encode_uncorrected(encoding, variables))
        batch_means = tuple(map(tuple, means.T.astype(np.float64).tolist()))
        return replace(encoding, batches=BatchMeans(self.batches.levels, batch_means))

    def encode(self, variables: Ints) -> Floats:
        """Encode those ascending variables as a fitted `Encoding` does: NaN in missing cells."""
        encoding = self.build_encoding(variables)
        values = self._encode_uncorrected(encoding, variables).astype(np.float32)
        return self.batches.subtract_offsets(values) if self.batches else values

    def _encode_uncorrected(self, encoding: Encoding, variables: Ints) -> Floats:
        """Encode without batch correction."""
        numbers, category_indices = self.split_variables(variables)
        codes = list(self.codes[category_indices])
        return encoding.encode(self.get_raw_values(numbers), codes, self.scales.subset(numbers))

    def get_raw_values(self, numbers: Ints) -> Floats:
        """Return a new numbers × rows array of the unscaled values, NaN where missing."""
        return np.ascontiguousarray(self.numbers.get_raw_values(numbers).T)

    def get_inlier_values(self, numbers: Ints) -> Floats:
        """Return the values in the table's units, with NaN for codes, outliers and skips."""
        values = self.get_raw_values(numbers)
        values[np.isnan(self.scales.subset(numbers).compute_inlier_scores(values.copy()))] = np.nan
        for index, recoding in subset_entries(self.recodings, numbers).items():
            if recoding.is_follow_up:
                values[index, values[index] == recoding.fill_value] = np.nan
        return values / self.units[numbers, None]

    def count_outlier_cells(self, variables: Ints) -> Ints:
        """Count each row's outliers among those variables."""
        counts = np.zeros(self.n_rows, dtype=np.intp)
        for numbers in self.split_blocks(self.split_variables(variables)[0]):
            is_outlier = self.scales.subset(numbers).find_outliers(self.get_raw_values(numbers))
            counts += is_outlier.sum(axis=0)
        return counts

    def get_missing_mask(self, features: Ints) -> Mask:
        """Return which cells are missing or hold a missing code."""
        is_missing = np.zeros((len(features), self.n_rows), dtype=bool)
        is_number = features < self.n_numbers
        if self.numbers.has_missing or self.scales.missing_codes:
            is_missing[is_number] = np.isnan(self._get_masked_values(features[is_number]))
        category_indices = self.feature_variables[features[~is_number]] - self.n_numbers
        is_missing[~is_number] = self.codes[category_indices] < 0
        return is_missing

    def _get_masked_values(self, numbers: Ints) -> Floats:
        missing_codes = self.scales.subset(numbers).missing_codes
        return mask_missing_codes(self.get_raw_values(numbers), missing_codes)

    def get_z_scores(self, features: Ints) -> Floats:
        """Return the values of `encode`, up to a rotation within each category, with 0 for NaN."""
        number_scores = self._cached_scores.get("z", self._compute_z_scores)
        return self._gather_scores(features, number_scores, self._category_scores)

    def get_linear_scores(self, numbers: Ints) -> Floats:
        """Return z-scores without log transforms, on which linear dependence is measured.

        A skewed number's outliers get the mean. So do a follow-up's skipped cells, which would
        otherwise make all the follow-ups of one question look like copies.
        """
        z_scores = self.get_z_scores(numbers)
        if len(skewed := np.flatnonzero(self.scales.log_sign[numbers])):
            values = self._get_masked_values(numbers[skewed])
            low, high = compute_fences(SortedColumns(np.sort(values)))
            values[(values < low[:, None]) | (values > high[:, None])] = np.nan
            values -= np.nanmean(values, axis=1, keepdims=True)
            values /= np.nanmax(np.abs(values), axis=1, keepdims=True) + np.finfo(float).tiny
            z_scores[skewed] = self.correct_batches(
                _impute_and_standardise(values), numbers[skewed]
            )
        for index, recoding in subset_entries(self.recodings, numbers).items():
            if recoding.is_follow_up:
                values = self.get_inlier_values(numbers[[index]])
                values -= np.nansum(values) / max(np.isfinite(values).sum(), 1)
                z_scores[[index]] = self.correct_batches(
                    _impute_and_standardise(values), numbers[[index]]
                )
        return z_scores

    def get_ranks(self, features: Ints) -> Floats:
        """Return ranks scaled to variance 1 if there are no ties, and z-scores for categories."""
        return self._gather_scores(features, self._compute_ranks, self._category_scores)

    def get_normal_scores(self, features: Ints) -> Floats:
        """Return the Gaussian quantile of each rank. Every feature has variance 1."""
        number_scores = self._cached_scores.get("normal", self._compute_normal_scores)
        scores = self._gather_scores(features, number_scores, self._whitened_category_scores)
        return standardise(scores) if self.batches else scores

    def project_numbers(self, numbers: Ints, directions: Floats) -> Floats:
        """Compute ``get_linear_scores(numbers) @ directions`` one block at a time."""
        blocks = self.split_blocks(numbers)
        return np.vstack([self.get_linear_scores(block) @ directions for block in blocks])

    def compute_points(self, variables: Ints, rows: Ints | slice = slice(None)) -> Floats:
        """Embed those rows in at most as many dimensions as rows, preserving z-score distances."""
        features = self.get_feature_indices(np.sort(variables))
        n_rows = len(np.arange(self.n_rows)[rows])
        if len(features) <= n_rows:
            return self.get_z_scores(features)[:, rows].T.astype(np.float64)
        gram = np.zeros((n_rows, n_rows))
        for block in split_range(len(features), 1024):
            z_scores = self.get_z_scores(features[block])[:, rows]
            gram += z_scores.T @ z_scores
        eigenvalues, eigenvectors = np.linalg.eigh(gram)
        points: Floats = eigenvectors * np.sqrt(np.maximum(eigenvalues, 0))
        return points

    @cached_property
    def content_order(self) -> Ints:
        """The variables sorted by a hash of their values, so that draws ignore column order."""
        row_weights = np.linspace(0, 1, self.n_rows)
        blocks = self.split_blocks(np.arange(self.n_features))
        keys = np.concatenate([np.abs(self.get_z_scores(block)) @ row_weights for block in blocks])
        variable_keys = np.bincount(self.feature_variables, keys).astype(np.float32)
        return np.argsort(variable_keys, kind="stable")

    def correct_batches(self, scores: Floats, features: Ints) -> Floats:
        """Subtract each batch's offset from the scores of those features, in place."""
        if self.batches is None:
            return scores
        scores[self.get_missing_mask(features)] = np.nan
        return fill_missing_with_zero(self.batches.subtract_offsets(scores))

    @cached_property
    def _whitened_category_scores(self) -> Floats:
        return standardise(self._category_scores.copy())

    def _gather_scores(
        self,
        features: Ints,
        number_scores: Floats | Callable[[Ints], Floats],
        category_scores: Floats,
    ) -> Floats:
        """``number_scores`` is the cache of all numbers, or a function that computes some."""
        is_number = features < self.n_numbers
        if isinstance(number_scores, np.ndarray) and len(number_scores):
            scores = number_scores.take(features, axis=0, mode="clip")
        elif callable(number_scores) and is_number.all() and len(self.split_blocks(features)) == 1:
            scores = number_scores(features)
        else:
            scores = np.empty((len(features), self.n_rows), dtype=np.float32)
            if callable(number_scores):
                for block in self.split_blocks(np.flatnonzero(is_number)):
                    scores[block] = number_scores(features[block])
        scores[~is_number] = category_scores[features[~is_number] - self.n_numbers]
        return self.correct_batches(scores, features)

    def _compute_z_scores(self, numbers: Ints) -> Floats:
        z_scores = self.scales.subset(numbers).compute_z_scores(self.get_raw_values(numbers))
        return _impute_and_standardise(z_scores)

    def _compute_ranks(self, numbers: Ints) -> Floats:
        ranks = self._doubled_ranks.take(numbers, axis=0).astype(np.float32)
        ranks *= 3**0.5 / self.n_rows
        return _centre(ranks)

    def _compute_normal_scores(self, numbers: Ints) -> Floats:
        return standardise(_centre(self._normal_quantiles.take(self._doubled_ranks[numbers])))


def standardise(features: Floats) -> Floats:
    """Scale centred features × rows to variance 1, in place."""
    variances = np.vecdot(features, features) / features.shape[1]
    features /= np.sqrt(np.where(variances > 1e-12, variances, 1))[:, None]
    return features


def _impute_and_standardise(z_scores: Floats) -> Floats:
    return standardise(_centre(fill_missing_with_zero(z_scores.astype(np.float32))))


def _centre(features: Floats) -> Floats:
    features -= (sum_rows(features) / features.shape[1])[:, None]
    return features


def _decorrelate_levels(category: Category, codes: Ints) -> Floats:
    """Rotate a category's one-hot features onto their principal axes of non-zero variance."""
    one_hot = _centre(category.encode_one_hot(codes))
    variances, axes = np.linalg.eigh(one_hot @ one_hot.T / len(codes))
    rank = max(int((variances > 1e-9).sum()), 1)
    features: Floats = axes[:, -rank:].T @ one_hot / np.sqrt(max(variances.sum(), 1e-9))
    return features.astype(np.float32)


def _compute_normal_quantiles(n_rows: int) -> Floats:
    """Return the Gaussian quantiles, indexed by doubled rank."""
    probabilities = 0.5 + np.arange(n_rows) / (2 * n_rows)
    upper = np.array(list(map(NormalDist().inv_cdf, probabilities.tolist())), dtype=np.float32)
    return np.concatenate([-upper[-1:], -upper[:0:-1], upper])
