"""`Clustering.to_sql`, run in SQLite and DuckDB and compared with `predict`."""

import csv
import sqlite3
import warnings
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
import sqlglot
from click.testing import CliRunner
from sqlglot import exp

import colsift
from colsift.cli import main
from colsift.clustering.scorer import Scorer
from colsift.tree.model import ClusterTree
from colsift.tree.router import Router
from tests.customers import customers
from tests.surveys import make_survey

ENGINES = pytest.mark.parametrize("engine", ["sqlite", "duckdb"])
DIALECTS = ["sqlite", "duckdb", "postgres", "bigquery", "snowflake"]


def quote_name(name):
    return '"' + name.replace('"', '""') + '"'


def run_statement(clustering, frame, engine, table_name="people", **arguments):
    """Load ``frame`` with its types, and return the labels. Other columns must be unchanged."""
    statement = clustering.to_sql([table_name], dialect=engine, **arguments)
    with closing(sqlite3.connect(":memory:") if engine == "sqlite" else duckdb.connect()) as db:
        if engine == "sqlite":
            # The defaults of SQLite 3.31, which builds may still have.
            db.setlimit(sqlite3.SQLITE_LIMIT_EXPR_DEPTH, 1000)
            db.setlimit(sqlite3.SQLITE_LIMIT_FUNCTION_ARG, 127)
            names, markers = ",".join(map(quote_name, frame.columns)), ",".join("?" * frame.width)
            db.execute(f"CREATE TABLE {quote_name(table_name)} ({names})")
            db.executemany(f"INSERT INTO {quote_name(table_name)} VALUES ({markers})", frame.rows())
        else:
            db.register(table_name, frame.to_arrow())
        cursor = db.execute(statement)
        assert [column[0] for column in cursor.description] == [*frame.columns, "cluster"]
        rows = cursor.fetchall()
    assert [row[0] for row in rows] == frame.to_series().to_list()
    return [row[-1] for row in rows]


def predict_quietly(clustering, frame):
    with warnings.catch_warnings(action="ignore"):
        return clustering.predict(frame, check=False).tolist()


@pytest.fixture(scope="module")
def survey_clustering():
    survey = make_survey()
    clustering = colsift.cluster(survey, n_clusters=3, keep=survey.columns, categorical="zone")
    recodings = [number.recoding for number in clustering.encoding.numbers if number.recoding]
    assert {"opinion", "hobbies", "newsletter", "loyal", "distance"} == {
        r.column for r in recodings
    }
    assert {number.log_sign for number in clustering.encoding.numbers} == {-1, 0, 1}
    assert max(len(category.columns) for category in clustering.encoding.categories) == 3
    # Many small clusters have many borders, so that an error in any feature changes some label.
    return clustering.cut_tree(25)


@pytest.fixture(scope="module")
def customer_clustering():
    return colsift.cluster(customers(), n_clusters=3)


def make_messy_survey():
    survey, rng = make_survey(400, seed=1), np.random.default_rng(0)

    def rewrite_cells(name, *functions):
        choices = rng.integers(4 * len(functions), size=survey.height)
        cells = [
            functions[choice](cell) if cell and choice < len(functions) else cell
            for cell, choice in zip(survey[name], choices, strict=True)
        ]
        return pl.Series(name, cells, survey[name].dtype)

    spellings = (
        str.upper,
        str.lower,
        lambda cell: f"\t{cell.replace(' ', ' \xa0 ').replace(';', ' ; ')} ",
        lambda _: "N/A",
        lambda _: "never seen",
        lambda _: None,
    )
    extremes = [lambda _, value=value: value for value in (None, 1e9, -1e9, np.inf)]
    return survey.with_columns(
        *(rewrite_cells(name, *spellings) for name in ("brand", "opinion", "hobbies", "city")),
        *(rewrite_cells(name, *extremes) for name in ("spend", "debt", "distance")),
        *(rewrite_cells(name, lambda _: None) for name in ("color_g", "autopay", "zone")),
    )


