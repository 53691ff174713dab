"""Detect numeric variables that are computed from others, which causes gaps without clusters."""

import numpy as np

from colsift.preprocessing.dataset import Dataset, standardise
from colsift.utils.arrays import Floats, Ints, Mask

#: Maximum numbers of numeric variables and of rows in the search for formulas.
_MAX_VARIABLES = 64
_MAX_ROWS = 500
#: Maximum residual standard deviation of a derived variable, relative to its interdecile range.
_MAX_RELATIVE_RESIDUAL = 0.005
#: Maximum correlation of a candidate sine and cosine when squared. It is -1 for uniform angles.
_MAX_SQUARES_CORRELATION = -0.5
#: Minimum number of distinct values of a sine or cosine, since few points always fit an ellipse.
_MIN_DISTINCT_VALUES = 4
#: Length in turns of the arcs that are checked for gaps. It exceeds 1/7, the step of a weekday.
_ARC_TURNS = 0.18
#: Minimum row count of every arc, relative to its expected count under uniform angles.
_MIN_ARC_DENSITY = 0.25


def detect_derived_variables(dataset: Dataset, variables: Ints) -> Mask:
    """Mark the sums, products and ratios of variables that have fewer distinct values."""
    is_derived = np.zeros(len(variables), dtype=bool)
    indices = np.flatnonzero(variables < dataset.n_numbers)
    if not 2 < len(indices) <= _MAX_VARIABLES:
        return is_derived
    indices = indices[np.argsort(dataset.n_distinct[variables[indices]], kind="stable")]
    values = dataset.get_raw_values(variables[indices])[:, :_MAX_ROWS]
    is_positive = (values > 0).sum(axis=1) > values.shape[1] / 2
    logs = np.log(np.where(values > 0, values, np.nan)[is_positive])
    is_derived[indices] = _detect_linear_combinations(values)
    is_derived[indices[is_positive]] |= _detect_linear_combinations(logs)
    return is_derived


def find_cyclic_variables(dataset: Dataset, variables: Ints) -> Ints:
    """Return the sines and cosines of angles that cover the circle, such as an encoded hour."""
    numeric = variables[variables < dataset.n_numbers]
    numeric = numeric[dataset.n_distinct[numeric] >= _MIN_DISTINCT_VALUES]
    if not 1 < len(numeric) <= _MAX_VARIABLES:
        return numeric[:0]
    values = dataset.get_raw_values(numeric)[:, :_MAX_ROWS]
    z_scores = dataset.scales.subset(numeric).compute_inlier_scores(values)
    squares: Floats = np.nan_to_num(z_scores * z_scores, nan=1)
    squares = standardise(squares - squares.mean(axis=1, keepdims=True))
    is_candidate = np.triu(squares @ squares.T / values.shape[1] < _MAX_SQUARES_CORRELATION)
    pairs = [pair for pair in np.argwhere(is_candidate) if _is_full_circle(z_scores[pair])]
    return numeric[np.unique(np.array(pairs, dtype=np.intp))]


def _is_full_circle(pair: Floats) -> bool:
    """Return whether 2 × rows values lie on an axis-aligned ellipse and leave no arc sparse."""
    if not _detect_linear_combinations(np.vstack([pair, pair**2]))[-1]:
        return False
    pair = pair[:, ~np.isnan(pair).any(axis=0)]
    x, y = (pair - pair.min(axis=1, keepdims=True)) / np.ptp(pair, axis=1, keepdims=True) - 0.5
    turns = np.sort(np.arctan2(y, x)) / (2 * np.pi)
    unwrapped = np.concatenate([turns, turns + 1])
    arc_counts = unwrapped.searchsorted(turns + _ARC_TURNS) - unwrapped.searchsorted(turns, "right")
    return bool(arc_counts.min() >= _MIN_ARC_DENSITY * _ARC_TURNS * len(turns))


def _detect_linear_combinations(values: Floats) -> Mask:
    """Mark each of variables × rows that is an affine function of the preceding variables."""
    complete = values[:, np.isfinite(values).all(axis=0)]
    if not 0 < 3 * len(values) < complete.shape[1]:
        return np.zeros(len(values), dtype=bool)
    centred = complete - complete.mean(axis=1, keepdims=True)
    # The diagonal of R holds each variable's residual norm after regression on the preceding ones.
    residuals = np.abs(np.diag(np.linalg.qr(centred.T, mode="r"))) / np.sqrt(complete.shape[1])
    # One outlier would inflate the standard deviation, but not the interdecile range.
    low, high = np.quantile(complete, (0.1, 0.9), axis=1)
    is_combination: Mask = residuals < _MAX_RELATIVE_RESIDUAL * (high - low)
    return is_combination
