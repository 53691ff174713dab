"""Choose the few variables from which a small model best reproduces given labels."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from colsift.clustering.sample import Sample
from colsift.clustering.scorer import Scorer
from colsift.clustering.scorer_fitting import fit_scorer
from colsift.inspection.holdout import choose_held_out_rows
from colsift.preprocessing.dataset import Dataset
from colsift.utils.arrays import Floats, Ints, split_range
from colsift.utils.threads import run_deterministically

#: At each step, a model is fitted for this many candidates: those with the best score test.
_SHORTLIST_SIZE = 4
#: The search uses at most this many training rows. The final model uses all of them.
_MAX_SEARCH_ROWS = 2000
#: The search considers this many candidates: those that separate each cluster best on their own.
_MAX_CANDIDATES = 300
#: The strength of the logistic regression's ridge penalty.
_PENALTY = 0.3
_SEARCH_ITERATIONS, _FINAL_ITERATIONS = 60, 300
#: Squares are scaled by this factor, which makes their coefficients shrink more.
_SQUARE_SCALE = 0.25
#: A prototype model replaces the regression only if it agrees on this share more rows.
_MIN_GAIN = 0.01
_DECIMALS = 6


class Candidate(NamedTuple):
    """Variables that are chosen together, since they come from the same columns."""

    variables: Ints
    column_count: int


class Reduction(NamedTuple):
    #: The indices of the chosen candidates, in the order picked.
    order: list[int]
    #: Their ascending variables, which `scorer` takes.
    variables: Ints
    scorer: Scorer
    #: The weighted share of the held-out rows that get their given label, and those rows' count.
    agreement: float
    held_out_count: int


def reduce_variables(
    dataset: Dataset,
    candidates: Sequence[Candidate],
    labels: Ints,
    weights: Floats,
    max_column_count: int,
) -> Reduction:
    """Search and fit on two thirds of the labelled rows, and measure the agreement on the rest.

    ``labels`` and ``weights`` follow the rows of ``dataset``. Some candidate must have at most
    ``max_column_count`` columns, and two labels must have three rows each.
    """
    is_held_out = choose_held_out_rows(labels) & (labels >= 0)
    training = np.flatnonzero(~is_held_out & (labels >= 0))
    # Each cluster's first row is included, so that the search knows every label.
    first_rows = np.unique(labels[training], return_index=True)[1]
    rows = np.union1d(training[:_MAX_SEARCH_ROWS], training[first_rows])
    designs = {
        index: _build_design(dataset.encode(candidates[index].variables)[:, rows])
        for index in _screen_candidates(dataset, candidates, labels, training, max_column_count)
    }
    costs = [candidate.column_count for candidate in candidates]
    order = _ForwardSearch(designs, costs, labels[rows], weights[rows]).run(max_column_count)
    variables = np.sort(np.concatenate([candidates[index].variables for index in order]))
    features = dataset.encode(variables).astype(np.float64)

    def fit_regression(rows: Ints) -> Scorer:
        return _fit_scorer(features[:, rows], labels[rows], weights[rows])

    def fit_prototypes(rows: Ints) -> Scorer:
        sample = Sample.from_dataset(dataset, variables, rows)
        present, consecutive = np.unique_inverse(labels[sample.rows])
        return fit_scorer(sample, consecutive).renumber(present)

    def measure_agreement(scorer: Scorer, rows: Ints) -> float:
        has_cells = ~np.isnan(features[:, rows]).all(axis=0)
        is_equal = has_cells & (scorer(features[:, rows]) == labels[rows])
        return float(weights[rows] @ is_equal / max(weights[rows].sum(), np.finfo(float).tiny))

    # The regression's borders are quadratic. Curved clusters need prototypes.
    is_validation = choose_held_out_rows(labels[training], seed=1)
    inner, validation = training[~is_validation], training[is_validation]
    fit, agreement = fit_regression, measure_agreement(fit_regression(inner), validation)
    if (
        len(validation)
        and agreement + _MIN_GAIN < 1
        and measure_agreement(fit_prototypes(inner), validation) > agreement + _MIN_GAIN
    ):
        fit = fit_prototypes
    scorer, held_out = fit(training), np.flatnonzero(is_held_out)
    return Reduction(order, variables, scorer, measure_agreement(scorer, held_out), len(held_out))


def _screen_candidates(
    dataset: Dataset, candidates: Sequence[Candidate], labels: Ints, rows: Ints, max_cost: int
) -> list[int]:
    """Return the affordable candidates, or in a wide table the best ones for each cluster."""
    indices = [index for index, item in enumerate(candidates) if item.column_count <= max_cost]
    if len(indices) <= _MAX_CANDIDATES:
        return indices
    indicators = (labels[rows, None] == np.unique(labels[rows])).astype(np.float32)
    indicators -= indicators.mean(axis=0)
    strengths = np.zeros((dataset.n_variables, indicators.shape[1]))
    for block in split_range(dataset.n_features, 256):
        features = np.arange(dataset.n_features)[block]
        covariances = dataset.get_z_scores(features)[:, rows] @ indicators
        np.add.at(strengths, dataset.feature_variables[features], covariances**2)
    by_candidate = np.array([strengths[candidates[i].variables].sum(axis=0) for i in indices])
    best_ranks = (-by_candidate).argsort(axis=0).argsort(axis=0).min(axis=1)
    return [indices[position] for position in best_ranks.argsort(kind="stable")[:_MAX_CANDIDATES]]


def _build_design(features: Floats) -> Floats:
    """From features × rows, return rows × the three terms of a `Scorer`, less the useless ones."""
    return _build_terms(features)[_find_useful_terms(features)].T


def _build_terms(features: Floats) -> Floats:
    """Stack each feature's value, its square, and -1 where it is missing."""
    values = np.nan_to_num(features).astype(np.float64)
    return np.vstack([values, _SQUARE_SCALE * values**2, -1.0 * np.isnan(features)])


