"""A likelihood-ratio test of two overlapping normal groups against one unimodal population.

It needs no significant dip in the density, and so has more power than the gap test. The values
are binned, and each hypothesis is a grid of distributions over the bins.
"""

from functools import cache

import numpy as np

from colsift.utils.arrays import Floats

#: In standard deviations. Two further bins take the tails.
_BIN_EDGES = np.linspace(-3.5, 3.5, 57)
#: The points at which the densities are evaluated.
_SUPPORT = np.linspace(-20, 20, 601)
#: Every distribution gives each bin at least this probability, so that outliers decide nothing.
_MIN_PROBABILITY = 1e-4


def measure_bimodality(values: Floats) -> float:
    """Return the log-likelihood ratio. It is positive if two groups fit ``values`` better."""
    z_scores = (values - values.mean()) / max(float(values.std()), 1e-12)
    counts = np.bincount(_BIN_EDGES.searchsorted(z_scores), minlength=len(_BIN_EDGES) + 1)
    bimodal, unimodal = _build_hypotheses()
    return float((bimodal @ counts).max() - (unimodal @ counts).max())


@cache
def _build_hypotheses() -> tuple[Floats, Floats]:
    """Return the log-probabilities of the bimodal and the unimodal distributions × bins."""
    from scipy.special import expit, ndtr

    # Two normal components with one variance. Up to a distance of 2 their mixture is unimodal.
    share, distance, x = np.ix_(np.linspace(0.15, 0.85, 21), np.geomspace(2.2, 12, 32), _SUPPORT)
    bimodal = (1 - share) * np.exp(-(x**2) / 2) + share * np.exp(-((x - distance) ** 2) / 2)
    # A plateau whose edges are a normal, logistic or power-law distribution function. The shapes
    # range from uniform to normal, and from symmetric to exponential and beyond.
    edges = ndtr, expit, lambda x: (1 + x / np.sqrt(2 + x**2)) ** 2
    edge_widths = np.geomspace(0.03, 4, 20)
    left, right, x = np.ix_(edge_widths, edge_widths, _SUPPORT)
    unimodal = np.array([edge((1 + x) / left) * edge((1 - x) / right) for edge in edges])
    return _standardise_and_bin(bimodal), _standardise_and_bin(unimodal)


def _standardise_and_bin(densities: Floats) -> Floats:
    """Convert densities on `_SUPPORT` to the log-probabilities of their z-scores' bins."""
    masses = densities.reshape(-1, len(_SUPPORT))
    masses /= masses.sum(axis=1, keepdims=True)
    means = masses @ _SUPPORT
    deviations = np.sqrt(masses @ _SUPPORT**2 - means**2)
    edges = means[:, None] + deviations[:, None] * _BIN_EDGES
    cumulative = masses.cumsum(axis=1) - masses / 2
    quantiles = [np.interp(x, _SUPPORT, y) for x, y in zip(edges, cumulative, strict=True)]
    return np.log(np.diff(quantiles, prepend=0, append=1) + _MIN_PROBABILITY)