@ENGINES
def test_every_encoding_agrees_on_messy_rows(survey_clustering, engine):
    frame = make_messy_survey()
    expected = predict_quietly(survey_clustering, frame)
    assert len(set(expected)) > 20
    assert run_statement(survey_clustering, frame, engine) == expected


def test_raw_csv_files_agree(survey_clustering, tmp_path):
    """SQLite imports every cell as text, and DuckDB reads Yes and No as booleans."""
    make_survey(200, seed=2).write_csv(path := tmp_path / "new.csv")
    expected = predict_quietly(survey_clustering, path)
    with closing(duckdb.connect()) as db:
        db.read_csv(path).create("people")
        rows = db.execute(survey_clustering.to_sql("main.people", "duckdb")).fetchall()
    assert [row[-1] for row in rows] == expected
    header, *cells = csv.reader(path.read_text("utf-8").splitlines())
    text = pl.DataFrame(cells, header, orient="row")
    assert run_statement(survey_clustering, text, "sqlite") == expected


@ENGINES
def test_merged_and_split_clusters_agree(customer_clustering, engine):
    edited = customer_clustering.cut_tree(6).merge_clusters([0, 5])
    edited = edited.split_cluster(customers(), 0, n_clusters=3, only=["height", "region"])
    frame = customers(300, seed=1)
    frame = frame.with_columns(frame["height"].scatter(range(40), None))
    frame = frame.with_columns(frame["region"].scatter(range(20, 60), None))
    assert len(edited.router.stages) == 2
    assert run_statement(edited, frame, engine) == predict_quietly(edited, frame)


def test_200_components_stay_within_the_limits(customer_clustering):
    rng, encoding = np.random.default_rng(0), customer_clustering.encoding
    shape = 200, sum(variable.n_features for variable in encoding.variables)
    labels, priors = np.minimum(np.arange(200), 149), rng.normal(size=200)
    linear, constant, quadratic = rng.normal(size=(3, *shape))
    nested = Scorer(labels, priors, linear, constant, -np.abs(quadratic))
    scorer = Scorer(labels, np.zeros(200), rng.normal(size=shape), complete_row_scorer=nested)
    router, frame = Router.from_scorer(encoding, scorer), customers(100, seed=1)
    model = replace(customer_clustering, tree=ClusterTree(router), leaf_labels=tuple(range(150)))
    frame = frame.with_columns(frame["age"].scatter(range(0, 100, 3), None))
    features = np.hstack(
        model.selection.map_encoded(
            model.selection.open_table(frame, None, None), encoding, None, np.copy
        )
    )
    assert run_statement(model, frame, "sqlite") == scorer(features).tolist()


@ENGINES
def test_batches_are_corrected(engine):
    frame = customers().with_columns(site=pl.Series(["a", "b", None, "a"] * 150))
    frame = frame.with_columns(pl.col("age") + 15 * (pl.col("site") == "b").fill_null(False))
    clustering = colsift.cluster(frame, n_clusters=3, batch="site").cut_tree(12)
    frame = frame.with_columns(frame["site"].scatter(range(30), "new"))
    assert run_statement(clustering, frame, engine) == predict_quietly(clustering, frame)


def test_batches_that_were_values_need_a_column():
    clustering = colsift.cluster(customers(), n_clusters=3, batch=np.arange(600) % 2)
    with pytest.raises(colsift.InputError, match="Name their column with `batch`"):
        clustering.to_sql("people")
    frame = customers().with_columns(site=np.arange(600) % 2)
    expected = clustering.labels.tolist()
    assert run_statement(clustering, frame, "sqlite", batch="site") == expected


@ENGINES
def test_version_1_file_agrees(engine):
    clustering = colsift.load(Path(__file__).with_name("saved") / "clustering-1-classes.json")
    frame = customers(120, seed=1)
    frame = frame.with_columns(frame["age"].scatter(range(0, 120, 2), [999, -99, 9999] * 20))
    assert run_statement(clustering, frame, engine) == predict_quietly(clustering, frame)


