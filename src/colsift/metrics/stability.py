"""Selection stability: how often each column is selected from a random half of the rows."""

from typing import Any

import numpy as np

from colsift.config import Config
from colsift.io.matrices import MatrixTable
from colsift.pipeline.selection import run_method
from colsift.preprocessing.column_types import PreparedTable, prepare_table
from colsift.preprocessing.reasons import Reason
from colsift.results.selection import Selection
from colsift.selection.registry import find_method
from colsift.structure.partitions import MAX_GRAPH_ROWS
from colsift.utils.arrays import Ints, subset_columns
from colsift.utils.progress import track_progress

#: Bounds on the number of random splits of the rows. Each split gives two halves.
_MIN_SPLIT_COUNT, _MAX_SPLIT_COUNT = 2, 5
#: Target for the table cells processed over all splits, which sets the split count.
_CELL_BUDGET = 10_000_000
#: The fixed cost of a feature, in cells: a shorter table is charged for this many rows.
_MIN_CELLS_PER_FEATURE = 500


def measure_stability(selection: Selection, prepared: PreparedTable) -> dict[str, Any]:
    """Return the evidence entries "held_out_rows", "splits" and "picked_again"."""
    names, rows = prepared.table.schema.names, prepared.dataset.numbers.rows[: 2 * MAX_GRAPH_ROWS]
    cell_count = max(len(rows), _MIN_CELLS_PER_FEATURE) * prepared.dataset.n_features
    split_count = int(np.clip(_CELL_BUDGET // cell_count, _MIN_SPLIT_COUNT, _MAX_SPLIT_COUNT))
    rng = np.random.default_rng(prepared.seed)
    halves = [
        half for _ in range(split_count) for half in np.array_split(rng.permutation(len(rows)), 2)
    ]
    counts, method = np.zeros(len(names), dtype=np.intp), find_method(selection.method)
    for half in track_progress(halves, "Gathering evidence", len(halves)):
        if method.takes_categories:
            counts[_select_from_subsample(selection, prepared.subset_dataset(half))] += 1
        else:
            subsample = _prepare_numeric_subsample(prepared, rows[half])
            counts[prepared.candidate_positions[_select_from_subsample(selection, subsample)]] += 1
    return {
        "held_out_rows": len(rows) // 2,
        "splits": len(halves),
        "picked_again": {
            names[index]: int(counts[index]) / len(halves)
            for index in (*np.flatnonzero(counts).tolist(), *selection.indices)
            if counts[index] or selection.columns[index].score is not None
        },
    }


def rerun_selection(selection: Selection, prepared: PreparedTable, size: int) -> Selection:
    """Select `size` columns of `prepared` with the method and options of `selection`."""
    method = find_method(selection.method)
    settings = method.resolve_options(method.filter_options(selection.parameters))
    return run_method(prepared, method, size, settings).selection


def _prepare_numeric_subsample(prepared: PreparedTable, rows: Ints) -> PreparedTable:
    """Prepare the candidates in the sampled `rows` as a separate table."""
    positions, sample, classes = (
        prepared.candidate_positions,
        prepared.candidates.sample_in_order,
        prepared.classes,
    )
    config = Config(
        keep=np.flatnonzero(np.isin(positions, prepared.roles.keep)).tolist(),
        counts=prepared.count_normaliser is not None,
        label=None if classes is None else np.where(classes >= 0, classes, np.nan)[rows],
        seed=prepared.seed,
    )
    names = [prepared.table.schema.names[position] for position in positions]
    return prepare_table(
        MatrixTable(subset_columns(sample.matrix[rows], sample.columns), names), config
    )


def _select_from_subsample(selection: Selection, subsample: PreparedTable) -> Ints:
    """Return the column indices that the method of `selection` selects from `subsample`."""
    size = sum(column.reason is Reason.SELECTED for column in selection.columns)
    if not size:
        return np.array(subsample.roles.keep, dtype=np.intp)
    # A required column that is constant here is not counted, or another column would replace it.
    size += sum(
        index in subsample.recoded or index not in subsample.excluded
        for index in subsample.roles.keep
    )
    return np.array(rerun_selection(selection, subsample, size).indices)
