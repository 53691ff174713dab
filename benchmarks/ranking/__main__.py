"""Fit the ranking's weights, and report cross-validated scores.

python -m benchmarks.ranking DATA_DIRECTORY [--write] [--ablate] [--exclude NAME ...]
"""

import argparse
import json
import pickle
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from benchmarks.markdown import Row, print_table
from benchmarks.ranking.pools import Pool, build_pools
from benchmarks.ranking.tables import SIMULATED_SUITE, iter_training_tables
from benchmarks.ranking.training import fit_model
from benchmarks.ranking.validation import ablate, cross_validate, score_end_to_end
from colsift.clustering import ranking
from colsift.clustering.families import FAMILIES

_MODES = {"free count": False, "given count": True}


def make_executor() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,))


def load_pools(data_directory: Path, simulated_count: int, cache: Path | None) -> list[Pool]:
    if cache and cache.exists():
        return pickle.loads(cache.read_bytes())
    tables = iter_training_tables(data_directory, simulated_count)
    with make_executor() as executor:
        results = executor.map(build_pools, tables, buffersize=8)
        pools = [pool for table_pools in results for pool in table_pools]
    if cache:
        cache.write_bytes(pickle.dumps(pools))
    return pools


def score_ablations(pools: list[Pool], seed_count: int) -> Iterator[Row]:
    """Yield the mean over the suites without each family, and each group of descriptors."""
    groups = dict.fromkeys(name.split(": ")[0] for name in pools[0].description.descriptors)
    for removed in "nothing", *FAMILIES, *groups:
        ablated = [ablate(pool, [removed]) for pool in pools]
        scores = pl.concat(cross_validate(ablated, seed) for seed in range(seed_count))
        is_simulated = pl.col("suite") == SIMULATED_SUITE
        means = scores.group_by("suite", "is_whole").agg(pl.mean("AMI"))
        yield {
            "without": removed,
            "tables": means.filter(~is_simulated, "is_whole")["AMI"].mean(),
            "their parts": means.filter(~pl.col("is_whole"))["AMI"].mean(),
            "simulated": means.filter(is_simulated)["AMI"].mean(),
        }


def print_suite_means(title: str, scores: pl.DataFrame) -> None:
    means = scores.group_by("suite", maintain_order=True).agg(pl.col(pl.Float64).mean())
    print_table(title, pl.concat([means, means.mean().with_columns(suite=pl.lit("mean"))]), 1)


def write_weights(pools: dict[bool, list[Pool]], path: Path) -> None:
    records = {name: asdict(fit_model(pools[mode])) for name, mode in _MODES.items()}
    # One line for each descriptor, so that a refit gives a readable diff.
    path.write_text(json.dumps(records).replace("], ", "],\n").replace(": {", ": {\n") + "\n")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path, help="one subdirectory for each suite")
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    parser.add_argument("--ablate", action="store_true", help="score the removal of each part")
    parser.add_argument("--exclude", nargs="*", default=[], help="tables to leave out of every fit")
    parser.add_argument("--simulated", type=int, default=660, help="number of simulated tables")
    parser.add_argument("--seeds", type=int, default=3, help="number of assignments to folds")
    parser.add_argument("--cache", type=Path, help="a file that keeps the candidates between runs")
    parser.add_argument("--csv", type=Path, help="write every table's scores to this file")
    arguments = parser.parse_args(argv)
    warnings.simplefilter("ignore")

    pools = load_pools(arguments.data_directory, arguments.simulated, arguments.cache)
    pools = [pool for pool in pools if pool.name not in arguments.exclude]
    by_mode = {
        mode: [pool for pool in pools if pool.is_count_given == mode] for mode in _MODES.values()
    }
    if arguments.write:
        write_weights(by_mode, Path(ranking.__file__).with_name(ranking.WEIGHTS_FILE_NAME))
    elif arguments.ablate:
        print_table(
            "Ablation, AMI", pl.DataFrame(score_ablations(by_mode[False], arguments.seeds)), 1
        )
    else:
        score_seed = partial(score_end_to_end, arguments.data_directory, by_mode)
        with make_executor() as executor:
            rows = chain.from_iterable(executor.map(score_seed, range(arguments.seeds)))
            scores = pl.DataFrame(list(rows), infer_schema_length=None)
        if arguments.csv:
            scores.write_csv(arguments.csv, float_precision=2)
        two_labels = scores.drop_nulls("both labels").group_by("suite").agg(pl.mean("both labels"))
        print_table("Tables with two labels, cross-validated", two_labels.sort("suite"), 1)
        scores = scores.drop_nulls("AMI").drop("both labels")
        print_suite_means("All tables, cross-validated", scores)
        if arguments.exclude:
            is_excluded = pl.col("table").is_in(arguments.exclude)
            print_suite_means("Tables set aside", scores.filter(is_excluded))
            print_suite_means("The other tables", scores.filter(~is_excluded))


if __name__ == "__main__":
    main()
