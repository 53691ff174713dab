import numpy as np
import polars as pl
import pytest

from colsift import InputError
from tests.io.support import BODY, HEADER, NUMBERS, get_cells, get_numbers, read, select


def test_files_of_any_format_and_column_order_are_one_table(save, tmp_path):
    pl.DataFrame({"b": [8], "name": ["Gus"], "a": [0.25]}).write_parquet(tmp_path / "3.parquet")
    paths = [save(HEADER + BODY, "1.csv"), save("b;a;name\n1;9,5;Fay\n", "2.csv")]
    paths.append(tmp_path / "3.parquet")
    table = read(paths)
    assert get_numbers(table) == {"a": [*NUMBERS["a"], 9.5, 0.25], "b": [*NUMBERS["b"], 1, 8]}
    assert get_cells(table, "name")[4:] == ["Ed", "Fay", "Gus"]
    kept = select(paths, keep=["name", "a", "b"]).apply(paths)
    assert kept.rows()[4:] == [("Ed", 3.5, 6), ("Fay", 9.5, 1), ("Gus", 0.25, 8)]


def test_names_may_differ_in_letter_case(save):
    paths = [save(HEADER + BODY, "1.csv"), save(HEADER.upper() + BODY, "2.csv")]
    assert get_numbers(read(paths)) == {name: 2 * values for name, values in NUMBERS.items()}
    assert select(paths, keep=["name", "a", "b"]).apply(paths).columns == ["name", "a", "b"]


def test_files_with_different_columns_are_rejected(save):
    with pytest.raises(InputError, match="only one of them has 'b', 'c'"):
        read([save(HEADER + BODY, "1.csv"), save("name,a,c\n" + BODY, "2.csv")])


def test_column_that_is_text_in_one_file_is_reported(save):
    paths = [save(HEADER + BODY, "1.csv"), save(HEADER + "Fay,low,1\nGus,high,2\n", "2.csv")]
    with pytest.raises(InputError, match=r"'a' holds numbers in some files, but text in .*2\.csv"):
        select(paths)


def test_text_column_may_be_empty_in_one_file(save):
    table = read([save(HEADER + ",1,2\n,3,1\n", "1.csv"), save(HEADER + BODY, "2.csv")])
    assert list(get_numbers(table)) == ["a", "b"]


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_integers_are_not_rounded_to_the_floats_of_another_file(tmp_path, file_format):
    paths = [tmp_path / f"part{index}.{file_format}" for index in range(2)]
    parts = [{"key": [2**53 + 1, 7], "size": [1, 2]}, {"key": [0.5, 1.5], "size": [0.5, 1.5]}]
    for path, part in zip(paths, parts, strict=True):
        getattr(pl.DataFrame(part), f"write_{file_format}")(path)
    frame = pl.concat(read(paths).iter_frames(np.arange(2)))
    assert frame["key"].to_list() == ["9007199254740993", "7", "0.5", "1.5"]
    assert frame["size"].to_list() == [1, 2, 0.5, 1.5]
