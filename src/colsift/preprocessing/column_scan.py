"""The steps that read a table's columns and decide how each is used."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from colsift.config import Config
from colsift.errors import OptionName, format_count, format_message, format_names
from colsift.io.matrices import MatrixTable
from colsift.io.table import Table
from colsift.preprocessing.categories import (
    CodedCategory,
    find_level_exclusion,
    fit_category,
    is_date_text,
    is_mostly_unique,
    is_numeric_text,
)
from colsift.preprocessing.identifiers import find_identifiers
from colsift.preprocessing.letter_case import is_case_sensitive
from colsift.preprocessing.levels import (
    LevelCounts,
    encode_levels,
    merge_spellings,
    normalise_level,
)
from colsift.preprocessing.missing_codes import MaskedSource, find_code_candidates, is_measurement
from colsift.preprocessing.multi_select import find_options
from colsift.preprocessing.ordinals import order_answers
from colsift.preprocessing.placeholder_zeros import (
    has_placeholder_zeros,
    is_amount_name,
    may_have_placeholder_zeros,
)
from colsift.preprocessing.reasons import Reason
from colsift.preprocessing.recoding import RecodedNumber, Recoding
from colsift.preprocessing.roles import Roles
from colsift.preprocessing.row_contrast import differ_in_features
from colsift.summaries.candidates import Candidates
from colsift.summaries.profile import Profile, compute_profile
from colsift.summaries.rows import Rows, Source
from colsift.summaries.sample import get_sample_size, sample_positions
from colsift.utils.arrays import Floats, Ints, to_dense

#: A column is constant if its range is at most this many rounding errors.
_MAX_CONSTANT_RANGE = 4
#: The names under which a clustering writes its labels, and the further columns that it writes
#: beside them. Each may have the suffix of a repeated name.
_CLUSTER_NAME = re.compile(r"cluster(?:\.\d+)?")
_CLUSTER_DETAIL_NAME = re.compile(
    r"(?:cluster_of_\d+(?:_name)?|cluster_name|probability_\d+|outlier_score)(?:\.\d+)?"
)
#: The most columns of each type, and levels per text column, that rows are contrasted on.
_MAX_CONTRAST_COLUMNS = 100
_MAX_CONTRAST_LEVELS = 4
#: An ordered categorical with more levels is not encoded as a number: codes have 8 bits.
_MAX_ORDERED_LEVELS = 126
_KEEP = OptionName("`keep`", "--keep")


@dataclass(eq=False)
class ColumnScan:
    """Accumulates the fields of a `PreparedTable`. Dictionaries are keyed by column position."""

    table: Table
    config: Config
    roles: Roles
    excluded: dict[int, Reason]
    notes: list[str]
    weights: Floats | None
    candidates: Candidates | None = None
    profile: Profile | None = None
    #: Until `drop_excluded_text`, these two also hold columns that are in `excluded`.
    categories: dict[int, CodedCategory] = field(default_factory=dict)
    recoded: dict[int, list[RecodedNumber]] = field(default_factory=dict)
    missing_codes: dict[int, tuple[float, ...]] = field(default_factory=dict)
    #: The sampled cells of each text column that was read.
    text_cells: dict[int, list[str | None]] = field(default_factory=dict)
    #: The positions of the profile's columns, and of the usable ones among them.
    numeric_positions: Ints = field(init=False)
    candidate_positions: Ints = field(init=False)
    sampled_rows: Ints = field(init=False)

    def read_numbers(self, positions: Ints, correlate: bool) -> None:
        """Profile the numeric columns, sample the rows, and make the usable columns candidates."""
        table, seed = self.table, self.config.seed
        self.numeric_positions = self.candidate_positions = positions
        if not len(positions):
            self.sampled_rows = sample_positions(table.n_rows, 1, seed, self.weights)
            return
        self.missing_codes = self.roles.get_numeric_codes(positions)
        profile = self.profile = compute_profile(self._open_rows(), seed, correlate, self.weights)
        names = [table.schema.names[position] for position in positions.tolist()]
        epsilon = np.where(table.schema.low_precision[positions], 2.0**-23, 2.0**-52)
        rounding_errors = epsilon * profile.moments.magnitude
        reasons = _exclude_by_values(names, profile, rounding_errors)
        moments = profile.moments
        for index in np.flatnonzero(np.isin(positions, self._earlier_outputs)).tolist():
            values = self.get_sampled_numbers(positions[[index]])
            has_label_values = abs(moments.low[index]) <= 1 and not np.nansum(values % 1)
            if index not in reasons and (
                has_label_values or not _CLUSTER_NAME.fullmatch(names[index])
            ):
                reasons[index] = Reason.IGNORED
        self.excluded |= {int(positions[index]): reason for index, reason in reasons.items()}
        usable = np.delete(np.arange(len(positions)), list(reasons))
        if len(usable):
            self.candidates = Candidates(profile, usable, rounding_errors[usable], names, seed)
        self.candidate_positions, self.sampled_rows = positions[usable], profile.positions
        if (infinite_counts := moments.infinite).any():
            cells = format_count(int(infinite_counts.sum()), "infinite cell")
            columns = format_names([names[index] for index in np.flatnonzero(infinite_counts)])
            self.notes.append(f"Counted {cells} as missing, in {columns}.")

    def _open_rows(self) -> Rows:
        """Load a table that fits in the sample, so that it is read and converted only once."""
        table, positions = self.table, self.numeric_positions
        source: Source = MaskedSource(table, self.missing_codes) if self.missing_codes else table
        if isinstance(source, MatrixTable) or table.n_rows > get_sample_size(len(positions)):
            return Rows(source, positions)
        return Rows(MatrixTable(source.to_matrix(positions)), np.arange(len(positions)))

    def get_sampled_numbers(self, positions: Ints) -> Floats:
        """Return those numeric columns × sampled rows in the table's units, NaN where missing."""
        if self.profile is None:
            return np.empty((0, len(self.sampled_rows)))
        indices, units = self.numeric_positions.searchsorted(positions), self.profile.rows.units
        values = to_dense(self.profile.sample[:, indices]).T
        values = np.where(np.isfinite(values), values, np.nan)
        return values if units is None else values / units[indices, None]

    @cached_property
    def _earlier_outputs(self) -> list[int]:
        """The columns with the name of a clustering's output, unless the user gave them a role."""
        roles, schema = self.roles, self.table.schema
        if self.config.version_2_types:
            return []
        positions = {
            i
            for i, name in enumerate(schema.names)
            if "cluster" in name and _CLUSTER_NAME.fullmatch(name)  # the first test is faster
        }
        if positions:
            positions |= {
                i for i, name in enumerate(schema.names) if _CLUSTER_DETAIL_NAME.fullmatch(name)
            }
        return sorted(
            positions.difference(
                roles.keep, roles.only or (), roles.categorical or (), roles.ignore
            )
        )

    def note_earlier_outputs(self) -> None:
        """Tell the user which columns were ignored as the output of a clustering."""
        if self.roles.only is None and (
            ignored := [i for i in self._earlier_outputs if self.excluded.get(i) is Reason.IGNORED]
        ):
            names = format_names(self.table.schema.get_names(ignored))
            note = (
                t"Ignored {names} as the result of an earlier clustering. "
                t"Use {_KEEP} to include {'them' if ignored[1:] else 'it'}."
            )
            self.notes.append(format_message(note))

    def read_text(self, positions: Ints) -> None:
        """Count the levels of text and declared categories, and encode the usable columns."""
        table, declared = self.table, set(self.roles.categorical or ())
        summary = table.fold_levels(partial(LevelCounts.from_block, self.sampled_rows), positions)
        self.text_cells = dict(zip(positions.tolist(), summary.sampled_cells, strict=True))
        valid_fractions, numeric_text_names = {}, []
        for index, position in enumerate(positions.tolist()):
            name, spelling_counts = table.schema.names[position], summary.get_spelling_counts(index)
            level_counts = self._count_levels(position, spelling_counts)
            valid_fractions[position] = sum(level_counts.values()) / spelling_counts.total()
            is_declared = position in declared or position in table.schema.ordered_levels
            if position in self._earlier_outputs:
                self.excluded[position] = Reason.IGNORED
            elif not is_declared and is_numeric_text(level_counts):
                numeric_text_names.append(name)
                self.excluded[position] = Reason.NOT_NUMERIC
            elif not is_declared and is_date_text(level_counts):
                self.excluded[position] = Reason.NOT_NUMERIC
            elif not level_counts:
                self.excluded[position] = Reason.MOSTLY_MISSING
            else:
                self._encode_text(position, level_counts, position in declared)
        max_valid_fraction = max(valid_fractions.values())
        if self.candidates:
            max_valid_fraction = float(self.candidates.moments.count.max()) / table.n_rows
        for position, fraction in valid_fractions.items():
            is_typed = self.excluded.get(position) not in (Reason.NOT_NUMERIC, Reason.IGNORED)
            if is_typed and 2 * fraction < max_valid_fraction:
                self.excluded[position] = Reason.MOSTLY_MISSING
        if numeric_text_names:
            self.notes.append(
                "Mostly numbers, but stored as text and so left out: "
                f"{format_names(numeric_text_names)}. "
                "Convert such a column to a numeric type to have it considered."
            )

    def _count_levels(
        self, position: int, spelling_counts: dict[str | None, int]
    ) -> dict[str, int]:
        """Merge the spellings of each level, and drop the stated missing codes."""

        def differ_elsewhere(first: str, second: str) -> bool:
            cells = np.array([(cell or "").strip() for cell in self.text_cells[position]])
            return differ_in_features(
                self._get_other_features(position), cells == first, cells == second
            )

        level_counts = merge_spellings(spelling_counts)
        if (
            len(level_counts) < len(spelling_counts) - (None in spelling_counts)
            and not self.config.version_2_types
            and is_case_sensitive(spelling_counts, differ_elsewhere)
        ):
            level_counts = merge_spellings(spelling_counts, keep_case=True)
        missing_keys = set(map(normalise_level, self.roles.get_missing_levels(position)))
        return {
            level: count
            for level, count in level_counts.items()
            if normalise_level(level) not in missing_keys
        }

    def _encode_text(self, position: int, level_counts: dict[str, int], is_nominal: bool) -> None:
        """Encode a column as numbers or as a category. ``is_nominal`` rules out the numbers."""
        name, cells = self.table.schema.names[position], self.text_cells[position]
        infers_type = not (is_nominal or self.config.version_2_types)
        if infers_type and (recodings := self._find_recodings(position, level_counts)):
            self.recoded[position] = [
                RecodedNumber(recoding, recoding.encode_text(cells)) for recoding in recodings
            ]
            return
        category = fit_category(name, level_counts, self.roles.get_missing_levels(position))
        reason = find_level_exclusion(category, level_counts)
        if infers_type and not reason and is_mostly_unique(level_counts):
            reason = Reason.FREE_TEXT
        if reason:
            self.excluded[position] = reason
        if reason in (None, Reason.CONSTANT):  # One level may turn out to be a checkbox.
            self.categories[position] = CodedCategory(category, category.encode_cells(cells))

    def _find_recodings(self, position: int, level_counts: dict[str, int]) -> list[Recoding]:
        name = self.table.schema.names[position]
        missing_levels = self.roles.get_missing_levels(position)
        levels = self.table.schema.ordered_levels.get(position, ())
        levels = tuple(level for level in levels if level not in missing_levels)
        if 2 < len(levels) <= _MAX_ORDERED_LEVELS and len(level_counts) > 1:
            return [Recoding(name, levels)]
        if answers := order_answers(level_counts):
            return [Recoding(name, answers)]
        if found := find_options(level_counts):
            delimiter, options = found
            return [Recoding(name, (option,), delimiter) for option in options]
        return []

    def detect_missing_codes(self) -> None:
        """Accept the values that look like codes, unless the evidence says they are measured."""
        column_counts = Counter(code for codes in self._code_candidates.values() for code in codes)
        for position, candidates in self._code_candidates.items():
            values = self.get_sampled_numbers(np.array([position]))[0]
            get_features = partial(self._get_other_features, position)
            if codes := tuple(
                code
                for code in candidates
                if self.config.version_2_types
                or not is_measurement(code, values, candidates, column_counts[code], get_features)
            ):
                self.missing_codes[position] = codes
        if not self.config.version_2_types:
            self._detect_placeholder_zeros()

    def _detect_placeholder_zeros(self) -> None:
        """Add 0 to a column's codes. The test must see every other column, so there are few."""
        column_count = len(self.candidate_positions) + len(self.text_cells)
        if self.candidates is None or self.config.missing_codes is False:
            return
        if column_count >= _MAX_CONTRAST_COLUMNS:
            return
        positions = self.candidate_positions[may_have_placeholder_zeros(self.candidates.moments)]
        # The moments include any detected codes, and then rule nothing out.
        tested_positions = {*positions.tolist(), *self.missing_codes}
        for position in tested_positions - self.roles.missing_codes.keys():
            if is_amount_name(self.table.schema.names[position]):
                continue
            values = self.get_sampled_numbers(np.array([position]))[0]
            codes = self.missing_codes.get(position, ())
            values[np.isin(values, codes)] = np.nan
            if has_placeholder_zeros(values, partial(self._get_other_features, position)):
                self.missing_codes[position] = (0.0, *codes)

    @cached_property
    def _code_candidates(self) -> dict[int, tuple[float, ...]]:
        """The code-like values of each usable column whose codes are not stated."""
        if self.candidates is None or self.config.missing_codes is False:
            return {}
        unstated = np.flatnonzero(~np.isin(self.candidate_positions, [*self.roles.missing_codes]))
        moments = self.candidates.moments.subset(unstated)
        return find_code_candidates(
            self.candidate_positions[unstated], moments, self.get_sampled_numbers
        )

    def _get_other_features(self, position: int) -> Floats:
        """Return features × sampled rows that describe the rows in all columns but that one."""
        positions, features = self._contrast_features
        other_features: Floats = features[positions != position]
        return other_features

    @cached_property
    def _contrast_features(self) -> tuple[Ints, Floats]:
        """Winsorised numbers and indicators of frequent levels, with the position of each."""
        positions = []
        features: list[Floats] = [np.empty((0, len(self.sampled_rows)))]
        for position, values in self._iter_contrast_numbers():
            positions.append(position)
            features.append(values)
        for position in list(self.text_cells)[:_MAX_CONTRAST_COLUMNS]:
            cells = self.text_cells[position]
            levels = list(merge_spellings(Counter(cells)))[:_MAX_CONTRAST_LEVELS]
            codes = encode_levels(cells, levels)
            positions += [position] * len(levels)
            features.append(np.where(codes < 0, np.nan, codes == np.arange(len(levels))[:, None]))
        return np.array(positions, dtype=np.intp), np.vstack(features)

    def _iter_contrast_numbers(self) -> Iterator[tuple[int, Floats]]:
        stride = len(self.candidate_positions) // _MAX_CONTRAST_COLUMNS + 1
        positions = self.candidate_positions[::stride]
        for position, values in zip(
            positions.tolist(), self.get_sampled_numbers(positions), strict=True
        ):
            if position in self._code_candidates:
                values[np.isin(values, self._code_candidates[position])] = np.nan
            if np.isfinite(values).any():
                clipped = np.clip(values, *np.nanquantile(values, [0.02, 0.98]))
                yield position, clipped / max(np.nanmax(np.abs(clipped)), np.finfo(float).tiny)

    def drop_excluded_text(self) -> None:
        """Discard the encodings of text that remains excluded."""
        for position in self.excluded.keys() & self.text_cells.keys():
            self.categories.pop(position, None)
            self.recoded.pop(position, None)


def _exclude_by_values(
    names: Sequence[str], profile: Profile, rounding_errors: Floats
) -> dict[int, Reason]:
    """Exclude numeric columns, by their index in the profile. Later reasons override earlier."""
    moments = profile.moments
    is_varying = moments.high - moments.low > _MAX_CONSTANT_RANGE * rounding_errors
    is_identifier = find_identifiers(names, profile, is_varying)
    # Relative to the most complete column, so that empty rows count against no column.
    max_valid_count = moments.count[is_varying & ~is_identifier].max(initial=0)
    is_mostly_missing = (2 * moments.count < max_valid_count) | (moments.count < 2)
    reasons: dict[int, Reason] = {}
    for mask, reason in (
        (~is_varying, Reason.CONSTANT),
        (is_identifier, Reason.IDENTIFIER),
        (is_mostly_missing, Reason.MOSTLY_MISSING),
    ):
        reasons |= dict.fromkeys(np.flatnonzero(mask).tolist(), reason)
    return reasons
