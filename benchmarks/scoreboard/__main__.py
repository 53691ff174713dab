"""Measure the quality of colsift's selections and clusterings on labelled tables."""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from benchmarks.markdown import print_table
from benchmarks.scoreboard import (
    batches,
    clusters,
    counts,
    disturbed,
    frames,
    multiview,
    nested,
    numeric,
    reproducibility,
    shapes,
    textbook,
)
from benchmarks.scoreboard.context import Context

PARTS = {
    "numeric": numeric.PART,
    "disturbed": disturbed.PART,
    "mixed": frames.make_part("mixed"),
    "natural": frames.make_part("natural"),
    "many": frames.make_part("many"),
    "textbook": textbook.PART,
    "shapes": shapes.PART,
    "counts": counts.PART,
    "batches": batches.PART,
    "clusters": clusters.PART,
    "nested": nested.PART,
    "multiview": multiview.PART,
    "reproducibility": reproducibility.PART,
}


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scoreboard", description=__doc__)
    parser.add_argument(
        "data_directory",
        type=Path,
        help="contains paper, tabular, wide, mixed, textbook, shapes, counts, natural, many, "
        "nested, multiview and everyday",
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--tables", nargs="+", default=[], help="only the tables with these names")
    parser.add_argument(
        "--seeds",
        type=int,
        help="number of values of random_state; by default 5 for numeric and textbook, "
        "3 for clusters, and 1 for the other parts",
    )
    parser.add_argument(
        "--methods", nargs="+", default=["structure"], help="for numeric and disturbed"
    )
    parser.add_argument(
        "--peers", action="store_true", help="also score all genes, and scikit-learn's clusterers"
    )
    parser.add_argument("--csv", type=Path, help="write every table's scores to this directory")
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> None:
    arguments = parse_arguments(argv)
    context = Context(
        arguments.data_directory, arguments.methods, arguments.tables, arguments.peers
    )
    for name in arguments.parts:
        part, start_time = PARTS[name], time.process_time()
        rows = list(part.measure_tables(context, range(arguments.seeds or part.seed_count)))
        if not rows:
            print(f"{name}: no tables in {arguments.data_directory}", file=sys.stderr)
            continue
        scores = pl.DataFrame(rows, infer_schema_length=None)
        if arguments.csv:
            arguments.csv.mkdir(parents=True, exist_ok=True)
            scores.write_csv(arguments.csv / f"{name}.csv", float_precision=3)
        for title, table in part.summarise_scores(scores):
            print_table(title, table)
        print(f"{name}: {time.process_time() - start_time:.0f} CPU seconds", file=sys.stderr)


if __name__ == "__main__":
    main()
