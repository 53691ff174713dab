import bz2
import gzip
import io
import lzma
import sys
import tempfile
from compression import zstd

import pytest

from colsift import InputError
from tests.io.support import BODY, HEADER, NUMBERS, get_numbers, read

TEXT = (HEADER + BODY).encode()


@pytest.mark.parametrize("name", ["table.csv.gz", "TABLE.CSV", "a [1] *.txt", "таблица"])
@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress]
)
def test_compression_is_detected_from_the_content(save, compress, name):
    assert get_numbers(read(save(compress(TEXT), name))) == NUMBERS


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_standard_input_can_be_read_again_and_leaves_no_file(monkeypatch, tmp_path, compress):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(compress(TEXT))))
    table = read("-", in_memory=False)
    assert get_numbers(table) == get_numbers(table) == NUMBERS
    assert table.notes[0].startswith("Read standard input as ")
    del table
    assert not list(tmp_path.iterdir())


def test_unreadable_path_is_named_in_the_error(save, tmp_path):
    (empty_directory := tmp_path / "empty").mkdir()
    for path, cause in [
        (tmp_path / "absent.csv", "no such file"),
        (empty_directory, "a (folder|directory)"),
        (save(TEXT, "model.pkl"), r"doesn't read \.pkl"),
        (save(TEXT, "table.parquet"), "damaged or misnamed"),
    ]:
        with pytest.raises(InputError, match=f"Can't read .*{path.name}.*{cause}"):
            read(path)


def test_text_that_starts_like_a_signature_is_text(save):
    assert get_numbers(read(save("PAR1\tPAR2\n1\t2\n5\t3\n"))) == {"PAR1": [1, 5], "PAR2": [2, 3]}


def test_sheet_option_is_rejected_for_text(save):
    with pytest.raises(InputError, match="no sheets"):
        read(save(TEXT), sheet="Data")
