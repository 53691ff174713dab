import gzip
import pickle
import sqlite3
import tarfile
from contextlib import closing

import pyarrow as pa
import pyarrow.orc
import pytest
from scipy import io

from colsift import InputError
from tests.io.support import BODY, get_numbers, read


def write_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("create table t (a)")


def write_tar(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("table.csv"))


def make_writer(content):
    return lambda path: path.write_bytes(content)


WRITERS = {
    "SQLite": write_sqlite,
    "tar archive": write_tar,
    "pickle": make_writer(pickle.dumps([1, 2])),
    "ORC": lambda path: pyarrow.orc.write_table(pa.table({"a": [1]}), path),
    "NetCDF": lambda path: io.netcdf_file(path, "w").close(),
    "LZ4": make_writer(pa.compress(BODY.encode(), "lz4", asbytes=True)),
    "R data": make_writer(gzip.compress(b"X\n\0\0\0\3\0\4\3\1")),
    "PDF": make_writer(b"%PDF-1.7\n1 0 obj\n"),
    "HTML": make_writer(b"<html><table><tr><td>1</td></tr></table></html>"),
}


@pytest.mark.parametrize("format_name", WRITERS)
def test_unsupported_format_is_named(tmp_path, format_name):
    WRITERS[format_name](path := tmp_path / "table.csv")
    with pytest.raises(InputError, match=f"It is .*{format_name}"):
        read(path)


@pytest.mark.parametrize("name", ["ORC", "FEA1", "CDF", "Obj", "<5", "{a}"])
def test_text_that_starts_like_another_format_is_text(save, name):
    assert get_numbers(read(save(f"{name}\tb\n1\t2\n5\t3\n"))) == {name: [1, 5], "b": [2, 3]}
