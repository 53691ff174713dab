"""Template variables of the sections about columns, in selection and clustering reports."""

from dataclasses import replace
from typing import Any

from colsift.metrics.evidence import with_evidence
from colsift.preprocessing.column_types import PreparedTable
from colsift.reporting import columns
from colsift.reporting.correlations import build_correlation_map
from colsift.reporting.figures import selection as selection_figures
from colsift.reporting.figures.embedding import compute_height, embed_figure
from colsift.reporting.figures.style import get_shade
from colsift.reporting.measurements import describe_measurements
from colsift.reporting.selection_verdict import build_selection_verdict
from colsift.results.selection import Selection
from colsift.selection.registry import METHODS
from colsift.structure.analysis import StructureAnalysis
from colsift.structure.verdict import SignalKind


def build_column_context(
    selection: Selection, prepared: PreparedTable, analysis: StructureAnalysis, page_fraction: float
) -> dict[str, Any]:
    """The lists of columns get ``page_fraction`` of a page's byte budget."""
    selection = _ensure_evidence(selection, prepared, analysis)
    has_structure = selection.has_structure
    if has_structure is None:
        has_structure = analysis.has_structure
    correlations, encoding = build_correlation_map(prepared, selection), selection.encoding
    copy_lists = columns.build_copy_lists(selection, page_fraction=page_fraction)
    return {
        **columns.build_table_context(selection),
        "counts": encoding and encoding.count_normaliser,
        "batches": encoding and encoding.batches,
        "selection": selection,
        "has_structure": has_structure,
        "selection_verdict": build_selection_verdict(selection, has_structure),
        "measurements": describe_measurements(selection),
        "excluded": columns.group_excluded_columns(selection),
        "copy_lists": copy_lists,
        "listing": columns.build_listing(selection, copy_lists.byte_count, page_fraction),
        "correlations": correlations,
        "get_shade": get_shade,
        "figures": _embed_selection_figures(selection),
    }


def _embed_selection_figures(selection: Selection) -> dict[str, str]:
    """Return the data URLs of the figures that this selection has data for."""
    figures = {}
    if selection.evidence:
        measure = selection_figures.list_evidence_measures(selection.evidence)[-1]
        draw = selection_figures.draw_evidence
        figures["evidence"] = embed_figure(draw, selection, measure, height=1.7)
    if columns.has_ranking(selection):
        count = len(columns.rank_columns(selection))
        height = compute_height(count) if count <= selection_figures.MAX_BARS else 3.4
        figures["scores"] = embed_figure(selection_figures.draw_scores, selection, height=height)
    if selection.curve:
        figures["curve"] = embed_figure(selection_figures.draw_curve, selection)
    return figures


def _ensure_evidence(
    selection: Selection, prepared: PreparedTable, analysis: StructureAnalysis
) -> Selection:
    if analysis.signal.kind is SignalKind.NONE and not selection.label_scores:
        # Evidence measures the recovery of clusters, which is meaningless on noise.
        return replace(selection, evidence=None)
    # A saved selection may name a method that was removed, and so cannot be rerun.
    if selection.evidence or selection.method not in METHODS:
        return selection
    # Selecting again on halves of the rows takes up to six times as long as a clustering.
    return with_evidence(selection, prepared, analysis, with_stability=False)
