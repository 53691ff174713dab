"""Compare colsift with scikit-feature (skfeature-chappers) in time and on labelled tables.

scikit-feature gets z-scored input and uses its default graph. Its SPEC order and MCFS sign are
corrected. Both libraries get the number of classes for mcfs and ndfs. Requires the ``bench`` extra
and a Unix system.
"""

import argparse
import multiprocessing
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from skfeature.function.similarity_based.lap_score import lap_score
from skfeature.function.similarity_based.SPEC import spec
from skfeature.function.sparse_learning_based.MCFS import mcfs
from skfeature.function.sparse_learning_based.NDFS import ndfs
from skfeature.function.statistical_based.low_variance import low_variance_feature_selection

import colsift
from benchmarks.labelled import NUMERIC_SUITES, iter_numeric_tables
from benchmarks.markdown import Row, print_table
from colsift.utils.arrays import Floats, Ints

METHODS = ("laplacian", "spec", "mcfs", "ndfs", "variance")
SHAPES = ((2000, 500), (5000, 50), (200, 5000))
#: A timed call is repeated until it has run for this many seconds in total.
MIN_TOTAL_SECONDS = 0.8


class Task(NamedTuple):
    method: str
    values: Floats
    n_features: int
    n_clusters: int


class Timing(NamedTuple):
    indices: Ints
    median_seconds: float


type Selector = Callable[[Task], Ints]


def select_with_colsift(task: Task) -> Ints:
    options = {"n_clusters": task.n_clusters} if task.method in ("mcfs", "ndfs") else {}
    selection = colsift.select(task.values, task.method, n_features=task.n_features, **options)
    return np.array(selection.indices)


def select_with_skfeature(task: Task) -> Ints:
    method, values, n_features, n_clusters = task
    if method == "variance":
        variances = low_variance_feature_selection(values).fit(values).variances_
        return np.argsort(-variances)[:n_features]
    z_scores = (values - values.mean(axis=0)) / values.std(axis=0)
    if method == "laplacian":
        order = lap_score(z_scores, mode="index")
    elif method == "spec":
        order = np.argsort(spec(z_scores, mode="raw"))
    elif method == "mcfs":
        weights = mcfs(z_scores, n_selected_features=n_features, mode="raw", n_clusters=n_clusters)
        order = np.argsort(-np.abs(weights).max(axis=1))
    else:
        order = ndfs(z_scores, mode="index", n_clusters=n_clusters)
    return np.asarray(order[:n_features])


@dataclass(frozen=True)
class ProcessTimer:
    """Times a task in a child process, since a LAPACK call can't be interrupted otherwise."""

    timeout_seconds: float
    use_cpu_time: bool

    def run(self, select: Selector, task: Task, min_total_seconds: float) -> Timing | None:
        """Return None if the first call exceeds `timeout_seconds`."""
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            try:
                return pool.submit(self._time_calls, select, task, min_total_seconds).result()
            except BrokenProcessPool:
                return None

    def _time_calls(self, select: Selector, task: Task, min_total_seconds: float) -> Timing:
        warnings.simplefilter("ignore")
        np.random.seed(0)  # noqa: NPY002 - scikit-feature uses the global generator
        clock = time.process_time if self.use_cpu_time else time.perf_counter
        timer = signal.ITIMER_PROF if self.use_cpu_time else signal.ITIMER_REAL
        durations: list[float] = []
        signal.setitimer(timer, self.timeout_seconds)  # its signal terminates the process
        while not durations or sum(durations) < min_total_seconds:
            start_time = clock()
            indices = select(task)
            durations.append(clock() - start_time)
            signal.setitimer(timer, 0)
        return Timing(indices, float(np.median(durations)))


def measure_speed(timer: ProcessTimer, methods: list[str]) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for row_count, column_count in SHAPES:
        values = rng.normal(size=(row_count, 10)) @ rng.normal(size=(10, column_count))
        values += rng.normal(size=values.shape)
        for method in methods:
            task = Task(method, values, min(50, column_count // 2), 5)
            timing = timer.run(select_with_colsift, task, MIN_TOTAL_SECONDS)
            if timing is None:
                raise SystemExit(f"colsift's {method} timed out. Increase --limit.")
            peer = timer.run(select_with_skfeature, task, MIN_TOTAL_SECONDS)
            peer_seconds = peer.median_seconds if peer else timer.timeout_seconds
            prefix = "" if peer else "> "
            yield {
                "table": f"{row_count:,} × {column_count:,}",
                "method": method,
                "colsift (s)": f"{timing.median_seconds:.4f}",
                "peer (s)": f"{prefix}{peer_seconds:.4f}",
                "times faster": f"{prefix}{peer_seconds / timing.median_seconds:.1f}",
            }


def measure_quality(timer: ProcessTimer, methods: list[str], data_directory: Path) -> Iterator[Row]:
    for table in iter_numeric_tables(data_directory):
        for method in methods:
            task = Task(method, table.values, table.budget, int(table.classes.max()) + 1)
            peer = timer.run(select_with_skfeature, task, min_total_seconds=0)
            yield {
                "table": table.name,
                "method": method,
                "colsift": table.nmi(select_with_colsift(task)),
                "peer": peer and table.nmi(peer.indices),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data_directory",
        type=Path,
        nargs="?",
        help=f"contains {', '.join(NUMERIC_SUITES)}; if omitted, only time is measured",
    )
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--limit", type=float, default=20, help="timeout for one call, in seconds")
    parser.add_argument("--cpu-time", action="store_true", help="measure CPU time, not wall time")
    parser.add_argument("--no-timing", action="store_true", help="measure only the quality")
    parser.add_argument("--csv", type=Path, help="write every table's NMI to this file")
    arguments = parser.parse_args()
    # Preloaded, so that no timed call includes an import.
    peer_modules = [function.__module__ for function in (lap_score, spec, mcfs, ndfs)]
    multiprocessing.set_forkserver_preload([*peer_modules, "benchmarks.labelled", "colsift.api"])
    timer = ProcessTimer(arguments.limit, arguments.cpu_time)
    if not arguments.no_timing:
        print_table("Time", pl.DataFrame(measure_speed(timer, arguments.methods)))
    if arguments.data_directory:
        scores = pl.DataFrame(measure_quality(timer, arguments.methods, arguments.data_directory))
        if arguments.csv:
            scores.write_csv(arguments.csv, float_precision=2)
        summary = (
            scores.drop_nulls()
            .group_by("method", maintain_order=True)
            .agg(
                pl.len().alias("tables"),
                pl.mean("colsift", "peer"),
                difference=(pl.col("colsift") - pl.col("peer")).mean(),
            )
        )
        print_table("NMI", summary)


if __name__ == "__main__":
    main()
