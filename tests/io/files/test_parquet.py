from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import colsift
from colsift import InputError
from colsift.io.containers import open_table
from colsift.io.files import parquet
from colsift.io.files.row_groups import read_row_group_lengths
from tests.io.support import get_cells, get_numbers, get_reasons, make_measurements, read, select


def test_types_come_from_the_file_and_a_pandas_index_is_an_identifier(tmp_path):
    frame = pd.DataFrame(
        {"a": [1.5, None, 3.0], "n": pd.array([1, 9, None], "Int8"), "text": ["p", "q", "r"]},
        index=[40, 7, 19],
    )
    frame.to_parquet(path := tmp_path / "a [1].parquet")
    assert get_numbers(read(path)).items() >= {"a": [1.5, None, 3], "n": [1, 9, None]}.items()
    reason_by_name = get_reasons(select(path))
    assert reason_by_name["__index_level_0__"] == "identifier"
    assert read(path).schema.text.tolist() == [False, False, True, False]


@pytest.mark.parametrize("group_rows", [100, 1500, 5000])
def test_large_file_is_fetched_by_row_group_and_column_group(tmp_path, monkeypatch, group_rows):
    monkeypatch.setattr(parquet, "MAX_FETCH_BYTES", 10_000)
    monkeypatch.setattr(parquet, "MAX_LOADED_CELLS", 100)
    values, path = make_measurements(5000), tmp_path / "table.parquet"
    pq.write_table(pa.table(list(values.T), list("abcde")), path, row_group_size=group_rows)
    footer = pq.read_metadata(path)
    assert read_row_group_lengths(path) == [
        footer.row_group(index).num_rows for index in range(footer.num_row_groups)
    ]
    table, columns = read(path), np.array([0, 2, 3, 4])
    assert len(table.get_batches(columns, 1)) > 2
    np.testing.assert_array_equal(table.to_matrix(columns), values[:, columns])
    np.testing.assert_array_equal(np.vstack(list(table.iter_frames(columns))), values[:, columns])


def make_writer(open_writer):
    def write(table, path):
        with open_writer(str(path), table.schema) as writer:
            writer.write_table(table)

    return write


every_writer = pytest.mark.parametrize(
    "write", [pq.write_table, make_writer(pa.ipc.new_file), make_writer(pa.ipc.new_stream)]
)


@every_writer
def test_named_index_of_several_levels_is_row_names(tmp_path, write):
    frame = pd.DataFrame(make_measurements(), columns=list("abcdé")).set_index(["b", "é"])
    write(pa.Table.from_pandas(frame), path := tmp_path / "table")
    schema = read(path).schema
    assert [schema.names[index] for index in schema.row_names] == ["b", "é"]


@every_writer
@pytest.mark.parametrize("dtype", [pa.list_(pa.float32(), 2), pa.list_(pa.float64())])
def test_equal_length_lists_expand_to_numeric_columns(tmp_path, write, dtype):
    lists = pa.array([[1.5, 2], None, [3, 7]], dtype)
    table = pa.table({"v": lists, "tokens": [[1], [2, 3], [4]], "n": [4, 9, 5]})
    write(table, path := tmp_path / "table")
    assert read(path).schema.names == ("v_0", "v_1", "tokens", "n")
    assert get_numbers(read(path)) == {"v_0": [1.5, None, 3], "v_1": [2, None, 7], "n": [4, 9, 5]}


@every_writer
@pytest.mark.parametrize(
    "unsupported",
    [
        pa.array(pd.period_range("2020-01", periods=3, freq="M")),
        pa.array(pd.interval_range(0, 3)),
        pa.array([1, 2, 3], pa.timestamp("s", "+05:30")),
        pa.array([[1], [2, 3], []], pa.list_view(pa.int8())),
    ],
    ids=lambda unsupported: str(unsupported.type),
)
def test_type_unsupported_by_polars_is_carried_and_not_ranked(tmp_path, write, unsupported):
    write(
        pa.table({"a": [1.5, 4, 2], "unsupported": unsupported, "b": [7, 3, 9]}),
        path := tmp_path / "table",
    )
    assert get_numbers(read(path)) == {"a": [1.5, 4, 2], "b": [7, 3, 9]}
    assert get_reasons(select(path))["unsupported"] == "not-numeric"
    assert select(path, keep="unsupported").apply(path)["unsupported"].len() == 3


