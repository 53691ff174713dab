"""Two baseline selectors to compare other methods against."""

import numpy as np

from colsift.selection.protocol import MethodResult, Request
from colsift.selection.published.ranking import (
    get_canonical_order,
    get_subset_size,
    keep_top_ranked,
)
from colsift.selection.search import argsort_descending
from colsift.summaries.candidates import Candidates


def select_by_variance(data: Candidates, request: Request) -> MethodResult:
    """Keep the columns of highest variance in their original units."""
    with np.errstate(over="ignore", under="ignore"):
        # Rank by standard deviation, which stays finite where the variance overflows.
        deviation = np.sqrt(data.moments.variance) / data.units
        order, scores = argsort_descending(deviation), deviation**2
    return keep_top_ranked(data, request, order, get_subset_size(data, request), scores)


def select_randomly(data: Candidates, request: Request) -> MethodResult:
    """Keep a seeded, uniformly random subset of the columns."""
    draws = np.empty(data.n_columns)
    draws[get_canonical_order(data)] = np.random.default_rng(data.seed).random(data.n_columns)
    return keep_top_ranked(data, request, np.argsort(-draws), get_subset_size(data, request), draws)