def _find_useful_terms(features: Floats) -> Ints:
    """Omit the square of a feature with two values, and the indicator of a complete one."""
    value_counts = np.array([len(np.unique(row[~np.isnan(row)])) for row in features])
    masks = np.ones(len(features), bool), value_counts > 2, np.isnan(features).any(axis=1)
    return np.flatnonzero(np.concatenate(masks))


def _fit_logistic(
    design: Floats, labels: Ints, weights: Floats, iteration_count: int
) -> tuple[Floats, Floats]:
    """Return the coefficients (classes × terms) and the intercepts of a softmax regression."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(alpha=_PENALTY, max_iter=iteration_count)
    # The import may have loaded SciPy's BLAS, whose threads slow small products down many times.
    with (
        run_deterministically(),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        model.fit(design, labels, sample_weight=weights / weights.mean())
    if len(model.classes_) > 2:
        return model.coef_, model.intercept_
    return np.outer([-0.5, 0.5], model.coef_), model.intercept_ * [-0.5, 0.5]


def _fit_scorer(features: Floats, labels: Ints, weights: Floats) -> Scorer:
    terms = _find_useful_terms(features)
    fitted, intercepts = _fit_logistic(_build_design(features), labels, weights, _FINAL_ITERATIONS)
    coefficients = np.zeros((len(intercepts), 3 * len(features)))
    coefficients[:, terms] = fitted
    linear, quadratic, constant = np.split(coefficients, 3, axis=1)
    # A scorer adds `constant` for a present cell; the regression subtracts it for a missing one.
    arrays = intercepts - constant.sum(axis=1), linear, constant, _SQUARE_SCALE * quadratic
    priors, linear, constant, quadratic = (array.round(_DECIMALS) for array in arrays)
    return Scorer(np.unique(labels), priors, linear, constant, quadratic)


class _ForwardSearch:
    """Forward selection by log-loss, followed by one pass that reconsiders each choice."""

    def __init__(
        self, designs: dict[int, Floats], costs: Sequence[int], labels: Ints, weights: Floats
    ) -> None:
        self.designs, self.costs, self.labels = designs, costs, labels
        self.weights = weights / weights.mean()
        self.indicators = 1.0 * (labels[:, None] == np.unique(labels))
        self._fits: dict[frozenset[int], tuple[float, Floats]] = {}

    def run(self, max_cost: int) -> list[int]:
        order: list[int] = []
        while (best := self._find_addition(order, max_cost)) is not None:
            order.append(best)
        for position in range(len(order) - 1):
            retained = order[:position] + order[position + 1 :]
            best = self._find_addition(retained, max_cost)
            if best is not None and self._fit([*retained, best])[0] < self._fit(order)[0]:
                order[position] = best
        return order

    def _find_addition(self, chosen: list[int], max_cost: int) -> int | None:
        budget = max_cost - sum(self.costs[index] for index in chosen)
        remaining = [i for i in self.designs if i not in chosen and self.costs[i] <= budget]
        if len(remaining) > _SHORTLIST_SIZE:
            statistics = self._compute_score_tests(chosen, remaining)
            remaining = [remaining[i] for i in np.argsort(-statistics)[:_SHORTLIST_SIZE]]
        return min(remaining, key=lambda index: self._fit([*chosen, index])[0], default=None)

    def _stack_designs(self, chosen: Sequence[int]) -> Floats:
        return np.hstack([np.empty((len(self.labels), 0)), *(self.designs[i] for i in chosen)])

    def _fit(self, chosen: list[int]) -> tuple[float, Floats]:
        """Return the log-loss plus half the parameter count, and the probabilities."""
        from scipy.special import log_softmax

        if (key := frozenset(chosen)) not in self._fits:
            design = self._stack_designs(sorted(chosen))
            scores = np.log(self.indicators.mean(axis=0)) + np.zeros_like(self.indicators)
            if chosen:
                coefficients, intercepts = _fit_logistic(
                    design, self.labels, self.weights, _SEARCH_ITERATIONS
                )
                scores = design @ coefficients.T + intercepts
            logarithms = log_softmax(scores, axis=1)
            loss = -self.weights @ np.vecdot(logarithms, self.indicators)
            parameter_count = design.shape[1] * (self.indicators.shape[1] - 1)
            self._fits[key] = float(loss + parameter_count / 2), np.exp(logarithms)
        return self._fits[key]

    def _compute_score_tests(self, chosen: list[int], remaining: list[int]) -> Floats:
        """Return how much of the model's residuals each candidate explains beyond ``chosen``."""
        probabilities = self._fit(chosen)[1]
        # Rows that the model already labels with certainty carry no information.
        scales = np.sqrt(self.weights * (1 - np.vecdot(probabilities, probabilities)) + 1e-6)[
            :, None
        ]
        residuals = self.weights[:, None] * (self.indicators - probabilities) / scales
        basis = np.linalg.qr(np.hstack([scales, scales * self._stack_designs(chosen)])).Q
        statistics = []
        for index in remaining:
            terms = scales * self.designs[index]
            terms -= basis @ (basis.T @ terms)
            gradient = terms.T @ residuals
            information = terms.T @ terms + np.eye(terms.shape[1]) * _PENALTY
            statistics.append(np.vdot(gradient, np.linalg.solve(information, gradient)))
        return np.array(statistics)
