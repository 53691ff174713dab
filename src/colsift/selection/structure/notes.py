"""The notes that explain a structure analysis to the user."""

import numpy as np

from colsift.errors import OptionName, format_count, format_message, format_names
from colsift.numerics.agreement import compute_nmi
from colsift.selection.protocol import Request
from colsift.structure.analysis import StructureAnalysis
from colsift.structure.separation import filter_balanced, is_borderline
from colsift.structure.verdict import SignalKind
from colsift.utils.arrays import Ints
from colsift.utils.time_estimates import describe_sampling

#: Below this row count, a negative verdict gets a note that the test lacks power.
_MIN_RELIABLE_ROWS = 50
#: Clusters and batches are reported as confounded above this NMI.
_MAX_BATCH_NMI = 0.25
_KEEP = OptionName("`keep`", "--keep")

_VERDICT_NOTES = {
    SignalKind.LONE_COLUMNS: "The clusters show in single columns, which no other column confirms.",
    SignalKind.CLOUD: (
        "No separate clusters were found: the columns depend on each other, but no gap separates "
        "the rows. They form one cloud, in which groups may overlap. The kept columns describe it "
        "best."
    ),
    SignalKind.NONE: "No cluster structure was found: no column stands out from noise.",
}


def build_notes(analysis: StructureAnalysis, request: Request, kept: Ints) -> list[str]:
    """Describe the verdict, its reliability, and any batch correction or sampling."""
    signal, dataset = analysis.signal, analysis.features
    notes = [] if signal.kind is SignalKind.CLUSTERS else [_VERDICT_NOTES[signal.kind]]
    if signal.kind is SignalKind.NONE:
        notes[0] += (
            " Only constant and redundant columns were dropped."
            if request.size is None and not dataset.is_high_dimensional
            else " Other columns would serve as well as the kept ones."
        )
    if not analysis.has_structure and dataset.n_rows < _MIN_RELIABLE_ROWS:
        notes.append(
            f"With only {dataset.n_rows} rows, there are too few to tell: real clusters may "
            "go undetected."
        )
    elif is_borderline(signal.strength):
        degree = "only just" if analysis.has_structure else "nearly"
        notes.append(
            f"The verdict is close: the deepest gap between the rows is {degree} significant."
        )
    dropped = np.setdiff1d(signal.multimodal_variables, kept)
    if signal.kind is SignalKind.CLUSTERS and len(dropped):
        names = format_names([dataset.names[index] for index in dropped.tolist()])
        notes.append(
            format_message(
                t"Dropped {format_count(len(dropped), 'column')} with separate peaks that are "
                t"unrelated to the clusters: {names}. Use {_KEEP} to add any."
            )
        )
    notes += _build_batch_notes(analysis)
    if dataset.weights is not None:
        return [*notes, f"Sought clusters on {dataset.n_rows:,} rows, drawn by their weights."]
    sampled_count = dataset.numbers.matrix.shape[0]
    if duplicate_count := sampled_count - dataset.n_rows:
        notes.append(f"Most rows occur more than once, so {duplicate_count:,} copies were skipped.")
    return [*notes, *describe_sampling("Sought clusters", sampled_count, dataset.n_table_rows)]


def _build_batch_notes(analysis: StructureAnalysis) -> list[str]:
    """Warn of confounding: subtracting a batch's mean also removes a cluster that fills it."""
    if (batches := analysis.features.batches) is None:
        return []
    notes = [f"Took out the differences between {len(batches.levels):,} batches."]
    partitions = filter_balanced(analysis.signal.partitions)
    if not analysis.has_structure:
        notes.append(
            "No clusters show within the batches. If each batch holds another kind of row, those "
            "kinds can't be told from the batches, and were taken out with them."
        )
    elif any(
        compute_nmi(batches.codes[: len(labels)], labels) > _MAX_BATCH_NMI for labels in partitions
    ):
        notes.append(
            "Some clusters lie almost wholly in their own batches, so a batch can't be told from a "
            "cluster there."
        )
    return notes
