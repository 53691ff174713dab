"""Score `find_clusterings` on simulated tables: ``python -m benchmarks.alternatives``."""

import argparse
from collections.abc import Iterator
from functools import partial
from statistics import fmean

import polars as pl

import colsift
from benchmarks.groupings import (
    CLOUDS,
    DESIGNS,
    make_product,
    make_single_grouping,
    make_two_labels,
)
from benchmarks.markdown import Row, print_table
from benchmarks.scoreboard.multiview import score_best_match

#: Lower seeds were used to set the constants of `colsift.alternatives`.
FIRST_SEED = 1000
ROW_COUNTS = (200, 600, 1500)


def measure_two_labels(table_count: int) -> Iterator[Row]:
    generators = {name: partial(make_two_labels, design=each) for name, each in DESIGNS.items()}
    generators["3 × 3"] = partial(make_product)
    generators["3 × 3, rotated"] = partial(make_product, is_rotated=True)
    for name, make_table in generators.items():
        for seed in range(FIRST_SEED, FIRST_SEED + table_count):
            values, labellings = make_table(seed)
            clusterings, single = colsift.find_clusterings(values), [colsift.cluster(values)]
            columns = list(map(pl.Series, labellings))
            yield {
                "design": name,
                "share with two clusterings": len(clusterings) == 2,
                "both labels": fmean(score_best_match(each, clusterings) for each in columns),
                "cluster alone": fmean(score_best_match(each, single) for each in columns),
            }


def measure_single_groupings(table_count: int) -> Iterator[Row]:
    for index, cloud in enumerate(CLOUDS):
        first_seed, single_count = FIRST_SEED + index * table_count, 0
        for seed in range(first_seed, first_seed + table_count):
            row_count = ROW_COUNTS[seed % len(ROW_COUNTS)]
            values = make_single_grouping(seed, row_count, cloud, is_shared=seed % 4 == 0)[0]
            single_count += len(colsift.find_clusterings(values)) == 1
        yield {"cloud": cloud, "tables": table_count, "with one clustering": single_count}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--two-label-tables", type=int, default=5, help="for each design")
    parser.add_argument("--single-label-tables", type=int, default=20, help="for each cloud")
    arguments = parser.parse_args()
    if arguments.two_label_tables:
        scores = pl.DataFrame(measure_two_labels(arguments.two_label_tables))
        print_table("Two groupings", scores.group_by("design", maintain_order=True).mean())
    if arguments.single_label_tables:
        counts = pl.DataFrame(measure_single_groupings(arguments.single_label_tables))
        print_table("One grouping beside a cloud", counts)


if __name__ == "__main__":
    main()
