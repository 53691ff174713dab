"""Estimate how a scorer's margins translate into odds, without knowing the true clusters.

A border separates two sets of rows, and a row's margin is the difference of their scores. A mixture
of two Gaussians on one axis estimates the share of rows that were assigned to the wrong side. The
border's slope is the one at which a logistic function of the margin predicts that same share.

The axis is the margin, which follows a curved border, or the linear discriminant, on which Gaussian
clusters stay Gaussian. A poor axis blends the sides, so the lower estimate counts. Neither suits
categories or unequal spreads. There a naive Bayes mixture gives the estimate, if it fits the rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from colsift.clustering.sample import Sample
from colsift.clustering.scorer import Calibration, Scorer
from colsift.numerics.kmeans import build_indicators
from colsift.utils.arrays import Floats, Ints

#: Each side of a border is represented by the values at these quantiles.
_QUANTILES = (np.arange(48) + 0.5) / 48
#: The discriminant uses this many principal components.
_DIMENSIONS = 15
#: On slices of one population EM never converges, and this count bounds how far they blend.
_EM_ITERATIONS = 30
#: The pooled variance has this weight in the variance of each side.
_POOLED_WEIGHT = 0.25
#: The bounds of a slope, in log-odds per standard deviation of the margins.
_SLOPE_BOUNDS = (0.25, 64.0)
_BISECTION_STEPS = 7
#: Added to each estimated error rate, so that separated groups get a finite slope.
_MIN_ERROR_RATE = 1e-6
#: Naive Bayes fits if it reproduces this share of the labels, and if the mean squared correlation
#: of two variables within a cluster exceeds twice that of noise by at most the second value.
_MIN_AGREEMENT = 0.8
_MAX_SQUARED_CORRELATION = 0.002
#: Among numbers alone, an estimate above this multiple of the other one means a curved border.
_MAX_ERROR_RATIO = 4
#: It is fitted only if some border has at least this error rate. Lower ones need no precision.
_MIN_REFINED_ERROR_RATE = 0.002

#: Two disjoint lists of groups.
type Border = tuple[list[int], list[int]]


class Task(NamedTuple):
    """A scorer to calibrate. Its groups are its clusters in ascending order, numbered from 0."""

    scorer: Scorer
    #: The rows of the sample that it labels.
    rows: Ints
    #: Each gives one slope to all pairs of groups across it. By default each pair is a border.
    borders: Sequence[Border] = ()


def calibrate_scorers(sample: Sample, tasks: Sequence[Task]) -> list[Scorer]:
    """Return each scorer with a `Calibration`. One EM loop serves the borders of all of them."""
    tasks = [task._replace(borders=task.borders or _list_pairs(task.scorer)) for task in tasks]
    points = sample.points[:, :_DIMENSIONS].astype(np.float64)
    all_scores = [
        scorer.compute_group_scores(sample.features[rows].T, _get_groups(scorer))
        for scorer, rows, _ in tasks
    ]
    margins, positions, weights = np.hstack(
        [
            _summarise_borders(scores, points[task.rows], task.borders)
            for task, scores in zip(tasks, all_scores, strict=True)
        ]
    )
    error_rates = _estimate_error_rates(np.vstack([margins, positions]), np.tile(weights, (2, 1)))
    error_rates = error_rates.reshape(2, len(margins)).min(axis=0)
    ends = np.cumsum([len(task.borders) for task in tasks])
    for task, scores, rates in zip(tasks, all_scores, np.split(error_rates, ends), strict=False):
        if len(task.rows) == sample.row_count and (rates > _MIN_REFINED_ERROR_RATE).any():
            refined = _estimate_naive_bayes_errors(sample, scores.argmax(axis=0), task.borders)
            limits = np.inf if sample.category_count else _MAX_ERROR_RATIO * rates
            np.copyto(rates, refined, where=refined < limits)  # a view of error_rates
    slopes = np.split(_match_slopes(margins, weights, error_rates), ends[:-1])
    return [_attach_slopes(sample, *pair) for pair in zip(tasks, slopes, strict=True)]


def _get_groups(scorer: Scorer) -> Ints:
    return np.unique_inverse(scorer.clusters).inverse_indices


def _list_pairs(scorer: Scorer) -> list[Border]:
    return [([a], [b]) for a, b in combinations(range(_get_groups(scorer).max() + 1), 2)]


def _attach_slopes(sample: Sample, task: Task, border_slopes: Floats) -> Scorer:
    """Return the task's scorer with those slopes, and with its nested scorer calibrated too."""
    scorer, rows, borders = task
    groups = _get_groups(scorer)
    slopes = np.zeros((groups.max() + 1,) * 2)
    for (first, second), slope in zip(borders, border_slopes, strict=True):
        slopes[np.ix_(first, second)] = float(f"{slope:.3g}")
    if nested := scorer.complete_row_scorer:
        is_complete = ~np.isnan(sample.features[rows]).any(axis=1)
        nested_rows = rows[is_complete] if is_complete.mean() >= 0.5 else rows
        (nested,) = calibrate_scorers(sample, [Task(nested, nested_rows, borders)])
    calibration = Calibration(groups, slopes + slopes.T)
    return replace(scorer, calibration=calibration, complete_row_scorer=nested)


