"""`Clustering.profile` of a table, and its workbook."""

import anndata
import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal
from scipy import sparse

import colsift
from colsift.cli import main
from colsift.io import table as table_module
from tests.customers import customers, segments
from tests.surveys import AGREEMENT, make_survey


@pytest.fixture(scope="module")
def clustering():
    return colsift.cluster(customers(), n_clusters=3)


def make_outcomes(row_count=900):
    rng = np.random.default_rng(1)
    return customers(row_count, seed=1).with_columns(
        churn=1 * (rng.random(row_count) < 0.1 + 0.3 * segments(row_count)),
        rating=pl.Series(rng.normal(size=row_count) + 1e9).scatter(range(0, row_count, 3), None),
        fee=pl.lit(3),
    )


def get_values(profile, column, level=None, field="value"):
    rows = profile.filter(pl.col("column") == column, pl.col("level").eq_missing(level))
    return rows[field].to_list()


def compute_means(frame, labels, expression):
    means = frame.group_by(label=pl.Series(labels)).agg(mean=expression.mean())
    return means.sort("label")["mean"].to_list()


def test_every_column_has_the_statistics_of_all_rows(clustering):
    frame = make_outcomes()
    profile, labels = clustering.profile(frame), clustering.predict(frame)
    assert profile.schema == clustering.profile().schema
    assert set(profile["column"]) == set(frame.columns) - {"customer", "remark"}
    for column, level, cells in [
        ("spend", None, pl.col("spend")),
        ("height", None, pl.col("height")),
        ("rating", None, pl.col("rating")),
        ("fee", None, pl.col("fee")),
        ("churn", "1", pl.col("churn")),
        ("autopay", "false", ~pl.col("autopay")),
        ("region", "West", pl.col("region") == "West"),
    ]:
        expected = compute_means(frame, labels, cells)
        overall, std = frame.select(a=cells.mean(), b=cells.cast(float).std(ddof=0)).row(0)
        assert get_values(profile, column, level) == pytest.approx(expected, abs=1e-5)
        assert get_values(profile, column, level, "overall") == pytest.approx([overall] * 3)
        effects = [0 if mean is None or not std else (mean - overall) / std for mean in expected]
        assert get_values(profile, column, level, "effect") == pytest.approx(effects, abs=1e-3)
    assert get_values(profile, "fee", field="size") == np.bincount(labels).tolist()
    leading_columns = profile.group_by("cluster").first()["column"]
    assert set(leading_columns) <= set(clustering.selection.kept)


def test_weights_equal_repeated_rows(clustering):
    frame, weights = make_outcomes(), np.arange(900) % 4
    repeated = clustering.profile(frame[np.repeat(np.arange(900), weights)]).drop("size")
    by_values = clustering.profile(frame, sample_weight=weights)
    by_column = clustering.profile(frame.with_columns(w=weights), sample_weight="w")
    assert_frame_equal(by_values, by_column)
    keys = ["cluster", "column", "level"]
    assert_frame_equal(by_values.drop("size").sort(keys), repeated.sort(keys), abs_tol=2e-3)
    with pytest.raises(colsift.InputError, match="row 3"):
        clustering.profile(frame, sample_weight=np.where(np.arange(900) == 2, -1, 1))


def test_the_weight_column_of_the_fit_applies_where_it_is_present():
    frame = customers().with_columns(weight=1 + np.arange(600) % 5)
    clustering = colsift.cluster(frame, n_clusters=3, sample_weight="weight")
    profile, weight = clustering.profile(frame), pl.col("weight")
    expected = compute_means(frame, clustering.labels, pl.col("height") * weight / weight.mean())
    assert get_values(profile, "height") == pytest.approx(expected)
    assert "weight" not in profile["column"]
    expected = compute_means(frame, clustering.labels, pl.col("height"))
    assert get_values(clustering.profile(customers()), "height") == pytest.approx(expected)
    reduced = clustering.reduce_columns(frame, 1)
    shares = np.bincount(reduced.labels, frame["weight"]) / frame["weight"].sum()
    assert [cluster.share for cluster in reduced.clusters] == pytest.approx(shares)


def test_batches_files_and_dask_give_the_same_profile(clustering, tmp_path, monkeypatch):
    frame, keys = make_outcomes(), ["cluster", "column", "level"]
    expected = clustering.profile(frame).sort(keys)
    monkeypatch.setattr(table_module, "BLOCK_CELLS", 100)
    monkeypatch.setattr(table_module, "TEXT_BLOCK_ROWS", 100)
    frame.write_parquet(path := tmp_path / "new.parquet", row_group_size=200)
    for data in path, dd.from_pandas(frame.to_pandas(), npartitions=3):
        assert_frame_equal(clustering.profile(data).sort(keys), expected, abs_tol=2e-3)


