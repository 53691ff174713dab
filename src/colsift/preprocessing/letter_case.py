"""Decide whether letter case distinguishes the levels of a text column."""

import re
from collections.abc import Callable, Mapping

from colsift.preprocessing.levels import YES_NO_KEYS, merge_spellings, normalise_level

#: Longer levels are words, whose case is a matter of style, unless they match `_GENOTYPE`.
_MAX_CODE_LENGTH = 3
#: A spelling in a smaller fraction of its level's cells is a typing error.
_MIN_SPELLING_FRACTION = 0.05
#: Pairs of alleles, such as ``aa``, ``a/a`` or ``aabb``.
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1 ?)+")
#: The levels of short answers that are typed in any case.
_ANSWER_KEYS = (YES_NO_KEYS | {"ok", "x"}, frozenset("mf"))


def is_case_sensitive(
    spelling_counts: Mapping[str | None, int], differ_elsewhere: Callable[[str, str], bool]
) -> bool:
    """``differ_elsewhere`` tests whether the rows of two spellings differ in other columns."""
    counts_by_key: dict[str | None, dict[str, int]] = {}
    for spelling, count in merge_spellings(spelling_counts, keep_case=True).items():
        counts_by_key.setdefault(normalise_level(spelling), {})[spelling] = count
    if any(keys.issuperset(counts_by_key) for keys in _ANSWER_KEYS):
        return False
    for key, counts in counts_by_key.items():
        min_count = max(_MIN_SPELLING_FRACTION * sum(counts.values()), 2)
        spellings = [spelling for spelling, count in counts.items() if count >= min_count]
        if key is None or len(spellings) < 2 or key in YES_NO_KEYS:
            continue
        has_mixed_case = any(not (text.islower() or text.isupper()) for text in spellings)
        if _GENOTYPE.fullmatch(key) and has_mixed_case:
            return True
        if len(key) <= _MAX_CODE_LENGTH and (
            len(counts_by_key) == 1 or differ_elsewhere(*spellings[:2])
        ):
            return True
    return False
