"""Cross-validation of the ranking, with all tables of one source in one fold."""

import zlib
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl

import colsift
from benchmarks.labelled import iter_table_files
from benchmarks.markdown import Row
from benchmarks.ranking.pools import Pool
from benchmarks.ranking.tables import get_source
from benchmarks.ranking.training import fit_model
from benchmarks.scoreboard import multiview, nested
from benchmarks.scoreboard.context import Context
from benchmarks.suites import ClusteringTable, iter_clustering_tables
from colsift.clustering import ranking
from colsift.clustering.descriptors import Description
from colsift.clustering.ranking import RankingModel, compute_utilities

FOLD_COUNT = 5
TWO_LABEL_PARTS = {"nested": nested.PART, "multiview": multiview.PART}


def assign_fold(name: str, seed: int) -> int:
    rng = np.random.default_rng([zlib.crc32(get_source(name).encode()), seed])
    return int(rng.integers(FOLD_COUNT))


def fit_fold_models(pools: Sequence[Pool], seed: int) -> list[RankingModel]:
    """Return, for each fold, the model that was fitted without it."""
    folds = [assign_fold(pool.name, seed) for pool in pools]
    return [
        fit_model([pool for pool, fold in zip(pools, folds, strict=True) if fold != left_out])
        for left_out in range(FOLD_COUNT)
    ]


def cross_validate(pools: Sequence[Pool], seed: int) -> pl.DataFrame:
    """Return 100 × the AMI of each pool's chosen candidate, and of its best one."""
    models, rows = fit_fold_models(pools, seed), []
    for pool in pools:
        probabilities = models[assign_fold(pool.name, seed)].compute_probabilities(pool.description)
        agreements = pool.description.agreements
        chosen = compute_utilities(probabilities, agreements, pool.cluster_counts).argmax()
        rows.append((*pool[:3], 100 * pool.scores[chosen], 100 * pool.scores.max()))
    return pl.DataFrame(rows, ["suite", "table", "is_whole", "AMI", "best AMI"], orient="row")


def score_end_to_end(data_directory: Path, pools: dict[bool, list[Pool]], seed: int) -> list[Row]:
    """Run colsift on each table, with weights that were fitted without its source.

    The seed sets both the folds and ``random_state``.
    """
    models, rows = {mode: fit_fold_models(members, seed) for mode, members in pools.items()}, []

    def patch_weights(name: str) -> AbstractContextManager[Any]:
        fold_models = {mode: models[mode][assign_fold(name, seed)] for mode in models}
        return patch.object(ranking, "load_model", fold_models.__getitem__)

    for table in iter_clustering_tables(data_directory):
        with patch_weights(table.source):
            rows.append(_score_table(table, seed))
    for suite, part in TWO_LABEL_PARTS.items():
        for name, _ in iter_table_files(data_directory / suite, ()):
            context = Context(data_directory, table_names=[name])
            with patch_weights(name):
                (scores,) = part.measure_tables(context, range(seed, seed + 1))
            rows.append({"suite": suite, "table": name, "both labels": scores["both labels"]})
    return rows


def _score_table(table: ClusteringTable, seed: int) -> Row:
    free = colsift.cluster(table.data, random_state=seed)
    given = colsift.cluster(table.data, n_clusters=table.class_count, random_state=seed)
    levels = map(free.cut_tree, free.suggested_n_clusters)
    return {
        "suite": table.suite,
        "table": table.source,
        "AMI": table.compute_ami(free.labels),
        "best suggested level": max(table.compute_ami(level.labels) for level in levels),
        "given the count": table.compute_ami(given.labels),
    }


def ablate(pool: Pool, removed: Collection[str]) -> Pool:
    """Remove families, and groups of descriptors. The other descriptors are not recomputed."""
    is_kept = np.array([not set(families).issubset(removed) for families in pool.families])
    kept = np.flatnonzero(is_kept if is_kept.any() else ~is_kept)
    descriptors, context, agreements = pool.description
    descriptors = {
        name: values[kept]
        for name, values in descriptors.items()
        if set(name.split(": ")).isdisjoint(removed)
    }
    return pool._replace(
        description=Description(descriptors, context, agreements[np.ix_(kept, kept)]),
        families=[pool.families[index] for index in kept],
        scores=pool.scores[kept],
        cluster_counts=pool.cluster_counts[kept],
    )
