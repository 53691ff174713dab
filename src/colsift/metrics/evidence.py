"""Evidence for a selection: scores of the kept, all and random columns, and its stability."""

from dataclasses import replace
from typing import Any

import numpy as np

from colsift.errors import InputError
from colsift.metrics.claims import RECOVERY_MARGINS, Outcome, build_claims, compute_label_margins
from colsift.metrics.labels import compute_label_scores
from colsift.metrics.recovery import RecoveryScorer
from colsift.metrics.stability import measure_stability, rerun_selection
from colsift.metrics.subsets import Subset, draw_random_subsets
from colsift.preprocessing.column_types import PreparedTable
from colsift.results.selection import Selection
from colsift.structure.analysis import StructureAnalysis, detect_structure

#: A table with fewer rows gets a note instead of evidence.
_MIN_ROW_COUNT = 20
#: If all columns outscore the kept ones, the method is rerun at this multiple of the kept count.
_RETRY_SIZE_FACTOR = 2


def with_evidence(
    selection: Selection,
    prepared: PreparedTable,
    analysis: StructureAnalysis | None = None,
    with_stability: bool = True,
) -> Selection:
    """Return `selection` with `evidence`. Pass the table's `analysis` to avoid recomputing it.

    If `with_stability` is False, the entries of `measure_stability` are absent.
    """
    if prepared.dataset.n_rows < _MIN_ROW_COUNT:
        return _add_failure_note(selection, f"It requires at least {_MIN_ROW_COUNT} rows.")
    try:
        stability = measure_stability(selection, prepared) if with_stability else {}
    except InputError as error:
        return _add_failure_note(selection, f"Selection failed on half of the rows. {error}")
    analysis = analysis or detect_structure(prepared.dataset)
    scorer, kept = RecoveryScorer(analysis), Subset.from_columns(prepared, selection.indices)
    random_subsets = draw_random_subsets(prepared, kept.column_count)
    random_scores = [scorer.score(subset) for subset in random_subsets]
    evidence = {
        "has_structure": analysis.has_structure,
        **analysis.details,
        "scored_rows": scorer.row_count,
        "kept": scorer.score(kept),
        "all_columns": scorer.score(Subset.from_dataset(prepared.dataset)),
        "random": float(np.mean(random_scores)),
        "random_spread": float(np.std(random_scores, ddof=1)),
        "keeps_all": kept.column_count == prepared.dataset.n_columns,
        **stability,
    }
    if selection.label_scores:
        scores = [compute_label_scores(prepared, subset, run_count=1) for subset in random_subsets]
        evidence["random_nmi"] = float(np.mean([score["nmi"] for score in scores]))
    if build_claims(replace(selection, evidence=evidence)).beside_all is Outcome.WORSE:
        evidence |= _evaluate_larger_size(selection, prepared, scorer, kept)
    return replace(selection, evidence=evidence)


def _add_failure_note(selection: Selection, cause: str) -> Selection:
    return replace(selection, notes=(*selection.notes, f"There is no evidence. {cause}"))


def _evaluate_larger_size(
    selection: Selection, prepared: PreparedTable, scorer: RecoveryScorer, kept: Subset
) -> dict[str, Any]:
    """Return the "better_size" entry if the method scores significantly higher at a larger size."""
    size = min(_RETRY_SIZE_FACTOR * max(kept.column_count, 1), prepared.dataset.n_columns)
    try:
        larger = Subset.from_columns(prepared, rerun_selection(selection, prepared, size).indices)
    except InputError:
        return {}
    if scores := selection.label_scores:
        nmi = compute_label_scores(prepared, larger)["nmi"]
        outcome = compute_label_margins(selection.n_rows).compare(nmi, scores["kept"]["nmi"])
    else:
        outcome = RECOVERY_MARGINS.compare(scorer.score(larger), scorer.score(kept))
    return {"better_size": size} if outcome is Outcome.BETTER else {}
