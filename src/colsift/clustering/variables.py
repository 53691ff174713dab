"""Which variables the clusters are sought on, and which of those it takes to reproduce them.

A selector drops columns that add little to the main clusters. Finer clusters, and clusters beneath
a strong factor, often need them. So the engine also sees the other relevant variables, and keeps
as few of them as reproduce the partition that it chose.
"""

import numpy as np

from colsift.clustering.sample import Sample
from colsift.numerics.kmeans import compute_centroids
from colsift.structure.analysis import StructureAnalysis
from colsift.utils.arrays import Floats, Ints

#: Among more than the second number of variables, an optional one has this weight in distances.
#: Among fewer it gains nothing, and the clusters would follow chance changes in the selection.
_OPTIONAL_WEIGHT = 0.6
_MAX_EQUALLY_WEIGHTED_VARIABLES = 100
#: A subset's mean recall of the clusters may be this much lower than that of all variables.
_MAX_ACCURACY_LOSS = 0.01
#: Each subset that is tried is larger than the one before by this factor.
_GROWTH_FACTOR = 1.25
#: Added to the within-cluster covariance, as a share of its mean variance.
_RIDGE = 0.01
#: Beyond this many features, the discriminant takes them to be uncorrelated.
_MAX_COVARIANCE_FEATURES = 500


def build_wide_sample(
    analysis: StructureAnalysis, required: Ints, optional: Ints, rows: Ints
) -> Sample:
    """Return those rows on the required and the optional variables."""
    dataset, variables = analysis.features.rescale_for_clustering(), np.union1d(required, optional)
    weights = np.ones(len(variables))
    # Counts are not standardised, so a weak column already weighs little.
    if len(variables) > _MAX_EQUALLY_WEIGHTED_VARIABLES and not dataset.is_high_dimensional:
        weights[np.isin(variables, optional)] = _OPTIONAL_WEIGHT
    return Sample.from_dataset(dataset, variables, rows, weights, analysis.has_structure)


def find_needed_variables(sample: Sample, labels: Ints, required: Ints, optional: Ints) -> Ints:
    """Return ``required`` and the fewest of ``optional`` on which a discriminant reproduces labels.

    ``sample`` has both sets of variables. The optional ones are tried in descending order of the
    spread of their cluster means.
    """
    all_variables = np.union1d(required, optional)
    required, optional = all_variables.searchsorted(required), all_variables.searchsorted(optional)
    features = sample.imputed - sample.imputed.mean(axis=0)
    means, sizes = compute_centroids(features, labels), np.bincount(labels)
    covariance = None
    if features.shape[1] <= _MAX_COVARIANCE_FEATURES:
        residuals = features - means[labels]
        covariance = (residuals.T @ residuals).astype(np.float64) / len(labels)
        covariance += (_RIDGE * covariance.diagonal().mean() + 1e-9) * np.eye(len(covariance))

    def compute_accuracy(variables: Ints) -> float:
        """Return the mean recall of the clusters, so that a small one counts in full."""
        is_used = np.isin(sample.feature_variables, variables)
        weights = means * is_used
        if covariance is not None:
            used_covariance = covariance[np.ix_(is_used, is_used)]
            weights[:, is_used] = np.linalg.solve(used_covariance, means[:, is_used].T).T
        predicted = (features @ weights.T - np.vecdot(weights, means) / 2).argmax(axis=1)
        return float((np.bincount(labels, predicted == labels) / sizes).mean())

    between: Floats = np.bincount(sample.feature_variables, np.square(means).sum(axis=0))
    between = between.astype(np.float32)  # rounding error then breaks no tie
    ordered = np.concatenate([required, optional[np.argsort(-between[optional], kind="stable")]])
    target, count = compute_accuracy(ordered) - _MAX_ACCURACY_LOSS, len(required)
    while count < len(ordered) and compute_accuracy(ordered[:count]) < target:
        count = max(int(count * _GROWTH_FACTOR), count + 1)
    return all_variables[np.sort(ordered[:count])]
