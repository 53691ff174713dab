import numpy as np
import pytest

from colsift import InputError
from tests.io.support import as_csv, get_cells, get_numbers, make_measurements, read

VALUES = make_measurements(300)


@pytest.mark.parametrize("corner", ["gene\t", "\t", ""])
def test_genes_in_rows(save, corner):
    table = read(save(f"{corner}s1\ts2\ts3\nCD4\t1\t0\t4\nMAX\t2\t3\t5\n"), transpose=True)
    assert get_numbers(table) == {"CD4": [1, 0, 4], "MAX": [2, 3, 5]}
    assert get_cells(table, "sample") == ["s1", "s2", "s3"]


def test_numbered_genes_become_names(save):
    table = read(save("gene_id,s1,s2\n920,1,0\n925,2,3\n"), transpose=True)
    assert get_numbers(table) == {"920": [1, 0], "925": [2, 3]}


@pytest.mark.parametrize("header", ["λ,a,b,c,d,e\n", ""])
def test_ascending_numbers_become_names(save, header):
    rows = [[300.5 + index, *row] for index, row in enumerate(VALUES)]
    table = read(save(header + as_csv(rows)), transpose=True)
    assert get_numbers(table)["301.5"] == VALUES[1].tolist()


def test_table_sorted_by_its_first_sample_keeps_it(save):
    rows = [["s1", "s2", "s3"], *([index, *row[:2]] for index, row in enumerate(VALUES))]
    assert get_cells(read(save(as_csv(rows)), transpose=True), "sample") == ["s1", "s2", "s3"]


def test_feature_annotations_are_dropped_and_sample_annotations_kept(save):
    header = "Geneid,Start,Strand,Length,s1,s2,s3\nstate,,,,ill,well,ill\n"
    table = read(save(header + "CD4,91,+,700,1,0,4\nMAX,17,+,820,2,3,5\n"), transpose=True)
    assert get_numbers(table) == {"CD4": [1, 0, 4], "MAX": [2, 3, 5]}
    assert get_cells(table, "state") == ["ill", "well", "ill"]
    assert "'Start', 'Strand', 'Length'" in table.notes[-1]


def test_invalid_cell_error_does_not_suggest_ignore(save):
    with pytest.raises(InputError, match=r"line 3 has '<1', which is no number\. Correct"):
        read(save("gene,s1,s2\nA,1,2\nB,<1,3\nC,4,5\n"), transpose=True)


ROW_MEANS = 100 * np.random.default_rng(0).normal(size=(300, 1))


@pytest.mark.parametrize(
    ("name", "header", "label", "values", "is_suggested"),
    [
        ("t.gct", "Name,a,b,c,d,e", "G{}", VALUES, True),
        ("t.csv", "gene_symbol,a,b,c,d,e", "G{}", VALUES, True),
        ("t.csv", "Wavelength (nm),a,b,c,d,e", "{}", VALUES, True),
        ("t.csv", ",GSM1,GSM2,GSM3,GSM4,GSM5", "G{}", VALUES, True),
        ("t.csv", ",a,b,c,d,e", "ENSG{:011}", VALUES, True),
        ("t.csv", ",a,b,c,d,e", "G{}", VALUES + ROW_MEANS, True),
        ("t.csv", ",a,b,c,d,e", "G{}", VALUES, False),
        ("t.csv", "name,x1,x2,x3,x4,x5", "G{}", VALUES, False),
        ("t.csv", "day,a,b,c,d,e", "1{:03}-01-31", VALUES + ROW_MEANS, False),
    ],
)
def test_transposition_is_suggested(save, name, header, label, values, is_suggested):
    path = save(
        f"{header}\n" + as_csv([label.format(index), *row] for index, row in enumerate(values)),
        name,
    )
    assert ("transpose=True" in read(path).notes[-1]) == is_suggested
    assert read(path, transpose=True).n_rows == 5
