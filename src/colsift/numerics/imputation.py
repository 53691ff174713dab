"""Stochastic imputation. Imputing the mean would create a spurious cluster at the mean."""

import numpy as np

from colsift.numerics.neighbours import DISTANCE_BLOCK_CELLS, find_smallest_per_row
from colsift.utils.arrays import Floats, Mask, split_range

#: Maximum nearest rows that a missing value is drawn from. If all lack it, it gets the mean.
_MAX_DONOR_COUNT = 10
#: Maximum latent dimensions of the probabilistic PCA.
_MAX_FACTOR_COUNT = 8
#: Lower bound on the residual variance, which pairwise-complete covariances can underestimate.
_MIN_NOISE_VARIANCE = 0.1


def impute_by_sampling(features: Floats, missing: Mask, rng: np.random.Generator) -> Floats:
    """Draw each missing value given its row, under probabilistic PCA (Tipping and Bishop 1999).

    ``features`` is a centred features × rows array, with variances near 1.
    """
    if not missing.any():
        return features
    feature_count, row_count = missing.shape
    present = (~missing).astype(np.float32)
    observed = np.where(missing, 0, features)
    eigenvalues, axes = np.linalg.eigh(observed @ observed.T / np.maximum(present @ present.T, 10))
    rank = min(_MAX_FACTOR_COUNT, feature_count // 2)
    noise = max(eigenvalues[: feature_count - rank].mean(), _MIN_NOISE_VARIANCE)
    loadings = (axes * np.sqrt(np.maximum(eigenvalues - noise, 0)))[:, feature_count - rank :]
    outer = (loadings[:, :, None] * loadings[:, None]).reshape(feature_count, -1)
    precision = (present.T @ outer).reshape(row_count, rank, rank) / noise + np.eye(rank)
    # Adding noise to the observations and to the prior mean turns the solve into a posterior draw.
    perturbed = present * (observed + np.sqrt(noise) * rng.standard_normal(observed.shape))
    right_side = perturbed.T @ loadings / noise + rng.standard_normal((row_count, rank))
    factors = np.linalg.solve(precision, right_side[..., None])[..., 0]
    draws = loadings @ factors.T + np.sqrt(noise) * rng.standard_normal(observed.shape)
    return np.where(missing, draws, features).astype(features.dtype)


def impute_from_neighbours(features: Floats, missing: Mask, rng: np.random.Generator) -> Floats:
    """Copy each missing value from a random one of the nearest rows (hot-deck imputation).

    A mean, or a draw from a single Gaussian, would put the row between the clusters.
    """
    observed = np.where(missing, 0, features).astype(np.float32)
    # In the first pass a donor's missing value adds its variance, 1, to the squared distance. That
    # favours a few complete donors, so a second pass measures distances to the imputed rows.
    estimates = _impute_hot_deck(observed, missing, observed, observed * observed + missing, rng)
    return _impute_hot_deck(observed, missing, estimates, estimates * estimates, rng)


def _impute_hot_deck(
    observed: Floats, missing: Mask, means: Floats, squares: Floats, rng: np.random.Generator
) -> Floats:
    """Run one pass. ``means`` and ``squares`` are E[x] and E[x²] of every cell of the donors."""
    imputed, donor_terms = observed.copy(), np.vstack([squares, -2 * means])
    incomplete_rows, row_count = np.flatnonzero(missing.any(axis=0)), missing.shape[1]
    donor_count = int(np.clip(row_count // _MAX_DONOR_COUNT, 2, _MAX_DONOR_COUNT))
    for block in split_range(len(incomplete_rows), DISTANCE_BLOCK_CELLS // row_count):
        rows = incomplete_rows[block]
        distances = np.vstack([~missing[:, rows], observed[:, rows]]).T @ donor_terms
        donors = find_smallest_per_row(distances, donor_count).rows
        feature, index = np.nonzero(missing[:, rows])
        draws = rng.random((len(index), donor_count)) * ~missing[feature[:, None], donors[index]]
        imputed[feature, rows[index]] = observed[feature, donors[index, draws.argmax(axis=1)]]
    return imputed
