"""The warnings and the error of `predict`: the changes that make labels unreliable.

Unlike drift, these exclude whatever another mix of the fitted clusters explains, because the rows
to label may all come from one cluster.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from colsift.errors import InputError, OptionName, format_names
from colsift.monitoring.changes import (
    MIN_STD,
    Change,
    Measure,
    StageComparison,
    compute_required_z_score,
    count_tests,
    select_changes,
)

_NO_CHECK = OptionName("check=False", "--no-check")
#: The probability that chance alone causes a warning. It is low since `predict` is called often.
_FALSE_ALARM_RATE = 1e-5
#: Unseen levels and extreme values need only this z-score if the fit had none. One row reaches
#: it against a fit of about 100 rows.
_NOVELTY_Z_SCORE = 3.3
#: The least rise of each share that causes a warning.
_MIN_RISES = {
    Measure.OUT_OF_RANGE: 0.2,
    Measure.EXTREME: 0.01,
    Measure.UNSEEN: 0.01,
    Measure.OUTLIERS: 0.02,
}
#: A mean causes a warning if it moved by the first number of fitted standard deviations, and the
#: rows are also the second number away from their nearest prototypes.
_MIN_MEAN_SHIFT = 1
_MIN_MEAN_RESIDUAL = 0.75
#: A much larger unit shrinks the spread below the first fraction, and needs only the second
#: residual. A constant column is no sign of that.
_MAX_SPREAD_RATIO = 0.15
_MIN_COLLAPSED_RESIDUAL = 0.4
#: In fewer rows, unusable columns cause only a warning, since the rows may just be outliers.
_MIN_ROWS_FOR_ERROR = 20


def check_rows(comparisons: Sequence[StageComparison]) -> list[str]:
    """Return the warnings for new rows. Raise if most columns are unusable."""
    required_z = compute_required_z_score(_FALSE_ALARM_RATE, count_tests(comparisons))
    changes = [
        change
        for comparison, candidates in zip(comparisons, select_changes(comparisons), strict=True)
        for change in _find_gross_changes(comparison, candidates, required_z)
    ]
    numbers = _get_columns(c for c in changes if c.measure is not Measure.UNSEEN)
    unseen = [change for change in changes if change.measure is Measure.UNSEEN]
    messages = []
    if numbers:
        messages.append(
            f"The values in {format_names(numbers)} are far from the fitted ones. "
            "Check whether a unit or a definition changed."
        )
    if unseen:
        share = max(change.current for change in unseen)
        messages.append(
            f"{'Up to ' * (len(unseen) > 1)}{share:.0%} of the cells in "
            f"{format_names(_get_columns(unseen))} have levels that the fit saw rarely or never. "
            "Check whether the levels were recoded."
        )
    unusable = _get_columns(c for c in changes if c.measure in _MIN_RISES and c.current > 0.5)
    column_count = len(
        {variable.columns[0] for c in comparisons for variable in c.encoding.variables}
    )
    if 2 * len(unusable) > column_count and comparisons[0].current.row_count >= _MIN_ROWS_FOR_ERROR:
        raise InputError(
            t"{len(unusable):,} of the {column_count:,} kept columns are unusable, so "
            t"the labels would be arbitrary. {' '.join(messages)} Correct the table, fit again, "
            t"or pass {_NO_CHECK}."
        )
    messages += (
        f"{change.current:.0%} of the rows fit no cluster, against {change.fitted:.0%} at the fit. "
        "They were given the nearest one, and their outlier scores are above 0.5."
        for change in changes
        if change.measure is Measure.OUTLIERS
    )
    return messages


def _find_gross_changes(
    comparison: StageComparison, changes: Sequence[Change], required_z: float
) -> list[Change]:
    stds, outlier_z = (
        comparison.baseline.statistics.stds,
        compute_required_z_score(_FALSE_ALARM_RATE, 1),
    )
    residuals = dict[str | None, float]()
    if any(change.measure in (Measure.MEAN, Measure.SPREAD) for change in changes):
        distances = np.abs(comparison.model.compute_mean_residuals(comparison.sample.features))
        for index, number in enumerate(comparison.encoding.numbers):
            residuals[number.columns[0]] = distances[index] / max(stds[index], MIN_STD)

    def is_gross(change: Change) -> bool:
        if change.measure is Measure.MEAN:
            is_large = abs(change.current) >= _MIN_MEAN_SHIFT
            is_large &= residuals[change.column] > _MIN_MEAN_RESIDUAL
        elif change.measure is Measure.SPREAD:
            is_large = 0 < change.current < _MAX_SPREAD_RATIO * change.fitted
            is_large &= residuals[change.column] > _MIN_COLLAPSED_RESIDUAL
        else:
            is_large = change.current - change.fitted >= _MIN_RISES.get(change.measure, np.inf)
        if change.measure in (Measure.EXTREME, Measure.UNSEEN) and not change.fitted:
            return is_large and change.z_score >= _NOVELTY_Z_SCORE
        is_outliers = change.measure is Measure.OUTLIERS
        return is_large and change.z_score >= (outlier_z if is_outliers else required_z)

    return sorted(filter(is_gross, changes), key=lambda change: -change.z_score)


def _get_columns(changes: Iterable[Change]) -> list[str]:
    return list(dict.fromkeys(change.column for change in changes if change.column is not None))
