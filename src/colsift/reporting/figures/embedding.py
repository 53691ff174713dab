"""Render a figure as an SVG data URL, for an ``img`` element."""

import threading
import warnings
from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

#: Narrow enough that the text stays legible when the image is scaled to a phone's screen.
_WIDTH_INCHES = 4.7
_STYLE = {
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "colsift",  # deterministic element IDs
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
}
#: rcParams are global, so concurrent style contexts would overwrite each other.
_rc_params_lock = threading.Lock()


def embed_figure(draw: Callable[..., Any], *data: Any, height: float = 3.4) -> str:
    """Return the data URL of ``draw(axes, *data)``. Inside an ``img``, SVG cannot run scripts."""
    svg = BytesIO()
    with _rc_params_lock, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(_WIDTH_INCHES, height), layout="constrained")
        draw(figure.add_subplot(), *data)
        figure.savefig(svg, format="svg", dpi=160, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{b64encode(svg.getvalue()).decode()}"


def compute_height(row_count: int, margin_inches: float = 1.3) -> float:
    """Return the height in inches of a figure with ``row_count`` labelled rows."""
    return margin_inches + 0.2 * max(row_count, 4)
