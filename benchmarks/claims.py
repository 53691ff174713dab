"""Measure how often label-free claims agree with the labels, and their false positives on noise."""

import argparse
import zlib
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import colsift
from benchmarks.labelled import NUMERIC_SUITES, Labelled, compute_kmeans_nmi, iter_numeric_tables
from benchmarks.markdown import Row, print_table
from benchmarks.planted_tables import CLOUDS, NOISE
from benchmarks.suites import iter_labelled_tables
from colsift.metrics.claims import RECOVERY_MARGINS, Outcome, build_claims
from colsift.utils.arrays import Floats

GROUPS = ("numeric", "mixed", "textbook", "copies", "counts", "noise")
#: A fast method from each family.
METHODS = ("structure", "fselect-vs", "fselect-en", "laplacian", "pfa", "variance")
#: A claim is checked only if the two subsets differ by more than this many points of 100 × NMI.
MIN_NMI_DIFFERENCE = 3
#: The subset size on count tables.
GENE_COUNT = 200
NOISE_SHAPES = ((60, 8), (300, 20))
NOISE_SEEDS = range(5)
RANDOM_SUBSET_COUNT = 10


def iter_group_tables(data_directory: Path, group: str) -> Iterator[Labelled]:
    if group != "copies":
        return iter_labelled_tables(data_directory, group)
    tabular = iter_numeric_tables(data_directory, suites=["tabular"])
    mixed = iter_labelled_tables(data_directory, "mixed")
    return (table.append_shuffled_copies() for table in (*tabular, *mixed))


def assign_split(table: Labelled) -> str:
    """The score and its margins were fitted on the "tuning" split, which has no count tables."""
    is_held_out = table.suite == "counts" or zlib.crc32(table.name.encode()) % 2
    return "check" if is_held_out else "tuning"


def compute_random_nmi(table: Labelled, size: int) -> float:
    rng, scores = np.random.default_rng(0), []
    for _ in range(RANDOM_SUBSET_COUNT):
        columns = np.sort(rng.permutation(table.column_count)[:size]).tolist()
        scores.append(compute_kmeans_nmi(table.encode_columns(columns), table.classes, [0]))
    return float(np.mean(scores))


def make_claim_row(subject: str, outcome: Outcome | None, gain: float) -> Row:
    """`gain` is the true difference in NMI, whose sign `outcome` predicts."""
    return {"subject": subject, "claim": str(outcome or Outcome.UNCLEAR), "gain": gain}


def iter_evidence_claims(table: Labelled, seed: int) -> Iterator[Row]:
    selection = colsift.select(table.values, evidence=True, random_state=seed)
    claims, nmi = build_claims(selection), table.nmi(selection.indices)
    random_nmi = compute_random_nmi(table, len(selection.indices))
    yield make_claim_row("structure vs all columns", claims.beside_all, nmi - table.all_columns_nmi)
    yield make_claim_row("structure vs random subsets", claims.beside_random, nmi - random_nmi)


def iter_comparison_claims(table: Labelled, comparison: colsift.Comparison) -> Iterator[Row]:
    nmis = {name: table.nmi(selection.indices) for name, selection in comparison.selections.items()}
    for entry in comparison.entries:
        outcome = None
        if comparison.has_structure:
            outcome = RECOVERY_MARGINS.compare(entry.score, comparison.all_columns.score)
        subject = "structure at the common size" if entry.name == "structure" else "other methods"
        gain = nmis[entry.name] - table.all_columns_nmi
        yield make_claim_row(f"{subject} vs all columns", outcome, gain)
    gain = nmis[comparison.entries[0].name] - compute_random_nmi(table, comparison.n_features)
    yield make_claim_row("winner vs random subsets", comparison.winner and Outcome.BETTER, gain)


def score_recommendation(table: Labelled, comparison: colsift.Comparison) -> Row:
    """Return the NMI of the method that `compare` ranks first, and that of simpler rules."""
    nmis = [table.nmi(comparison.selections[entry.name].indices) for entry in comparison.entries]
    return {
        "recommended": nmis[0],
        "structure": table.nmi(comparison.selections["structure"].indices),
        "highest score": nmis[np.argmax([entry.score for entry in comparison.entries])],
        "mean method": float(np.mean(nmis)),
        "names a winner, %": 100.0 * (comparison.winner is not None),
    }


