"""For random frames and every pair of formats, the carried columns read back equal, in order.

Inputs are written and outputs are read by other libraries than colsift.
"""

import csv
import datetime as dt
import gzip
import json
from decimal import Decimal
from itertools import count

import anndata
import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pyreadstat
import pytest

import colsift

ROW_COUNT = 40
EPOCH = dt.datetime(2020, 1, 1)
LEVELS = ["low", "unused", "high", "mid"]
TEXTS = ["007", "+49 30", "1.10", 'a,"b"', "two\nlines", "=1+1", "Größe", "tab\there", "word"]
#: For each carried column: its Arrow type, a generator of its values, and a parser of their text.
COLUMNS = {
    "real": (pa.float64(), lambda rng: float(f"{rng.normal() * 1e-7:.15g}"), float),
    "small": (pa.int8(), lambda rng: int(rng.integers(-128, 128)), lambda cell: int(float(cell))),
    "id": (pa.int64(), lambda rng: int(rng.integers(2**60, 2**62)), int),
    "flag": (pa.bool_(), lambda rng: bool(rng.integers(2)), lambda c: c.lower() in ("true", "1.0")),
    "price": (pa.decimal128(9, 2), lambda rng: Decimal(int(rng.integers(10**6))) / 100, Decimal),
    "text": (pa.string(), lambda rng: str(rng.choice(TEXTS)), str),
    "stage": (pa.string(), lambda rng: str(rng.choice(["low", "mid", "high"])), str),
    "day": (
        pa.date32(),
        lambda rng: EPOCH.date() + dt.timedelta(int(rng.integers(999))),
        lambda cell: pd.Timestamp(cell).date(),
    ),
    "time": (pa.timestamp("us"), lambda rng: EPOCH + make_duration(rng), pd.Timestamp),
    "zoned": (
        pa.timestamp("us", "Europe/Paris"),
        lambda rng: EPOCH.replace(tzinfo=dt.UTC) + make_duration(rng),
        pd.Timestamp,
    ),
    "wait": (pa.duration("us"), lambda rng: make_duration(rng), pd.Timedelta),
    "tags": (pa.list_(pa.int64()), lambda rng: list(range(rng.integers(1, 4))), json.loads),
}


def make_duration(rng):
    return dt.timedelta(seconds=int(rng.integers(10**7)))


