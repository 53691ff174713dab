"""The scoreboard's metrics against hand-computed cases, and its commands on tiny tables."""

import h5py
import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_wine

import colsift
from benchmarks import ablation
from benchmarks.ablated import VARIANTS
from benchmarks.labelled_counts import LabelledCounts, concatenate_tables
from benchmarks.labelled_frames import LabelledFrame
from benchmarks.scoreboard import clusters, numeric
from benchmarks.scoreboard.__main__ import PARTS, main
from benchmarks.scoreboard.batches import count_batch_genes
from benchmarks.scoreboard.context import select_at_sizes
from benchmarks.speed.tables import write_counts
from benchmarks.suites import CLUSTERING_SUITES, iter_clustering_tables

CLASSES = np.arange(90) % 3
#: The first rows of the table in `shapes` have the background class.
BACKGROUND_ROW_COUNT = 6


def make_counts_table(values, genes, classes, batches=None):
    values, classes = sparse.csr_matrix(np.array(values, float)), np.array(classes)
    return LabelledCounts("cells", "counts", values, classes, np.array(genes), classes, batches)


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("tables"), np.random.default_rng(0)
    blobs = pl.DataFrame(12 * np.eye(3)[CLASSES] + rng.normal(size=(90, 3)))
    blobs = blobs.with_columns(pl.Series("class", CLASSES + 1))
    frames = dict.fromkeys(["tabular", "textbook", "natural", "many"], blobs) | {
        "mixed": blobs.with_columns(colour=np.array(["red", "green", "blue"])[CLASSES]),
        "multiview": blobs.with_columns(class_2=np.arange(90) % 2),
        "nested": blobs.with_columns(class_2=CLASSES == 0),
        "shapes": blobs.with_columns(pl.col("class") * (pl.row_index() >= BACKGROUND_ROW_COUNT)),
    }
    for suite, frame in frames.items():
        (directory / suite).mkdir()
        frame.write_parquet(directory / suite / "blobs.parquet")
    (directory / "everyday").mkdir()
    blobs.drop("class").write_csv(directory / "everyday" / "blobs.csv")
    (directory / "counts").mkdir()
    with h5py.File(write_counts(directory / "counts" / "cells.h5ad", 90, 400), "a") as file:
        file["obs/class/categories"], file["obs/class/codes"] = ["a", "b", "c"], CLASSES
        file["obs/batch/codes"] = np.arange(90) % 2
    return directory


def test_category_is_encoded_with_unit_variance_and_zero_for_missing_values():
    frame = pl.DataFrame({"size": [1.0, None, 3.0], "colour": ["red", "blue", None]})
    points = LabelledFrame("small", "mixed", frame, np.arange(3)).encode_columns([0, 1])
    expected = np.array([[-1, -(0.5**0.5), 0.5**0.5], [0, 0.5**0.5, -(0.5**0.5)], [1, 0, 0]])
    assert points == pytest.approx(1.5**0.5 * expected)


def test_concatenate_tables_aligns_genes_by_name():
    first = make_counts_table([[1, 2, 3]], list("cab"), [0])
    second = make_counts_table([[4, 5]], list("bc"), [1])
    result = concatenate_tables([first, second])
    assert result.values.toarray().tolist() == [[3, 1], [4, 5]]
    assert result.batches.tolist() == [0, 1]


def test_count_batch_genes_excludes_class_markers():
    values = [[9, 1, 9, 1], [9, 1, 1, 9], [1, 9, 9, 1], [1, 9, 1, 9]]
    table = make_counts_table(values, list("abcd"), [0, 0, 1, 1], batches=np.array([0, 1, 0, 1]))
    assert [count_batch_genes(table, genes) for genes in ([0, 1], [1, 2, 3])] == [0, 2]


def test_select_at_sizes_matches_separate_calls():
    wine, sizes = load_wine().data, [3, None]
    expected = [colsift.select(wine, n_features=size, random_state=1).indices for size in sizes]
    selections = select_at_sizes(wine, sizes, "structure", seed=1)
    assert [selection.indices for selection in selections] == expected


