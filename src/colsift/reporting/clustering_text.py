"""Format a clustering as plain text for a terminal."""

from collections.abc import Sequence
from math import floor, log10

from colsift.errors import OptionName, format_count, format_message, format_names
from colsift.inspection.profiles import Trait, get_leading_traits
from colsift.reporting.selection_text import format_kept_count
from colsift.reporting.text_layout import format_wrapped_table, shorten_cluster_name, shorten_name
from colsift.results.clustering import Clustering
from colsift.results.levels import count_filled_clusters
from colsift.utils.text import format_paragraphs

_MAX_PROFILED_CLUSTERS = 16
_MAX_TRAITS_PER_CLUSTER = 4
_MAX_KEPT_NAMES = 12
#: Means in this range may be calendar years, and get no thousands separator.
_MIN_YEAR, _MAX_YEAR = 1900, 2100


def format_clustering_title(clustering: Clustering) -> str:
    count = count_filled_clusters(clustering)
    if count == 1:
        return "One cluster"
    if not clustering.has_structure:
        return f"{count:,} slices of one population"
    is_separated = any(cluster.is_apart for cluster in clustering.clusters)
    return f"{count:,} clusters" if is_separated else f"{count:,} overlapping clusters"


def format_clustering(clustering: Clustering, with_notes: bool = True) -> str:
    selection, has_clusters = clustering.selection, clustering.n_clusters > 1
    model = f" ({clustering.model})" if has_clusters else ""
    headline = (
        f"{format_clustering_title(clustering)} in {format_count(selection.n_rows, 'row')}, "
        f"on {format_kept_count(selection)}{model}."
    )
    sentences = [f"Kept {format_names(selection.kept_names, _MAX_KEPT_NAMES)}."]
    if levels := format_other_levels(clustering):
        sentences.insert(0, levels)
    if scores := clustering.label_scores:
        sentences.append(
            f"Agreement with the label: NMI {scores['nmi']:.2f}, purity {scores['purity']:.2f}."
        )
    if with_notes:
        sentences += [*selection.notes, *clustering.notes]
    tables = [_format_overview(clustering), _format_profiles(clustering)] if has_clusters else []
    return "\n\n".join([headline, *tables, format_paragraphs(sentences)])


def format_other_levels(clustering: Clustering) -> str:
    """Return a sentence on the suggested levels besides this one, or nothing if there are none."""
    if not (counts := clustering.suggested_n_clusters[1:]):
        return ""
    option = OptionName(f"cut_tree({counts[0]})", "--levels, or 'colsift tree' with --level")
    listed = " or ".join(map(str, counts))
    return format_message(t"Other suggested levels: {listed} clusters. Use {option}.")


def format_trait_value(trait: Trait, value: float | None) -> str:
    """Format a share as a percentage, or a mean precisely enough to differ from the overall one."""
    return "missing" if value is None else format(value, choose_trait_format([trait]))


def choose_trait_format(traits: Sequence[Trait]) -> str:
    """Return one format specification for the same column or level in several clusters."""
    if traits[0].level is not None:
        return ".0%"
    overall = traits[0].overall
    means = [overall, *(trait.value for trait in traits if trait.value is not None)]
    magnitude, difference = max(map(abs, means)), max(abs(mean - overall) for mean in means)
    if not 1e-3 < magnitude < 1e12:
        return "z.2e" if magnitude else "z.0f"
    # Three significant digits of the largest mean, and at least one of the largest difference.
    decimals = max(2 - floor(log10(magnitude)), -floor(log10(difference)) if difference else 0, 0)
    is_year = _MIN_YEAR <= overall <= _MAX_YEAR and difference < _MAX_YEAR - _MIN_YEAR
    return f"z{'' if is_year else ','}.{min(decimals, 6)}f"


def _format_overview(clustering: Clustering) -> str:
    rows = [["Cluster", "Rows", "Share", "Name", "Gap to the nearest", "Stability"]]
    for label, cluster in enumerate(clustering.clusters):
        gap = f"{cluster.gap} (z {cluster.separation:z.1f}, to {cluster.nearest})"
        rows.append(
            [
                str(label),
                f"{cluster.size:,}",
                f"{cluster.share:.0%}",
                shorten_cluster_name(cluster.name),
                gap if cluster.size else "gone",
                "" if cluster.stability is None else f"{cluster.stability:.2f}",
            ]
        )
    return format_wrapped_table(rows, wrapped=[3], right_aligned={0, 1, 2, 5})


def _format_profiles(clustering: Clustering) -> str:
    rows = [["Cluster", "Column", "Mean or share", "Whole table"]]
    leading_traits = get_leading_traits(clustering.traits, clustering.n_clusters)
    for label, traits in enumerate(leading_traits[:_MAX_PROFILED_CLUSTERS]):
        for index, trait in enumerate(traits[:_MAX_TRAITS_PER_CLUSTER]):
            title = shorten_name(trait.title)
            values = (format_trait_value(trait, value) for value in (trait.value, trait.overall))
            rows.append(["" if index else str(label), title, *values])
    if (omitted_count := clustering.n_clusters - _MAX_PROFILED_CLUSTERS) > 0:
        rows.append(["", f"… and {format_count(omitted_count, 'more cluster')}", "", ""])
    return format_wrapped_table(rows, wrapped=[1], right_aligned={0, 2, 3})
