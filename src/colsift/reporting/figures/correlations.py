"""Draw the heat map of correlations between columns."""

from matplotlib.axes import Axes

from colsift.reporting.correlations import CorrelationMap
from colsift.reporting.figures.style import annotate_values, draw_heat_map, name_ticks


def draw_correlations(ax: Axes, correlations: CorrelationMap) -> Axes:
    measure = "correlation"
    if correlations.has_categories:
        measure += ", or association of a category"
    draw_heat_map(ax, correlations.values, 1, measure)
    annotate_values(ax, "z.1f")
    names = [column.name for column in correlations.columns]
    name_ticks(ax.yaxis, names, fontsize="small")
    name_ticks(ax.xaxis, names, fontsize="small", rotation=90)
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        for label, column in zip(labels, correlations.columns, strict=True):
            label.set_fontweight("bold" if column.kept else "normal")
    return ax
