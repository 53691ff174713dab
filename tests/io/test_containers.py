import copy
import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import colsift
from colsift import InputError
from colsift.io import lazy_frames
from colsift.io.containers import open_table
from tests.io.support import NAN, get_numbers, get_outcome, get_reasons, make_measurements, select

NAMES = list("abcde")
VALUES = make_measurements()
VALUES[::7, 1], VALUES[::3, 3] = NAN, 0


def to_arrow(values):
    return pa.table([pa.array(column, from_pandas=True) for column in values.T], NAMES)


CONTAINERS = {
    "array": np.array,
    "fortran": np.asfortranarray,
    "float32": lambda values: values.astype(np.float32),
    "objects": lambda values: values.astype(object),
    "lists": lambda values: values.tolist(),
    "masked": lambda values: np.ma.array(np.nan_to_num(values, nan=1e9), mask=np.isnan(values)),
    "records": lambda values: np.rec.fromarrays(values.T, names=NAMES),
    "masked records": lambda values: np.ma.array(
        np.rec.fromarrays(np.nan_to_num(values, nan=1e9).T, names=NAMES).view(np.ndarray),
        mask=list(map(tuple, np.isnan(values))),
    ),
    "csr": sparse.csr_array,
    "csc matrix": sparse.csc_matrix,
    "coo": sparse.coo_array,
    "lil": sparse.lil_array,
    "pandas": lambda values: pd.DataFrame(values, columns=NAMES, index=np.arange(60)[::-1]),
    "pandas unnamed": pd.DataFrame,
    "pandas nullable": lambda values: pd.DataFrame(values, columns=NAMES, dtype="Float64"),
    "pandas arrow": lambda values: to_arrow(values).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas sparse": lambda values: pd.DataFrame(values).astype(pd.SparseDtype(float, 0)),
    "polars": lambda values: pl.DataFrame(values, NAMES, nan_to_null=True),
    "lazy": lambda values: pl.LazyFrame(values, NAMES),
    "arrow": to_arrow,
    "arrow batch": lambda values: to_arrow(values).to_batches()[0],
}


def as_array(data):
    """Convert any of the containers to floats without using colsift."""
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pd.DataFrame):
        return data.to_numpy(dtype=float, na_value=NAN)
    if getattr(getattr(data, "dtype", None), "names", None):
        return np.column_stack([np.ma.filled(data[name], NAN) for name in data.dtype.names])
    return np.array(data.toarray() if sparse.issparse(data) else np.ma.filled(data, NAN), float)


@pytest.fixture(params=CONTAINERS)
def data(request):
    return CONTAINERS[request.param](VALUES.copy())


def test_every_container_gives_the_same_selection(data):
    assert get_outcome(select(data)) == get_outcome(select(VALUES))


def test_input_is_unchanged(data, tmp_path):
    before = as_array(copy.deepcopy(data))
    select(data).apply(data, tmp_path / "kept.parquet")
    np.testing.assert_array_equal(as_array(data), before)


def test_apply_gives_the_same_container_and_values(data):
    selection = select(data)
    kept = selection.apply(data)
    assert type(kept) is type(data)
    np.testing.assert_array_equal(as_array(kept), as_array(data)[:, sorted(selection.indices)])


@pytest.mark.parametrize("name", ["kept.csv", "kept.parquet"])
def test_every_container_can_be_written(data, tmp_path, name):
    selection = select(data)
    selection.apply(data, tmp_path / name)
    written = (pd.read_csv if name == "kept.csv" else pd.read_parquet)(tmp_path / name)
    np.testing.assert_allclose(as_array(written), VALUES[:, sorted(selection.indices)], rtol=1e-6)


def test_read_only_array_is_accepted():
    values = VALUES.copy()
    values.flags.writeable = False
    assert get_outcome(select(values)) == get_outcome(select(VALUES))


def test_duplicate_sparse_entries_are_summed_on_a_copy():
    matrix = sparse.csr_array(([1.0, 2, 5, 4], [1, 1, 0, 1], [0, 3, 4]), shape=(2, 2))
    assert get_numbers(open_table(matrix)) == {"x0": [5, 0], "x1": [3, 4]}
    assert matrix.indices.tolist() == [1, 1, 0, 1]


def test_lazy_frame_is_streamed_in_batches(monkeypatch):
    monkeypatch.setattr(lazy_frames, "BATCH_CELLS", 1)
    monkeypatch.setattr(lazy_frames, "MIN_BATCH_ROWS", 1)
    values = make_measurements(12_000)
    query = pl.LazyFrame(values, NAMES).filter(pl.col("b") > -10)
    assert get_outcome(select(query)) == get_outcome(select(values[values[:, 1] > -10]))


