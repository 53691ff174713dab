"""Warnings, unusable rows, outlier scores and drift, on tables that differ from the fitted one."""

import json
from pathlib import Path

import anndata
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn.metrics import roc_auc_score

import colsift
from colsift.cli import main
from tests.customers import TELLING, customers, segments

FRESH = customers(600, seed=1)


def replace_rows(frame, row_count, **values):
    """Set those columns to those values in the first ``row_count`` rows."""
    is_replaced = pl.int_range(pl.len()) < row_count
    return frame.with_columns(
        pl.when(is_replaced).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in values.items()
    )


@pytest.fixture(scope="module")
def saved_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("monitoring") / "clusters.json"
    colsift.cluster(customers(), n_clusters=3, keep=sorted(TELLING)).save(path)
    return path


@pytest.fixture(scope="module")
def clustering(saved_path):
    return colsift.load(saved_path)


@pytest.mark.filterwarnings("error")
def test_fresh_rows_give_no_warning_in_any_amount_or_mix(clustering):
    expected = clustering.predict(FRESH)
    for index in range(150):
        assert clustering.predict(FRESH[index]) == expected[index]
    for segment in range(3):
        assert len(set(clustering.predict(FRESH[segment::3]))) <= 2


@pytest.mark.parametrize(
    ("column", "factor", "row_count"),
    [("age", 12, 600), ("age", 12, 1), ("age", 0.1, 30), ("spend", 100, 600), ("spend", 0.01, 600)],
)
def test_a_changed_unit_is_named(clustering, column, factor, row_count):
    changed = FRESH.head(row_count).with_columns(pl.col(column) * factor)
    with pytest.warns(UserWarning, match=f"values in '{column}' are far|fit no cluster") as caught:
        clustering.predict(changed)
    assert f"'{column}'" in str(caught[0].message)
    assert caught[0].filename == __file__
    assert len(clustering.predict(changed, check=False)) == row_count


@pytest.mark.parametrize("row_count", [1, 600])
def test_recoded_levels_are_named(clustering, row_count):
    with pytest.warns(UserWarning, match="100% of the cells in 'plan'"):
        clustering.predict(FRESH.head(row_count).with_columns(pl.col("plan").str.head(1)))


def test_recoded_ordered_answers_are_named():
    answers = np.array(["Disagree", "Neutral", "Agree"])[segments(600)]
    frame = customers().with_columns(answer=answers)
    clustering = colsift.cluster(frame, n_clusters=3, keep="answer")
    changed = frame.with_columns(pl.col("answer").replace("Agree", "A"))
    with pytest.warns(UserWarning, match="33% of the cells in 'answer'"):
        clustering.predict(changed)


def test_mostly_unusable_columns_are_an_error(clustering):
    changed = FRESH.with_columns(pl.col("age") * 12, pl.col("plan", "channel").str.head(1))
    with pytest.raises(colsift.InputError, match=r"3 of the 5 kept columns .* check=False"):
        clustering.predict(changed)
    assert {"age", "plan", "channel"} == set(clustering.check_drift(changed).columns)


def test_a_new_combination_of_usual_values_is_reported(clustering):
    changed = replace_rows(FRESH, 30, age=70.0, spend=1100.0)
    with pytest.warns(UserWarning, match="[56]% of the rows fit no cluster"):
        clustering.predict(changed)
    report = clustering.check_drift(changed)
    assert (report.has_drift, report.columns) == (True, [])
    assert report.outlier_share == (clustering.score_outliers(changed) > 0.5).mean()


def test_a_row_without_a_usable_cell_gets_minus_one(clustering):
    changed = replace_rows(FRESH, 2, **dict.fromkeys(TELLING))
    changed = replace_rows(changed, 1, plan="Gold")
    labels = clustering.predict(changed)
    assert labels.tolist() == [-1, -1, *clustering.predict(FRESH)[2:]]
    assert clustering.score_outliers(changed)[:2].tolist() == [1, 1]
    shares = [cluster.share for cluster in clustering.clusters]
    np.testing.assert_allclose(clustering.predict_proba(changed)[0], shares)
    assert clustering.predict(pl.DataFrame(changed[1].to_dicts())).tolist() == [-1]


