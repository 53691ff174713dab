"""Draw some levels of a cluster tree from left to right, with a labelled line for each cluster."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from colsift.reporting.descriptions import MAX_DISPLAYED_CLUSTERS, describe_clusters
from colsift.reporting.figures.style import BLUE, GREY, TEXT_COLOUR
from colsift.reporting.text_layout import shorten_name
from colsift.results.clustering import Clustering

_MAX_NAME_CHARACTERS = 56
#: The inches that a level and a cluster of the finest level take.
_LEVEL_WIDTH, _CLUSTER_HEIGHT = 4.6, 0.36
#: The line width in points of a cluster without rows, and what all rows add to it.
_MIN_LINE_WIDTH, _LINE_WIDTH_RANGE = 0.8, 5


def draw_tree(ax: Axes, levels: Sequence[Clustering], highlighted: Clustering) -> Axes:
    """Draw the nested ``levels``, which are ordered from the coarsest."""
    # Each row is one cluster of the finest level, with its label at every level. Sorting puts the
    # clusters of one parent together.
    paths = np.unique(np.column_stack([level.leaf_labels for level in levels]), axis=0)
    paths = paths[paths[:, -1] < MAX_DISPLAYED_CLUSTERS]
    parent_heights = np.full(len(paths), (len(paths) - 1) / 2)
    for x, (level, labels) in enumerate(zip(levels, paths.T, strict=True)):
        colour, heights = BLUE if level is highlighted else GREY, parent_heights.copy()
        for label, description in enumerate(describe_clusters(level)):
            if not len(rows := np.flatnonzero(labels == label)):
                continue
            y, cluster = rows.mean(), description.cluster
            heights[rows] = y
            ax.plot([x, x], [parent_heights[rows[0]], y], color=GREY, linewidth=_MIN_LINE_WIDTH)
            width = _MIN_LINE_WIDTH + _LINE_WIDTH_RANGE * cluster.share
            ax.plot([x, x + 1], [y, y], color=colour, linewidth=width, solid_capstyle="butt")
            name = shorten_name(description.name, _MAX_NAME_CHARACTERS)
            ax.annotate(
                f"{label}: {name} ({cluster.size:,})",
                (x, y),
                xytext=(4, 3 + width / 2),
                textcoords="offset points",
                color=TEXT_COLOUR,
                fontsize="small",
                parse_math=False,
                usetex=False,
            )
        parent_heights = heights
    titles = [f"{level.n_clusters} cluster{'s' * (level.n_clusters > 1)}" for level in levels]
    ax.set_xticks(np.arange(len(levels)) + 0.5, titles)
    ax.set(xlim=(-0.02, len(levels)), ylim=(len(paths) - 0.5, -1), yticks=[])
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    return ax


def compute_figure_size(levels: Sequence[Clustering]) -> tuple[float, float]:
    """Return (width, height) in inches."""
    row_count = min(levels[-1].n_clusters, MAX_DISPLAYED_CLUSTERS)
    return _LEVEL_WIDTH * len(levels), 1 + _CLUSTER_HEIGHT * row_count
