"""Duplicate rows in the method `structure`."""

import numpy as np
import polars as pl
import pytest

import colsift
from tests.synthetic_tables import CLUSTERED_COLUMNS, make_clustered_table


@pytest.mark.parametrize("copy_count", [2, 10, 120])
def test_duplicate_rows_neither_hide_nor_create_clusters(copy_count):
    selection = colsift.select(np.repeat(make_clustered_table(100), copy_count, axis=0))
    assert selection.has_structure
    assert set(selection.indices) <= set(CLUSTERED_COLUMNS)
    assert "copies were skipped" in " ".join(selection.notes)
    noise = np.random.default_rng(0).normal(size=(100, 10))
    assert colsift.select(np.repeat(noise, copy_count, axis=0)).has_structure is False


def test_chance_duplicates_and_one_dominant_row_are_not_dropped():
    low_cardinality = np.random.default_rng(0).integers(0, 3, size=(1000, 4))
    mostly_zero = np.vstack([make_clustered_table(100), np.zeros_like(make_clustered_table(300))])
    for table in (low_cardinality, mostly_zero):
        assert "copies" not in " ".join(colsift.select(table).notes)


def test_rows_that_differ_in_a_category_are_not_duplicates():
    rng = np.random.default_rng(0)
    stores = pl.DataFrame(np.repeat(rng.normal(size=(30, 6)), 20, axis=0))
    answers = pl.DataFrame(rng.choice(list("abc"), (600, 8)), [f"q{index}" for index in range(8)])
    assert "copies" not in " ".join(colsift.select(stores.hstack(answers)).notes)
    copied_answers = answers[np.arange(600) // 20]
    assert "570 copies" in " ".join(colsift.select(stores.hstack(copied_answers)).notes)
