"""Draw a comparison: the methods' scores, and the overlap of their kept columns."""

import numpy as np
from matplotlib.axes import Axes

from colsift.reporting.figures.style import (
    BLUE,
    GREY,
    PALE_BLUE,
    TEXT_COLOUR,
    add_top_legend,
    annotate_values,
    draw_heat_map,
    label_bars,
    name_ticks,
)
from colsift.results.comparison import Comparison


def draw_comparison(ax: Axes, comparison: Comparison, measure: str = "score") -> Axes:
    rows = comparison.rows
    if measure == "score":
        means, spreads = [row.score for row in rows], [row.score_spread or 0 for row in rows]
        ax.set_xlabel("score without a label")
    else:
        estimates = [row.label_scores[measure] for row in rows]
        means = [estimate.mean for estimate in estimates]
        spreads = [estimate.spread for estimate in estimates]
        ax.set_xlabel(f"agreement with the label ({measure})")
    # The last two rows are the baselines: all columns, then random subsets.
    ax.axvspan(means[-1] - spreads[-1], means[-1] + spreads[-1], color=GREY, alpha=0.25, lw=0)
    is_ahead = [entry.name in comparison.ahead_of_chance for entry in comparison.entries]
    if measure != ("nmi" if comparison.all_columns.label_scores else "score"):
        is_ahead = [False] * len(is_ahead)  # significance was tested on the other measure
    colours = [BLUE if ahead else PALE_BLUE for ahead in is_ahead] + [GREY] * 2
    ax.barh(range(len(rows)), means, color=colours, height=0.65)
    if any(is_ahead):
        ax.fill([], [], color=BLUE, label="clearly ahead of chance")
        add_top_legend(ax)
    errors = [spread or np.nan for spread in spreads]
    ax.errorbar(means, range(len(rows)), xerr=errors, fmt="none", color=TEXT_COLOUR, linewidth=1)
    label_bars(ax, [row.name for row in rows])
    return ax


def draw_overlap(ax: Axes, comparison: Comparison) -> Axes:
    names = list(comparison.overlap)
    shares = np.array([[comparison.overlap[a][b] for b in names] for a in names])
    draw_heat_map(ax, 100 * shares, 100, "columns in common, %", signed=False)
    annotate_values(ax, ".0f")
    name_ticks(ax.yaxis, names)
    name_ticks(ax.xaxis, names, rotation=90)
    return ax
