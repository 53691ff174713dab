"""Name each cluster by its traits, such as "high Income, low Kidhome"."""

from collections.abc import Mapping
from itertools import count

import numpy as np

from colsift.inspection.profiles import Profile

#: The number of traits in a name. More are added, up to the maximum, to distinguish the cluster.
_BASE_TRAIT_COUNT = 2
_MAX_TRAIT_COUNT = 4
#: The minimum effect of a trait in a name, in standard deviations.
_MIN_EFFECT = 0.3
#: A trait in a name holds for more than this share of the cluster's rows.
_MIN_SUPPORT = 0.5
#: A trait distinguishes two clusters if their effects differ by at least this fraction of the
#: largest difference in any candidate trait.
_MIN_CONTRAST_FRACTION = 0.5


def name_clusters(profile: Profile, fixed_names: Mapping[int, str]) -> list[str]:
    """Return a different name for each cluster. Those in ``fixed_names`` keep theirs.

    A name has the cluster's two strongest traits. It gains the trait in which the cluster differs
    most from the most similar one, if the two don't distinguish it, and more while its name is
    taken. A number in parentheses is the last resort.
    """
    cluster_count = len(profile.effects)
    if cluster_count == 1:
        return [fixed_names.get(0, "all rows")]
    candidates = [_find_candidates(profile, cluster) for cluster in range(cluster_count)]
    base_phrases = [
        {_format_trait(profile, cluster, index) for index in indices[:_BASE_TRAIT_COUNT]}
        for cluster, indices in enumerate(candidates)
    ]
    names, taken = dict(fixed_names), set(map(_split_name, fixed_names.values()))
    norms = np.vecdot(profile.effects, profile.effects)
    distances = norms[:, None] + norms - 2 * profile.effects @ profile.effects.T
    np.fill_diagonal(distances, np.inf)
    for cluster, indices in enumerate(candidates):
        if cluster in names:
            continue
        has_same_base = np.array([phrases == base_phrases[cluster] for phrases in base_phrases])
        has_same_base[cluster] = False
        rival = np.lexsort((distances[cluster], ~has_same_base))[0]
        contrasts = np.abs(profile.effects[rival, indices] - profile.effects[cluster, indices])
        spare = _BASE_TRAIT_COUNT + np.argsort(-contrasts[_BASE_TRAIT_COUNT:], kind="stable")
        ordered = indices[:_BASE_TRAIT_COUNT] + [indices[position] for position in spare]
        phrases = [_format_trait(profile, cluster, index) for index in ordered[:_MAX_TRAIT_COUNT]]
        needs_contrast = len(spare) > 0 and bool(
            has_same_base.any()
            or contrasts[:_BASE_TRAIT_COUNT].max() < _MIN_CONTRAST_FRACTION * contrasts.max()
        )
        names[cluster] = _choose_free_name(phrases, _BASE_TRAIT_COUNT + needs_contrast, taken)
        taken.add(_split_name(names[cluster]))
    return [names[cluster] for cluster in range(cluster_count)]


def _find_candidates(profile: Profile, cluster: int) -> list[int]:
    """Return the measures that may appear in the name, strongest first and one for each column."""
    strengths = profile.strengths[cluster]
    eligible = np.flatnonzero(
        (strengths >= _MIN_EFFECT) & (profile.supports[cluster] > _MIN_SUPPORT)
    )
    # Two levels of one column can't both hold for most rows.
    return list(eligible[np.argsort(-strengths[eligible], kind="stable")].tolist())


def _choose_free_name(phrases: list[str], min_length: int, taken: set[frozenset[str]]) -> str:
    """Join the fewest leading ``phrases`` that give a name that is not taken, or add a number."""
    names = [
        ", ".join(phrases[:length]) or "near the average"
        for length in range(min_length, _MAX_TRAIT_COUNT + 1)
    ]
    for name in names:
        if _split_name(name) not in taken:
            return name
    numbered = (f"{names[0]} ({number})" for number in count(2))
    return next(name for name in numbered if _split_name(name) not in taken)


def _split_name(name: str) -> frozenset[str]:
    """Names with the same phrases in another order count as equal."""
    return frozenset(name.split(", "))


def _format_trait(profile: Profile, cluster: int, index: int) -> str:
    column, level, _ = profile.measures[index]
    if level is None:
        return f"{'high' if profile.effects[cluster, index] > 0 else 'low'} {column}"
    return f"{column} {level}"