DAY = dt.datetime(2024, 1, 31)
MIXED = pa.table(
    {
        "small": pa.array([1, None, -128, 127], pa.int8()),
        "large": pa.array([2**63, 5, 5, None], pa.uint64()),
        "flag": [True, False, None, True],
        "money": [Decimal("1.10"), None, Decimal("2.25"), Decimal("-3.00")],
        "single": pa.array([0.5, 0.25, 8, None], pa.float32()),
        "text": ["p", None, "q", "r"],
        "group": pa.array(["1", "2", "1", "2"]).dictionary_encode(),
        "when": [DAY, DAY + dt.timedelta(5), None, DAY],
        "zoned": pa.array([DAY] * 4, pa.timestamp("us", "UTC")),
        "day": [DAY.date(), None, None, dt.date(2020, 1, 1)],
        "wait": [dt.timedelta(seconds=s) for s in (1, 9, 4, 2)],
    }
)
NULLABLE = {
    pa.int8(): pd.Int8Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
    pa.float32(): pd.Float32Dtype(),
}
FRAMES = {
    "arrow": lambda: MIXED,
    "polars": lambda: pl.DataFrame(MIXED),
    "lazy": lambda: pl.DataFrame(MIXED).lazy(),
    "pandas": MIXED.to_pandas,
    "pandas nullable": lambda: MIXED.to_pandas(types_mapper=NULLABLE.get),
    "pandas arrow": lambda: MIXED.to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.fixture(params=FRAMES)
def mixed(request):
    return FRAMES[request.param]()


def test_nullable_decimal_and_boolean_columns_are_numbers(mixed):
    assert get_numbers(open_table(mixed)) == {
        "small": [1, None, -128, 127],
        "large": [2.0**63, 5, 5, None],
        "flag": [1, 0, None, 1],
        "money": [1.1, None, 2.25, -3],
        "single": [0.5, 0.25, 8, None],
    }


def test_without_categories_text_and_dates_are_not_numeric(mixed):
    reason_by_name = get_reasons(colsift.select(mixed, categorical=False))
    assert [
        name for name in reason_by_name if reason_by_name[name] == "not-numeric"
    ] == MIXED.column_names[5:]


def test_apply_keeps_the_types(mixed):
    kept = select(mixed, keep=MIXED.column_names).apply(mixed)
    if isinstance(mixed, pl.LazyFrame):
        kept, mixed = kept.collect(), mixed.collect()
    assert kept.equals(mixed)
    assert pa.table(kept).schema.types == pa.table(mixed).schema.types


@pytest.mark.parametrize("name", ["kept.csv", "kept.parquet", "kept.xlsx"])
def test_every_type_can_be_written(mixed, tmp_path, name):
    select(mixed, keep=MIXED.column_names).apply(mixed, tmp_path / name)
    written = open_table(tmp_path / name)
    assert written.schema.names == tuple(MIXED.column_names)
    assert get_numbers(written).items() >= get_numbers(open_table(MIXED)).items()


@pytest.mark.parametrize("kind", ["pandas", "arrow"])
def test_duplicate_and_blank_names_are_made_unique_and_restored(kind):
    names = ["a", "a", "", "b", "a"]
    frame = (
        pd.DataFrame(VALUES, columns=names) if kind == "pandas" else pa.table([*VALUES.T], names)
    )
    selection = select(frame, keep=["a.1", "x2"])
    assert list(get_reasons(selection)) == ["a", "a.1", "x2", "b", "a.2"]
    kept, positions = selection.apply(frame), sorted(selection.indices)
    assert list(getattr(kept, "column_names", kept.columns)) == [
        names[index] for index in positions
    ]
    np.testing.assert_array_equal(as_array(kept), VALUES[:, positions])


@pytest.mark.parametrize("constructor", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_apply_finds_columns_by_name_and_names_a_missing_one(constructor):
    columns = dict(zip(NAMES, VALUES.T, strict=True))
    selection = select(constructor(columns))
    reordered = {"extra": np.arange(60.0)} | dict(reversed(columns.items()))
    expected = [values for name, values in reordered.items() if name in selection.kept]
    np.testing.assert_array_equal(as_array(selection.apply(constructor(reordered))).T, expected)
    del reordered[selection.kept[0]]
    with pytest.raises(InputError, match=repr(selection.kept[0])):
        selection.apply(constructor(reordered))


@pytest.mark.parametrize("constructor", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_numbers_stored_as_text_are_reported_in_a_note(constructor):
    selection = select(constructor({"a": [1.5, 2, 7], "typed": ["1", "2.5", "n/a"]}))
    assert "stored as text and so left out: 'typed'" in selection.notes[0]


@pytest.mark.parametrize(
    "data", [{"a": [1, 2]}, 5, None, [], [[1, 2], [3]], [["a", 1], ["b", 2]], np.arange(5.0)]
)
def test_non_tabular_input_is_rejected(data):
    with pytest.raises(InputError, match=r"table|real numbers"):
        select(data)


@pytest.mark.parametrize(
    "transform",
    [
        lambda values: values * [1e200, 1e-200, 1, 1e-12, 1e30],
        lambda values: values + 1e9,
        lambda values: values.astype(np.int8),
        lambda values: values.astype(np.float16),
        lambda values: (values + 128).astype(np.uint8),
    ],
)
def test_units_offsets_and_narrow_types_change_nothing(transform):
    values = make_measurements().round().clip(-127, 127)
    assert get_outcome(select(transform(values))) == get_outcome(select(values))


def test_pandas_index_in_an_arrow_table_is_not_ranked():
    frame = pd.DataFrame(VALUES, columns=NAMES).set_index("c")
    assert get_reasons(select(pa.table(frame)))["c"] == "identifier"


def test_arrow_types_that_polars_lacks_are_read():
    amounts = pa.array([Decimal("1.5"), None], pa.decimal256(50, 1))
    times = pa.array([1, 2], pa.timestamp("s", "+05:30"))
    table = open_table(pa.table({"amount": amounts, "time": times}))
    assert get_numbers(table) == {"amount": [1.5, None]}
    assert table.read_column("time") == times.to_pylist()
