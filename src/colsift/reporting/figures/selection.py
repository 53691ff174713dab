"""Draw a selection: the columns' scores, the size curve and the evidence."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from colsift.errors import format_count
from colsift.preprocessing.reasons import Column, Reason
from colsift.reporting.columns import is_lower_better, rank_columns
from colsift.reporting.figures.style import (
    BLUE,
    COLOURS,
    GREY,
    ORANGE,
    TEXT_COLOUR,
    add_top_legend,
    label_bars,
    open_frame,
)
from colsift.reporting.selection_text import get_score_name
from colsift.results.selection import Selection
from colsift.selection.registry import DEFAULT_METHOD
from colsift.utils.arrays import Ints

#: Up to this many columns get a named bar each.
MAX_BARS = 32
#: Longer series are subsampled.
_MAX_POINTS = 2000
#: The colour, hatching and marker of each column status.
_STATUS_STYLES = {
    "kept": (BLUE, "", "o"),
    "redundant": (ORANGE, "////", "x"),
    "covered": (COLOURS[4], "..", "+"),
    "low-score": (GREY, "", "."),
}


def draw_scores(ax: Axes, selection: Selection) -> Axes:
    columns = rank_columns(selection)
    as_bars = len(columns) <= MAX_BARS
    scores = np.array([column.score for column in columns], dtype=float)
    statuses = np.array(["kept" if column.kept else column.reason.value for column in columns])
    for layer, (status, (colour, hatch, marker)) in enumerate(_STATUS_STYLES.items()):
        if not len(ranks := np.flatnonzero(statuses == status)):
            continue
        style: dict[str, Any] = {"color": colour, "label": status}
        if as_bars:
            ax.barh(ranks, scores[ranks], hatch=hatch, edgecolor="white", linewidth=0, **style)
        else:
            ranks = ranks[_sample_indices(len(ranks))]
            style |= {"markersize": 4, "zorder": 2.5 - layer / 10, "rasterized": True}
            ax.plot(ranks + 1, scores[ranks], marker, **style)
    _draw_threshold(ax, columns, as_bars)
    better = "lower" if is_lower_better(selection) else "higher"
    measure = f"{get_score_name(selection)}\n({better} is better)"
    if as_bars:
        label_bars(ax, [column.name for column in columns])
        ax.set_xlabel(measure)
    else:
        _set_count_axis(ax, len(columns), "columns, by rank")
        ax.set_ylabel(measure)
    if columns:
        add_top_legend(ax)
    return ax


def _draw_threshold(ax: Axes, ranking: Sequence[Column], as_bars: bool) -> None:
    if scores := [column.score or 0 for column in ranking if column.reason is Reason.SELECTED]:
        draw_line = ax.axvline if as_bars else ax.axhline
        draw_line(scores[-1], color=TEXT_COLOUR, linestyle="--", linewidth=1, label="the cut")


def draw_curve(ax: Axes, selection: Selection) -> Axes:
    curve, components = np.array(selection.curve), selection.details.get("components")
    indices = _sample_indices(len(curve))
    ax.plot(indices + 1, curve[indices], color=BLUE, marker="." if len(curve) <= MAX_BARS else "")
    if components:
        size, label = components, format_count(components, "component")
        _set_count_axis(ax, len(curve), "principal components")
        ax.set(ylabel="variance retained", ylim=(0, 1.03))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        if beta := selection.parameters.get("beta"):
            ax.axhline(beta, color=GREY, linestyle=":", label=f"target, {beta:.0%}")
    else:
        size = sum(column.kept and column.score is not None for column in selection.columns)
        label = f"{size:,} kept"
        _set_count_axis(ax, len(curve), "number of columns")
        is_structure = selection.method == DEFAULT_METHOD
        ax.set_ylabel("alignment with the clusters" if is_structure else "the method's objective")
    ax.axvline(size, color=TEXT_COLOUR, linestyle="--", linewidth=1, label=label)
    add_top_legend(ax)
    return ax


def list_evidence_measures(evidence: dict[str, Any]) -> list[str]:
    """Return the available measures. The verdict is based on the last."""
    return ["score", "nmi"] if "random_nmi" in evidence else ["score"]


def draw_evidence(ax: Axes, selection: Selection, measure: str) -> Axes:
    evidence, by_label = selection.evidence or {}, selection.label_scores or {}
    if measure == "nmi":
        scores = [by_label["kept"]["nmi"], by_label["all_columns"]["nmi"], evidence["random_nmi"]]
        spread, title = 0.0, "agreement with the label (NMI)"
    else:
        scores = [evidence[key] for key in ("kept", "all_columns", "random")]
        spread, title = evidence["random_spread"], "score without a label (1 is best)"
    ax.barh(range(3), scores, color=[BLUE, GREY, GREY], height=0.65)
    if spread:
        ax.errorbar(scores[2], 2, xerr=spread, color=TEXT_COLOUR, capsize=3, linewidth=1)
    for row, (score, offset) in enumerate(zip(scores, (0, 0, spread), strict=True)):
        ax.text(score + offset + 0.02, row, f"{score:.2f}", va="center")
    label_bars(ax, ["kept columns", "all columns", "random subsets"])
    ax.set(xlim=(0, 1.12), xticks=[0, 0.5, 1], xlabel=title)
    return ax


def _set_count_axis(ax: Axes, count: int, label: str) -> None:
    """Configure the x axis for 1 to ``count``. A long one is logarithmic, to show its start."""
    if count > 100:
        ax.set_xscale("log")
        ax.xaxis.set_minor_formatter(NullFormatter())
        label += " (log scale)"
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set_xlabel(label)
    open_frame(ax)


def _sample_indices(count: int) -> Ints:
    """Return at most `_MAX_POINTS` indices below ``count``, evenly spaced on a log axis."""
    if count <= _MAX_POINTS:
        return np.arange(count)
    indices: Ints = np.geomspace(1, count, _MAX_POINTS).round().astype(int) - 1
    return np.unique(indices)
