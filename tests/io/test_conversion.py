"""The estimators' inputs and outputs keep their values and types."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import colsift
from tests.io.support import make_measurements

FRAME = pd.DataFrame(make_measurements(), columns=list("abcde")).assign(
    visit=pd.date_range("2024-03-30 00:00:00.000000001", periods=60, tz="Europe/Paris"),
    stage=pd.Categorical(["low", "high"] * 30, ["low", "mid", "high"], ordered=True),
    id=pd.array([None, *range(2**60 + 1, 2**60 + 60)], "Int64"),
    is_new=pd.array([None, True, False] * 20, "boolean"),
)
CARRIED = ["visit", "stage", "id", "is_new"]
POLARS_FRAME = pl.from_pandas(FRAME).cast({"stage": pl.Enum(["low", "mid", "high"])})
FRAMES = {
    "pandas": FRAME,
    "polars": POLARS_FRAME,
    "Arrow": pa.table(FRAME),
    "Dask": dd.from_pandas(FRAME, 2),
}


@pytest.mark.parametrize("library", FRAMES)
def test_pandas_output_keeps_types(library):
    selector = colsift.StructureSelect(keep=CARRIED).set_output(transform="pandas")
    pd.testing.assert_frame_equal(
        selector.fit_transform(FRAMES[library])[CARRIED], FRAME[CARRIED], check_exact=True
    )


@pytest.mark.parametrize("library", ["pandas", "polars", "Dask"])
def test_polars_output_keeps_types(library):
    selector = colsift.StructureSelect(keep=CARRIED).set_output(transform="polars")
    actual = selector.fit_transform(FRAMES[library])[CARRIED]
    assert actual.schema == POLARS_FRAME[CARRIED].schema
    assert actual.equals(POLARS_FRAME[CARRIED])


def test_masked_cells_are_missing_in_the_estimators():
    values = make_measurements(150)
    mask = np.random.default_rng(0).random(values.shape) < 0.15
    masked, expected = (
        np.ma.array(np.where(mask, 500, values), mask=mask),
        np.where(mask, np.nan, values),
    )
    labels = colsift.StructureClusters(2).fit_predict(masked)
    assert labels.tolist() == colsift.cluster(expected, n_clusters=2).labels.tolist()
    np.testing.assert_array_equal(colsift.StructureSelect(keep="*").fit_transform(masked), expected)
