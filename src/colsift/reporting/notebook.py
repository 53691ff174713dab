"""Render results as short HTML fragments for a notebook cell."""

from colsift.reporting.clustering_verdict import build_clustering_verdict
from colsift.reporting.columns import build_table_context
from colsift.reporting.comparison_verdict import build_comparison_verdict
from colsift.reporting.descriptions import describe_clusters, get_cluster_noun
from colsift.reporting.measurements import describe_measurements
from colsift.reporting.rendering import render_template
from colsift.reporting.selection_text import format_headline
from colsift.results.clustering import Clustering
from colsift.results.comparison import Comparison
from colsift.results.selection import Selection


def render_cell(result: Selection | Clustering | Comparison) -> str:
    if isinstance(result, Selection):
        return render_template(
            "selection_cell.html",
            headline=format_headline(result),
            **build_table_context(result),
            sentences=[*result.notes, *describe_measurements(result)],
        )
    if isinstance(result, Clustering):
        return render_template(
            "clustering_cell.html",
            clustering=result,
            verdict=build_clustering_verdict(result),
            descriptions=describe_clusters(result),
            noun=get_cluster_noun(result),
        )
    verdict = build_comparison_verdict(result)
    return render_template("comparison_cell.html", comparison=result, verdict=verdict)
