import gzip
import json
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pytest
from scipy import sparse

from colsift.io.files.limits import MAX_COLUMNS, MAX_LINE_BYTES
from tests.io.support import as_csv, read

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The resource limits need Linux.")

#: Reads each file with 1 GiB more address space than the imports took, and a minute of CPU time.
RLIMIT_SCRIPT = """
import json, resource, sys
import polars, psutil, scipy.io, colsift

colsift.select(sys.argv[1], "fselect-vs")
limit = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
messages = {}
for path in sys.argv[2:]:
    try:
        colsift.select(path, "fselect-vs")
    except colsift.InputError as error:
        messages[path] = str(error)
print(json.dumps(messages))
"""


def write_bomb(path):
    path.write_bytes(gzip.compress(b"1,2\n" * 2**22) * 200)


def write_zip_bomb(path, name="X.npy"):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, b"0")
        archive.infolist()[0].file_size = 2**31 - 1


def write_distant_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1000000"] = 1, 2
    book.save(path)


def write_oversized_header(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**10, 100)}
        np.lib.format.write_array_header_1_0(file, header)


def make_writer(*parts):
    return lambda path: path.write_text("".join(part * count for part, count in parts))


MATRIX_MARKET = "%%MatrixMarket matrix coordinate real general\n"
CASES = {
    "wide.csv": (make_writer(("1,", MAX_COLUMNS), ("1\n", 1)), "the limit is 2,000,000"),
    "wide.txt": (make_writer(("1 ", MAX_COLUMNS), ("1\n", 1)), "the limit is 2,000,000"),
    "wide.npz": (
        lambda path: sparse.save_npz(path, sparse.csr_array((2, 10**9))),
        "the limit is 2,000,000",
    ),
    "first-line.csv": (make_writer(("x", MAX_LINE_BYTES + 1)), "limit of 64 MiB"),
    "late-line.csv": (
        make_writer(("1,2\n", 500), ("3", MAX_LINE_BYTES + 2**20)),
        "limit of 64 MiB",
    ),
    "late-wide.csv": (make_writer(("1,2\n", 500), ("3,", 2**24), ("\n1,2", 10**4)), "cells"),
    "bomb.csv.gz": (write_bomb, "decompresses to more than 512 MiB"),
    "bomb.npz": (write_zip_bomb, "decompresses to more than 512 MiB"),
    "bomb.zip": (
        lambda path: write_zip_bomb(path, "table.csv"),
        "decompresses to more than 512 MiB",
    ),
    "bomb.xlsx": (write_zip_bomb, "decompresses to more than 512 MiB"),
    "corner.xlsx": (write_distant_cell, "spans 16,384,000,000 cells"),
    "claim.npy": (write_oversized_header, "not a whole, valid"),
    "claim.mtx": (make_writer((f"{MATRIX_MARKET}9 9 {10**12}\n1 1 1\n", 1)), "fewer entries"),
    "tall.mtx": (make_writer((f"{MATRIX_MARKET}{10**11} 9 1\n1 1 1\n", 1)), "GB of memory"),
}


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("limits")
    (directory / "small.csv").write_text("a,b\n1.5,2\n3,1\n4,7\n")
    for name, (write, _) in CASES.items():
        write(directory / name)
    command = [sys.executable, "-c", RLIMIT_SCRIPT, "small.csv", *CASES]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=300)
    for name in CASES:
        (directory / name).unlink()
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.mark.parametrize("name", CASES)
def test_oversized_input_is_rejected_within_memory_and_cpu_limits(messages, name):
    assert CASES[name][1] in messages[name]


def test_wide_table_and_long_cell_are_within_the_limits(save):
    rows = np.random.default_rng(0).integers(9, size=(3, 30_000))
    assert len(read(save(as_csv(rows))).schema.names) == 30_000
    long_text = "word, " * 50_000
    table = read(save(f'a,text\n1,"{long_text}end"\n2,short\n'))
    assert table.read_cells(1, np.array([0])) == [f"{long_text}end"]
