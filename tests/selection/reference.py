"""Slow reference implementations of the formulas that several methods share."""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import zscore


def compute_heat_weights(values, n_neighbors=5):
    """Return the dense, symmetric nearest-neighbour graph with heat-kernel weights."""
    condensed = pdist(zscore(values))
    distances, bandwidth = squareform(condensed), condensed.mean()
    weights = np.zeros_like(distances)
    for i, row in enumerate(distances):
        for j in np.argsort(row)[1 : n_neighbors + 1]:
            weights[i, j] = weights[j, i] = np.exp(-(row[j] ** 2) / (2 * bandwidth**2))
    return weights


def compute_normalised_laplacian(weights):
    degrees = weights.sum(axis=1)
    return (np.diag(degrees) - weights) / np.sqrt(np.outer(degrees, degrees))


def fit_lars(design, target, step_count):
    """Least-angle regression: Efron et al. (2004), equations 2.4 to 2.13."""
    coefficients = np.zeros(design.shape[1])
    active = [np.abs(design.T @ target).argmax()]
    for _ in range(step_count):
        products = design.T @ (target - design @ coefficients)
        max_product = np.abs(products[active]).max()
        gram = design[:, active].T @ design[:, active]
        direction = np.linalg.solve(gram, np.sign(products[active]))
        slope = design.T @ design[:, active] @ direction
        breakpoints = [
            ((max_product - sign * products[j]) / (1 - sign * slope[j]), j)
            for j in set(range(design.shape[1])) - set(active)
            for sign in (1, -1)
        ]
        positive = [(step, j) for step, j in breakpoints if step > 0]
        step, next_column = min([(max_product, -1), *positive])
        coefficients[active] += step * direction
        active.append(next_column)
    return coefficients
