"""Format a comparison as plain text for a terminal."""

from colsift.errors import format_count
from colsift.reporting.comparison_verdict import build_comparison_verdict
from colsift.results.comparison import Comparison, Entry
from colsift.utils.text import format_paragraphs, format_table

_MEASURE_TITLES = {"purity": "Purity", "nmi": "NMI", "ari": "ARI", "accuracy": "Accuracy"}


def format_comparison(comparison: Comparison, with_notes: bool = True) -> str:
    headline = (
        f"Compared {format_count(len(comparison.entries), 'method')} at "
        f"{comparison.n_features:,} of "
        f"{format_count(comparison.all_columns.n_features, 'usable column')} "
        f"({format_count(comparison.n_rows, 'row')})."
    )
    sentences = [
        "Score: how well the kept columns recover the clusters found in the table, from 0 to 1.",
        *(
            f"{', '.join(names)} didn't run. {cause}"
            for cause, names in comparison.refusals_by_cause.items()
        ),
        *(comparison.notes if with_notes else ()),
    ]
    verdict = build_comparison_verdict(comparison)
    advice = format_paragraphs([" ".join([f"{verdict.title}.", *verdict.sentences])])
    sections = [
        headline,
        advice,
        _format_scores(comparison),
        format_paragraphs(sentences),
        _format_overlap(comparison),
    ]
    return "\n\n".join(filter(None, sections))


def _format_scores(comparison: Comparison) -> str:
    measures = [_MEASURE_TITLES[measure] for measure in comparison.all_columns.label_scores]
    header = ["Method", "Columns", "Seconds", "Score", "", *measures]
    rows = map(_format_entry, comparison.rows)
    return format_table([header, *rows], right_aligned={1, 2, 3, 5, 6, 7, 8})


def _format_entry(entry: Entry) -> list[str]:
    return [
        entry.name,
        f"{entry.n_features:,}",
        "" if entry.seconds is None else f"{entry.seconds:.3f}",
        f"{entry.score:.3f}",
        "" if entry.score_spread is None else f"± {entry.score_spread:.3f}",
        *(f"{score.mean:z.2f} ± {score.spread:.2f}" for score in entry.label_scores.values()),
    ]


def _format_overlap(comparison: Comparison) -> str:
    """Format the lower triangle of the methods' Jaccard indices, in percent."""
    names = list(comparison.overlap)
    if len(names) < 2:
        return ""
    rows = [["Overlap, %", *map(str, range(1, len(names)))]]
    for index, name in enumerate(names):
        shares = [f"{100 * comparison.overlap[name][other]:.0f}" for other in names[:index]]
        rows.append([f"{index + 1:>2} {name}", *shares, *[""] * (len(names) - 1 - index)])
    return format_table(rows, right_aligned=range(1, len(names)))
