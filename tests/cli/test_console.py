"""Notes and errors on standard error."""

import sys

import pytest

from colsift.cli.console import print_notes

termios = pytest.importorskip("termios")
pty = pytest.importorskip("pty")

NOTE = "Counted 12 infinite cells as missing, in 'monthly-spend', 'age' and 'visits'. " * 2 + "End"


def test_note_wraps_to_the_width_of_a_terminal(monkeypatch):
    reader_descriptor, writer_descriptor = pty.openpty()
    termios.tcsetwinsize(writer_descriptor, (24, 50))
    with open(reader_descriptor) as reader, open(writer_descriptor, "w") as writer:  # noqa: PTH123
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", writer)
            print_notes([NOTE, "Sentinel"])
        lines = [line.rstrip("\n") for line in iter(reader.readline, "Sentinel\n")]
    assert 40 < max(map(len, lines)) <= 50
    assert " ".join(lines).split() == NOTE.split()


def test_note_stays_on_one_line_in_a_pipe(capsys):
    print_notes([NOTE])
    assert capsys.readouterr().err == f"{NOTE}\n"
