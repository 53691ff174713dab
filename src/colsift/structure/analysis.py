"""Detect a table's cluster structure and score each variable against it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np

from colsift.numerics.significance import compute_critical_value
from colsift.preprocessing.count_dataset import CountDataset
from colsift.preprocessing.dataset import Dataset
from colsift.structure.counts import compute_count_relevance, detect_count_signal
from colsift.structure.relevance import Relevance, compute_relevance
from colsift.structure.verdict import Signal, SignalKind, detect_signal
from colsift.utils.arrays import Floats, Ints, Mask
from colsift.utils.threads import run_deterministically

#: Total weight of the partitions that passed the gap test, relative to that of the ensemble.
_GAP_PARTITION_WEIGHT = 0.4
#: The functions that detect the signal and compute the relevance, for each type of dataset.
_STRATEGIES: dict[type[Dataset], tuple[Callable[..., Signal], Callable[..., Relevance]]] = {
    Dataset: (detect_signal, compute_relevance),
    CountDataset: (detect_count_signal, compute_count_relevance),
}


@dataclass(frozen=True, eq=False)
class StructureAnalysis:
    """The findings that do not depend on the requested subset size or required columns."""

    features: Dataset
    signal: Signal
    #: Cluster labels of the first `MAX_GRAPH_ROWS` rows. Empty if there is no signal.
    partitions: list[Ints]
    #: Each variable's relevance to `partitions`.
    scores: Floats
    #: True for variables that define the partitions or are significantly associated with them.
    is_relevant: Mask

    @property
    def has_structure(self) -> bool:
        return self.signal.kind in (SignalKind.CLUSTERS, SignalKind.LONE_COLUMNS)

    @property
    def details(self) -> dict[str, Any]:
        return {"signal": self.signal.kind.value, "gap": round(self.signal.strength, 2)}


@run_deterministically()
def detect_structure(dataset: Dataset) -> StructureAnalysis:
    """Test for clusters, partition the rows, and compute each variable's relevance."""
    variable_count = dataset.n_variables
    detect, score = _STRATEGIES[type(dataset)]
    signal = detect(dataset)
    if signal.kind is SignalKind.NONE:
        zeros = np.zeros(variable_count)
        return StructureAnalysis(dataset, signal, [], zeros, zeros > 0)
    partitions = signal.ensemble.compute_partitions()
    partitions += islice(cycle(signal.partitions), int(_GAP_PARTITION_WEIGHT * len(partitions)))
    scores, z_scores = score(dataset, partitions)
    is_relevant = z_scores > compute_critical_value(variable_count)
    is_relevant[signal.ensemble.variables] = True
    is_relevant[signal.excluded_variables] = False
    return StructureAnalysis(dataset, signal, partitions, scores, is_relevant)
