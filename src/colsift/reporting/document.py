"""Wrap the bodies of one or several results in an HTML document."""

from collections.abc import Sequence

from colsift.reporting.clustering_view import ClusteringView
from colsift.reporting.figures.style import COLOURS, format_shade_styles
from colsift.reporting.rendering import render_template


def render_document(title: str, bodies: Sequence[str], views: Sequence[ClusteringView] = ()) -> str:
    """``bodies`` are rendered HTML. If there are several, ``views`` label the switch among them."""
    return render_template(
        "document.html",
        title=title,
        bodies=bodies,
        views=views,
        colours=COLOURS,
        shade_styles=format_shade_styles(),
    )
