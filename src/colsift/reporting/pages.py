"""Write the HTML report of a selection, a clustering or a comparison."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from colsift.errors import InputError
from colsift.preprocessing.column_types import PreparedTable
from colsift.reporting.clustering_verdict import MIN_STABILITY, build_clustering_verdict
from colsift.reporting.clustering_view import ClusteringView, build_clustering_view
from colsift.reporting.clusters import add_stability, cluster_selection, get_selection
from colsift.reporting.command import build_cluster_command, build_select_command
from colsift.reporting.comparison_page import render_comparison_page
from colsift.reporting.document import render_document
from colsift.reporting.origin import Origin
from colsift.reporting.rendering import render_template
from colsift.reporting.sections import build_column_context
from colsift.reporting.selection_verdict import build_selection_verdict
from colsift.reporting.table_validation import prepare_source_table
from colsift.results.clustering import Clustering
from colsift.results.comparison import Comparison
from colsift.results.selection import Selection
from colsift.structure.analysis import StructureAnalysis, detect_structure
from colsift.utils.outputs import PAGE, write_atomically


class _Body(NamedTuple):
    title: str
    html: str
    view: ClusteringView


def write_report(
    result: Selection | Clustering | Comparison | Sequence[Clustering],
    origin: Origin,
    path: str | os.PathLike[str],
    prepared: PreparedTable | None = None,
    analysis: StructureAnalysis | None = None,
) -> None:
    """Write the page. ``prepared`` and ``analysis`` are recomputed unless the run passes them."""
    with write_atomically(path, PAGE, origin.table.paths) as temp_path:
        page = _render_page(result, origin, os.fspath(path), prepared, analysis)
        temp_path.write_text(page, encoding="utf-8")


def _render_page(
    result: object,
    origin: Origin,
    path: str,
    prepared: PreparedTable | None,
    analysis: StructureAnalysis | None,
) -> str:
    if isinstance(result, Comparison):
        if prepared is None and result.selections:
            # Called only to reject a different table.
            prepare_source_table(origin.table, next(iter(result.selections.values())))
        return render_comparison_page(result, origin, path)
    results = _list_results(result)
    bodies = []
    for each in results:
        table = prepared or prepare_source_table(origin.table, get_selection(each))
        findings = analysis or detect_structure(table.dataset)
        bodies.append(_render_body(each, origin, path, table, findings, 1 / len(results)))
    title = f"{len(bodies)} clusterings" if bodies[1:] else bodies[0].title
    return render_document(title, [body.html for body in bodies], [body.view for body in bodies])


def _list_results(result: object) -> Sequence[Selection | Clustering]:
    if isinstance(result, Selection | Clustering):
        return [result]
    if not isinstance(result, list | tuple):
        raise InputError(
            "A report needs a Selection, a Clustering or a Comparison, not a "
            f"{type(result).__name__}. colsift.load opens a saved one."
        )
    if not result or not all(isinstance(each, Clustering) for each in result):
        raise InputError("A list for a report must hold one or more Clusterings, and nothing else.")
    return result


def _render_body(
    result: Selection | Clustering,
    origin: Origin,
    path: str,
    prepared: PreparedTable,
    analysis: StructureAnalysis,
    page_fraction: float,
) -> _Body:
    selection = get_selection(result)
    context = build_column_context(selection, prepared, analysis, page_fraction)
    if isinstance(result, Clustering):
        template, clustering = "clustering.html", add_stability(result, prepared)
        verdict = build_clustering_verdict(clustering)
        command = build_cluster_command(clustering, origin, path)
    else:
        template = "selection.html"
        clustering = cluster_selection(selection, prepared, analysis, stability=True)
        verdict = build_selection_verdict(
            context["selection"], context["has_structure"], clustering
        )
        command = build_select_command(selection, origin, path)
    view = build_clustering_view(clustering, prepared, origin, page_fraction)
    html = render_template(
        template,
        **context,
        origin=origin,
        verdict=verdict,
        command=command,
        view=view,
        min_stability=MIN_STABILITY,
    )
    return _Body(verdict.title, html, view)
