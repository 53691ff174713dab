"""The text and HTML representations of results, which `results.views.Viewable` calls."""

from colsift.reporting.clustering_text import format_clustering
from colsift.reporting.comparison_text import format_comparison
from colsift.reporting.selection_text import format_selection
from colsift.results.clustering import Clustering
from colsift.results.comparison import Comparison
from colsift.results.selection import Selection


def format_text(result: Selection | Clustering | Comparison) -> str:
    if isinstance(result, Selection):
        return format_selection(result)
    return (
        format_clustering(result) if isinstance(result, Clustering) else format_comparison(result)
    )


def render_html(result: Selection | Clustering | Comparison) -> str:
    from colsift.reporting.notebook import render_cell  # Jinja is slow to import

    return render_cell(result)
