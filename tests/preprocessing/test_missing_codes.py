"""Missing codes: detected by evidence, stated by the user, and applied as fitted."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from scipy import stats

import colsift
from colsift.cli import main
from colsift.summaries import sample
from tests.customers import customers, segments

IN_FIRST_SEGMENT, IS_SCATTERED = segments(600) == 0, np.arange(600) % 5 == 0
PRICES = np.random.default_rng(0).integers(5, 20, 600)


def get_codes(values, **arguments):
    selection = colsift.select(customers().with_columns(x=values), keep="x", **arguments)
    return selection.encoding.numbers[-1].missing_codes


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (np.where(IN_FIRST_SEGMENT, 99, PRICES), ()),
        (np.where(IN_FIRST_SEGMENT, 999, 10 * PRICES), ()),
        (np.where(IS_SCATTERED, 99, PRICES), (99,)),
        (np.where(IS_SCATTERED, 999, 10 * PRICES + 9), ()),
        (np.where(IN_FIRST_SEGMENT, 9999, PRICES), (9999,)),
        (np.where(IN_FIRST_SEGMENT, 9, PRICES % 5 + 1), (9,)),
        (np.where(IS_SCATTERED, -1, PRICES), (-1,)),
        (np.where(IS_SCATTERED, -1, PRICES % 7), ()),
    ],
    ids=["price", "high price", "scattered", "price points", "remote", "rating", "-1", "-1 to 6"],
)
def test_the_evidence_decides(values, codes):
    assert get_codes(values) == codes


PRESSURES = np.random.default_rng(1).normal(75, 10, 600).round()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (np.where(IS_SCATTERED, 0, PRESSURES), (0,)),
        (np.where(IN_FIRST_SEGMENT & IS_SCATTERED, 0, PRESSURES), ()),
        (np.where(IS_SCATTERED, 0, np.exp(PRESSURES / 15)), ()),
        (np.where(IS_SCATTERED, 0, 20 + PRICES % 3), ()),
        (np.where(np.arange(600) % 5 < 2, 0, PRESSURES), ()),
        (np.where(IS_SCATTERED, 0, np.where(np.arange(600) % 60 == 1, -999, PRESSURES)), (0, -999)),
    ],
    ids=["pressure", "in one segment", "skewed amount", "few prices", "many zeros", "two codes"],
)
def test_only_scattered_zeros_far_below_the_other_values_are_missing(values, codes):
    assert get_codes(values) == codes
    assert get_codes(values, missing_codes={"x": []}) == ()


@pytest.mark.parametrize(
    ("name", "is_amount"),
    [("pressure", False), ("coffee_ph", False), ("MonthlyFee", True), ("HOURS WORKED", True)],
)
def test_a_profile_counts_the_zeros_only_of_an_amount(name, is_amount):
    values = np.where(IS_SCATTERED, 0, PRESSURES)
    frame = customers().with_columns(pl.Series(name, values))
    profile = colsift.cluster(frame, n_clusters=3).profile(frame).filter(column=name)
    assert profile["overall"][0] == pytest.approx(values[is_amount | ~IS_SCATTERED].mean())


def test_zeros_in_the_same_rows_of_two_columns_are_real():
    frame = pl.DataFrame({"a": PRESSURES, "b": PRESSURES[::-1]}) * pl.Series(~IS_SCATTERED)
    assert (colsift.cluster(frame).labels == IS_SCATTERED).all()


@pytest.mark.parametrize(
    ("missing_codes", "codes"),
    [
        (False, ()),
        ({"x": []}, ()),
        ({"x": 7}, (7,)),
        ({"x": [5], "*": [99, "unknown"]}, (5,)),
        ({"age": []}, (99,)),
    ],
)
def test_stated_codes_replace_detection(missing_codes, codes):
    assert get_codes(np.where(IS_SCATTERED, 99, PRICES), missing_codes=missing_codes) == codes


@pytest.mark.parametrize("method", ["structure", "fselect"])
@pytest.mark.parametrize("sample_size", [200, 10_000])
def test_a_stated_code_equals_an_empty_cell(monkeypatch, method, sample_size):
    monkeypatch.setattr(sample, "MAX_SAMPLE_ROWS", sample_size)
    coded, empty = (
        customers().with_columns(
            age=pl.when(IS_SCATTERED).then(age).otherwise("age"),
            plan=pl.when(IS_SCATTERED).then(pl.lit(plan, pl.String)).otherwise("plan"),
        )
        for age, plan in [(0, "Refused"), (None, None)]
    )
    actual = colsift.select(coded, method, keep="age", missing_codes={"age": 0, "plan": "refused"})
    expected = colsift.select(empty, method, keep="age")
    assert actual.columns == expected.columns
    np.testing.assert_allclose(actual.encode(coded), expected.encode(empty))


def test_the_command_states_codes_and_the_report_repeats_them(tmp_path):
    customers().write_csv(path := tmp_path / "table.csv")
    options = ["--missing-codes", "age=-1,999", "--missing-codes", "spend=", "--json"]
    report = tmp_path / "report.html"
    result = CliRunner().invoke(main, ["select", str(path), *options, "--report", str(report)])
    parameters = json.loads(result.stdout)["parameters"]
    assert parameters["missing_codes"] == {"age": [-1, 999], "spend": []}
    assert "age=-1,999" in report.read_text("utf-8")


@pytest.mark.parametrize(
    ("missing_codes", "message"),
    [([99], "must be True, False or a dict"), ({"age": "old"}, "finite"), ({"agee": 9}, "'age'")],
)
def test_invalid_codes_are_refused(missing_codes, message):
    with pytest.raises(colsift.InputError, match=message):
        colsift.select(customers(), missing_codes=missing_codes)


def test_prediction_warns_of_a_new_code_and_does_not_erase_it(tmp_path):
    frame = customers().select("age", "spend")
    colsift.select(frame, keep="*").save(path := tmp_path / "selection.json")
    with pytest.warns(UserWarning, match="for measurements, in 'age'"):
        encoded = colsift.load(path).encode(frame[:1].with_columns(age=999))
    assert encoded[0, 0] > stats.zscore(frame["age"]).max()
