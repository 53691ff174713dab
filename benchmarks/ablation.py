"""Score ``structure`` on the labelled and planted tables, with one component disabled at a time."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from benchmarks.ablated import VARIANTS
from benchmarks.everyday_tables import CLUSTERED
from benchmarks.markdown import Row, print_table
from benchmarks.planted import measure_clustered_tables, measure_single_populations
from benchmarks.planted_tables import PLANTED
from benchmarks.scoreboard import frames, numeric
from benchmarks.scoreboard.context import Context

#: The first variant disables nothing, and is always run.
_BASELINE = next(iter(VARIANTS))


def measure_variant(context: Context, seeds: range) -> Row:
    """Return the summary figures of the variant that is currently patched in."""
    numeric_scores = pl.DataFrame(numeric.measure_tables(context, seeds), infer_schema_length=None)
    mixed_scores = pl.DataFrame(
        frames.score_table(table, table, seed)
        for table in context.load_tables("mixed")
        for seed in seeds
    )
    planted = pl.DataFrame(measure_clustered_tables(PLANTED | CLUSTERED, seeds))
    unclustered = pl.DataFrame(measure_single_populations(seeds))
    return {
        "gain over random": numeric_scores.select(numeric.GAIN.mean()).item(),
        "default size minus all": -numeric_scores.select(numeric.LOSS.mean()).item(),
        "kept, %": numeric_scores["kept, %"].mean(),
        "mixed, NMI": mixed_scores["default size"].mean(),
        "planted, correct": f"{planted['correct'].sum()} of {planted.height}",
        "false positives": f"{unclustered['has_structure'].sum()} of {unclustered.height}",
    }


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="as for benchmarks.scoreboard")
    parser.add_argument("--seeds", type=int, default=1, help="number of seeds to average")
    parser.add_argument("--tables", nargs="+", default=[], help="only the tables with these names")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments = parser.parse_args(argv)
    context, rows = Context(arguments.data_directory, table_names=arguments.tables), []
    if not (context.load_tables("numeric") and context.load_tables("mixed")):
        parser.error(f"{arguments.data_directory} must contain both numeric and mixed tables")
    for name in dict.fromkeys([_BASELINE, *arguments.variants]):
        with VARIANTS[name]:
            rows.append({"variant": name} | measure_variant(context, range(arguments.seeds)))
        print(*rows[-1].values(), sep=", ", file=sys.stderr)
    print_table("Ablation", pl.DataFrame(rows))


if __name__ == "__main__":
    main()
