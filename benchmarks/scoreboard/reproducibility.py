"""How far the clusters of unlabelled files agree between seeds, and between subsets of the rows."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

import polars as pl
from sklearn.metrics import adjusted_rand_score

import colsift
from benchmarks.markdown import Row
from benchmarks.scoreboard.context import Context, Part, Summaries
from colsift.utils.arrays import Ints

#: A table that is fitted whole hardly depends on the seed, so it is also fitted on subsets.
_SUBSET_SHARE = 0.9


def compute_mean_ari(labellings: Sequence[Ints]) -> float:
    return fmean(adjusted_rand_score(*pair) for pair in combinations(labellings, 2))


def measure_tables(context: Context, seeds: range) -> Iterator[Row]:
    for path in sorted((context.data_directory / "everyday").glob("*.csv")):
        if context.table_names and path.stem not in context.table_names:
            continue
        by_seed = [colsift.cluster(path, random_state=seed) for seed in seeds]
        frame = pl.read_csv(path, infer_schema_length=None, encoding="utf8-lossy")
        subsets = (frame.sample(fraction=_SUBSET_SHARE, seed=seed) for seed in seeds)
        by_subset = [colsift.cluster(subset).predict(frame) for subset in subsets]
        yield {
            "table": path.stem,
            "rows": frame.height,
            "clusters": ", ".join(str(clustering.n_clusters) for clustering in by_seed),
            "between seeds": compute_mean_ari([clustering.labels for clustering in by_seed]),
            "between subsets": compute_mean_ari(by_subset),
        }


def summarise_scores(scores: pl.DataFrame) -> Summaries:
    yield "Reproducibility, mean ARI", scores


PART = Part(measure_tables, summarise_scores, seed_count=5)
