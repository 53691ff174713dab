"""Choose one candidate with a small fitted model. ``python -m benchmarks.ranking`` fits it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from colsift.clustering.candidates import Candidate
from colsift.clustering.descriptors import Description, describe_candidates
from colsift.clustering.sample import Sample
from colsift.utils.arrays import Floats, Ints

WEIGHTS_FILE_NAME = "ranking_weights.json"
#: NMI hardly falls when clusters are cut into many pieces, but people can't use those. So each
#: factor of e in a cluster count costs this much NMI, times the uncertainty about the best answer.
_LOG_COUNT_COST = 0.15
#: Beyond this many clusters, each factor of e costs the second value more.
_SEGMENT_COUNT = 5
_EXCESS_LOG_COUNT_COST = 0.2
#: NMI hardly falls for one spurious cluster of a few rows, so any wrong count costs this much.
_WRONG_COUNT_COST = 0.06


@dataclass(frozen=True)
class RankingModel:
    """A score is the sum of a linear term and of a network with one hidden layer.

    The linear term is a weighted sum of descriptors, with weights that depend on the table's
    context. The network adds what depends on several descriptors together.
    """

    #: By descriptor: the intercept of its activation, then a slope for each of `context_ranges`.
    #: A descriptor without an entry, such as that of a new family, has the weight 0.
    coefficients: Mapping[str, list[float]]
    #: By descriptor of separation: the factor on the softplus of its activation. Its weight
    #: then has the same sign on every table. Any other descriptor's weight is its activation.
    factors: Mapping[str, float]
    #: By property of the table: its least and greatest value in training. Others are clipped.
    context_ranges: Mapping[str, list[float]]
    #: By descriptor and by property of the table: its weight in each hidden unit.
    hidden_weights: Mapping[str, list[float]]
    hidden_biases: list[float]
    output_weights: list[float]

    def compute_probabilities(self, description: Description) -> Floats:
        """Return the softmax of the candidates' scores."""
        context = {
            name: min(max(description.context[name], low), high)
            for name, (low, high) in self.context_ranges.items()
        }
        descriptors = {
            name: values - values.mean()
            for name, values in description.descriptors.items()
            if name in self.coefficients
        }
        scores = self._compute_linear_term(descriptors, context)
        scores += self._evaluate_network(descriptors, context)
        exponentials = np.exp(scores - scores.max())
        probabilities: Floats = exponentials / exponentials.sum()
        return probabilities

    def _compute_linear_term(
        self, descriptors: Mapping[str, Floats], context: Mapping[str, float]
    ) -> Floats:
        weights = []
        for name in descriptors:
            weight = np.dot(self.coefficients[name], [1, *context.values()])
            is_signed = name in self.factors
            weights.append(self.factors[name] * np.logaddexp(0, weight) if is_signed else weight)
        scores: Floats = np.dot(weights, list(descriptors.values()))
        return scores

    def _evaluate_network(
        self, descriptors: Mapping[str, Floats], context: Mapping[str, float]
    ) -> Floats:
        activations = np.array(self.hidden_biases)
        inputs: dict[str, Floats | float] = {**descriptors, **context}
        for name, values in inputs.items():
            activations = activations + np.outer(values, self.hidden_weights[name])
        scores: Floats = np.maximum(activations, 0) @ self.output_weights
        return scores


@cache
def load_model(is_count_given: bool) -> RankingModel:
    records = json.loads((files("colsift.clustering") / WEIGHTS_FILE_NAME).read_bytes())
    return RankingModel(**records["given count" if is_count_given else "free count"])


class Ranking(NamedTuple):
    candidates: list[Candidate]
    #: The model's belief that each candidate is the best. They sum to 1.
    probabilities: Floats
    #: The NMI between every two candidates.
    agreements: Floats

    @property
    def utilities(self) -> Floats:
        counts = np.array([candidate.labels.max() + 1 for candidate in self.candidates])
        return compute_utilities(self.probabilities, self.agreements, counts)

    @property
    def best(self) -> Candidate:
        return self.candidates[self.utilities.argmax()]


def compute_utilities(probabilities: Floats, agreements: Floats, counts: Ints) -> Floats:
    """Return each candidate's expected NMI with the best one, less the costs of its count.

    Unlike the highest probability, the highest utility is a hedge against a wrong top score.
    """
    expected_nmi = agreements @ probabilities
    uncertainty = 1 - expected_nmi.max()
    wrong_count_risks = (counts[:, None] != counts) @ probabilities
    excess = np.maximum(counts / _SEGMENT_COUNT, 1)
    count_costs = _LOG_COUNT_COST * np.log(counts) + _EXCESS_LOG_COUNT_COST * np.log(excess)
    costs = _WRONG_COUNT_COST * wrong_count_risks + uncertainty * count_costs
    # In single precision, rounding error breaks no tie.
    utilities: Floats = (expected_nmi - costs).astype(np.float32)
    return utilities


def rank_candidates(sample: Sample, candidates: list[Candidate], is_count_given: bool) -> Ranking:
    description = describe_candidates(sample, candidates)
    probabilities = load_model(is_count_given).compute_probabilities(description)
    return Ranking(candidates, probabilities, description.agreements)
