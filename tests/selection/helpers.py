"""Shortcuts for running a method on an array, and a table of near-duplicate columns."""

import numpy as np

import colsift
from colsift.io.containers import open_table
from colsift.preprocessing.column_types import prepare_table
from colsift.selection.published.ranking import get_canonical_order


def make_column_groups(sizes=(3, 3, 3), n_rows=300, seed=0):
    """Return independent groups of near-duplicate columns, and the group of each column."""
    rng, groups = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    values = rng.normal(size=(n_rows, len(sizes)))[:, groups]
    return values + 0.1 * rng.normal(size=values.shape), groups


def build_candidates(values):
    return prepare_table(open_table(values, None)).candidates


def sort_columns_canonically(values):
    """Permute the columns so that a method breaks ties by column index."""
    return values[:, get_canonical_order(build_candidates(values))]


def compute_scores(values, method, **options):
    return np.array([column.score for column in colsift.select(values, method, **options).columns])


def select_indices(values, method, n_features, **options):
    return set(colsift.select(values, method, n_features=n_features, **options).indices)
