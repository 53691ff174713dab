import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import colsift
from colsift.cli import main
from tests.synthetic_tables import make_clustered_table

FRAME = pl.DataFrame(make_clustered_table(60, 5))


@pytest.fixture(autouse=True)
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("jan.csv", "feb.csv"):
        FRAME.write_csv(name)
    FRAME.write_ndjson("rows.json")
    return tmp_path


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "arguments",
    [
        "select --report feb.csv jan.csv",
        "compare --report feb.csv jan.csv",
        "select --save feb.csv jan.csv",
        "select --save rows.json jan.csv",
    ],
)
def test_an_option_mistaken_for_a_flag_overwrites_no_file(directory, arguments):
    before = read_files(directory)
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 2
    assert "would be lost" in result.stderr
    assert read_files(directory) == before


@pytest.mark.parametrize(
    "write",
    [
        lambda selection: selection.save("feb.csv"),
        lambda selection: colsift.report(FRAME, selection, "feb.csv"),
        lambda selection: colsift.select(FRAME, report="feb.csv"),
        lambda selection: selection.apply(FRAME, "link.parquet"),
        lambda selection: selection.apply("feb.csv", "link.csv"),
        lambda selection: selection.apply(pl.scan_csv("feb.csv").head(9), "feb.csv"),
    ],
)
def test_python_calls_replace_no_input_or_other_kind_of_file(directory, write):
    for name in ("link.csv", "link.parquet"):
        (directory / name).symlink_to("feb.csv")
    before = read_files(directory)
    with pytest.raises(colsift.InputError, match="would be lost"):
        write(colsift.select(FRAME))
    assert read_files(directory) == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    "script", ['"$@" - < jan.csv', '"$@" /dev/stdin < jan.csv', 'cat jan.csv | "$@" -']
)
def test_a_file_that_arrives_on_standard_input_is_an_input(directory, script):
    before = read_files(directory)
    command = [sys.executable, "-m", "colsift", "select", "-o", "jan.csv"]
    result = subprocess.run(["sh", "-c", script, "sh", *command], capture_output=True, check=False)
    assert b"is an input" in result.stderr
    assert read_files(directory) == before


def test_a_run_replaces_its_earlier_outputs_under_any_name(directory):
    (directory / "page").touch()
    for column_count in (1, 2):
        arguments = f"select jan.csv -n {column_count} --report page --save saved -o kept.csv"
        assert CliRunner().invoke(main, arguments).exit_code == 0
        assert (
            len(colsift.load("saved").kept) == len(pd.read_csv("kept.csv").columns) == column_count
        )
