"""Seeded tables with planted groupings, for the benchmarks and tests of `find_clusterings`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from colsift.utils.arrays import Floats, Ints

#: Columns that each grouping of a product shifts.
COLUMNS_PER_GROUPING = 4


class Cloud(NamedTuple):
    """Correlated columns without clusters."""

    #: Draws the latent factors, given their shape.
    draw_factors: Callable[[np.random.Generator, tuple[int, int]], Floats] = lambda rng, shape: (
        rng.normal(size=shape)
    )
    #: Changes the margins of the columns.
    transform: Callable[[Floats], Floats] = lambda values: values


CLOUDS = {
    "normal": Cloud(),
    "skewed factors": Cloud(lambda rng, shape: rng.exponential(size=shape)),
    "heavy-tailed factors": Cloud(lambda rng, shape: rng.standard_t(3, size=shape)),
    "uniform factors": Cloud(lambda rng, shape: rng.uniform(-1.7, 1.7, size=shape)),
    "log-normal margins": Cloud(transform=lambda values: np.exp(0.8 * values / values.std(axis=0))),
    "uniform margins": Cloud(transform=lambda values: 4 * ndtr(values / values.std(axis=0))),
    "rounded": Cloud(transform=lambda values: np.round(values / values.std(axis=0)).clip(-2, 2)),
}


class Design(NamedTuple):
    """The parameters of `make_two_labels`."""

    cluster_counts: tuple[int, int]
    #: The Mahalanobis distance between each grouping's two nearest centres.
    distances: tuple[float, float]
    row_count: int = 600
    #: The number of columns that each grouping shifts, and whether they are the same columns.
    width: int = 8
    is_shared: bool = True
    #: A grouping's largest cluster over its smallest.
    size_ratio: float = 1
    #: The standard deviation of each cell's own offset, relative to the second grouping's.
    interaction: float = 0
    #: The strength of a continuous factor that loads on all columns, such as body size.
    stretch: float = 0
    #: A key of `CLOUDS` for six further columns. None adds three noise columns.
    cloud: str | None = None


DESIGNS = {
    "overlapping, separate columns": Design((3, 2), (6, 3.2), width=4, is_shared=False),
    "overlapping, shared columns": Design((3, 2), (6, 3.2), stretch=3),
    "both overlapping": Design((2, 2), (3.5, 3.2), row_count=1000, stretch=3),
    "overlapping, many clusters": Design((12, 2), (4, 3), row_count=2000, width=30, stretch=3),
    "three overlapping levels": Design((4, 3), (6, 3.5), row_count=1000),
    "unequal sizes": Design((4, 2), (6, 3.5), size_ratio=3),
    "few rows": Design((2, 2), (6, 4), row_count=150, width=5, stretch=6),
    "beside skewed factors": Design((3, 2), (7, 5), cloud="skewed factors"),
    "beside log-normal columns": Design((3, 3), (7, 6), cloud="log-normal margins"),
    "interacting": Design((3, 3), (7, 5), width=12, interaction=0.3),
    "interacting, many clusters": Design((5, 8), (9, 5), 2000, width=30, interaction=0.5),
}


def make_product(
    seed: int,
    cluster_counts: Sequence[int] = (3, 3),
    *,
    is_rotated: bool = False,
    row_count: int = 900,
    distances: Sequence[float] = (9, 8, 7),
) -> tuple[Floats, list[Ints]]:
    """Return a table of independent groupings, and the labels of each.

    Each grouping shifts its own columns, and its two nearest centres are its entry of `distances`
    apart, in standard deviations. `is_rotated` mixes all those columns. Five noise columns follow.
    """
    rng, blocks = np.random.default_rng(seed), []
    labellings = [rng.integers(count, size=row_count) for count in cluster_counts]
    for labels, count, distance in zip(labellings, cluster_counts, distances, strict=False):
        centres = _draw_centres(rng, count, COLUMNS_PER_GROUPING, distance)
        blocks.append(centres[labels] + rng.normal(size=(row_count, COLUMNS_PER_GROUPING)))
    values = np.hstack(blocks)
    if is_rotated:
        values = _rotate(rng, values)
    return np.hstack([values, rng.normal(size=(row_count, 5))]), labellings


def make_single_grouping(
    seed: int, row_count: int = 600, cloud: str = "normal", *, is_shared: bool = False
) -> tuple[Floats, Ints]:
    """Return one grouping of 2 to 6 clusters, beside 6 correlated and 6 noise columns.

    `cloud` is a key of `CLOUDS`. `is_shared` mixes the clustered and the correlated columns.
    """
    rng, cluster_count = np.random.default_rng(seed), 2 + seed % 5
    labels = rng.integers(cluster_count, size=row_count)
    centres = _draw_centres(rng, cluster_count, COLUMNS_PER_GROUPING, 6)
    clustered = centres[labels] + rng.normal(size=(row_count, COLUMNS_PER_GROUPING))
    values = np.hstack([clustered, _draw_cloud(rng, row_count, cloud)])
    noise = [rng.normal(size=(row_count, 2)), rng.random((row_count, 2))]
    noise.append(rng.lognormal(size=(row_count, 2)))
    return np.hstack([_rotate(rng, values) if is_shared else values, *noise]), labels


def make_two_labels(seed: int, design: Design) -> tuple[Floats, list[Ints]]:
    """Return a table of two independent groupings and a continuous factor, and their labels."""
    rng, row_count, width = np.random.default_rng(seed), design.row_count, design.width
    labellings, blocks = [], []
    for count, distance in zip(design.cluster_counts, design.distances, strict=True):
        shares = np.geomspace(1, design.size_ratio, count)
        labellings.append(rng.choice(count, size=row_count, p=shares / shares.sum()))
        centres = _draw_centres(rng, count, width, distance)
        blocks.append((centres - centres.mean(axis=0))[labellings[-1]])
    interactions = rng.normal(size=(*design.cluster_counts, width))[*labellings]
    blocks[1] += design.interaction * blocks[1].std() * interactions
    values = blocks[0] + blocks[1] if design.is_shared else np.hstack(blocks)
    values += rng.normal(size=values.shape)
    # The distances are Mahalanobis distances, so stretching one direction leaves them unchanged.
    values += design.stretch * values.mean(axis=1, keepdims=True)
    rest = (
        _draw_cloud(rng, row_count, design.cloud)
        if design.cloud
        else rng.normal(size=(row_count, 3))
    )
    return np.hstack([values, rest]), labellings


def _draw_cloud(rng: np.random.Generator, row_count: int, cloud: str) -> Floats:
    draw_factors, transform = CLOUDS[cloud]
    correlated = draw_factors(rng, (row_count, 2)) @ rng.normal(size=(2, 6))
    return transform(correlated + 0.5 * rng.normal(size=correlated.shape))


def _rotate(rng: np.random.Generator, values: Floats) -> Floats:
    return values @ np.linalg.qr(rng.normal(size=(values.shape[1],) * 2))[0]


def _draw_centres(rng: np.random.Generator, count: int, width: int, min_distance: float) -> Floats:
    centres = rng.normal(size=(count, width))
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    scaled: Floats = centres * min_distance / distances[np.triu_indices(count, 1)].min()
    return scaled