def test_clustering_tables_cover_every_suite_without_the_class_column(data_directory):
    tables = list(iter_clustering_tables(data_directory))
    assert [(table.suite, table.source, table.data.shape[1]) for table in tables] == [
        ("numeric", "blobs", 3),
        ("mixed", "blobs", 4),
        ("textbook", "blobs", 3),
        ("shapes", "blobs", 23),
        ("counts", "cells", 400),
        ("natural", "blobs", 3),
        ("many", "blobs", 3),
    ]
    assert [table.suite for table in tables if not table.counted_rows.all()] == ["shapes"]
    assert [table.suite for table in iter_clustering_tables(data_directory, ["cells"])] == [
        "counts"
    ]


def test_background_rows_of_shapes_are_not_scored(data_directory):
    (table,) = iter_clustering_tables(data_directory, suites=["shapes"])
    assert np.flatnonzero(~table.counted_rows).tolist() == list(range(BACKGROUND_ROW_COUNT))
    assert table.class_count == 3
    assert table.compute_ami(CLASSES) == pytest.approx(100)


def test_overall_ami_weights_suites_equally():
    scores = pl.DataFrame(
        {
            "table": list("abcd"),
            "suite": ["shapes"] * 3 + ["many"],
            "directory": ["shapes"] * 3 + ["many"],
            "AMI": [70.0, 80, 90, 20],
            "ARI between seeds": None,
        }
    )
    ((_, summary),) = clusters.summarise_scores(scores)
    assert summary.rows() == [("shapes", 3, 80), ("many", 1, 20), ("mean of 2 suites", 4, 50)]


def test_numeric_summary_reports_worst_loss_per_seed_and_for_the_mean():
    scores = pl.DataFrame(
        {"table": list("aabb"), "seed": [0, 1, 0, 1], "default size": [50.0, 60, 52, 54]}
    ).with_columns(
        **{"all columns": 60.0, "at budget": 55.0, "random": 51.0, "overlap": 1.0},
        suite=pl.lit("paper"),
        method=pl.lit("structure"),
        clustered=pl.Series([True, True, True, False]),
    )
    overall = list(numeric.summarise_scores(scores))[-1][1].row(0, named=True)
    assert (overall["worst loss"], overall["worst table"]) == (10, "a")
    assert overall["worst loss, mean of seeds"] == 7
    assert overall["gain over random"] == 4
    assert overall["clustered where NMI ≥ 50, %"] == 75


def test_every_part_scores_separated_blobs(data_directory, tmp_path, capsys):
    main([str(data_directory), "--seeds", "2", "--csv", str(tmp_path)])
    assert {path.stem for path in tmp_path.iterdir()} == set(PARTS)
    assert "| mean of 7 suites | 7 |" in capsys.readouterr().out
    scores = pl.read_csv(tmp_path / "clusters.csv")
    assert tuple(scores["suite"]) == CLUSTERING_SUITES
    # The classes of the counts table are unrelated to its values.
    blobs = scores.filter(table="blobs").select("AMI", "AMI, classes given")
    assert blobs.rows() == [(100, 100)] * 6
    agreements = pl.read_csv(tmp_path / "reproducibility.csv")
    assert agreements.select("between seeds", "between subsets").rows() == [(1, 1)]
    for suite in "mixed", "natural", "many":
        assert pl.read_csv(tmp_path / f"{suite}.csv")["default size"].to_list() == [100] * 4


def test_every_ablation_variant_patches_an_existing_name():
    wine = load_wine().data
    for variant in VARIANTS.values():
        with variant:
            assert colsift.select(wine).indices


def test_ablation_reports_missing_suites(tmp_path, capsys):
    with pytest.raises(SystemExit):
        ablation.main([str(tmp_path)])
    assert "numeric and mixed tables" in capsys.readouterr().err
