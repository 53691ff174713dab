import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import colsift
from colsift.cli import main
from colsift.selection.registry import METHODS
from tests.preprocessing.test_counts_and_batches import make_patients
from tests.synthetic_tables import make_clustered_table


def run_command(*arguments, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=stdin)


@pytest.fixture
def table(tmp_path):
    frame = pl.DataFrame(make_clustered_table(gap=2.5)).with_columns(
        who=pl.format("00{}", pl.row_index())
    )
    frame.write_csv(path := tmp_path / "table.csv")
    return path


def test_example_runs_through_standard_input():
    result = run_command("select", "-", "--label", "cultivar", stdin=run_command("example").stdout)
    assert result.exit_code == 0
    assert "of 13 columns (structure, 178 rows)" in result.stdout
    assert result.stderr.startswith("Read standard input as")


def test_json_is_the_only_standard_output(table):
    result = run_command("select", table, "--json", "-m", "fselect", "-n", "0.5", "--alpha", "0.8")
    expected = colsift.select(table, "fselect", n_features=0.5, alpha=0.8)
    assert json.loads(result.stdout) == expected.to_dict()


def test_evidence_is_shown_on_request(table):
    assert "Picked again" not in run_command("select", table).stdout
    assert "Picked again" in run_command("select", table, "--evidence").stdout


def test_apply_writes_what_select_wrote(table, tmp_path):
    first, second, saved = (tmp_path / name for name in ("1.csv", "2.csv", "saved.json"))
    options = "-n", "3", "--keep", "who", "-o", first, "--save", saved
    assert run_command("select", table, *options).exit_code == 0
    text = pl.read_csv(table, infer_schema=False)
    text.rename(str.upper).write_csv(uppercase_path := tmp_path / "other.csv")
    assert run_command("apply", saved, uppercase_path, "-o", second).exit_code == 0
    expected = text.select("column_1", "column_3", "column_4", "who")
    assert first.read_text() == second.read_text().lower() == expected.write_csv()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--method", "nope"], "no method 'nope'"),
        (["--label", "nope"], "no column 'nope'"),
        (["--alpha", "2"], "alpha must be"),
        (["-n", "many"], "no count"),
        (["-o", "{table}"], "is an input"),
        (["--save", "{table}"], "is an input"),
        (["-o", "{directory}/a.csv", "--save", "{directory}/a.csv"], "same name"),
        (["-o", "{directory}/nowhere/a.csv"], "doesn't exist"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(table, arguments, message):
    before = table.read_bytes()
    result = run_command(
        "select", table, *(word.format(table=table, directory=table.parent) for word in arguments)
    )
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert [file.read_bytes() for file in table.parent.iterdir()] == [before]


def test_output_is_bounded_on_a_wide_table(tmp_path):
    np.save(path := tmp_path / "wide.npy", np.random.default_rng(0).normal(size=(60, 10_000)))
    lines = run_command("select", path, "-m", "fselect-en").stdout.splitlines()
    assert 10 < len(lines) < 35
    assert max(map(len, lines)) <= 100


def test_control_characters_in_names_are_escaped(tmp_path):
    names = ["\x1b[31mred", "[bold]b", "line\nbreak", "\x1b]0;title\x07", "=1+1"]
    pl.DataFrame(make_clustered_table(60, 5), schema=names).write_parquet(
        path := tmp_path / "odd.parquet"
    )
    for arguments in ["-n", "5", "--alpha", "1"], ["--label", "\x1b[2Jnope"]:
        output = CliRunner().invoke(main, ["select", str(path), *arguments], color=True).output
        assert output.replace("\n", "").isprintable()
        assert "\\x1b[" in output


def test_methods_lists_every_method():
    listed = [line.split()[0] for line in run_command("methods").stdout.splitlines()[1:]]
    assert listed == list(METHODS)


@pytest.mark.parametrize(
    ("arguments", "forbidden"),
    [
        (["--help"], {"numpy", "polars", "scipy"}),
        (["select", "--help"], {"numpy", "polars", "scipy"}),
        (["select", "{table}"], {"sklearn", "pandas", "matplotlib", "dask", "rich"}),
    ],
)
def test_command_imports_only_required_packages(table, arguments, forbidden):
    command = [sys.executable, "-X", "importtime", "-m", "colsift"]
    result = subprocess.run(
        command + [word.format(table=table) for word in arguments], capture_output=True, check=True
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.decode().splitlines()}
    assert "click" in imported
    assert not imported & forbidden


def test_customers_example_gives_named_clusters():
    example = run_command("example", "customers")
    assert example.stdout.startswith("customer_id,age,")
    assert "Made-up customers" in example.stderr

    result = run_command("cluster", "-", stdin=example.stdout)
    assert result.stdout.startswith("3 clusters in 600 rows, on 5 of 9 columns")
    for name in ("plan basic", "plan family", "plan senior"):
        assert name in result.stdout


def test_apply_prints_an_unseen_batch_warning_as_a_note(tmp_path):
    colsift.cluster(make_patients(), batch="hospital").save(saved := tmp_path / "saved.json")
    make_patients().with_columns(hospital=7).write_csv(later := tmp_path / "later.csv")
    result = run_command("apply", saved, later, "-o", tmp_path / "labelled.csv")
    assert result.exit_code == 0
    assert "\nThe fit saw no rows of these batches: '7'." in result.stderr
