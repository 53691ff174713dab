"""Notes for the user on recoded columns, likely missing codes and outliers."""

from collections.abc import Collection, Sequence

import numpy as np

from colsift.errors import format_count, format_message, format_names
from colsift.numerics.ranks import SortedColumns
from colsift.preprocessing.encoding import Category
from colsift.preprocessing.recoding import Recoding
from colsift.preprocessing.roles import MISSING_CODES_OPTION
from colsift.preprocessing.scales import Scales, subset_entries
from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import Ints

#: A column is examined only if its minimum or maximum has a larger z-score than this.
_MIN_EXAMINED_Z = 4
_MAX_EXAMINED_COLUMNS = 128
#: The most row numbers or codes that a note lists.
_MAX_LISTED_ITEMS = 5


def describe_recodings(
    recodings: Collection[Recoding], categories: Sequence[Category]
) -> list[str]:
    """Return a note for each type of survey column that the table has."""
    names_by_type = {
        "ordered answers, numbered from 1": [
            recoding.column for recoding in recodings if len(recoding.levels) > 1
        ],
        "lists of options, with a flag for each": [
            recoding.column for recoding in recodings if recoding.delimiter
        ],
        "checkboxes, in which an empty cell is false": [
            recoding.column for recoding in recodings if recoding.is_flag and not recoding.delimiter
        ],
        "follow-up questions, in which an empty cell means not asked": [
            *(recoding.column for recoding in recodings if recoding.is_follow_up),
            *(category.name for category in categories if "" in category.levels),
        ],
    }
    return [
        f"Read as {description}: {format_names([*dict.fromkeys(names)], 3)}."
        for description, names in names_by_type.items()
        if names
    ]


def describe_missing_codes(
    codes_by_name: dict[str, tuple[float, ...]], are_masked: bool
) -> list[str]:
    """Return a note on the detected codes. ``are_masked`` says whether the method erases them."""
    if not codes_by_name:
        return []
    codes = sorted(set().union(*codes_by_name.values()))
    code_list = ", ".join(f"{code:g}" for code in codes[:_MAX_LISTED_ITEMS])
    name_list = format_names([*codes_by_name], 3)
    effect = "They count as missing." if are_masked else "This method takes them as measurements."
    return [
        format_message(
            t"Likely codes for missing values: {code_list}, in {name_list}. "
            t"{effect} To change that, use {MISSING_CODES_OPTION}."
        )
    ]


def describe_outliers(
    sample: ZScores,
    sampled_rows: Ints,
    names: Sequence[str],
    missing_codes: dict[int, tuple[float, ...]],
    are_clipped: bool,
) -> list[str]:
    """Return a note on outliers. ``names`` and ``missing_codes`` are by column of ``sample``."""
    moments = sample.moments  # Of all rows, not only the sampled ones.
    max_z = np.maximum(moments.high - moments.mean, moments.mean - moments.low)
    max_z /= np.sqrt(moments.variance)
    max_z[list(missing_codes)] += _MIN_EXAMINED_Z  # Codes inflate the variance.
    # Among n cells, no z-score can exceed √n.
    columns = np.flatnonzero(max_z > min(_MIN_EXAMINED_Z, 0.8 * np.sqrt(sample.n_rows)))
    columns = columns[np.argsort(-max_z[columns].round(6), kind="stable")]
    columns = np.sort(columns[:_MAX_EXAMINED_COLUMNS])
    if not len(columns):
        return []
    values = np.ascontiguousarray(sample.get_raw_values(columns).T)
    scales = Scales.fit(SortedColumns(np.sort(values)), subset_entries(missing_codes, columns))
    bounds = np.column_stack([moments.low[columns], moments.high[columns]])
    is_outlier = scales.find_outliers(values)
    has_outliers = scales.find_outliers(bounds, _MIN_EXAMINED_Z).any(axis=1) | is_outlier.any(
        axis=1
    )
    if not has_outliers.any():
        return []
    name_list = format_names([names[column] for column in columns[has_outliers]], 3)
    row_list = format_row_numbers(sampled_rows[sample.rows], is_outlier.sum(axis=0))
    effect = "They are clipped." if are_clipped else "They may distort this method's scores."
    return [f"Extreme values in {name_list}: {row_list or 'rows outside the sample'}. {effect}"]


def format_row_numbers(rows: Ints, outlier_counts: Ints) -> str:
    """List the 1-based numbers of the rows that have outliers, those with the most first."""
    order = np.lexsort((rows, -outlier_counts))[: np.count_nonzero(outlier_counts)]
    if not len(order):
        return ""
    text = ", ".join(str(row + 1) for row in rows[order[:_MAX_LISTED_ITEMS]].tolist())
    if len(order) > _MAX_LISTED_ITEMS:
        text += f" and {format_count(len(order) - _MAX_LISTED_ITEMS, 'other')}"
    return f"{'row' if len(order) == 1 else 'rows'} {text}, counting from 1"
