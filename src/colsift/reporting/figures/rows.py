"""Draw projected rows. Every marker or bar aggregates at least `MIN_GROUP_ROWS` rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from colsift.reporting.figures.style import MARKERS, SLATE, TEXT_COLOUR, colour_of, open_frame
from colsift.reporting.projection import (
    MIN_GROUP_ROWS,
    Projection,
    aggregate_points,
    compute_histogram_edges,
)
from colsift.reporting.text_layout import shorten_name
from colsift.utils.arrays import Floats, Ints

#: In points²: the summed area of all markers, and the range of one marker's area.
_TOTAL_MARKER_AREA = 7000
_MARKER_AREA_RANGE = (10, 90)
_OPACITY = 0.75
#: With more clusters the legend is omitted, because it would be larger than the plot.
_MAX_LEGEND_ENTRIES = 16
_MAX_CAPTION_CHARACTERS = 80


def draw_rows(ax: Axes, projection: Projection, labels: Ints | None) -> Axes:
    """Draw a scatter plot, or a histogram of one component. ``labels`` are the sampled rows'."""
    points = projection.points[:, :2]
    if labels is None:
        groups = {None: points}
    else:
        points, labels = points[: len(labels)], labels[: len(points)]
        # A row with the label -1 has no usable cell, and so no meaningful position.
        cluster_labels = np.unique(labels[labels >= 0]).tolist()
        groups = {label: points[labels == label] for label in cluster_labels}
    groups = {label: rows for label, rows in groups.items() if len(rows) >= MIN_GROUP_ROWS}
    if points.shape[1] == 1:
        _draw_histogram(ax, groups, points)
    else:
        _draw_scatter(ax, groups, len(points))
        first, second = projection.variance_ratios[:2]
        ax.set(xlabel=f"component 1 ({first:.0%})", ylabel=f"component 2 ({second:.0%})", yticks=[])
    ax.set_xticks([])
    open_frame(ax)
    return ax


def _draw_scatter(ax: Axes, groups: dict[Any, Floats], row_count: int) -> None:
    for label, members in groups.items():
        means, sizes = aggregate_points(members)
        areas = np.clip(_TOTAL_MARKER_AREA * sizes / row_count, *_MARKER_AREA_RANGE)
        marker = MARKERS[(label or 0) % len(MARKERS)]
        x, y = means.T
        ax.scatter(x, y, areas, marker=marker, linewidth=0, rasterized=True, **_get_style(label))
        _draw_label(ax, label, *np.median(means, axis=0))


def _draw_histogram(ax: Axes, groups: dict[Any, Floats], points: Floats) -> None:
    edges = compute_histogram_edges(points)
    for label, members in groups.items():
        counts, _ = np.histogram(members.clip(edges[0], edges[-1]), edges)
        counts[counts < MIN_GROUP_ROWS] = 0
        ax.stairs(counts, edges, fill=True, **_get_style(label))
        peak = counts.argmax()
        _draw_label(ax, label, float(edges[peak : peak + 2].mean()), counts[peak] / 2)
    ax.set(xlabel="the one column", ylabel="rows")


def add_cluster_legend(ax: Axes, captions: Sequence[str]) -> None:
    """Add a legend below the plot. ``captions`` are indexed by label, and contain users' text."""
    handles, labels = ax.get_legend_handles_labels()
    if handles and len(captions) <= _MAX_LEGEND_ENTRIES:
        texts = [shorten_name(captions[int(label)], _MAX_CAPTION_CHARACTERS) for label in labels]
        position: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (0, -0.08)}
        legend = ax.legend(handles, texts, frameon=False, fontsize="small", **position)
        for text in legend.get_texts():
            text.set(parse_math=False, usetex=False)


def _get_style(label: int | None) -> dict[str, Any]:
    if label is None:
        return {"alpha": _OPACITY, "color": SLATE}
    return {"alpha": _OPACITY, "color": colour_of(label), "label": str(label)}


def _draw_label(ax: Axes, label: int | None, x: float, y: float) -> None:
    """Write the label on its cluster, because colours repeat among many clusters."""
    if label is not None:
        box = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": colour_of(label), "alpha": 0.9}
        ax.text(
            x, y, str(label), color=TEXT_COLOUR, size="small", ha="center", va="center", bbox=box
        )