def test_long_decimals_are_numbers(tmp_path):
    decimals = pa.array([Decimal("1.25"), Decimal("7.5")], pa.decimal256(50, 2))
    pq.write_table(pa.table({"a": decimals}), path := tmp_path / "table.parquet")
    assert get_numbers(read(path)) == {"a": [1.25, 7.5]}


def test_partitioned_directory(tmp_path):
    frame = pd.DataFrame({"a": np.arange(24) / 4, "site": ["p", "q r"] * 12, "day": range(24)})
    frame.to_parquet(directory := tmp_path / "run=1" / "table", partition_cols=["day", "site"])
    (directory / "_SUCCESS").touch()
    table = read(directory)
    assert get_numbers(table) == {"a": frame["a"].tolist(), "day": frame["day"].tolist()}
    assert get_cells(table, "site") == frame["site"].tolist()
    with pytest.raises(InputError, match="is an input"):
        select(directory).apply(directory, next(directory.rglob("*.parquet")))


@pytest.mark.parametrize(("file_name", "cause"), [("a.csv", "'a.csv'"), ("_delta_log", "Delta")])
def test_directory_with_other_files_is_rejected(tmp_path, file_name, cause):
    pq.write_table(pa.table({"a": [1, 2]}), tmp_path / "part.parquet")
    (tmp_path / file_name).write_text("a\n3\n")
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


def test_files_with_different_types_are_read_when_listed(tmp_path):
    paths = [tmp_path / "0.parquet", tmp_path / "1.parquet"]
    for path, values in zip(paths, ([1, 2], [0.5, 7]), strict=True):
        pq.write_table(pa.table({"a": values}), path)
    with pytest.raises(InputError, match=r"differ .* Name the files"):
        get_numbers(read(tmp_path))
    assert get_numbers(read(paths)) == {"a": [1, 2, 0.5, 7]}


@every_writer
@pytest.mark.parametrize("from_pandas", [False, True])
def test_integer_dictionary_is_a_category(tmp_path, write, from_pandas):
    frame = pd.DataFrame(make_measurements(), columns=list("abcde"))
    frame["code"] = pd.Categorical([10, 20, 30] * 20)
    table = pa.table(frame) if from_pandas else pa.table(frame).replace_schema_metadata()
    write(table, path := tmp_path / "table")
    for data in table, path:
        assert colsift.select(data).columns == colsift.select(frame).columns
    assert colsift.select(path).columns[5].kind == "category"


@every_writer
def test_ordered_categories_have_their_levels_in_order(tmp_path, write):
    levels = ("low", "mid", "high")
    frame = pd.DataFrame({"a": [1, 2], "b": pd.Categorical(["high", "low"], levels, ordered=True)})
    frame["c"] = frame["b"].cat.as_unordered()
    write(pa.table(frame), path := tmp_path / "table")
    for data in frame, pa.table(frame), path:
        assert open_table(data).schema.ordered_levels == {1: levels}


def test_model_fitted_on_plain_integers_predicts_on_their_dictionary_encoding():
    frame = pd.DataFrame(make_measurements(), columns=list("abcde")).assign(code=[1, 2, 9] * 20)
    clustering = colsift.cluster(frame, keep="code", n_clusters=3)
    encoded = pa.table(frame.astype({"code": "category"}))
    assert clustering.predict(encoded).tolist() == clustering.labels.tolist()


@pytest.mark.parametrize(
    "values",
    [
        ["007", "012", "7"],
        ["a/b", "c=d", None],
        [1, -2, 30],
        [0.5, 1.0, 2.25],
        [date(2020, 1, 2)] * 3,
    ],
)
@pytest.mark.parametrize("key", ["site", "_site"])
def test_partition_values_keep_their_value_and_type(tmp_path, key, values):
    expected = pa.table({"a": [1.5, 2.5, 3.5], key: values})
    pq.write_to_dataset(expected, directory := tmp_path / "a=1" / "table", partition_cols=[key])
    actual = pl.concat(read(directory).iter_frames(np.arange(2))).sort("a")
    assert actual.to_dict(as_series=False) == expected.to_pydict()


def test_partition_key_that_is_also_stored_keeps_the_stored_type(tmp_path):
    expected = pl.DataFrame({"site": ["1", "2"], "a": [1.5, 2.5]})
    expected.write_parquet(tmp_path / "table", partition_by="site")
    assert pl.concat(read(tmp_path / "table").iter_frames(np.arange(2))).equals(expected)
