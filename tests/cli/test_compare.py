import json

import polars as pl
import pytest
from click.testing import CliRunner

from colsift.cli import main
from colsift.selection.registry import METHODS
from tests.synthetic_tables import make_cluster_labels, make_clustered_table


@pytest.fixture
def run_command(tmp_path):
    path = tmp_path / "table.csv"
    pl.DataFrame(make_clustered_table(60, 5)).with_columns(kind=make_cluster_labels(60)).write_csv(
        path
    )
    return lambda command, *options: CliRunner().invoke(main, [command, str(path), *options])


def test_prints_methods_and_baselines(run_command):
    result = run_command(
        "compare", "-m", "pfa,mitra", "-m", "laplacian", "--label", "kind", "-n", "2"
    )
    assert result.exit_code == 0
    assert result.stdout.startswith("Compared 3 methods at 2 of 5 usable columns (60 rows).")
    for part in ("all columns", "random subsets", "Accuracy", "Overlap"):
        assert part in result.stdout
    assert "table.csv" in result.stderr


def test_json_is_the_only_standard_output(run_command):
    result = run_command("compare", "--json", "-m", "fselect-en,pfa", "--dependence", "xi")
    output = json.loads(result.stdout)
    assert output["selections"]["fselect-en"]["parameters"]["dependence"] == "xi"
    assert {entry["name"] for entry in output["entries"]} == {"fselect-en", "pfa"}


def test_unknown_method_exits_with_2(run_command):
    result = run_command("compare", "-m", "laplace")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "Did you mean 'laplacian'" in result.stderr


@pytest.mark.parametrize("method", METHODS)
def test_compare_and_select_give_the_same_selection(run_command, method):
    options = ["-m", method, "-n", "2", "--ignore", "kind", "--json"]
    compared = json.loads(run_command("compare", *options).stdout)["selections"][method]
    assert json.loads(run_command("select", *options).stdout) == compared
