"""Apply a fitted `Encoding` to all rows of a table, one block at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from colsift.errors import InputError, format_names, issue_warning
from colsift.io import table as tables
from colsift.io.table import Table
from colsift.preprocessing.categories import factorize_cells
from colsift.preprocessing.dummies import decode_dummies
from colsift.preprocessing.encoding import Encoding, Number, pack_scales
from colsift.preprocessing.levels import encode_levels, encode_series
from colsift.preprocessing.recoding import Recoding
from colsift.preprocessing.scales import Scales
from colsift.utils.arrays import (
    Floats,
    Ints,
    Mask,
    Matrix,
    Mergeable,
    has_missing,
    is_sparse,
    merge_all,
    split_range,
    subset_columns,
    to_dense,
)

#: An empty column is an error from this row count on. In fewer rows it may be chance.
_MIN_ROWS_FOR_EMPTY_ERROR = 20
#: The bounds on the minimum row count of a block, which is that of twice the usual block size. A
#: smaller block would spend much of its time in Python, between the calls that release the GIL.
_BLOCK_ROW_BOUNDS = (256, 2**13)

type _TextEncoder = Callable[[Sequence[str | None]], Ints]


class EncodedBlock(NamedTuple):
    """Consecutive rows of a table."""

    rows: slice
    #: Features × rows, with NaN in the missing cells.
    features: Floats
    #: Numbers × rows before scaling, in either memory order. Counts are log-normalised. It may be a
    #: view of the caller's data, and must not be modified.
    numbers: Floats
    #: For each category, each row's level code, which is negative if the cell is missing.
    codes: list[Ints]
    #: For each number that is read from ordered answers, the cells with any other text.
    unknown_text: Mapping[int, Mask] = {}


@dataclass(frozen=True, eq=False)
class BlockList[Item]:
    """A summary that keeps one item for each block, in order."""

    items: tuple[Item, ...]

    def merge(self, other: Self) -> Self:
        return type(self)(self.items + other.items)


@dataclass(frozen=True, eq=False)
class _BlockResults:
    """A mergeable summary of encoded blocks."""

    summary: Any
    #: For each feature, whether any cell is not missing.
    has_values: Mask
    #: For each number, whether it holds missing codes that the fit did not see.
    has_new_codes: Mask

    def merge(self, other: Self) -> Self:
        return type(self)(
            self.summary.merge(other.summary),
            self.has_values | other.has_values,
            self.has_new_codes | other.has_new_codes,
        )


@dataclass(frozen=True, eq=False)
class _BlockEncoder:
    """Encodes a block of numeric columns. It can be pickled for a worker."""

    encoding: Encoding
    scales: Scales
    #: The block columns that are encoded. A block of counts has others, for each row's total.
    used_columns: Ints
    #: Among those, the column of each number that is read from a numeric column.
    number_columns: Ints
    #: The index, among those numbers, before which each number without a column is inserted.
    absent_indices: Ints
    #: These three are keyed by variable index. The text codes are those of all rows.
    recodings: Mapping[int, Recoding]
    dummy_columns: Mapping[int, Ints]
    text_codes: Mapping[int, Ints]
    #: Each row's column of `batch_means`, which is features × batches.
    batch_codes: Ints | None = None
    batch_means: Floats | None = None

    def __call__(
        self, summarise: Callable[[EncodedBlock], Mergeable], block: Matrix, start: int
    ) -> _BlockResults:
        if normaliser := self.encoding.count_normaliser:
            block = normaliser.normalise_new_rows(block, self.used_columns)
        rows = slice(start, start + block.shape[0])
        codes = [
            self.text_codes[index][rows]
            if index in self.text_codes
            else decode_dummies(to_dense(block[:, self.dummy_columns[index]]))
            for index in range(len(self.scales.mean), len(self.encoding.variables))
        ]
        numbers = self._read_numbers(block, rows)
        values = np.array(numbers, order="C")
        has_new_codes = self.scales.find_new_codes(values, self.encoding.masks_new_codes)
        if self.scales.missing_codes or has_new_codes.any():
            numbers = values.copy()  # with NaN for the codes
        features = self.encoding.encode(values, codes, self.scales)
        if self.batch_means is not None and self.batch_codes is not None:
            features -= self.batch_means[:, self.batch_codes[rows]]
        has_values = np.ones(len(features), dtype=bool)
        if has_missing(features):
            has_values &= ~np.isnan(features).all(axis=1)
        unknown_text = {
            index: self.text_codes[index][rows] == len(recoding.levels)
            for index, recoding in self.recodings.items()
            if recoding.levels and not recoding.delimiter
        }
        summary = summarise(EncodedBlock(rows, features, numbers, codes, unknown_text))
        return _BlockResults(summary, has_values, has_new_codes)

    def _read_numbers(self, block: Matrix, rows: slice) -> Floats:
        """Return the recoded, unscaled numbers × rows, which may be a view of ``block``."""
        cells = subset_columns(block, self.number_columns)
        cells = cells.toarray() if is_sparse(cells) else cells
        numbers: Floats = np.asarray(cells.T, np.float64)
        if (is_infinite := np.isinf(numbers)).any():
            numbers = np.where(is_infinite, np.nan, numbers)
        if len(self.absent_indices):
            numbers = np.insert(numbers, self.absent_indices, np.nan, axis=0)
        if not self.recodings:
            return numbers
        numeric_columns, values = iter(numbers), []
        for index in range(len(self.scales.mean)):
            if (recoding := self.recodings.get(index)) is None:
                values.append(next(numeric_columns))
            elif recoding.levels:
                values.append(recoding.decode_text(self.text_codes[index][rows]))
            else:
                values.append(recoding.fill_numbers(next(numeric_columns)))
        return np.array(values)


def list_features[Item](function: Callable[[Floats], Item], block: EncodedBlock) -> BlockList[Item]:
    """Adapt a function of the features to `fold_encoded`."""
    return BlockList((function(block.features),))


def fold_encoded[Summary: Mergeable](
    table: Table,
    encoding: Encoding,
    positions: Mapping[str, int],
    count_positions: Ints,
    batch_cells: Sequence[object] | None,
    summarise: Callable[[EncodedBlock], Summary],
    validate: bool = True,
) -> Summary:
    """Merge the summaries of all encoded blocks.

    ``positions`` locates the encoding's columns in the table, and ``count_positions`` are the
    columns that sum to a row's total. A number that ``positions`` lacks is missing in every row.
    ``validate`` reports those, empty columns and new missing codes.
    """
    number_positions, recodings, dummy_positions = list[int](), {}, {}
    absent_names, absent_indices = [], []
    text_encoders: dict[int, tuple[int, _TextEncoder]] = {}
    for index, variable in enumerate(encoding.variables):
        if (position := positions.get(variable.columns[0])) is None:
            absent_names.append(variable.name)
            absent_indices.append(len(number_positions))
            continue
        if isinstance(variable, Number):
            if recoding := variable.recoding:
                recodings[index] = recoding
            if recoding and recoding.levels:
                text_encoders[index] = position, recoding.encode_text
            elif table.schema.numeric[position] or not _is_empty(table, position):
                number_positions.append(position)
            else:  # an empty column has no numeric type
                absent_indices.append(len(number_positions))
        elif len(variable.columns) > 1:
            dummy_positions[index] = np.array([positions[name] for name in variable.columns])
        else:
            text_encoders[index] = position, variable.encode_cells
    used_positions = np.unique(
        np.concatenate([np.array(number_positions, np.intp), *dummy_positions.values()])
    )
    numeric_positions = np.union1d(used_positions, count_positions)
    _check_numeric(table, numeric_positions)
    encoder = _BlockEncoder(
        encoding,
        pack_scales(encoding.numbers),
        numeric_positions.searchsorted(used_positions),
        used_positions.searchsorted(number_positions),
        np.array(absent_indices, np.intp),
        recodings,
        {index: used_positions.searchsorted(group) for index, group in dummy_positions.items()},
        _read_text_codes(table, text_encoders),
    )
    if encoding.batches and batch_cells is not None:
        encoder = _add_batch_correction(encoder, batch_cells)
    feature_count = sum(variable.n_features for variable in encoding.variables)
    width = max(feature_count, len(numeric_positions))
    block_rows = int(np.clip(2 * tables.BLOCK_CELLS // width, *_BLOCK_ROW_BOUNDS))
    if len(numeric_positions):
        summary = table.fold(partial(encoder, summarise), numeric_positions, block_rows)
    else:
        blocks = split_range(table.n_rows, block_rows)
        summary = merge_all(
            encoder(summarise, np.empty((rows.stop - rows.start, 0)), rows.start) for rows in blocks
        )
    merged: Summary = summary.summary
    if not validate:
        return merged
    _check_not_empty(encoding, summary.has_values, table.n_rows, set(absent_names))
    if absent_names:
        issue_warning(
            f"The table lacks {len(absent_names):,} of the {len(encoding.variables):,} kept "
            f"columns, which count as missing: {format_names(absent_names)}."
        )
    if names := [number.name for number in compress(encoding.numbers, summary.has_new_codes)]:
        effect = "missing" if encoding.masks_new_codes else "measurements"
        issue_warning(
            f"Took values such as 999 or -99 for {effect}, in {format_names(names)}: they are far "
            "from all the fitted rows. To change that, fit again with missing_codes."
        )
    return merged


def _read_text_codes(
    table: Table, encoders: Mapping[int, tuple[int, _TextEncoder]]
) -> dict[int, Ints]:
    """Return the codes of all rows. ``encoders`` gives each variable's position and function."""
    if not encoders:
        return {}
    positions, blocks = np.unique([position for position, _ in encoders.values()]), []
    for frame in table.iter_level_frames(positions):
        codes = [
            encode_series(frame.to_series(int(positions.searchsorted(position))), encode)
            for position, encode in encoders.values()
        ]
        blocks.append(np.array(codes, dtype=np.int8))  # A variable has at most 127 codes.
    return dict(zip(encoders, np.hstack(blocks), strict=True))


