"""Exit codes and clean-up. Subprocesses are used to test signals and standard streams."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

import colsift
from colsift.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals and /dev/full")

COMMAND = [sys.executable, "-m", "colsift"]
WINE = Path(colsift.__file__).parent / "data" / "wine.csv"
#: The command, with a writer that blocks after the output file is created.
BLOCKING_SCRIPT = """
import time
from colsift.cli import main
from colsift.io import writing
writing._write_text = lambda *_: time.sleep(60)
main()
"""


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=str)
def test_a_signal_leaves_no_partial_or_temporary_file(tmp_path, signal_number):
    with (
        WINE.open() as table,
        subprocess.Popen(
            [sys.executable, "-c", BLOCKING_SCRIPT, "select", "-", "-o", tmp_path / "kept.csv"],
            stdin=table,
            stderr=subprocess.PIPE,
            env=os.environ | {"TMPDIR": str(tmp_path)},
            preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),
        ) as process,
    ):
        while not list(tmp_path.glob("*.part")) and process.poll() is None:
            time.sleep(0.02)
        assert len(list(tmp_path.iterdir())) == 2  # the other is the copy of standard input
        process.send_signal(signal_number)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + signal_number
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "redirection"),
    [
        (["--help"], "> /dev/full"),
        (["select", WINE, "--json"], "> /dev/full"),
        (["example"], ">&-"),
        (["methods"], ""),  # a pipe that nobody reads
    ],
)
def test_a_closed_or_full_standard_output_gets_a_message(arguments, redirection):
    reader, writer = os.pipe()
    os.close(reader)
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, *arguments]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writer)
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].startswith("Error: Can't write to standard output")


def test_memory_error_exits_with_a_message(monkeypatch):
    def raise_memory_error(*_, **__):
        raise MemoryError

    monkeypatch.setattr("colsift.api.prepare_table", raise_memory_error)
    result = CliRunner().invoke(main, ["select", str(WINE)])
    assert result.exit_code == 2
    assert "not enough memory" in result.stderr


@pytest.mark.parametrize("command", ["", *main.commands])
def test_help_can_be_printed_in_any_code_page(command):
    result = CliRunner().invoke(main, [*command.split(), "--help"])
    assert result.stdout.startswith("Usage")
    assert result.stdout.isascii()
