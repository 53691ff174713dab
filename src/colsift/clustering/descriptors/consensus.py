"""How far the other candidates agree with each one."""

import numpy as np

from colsift.clustering.candidates import Candidate
from colsift.utils.arrays import Floats

#: Another candidate counts as a near copy with a weight that falls by 1/e per this much NMI.
_NEAR_COPY_SCALE = 0.05


def describe_consensus(candidates: list[Candidate], agreements: Floats) -> dict[str, Floats]:
    copy_counts = np.array([len(candidate.families) for candidate in candidates])
    weights = copy_counts / copy_counts.sum()
    families = sorted({family for candidate in candidates for family in candidate.families})
    best_by_family = [
        agreements[:, [family in candidate.families for candidate in candidates]].max(axis=1)
        for family in families
    ]
    return {
        "mean agreement": agreements @ weights,
        "log copies": np.log(copy_counts),
        "agreement with every family": -np.log(1.02 - np.mean(best_by_family, axis=0)),
        "log near copies": np.log(np.exp((agreements - 1) / _NEAR_COPY_SCALE) @ weights),
    }


def describe_families(candidates: list[Candidate]) -> dict[str, Floats]:
    """Return, for each family, its share among the families that generated each candidate."""
    generators = [set(candidate.families) for candidate in candidates]
    return {
        family: np.array([(family in names) / len(names) for names in generators])
        for family in sorted(set.union(*generators))
    }