@ENGINES
def test_rows_that_cannot_be_labelled(customer_clustering, engine):
    frame = customers(3).with_columns(pl.all().cast(pl.String))
    frame = frame.with_columns(column.scatter(0, None) for column in frame[:, 1:])
    frame = frame.with_columns(frame["spend"].scatter([1, 2], ["$1,200", "unknown"]))
    labels = run_statement(customer_clustering, frame, engine)
    assert labels == [-1, None, customer_clustering.labels[2]]


def test_names_and_levels_stay_text():
    names = {"age": 'a"ge` -- \\', "plan": "select; *"}
    levels = {"Basic": "it's \\' /* --", "Family": '"a" `b` $$ %s ?', "Senior": "{x} :y \\"}
    frame = customers().with_columns(pl.col("plan").replace(levels)).rename(names)
    clustering, table_name = colsift.cluster(frame, n_clusters=3), 'my.ta"ble` x'
    for engine in "sqlite", "duckdb":
        assert run_statement(clustering, frame, engine, table_name) == clustering.labels.tolist()
    for dialect in DIALECTS:
        [query] = sqlglot.parse(clustering.to_sql([table_name], dialect), dialect)
        assert {column.name for column in query.find_all(exp.Column)} >= {*names.values()}
        assert {literal.this for literal in query.find_all(exp.Literal)} >= {*levels.values()}


@pytest.mark.parametrize("dialect", DIALECTS[2:])
def test_other_dialects_parse_and_cast_safely(survey_clustering, dialect):
    statement = survey_clustering.cut_tree(3).to_sql("crm.main.people", dialect)
    query = sqlglot.parse_one(statement, dialect)
    assert query.named_selects == ["*", "cluster"]
    [table] = (table for table in query.find_all(exp.Table) if table.name == "people")
    assert (table.catalog, table.db) == ("crm", "main")
    assert query.find(exp.RegexpLike if dialect == "postgres" else exp.TryCast)


def test_an_absent_column_is_an_error_in_sqlite(customer_clustering):
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        run_statement(customer_clustering, customers(5).drop("age"), "sqlite")


def test_counts_and_very_wide_models_are_refused(customer_clustering):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(1, 2, (2, 30))[np.arange(100) % 2])
    with pytest.raises(colsift.InputError, match="counts has no SQL form"):
        colsift.cluster(counts, n_clusters=2, counts=True).to_sql("cells")
    age = customer_clustering.encoding.numbers[0]
    variables = tuple(replace(age, name=f"x{index}") for index in range(3000))
    encoding = replace(customer_clustering.encoding, variables=variables)
    router = Router.from_scorer(encoding, Scorer(np.arange(3), np.zeros(3), np.ones((3, 3000))))
    wide = replace(customer_clustering, tree=ClusterTree(router), leaf_labels=(0, 1, 2))
    with pytest.raises(
        colsift.InputError, match=r"too large for one SQL statement.*reduce_columns"
    ):
        wide.to_sql("wide")


@pytest.mark.parametrize(
    ("table_name", "dialect", "message"),
    [
        ("t", "sqlight", "Did you mean 'sqlite'"),
        ("", "duckdb", "table name"),
        ("a.b.c.d", "duckdb", "table name"),
    ],
)
def test_invalid_arguments_are_refused(customer_clustering, table_name, dialect, message):
    with pytest.raises(colsift.InputError, match=message):
        customer_clustering.to_sql(table_name, dialect)


def test_command_prints_the_statement(survey_clustering, tmp_path):
    (clustering := survey_clustering.cut_tree(3)).save(path := tmp_path / "saved.json")
    result = CliRunner().invoke(main, ["sql", str(path), "people", "--dialect", "sqlite"])
    assert result.stdout == clustering.to_sql("people", "sqlite") + "\n"
    clustering.selection.save(path)
    assert "holds a selection" in CliRunner().invoke(main, ["sql", str(path), "people"]).stderr
