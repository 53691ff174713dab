"""Fit a `RankingModel` by gradient descent on the cross-entropy of its softmax."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.ranking.pools import Pool
from benchmarks.ranking.tables import SIMULATED_SUITE
from colsift.clustering.ranking import RankingModel
from colsift.utils.arrays import Floats

#: The simulated tables weigh this much of all labelled ones together.
_SIMULATED_WEIGHT = 1.2
#: The ridge penalties on the weights of standardised inputs, in each part of the model.
_LINEAR_RIDGE = 0.02
_NETWORK_RIDGE = 0.01
_HIDDEN_UNIT_COUNT = 32
#: The standard deviation of the network's initial weights.
_INITIAL_SCALE = 0.1
#: The standard deviation given to each context property. Less makes its slopes costlier.
_CONTEXT_SCALE = 0.7
#: The target distribution is the softmax of the candidates' AMI at this temperature.
_TARGET_TEMPERATURE = 0.015
#: The AMI hardly falls for one spurious cluster of a few rows, so a wrong count costs this much.
_WRONG_COUNT_COST = 0.02
#: Free weights exploit correlations among descriptors, and then reward a bad cut on an unusual
#: table. So in these groups a weight keeps its sign, which is negative for the listed names.
_SIGNED_GROUPS = ("dips", "graph")
_LOWER_IS_BETTER = (
    "mean dip",
    "shallowest dip",
    "neighbour loss",
    "worst conductance",
    "strongest link",
    "mean strongest link",
    "border share",
)
#: A signed weight is softplus(sharpness · activation) / sharpness.
_SHARPNESS = 8
_STEP_COUNT = 100
_LEARNING_RATE = 0.07
_SIGNIFICANT_DIGITS = 4


class _Parameters(NamedTuple):
    """The weights on standardised inputs. Each context starts with the constant 1."""

    #: Descriptors × context.
    coefficients: Floats
    #: (Descriptors + context) × hidden units.
    hidden_weights: Floats
    output_weights: Floats


def fit_model(pools: Sequence[Pool]) -> RankingModel:
    names = sorted({name for pool in pools for name in pool.description.descriptors})
    descriptors = np.vstack([_centre_descriptors(pool, names) for pool in pools])
    descriptor_scales = descriptors.std(axis=0) + 1e-9
    context_names = list(pools[0].description.context)
    contexts = np.array([list(pool.description.context.values()) for pool in pools])
    context_means, context_scales = contexts.mean(axis=0), contexts.std(axis=0) + 1e-9
    standardised = np.column_stack(
        [np.ones(len(pools)), (contexts - context_means) / context_scales]
    )
    signs = np.array(list(map(_get_sign, names)))
    loss = _CrossEntropy(pools, descriptors / descriptor_scales, standardised, signs)
    rng, input_count = np.random.default_rng(0), len(names) + standardised.shape[1]
    start = _Parameters(
        np.zeros((len(names), standardised.shape[1])),
        rng.normal(0, _INITIAL_SCALE, (input_count, _HIDDEN_UNIT_COUNT)),
        rng.normal(0, _INITIAL_SCALE, _HIDDEN_UNIT_COUNT),
    )
    coefficients, hidden_weights, output_weights = _run_adam(loss.compute_gradients, start)

    # Undo both standardisations, so that the model applies to the raw values.
    coefficients *= np.where(signs, _SHARPNESS, 1 / descriptor_scales)[:, None]
    coefficients[:, 1:] *= _CONTEXT_SCALE / context_scales
    coefficients[:, 0] -= coefficients[:, 1:] @ context_means
    factors = _round([signs / descriptor_scales / _SHARPNESS])[0]
    hidden_weights /= np.concatenate([descriptor_scales, [1], context_scales])[:, None]
    by_descriptor, (biases, *by_context) = np.split(hidden_weights, [len(names)])
    ranges = np.column_stack([contexts.min(axis=0), contexts.max(axis=0)])
    return RankingModel(
        coefficients=dict(zip(names, _round(coefficients), strict=True)),
        factors={name: factor for name, factor in zip(names, factors, strict=True) if factor},
        context_ranges=dict(zip(context_names, _round(ranges), strict=True)),
        hidden_weights=dict(
            zip(names + context_names, _round([*by_descriptor, *by_context]), strict=True)
        ),
        hidden_biases=_round([biases - context_means @ by_context])[0],
        output_weights=_round([output_weights])[0],
    )


def _get_sign(descriptor: str) -> int:
    """Return 1 if more of the descriptor is better, -1 if less is, and 0 if either may be."""
    group, name = descriptor.split(": ")
    return 0 if group not in _SIGNED_GROUPS else -1 if name in _LOWER_IS_BETTER else 1


def _centre_descriptors(pool: Pool, names: list[str]) -> Floats:
    zeros = np.zeros(len(pool.scores))
    values = np.column_stack([pool.description.descriptors.get(name, zeros) for name in names])
    return values - values.mean(axis=0)


def _round(matrix: Floats) -> list[list[float]]:
    return [
        [float(f"{value:.{_SIGNIFICANT_DIGITS}g}") for value in row] for row in np.round(matrix, 6)
    ]


def _weigh_pools(pools: Sequence[Pool]) -> Floats:
    """Give each suite a total weight that grows with the root of its table count."""
    suite_sizes = Counter(pool.suite for pool in pools)
    weights = np.array([suite_sizes[pool.suite] ** -0.5 for pool in pools])
    is_simulated = np.array([pool.suite == SIMULATED_SUITE for pool in pools])
    if is_simulated.any() and not is_simulated.all():
        ratio = weights[~is_simulated].sum() / weights[is_simulated].sum()
        weights[is_simulated] *= _SIMULATED_WEIGHT * ratio
    return weights / weights.sum()


class _CrossEntropy:
    """The penalised loss over all pools, whose candidates are the rows of ``descriptors``."""

    def __init__(
        self, pools: Sequence[Pool], descriptors: Floats, contexts: Floats, signs: Floats
    ) -> None:
        sizes = [len(pool.scores) for pool in pools]
        self._starts = np.cumsum(sizes) - sizes
        self._pool_indices = np.repeat(np.arange(len(pools)), sizes)
        self._weights = _weigh_pools(pools)[self._pool_indices]
        self._descriptors, self._signs = descriptors, signs
        self._contexts = np.column_stack([contexts[:, 0], _CONTEXT_SCALE * contexts[:, 1:]])
        self._inputs = np.hstack([descriptors, contexts[self._pool_indices]], dtype=np.float32)
        scores = [
            pool.scores - _WRONG_COUNT_COST * (pool.cluster_counts != pool.class_count)
            for pool in pools
        ]
        self._targets = self._compute_softmax(np.concatenate(scores) / _TARGET_TEMPERATURE)

    def compute_gradients(self, parameters: _Parameters) -> _Parameters:
        coefficients, hidden_weights, output_weights = parameters
        signs, activations = self._signs, self._contexts @ coefficients.T
        softplus = np.logaddexp(0, _SHARPNESS * activations)
        weights = np.where(signs, signs * softplus / _SHARPNESS, activations)
        hidden = np.maximum(self._inputs @ hidden_weights.astype(np.float32), 0)
        scores = np.vecdot(self._descriptors, weights[self._pool_indices]) + hidden @ output_weights

        by_score = self._weights * (self._compute_softmax(scores) - self._targets)
        bounds = np.append(self._starts, len(scores))
        by_weight = sparse.csr_array((by_score, np.arange(len(scores)), bounds)) @ self._descriptors
        # The derivative of the softplus is the logistic function.
        by_activation = by_weight * np.where(signs, -signs * np.expm1(-softplus), 1)
        by_hidden_unit = (hidden > 0) * by_score[:, None].astype(np.float32)
        return _Parameters(
            by_activation.T @ self._contexts + _LINEAR_RIDGE * coefficients,
            self._inputs.T @ by_hidden_unit * output_weights + _NETWORK_RIDGE * hidden_weights,
            by_score @ hidden + _NETWORK_RIDGE * output_weights,
        )

    def _compute_softmax(self, scores: Floats) -> Floats:
        """Normalise within each pool."""
        peaks = np.maximum.reduceat(scores, self._starts)[self._pool_indices]
        exponentials = np.exp(scores - peaks)
        return exponentials / np.add.reduceat(exponentials, self._starts)[self._pool_indices]


def _run_adam(
    compute_gradients: Callable[[_Parameters], _Parameters], parameters: _Parameters
) -> _Parameters:
    """Minimise in place by Adam (Kingma and Ba 2015), with a falling learning rate."""
    moments = [np.zeros((2, *array.shape)) for array in parameters]
    for step in range(1, _STEP_COUNT + 1):
        gradients = compute_gradients(parameters)
        for array, gradient, (mean, variance) in zip(parameters, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            variance += 0.01 * (gradient**2 - variance)
            direction = mean / (1 - 0.9**step) / (np.sqrt(variance / (1 - 0.99**step)) + 1e-7)
            array -= _LEARNING_RATE * (1.05 - step / _STEP_COUNT) * direction
    return parameters
