"""The paper's protocol on one labelled table."""

from dataclasses import dataclass
from functools import cache, partial
from timeit import repeat

import numpy as np

import colsift
from colsift.numerics.agreement import compute_purity
from colsift.numerics.kmeans import run_lloyd
from colsift.utils.arrays import Floats, Ints

PAPER_SELECTORS = ("fselect-vs", "fselect-en", "pfa", "mitra", "laplacian")
#: The paper's name for the higher purity of fselect-vs and fselect-en, which requires the labels.
PROPOSED = "proposed"
ALL_COLUMNS = "all columns"
PAPER_COLUMNS = (*PAPER_SELECTORS, PROPOSED, ALL_COLUMNS)
SELECTORS = (*PAPER_SELECTORS, "fselect", "structure")


@dataclass(frozen=True, eq=False)
class Result:
    name: str
    #: The percentage of the columns that are dropped at FSELECT's size.
    reduction: float
    #: Purity in percent, by column of the paper's Table 2.
    purity: dict[str, float]
    #: Selection time, by method.
    seconds: dict[str, float]
    #: Each column's variability score.
    variability: Floats


def run_table(name: str, values: Floats, classes: Ints, run_count: int) -> Result:
    """Select at FSELECT's size with each method, and score k-means on each subset by purity."""
    z_scores = (values - values.mean(axis=0)) / values.std(axis=0)
    column_count, reference = values.shape[1], colsift.select(values, "fselect-vs")
    size = reference.details["components"]

    @cache
    def score_subset(columns: frozenset[int]) -> float:
        return _compute_mean_purity(z_scores[:, sorted(columns)], classes, run_count, seed=0)

    purity, seconds = {}, {}
    for method in SELECTORS:
        # The other methods default to this size, and their time includes computing it.
        n_features = size if method == "structure" else None
        select = partial(colsift.select, values, method, n_features=n_features)
        purity[method] = score_subset(frozenset(select().indices))
        seconds[method] = min(repeat(select, number=1, repeat=2))
    purity[PROPOSED] = max(purity["fselect-vs"], purity["fselect-en"])
    purity[ALL_COLUMNS] = score_subset(frozenset(range(column_count)))
    random_purities = []
    for seed in range(run_count):
        columns = colsift.select(values, "random", n_features=size, random_state=seed).indices
        random_purities.append(_compute_mean_purity(z_scores[:, columns], classes, 1, seed))
    purity["random"] = float(np.mean(random_purities))
    ordered = {column: purity[column] for column in (*PAPER_COLUMNS, *purity)}
    variability = [column.score for column in reference.columns if column.score is not None]
    return Result(name, 100 * (1 - size / column_count), ordered, seconds, np.array(variability))


def _compute_mean_purity(points: Floats, classes: Ints, run_count: int, seed: int) -> float:
    """Run k-means with one cluster per class, each time initialised at distinct random rows."""
    rng, distinct_rows = np.random.default_rng(seed), np.unique(points, axis=0)
    cluster_count, purities = min(classes.max() + 1, len(distinct_rows)), []
    for _ in range(run_count):
        centroids = rng.choice(distinct_rows, cluster_count, replace=False)
        purities.append(compute_purity(classes, run_lloyd(points, centroids).labels))
    return 100 * float(np.mean(purities))