def test_survey_columns_are_read_as_the_fit_reads_them():
    survey = make_survey()
    clustering = colsift.cluster(survey, n_clusters=3, only=["spend", "debt", "opinion", "age"])
    profile, labels = clustering.profile(survey), clustering.labels
    for column, level, cells in [
        ("age", None, pl.col("age").replace(-99, None)),
        ("distance", None, pl.col("distance")),
        ("opinion", None, pl.col("opinion").replace_strict(AGREEMENT, range(1, 6))),
        ("opinion", "Agree", pl.col("opinion") == "Agree"),
        ("hobbies=Jazz", "1", pl.col("hobbies").str.contains("Jazz").fill_null(False)),
        ("newsletter", "1", pl.col("newsletter").is_not_null()),
        ("loyal", "1", pl.col("loyal").is_not_null()),
        ("brand", "(not asked)", pl.col("brand").is_null()),
    ]:
        expected = compute_means(survey, labels, cells)
        assert get_values(profile, column, level) == pytest.approx(expected), column


def test_counts_give_every_gene_and_the_share_that_expresses_it():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(-1, 1.5, (2, 150))[np.arange(200) % 2])
    obs = pd.DataFrame({"donor": ["a"] * 50 + ["b"] * 150}, index=list(map(str, range(200))))
    adata = anndata.AnnData(sparse.csr_matrix(counts), obs)
    clustering = colsift.cluster(adata, n_clusters=2, n_features=20, counts=True)
    profile, is_member = clustering.profile(adata), clustering.labels == 1
    genes = profile.filter(pl.col("level").is_null(), cluster=1).sort(pl.col("column").cast(int))
    total = clustering.encoding.count_normaliser.target_total
    scaled = counts / counts.sum(axis=1, keepdims=True) * total
    assert genes["value"].to_numpy() == pytest.approx(scaled[is_member].mean(axis=0), rel=1e-5)
    assert genes["expressed"].to_numpy() == pytest.approx((counts[is_member] > 0).mean(axis=0))
    assert genes["overall_expressed"].to_numpy() == pytest.approx((counts > 0).mean(axis=0))
    assert get_values(profile, "donor", "a") == [0.25, 0.25]
    conditions = clustering.extract_rules(adata)[1].conditions
    assert {condition.column for condition in conditions} <= set(clustering.selection.kept)
    assert clustering.reduce_columns(adata, 3).agreement > 0.9


def test_sparse_measurements_equal_dense_ones():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 6)) * (rng.random((200, 6)) < 0.5)
    values[::2, :2] += 8
    clustering = colsift.cluster(values, n_clusters=2)
    assert_frame_equal(clustering.profile(sparse.csr_array(values)), clustering.profile(values))


def test_command_writes_values_and_indices_without_formulas(clustering, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = make_outcomes().with_columns(pl.col("region").replace("West", "=1+1"))
    frame = frame.rename({"height": "{=A1}"}).with_columns(balance=pl.col("age") - 30)
    frame.write_csv("new.csv")
    clustering.rename_clusters({0: "=Savers"}).save("saved.json")
    result = CliRunner().invoke(main, ["profile", "saved.json", "new.csv", "-o", "profile.xlsx"])
    assert result.exit_code == 0, result.output
    book, labels = openpyxl.load_workbook("profile.xlsx"), clustering.predict(frame)
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}
    values, indices = ({row[:2]: row[2:] for row in sheet.values} for sheet in book)
    assert values["Column", "Measure"][:2] == ("Whole table", "0: =Savers")
    assert values["Size", "rows"] == (900, *np.bincount(labels))
    assert {("region", "=1+1"), ("{=A1}", "mean")} <= values.keys()
    overall, rates = frame["churn"].mean(), np.array(compute_means(frame, labels, pl.col("churn")))
    assert ("churn", "0") not in values
    assert values["churn", "1"] == pytest.approx((overall, *rates))
    assert indices["churn", "1"] == pytest.approx((overall, *(100 * rates / overall)))
    assert indices["balance", "mean"][1:] == (None, None, None)


@pytest.mark.parametrize(("output", "message"), [("p.csv", "end its name"), ("t.xlsx", "an input")])
def test_workbook_replaces_no_other_file(clustering, tmp_path, output, message):
    customers(30).write_excel(tmp_path / "t.xlsx")
    with pytest.raises(colsift.InputError, match=message):
        clustering.write_profile(tmp_path / "t.xlsx", tmp_path / output)


@pytest.mark.parametrize("file_count", [1, 2])
def test_a_numeric_column_with_a_text_cell_is_omitted(clustering, tmp_path, file_count):
    salaries = pl.Series([str(1000 + 3 * row) for row in range(600)])
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    customers().with_columns(salary=salaries).write_csv(paths[0])
    customers().with_columns(salary=salaries.scatter(250, "secret")).write_csv(paths[1])
    columns = set(clustering.profile(paths[-file_count:])["column"])
    assert columns == set(clustering.profile(paths[0])["column"]) - {"salary"}
