"""The result of `Clustering.check_drift`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

from colsift.errors import format_count
from colsift.monitoring.changes import (
    Change,
    Measure,
    StageComparison,
    compare_shares,
    compute_required_z_score,
    count_tests,
    select_changes,
)
from colsift.utils.arrays import Ints
from colsift.utils.text import format_table, sanitize_text

#: The probability that chance alone flags any column or cluster.
_FALSE_ALARM_RATE = 0.01
#: The same for the share of outliers, as a two-sided rate. It has a separate budget, because a
#: small new cluster shows in no other measure.
_OUTLIER_FALSE_ALARM_RATE = 0.02
_MAX_PRINTED_CHANGES = 30
_MAX_NAME_CHARACTERS = 40


@dataclass(frozen=True, repr=False)
class DriftReport:
    """How new rows differ from the fitted ones. Print it for a table of the changes.

    Attributes
    ----------
    n_rows : int
        The row count of the new table.
    changes : tuple of Change
        Every difference that is both large and significant, the most significant first.
    cluster_shares, fitted_cluster_shares : tuple of float
        The fraction of the labelled rows in each cluster, now and at the fit.
    outlier_share, fitted_outlier_share : float
        The fraction of the rows whose outlier score is above 0.5, now and at the fit.
    """

    n_rows: int
    changes: tuple[Change, ...]
    cluster_shares: tuple[float, ...]
    fitted_cluster_shares: tuple[float, ...]
    outlier_share: float
    fitted_outlier_share: float

    @property
    def has_drift(self) -> bool:
        """Whether any column, any cluster's share, or the share of outliers changed."""
        return bool(self.changes)

    @property
    def columns(self) -> list[str]:
        """The names of the columns that changed, the most significant first."""
        return list(dict.fromkeys(c.column for c in self.changes if c.column is not None))

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain JSON values."""
        return {
            "has_drift": self.has_drift,
            "columns": self.columns,
            "n_rows": self.n_rows,
            "changes": [asdict(c) | {"measure": c.measure.value} for c in self.changes],
            "cluster_shares": list(self.cluster_shares),
            "fitted_cluster_shares": list(self.fitted_cluster_shares),
            "outlier_share": self.outlier_share,
            "fitted_outlier_share": self.fitted_outlier_share,
        }

    def __repr__(self) -> str:
        rows = format_count(self.n_rows, "row")
        if not self.has_drift:
            return (
                f"No drift in {rows}. Outliers are {self.outlier_share:.1%} of them, and were "
                f"{self.fitted_outlier_share:.1%} at the fit."
            )
        # The few changes of clusters and outliers come first, so that they are always printed.
        ordered = sorted(self.changes, key=lambda change: change.column is not None)
        cells = list(map(_format_change, ordered[:_MAX_PRINTED_CHANGES]))
        lines = [
            f"Drift in {rows}: {format_count(len(self.columns), 'column')} changed.\n",
            format_table([("Column", "Measure", "At the fit", "Now"), *cells], (2, 3)),
        ]
        if hidden_count := len(self.changes) - len(cells):
            lines.append(f"… and {format_count(hidden_count, 'more change')}")
        return "\n".join(lines)


def build_drift_report(
    comparisons: Sequence[StageComparison], fitted_sizes: Ints, sizes: Ints, row_count: int
) -> DriftReport:
    """Judge the changes in columns, in outliers, and in the ``sizes`` of the clusters.

    The first comparison is of the whole table. Any others are of one divided cluster each.
    """
    fitted, current = comparisons[0].baseline.statistics, comparisons[0].current
    cluster_changes = compare_shares(
        Measure.CLUSTER,
        [(None, str(label)) for label in range(len(sizes))],
        (fitted_sizes, int(fitted_sizes.sum())),
        (sizes, int(sizes.sum())),
    )
    required_z = compute_required_z_score(_FALSE_ALARM_RATE, count_tests(comparisons) + len(sizes))
    outlier_z = compute_required_z_score(_OUTLIER_FALSE_ALARM_RATE, 1)
    changes = [
        change
        for change in chain(cluster_changes, *select_changes(comparisons))
        if change.z_score >= (outlier_z if change.measure is Measure.OUTLIERS else required_z)
        and change.measure is not Measure.EXTREME  # those cells are also out of range
    ]
    return DriftReport(
        n_rows=row_count,
        changes=tuple(sorted(changes, key=lambda change: -change.z_score)),
        cluster_shares=tuple((sizes / max(int(sizes.sum()), 1)).tolist()),
        fitted_cluster_shares=tuple((fitted_sizes / fitted_sizes.sum()).tolist()),
        outlier_share=current.outlier_count / current.row_count,
        fitted_outlier_share=fitted.outlier_count / fitted.row_count,
    )


def _format_change(change: Change) -> tuple[str, ...]:
    column = sanitize_text(change.column or "", _MAX_NAME_CHARACTERS)
    measure = sanitize_text(f"{change.measure} {change.level or ''}".strip(), _MAX_NAME_CHARACTERS)
    template = {Measure.MEAN: "{:+.2f} sd", Measure.SPREAD: "{:.2f} sd"}.get(
        change.measure, "{:.1%}"
    )
    return column, measure, template.format(change.fitted), template.format(change.current)