def _add_batch_correction(encoder: _BlockEncoder, batch_cells: Sequence[object]) -> _BlockEncoder:
    """Match each row's batch to a fitted one.

    An unseen batch is not corrected: its own mean would make a row depend on the other rows.
    """
    fitted = encoder.encoding.batches
    assert fitted is not None
    codes, levels = factorize_cells(batch_cells)
    fitted_codes = encode_levels(levels, fitted.levels)
    fitted_indices = np.where(fitted_codes < len(fitted.levels), fitted_codes, -1).tolist()
    means = np.array(fitted.means).T[:, [*fitted_indices, len(fitted.levels)]]
    if unseen := [code for code, index in enumerate(fitted_indices) if index < 0]:
        means[:, unseen] = 0  # The features are already centred on all fitted rows.
        names = format_names([levels[code] for code in unseen])
        issue_warning(
            f"The fit saw no rows of these batches: {names}. Their means are not subtracted. "
            "Fit again with their rows to correct for them."
        )
    return replace(encoder, batch_codes=np.where(codes < 0, len(levels), codes), batch_means=means)


def _is_empty(table: Table, position: int) -> bool:
    frames = table.iter_frames(np.array([position]))
    return all(frame.to_series().null_count() == frame.height for frame in frames)


def _check_numeric(table: Table, positions: Ints) -> None:
    if len(non_numeric := positions[~table.schema.numeric[positions]]):
        names = format_names([table.schema.names[position] for position in non_numeric])
        raise InputError(
            f"These columns held numbers, and in this table are text or empty: {names}."
        )


def _check_not_empty(
    encoding: Encoding, has_values: Mask, n_rows: int, absent_names: set[str]
) -> None:
    widths = np.array([variable.n_features for variable in encoding.variables])
    is_empty = ~has_values[np.cumsum(widths) - widths]
    if absent_names:
        is_empty &= [variable.name not in absent_names for variable in encoding.variables]
    if is_empty.any() and n_rows >= _MIN_ROWS_FOR_EMPTY_ERROR:
        names = format_names([variable.name for variable in compress(encoding.variables, is_empty)])
        raise InputError(
            f"These kept columns are empty in all {n_rows:,} rows of this table: {names}."
        )
