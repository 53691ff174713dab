import numpy as np
import polars as pl
import pytest

import colsift

RANKED_REASONS = {"selected", "redundant", "low-score"}


def get_reason(values, name="v", **arguments):
    """Return the reason that ``values`` get in a table that is sorted by class."""
    rng, n_rows = np.random.default_rng(0), len(values)
    classes = 6 * (np.arange(n_rows) * 3 // n_rows)
    frame = pl.DataFrame({name: values, "p": classes + rng.normal(size=n_rows)})
    return colsift.select(frame, "fselect-vs", **arguments).columns[0].reason


def draw_integers(low, high, size=300):
    return np.random.default_rng(1).integers(low, high, size)


ROW_NUMBERS = {
    "from one": np.arange(1, 151),
    "from zero": np.arange(20),
    "falling": np.arange(5000, 4700, -1),
    "shuffled": np.random.default_rng(0).permutation(300),
    "as floats": np.arange(300.0),
    "with rows removed": np.flatnonzero(draw_integers(0, 3, 600)),
    "with a gap": np.r_[1:100, np.nan, 101:200],
    "longer than the sample": np.arange(200_000),
}
MEASURED = {
    "age": draw_integers(18, 90),
    "count": np.random.default_rng(0).poisson(400, 300),
    "price": draw_integers(50_000, 900_000),
    "price with repeats": 500 * draw_integers(100, 3000),
    "population": np.random.default_rng(0).lognormal(12, 1.5, 300).round(),
    "sorted": np.sort(draw_integers(0, 1000)),
    "running total": draw_integers(1, 500).cumsum(),
    "year": draw_integers(1950, 2025),
    "event times": 1_700_000_000 + np.sort(draw_integers(0, 10**7)),
    "hourly times": 1_700_000_000 + 3600 * np.arange(300),
    "halves": np.arange(301) / 2,
    "a few": np.arange(1, 7),
    "longer than the sample": draw_integers(0, 200_000, 200_000),
}


@pytest.mark.parametrize("kind", ROW_NUMBERS)
def test_row_number_is_an_identifier_under_any_name(kind):
    assert get_reason(ROW_NUMBERS[kind]) == "identifier"


def test_row_number_is_kept_if_required():
    assert get_reason(np.arange(150), keep="v") == "required"


@pytest.mark.parametrize("kind", MEASURED)
def test_measured_whole_numbers_are_not_identifiers(kind):
    assert get_reason(MEASURED[kind]) in RANKED_REASONS


@pytest.mark.parametrize("name", ["id", "ID", "patient_id", "Sample ID", "userId", "id_client"])
def test_id_in_the_name_marks_whole_numbers_and_text_but_not_fractions(name):
    assert get_reason(draw_integers(1000, 1040), name) == "identifier"
    assert get_reason([f"P{number}" for number in draw_integers(0, 999)], name) == "identifier"
    assert get_reason(draw_integers(1000, 1040) / 8, name) in RANKED_REASONS


@pytest.mark.parametrize("name", ["Case #", "Sample code number", "order_no", "AccountNumber"])
def test_numbering_word_marks_only_values_that_are_nearly_unique(name):
    assert get_reason(draw_integers(10**5, 10**7), name) == "identifier"
    assert get_reason(draw_integers(0, 9), name) in RANKED_REASONS


@pytest.mark.parametrize(
    "name",
    [
        "grid",
        "valid",
        "lipid",
        "ACID",
        "uric_acid",
        "humid",
        "idle",
        "width",
        "price index",
        "number of visits",
        "# of visits",
        "#reads",
        "copy number",
        "Reynolds number",
        "volcano",
    ],
)
def test_names_of_measurements_mark_nothing(name):
    assert get_reason(draw_integers(10**5, 10**7), name) in RANKED_REASONS


@pytest.mark.parametrize("name", ["ImageNumber", "ObjectNumber", "frame_no"])
def test_a_counter_that_restarts_in_each_group_is_an_identifier(name):
    assert get_reason(np.arange(300) % 7 + 1, name) == "identifier"
    assert get_reason(np.arange(300) % 7 + 1, "copy number") in RANKED_REASONS
