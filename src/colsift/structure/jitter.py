"""Jitter the features, so that rounding, levels, point masses and missing cells cause no gap."""

import numpy as np

from colsift.numerics.imputation import impute_by_sampling
from colsift.numerics.ranks import RankedColumns
from colsift.preprocessing.dataset import Dataset, standardise
from colsift.utils.arrays import Floats, Ints

#: A value is a point mass, such as a floor or a default, if it holds more than this fraction of
#: the rows and more than this multiple of the row count of either adjacent value.
_MIN_POINT_MASS_FRACTION = 0.03
_MIN_POINT_MASS_RATIO = 3
#: Distance between jittered levels, in standard deviations. It leaves a negligible antimode.
_LEVEL_DISTANCE = 2.5


def jitter_and_impute(
    dataset: Dataset, variables: Ints, row_count: int, rng: np.random.Generator
) -> Floats:
    """Apply `jitter_ties`, then sample the missing cells from a model without clusters."""
    values = jitter_ties(dataset, variables, row_count, rng)
    return impute_by_sampling(np.nan_to_num(values), np.isnan(values), rng)


def jitter_ties(
    dataset: Dataset, variables: Ints, row_count: int, rng: np.random.Generator
) -> Floats:
    """Return the first rows, jittered, as features × rows. Missing cells and outliers are NaN."""
    feature_indices = dataset.get_feature_indices(variables)
    is_numeric = feature_indices < dataset.n_numbers
    missing = dataset.get_missing_mask(feature_indices)[:, :row_count]
    values = np.empty(missing.shape, dtype=np.float32)
    values[is_numeric] = jitter_numeric(dataset, feature_indices[is_numeric], row_count, rng)
    missing[is_numeric] = np.isnan(values[is_numeric])
    for variable in variables[variables >= dataset.n_numbers]:
        is_level = dataset.feature_variables[feature_indices] == variable
        values[is_level] = _jitter_category(dataset, variable, row_count, rng)
    values[missing] = np.nan
    if batches := dataset.batches:
        batches.subtract_offsets(values)
    return values


def jitter_numeric(
    dataset: Dataset, numeric: Ints, row_count: int, rng: np.random.Generator
) -> Floats:
    """Return the z-scores of the first ``row_count`` rows, with their ties spread."""
    values = dataset.get_raw_values(numeric)[:, :row_count]
    z_scores = dataset.scales.subset(numeric).compute_inlier_scores(values)
    if len(tied := np.flatnonzero(dataset.n_distinct[numeric] < dataset.n_rows)):
        z_scores[tied] = _spread_ties(z_scores[tied], rng)
    return z_scores


def _spread_ties(z_scores: Floats, rng: np.random.Generator) -> Floats:
    """Spread equal values uniformly, up to halfway to the adjacent distinct values."""
    ranked = RankedColumns(z_scores.T)
    values, (start, stop) = ranked.values, ranked.ties

    def get_adjacent(padded: np.ndarray) -> list[np.ndarray]:
        """Return the entries just before and just after each cell's run of ties."""
        return [np.take_along_axis(padded, indices, 1) for indices in (start, stop + 1)]

    padded_values = np.pad(values, ((0, 0), (1, 1)), constant_values=np.nan)
    below, above = (np.abs(values - adjacent) for adjacent in get_adjacent(padded_values))
    # The minimum and the maximum have one adjacent value, and are spread symmetrically.
    below, above = np.where(below > 0, below, above), np.where(above > 0, above, below)
    tie_counts, draws = stop - start, rng.random(values.shape)
    jittered = values + np.nan_to_num((tie_counts > 1) * (draws * (below + above) - below) / 2)

    adjacent_counts = np.maximum(*get_adjacent(np.pad(tie_counts, ((0, 0), (1, 1)))))
    min_count = max(_MIN_POINT_MASS_FRACTION * ranked.length, _MIN_POINT_MASS_RATIO)
    is_mass = (tie_counts > _MIN_POINT_MASS_RATIO * adjacent_counts) & (tie_counts > min_count)
    # A spread point mass is still a mode, so map such a column to logistic quantiles instead.
    if len(columns := np.flatnonzero(is_mass.any(axis=1))):
        quantiles = (start + draws * tie_counts) / ranked.valid_counts[:, None]
        quantiles = quantiles[columns].clip(1e-4, 1 - 1e-4)
        jittered[columns] = np.log(quantiles / (1 - quantiles)) * np.sqrt(3) / np.pi
    return np.where(np.isnan(z_scores), np.nan, ranked.restore_order(jittered))


def _jitter_category(
    dataset: Dataset, variable: int, row_count: int, rng: np.random.Generator
) -> Floats:
    """Return a category's features, with just enough noise to fill the gaps between levels."""
    values = dataset.get_z_scores(dataset.get_feature_indices(np.array([variable])))[:, :row_count]
    frequencies = np.array(dataset.categories[variable - dataset.n_numbers].shares)
    level_distance = np.sqrt(2 / (1 - frequencies @ frequencies))
    if len(values) == 1:
        noise = rng.random(values.shape) - 0.5
    else:
        noise = rng.standard_normal(values.shape) / _LEVEL_DISTANCE
    jittered: Floats = standardise(values + level_distance * noise) / np.sqrt(len(values))
    return jittered
