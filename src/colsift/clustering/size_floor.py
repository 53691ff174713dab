"""Move a scorer's borders until each cluster has enough rows, if their number must not change."""

from dataclasses import replace

import numpy as np

from colsift.clustering.scorer import Scorer
from colsift.utils.arrays import Floats, Ints

#: One cluster's gain may leave another too small, so each may be enlarged about this many times.
_MAX_STEPS_PER_CLUSTER = 30


def enlarge_clusters(scorer: Scorer, features: Floats, min_sizes: Ints) -> Scorer:
    """Raise the priors of small clusters until cluster i has ``min_sizes[i]`` of the rows.

    ``features`` is features × rows. If tied rows make that impossible, ``scorer`` is returned.
    """
    if (np.bincount(scorer(features), minlength=len(min_sizes)) >= min_sizes).all():
        return scorer
    scores, offsets = _compute_cluster_scores(scorer, features), np.zeros(len(min_sizes))
    for _ in range(_MAX_STEPS_PER_CLUSTER * len(min_sizes)):
        shifted = scores + offsets[:, None]
        sizes = np.bincount(shifted.argmax(axis=0), minlength=len(min_sizes))
        cluster = int((min_sizes - sizes).argmax())
        if sizes[cluster] >= min_sizes[cluster]:
            return _add_to_priors(scorer, offsets)
        margins = np.sort(shifted.max(axis=0) - shifted[cluster])
        # The border goes halfway between the last row that is needed and the next distinct one.
        needed_margin = margins[min(min_sizes[cluster], len(margins)) - 1]
        larger_margins = margins[margins > needed_margin + 1e-6]
        if not len(larger_margins):
            break
        offsets[cluster] += (needed_margin + larger_margins[0]) / 2
    return scorer


def _compute_cluster_scores(scorer: Scorer, features: Floats) -> Floats:
    """Return clusters × rows, each row from the scorer that labels it."""
    scores = scorer.compute_group_scores(features, scorer.clusters)
    if nested := scorer.complete_row_scorer:
        is_complete = ~np.isnan(features).any(axis=0)
        scores[:, is_complete] = _compute_cluster_scores(nested, features[:, is_complete])
    return scores


def _add_to_priors(scorer: Scorer, offsets: Floats) -> Scorer:
    nested = scorer.complete_row_scorer
    return replace(
        scorer,
        priors=scorer.priors + offsets[scorer.clusters],
        complete_row_scorer=nested and _add_to_priors(nested, offsets),
    )
