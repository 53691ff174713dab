"""Conventions that colsift shares with pandas, polars and scikit-learn."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_info, threadpool_limits

import colsift
from colsift.cli import main
from colsift.utils import threads
from tests.synthetic_tables import CLUSTERED_COLUMNS, make_clustered_table

VALUES = make_clustered_table(90, 5)
MIXED_COLUMNS = {
    "name": [f"s{row}" for row in range(90)],
    "day": [date(2020, 1, 1 + row % 28) for row in range(90)],
    "count": [row % 7 for row in range(90)],
    "size": [None, *VALUES[1:, 0]],
}


@pytest.mark.parametrize("make_generator", [np.random.RandomState, np.random.default_rng])
def test_generator_as_random_state_yields_a_reproducible_seed(make_generator):
    generator = make_generator(5)
    first, second = (colsift.select(VALUES, "random", random_state=generator) for _ in range(2))
    assert first.parameters["random_state"] != second.parameters["random_state"]
    assert first == colsift.select(VALUES, "random", random_state=make_generator(5))
    assert first == colsift.select(VALUES, "random", **first.parameters)


def test_random_state_none_uses_the_global_numpy_generator():
    def draw_seed():
        fitted = colsift.StructureSelect(random_state=None).fit(VALUES)
        return fitted.selection_.parameters["random_state"]

    np.random.seed(1)  # noqa: NPY002
    first, second = draw_seed(), draw_seed()
    np.random.seed(1)  # noqa: NPY002
    assert draw_seed() == first != second


@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 4), (-1, 4), (-2, 3), (-9, 1), (2, 2)])
def test_n_jobs_is_interpreted_as_in_joblib(n_jobs, expected):
    with threadpool_limits(4), threads.limit_threads(n_jobs):
        assert threads.get_thread_count() == expected


def test_thread_count_without_blas_follows_cpu_count_and_environment(monkeypatch):
    monkeypatch.setattr(threads, "_blas_libraries", list)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert threads.get_thread_count() == os.process_cpu_count()
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert threads.get_thread_count() == 3


def test_concurrent_calls_restore_global_settings(tmp_path):
    def select_with_report(index):
        report = tmp_path / f"{index}.html"
        return colsift.select(VALUES, n_jobs=1 + index % 2, report=report).kept

    expected = select_with_report(0)
    with threadpool_limits(3), matplotlib.rc_context({"font.size": 17}):
        before = threadpool_info(), matplotlib.rcParams.copy()
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(select_with_report, range(3))) == [expected] * 3
        assert (threadpool_info(), matplotlib.rcParams.copy()) == before


def test_time_limit_is_configurable():
    with pytest.raises(colsift.InputError, match=r"would take roughly .*time.limit"):
        colsift.select(VALUES, "dy-brodley", time_limit=1e-9)
    selection = colsift.select(VALUES, "dy-brodley", n_features=1, time_limit=math.inf)
    assert len(selection.indices) == 1
    assert selection.indices[0] in CLUSTERED_COLUMNS


@pytest.mark.parametrize(
    "columns",
    [
        range(5),
        [9, 7, "5", 3, 1],
        np.arange(5) + 400.5,
        pd.MultiIndex.from_product([["a"], range(5)]),
    ],
    ids=["positions", "mixed", "floats", "levels"],
)
def test_kept_indexes_a_frame_with_any_column_keys(tmp_path, columns):
    frame = pd.DataFrame(VALUES, columns=columns)
    selection = colsift.select(frame, report=tmp_path / "page.html")
    selection.save(tmp_path / "saved.json")
    assert (loaded := colsift.load(tmp_path / "saved.json")) == selection
    assert np.array_equal(frame[loaded.kept], VALUES[:, selection.indices])


@pytest.mark.parametrize("make_frame", [pl.DataFrame, pa.table, pd.DataFrame])
def test_transform_rejects_reordered_columns(make_frame):
    columns = dict(zip("abcde", VALUES.T, strict=True))
    selector = colsift.StructureSelect().fit(make_frame(columns))
    with pytest.raises(ValueError, match="same order"):
        selector.transform(make_frame(dict(reversed(columns.items()))))


def test_missing_values_of_nullable_columns_reach_an_imputer():
    frame = pd.DataFrame(VALUES).astype("Float64")
    frame.iloc[0] = pd.NA
    pipeline = make_pipeline(colsift.StructureSelect(2), SimpleImputer())
    imputed = pipeline.fit_transform(frame)
    assert imputed[0] == pytest.approx(VALUES[1:, pipeline[0].get_support()].mean(axis=0))


@pytest.mark.parametrize("make_frame", [pl.DataFrame, pa.table, pd.DataFrame])
@pytest.mark.parametrize("keep", [list(MIXED_COLUMNS), ["day", "count", "size"]])
def test_kept_text_and_dates_are_preserved_in_an_array(make_frame, keep):
    array = colsift.StructureSelect(keep=keep).fit_transform(make_frame(MIXED_COLUMNS))
    assert array[1].tolist() == [MIXED_COLUMNS[name][1] for name in keep]
    assert np.isnan(array[0, -1])


@pytest.mark.parametrize("make_frame", [pl.DataFrame, pa.table, pd.DataFrame])
@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_set_output_preserves_column_types(make_frame, output):
    selector = colsift.StructureSelect(keep=list(MIXED_COLUMNS)).set_output(transform=output)
    result = selector.fit_transform(make_frame(MIXED_COLUMNS))
    assert type(result).__module__.startswith(output)
    arrow = pa.table(result)
    assert arrow["day"].cast(pa.date32()).to_pylist() == MIXED_COLUMNS["day"]
    assert arrow["count"].type == pa.int64()
    assert arrow.drop(["day"]).to_pydict() == {
        name: MIXED_COLUMNS[name] for name in ("name", "count", "size")
    }


def test_error_names_the_argument_in_python_and_the_option_in_the_command(tmp_path):
    (path := tmp_path / "table.csv").write_text("--sep,b\n" + "1,2\n3,5\n" * 20 + "oops,4\n")
    with pytest.raises(colsift.InputError, match=r"Column '--sep' .* column with `ignore`\."):
        colsift.select(path)
    assert "column with --ignore." in CliRunner().invoke(main, ["select", str(path)]).stderr
