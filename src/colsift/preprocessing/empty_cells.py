"""Give empty cells a value where they are an answer: an unticked box, or a skipped question."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from colsift.preprocessing.categories import CodedCategory
from colsift.preprocessing.column_scan import ColumnScan
from colsift.preprocessing.reasons import Reason
from colsift.preprocessing.recoding import RecodedNumber, Recoding
from colsift.preprocessing.skip_patterns import Filter, find_skips
from colsift.utils.arrays import Floats, Mask

#: Empty cells are examined if they are at least this fraction of the rows that hold anything.
_MIN_EMPTY_FRACTION = 0.05
#: A checkbox is ticked in at least this fraction of the rows, and in at least two.
_MIN_TICKED_FRACTION = 0.005
#: Empty multi-select cells mean "none" unless their fraction exceeds that of independent options
#: by more than this. The question was then not put to every row, and they stay missing.
_MAX_EXCESS_EMPTY_FRACTION = 0.05
#: A wider table is not a questionnaire, and is not searched for follow-up questions.
_MAX_SURVEY_COLUMNS = 1000
#: The most levels of a nominal filter question.
_MAX_FILTER_LEVELS = 8
#: An ordered filter question is cut into this many bins.
_FILTER_BIN_COUNT = 10
#: "Not asked" lies this fraction of the answers' trimmed range below their minimum.
_SKIP_DISTANCE = 0.25


def interpret_empty_cells(scan: ColumnScan) -> None:
    """Recode the checkboxes, multi-select columns and follow-up questions of a scanned table."""
    n_rows = len(scan.sampled_rows)
    numbers = _read_incomplete_numbers(scan)
    is_valid = {position: ~np.isnan(values) for position, values in numbers.items()}
    is_valid |= {position: coded.codes >= 0 for position, coded in scan.categories.items()}
    is_valid |= {position: recoded[0].cells >= 0 for position, recoded in scan.recoded.items()}
    # Rows that are blank throughout count against no column.
    n_used_rows = n_rows
    if len(scan.candidate_positions) == sum(index not in scan.excluded for index in numbers):
        n_used_rows = int(np.any(list(is_valid.values()), axis=0).sum())
    max_valid_count = (1 - _MIN_EMPTY_FRACTION) * n_used_rows
    is_valid = {
        position: mask
        for position, mask in is_valid.items()
        if max(_MIN_TICKED_FRACTION * n_rows, 2) <= mask.sum() <= max_valid_count
    }
    checkboxes = [position for position in is_valid if _recode_checkbox(scan, position, numbers)]
    questions = [position for position in is_valid if position not in checkboxes]
    skips: dict[int, Mask | None] = {}
    if questions and scan.table.schema.n_columns <= _MAX_SURVEY_COLUMNS:
        masks = np.array([is_valid[position] for position in questions])
        # An ordered filter can only restore an excluded column, and is costly to test.
        filters = _iter_filters(scan, with_ordered=not scan.excluded.keys().isdisjoint(questions))
        skips = {questions[index]: rows for index, rows in find_skips(filters, masks).items()}
    for position, is_skipped in skips.items():
        is_unanswered = None if is_skipped is None else ~is_skipped & ~is_valid[position]
        if position in numbers:
            _recode_numeric_follow_up(scan, position, numbers[position], is_unanswered)
        else:
            _recode_text_follow_up(scan, position, is_unanswered)
    for position, recoded in scan.recoded.items():
        if recoded[0].recoding.delimiter and _is_empty_by_choice(recoded):
            scan.recoded[position] = _set_fill_value(recoded, None)
            scan.excluded.pop(position, None)


def _read_incomplete_numbers(scan: ColumnScan) -> dict[int, Floats]:
    """Return the sampled cells of numeric columns that have empty cells or missing codes."""
    if scan.profile is None:
        return {}
    moments, positions = scan.profile.moments, scan.numeric_positions
    is_incomplete = (moments.count < scan.table.n_rows) | np.isin(positions, [*scan.missing_codes])
    if scan.table.schema.n_columns > _MAX_SURVEY_COLUMNS:
        is_incomplete &= moments.low == moments.high
    eligible_reasons = (None, Reason.CONSTANT, Reason.MOSTLY_MISSING)
    eligible = [
        position
        for position in positions[is_incomplete].tolist()
        if scan.excluded.get(position) in eligible_reasons
    ]
    return {position: _read_answers(scan, position) for position in eligible}


def _read_answers(scan: ColumnScan, position: int) -> Floats:
    values = scan.get_sampled_numbers(np.array([position]))[0]
    return np.where(np.isin(values, scan.missing_codes.get(position, ())), np.nan, values)


def _recode_checkbox(scan: ColumnScan, position: int, numbers: dict[int, Floats]) -> bool:
    """If the column holds one value or nothing, recode it as a flag and return True."""
    name = scan.table.schema.names[position]
    if position in numbers:
        value = float(np.nanmax(numbers[position]))
        if value != np.nanmin(numbers[position]):
            return False
        codes = scan.missing_codes.get(position, ())
        recoding = Recoding(
            name, missing_codes=codes, fill_value=0.0 if value > 0 else 2 * value - 1
        )
        scan.recoded[position] = [RecodedNumber(recoding, numbers[position])]
        return True
    coded = scan.categories.get(position)
    if coded is None or coded.category.n_features > 1 or coded.category.missing_levels:
        return False
    recoding = Recoding(name, coded.category.levels, fill_value=0.0)
    scan.recoded[position] = [RecodedNumber(recoding, scan.categories.pop(position).codes)]
    scan.excluded.pop(position, None)
    return True


def _iter_filters(scan: ColumnScan, with_ordered: bool) -> Iterator[Filter]:
    """Yield every column that could be a filter question."""
    names = scan.table.schema.names
    for position, (category, codes) in scan.categories.items():
        if 1 < category.n_features <= _MAX_FILTER_LEVELS:
            yield Filter(names[position], codes, category.levels)
    if scan.candidates:
        moments = scan.candidates.moments
        # Only a column of two values has the largest variance that its range and mean allow.
        max_variance = (moments.mean - moments.low) * (moments.high - moments.mean)
        is_binary = np.isclose(moments.variance, max_variance, 1e-6, 0)
        is_tested = (
            is_binary | with_ordered | np.isin(scan.candidate_positions, [*scan.missing_codes])
        )
        for position in scan.candidate_positions[is_tested].tolist():
            yield _bin_filter(names[position], _read_answers(scan, position))
    for position, recoded in scan.recoded.items():
        for number in recoded:
            yield _bin_filter(names[position], number.compute_values())


def _bin_filter(name: str, values: Floats) -> Filter:
    is_valid: Mask = ~np.isnan(values)
    edges = distinct = np.unique(values[is_valid])
    if len(distinct) > _FILTER_BIN_COUNT:
        edges = np.unique(np.quantile(values[is_valid], np.linspace(0, 1, _FILTER_BIN_COUNT + 1)))
    codes = np.where(is_valid, edges.searchsorted(values), -1)
    return Filter(name, codes, is_ordered=len(distinct) > 2)


def _recode_numeric_follow_up(
    scan: ColumnScan, position: int, values: Floats, is_unanswered: Mask | None
) -> None:
    """Make the column usable. If ``is_unanswered`` is known, "not asked" also gets a value."""
    codes = scan.missing_codes.get(position, ())
    recoding = Recoding(scan.table.schema.names[position], missing_codes=codes)
    if is_unanswered is not None:
        distinct = np.unique(values[~np.isnan(values)])
        trimmed_range = np.ptp(np.nanquantile(values, [0.02, 0.98]))
        distance = max(_SKIP_DISTANCE * trimmed_range, np.diff(distinct).min())
        recoding = replace(recoding, fill_value=float(distinct[0] - distance), is_follow_up=True)
    elif position not in scan.excluded:
        return
    scan.recoded[position] = [RecodedNumber(recoding, values, is_unanswered)]


def _recode_text_follow_up(scan: ColumnScan, position: int, is_unanswered: Mask | None) -> None:
    """Make the column usable. If ``is_unanswered`` is known, "not asked" also gets a level."""
    scan.excluded.pop(position, None)
    if is_unanswered is None:
        return
    if position in scan.recoded:
        scan.recoded[position] = _set_fill_value(scan.recoded[position], is_unanswered)
        return
    category, codes = scan.categories[position]
    category = category.add_empty_level(float((codes[~is_unanswered] < 0).mean()))
    scan.categories[position] = CodedCategory(category, np.where(is_unanswered, -1, codes + 1))


def _is_empty_by_choice(options: list[RecodedNumber]) -> bool:
    """Test whether a multi-select column has no more empty cells than its options explain."""
    empty_fraction = (options[0].cells < 0).mean()
    expected_fraction = np.prod([(option.cells != 1).mean() for option in options])
    return bool(empty_fraction <= expected_fraction + _MAX_EXCESS_EMPTY_FRACTION)


def _set_fill_value(
    recoded: list[RecodedNumber], is_unanswered: Mask | None
) -> list[RecodedNumber]:
    """Encode the empty cells of text as 0: no option, or one step below the ordered answers."""
    return [
        RecodedNumber(
            replace(recoding, fill_value=0.0, is_follow_up=not recoding.delimiter),
            cells,
            is_unanswered,
        )
        for recoding, cells, _ in recoded
    ]
