"""The fitted encoding: how each column becomes features on which distances are measured.

A number gives one feature, and a category one per level. Each variable has a total variance of 1.
The encoding is plain data, and is saved with every result.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from colsift.preprocessing.levels import encode_levels
from colsift.preprocessing.logarithms import invert_logarithms
from colsift.preprocessing.recoding import Recoding
from colsift.preprocessing.scales import Scales
from colsift.utils.arrays import Floats, Ints, Matrix, subset_columns

#: NumPy copies rows that are shorter than its buffer, 8,192 cells by default, together with their
#: broadcast operands. That makes subtraction 2 times slower, and `numpy.clip` 5 times.
_UFUNC_BUFFER_SIZE = 256


@dataclass(frozen=True)
class Number:
    """The scale of one numeric column. `Scales` documents the fields."""

    name: str
    mean: float
    std: float
    #: None if the z-scores are not winsorised.
    z_limit: float | None = None
    log_sign: float = 0.0
    log_origin: float = 0.0
    has_negatives: bool = True
    missing_codes: tuple[float, ...] = ()
    #: Applied before the scale. None for a numeric column that is used as it is.
    recoding: Recoding | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.recoding.column if self.recoding else self.name,)

    @property
    def n_features(self) -> int:
        return 1

    @property
    def feature_names(self) -> list[str]:
        return [self.name]


@dataclass(frozen=True)
class Category:
    """The levels of one categorical column, or of a group of dummy columns."""

    columns: tuple[str, ...]
    #: The most frequent spelling of each level, by descending frequency. For dummies, `columns`.
    #: The level "" holds the empty cells of a follow-up question.
    levels: tuple[str, ...]
    #: The fraction of rows in each level, then in the pool of all other levels if it has any.
    shares: tuple[float, ...]
    #: Text that the user declared to be missing.
    missing_levels: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.columns[0]

    @property
    def n_features(self) -> int:
        return len(self.shares)

    @property
    def title(self) -> str:
        """The display name: for dummies, their common prefix if they have one."""
        return self._prefix[:-1] or " / ".join(self.columns)

    @property
    def _prefix(self) -> str:
        """The dummies' longest common prefix that ends in a separator."""
        first = self.columns[0]
        prefixes = (first[: end + 1] for end in range(1, len(first) - 1) if first[end] in "_=.:")
        common = (
            prefix for prefix in prefixes if all(name.startswith(prefix) for name in self.columns)
        )
        return max(common, key=len, default="") if len(self.columns) > 1 else ""

    @property
    def level_names(self) -> list[str]:
        """The display name of each entry of `shares`."""
        levels = [level.removeprefix(self._prefix) or "(not asked)" for level in self.levels]
        return [*levels, "(other)"][: len(self.shares)]

    @property
    def feature_names(self) -> list[str]:
        if len(self.columns) > 1:
            return [*self.columns, f"{self.title}=(other)"][: len(self.shares)]
        return [f"{self.name}={level}" for level in self.level_names]

    def encode_cells(self, cells: Sequence[str | None]) -> Ints:
        """Return each cell's index into `shares`, or -1 if it is missing."""
        return encode_levels(cells, self.levels, self.missing_levels)

    def add_empty_level(self, share: float) -> Self:
        """Return the category with a first level for the empty cells, which have that share."""
        shares = (share, *((1 - share) * other for other in self.shares))
        return replace(self, levels=("", *self.levels), shares=shares)

    def encode_one_hot(self, codes: Ints, missing_value: float = 0) -> Floats:
        """Return centred levels × rows. A level without a share gives zeros."""
        shares = np.array(self.shares)
        by_code = np.zeros((len(shares), len(shares) + 2))
        by_code[:, :-2] = (np.eye(len(shares)) - shares[:, None]) / np.sqrt(1 - shares @ shares)
        by_code[:, -1] = missing_value
        return by_code.take(codes, axis=1)

    def refit_shares(self, codes: Ints) -> Self:
        """Return the category with the shares of those codes.

        One pseudo-row with the present shares keeps every share, and the variance, above 0.
        """
        counts = np.bincount(codes[codes >= 0], minlength=len(self.shares)) + np.array(self.shares)
        return replace(self, shares=tuple((counts / counts.sum()).tolist()))


type Variable = Number | Category


