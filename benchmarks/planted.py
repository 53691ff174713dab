"""Selection quality on synthetic tables with planted clusters, and on tables without clusters."""

import argparse
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl
from numpy.random import Generator

import colsift
from benchmarks.everyday_tables import CLUSTERED, ONE_POPULATION, ROW_COUNT
from benchmarks.markdown import Row, print_table
from benchmarks.planted_tables import CLOUDS, NOISE, PLANTED, PlantedGenerator, shuffle_columns
from colsift.utils.arrays import Floats

#: Rows × columns of the noise tables.
NOISE_SHAPES = ((30, 10), (60, 1500), (200, 4), (500, 20), (300, 200), (3000, 20))
#: A selection is correct only if at least this fraction of its columns is informative.
_MIN_PRECISION = 0.8
_GENE_COUNT = 1000


def make_single_cell_type(rng: Generator, log_depth_std: float, log_normalise: bool) -> Floats:
    depths = rng.lognormal(0, log_depth_std, (ROW_COUNT, 1))
    counts = rng.poisson(depths * rng.gamma(0.4, 4, _GENE_COUNT)).astype(float)
    return np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True)) if log_normalise else counts


SINGLE_CELL_TYPE = {
    f"cells, {depth} depth, {scale}": partial(
        make_single_cell_type, log_depth_std=log_depth_std, log_normalise=log_normalise
    )
    for depth, log_depth_std in (("equal", 0), ("varying", 0.5))
    for scale, log_normalise in (("raw", False), ("log-normalised", True))
}


def measure_clustered_tables(
    generators: Mapping[str, PlantedGenerator], seeds: range, method: str = "structure"
) -> Iterator[Row]:
    """A selection is correct if it reports structure, reaches `_MIN_PRECISION`, and contains two
    informative columns or the only one."""
    for kind, make_table in generators.items():
        for seed in seeds:
            rng = np.random.default_rng(seed)
            table, informative = shuffle_columns(rng, *make_table(rng))
            selection = colsift.select(table, method)
            hit_count = len(informative.intersection(selection.indices))
            precision = hit_count / len(selection.indices)
            is_recovered = precision >= _MIN_PRECISION and hit_count >= min(len(informative), 2)
            yield {
                "kind": kind,
                "precision": precision,
                "recall": hit_count / len(informative),
                "has_structure": bool(selection.has_structure),
                "correct": bool(is_recovered and selection.has_structure),
            }


def _measure_verdict(kind: str, table: Floats) -> Row:
    selection = colsift.select(table)
    return {
        "kind": kind,
        "has_structure": selection.has_structure,
        "any signal": selection.details["signal"] != "none",
    }


def measure_noise_tables(seeds: range) -> Iterator[Row]:
    for kind, make_table in (NOISE | CLOUDS).items():
        for shape in NOISE_SHAPES:
            for seed in seeds:
                rng = np.random.default_rng([seed, *shape])
                yield _measure_verdict(kind, make_table(rng, shape))


def measure_single_populations(seeds: range) -> Iterator[Row]:
    for kind, make_table in (ONE_POPULATION | SINGLE_CELL_TYPE).items():
        for seed in seeds:
            yield _measure_verdict(kind, make_table(np.random.default_rng(seed)))


def main(argv: Sequence[str] | None = None) -> None:
    parts = ("planted", "everyday", "noise", "one-population")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--method", default="structure", help="for planted and everyday")
    parser.add_argument("--seeds", type=int, default=3, help="number of tables of each kind")
    arguments = parser.parse_args(argv)
    seeds = range(arguments.seeds)
    rows = {
        "planted": measure_clustered_tables(PLANTED, seeds, arguments.method),
        "everyday": measure_clustered_tables(CLUSTERED, seeds, arguments.method),
        "noise": measure_noise_tables(seeds),
        "one-population": measure_single_populations(seeds),
    }
    for part in arguments.parts:
        results = pl.DataFrame(rows[part])
        pooled = results.with_columns(kind=pl.lit(f"all {results.height} tables"))
        print_table(part, pl.concat([results, pooled]).group_by("kind", maintain_order=True).mean())


if __name__ == "__main__":
    main()
