"""Run several methods on one table at one subset size, and score them against the baselines."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, Self

import numpy as np

from colsift.errors import InputError, OptionName, make_unknown_name_error
from colsift.metrics import claims, labels
from colsift.metrics.recovery import MAX_SCORED_ROWS, RecoveryScorer
from colsift.metrics.subsets import Subset, draw_random_subsets
from colsift.numerics.agreement import compute_accuracy, compute_ari, compute_nmi, compute_purity
from colsift.options import OPTIONS
from colsift.pipeline.selection import Run, resolve_feature_count, run_method
from colsift.preprocessing.column_types import PreparedTable
from colsift.results.comparison import Comparison, Entry, Estimate
from colsift.selection.protocol import Request
from colsift.selection.published.ranking import get_cluster_count, get_subset_size
from colsift.selection.registry import DEFAULT_METHOD, METHODS, find_method
from colsift.structure.analysis import detect_structure
from colsift.utils.arrays import Ints
from colsift.utils.progress import track_progress
from colsift.utils.time_estimates import describe_sampling

_LABEL_METRICS = {
    "purity": compute_purity,
    "nmi": compute_nmi,
    "ari": compute_ari,
    "accuracy": compute_accuracy,
}
#: k-means runs for one entry's label scores, divided evenly among the entry's subsets.
_KMEANS_RUNS_PER_ENTRY = 20
_N_FEATURES = OptionName("n_features", "--n-features")
_KEEP = OptionName("`keep`", "--keep")


@dataclass(frozen=True)
class ComparisonPlan:
    """The methods to compare, each with its validated options."""

    settings: dict[str, dict[str, Any]]
    #: Restricts the recovery score to reference partitions with about this many clusters.
    n_clusters: int | None

    @classmethod
    def from_names(cls, names: str | Iterable[str] | None, options: Mapping[str, Any]) -> Self:
        """Validate `options`, and pass each one to the named methods that accept it."""
        if names is None:
            names = [name for name, method in METHODS.items() if method.compared_by_default]
        methods = [find_method(name) for name in ([names] if isinstance(names, str) else names)]
        if not methods:
            raise InputError("methods is empty. Name at least one method, or omit the argument.")
        validated = {}
        for name, value in options.items():
            if name not in OPTIONS:
                raise make_unknown_name_error("option", name, OPTIONS)
            if value is None:
                continue
            if name != "n_clusters" and not any(name in method.defaults for method in methods):
                raise InputError(f"None of the compared methods has the option {name!r}.")
            validated[name] = OPTIONS[name].validate(name, value)
        settings = {
            method.name: method.resolve_options(method.filter_options(validated))
            for method in methods
        }
        return cls(settings, validated.get("n_clusters"))


def run_comparison(
    prepared: PreparedTable,
    plan: ComparisonPlan,
    n_features: int | float | None,
    reading_seconds: float,
) -> Comparison:
    """Run the methods of `plan`, and rank them by NMI with the label or else by recovery score."""
    dataset, row_count = prepared.dataset, prepared.table.n_rows
    get_cluster_count(plan.n_clusters, row_count)  # validates n_clusters before any method runs
    size = _resolve_subset_size(prepared, n_features)
    runs, seconds, refusals = _run_methods(prepared, plan, size)
    analyses = (run.findings for run in runs.values() if run.findings)
    analysis = next(analyses, None) or detect_structure(dataset)
    usable = np.flatnonzero(dataset.column_variables >= 0)
    kept = {name: np.intersect1d(run.selection.indices, usable) for name, run in runs.items()}

    label_problem = None if prepared.classes is None else labels.check_classes(prepared.classes)
    classes = None if label_problem else prepared.classes
    scorer = RecoveryScorer(analysis, plan.n_clusters)
    subsets = {name: [Subset.from_columns(prepared, kept[name].tolist())] for name in kept}
    subsets["all columns"] = [Subset.from_dataset(dataset)]
    subsets["random subsets"] = draw_random_subsets(prepared, size)
    *method_results, (all_columns, _), (random_entry, random_scores) = (
        _build_entry(name, subsets[name], prepared, scorer, has_label=classes is not None)
        for name in track_progress(subsets, "Scoring subsets", len(subsets))
    )
    entries = [replace(entry, seconds=seconds[entry.name]) for entry, _ in method_results]
    entries = rank_entries(entries, analysis.has_structure)

    margins, max_rows = claims.RECOVERY_MARGINS, MAX_SCORED_ROWS
    if classes is not None:
        max_rows = labels.MAX_LABELLED_ROWS
        labelled_count = min(int((classes >= 0).sum()), max_rows)
        margins = claims.compute_label_margins(labelled_count, len(entries))
    is_testable = (classes is not None or analysis.has_structure) and size < dataset.n_columns
    names = [entry.name for entry in entries]
    sampling_notes = describe_sampling("Scored the subsets", min(max_rows, row_count), row_count)
    return Comparison(
        n_rows=row_count,
        n_features=size,
        entries=tuple(entries),
        all_columns=all_columns,
        random_subsets=random_entry,
        selections={name: runs[name].selection for name in names},
        overlap={a: {b: _compute_jaccard(kept[a], kept[b]) for b in names} for a in names},
        refusals=refusals,
        reading_seconds=reading_seconds,
        notes=(*prepared.notes, *sampling_notes, *filter(None, [label_problem])),
        n_clusters=plan.n_clusters,
        has_structure=analysis.has_structure,
        details=analysis.details,
        ahead_of_chance=tuple(
            entry.name
            for entry in entries
            if is_testable
            and claims.is_better_than_random(entry.merit, random_scores, margins, len(entries))
        ),
        margins=(margins.better, margins.worse),
    )


def rank_entries(entries: Sequence[Entry], has_structure: bool) -> list[Entry]:
    """Sort `entries` by descending `merit`.

    Without a label the default method is first, unless the table has structure and its score is
    significantly below the best: no label-free score tested chose better than that rule.
    """
    best_score = max((entry.score for entry in entries), default=0.0)

    def get_sort_key(entry: Entry) -> tuple[bool, float, bool, float]:
        is_default = entry.name == DEFAULT_METHOD
        is_worse = claims.RECOVERY_MARGINS.compare(entry.score, best_score) is claims.Outcome.WORSE
        is_preferred = is_default and not entry.label_scores and not (has_structure and is_worse)
        return is_preferred, round(entry.merit, 9), is_default, round(entry.score, 9)

    return sorted(entries, key=get_sort_key, reverse=True)


def _resolve_subset_size(prepared: PreparedTable, n_features: int | float | None) -> int:
    """Return `n_features` as a count. The default is FSELECT's size for the numeric columns,
    scaled to all usable columns, or half of the columns if none is numeric."""
    usable_count, candidates = prepared.dataset.n_columns, prepared.numeric_candidates
    requested_size = resolve_feature_count(n_features, usable_count)
    required = prepared.get_candidate_indices(prepared.roles.keep)
    if requested_size is not None and requested_size < len(required):
        raise InputError(t"{_N_FEATURES} must be at least {len(required)}, the size of {_KEEP}.")
    if requested_size is not None or candidates is None:
        return min(requested_size or (usable_count + 1) // 2, usable_count)
    try:
        numeric_size = get_subset_size(candidates, Request(None, required))
    except InputError as error:
        message = t"The table is too large to compute a default size. Set {_N_FEATURES}."
        raise InputError(message) from error
    scaled_size = round(numeric_size * usable_count / candidates.n_columns)
    # At usable_count, `structure` would have to keep every column.
    return max(min(scaled_size, usable_count - 1), numeric_size)


def _run_methods(
    prepared: PreparedTable, plan: ComparisonPlan, size: int
) -> tuple[dict[str, Run], dict[str, float], dict[str, str]]:
    """Return the runs, their durations in seconds, and the error messages, each by method name."""
    runs, seconds, refusals = {}, {}, {}
    for name in track_progress(plan.settings, "Running methods", len(plan.settings)):
        # With a shared cache, only the first method's time would include the graph or spectrum.
        uncached = prepared.copy_without_cache()
        start_time = perf_counter()
        try:
            runs[name] = run_method(uncached, METHODS[name], size, plan.settings[name])
            seconds[name] = perf_counter() - start_time
        except InputError as error:
            refusals[name] = str(error)
        except MemoryError:
            refusals[name] = "There is not enough memory for this method."
    return runs, seconds, refusals


def _build_entry(
    name: str,
    subsets: Sequence[Subset],
    prepared: PreparedTable,
    scorer: RecoveryScorer,
    has_label: bool,
) -> tuple[Entry, list[float]]:
    """Return an entry that averages `subsets`, and each subset's NMI or else recovery score."""
    scores = [scorer.score(subset) for subset in subsets]
    score_std = float(np.std(scores, ddof=1)) if len(subsets) > 1 else None
    entry = Entry(name, subsets[0].column_count, float(np.mean(scores)), score_std)
    if not has_label:
        return entry, scores
    run_count = _KMEANS_RUNS_PER_ENTRY // len(subsets)
    results = [
        labels.score_kmeans_runs(prepared, subset, _LABEL_METRICS, run_count) for subset in subsets
    ]
    estimates = {}
    for metric in _LABEL_METRICS:
        values = np.concatenate([result[metric] for result in results])
        estimates[metric] = Estimate(float(values.mean()), float(values.std(ddof=1)))
    mean_nmis = [float(result["nmi"].mean()) for result in results]
    return replace(entry, label_scores=estimates), mean_nmis


def _compute_jaccard(first: Ints, second: Ints) -> float:
    return len(np.intersect1d(first, second)) / len(np.union1d(first, second))