@dataclass(frozen=True)
class CountNormaliser:
    """Scales each row of counts to `target_total`, and takes ``log(1 + x)``."""

    target_total: float
    #: The base of the logarithm, if the fitted counts were already ``log(1 + x)``.
    log_base: float | None = None

    def normalise(self, counts: Matrix) -> Matrix:
        """Normalise rows × all count columns into a new CSR array. A missing count is 0."""
        values = _to_nonnegative_csr(counts)
        if self.log_base:
            values.data = np.expm1(values.data * np.float32(np.log(self.log_base)))
        return self._scale_and_log(values)

    def normalise_new_rows(self, counts: Matrix, columns: Ints | None = None) -> Matrix:
        """Like `normalise`, but detect for each row whether it is raw or log-normalised.

        With ``columns``, return only those. All columns still count toward a row's total.
        """
        values = _to_nonnegative_csr(counts)
        invert_logarithms(values, self.log_base)
        return self._scale_and_log(values, columns)

    def _scale_and_log(self, values: Any, columns: Ints | None = None) -> Matrix:
        totals = values @ np.ones(values.shape[1], np.float32)
        if columns is not None:
            values = subset_columns(values, columns)
        factors = self.target_total / np.where(totals > 0, totals, 1)
        values.data *= np.repeat(factors, np.diff(values.indptr))
        np.log1p(values.data, out=values.data)
        return values

    @property
    def note(self) -> str:
        return (
            f"Took the numbers as {'log-normalised ' if self.log_base else ''}counts: each row was "
            f"scaled to a total of {self.target_total:,.0f}, and transformed by log(1 + x). "
            "If they are not counts, give counts=False or --no-counts."
        )


def _to_nonnegative_csr(counts: Matrix) -> Any:
    """Copy to float32, with 0 for negative and non-finite cells."""
    from scipy import sparse

    values = sparse.csr_array(counts).astype(np.float32)
    cells = values.data
    if not (cells.min(initial=0) >= 0 and cells.max(initial=0) < np.inf):
        np.nan_to_num(np.maximum(cells, 0, out=cells), copy=False, posinf=0)
    return values


@dataclass(frozen=True)
class BatchMeans:
    levels: tuple[str, ...]
    #: The offset of every feature in each level, and then in the rows whose batch is missing.
    means: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Encoding:
    #: The numbers, then the categories.
    variables: tuple[Variable, ...]
    count_normaliser: CountNormaliser | None = None
    batches: BatchMeans | None = None
    #: True in files of selection version 2, whose predictions treat unseen nines as missing.
    masks_new_codes: bool = False

    @cached_property
    def numbers(self) -> list[Number]:
        return [variable for variable in self.variables if isinstance(variable, Number)]

    @cached_property
    def categories(self) -> list[Category]:
        return [variable for variable in self.variables if isinstance(variable, Category)]

    def encode(self, numbers: Floats, codes: Sequence[Ints], scales: Scales) -> Floats:
        """Return features × rows, with NaN in the missing cells.

        ``numbers`` (numbers × rows) is overwritten, and ``scales`` has an entry for each.
        """
        with np.errstate():  # restores the buffer size
            np.setbufsize(_UFUNC_BUFFER_SIZE)
            blocks = [scales.compute_z_scores(numbers)]
        for category, level_codes in zip(self.categories, codes, strict=True):
            blocks.append(category.encode_one_hot(level_codes, missing_value=np.nan))
        return np.vstack(blocks) if codes else blocks[0]


def unpack_scales(scales: Scales, names: Sequence[str]) -> list[Number]:
    """Convert the arrays of `Scales` to one `Number` per column."""
    arrays = (
        scales.mean,
        scales.std,
        scales.z_limit,
        scales.log_sign,
        scales.log_origin,
        scales.has_negatives,
    )
    missing_codes = (scales.missing_codes.get(index, ()) for index in range(len(names)))
    return list(
        map(Number, names, *(array.tolist() for array in arrays), missing_codes, strict=True)
    )


def pack_scales(numbers: Sequence[Number]) -> Scales:
    """Convert one `Number` per column to the arrays of `Scales`."""
    missing_codes = {
        index: number.missing_codes for index, number in enumerate(numbers) if number.missing_codes
    }
    entries = [
        (number.log_sign, number.log_origin, number.mean, number.std, number.z_limit or np.inf)
        for number in numbers
    ]
    log_sign, log_origin, mean, std, z_limit = np.array(entries, np.float64).reshape(-1, 5).T
    has_negatives = np.array([number.has_negatives for number in numbers], dtype=bool)
    return Scales(missing_codes, log_sign, log_origin, mean, std, z_limit, has_negatives)