def test_a_fit_leaves_empty_rows_out_of_its_clusters(tmp_path):
    frame = replace_rows(customers(300), 4, **dict.fromkeys(TELLING))
    frame = frame.with_columns(segment=segments(300), site=np.arange(300) // 150)
    report = tmp_path / "report.html"
    clustering = colsift.cluster(
        frame, n_clusters=3, only=sorted(TELLING), label="segment", batch="site", report=report
    )
    assert np.flatnonzero(clustering.labels < 0).tolist() == [0, 1, 2, 3]
    assert sum(cluster.size for cluster in clustering.clusters) == 296
    assert clustering.label_scores["purity"] > 0.97
    assert "4 rows without a usable cell" in report.read_text()
    clustering.apply(frame, tmp_path / "labelled.h5ad")
    written = anndata.read_h5ad(tmp_path / "labelled.h5ad").obs["cluster"]
    assert (written.isna().sum(), list(written.cat.categories)) == (4, ["0", "1", "2"])


@pytest.mark.parametrize("is_in_fit", [False, True])
def test_planted_outliers_rank_first(is_in_fit):
    rng = np.random.default_rng(0)
    mixing = np.eye(5) + 0.4 * rng.normal(size=(5, 5))
    values = (7 * np.eye(5)[segments(900)] + rng.normal(size=(900, 5))) @ mixing
    is_outlier = np.arange(900) < 27
    values[is_outlier] = rng.uniform(values.min(axis=0), values.max(axis=0), (27, 5))
    fitted = values if is_in_fit else values[~is_outlier]
    scores = colsift.cluster(fitted, n_clusters=3, keep=list(range(5))).score_outliers(values)
    assert roc_auc_score(is_outlier, scores) > 0.95
    assert 0 <= scores.min() < scores.max() <= 1
    assert (scores[~is_outlier] > 0.5).mean() < 0.01


def test_a_value_beyond_the_clipping_limit_raises_the_score(clustering):
    rows = FRESH[[2, 2, 2, 2]].with_columns(age=pl.Series([70.0, 110, 300, 1e300]))
    assert (np.diff(clustering.score_outliers(rows)) > 0).all()


def test_fresh_tables_have_no_drift(clustering):
    assert sum(clustering.check_drift(customers(300, seed)).has_drift for seed in range(2, 22)) <= 1


def test_a_small_difference_in_many_rows_is_no_drift():
    def make_rows(row_count, seed):
        noise = np.random.default_rng(seed).normal(size=(row_count, 3))
        return 6 * np.eye(3)[segments(row_count)] + noise

    clustering = colsift.cluster(make_rows(30_000, 0), n_clusters=3, keep=[0, 1, 2])
    new_rows = make_rows(100_000, 1)
    assert not clustering.check_drift(new_rows + 0.05 * new_rows.std()).has_drift
    new_rows[50_000:, 1] += 2 * new_rows.std()  # the sample must reach the end of the table
    assert clustering.check_drift(new_rows).columns == ["x1"]


@pytest.mark.parametrize(
    ("change", "column", "text"),
    [
        (pl.col("age") + pl.col("age").std(), "age", "mean"),
        (pl.col("plan").replace("Basic", "Lite"), "plan", "level Basic"),
        (pl.lit(None).alias("spend"), "spend", "missing cells"),
    ],
)
def test_drift_names_the_changed_column(clustering, change, column, text):
    report = clustering.check_drift(FRESH.with_columns(change))
    assert (report.has_drift, report.columns) == (True, [column])
    assert any(line.startswith(column) and text in line for line in str(report).splitlines())


def test_drift_reports_the_shares_of_clusters(clustering):
    changed = pl.concat([FRESH, FRESH[::3]])
    report = clustering.check_drift(changed)
    label = str(clustering.predict(FRESH)[0])
    (change,) = (c for c in report.changes if (c.measure, c.level) == ("cluster", label))
    assert (change.fitted, change.current) == pytest.approx((1 / 3, 1 / 2), abs=0.01)


def test_the_columns_of_a_divided_cluster_are_checked_too(tmp_path):
    frame = customers().with_columns(height=pl.col("height") + 60 * (np.arange(600) % 2))
    clustering = colsift.cluster(frame, n_clusters=3, only=sorted(TELLING))
    clustering.split_cluster(frame, 0, n_clusters=2, only="height").save(tmp_path / "divided.json")
    divided = colsift.load(tmp_path / "divided.json")
    changed = frame.with_columns(pl.col("height") * 10)
    with pytest.warns(UserWarning, match="values in 'height' are far"):
        divided.predict(changed)
    assert divided.check_drift(changed).columns == ["height"]
    assert not divided.check_drift(frame).has_drift
    other_rows = changed.filter(clustering.labels != 0)
    assert set(divided.predict(other_rows)) == {1, 2}


def test_a_second_donor_may_lack_a_few_genes_but_not_bring_a_new_type_unnoticed():
    rng, types = np.random.default_rng(0), np.arange(400) % 4
    rates = rng.lognormal(0, 1, 300) * np.where(np.arange(300) // 20 == np.arange(4)[:, None], 8, 1)
    adata = anndata.AnnData(sparse.csr_matrix(rng.poisson(rates[types]), dtype=np.float32))
    adata.var_names = [f"G{index}" for index in range(300)]
    known = adata[types < 3].copy()
    clustering = colsift.cluster(known, n_clusters=3)
    kept = clustering.selection.kept
    with pytest.warns(UserWarning, match=r"2\d% of the rows fit no cluster"):
        clustering.predict(adata)
    subset = known[:, ~known.var_names.isin(kept[:3])].copy()
    with pytest.warns(UserWarning, match=f"lacks 3 of the {len(kept)} kept columns"):
        clustering.annotate(subset)
    assert subset.obs["cluster"].astype(int).tolist() == clustering.labels.tolist()
    assert subset.var["highly_variable"].sum() == len(kept) - 3
    with pytest.raises(colsift.InputError, match="lacks columns"):
        clustering.predict(known[:, ~known.var_names.isin(kept[::2])].copy())


@pytest.mark.parametrize("method", ["predict_proba", "score_outliers", "check_drift"])
def test_a_version_1_file_asks_for_a_new_fit(method):
    loaded = colsift.load(Path(__file__).parents[1] / "export/saved/clustering-1-classes.json")
    with pytest.raises(colsift.InputError, match="Fit again"):
        getattr(loaded, method)(FRESH)


def test_files_and_dask_give_the_results_of_a_frame(clustering, tmp_path):
    import dask.dataframe as dd

    frame, path = customers(25_000, seed=3), tmp_path / "rows.parquet"
    frame.write_parquet(path, row_group_size=4000)
    for data in (path, dd.from_pandas(frame.to_pandas(), npartitions=3)):
        np.testing.assert_allclose(clustering.predict_proba(data), clustering.predict_proba(frame))
        np.testing.assert_allclose(
            clustering.score_outliers(data), clustering.score_outliers(frame)
        )
        assert clustering.check_drift(data) == clustering.check_drift(frame)


@pytest.mark.parametrize("command", ["apply {saved} new.csv", "cluster new.csv --save {fitted}"])
def test_the_commands_write_the_scores(command, saved_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRESH.write_csv("new.csv")
    arguments = [part.format(saved=saved_path, fitted="fitted.json") for part in command.split()]
    options = ["-o", "out.parquet", "--probabilities", "--outlier-scores"]
    assert CliRunner().invoke(main, arguments + options).exit_code == 0
    loaded = colsift.load(saved_path if arguments[0] == "apply" else "fitted.json")
    written = pl.read_parquet("out.parquet")
    assert written[:, : FRESH.width].equals(FRESH)
    probabilities = written.select(pl.col(r"^probability_\d+$")).to_numpy()
    np.testing.assert_allclose(probabilities, loaded.predict_proba(FRESH))
    np.testing.assert_allclose(written["outlier_score"], loaded.score_outliers(FRESH))


def test_the_drift_command_has_its_own_exit_code(saved_path, tmp_path):
    def run_command(command, frame, *options):
        frame.write_csv(path := tmp_path / "new.csv")
        return CliRunner().invoke(main, [command, str(saved_path), str(path), *options])

    result = run_command("drift", FRESH)
    assert (result.exit_code, result.stdout[:20]) == (0, "No drift in 600 rows")
    changed = FRESH.with_columns(pl.col("age") * 12)
    result = run_command("drift", changed, "--json")
    assert (result.exit_code, json.loads(result.stdout)["columns"]) == (3, ["age"])
    assert run_command("drift", FRESH.drop("age")).exit_code == 2
    output = ["-o", str(tmp_path / "out.csv")]
    assert "'age' are far" in run_command("apply", changed, *output).stderr
    assert "'age'" not in run_command("apply", changed, *output, "--no-check").stderr
