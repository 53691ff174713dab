"""Decide whether the difference between two scores is large enough to report."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from colsift.numerics.significance import compute_critical_value
from colsift.results.selection import Selection

#: Lower bound on an NMI margin (0 to 1). Random k-means initialisation alone varies this much.
_MIN_NMI_MARGIN = 0.03
#: The standard error of an NMI difference is approximately this value / sqrt(row_count).
_NMI_ERROR_SCALE = 0.3
#: The accepted probability of reporting a difference that is due to chance.
_SIGNIFICANCE_LEVEL = 0.05


class Outcome(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "unclear"


class Margins(NamedTuple):
    """The differences from a baseline that a score must exceed to count as better or as worse."""

    better: float
    worse: float

    def compare(self, score: float, baseline: float) -> Outcome:
        if score - baseline > self.better:
            return Outcome.BETTER
        return Outcome.WORSE if baseline - score > self.worse else Outcome.UNCLEAR


#: Margins of the recovery score (0 to 1), calibrated on labelled tables. `worse` is larger because
#: a subset that misses the reference clusters may contain other valid ones.
RECOVERY_MARGINS = Margins(better=0.05, worse=0.10)


def compute_label_margins(row_count: int, method_count: int = 1) -> Margins:
    """Return margins for NMI with a label, Bonferroni-corrected for `method_count` methods."""
    critical_value = compute_critical_value(method_count, _SIGNIFICANCE_LEVEL)
    margin = max(critical_value * _NMI_ERROR_SCALE / row_count**0.5, _MIN_NMI_MARGIN)
    return Margins(margin, margin)


def is_better_than_random(
    score: float, random_scores: Sequence[float], margins: Margins, method_count: int
) -> bool:
    """Return whether `score` exceeds the mean of `random_scores` by the margin, and also
    reaches the expected maximum of `method_count` random subsets."""
    # The maximum of n draws lies, on average, at the quantile n / (n + 1).
    expected_maximum = float(np.quantile(random_scores, method_count / (method_count + 1)))
    exceeds_mean = margins.compare(score, float(np.mean(random_scores))) is Outcome.BETTER
    return exceeds_mean and round(score - expected_maximum, 9) >= 0


class Claims(NamedTuple):
    """The kept columns' outcome against all columns and random subsets. None if not measured."""

    beside_all: Outcome | None = None
    beside_random: Outcome | None = None
    by_label: bool = False


def build_claims(selection: Selection) -> Claims:
    """Derive the outcomes from the label scores if present, else from the recovery scores."""
    evidence = selection.evidence or {}
    if scores := selection.label_scores:
        margins, kept_nmi = compute_label_margins(selection.n_rows), scores["kept"]["nmi"]
        random_nmi = evidence.get("random_nmi")
        return Claims(
            margins.compare(kept_nmi, scores["all_columns"]["nmi"]),
            None if random_nmi is None else margins.compare(kept_nmi, random_nmi),
            by_label=True,
        )
    # Without cluster structure the reference partitions are arbitrary, so recovering them supports
    # no claim. Version 1 files have no "has_structure" key, and their scores support none either.
    if not evidence.get("has_structure"):
        return Claims()
    return Claims(
        RECOVERY_MARGINS.compare(evidence["kept"], evidence["all_columns"]),
        RECOVERY_MARGINS.compare(evidence["kept"], evidence["random"]),
    )
