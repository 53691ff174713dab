import numpy as np
import polars as pl
import pytest

import colsift
from colsift.inspection.names import name_clusters
from colsift.inspection.profiles import Profile, Trait
from colsift.reporting.clustering_text import format_trait_value
from colsift.tree.statistics import Measure


def make_profile(*by_cluster):
    """Build a profile from one {column: effect} dict per cluster. Each trait holds for all rows."""
    effects = np.array([list(cluster.values()) for cluster in by_cluster])
    measures = tuple(Measure(column, None) for column in by_cluster[0])
    return Profile(measures, effects, 0 * effects[0], effects, np.ones_like(effects))


def test_a_name_gains_the_trait_that_distinguishes_it_from_the_most_similar_cluster():
    profile = make_profile(
        {"a": 2.0, "b": 1.9, "c": 1.2, "d": 1.0},
        {"a": 1.9, "b": 2.0, "c": 1.2, "d": -1.0},
        {"a": -2.0, "b": -1.9, "c": -1.0, "d": 0.0},
    )
    assert name_clusters(profile, {}) == [
        "high a, high b, high d",
        "high b, high a, low d",
        "low a, low b",
    ]


def test_a_number_with_two_values_is_described_by_their_shares():
    rng = np.random.default_rng(0)
    is_retail = np.arange(400) < 100
    frame = pl.DataFrame(rng.normal(size=(400, 2)) + 8 * is_retail[:, None])
    clustering = colsift.cluster(frame.with_columns(channel=1 + is_retail), keep="channel")
    profile = clustering.profile().filter(column="channel", cluster=1)
    assert profile.select("level", "value", "overall").rows() == [("2", 1, 0.25), ("1", 0, 0.75)]


@pytest.mark.parametrize(
    ("value", "overall", "expected"),
    [(7319, 2881, "7,319"), (1975, 1969, "1975"), (9000, 2000, "9,000")],
)
def test_thousands_are_separated_except_in_years(value, overall, expected):
    assert format_trait_value(Trait(0, "a", None, value, overall, 1), value) == expected


def test_float32_levels_keep_their_decimal_form_and_a_single_row_is_no_level():
    is_high = np.arange(400) < 100
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(400, 2)) + 8 * is_high[:, None])
    frame = frame.with_columns(
        dose=np.where(is_high, 0.3, 0.1).astype(np.float32), bonus=(np.arange(400) < 1) * 1234.5
    )
    profile = colsift.cluster(frame, keep=["dose", "bonus"]).profile()
    assert set(profile["level"]) == {"0.1", "0.3", None}