def make_table(seed):
    """Two features with two clusters, and the carried columns in random order with nulls."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(2, ROW_COUNT)) + 20 * (np.arange(ROW_COUNT) % 2)
    columns = dict(zip("ab", features.round(3), strict=True))
    for name in rng.permutation(list(COLUMNS)).tolist():
        dtype, generate, _ = COLUMNS[name]
        cells = [None if rng.random() < 0.15 else generate(rng) for _ in range(ROW_COUNT)]
        columns[name] = pa.array(cells, dtype)
    columns["stage"] = pa.array(pd.Categorical(columns["stage"].to_pylist(), LEVELS, ordered=True))
    return pa.table(columns)


def to_pandas(table):
    nullable = {
        pa.int8(): pd.Int8Dtype(),
        pa.int64(): pd.Int64Dtype(),
        pa.bool_(): pd.BooleanDtype(),
    }
    return table.to_pandas(types_mapper=nullable.get)


def to_polars(table):
    return pl.DataFrame(table).cast({"stage": pl.Enum(LEVELS)})


def list_rows(table):
    return [table.column_names, *(list(row.values()) for row in table.to_pylist())]


def write_csv(table, path):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(list_rows(table))


def write_json_lines(table, path):
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in table.to_pylist()))


def write_xlsx(table, path):
    workbook = openpyxl.Workbook()
    for row in list_rows(table):
        workbook.active.append(row)
    for row in workbook.active:
        for cell in row:
            cell.data_type = "s" if cell.data_type == "f" else cell.data_type  # not a formula
    workbook.save(path)


def write_h5ad(table, path):
    frame = to_pandas(table).rename(index="cell{}".format)
    anndata.AnnData(frame[["a", "b"]], frame.drop(columns=["a", "b"])).write_h5ad(path)


#: For each input: a converter or a file writer, and the columns that it can't hold.
CONTAINERS = {
    "pandas": (to_pandas, ["tags"]),
    "Dask": (lambda table: dd.from_pandas(to_pandas(table), 3), ["tags", "day", "price"]),
    "polars": (to_polars, []),
    "lazy": (lambda table: to_polars(table).lazy().with_columns(pl.col("a") + 0.0), []),
    "Arrow": (pa.table, []),
}
FILES = {
    "in.parquet": (pq.write_table, []),
    "in.feather": (pyarrow.feather.write_feather, []),
    "in.csv": (write_csv, []),
    "in.jsonl": (write_json_lines, []),
    "in.xlsx": (write_xlsx, ["id", "zoned", "tags"]),
    "in.h5ad": (write_h5ad, ["price", "day", "time", "zoned", "wait", "tags"]),
    "in.sav": (
        lambda table, path: pyreadstat.write_sav(table.to_pandas(), path),
        ["id", "flag", "price", "stage", "zoned", "wait", "tags"],
    ),
}


def to_columns(rows):
    return {name: list(cells) for name, *cells in zip(*rows, strict=True)}


def read_text(path):
    is_gzip = path.suffix == ".gz"
    with (gzip.open if is_gzip else open)(path, "rt", newline="", encoding="utf-8") as file:
        return to_columns(csv.reader(file, delimiter="\t" if is_gzip else ","))


def read_h5ad(path):
    adata = anndata.read_h5ad(path)
    columns = adata.to_df().to_dict("list") | adata.obs.astype(object).to_dict("list")
    return {name: [None if pd.isna(cell) else cell for cell in columns[name]] for name in columns}


READERS = {
    "out.csv": read_text,
    "out.tsv.gz": read_text,
    "out.parquet": lambda path: pq.read_table(path).to_pydict(),
    "out.xlsx": lambda path: to_columns(openpyxl.load_workbook(path).active.values),
    "out.h5ad": read_h5ad,
}
SEEDS = dict(zip(CONTAINERS | FILES, count(), strict=False))


@pytest.fixture(scope="module")
def clustering():
    return colsift.cluster(make_table(0).select(["a", "b"]), n_clusters=2)


def make_input(name, seed, directory):
    """Return the input, and the Arrow table of what it holds."""
    function, unsupported = (CONTAINERS | FILES)[name]
    table = make_table(seed).drop_columns(unsupported)
    if name in CONTAINERS:
        return function(table), table
    function(table, directory / name)
    return directory / name, table


@pytest.mark.parametrize("output", READERS)
@pytest.mark.parametrize("source", SEEDS)
def test_carried_cells_read_back_equal_and_in_order(clustering, tmp_path, source, output):
    data, table = make_input(source, [SEEDS[source], len(output)], tmp_path)
    clustering.apply(data, tmp_path / output)
    written = READERS[output](tmp_path / output)
    written.pop("obs_names", None)
    # An .h5ad file has the numbers in X, before the other columns.
    order = sorted if output.endswith(".h5ad") else list
    assert order(written) == order([*table.column_names, "cluster"])
    labels = list(map(int, written["cluster"]))
    assert labels == [labels[0], 1 - labels[0]] * (ROW_COUNT // 2)
    for name in table.column_names[2:]:
        parse = COLUMNS[name][2]
        actual = [None if cell in (None, "") else parse(str(cell)) for cell in written[name]]
        assert actual == table[name].to_pylist(), name


@pytest.mark.parametrize("keep_all", [False, True])
@pytest.mark.parametrize("source", [*CONTAINERS, "in.parquet", "in.feather"])
def test_parquet_output_keeps_the_types(clustering, tmp_path, source, keep_all):
    data, table = make_input(source, SEEDS[source], tmp_path)
    names, path = table.column_names[2 : None if keep_all else -1], tmp_path / "out.parquet"
    clustering.selection.apply(data, path, keep=names)
    pd.testing.assert_frame_equal(
        to_pandas(pq.read_table(path))[names], to_pandas(table)[names], check_exact=True
    )


@pytest.mark.parametrize("through_file", [False, True])
def test_pandas_types_that_polars_lacks_reach_parquet(clustering, tmp_path, through_file):
    frame = to_pandas(make_table(0).select(["a", "b", "id"])).assign(
        unordered=pd.Categorical(["high", "low"] * 20, LEVELS),
        month=pd.period_range("2020-01", periods=ROW_COUNT, freq="M"),
        offset=pd.date_range("2020-01-01", periods=ROW_COUNT, tz="+05:30"),
    )
    frame.to_parquet(path := tmp_path / "in.parquet")
    clustering.apply(path if through_file else frame, tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet").iloc[:, :-1], frame)


def test_embedding_stays_one_column_in_parquet(clustering, tmp_path):
    table = make_table(0).select(["a", "b"]).append_column("v", [[[1.5, 2.0]] * ROW_COUNT])
    pq.write_table(table, path := tmp_path / "in.parquet")
    clustering.apply(path, output := tmp_path / "out.parquet")
    assert pq.read_table(output).drop_columns("cluster").equals(table)
    clustering.selection.apply(path, output, keep="v_1")
    assert pq.read_table(output)["v_1"].to_pylist() == [2] * ROW_COUNT
