"""Draw a profile of the clusters as a heat map."""

import numpy as np
from matplotlib.axes import Axes

from colsift.reporting.descriptions import Description, Profile
from colsift.reporting.figures.style import MAX_EFFECT, annotate_cells, draw_heat_map, name_ticks

#: With more clusters, the cells are too narrow for their values.
_MAX_ANNOTATED_CLUSTERS = 16
_MAX_TITLE_CHARACTERS = 40
_MAX_CAPTION_CHARACTERS = 60


def draw_profile(ax: Axes, profile: Profile, descriptions: list[Description]) -> Axes:
    """Draw a column for each cluster, and a last one for the whole table."""
    effects = np.column_stack([profile.effects, np.zeros(len(profile.titles))])
    draw_heat_map(ax, effects, MAX_EFFECT, "standard deviations from the whole table")
    if len(descriptions) <= _MAX_ANNOTATED_CLUSTERS:
        rows = zip(profile.values, profile.overall, strict=True)
        annotate_cells(ax, [[*values, overall] for values, overall in rows])
    name_ticks(ax.yaxis, profile.titles, _MAX_TITLE_CHARACTERS, fontsize="small")
    captions = [*format_captions(descriptions), "whole table"]
    rotated = {"rotation": 40, "ha": "right", "rotation_mode": "anchor", "fontsize": "small"}
    name_ticks(ax.xaxis, captions, _MAX_CAPTION_CHARACTERS, **rotated)
    return ax


def compute_figure_size(profile: Profile) -> tuple[float, float]:
    """Return (width, height) in inches: margins for the tick labels, plus the cells."""
    row_count, cluster_count = profile.effects.shape
    return 4 + 0.6 * min(cluster_count, _MAX_ANNOTATED_CLUSTERS), 3.5 + 0.25 * row_count


def format_captions(descriptions: list[Description]) -> list[str]:
    return [
        f"{label}: {description.name} ({description.cluster.size:,} rows)"
        for label, description in enumerate(descriptions)
    ]
