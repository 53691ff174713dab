"""The verdict on a selection: whether the table has clusters, and the kept columns help."""

from colsift.metrics.claims import Outcome, build_claims
from colsift.reporting.clustering_text import format_clustering_title
from colsift.reporting.clustering_verdict import build_clustering_verdict
from colsift.reporting.selection_text import format_kept_count
from colsift.reporting.verdict import Verdict, describe_borderline_gap, describe_missing_structure
from colsift.results.clustering import Clustering
from colsift.results.selection import Selection
from colsift.selection.registry import DEFAULT_METHOD

_VERSUS_ALL = {
    Outcome.BETTER: "the kept columns do better than all columns.",
    Outcome.WORSE: "the kept columns do worse than all columns.",
    Outcome.UNCLEAR: "this table can't tell whether the kept columns or all columns do better.",
}
_VERSUS_RANDOM = {
    Outcome.BETTER: "The kept columns beat the same number of columns picked at random.",
    Outcome.WORSE: "The kept columns do worse than the same number picked at random.",
    Outcome.UNCLEAR: "The kept columns are not clearly better than as many picked at random.",
}


def build_selection_verdict(
    selection: Selection, has_structure: bool | None, clustering: Clustering | None = None
) -> Verdict:
    """With ``clustering``, that of the kept columns, include its cluster count and cautions."""
    kept = format_kept_count(selection)
    details = {**(selection.evidence or {}), **selection.details}
    claims, caveats = _describe_claims(selection), describe_borderline_gap(details)
    is_borderline = bool(caveats)
    if selection.has_structure is None and has_structure is not None:
        caveats.append(
            f"The method {selection.method!r} doesn't test for clusters, so {DEFAULT_METHOD!r} did."
        )
    if has_structure is False:
        title, causes = describe_missing_structure(details)
        sentences = [
            *causes,
            "A clustering program would still split these rows, but its groups may be arbitrary.",
            f"Kept {kept}; don't read them as markers of groups.",
        ]
        return Verdict(title, [*sentences, *claims, *caveats], warns=True)
    is_unconfirmed = details.get("signal") == "lone columns"
    is_weak = _is_weak(selection)
    warns = is_weak or is_borderline or is_unconfirmed or not has_structure
    findings = []
    if has_structure is None:
        findings = ["This table was not tested for clusters, so the groups below may be arbitrary."]
    elif is_unconfirmed:
        findings = ["Single columns split the rows into groups, but no other column confirms them."]
    if clustering is not None:
        verdict = build_clustering_verdict(clustering)
        groups = format_clustering_title(clustering).lower()
        findings += [f"In the kept columns, the rows form {groups}.", *verdict.sentences]
        warns |= verdict.warns
    title = f"Keep {kept}, on weak evidence" if is_weak else f"Keep {kept}"
    return Verdict(title, [*findings, *claims, *caveats], warns)


def _describe_claims(selection: Selection) -> list[str]:
    """Compare the kept columns with all columns and random subsets, where that was measured."""
    claims, evidence = build_claims(selection), selection.evidence or {}
    if claims.beside_all is None:
        return []
    if evidence.get("keeps_all"):
        return ["Every usable column is kept."]
    basis = "Judged by your label" if claims.by_label else "Judged without a label"
    sentences = [f"{basis}, {_VERSUS_ALL[claims.beside_all]}"]
    if claims.beside_random:
        sentences.append(_VERSUS_RANDOM[claims.beside_random])
    if size := evidence.get("better_size"):
        sentences.append(f"Keep more columns: asking for {size:,} was tried, and did better.")
    return sentences


def _is_weak(selection: Selection) -> bool:
    """Whether the kept columns lose to all columns, or don't beat random ones."""
    claims = build_claims(selection)
    return not (selection.evidence or {}).get("keeps_all") and (
        claims.beside_all is Outcome.WORSE
        or claims.beside_random in (Outcome.WORSE, Outcome.UNCLEAR)
    )
