"""Truncated, corrupt and mutated files. Set COLSIFT_FUZZ_CASES to fuzz for longer."""

import io
import os
import random
from zipfile import ZipFile

import numpy as np
import pytest

from colsift import InputError
from colsift.io.files.delimited.ranges import ByteRange
from tests.io.forms import FORMS
from tests.io.support import BODY, HEADER, get_cells, get_numbers, make_measurements, read, select

CASE_COUNT = int(os.environ.get("COLSIFT_FUZZ_CASES", "30"))
#: Formats in which truncation row the end of a row is undetectable.
TEXT_FILE_NAMES = ("table.csv", "dense.arff", "sparse.arff")


@pytest.fixture
def write_sample(tmp_path):
    def write_sample(file_name):
        FORMS[file_name](tmp_path / file_name, list("abcde"), make_measurements(40))
        return (tmp_path / file_name).read_bytes()

    return write_sample


@pytest.mark.parametrize(
    "file_name",
    [file_name for file_name in FORMS if file_name not in (*TEXT_FILE_NAMES, "table.jsonl")],
)
def test_truncated_file_is_an_error(save, write_sample, file_name):
    content = write_sample(file_name)
    end = len(content) - (
        24 if file_name == "table.mtx" else 2
    )  # a number may lose digits unnoticed
    for length in [*range(1, end, len(content) // 25), end - 6, end]:
        with pytest.raises(InputError, match="Can't read"):
            get_numbers(read(save(content[:length], file_name)))


@pytest.mark.parametrize("file_name", TEXT_FILE_NAMES)
def test_text_truncated_inside_a_row_is_an_error(save, write_sample, file_name):
    content = write_sample(file_name)
    for length in range(content.rindex(b"\n", 0, -1) + 2, content.rindex(b",") + 1):
        with pytest.raises(InputError, match=r"Line 4\d "):
            read(save(content[:length], file_name))


@pytest.mark.parametrize(
    "file_name", ["table.csv.gz", "table.zip", "table.xlsx", "table.npz", "table.mat"]
)
def test_flipped_bit_in_a_compressed_file_never_changes_the_table(save, write_sample, file_name):
    content = write_sample(file_name)
    expected, n_rejected = get_numbers(read(save(content, file_name))), 0
    for offset in range(20, len(content), len(content) // 40):
        flipped = content[:offset] + bytes([content[offset] ^ 4]) + content[offset + 1 :]
        try:
            assert get_numbers(read(save(flipped, file_name))) == expected
        except InputError:
            n_rejected += 1
    assert n_rejected > 10


def test_workbook_with_a_changed_digit_fails_its_checksum(save, write_sample):
    stored = io.BytesIO()
    with (
        ZipFile(io.BytesIO(write_sample("table.xlsx"))) as compressed,
        ZipFile(stored, "w") as plain,
    ):
        for name in compressed.namelist():
            plain.writestr(name, compressed.read(name))
    with pytest.raises(InputError, match=r"sheet1\.xml is corrupt"):
        read(save(stored.getvalue().replace(b"<v>3", b"<v>4", 1), "table.xlsx"))


ARFF = "@relation r\n@attribute a real\n@attribute 'b c' {p,'q r'}\n@attribute d numeric\n@data\n"
SEEDS = {
    "plain": HEADER + BODY * 4,
    "report": "Survey;;\n\nname;a;b\n;cm;kg\n" + 'Ann;"1.234,5";7%\nBo;2,5;3%\n' * 9 + "Total;9;\n",
    "aligned": "# a b c\n" + '1.5  2  "x y"\n?    7  z\n3    1  New York\n' * 7,
    "row names": "a\tb\r\n" + "".join(f"r{row}\t{row % 5}\t00{row}\r\n" for row in range(20)),
    "quotes": "date,b,c\n" + '45000,"x,\n""y""",TRUE\n45010,,false\n' * 8,
    "dense arff": ARFF + "1,p,2\n?,'q r',5\n3,p,1\n",
    "sparse arff": ARFF + "{0 1,2 2}\n{1 'q r',2 5}\n{0 3}\n",
}
TOKENS = [
    *(bytes([byte]) for byte in b",;\t| \n\r\"'#%{}?.-(e0\0\xff\\@"),
    *(word.encode() for word in ["\n\n", "NA", "inf", "1e999", "9" * 30, "Total", "\nMean,", "€"]),
    *(word.encode() for word in ["\ufeff", "\x1c", "\x85", "\u2028", "１", "٣", "1_0", "true"]),
]


def mutate(text, rng):
    data = bytearray(text.encode())
    for _ in range(rng.choice([1, 1, 2, 4, 12])):
        start, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        match rng.randrange(8):
            case 0:
                del data[min(start, other) : max(start, other)]
            case 1:
                data[start:start] = data[other : other + 30]
            case 2:
                data = data.replace(data[start : start + 1], rng.choice(TOKENS))
            case _:
                data[start : start + rng.randrange(3)] = rng.choice(TOKENS)
    return bytes(data)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.usefixtures("small_chunks")
def test_mutated_text_is_read_or_raises_input_error(save, tmp_path, seed):
    n_read = 0
    for case in range(CASE_COUNT):
        rng = random.Random(f"{seed} {case}")
        path = save(mutate(SEEDS[seed], rng))
        options = rng.choice([{}] * 6 + [{"transpose": True}, {"header": False}, {"decimal": ","}])
        try:
            table = read(path, rng.random() < 0.5, **options)
            selection = select(table, keep=table.schema.names[0])
            assert len(selection.apply(table)) == table.n_rows
            selection.apply(table, tmp_path / "kept.csv")
            assert len(table.read_cells(0, np.arange(table.n_rows))) == table.n_rows
            n_read += 1
        except InputError:
            pass
        except BaseException as error:
            error.add_note(f"{options} {path.read_bytes()!r}")
            raise
    assert 0 < n_read < CASE_COUNT


def read_or_get_error(path):
    try:
        table = read(path)
        return get_numbers(table), [get_cells(table, name) for name in table.schema.names]
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if "arff" not in seed])
def test_polars_parser_agrees_with_the_reference_parser(save, monkeypatch, seed):
    for case in range(CASE_COUNT):
        path = save(mutate(SEEDS[seed], random.Random(f"exact {seed} {case}")))
        fast = read_or_get_error(path)
        with monkeypatch.context() as patch:
            patch.setattr(ByteRange, "_read_regular_bytes", lambda _: None)
            assert fast == read_or_get_error(path), path.read_bytes()