def _summarise_borders(scores: Floats, points: Floats, borders: Sequence[Border]) -> Floats:
    """Return the quantiles of the margins, those of the discriminant, and their weights.

    Each has a row for each border: the first side's quantiles, and then the second's.
    """
    best_groups = scores.argmax(axis=0)
    group_rows = [np.flatnonzero(best_groups == group) for group in range(len(scores))]
    summary = np.zeros((3, len(borders), 2, len(_QUANTILES)))
    summary[2] = 1 / (2 * len(_QUANTILES))
    for index, (first, second) in enumerate(borders):
        sides = [np.concatenate([group_rows[group] for group in side]) for side in (first, second)]
        if not all(map(len, sides)):
            continue
        axis = _fit_discriminant(points[sides[0]], points[sides[1]])
        margins = scores[first].max(axis=0) - scores[second].max(axis=0)
        for side, rows in enumerate(sides):
            ranks = (_QUANTILES * len(rows)).astype(np.intp)
            summary[:2, index, side] = np.sort([margins[rows], points[rows] @ axis])[:, ranks]
            summary[2, index, side] = len(rows) / sum(map(len, sides)) / len(_QUANTILES)
    return summary.reshape(3, len(borders), 2 * len(_QUANTILES))


def _fit_discriminant(first: Floats, second: Floats) -> Floats:
    """Return Fisher's direction, shrunk toward the difference of the means if rows are few."""
    first_mean, second_mean = first.mean(axis=0), second.mean(axis=0)
    residuals = np.vstack([first - first_mean, second - second_mean])
    ridge = np.square(residuals).sum() / len(residuals) + 1e-9
    scatter = residuals.T @ residuals + ridge * np.eye(len(first_mean))
    direction: Floats = np.linalg.solve(scatter, first_mean - second_mean)
    return direction


def _compute_stds(values: Floats, weights: Floats) -> Floats:
    centred = values - np.vecdot(values, weights)[:, None]
    stds: Floats = np.sqrt(np.vecdot(centred * centred, weights)) + 1e-9
    return stds


def _estimate_error_rates(values: Floats, weights: Floats) -> Floats:
    """Fit two Gaussians to each border by EM, and return the mass that is on the wrong side."""
    values = values / _compute_stds(values, weights)[:, None]
    sides = np.repeat(np.eye(2), len(_QUANTILES), axis=1)[:, None]
    masses = sides * weights  # components × borders × quantiles
    error_rates, active = np.zeros(len(values)), np.arange(len(values))
    for _ in range(_EM_ITERATIONS):
        shares = masses.sum(axis=2) + 1e-12
        squares = (values - (np.vecdot(masses, values) / shares)[..., None]) ** 2
        scatters = np.vecdot(masses, squares)
        variances = (1 - _POOLED_WEIGHT) * scatters / shares + _POOLED_WEIGHT * scatters.sum(axis=0)
        variances = variances[..., None] + 1e-6
        log_densities = np.log(shares[..., None]) - (squares / variances + np.log(variances)) / 2
        contrasts = np.tanh((log_densities[0] - log_densities[1]) / 2)
        masses = np.stack([1 + contrasts, 1 - contrasts]) * (weights / 2)
        error_rates[active] = (masses * (1 - sides)).sum(axis=(0, 2))
        # Most borders among many clusters have no overlap, and need one iteration.
        if not (has_overlap := error_rates[active] > _MIN_ERROR_RATE).any():
            break
        active, values, weights = active[has_overlap], values[has_overlap], weights[has_overlap]
        masses = masses[:, has_overlap]
    return error_rates + _MIN_ERROR_RATE


