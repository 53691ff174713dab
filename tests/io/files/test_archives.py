import gzip
from zipfile import ZipFile

import numpy as np
import pytest

from colsift import InputError
from tests.io.forms import write_xlsx
from tests.io.support import BODY, HEADER, NUMBERS, get_numbers, read

TEXT = (HEADER + BODY).encode()


@pytest.fixture
def write_zip(tmp_path):
    def write_zip(members):
        with ZipFile(tmp_path / "archive.zip", "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return tmp_path / "archive.zip"

    return write_zip


@pytest.mark.parametrize("content", [TEXT, gzip.compress(TEXT, mtime=0)], ids=["plain", "gzip"])
def test_metadata_and_documentation_members_are_ignored(write_zip, content):
    ignored = ["data/", "__MACOSX/data/._t.csv", "data/.DS_Store", "data/README.txt"]
    table = read(write_zip({**dict.fromkeys(ignored, b""), "data/t.csv": content}))
    assert get_numbers(table) == NUMBERS
    assert "zipped 't.csv'" in table.notes[0]


def test_several_tables_need_the_sheet_option(write_zip):
    path = write_zip({"a.csv": b"x\n1\n", "b.csv": TEXT})
    with pytest.raises(InputError, match=r"Choose from 'a\.csv', 'b\.csv' with ReadOptions\(sheet"):
        read(path)
    assert get_numbers(read(path, sheet="b.csv")) == NUMBERS


def test_sheet_option_applies_to_a_zipped_workbook(write_zip, tmp_path):
    write_xlsx(book := tmp_path / "book.xlsx", list(NUMBERS), np.array([*NUMBERS.values()]).T)
    assert get_numbers(read(write_zip({"book.xlsx": book.read_bytes()}), sheet="Sheet")) == NUMBERS


def test_empty_archive_is_rejected(write_zip):
    with pytest.raises(InputError, match="no file with data"):
        read(write_zip({}))
