"""Synthetic tables with a known structure."""

import numpy as np

#: Indices of the columns of `make_clustered_table` that separate its three clusters.
CLUSTERED_COLUMNS = {1, 3, 4}


def make_clustered_table(n_rows=150, n_columns=8, seed=0, gap=8.0):
    """Return three clusters in the columns `CLUSTERED_COLUMNS`, and Gaussian noise elsewhere."""
    values = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    centres = np.array([[0, 0, 0], [1, 2, 0.8], [2, 1.2, 2]])
    values[:, sorted(CLUSTERED_COLUMNS)] += gap * centres[make_cluster_labels(n_rows)]
    return values


def make_cluster_labels(n_rows=150):
    return np.arange(n_rows) % 3


def make_correlated_table(n_rows=40, n_columns=7, seed=0):
    """Return correlated columns of different scales: three latent factors plus noise."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, n_columns))
    return (values + rng.normal(size=values.shape)) * rng.uniform(0.5, 20, n_columns)