def _estimate_naive_bayes_errors(sample: Sample, groups: Ints, borders: Sequence[Border]) -> Floats:
    """Return each border's error rate under a naive Bayes mixture, or inf if that fits badly."""
    error_rates = np.full(len(borders), np.inf)
    sides = [side for border in borders for side in border]
    # Slices of a cluster are not components of a mixture.
    if sample.number_features is None or max(map(len, sides)) > 1:
        return error_rates
    model, indicators = sample.naive_bayes, build_indicators(groups, max(map(max, sides)) + 1)
    memberships = (indicators + 1e-9).astype(np.float32)
    for _ in range(_EM_ITERATIONS):
        sums = (memberships @ model.statistics.T).astype(np.float64)
        coefficients = model.estimate(sums)
        coefficients[:, 0] += np.log(sums[:, 0])
        log_densities = coefficients.astype(np.float32) @ model.statistics
        log_densities -= log_densities.max(axis=0)
        memberships = np.exp(np.maximum(log_densities, -30, out=log_densities))
        memberships /= memberships.sum(axis=0)
    agreement = (memberships.argmax(axis=0) == groups).mean()
    if agreement < _MIN_AGREEMENT or not _has_independent_variables(sample, memberships):
        return error_rates
    # For each pair of groups, the rows of the first that are expected to belong to the second.
    own = memberships[groups, np.arange(len(groups))]
    errors, sizes = indicators @ (memberships / (memberships + own)).T, indicators.sum(axis=1)
    first, second = np.array(borders).reshape(-1, 2).T
    rates: Floats = (errors + errors.T)[first, second] / np.maximum(sizes[first] + sizes[second], 1)
    return rates + _MIN_ERROR_RATE


def _has_independent_variables(sample: Sample, memberships: Floats) -> bool:
    """Test the correlations within the clusters that ``memberships`` (clusters × rows) gives."""
    model, number_count = sample.naive_bayes, sample.numbers.shape[1]
    # The numbers and the levels, without the constant and the squares.
    indices = np.r_[:number_count, 2 * number_count : len(model.statistic_variables)]
    values, variables = (
        model.statistics[1 + indices].T.astype(np.float64),
        model.statistic_variables[indices],
    )
    sums, sizes = memberships @ values, memberships.sum(axis=1, dtype=np.float64)
    scatter = values.T @ values - sums.T / sizes @ sums
    variances = np.maximum(scatter.diagonal(), 1e-6)
    squares = (scatter**2 / np.outer(variances, variances))[variables[:, None] != variables]
    return bool(squares.sum() <= len(squares) * (2 / sample.row_count + _MAX_SQUARED_CORRELATION))


def _match_slopes(margins: Floats, weights: Floats, error_rates: Floats) -> Floats:
    """Return each border's log-odds per unit of margin, at which it predicts its error rate."""
    stds = _compute_stds(margins, weights)
    distances = np.abs(margins) / stds[:, None]
    low, high = (np.full(len(margins), bound) for bound in _SLOPE_BOUNDS)
    for _ in range(_BISECTION_STEPS):  # the predicted rate falls as the slope rises
        middle = np.sqrt(low * high)
        odds = np.exp(-middle[:, None] * distances)
        is_too_low = np.vecdot(odds / (1 + odds), weights) > error_rates
        low, high = np.where(is_too_low, middle, low), np.where(is_too_low, high, middle)
    slopes: Floats = np.sqrt(low * high) / stds
    return slopes