def print_claims(claims: pl.DataFrame, seed_count: int) -> None:
    is_claimed = pl.col("claim") != Outcome.UNCLEAR.value
    is_checkable = pl.col("gain").abs() > MIN_NMI_DIFFERENCE
    is_correct = (pl.col("claim") == Outcome.BETTER.value) == (pl.col("gain") > 0)
    counts = claims.group_by("subject", "split").agg(
        cases=pl.len() / seed_count,
        claims=is_claimed.sum() / seed_count,
        checkable_cases=is_checkable.sum() / seed_count,
        checked_claims=(is_claimed & is_checkable).sum() / seed_count,
        checked_worse=((pl.col("claim") == Outcome.WORSE.value) & is_checkable).sum() / seed_count,
        percent_correct=100 * is_correct.filter(is_claimed & is_checkable).mean(),
    )
    print_table("Claims, per seed", counts.sort("subject", "split", descending=[False, True]), 1)


def choose_subset_size(table: Labelled) -> int | None:
    if table.suite in NUMERIC_SUITES:
        return table.budget
    return GENE_COUNT if table.suite == "counts" else None


def score_labelled_tables(
    data_directory: Path, groups: Sequence[str], seeds: range, csv_path: Path | None
) -> None:
    claims, recommendations = list[Row](), list[Row]()
    for group in groups:
        for table in iter_group_tables(data_directory, group):
            keys = {"group": group, "table": table.name, "split": assign_split(table)}
            for seed in seeds:
                comparison = colsift.compare(
                    table.values, METHODS, n_features=choose_subset_size(table), random_state=seed
                )
                rows = (
                    *iter_evidence_claims(table, seed),
                    *iter_comparison_claims(table, comparison),
                )
                claims += [keys | {"seed": seed} | row for row in rows]
                recommendations.append(keys | score_recommendation(table, comparison))
    if csv_path:
        pl.DataFrame(claims).write_csv(csv_path, float_precision=2)
    print_claims(pl.DataFrame(claims), len(seeds))
    for group_columns in ["group"], ["group", "split"]:
        means = (
            pl.DataFrame(recommendations)
            .group_by(group_columns, maintain_order=True)
            .agg(pl.col("table").len() // len(seeds), pl.col(pl.Float64).mean())
        )
        print_table("NMI of the method that compare ranks first", means, 1)


def make_random_dummies(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    """Return independent categories of four levels, one-hot encoded."""
    row_count, column_count = shape
    return np.eye(4)[rng.integers(4, size=(row_count, column_count // 4))].reshape(row_count, -1)


def score_noise_tables() -> None:
    """Count the claims on tables without clusters, with no label and with a random label."""
    generators = [("noise", make) for make in (*NOISE.values(), make_random_dummies)]
    generators += [("correlated, unimodal", make) for make in CLOUDS.values()]
    rows = []
    for (kind, make_table), shape, seed in product(generators, NOISE_SHAPES, NOISE_SEEDS):
        rng = np.random.default_rng(seed)
        values, label = make_table(rng, shape), rng.integers(3, size=shape[0])
        claims = build_claims(colsift.select(values, n_features=3, evidence=True))
        labelled = colsift.compare(values, n_features=3, label=label)
        rows.append(
            {
                "kind": kind,
                "tables": 1,
                "winner": colsift.compare(values, n_features=3).winner is not None,
                "winner by a random label": labelled.winner is not None,
                "better than all or random": Outcome.BETTER in claims[:2],
            }
        )
    totals = pl.DataFrame(rows).group_by("kind", maintain_order=True).sum()
    print_table("Tables without clusters", totals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="has a subdirectory for each suite")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--seeds", type=int, default=2, help="number of values of random_state")
    parser.add_argument("--csv", type=Path, help="write every claim to this file")
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    if labelled_groups := [group for group in arguments.groups if group != "noise"]:
        score_labelled_tables(arguments.data_directory, labelled_groups, seeds, arguments.csv)
    if "noise" in arguments.groups:
        score_noise_tables()


if __name__ == "__main__":
    main()
