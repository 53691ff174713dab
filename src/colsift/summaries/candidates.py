"""The numeric columns that a method may select from, with lazily computed, cached statistics."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from colsift.summaries.comoments import CoMoments
from colsift.summaries.histograms import Binning, Histograms
from colsift.summaries.moments import centre
from colsift.summaries.profile import Profile, get_product_block_rows
from colsift.summaries.projections import RandomProjections, find_redundancy_candidates
from colsift.summaries.row_order import shuffle_rows
from colsift.summaries.spectrum import ColumnSpectrum, RowSpectrum, Spectrum
from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import Floats, Ints, Matrix, is_sparse, subset_columns
from colsift.utils.memory import require_memory


class Candidates:
    """Numeric, non-constant columns, indexed from 0. The numeric methods read only this."""

    def __init__(
        self, profile: Profile, columns: Ints, rounding: Floats, names: Sequence[str], seed: int
    ) -> None:
        """``columns`` indexes the profile's columns and ``names``. ``rounding`` aligns with it."""
        self.n_rows = profile.rows.source.n_rows
        self.n_columns = len(columns)
        self.moments = profile.moments.subset(columns)
        #: The absolute floating-point rounding error of each column.
        self.rounding = rounding
        self.seed = seed
        self.has_missing = bool((self.moments.count < self.n_rows).any())
        self._profile = profile
        self._columns = columns
        self._rows = profile.rows.subset(columns)
        self._names = names
        self._cache: dict[Hashable, Any] = {}
        #: The full correlation matrix; None until the first pass or a caller has computed it.
        self._correlations = profile.correlation
        if self._correlations is not None and len(self._correlations) > self.n_columns:
            self._correlations = self._correlations[np.ix_(columns, columns)]
        #: All rows in memory; None until they are loaded, unless the sample is the whole table.
        self._loaded_rows = self.sample_in_order if len(profile.positions) == self.n_rows else None

    def get_name(self, column: int) -> str:
        return self._names[int(self._columns[column])]

    def copy_without_cache(self) -> Candidates:
        """Return a copy without cached intermediates. This instance is unchanged."""
        return Candidates(self._profile, self._columns, self.rounding, self._names, self.seed)

    def get_cached[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Memoise ``compute()`` under ``key``, so that methods can share a costly intermediate."""
        if key not in self._cache:
            self._cache[key] = compute()
        value: Value = self._cache[key]
        return value

    @property
    def units(self) -> Floats:
        """The factor by which each input column was multiplied; see `Rows.units`."""
        return np.ones(self.n_columns) if self._rows.units is None else self._rows.units

    def sample(self, max_rows: int | None = None) -> ZScores:
        """Return up to ``max_rows`` sampled rows, shuffled. ``.rows`` indexes `sample_in_order`."""
        return self._shuffled_sample.subset_rows(slice(max_rows))

    @cached_property
    def sample_in_order(self) -> ZScores:
        """The sampled rows in table order."""
        return self._wrap_matrix(self._profile.sample, self._columns)

    @cached_property
    def _shuffled_sample(self) -> ZScores:
        return self.sample_in_order.subset_rows(shuffle_rows(self.sample_in_order, self.seed))

    def _load_all_rows(self) -> ZScores:
        if self._loaded_rows is None:
            self._loaded_rows = self._wrap_matrix(self._rows.to_matrix(), np.arange(self.n_columns))
        return self._loaded_rows

    def _wrap_matrix(self, matrix: Matrix, columns: Ints) -> ZScores:
        matrix = matrix.tocsc() if is_sparse(matrix) else matrix
        return ZScores(matrix, columns, self.moments, np.arange(matrix.shape[0]), self.has_missing)

    @property
    def correlation_matrix(self) -> Floats:
        if self._correlations is None:
            self._require_matrix_memory(self.n_columns, "columns")
            all_columns = np.arange(self.n_columns)
            self._correlations = self.compute_correlations(all_columns, all_columns)
        return self._correlations

    def compute_correlations(self, left: Ints, right: Ints) -> Floats:
        """Return the left × right matrix of pairwise-complete Pearson correlations on all rows."""
        if self._correlations is not None:
            return self._correlations[left].take(right, axis=1)
        if self._loaded_rows is not None:
            left_block = centre(self._loaded_rows.get_raw_values(left))
            right_block = (
                left_block if left is right else centre(self._loaded_rows.get_raw_values(right))
            )
            return CoMoments.from_blocks(left_block, right_block).compute_correlation(self.n_rows)
        union = np.union1d(left, right)
        right_indices = None if left is right else union.searchsorted(right)
        comoments = self._rows.subset(union).fold_dense(
            partial(_compute_block_comoments, union.searchsorted(left), right_indices),
            get_product_block_rows(min(len(left), len(right))),
        )
        return comoments.compute_correlation(self.n_rows)

    def screen_for_redundancy(self, left: Ints, right: Ints | None, alpha: float) -> Ints:
        """Apply `find_redundancy_candidates`, unless all correlations are known already."""
        if self._correlations is not None:
            return left

        def project_rows(count: int) -> Floats:
            summarise = partial(RandomProjections.from_block, self.moments, count)
            compute = partial(self._rows.fold, summarise, 64)
            return self.get_cached(("projections", count), compute).sums

        def load_columns() -> Floats:
            return self._load_all_rows().get_z_scores().T

        min_valid_fraction = float(self.moments.count.min()) / self.n_rows
        return find_redundancy_candidates(
            left, right, alpha, self.n_rows, min_valid_fraction, load_columns, project_rows
        )

    @cached_property
    def spectrum(self) -> Spectrum:
        if self.n_columns <= self.n_rows:
            return ColumnSpectrum(self.correlation_matrix)
        self._require_matrix_memory(self.n_rows, "rows")
        return RowSpectrum(self._load_all_rows())

    def _require_matrix_memory(self, size: int, axis_name: str) -> None:
        # Peak copies of a size × size matrix: unmerged partial sums and eigensolver workspace.
        copy_count = 24 if self.has_missing and axis_name == "columns" else 7
        require_memory(
            copy_count * 8 * size**2,
            f"Comparing all pairs of {size:,} {axis_name}",
            "The method 'structure' needs no such matrix.",
        )

    def compute_histograms(self, bins: int) -> Histograms:
        binning = Binning.from_moments(self.moments, self.rounding, bins)
        return self._rows.fold_dense(partial(Histograms.from_block, binning), min_rows=8 * bins)


def _compute_block_comoments(
    left: Ints, right: Ints | None, block: Floats, start: int
) -> CoMoments:
    left_block = centre(subset_columns(block, left))
    right_block = left_block if right is None else centre(subset_columns(block, right))
    return CoMoments.from_blocks(left_block, right_block)
