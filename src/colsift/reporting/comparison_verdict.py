"""The verdict on a comparison: which method to use, and whether it beats the baselines."""

from colsift.errors import format_count, format_names
from colsift.metrics.claims import Margins, Outcome
from colsift.reporting.verdict import Verdict, describe_borderline_gap, describe_missing_structure
from colsift.results.comparison import Comparison


def build_comparison_verdict(comparison: Comparison) -> Verdict:
    if not comparison.entries:
        return Verdict("No method ran", ["Each one's reason is given below."], warns=True)
    first, details = comparison.entries[0], comparison.details
    has_structure = comparison.has_structure
    method = f"the method {first.name!r}"
    if has_structure is False and not first.label_scores:
        title, causes = describe_missing_structure(details)
        advice = f"This table can't tell which method is best. If you need one, use {method}."
        return Verdict(title, [*causes, advice, *describe_borderline_gap(details)], warns=True)
    sentences = [_describe_scores(comparison), _describe_significance(comparison)]
    sentences += _describe_ties(comparison)
    versus_all = Margins(*comparison.margins).compare(first.merit, comparison.all_columns.merit)
    if versus_all is Outcome.WORSE:
        sentences.append("Keeping all columns does better still.")
    if has_structure is False:
        sentences.append("Without the label, no separate clusters show; groups may overlap.")
    if comparison.winner is None:
        sentences.append(f"If you need one, use {method}.")
        return Verdict("No method is a clear winner", sentences, warns=True)
    return Verdict(f"Use {method}", sentences, versus_all is Outcome.WORSE)


def _describe_scores(comparison: Comparison) -> str:
    first, baseline = comparison.entries[0], comparison.all_columns
    measure = "agrees with your label at NMI" if first.label_scores else "scores"
    return (
        f"With {format_count(first.n_features, 'column')}, the method {first.name!r} {measure} "
        f"{first.merit:.2f}; all {baseline.n_features:,} reach {baseline.merit:.2f}, and "
        f"random subsets {comparison.random_subsets.merit:.2f}."
    )


def _describe_significance(comparison: Comparison) -> str:
    method_count, significant_count = len(comparison.entries), len(comparison.ahead_of_chance)
    if method_count == 1:
        return f"That is {'' if significant_count else 'not '}clearly ahead of chance."
    return (
        f"Allowing for the {method_count} methods tried, {significant_count or 'none'} "
        f"{'are' if significant_count > 1 else 'is'} clearly ahead of chance."
    )


def _describe_ties(comparison: Comparison) -> list[str]:
    """Name the methods that are not clearly worse than the first."""
    first, *remaining = comparison.entries
    compare = Margins(*comparison.margins).compare
    tied = [entry for entry in remaining if compare(entry.merit, first.merit) is not Outcome.WORSE]
    if not tied:
        return []
    names = format_names([entry.name for entry in tied])
    sentences = [f"It is close: on this table, {first.name!r} is not clearly ahead of {names}."]
    if any(entry.merit > first.merit + 1e-9 for entry in tied):
        sentences.append("It comes first because it does best on average over labelled tables.")
    return sentences
