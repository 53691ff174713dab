"""Colours and axis helpers that all figures share."""

from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex

from colsift.reporting.text_layout import shorten_name
from colsift.utils.arrays import Floats

#: Okabe and Ito's colour-blind palette. Markers or hatching encode the same information.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#C9BC1F")
#: Seven markers and eight colours give 56 distinct combinations.
MARKERS = "o^sDvPX"
BLUE, ORANGE = COLOURS[:2]
PALE_BLUE, GREY, SLATE, TEXT_COLOUR = "#A5CFEA", "#A6ADB4", "#66707A", "#1F2933"
#: The effect size, in standard deviations, at which a profile's colour scale saturates.
MAX_EFFECT = 2
_DIVERGING_COLORMAP = "RdBu_r"
#: Text is white on cells beyond this fraction of the colour scale.
_WHITE_TEXT_INTENSITY = 0.6
#: The shades of an HTML cell on each side of zero.
_SHADE_STEPS = 16
_MAX_TICK_CHARACTERS = 24
#: In a heat map with more columns, the cells are too narrow for their values.
_MAX_ANNOTATED_COLUMNS = 8


def name_ticks(
    axis: Axis, names: Sequence[str], limit: int = _MAX_TICK_CHARACTERS, **style: Any
) -> None:
    """Set users' names as tick labels, without interpreting ``$`` as math text."""
    labels = [shorten_name(name, limit) for name in names]
    axis.set_ticks(range(len(names)), labels, parse_math=False, usetex=False, **style)
    axis.set_tick_params(length=0)


def label_bars(ax: Axes, names: Sequence[str]) -> None:
    """Label horizontal bars, with the first at the top."""
    name_ticks(ax.yaxis, names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    open_frame(ax)


def open_frame(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)


def add_top_legend(ax: Axes) -> None:
    spacing: dict[str, Any] = {"ncols": 2, "columnspacing": 1, "handletextpad": 0.4}
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, fontsize="small", **spacing)


def draw_heat_map(ax: Axes, values: Floats, limit: float, label: str, signed: bool = True) -> None:
    """Draw ``values`` on a colour scale from ``-limit``, or from 0 if unsigned, to ``limit``."""
    cmap, minimum = (_DIVERGING_COLORMAP, -limit) if signed else ("Blues", 0)
    image = ax.imshow(values, cmap, vmin=minimum, vmax=limit, aspect="auto", interpolation="none")
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(image, ax=ax, location="top", label=label, aspect=30, fraction=0.06)


def annotate_values(ax: Axes, format_spec: str) -> None:
    """Write a heat map's values into its cells, if they fit."""
    values = np.asarray(ax.images[-1].get_array())
    if values.shape[1] <= _MAX_ANNOTATED_COLUMNS:
        annotate_cells(ax, [[format(value, format_spec) for value in row] for row in values])


def annotate_cells(ax: Axes, texts: Sequence[Sequence[str]]) -> None:
    image = ax.images[-1]
    for (y, x), value in np.ndenumerate(np.asarray(image.get_array())):
        colour = _get_text_colour(value / image.get_clim()[1])
        ax.text(x, y, texts[y][x], color=colour, ha="center", va="center", size="small")


def get_shade(intensity: float) -> int:
    """Return the index in `format_shade_styles` of an intensity, which saturates at -1 and 1."""
    return _SHADE_STEPS + (
        0 if isnan(intensity) else round(min(max(intensity, -1), 1) * _SHADE_STEPS)
    )


def format_shade_styles() -> list[str]:
    """Return CSS declarations that colour HTML cells like the cells of a heat map."""
    intensities = np.linspace(-1, 1, 2 * _SHADE_STEPS + 1)
    backgrounds = map(to_hex, colormaps[_DIVERGING_COLORMAP]((1 + intensities) / 2))
    return [
        f"background: {background}; color: {_get_text_colour(intensity)};"
        for background, intensity in zip(backgrounds, intensities, strict=True)
    ]


def colour_of(cluster: int) -> str:
    return COLOURS[cluster % len(COLOURS)]


def _get_text_colour(intensity: float) -> str:
    return "white" if abs(intensity) > _WHITE_TEXT_INTENSITY else TEXT_COLOUR
