"""Render the HTML report of a comparison."""

from collections import Counter

from colsift.reporting.columns import build_copy_lists, group_excluded_columns
from colsift.reporting.command import build_compare_command
from colsift.reporting.comparison_verdict import build_comparison_verdict
from colsift.reporting.document import render_document
from colsift.reporting.figures.embedding import compute_height, embed_figure
from colsift.reporting.figures.methods import draw_comparison, draw_overlap
from colsift.reporting.origin import Origin
from colsift.reporting.rendering import render_template
from colsift.results.comparison import Comparison


def render_comparison_page(comparison: Comparison, origin: Origin, path: str) -> str:
    height = compute_height(len(comparison.rows))
    figures = {"scores": embed_figure(draw_comparison, comparison, height=height)}
    if comparison.all_columns.label_scores:
        figures["label"] = embed_figure(draw_comparison, comparison, "nmi", height=height)
    if (method_count := len(comparison.entries)) > 1:
        height = compute_height(method_count, margin_inches=2.4)
        figures["overlap"] = embed_figure(draw_overlap, comparison, height=height)
    selections = comparison.selections.values()
    recommended = comparison.selections.get(comparison.recommended or "")
    # Only some methods accept categories, so report the one that excluded the fewest columns.
    exclusions = map(group_excluded_columns, selections)
    # `keep` can carry the label to the output, but no method chose it.
    label_name = recommended.parameters.get("label") if recommended else None
    kept_names = (name for selection in selections for name in selection.kept_names)
    votes = Counter(name for name in kept_names if name != label_name)
    verdict = build_comparison_verdict(comparison)
    body = render_template(
        "comparison.html",
        comparison=comparison,
        origin=origin,
        verdict=verdict,
        recommended=recommended,
        label_name=label_name,
        copy_lists=recommended and build_copy_lists(recommended, omitted_name=label_name),
        excluded=min(exclusions, key=lambda groups: sum(map(len, groups.values())), default={}),
        votes=votes.most_common(),
        figures=figures,
        command=build_compare_command(comparison, origin, path),
    )
    return render_document(verdict.title, [body])
