import numpy as np
import polars as pl
import pytest

from benchmarks.paper.__main__ import main
from benchmarks.paper.experiment import run_table
from benchmarks.paper.significance import compute_mean_ranks, count_wins_draws_losses
from tests.synthetic_tables import make_cluster_labels, make_clustered_table


def test_purities_tie_at_one_decimal_and_share_a_rank():
    purities = {"a": np.array([70.01, 60, 50]), "b": np.array([70.02, 55, 40])}
    assert count_wins_draws_losses(purities["a"], purities["b"]) == (2, 1, 0)
    assert compute_mean_ranks(purities, "min") == pytest.approx({"a": 1, "b": 5 / 3})
    assert compute_mean_ranks(purities, "average") == pytest.approx({"a": 3.5 / 3, "b": 5.5 / 3})


def test_purity_is_100_on_separated_classes_and_50_on_unrelated_ones():
    groups = np.arange(60) % 2
    values = 20 * groups[:, None] + np.random.default_rng(0).normal(size=(60, 4))
    assert set(run_table("related", values, groups, run_count=3).purity.values()) == {100}
    unrelated = np.arange(60) // 30
    assert set(run_table("unrelated", values, unrelated, run_count=3).purity.values()) == {50}


def test_proposed_is_the_maximum_of_both_fselect_variants():
    purity = run_table(
        "planted", make_clustered_table(60), make_cluster_labels(60), run_count=3
    ).purity
    assert purity["fselect-vs"] != purity["fselect-en"]
    assert purity["proposed"] == max(purity["fselect-vs"], purity["fselect-en"])


def test_main_writes_every_table_and_figure(tmp_path):
    for seed in range(3):
        frame = pl.DataFrame(make_clustered_table(45, 5, seed, gap=2)).with_columns(
            kind=make_cluster_labels(45)
        )
        frame.write_csv(tmp_path / f"table{seed}.csv")
    (published := tmp_path / "published.txt").write_text(
        "table,fselect_vs,fselect_en,pfa,mitra,laplacian,proposed,all_columns\n"
        "table0,50,60,55,52,58,60,70\ntable2,61,60,50,57,51,61,65\nabsent,1,1,1,1,1,1,1\n"
    )
    output = tmp_path / "results"
    options = ["--label", "kind", "--runs", "2", "--published", str(published)]
    main([str(tmp_path), "--output", str(output), *options])
    text = (output / "tables.md").read_text(encoding="utf-8")
    for title in "Table 2.", "Table 2a", "Table 3a", "Table 3b", "Table 4", "Friedman":
        assert f"## {title}" in text
    assert "| all columns | 67.50 |" in text
    assert "table1" not in text
    assert {path.name for path in output.glob("*.svg")} == {"figure2.svg", "figure3.svg"}
