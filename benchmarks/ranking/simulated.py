"""Seeded tables with known clusters, of the kinds that public labelled tables seldom cover."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.random import Generator

from colsift.numerics.kmeans import fit_kmeans
from colsift.utils.arrays import Floats, Ints

type Simulated = tuple[Floats | pl.DataFrame, Ints]


def _draw_log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _draw_labels(rng: Generator, max_count: int, min_count: int = 2) -> Ints:
    """Return labels of 150 to 4,000 rows, in clusters of equal to very unequal sizes."""
    count = int(_draw_log_uniform(rng, min_count, max_count + 1))
    row_count = max(int(_draw_log_uniform(rng, 150, 4000)), 20 * count)
    shares = rng.lognormal(0, rng.choice([0, 0.4, 1.0]), count)
    sizes = np.maximum(shares / shares.sum() * row_count, 12).astype(int)
    return np.repeat(np.arange(count), sizes)


def _draw_centres(rng: Generator, labels: Ints, column_count: int, distance: float) -> Floats:
    """Return each row's centre. The median distance from a centre to its nearest is given."""
    count = labels.max() + 1
    # Farthest-point sampling from twice as many draws keeps any two from coinciding.
    draws = rng.normal(size=(2 * count, column_count))
    distances = np.linalg.norm(draws[:, None] - draws, axis=2)
    chosen = [0]
    for _ in range(count - 1):
        chosen.append(int(distances[chosen].min(axis=0).argmax()))
    nearest = np.sort(distances[np.ix_(chosen, chosen)], axis=1)[:, 1]
    return draws[chosen][labels] * distance / np.median(nearest)


def simulate_blobs(rng: Generator) -> Simulated:
    """Elliptical clusters, with light or heavy tails."""
    labels, column_count = _draw_labels(rng, 100), int(_draw_log_uniform(rng, 2, 40))
    noise = rng.normal(size=(len(labels), column_count))
    if rng.random() < 0.3:
        noise /= np.sqrt(rng.chisquare(6, (len(labels), 1)) / 6)
    distortion = rng.choice([0, 0.3, 0.6]) / np.sqrt(column_count)
    for label in range(labels.max() + 1):
        shape = np.eye(column_count) + distortion * rng.normal(size=(column_count, column_count))
        noise[labels == label] @= shape
    return _draw_centres(rng, labels, column_count, _draw_log_uniform(rng, 3.5, 12)) + noise, labels


def simulate_regions(rng: Generator) -> Simulated:
    """Separate clusters that are themselves grouped in distant regions."""
    labels, column_count = _draw_labels(rng, 12, 4), int(rng.integers(2, 6))
    regions = (labels % rng.integers(2, 4)).astype(np.intp)
    values = _draw_centres(rng, labels, column_count, rng.uniform(7, 25))
    values += _draw_centres(rng, regions, column_count, _draw_log_uniform(rng, 40, 600))
    return values + rng.normal(size=values.shape), labels


def simulate_factors(rng: Generator) -> Simulated:
    """Clusters beneath shared factors, such as body size, on a linear or a log scale."""
    labels, column_count = _draw_labels(rng, 8), int(_draw_log_uniform(rng, 4, 30))
    values = _draw_centres(rng, labels, column_count, rng.uniform(3.5, 8))
    factor_count = int(rng.integers(1, 4))
    loadings = rng.normal(1, 0.7, (factor_count, column_count)) * rng.uniform(0.7, 4)
    values += rng.normal(size=(len(labels), factor_count)) @ loadings + rng.normal(
        size=values.shape
    )
    return (np.exp(0.6 * values / values.std()) if rng.random() < 0.4 else values), labels


def simulate_many_classes(rng: Generator) -> Simulated:
    """Many overlapping classes on a few latent directions, as in images and measured shapes."""
    labels, latent_count = _draw_labels(rng, 100, 8), int(rng.integers(6, 25))
    latent = _draw_centres(rng, labels, latent_count, rng.uniform(3, 6))
    latent += rng.normal(size=latent.shape) * rng.lognormal(0, 0.2, (len(labels), 1))
    latent *= np.arange(1, latent_count + 1) ** -rng.uniform(0, 0.7)
    values = latent @ rng.normal(size=(latent_count, int(rng.integers(25, 80))))
    return values + rng.normal(0, rng.uniform(0.2, 0.7) * values.std(), values.shape), labels


def simulate_customers(rng: Generator) -> Simulated:
    """A few numbers, some of them skewed, beside a few flags that follow the segments loosely."""
    labels, column_count = _draw_labels(rng, 6), int(rng.integers(2, 7))
    values = _draw_centres(rng, labels, column_count, rng.uniform(3.5, 9))
    values += rng.normal(size=values.shape)
    is_skewed = rng.random(column_count) < 0.4
    values[:, is_skewed] = np.exp(rng.uniform(0.1, 0.4) * values[:, is_skewed])
    rates = rng.beta(0.7, 0.7, (labels.max() + 1, rng.integers(1, 5))).clip(0.04, 0.96)[labels]
    return np.hstack([values, rng.random(rates.shape) < rates]), labels


def simulate_small_groups(rng: Generator) -> Simulated:
    """One or two large clusters and a few small distant ones, in one to six columns."""
    row_count, column_count = int(_draw_log_uniform(rng, 300, 4000)), int(rng.integers(1, 7))
    small_sizes = np.maximum(np.exp(rng.uniform(-5, -2, rng.integers(1, 3))) * row_count, 12)
    sizes = [*[row_count // 2] * rng.integers(1, 3), *small_sizes.astype(int)]
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = _draw_centres(rng, labels, column_count, _draw_log_uniform(rng, 7, 300))
    if rng.random() < 0.5:  # every column sets the groups apart by as much
        centres = labels[:, None] * np.full(column_count, _draw_log_uniform(rng, 7, 300))
    return centres + rng.normal(size=centres.shape), labels


def simulate_cloud(rng: Generator) -> Simulated:
    """One population with a few traits. The classes are the few slices that an analyst can use."""
    row_count, trait_count = int(_draw_log_uniform(rng, 300, 4000)), int(rng.integers(1, 6))
    traits = rng.normal(size=(row_count, trait_count))
    traits *= np.arange(1, trait_count + 1) ** -rng.uniform(0.1, 0.6)
    values = traits.repeat(rng.integers(2, 7), axis=1)
    values += rng.normal(0, rng.uniform(0.3, 1), values.shape)
    values += rng.uniform(0, 0.5) * traits[:, :1]
    match rng.integers(4):
        case 0:
            values = np.clip(np.round(1.1 * values + rng.uniform(3, 4.5)), 1, 6)
        case 1:
            values = np.maximum(np.exp(values) - rng.uniform(0, 1, values.shape[1]), 0)
    flags = traits[:, :1] + rng.normal(0, 1.5, (row_count, rng.integers(0, 4))) > rng.uniform(0, 2)
    slices = fit_kmeans(traits, int(rng.integers(3, 6)), rng, 3).labels
    return np.hstack([values, flags]), slices


def simulate_curves(rng: Generator) -> Simulated:
    """Rings, spiral arms, waves or crescents, in the plane."""
    labels, kind = _draw_labels(rng, 5), rng.integers(4)
    labels = np.tile(labels, 1 + 600 // len(labels))
    count, position = labels.max() + 1, rng.random(len(labels))
    if kind == 0:
        curve = (labels + rng.uniform(0, 1)) * np.exp(2j * np.pi * position)
    elif kind == 1:
        angle = (0.3 + rng.uniform(0.5, 1) * np.sqrt(position)) * 2 * np.pi
        curve = angle * count / (2 * np.pi) * np.exp(1j * (angle + 2 * np.pi * labels / count))
    elif kind == 2:
        curve = 2 * count * position + 1j * (1.3 * labels + np.sin(rng.uniform(2, 7) * position))
    else:
        signs = 1 - 2 * (labels % 2)
        curve = 1.6 * (1.2 * labels + np.exp(1j * np.pi * position * signs) - 0.2j * signs)
    points = np.column_stack([curve.real, curve.imag])
    return points + rng.normal(0, rng.uniform(0.03, 0.13), points.shape), labels


def simulate_figures(rng: Generator) -> Simulated:
    """Blobs, discs, bars and arcs of various sizes, perhaps among background rows."""
    labels = _draw_labels(rng, 14)
    centres = _draw_centres(rng, labels, 2, rng.uniform(1.9, 3.2)) @ [1, 1j]
    is_gaussian_only = rng.random() < 0.3
    for label in range(labels.max() + 1):
        size = (labels == label).sum()
        position, blur = rng.uniform(-1, 1, size), rng.normal(size=(size, 2)) @ [1, 1j]
        figures = (
            0.45 * blur,
            np.sqrt(rng.random(size)) * np.exp(1j * np.pi * position),
            position + 0.07 * blur,
            np.exp(1j * rng.uniform(0.8, np.pi) * position) + 0.05 * blur,
        )
        scale = rng.uniform(0.4, 1) * np.exp(2j * np.pi * rng.random())
        centres[labels == label] += scale * figures[0 if is_gaussian_only else rng.integers(4)]
    points = np.column_stack([centres.real, centres.imag])
    background_count = int(rng.choice([0, 0, 0.05, 0.2]) * len(labels))
    background = rng.uniform(points.min(axis=0), points.max(axis=0), (background_count, 2))
    return np.vstack([points, background]), np.append(labels, [-1] * background_count).astype(
        np.intp
    )


def simulate_ratings(rng: Generator) -> Simulated:
    """Answers on a scale of 4 to 7 points."""
    labels, column_count = _draw_labels(rng, 7), int(rng.integers(6, 30))
    values = _draw_centres(rng, labels, column_count, _draw_log_uniform(rng, 2, 7))
    values += rng.normal(size=values.shape) + rng.uniform(0, 0.4) * rng.normal(
        size=(len(labels), 1)
    )
    top = rng.integers(4, 8)
    return np.clip(np.round(values / values.std() * top / 4 + (top + 1) / 2), 1, top), labels


def simulate_categories(rng: Generator) -> Simulated:
    """Latent classes of categorical columns, beside some numbers."""
    labels = _draw_labels(rng, 40 if rng.random() < 0.3 else 7)
    count, columns = labels.max() + 1, {}
    error_rate = rng.uniform(0.05, 0.5)
    for index in range(int(rng.integers(4, 14) + 3 * np.log(count))):
        level_count = rng.integers(2, 8)
        random_codes = rng.choice(level_count, len(labels), p=rng.dirichlet([3] * level_count))
        is_error = rng.random(len(labels)) < error_rate * rng.uniform(0.5, 1.5)
        codes = np.where(is_error, random_codes, rng.integers(level_count, size=count)[labels])
        columns[f"category_{index}"] = np.array(list("abcdefg"))[codes]
    for index in range(rng.choice([0, 2, 6])):
        columns[f"number_{index}"] = rng.normal(rng.normal(0, 1.2, count)[labels])
    return pl.DataFrame(columns), labels


def simulate_spending(rng: Generator) -> Simulated:
    """Skewed amounts, of which many are zero."""
    labels, column_count = _draw_labels(rng, 6), int(rng.integers(6, 20))
    shape, count = (len(labels), column_count), labels.max() + 1
    is_typical = rng.random((count, column_count)) < rng.uniform(0.3, 0.6)
    rates = np.where(is_typical, rng.uniform(0.7, 0.98), rng.uniform(0.03, 0.25))
    log_means = rng.normal(4, rng.uniform(0, 0.7), (count, column_count))
    amounts = rng.lognormal(log_means[labels], rng.uniform(0.4, 1))
    return amounts.round(2) * (rng.random(shape) < rates[labels]), labels


def simulate_accounts(rng: Generator) -> Simulated:
    """Products that a customer may not use, which leaves all of that product's columns at zero.

    Every pattern of zeros is separated from the others, but the segments are far fewer.
    """
    labels, columns = _draw_labels(rng, 6, 3), []
    labels = np.tile(labels, max(int(rng.uniform(800, 4000)) // len(labels), 1))
    count, activity = labels.max() + 1, rng.normal(0, 0.5, len(labels))
    for _ in range(rng.integers(4, 9)):
        is_used = rng.random(len(labels)) < rng.beta(0.25, 0.25, count).clip(0.05, 0.95)[labels]
        intensity = rng.normal(rng.normal(0, 0.6, count)[labels] + activity, 0.7)
        amounts, visits, shares = np.exp(intensity + rng.normal(0, 0.4, (3, len(labels))))
        measures = (
            (200 * amounts).round(2),
            np.ceil(5 * visits),
            np.minimum(np.ceil(6 * shares), 12),
        )
        columns += [is_used * measure for measure in measures[: rng.integers(1, 4)]]
    return np.column_stack([*columns, np.exp(activity + rng.normal(0, 0.5, len(labels)))]), labels


def simulate_compositions(rng: Generator) -> Simulated:
    """Shares of a whole, as they are or times a total that varies by row."""
    labels, column_count = _draw_labels(rng, 8), int(rng.integers(4, 25))
    profiles = rng.dirichlet([rng.uniform(1, 4)] * column_count, labels.max() + 1)
    shares = rng.gamma(profiles[labels] * _draw_log_uniform(rng, 25, 200) + 0.05)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares * rng.lognormal(0, rng.choice([0, 0.3, 0.7]), (len(labels), 1)), labels


def simulate_directions(rng: Generator) -> Simulated:
    """Vectors whose direction gives the cluster, and whose length varies, as in spectra."""
    labels, column_count = _draw_labels(rng, 10), int(_draw_log_uniform(rng, 4, 100))
    directions = _draw_centres(rng, labels, column_count, 1) + rng.choice([0, 0.5])
    noise = rng.normal(0, rng.uniform(0.15, 0.5) / np.sqrt(column_count), directions.shape)
    return (directions + noise) * rng.lognormal(0, rng.uniform(0.3, 1), (len(labels), 1)), labels


def simulate_cells(rng: Generator) -> Simulated:
    """Gene counts of cell types of very unequal sizes, each with its own marker genes."""
    type_count, gene_count = int(_draw_log_uniform(rng, 3, 45)), 1200
    sizes = rng.uniform(0.8, 0.97) ** np.arange(type_count)
    sizes = np.maximum(sizes / sizes.sum() * rng.uniform(50, 110) * type_count, 15).astype(int)
    labels = np.repeat(np.arange(type_count), sizes)
    is_marker = rng.random((type_count, gene_count)) < rng.uniform(0.02, 0.06)
    rates = rng.lognormal(0, 1.3, gene_count) * np.where(is_marker, rng.uniform(4, 10), 1)
    rates *= _draw_log_uniform(rng, 800, 3000) / rates.sum(axis=1, keepdims=True)
    means = rates[labels] * rng.lognormal(0, 0.3, (len(labels), 1))
    return rng.poisson(means * rng.gamma(5, 0.2, means.shape)).astype(np.float32), labels


def simulate_panel(rng: Generator) -> Simulated:
    """Several nearly equal rows for each entity. The entities form the clusters."""
    labels, column_count = _draw_labels(rng, 5), int(rng.integers(3, 15))
    labels = labels[:: max(len(labels) // rng.integers(40, 150), 1)]
    entities = _draw_centres(rng, labels, column_count, rng.uniform(5, 11))
    repeat_count = rng.integers(4, 15)
    values = np.repeat(entities + rng.normal(size=entities.shape), repeat_count, axis=0)
    return values + rng.normal(0, rng.uniform(0.05, 0.4), values.shape), labels.repeat(repeat_count)


#: A kind that is listed twice gets twice as many tables.
SIMULATORS: tuple[Callable[[Generator], Simulated], ...] = (
    simulate_blobs,
    simulate_categories,
    simulate_curves,
    simulate_factors,
    simulate_ratings,
    simulate_blobs,
    simulate_spending,
    simulate_compositions,
    simulate_regions,
    simulate_panel,
    simulate_panel,
    simulate_cells,
    simulate_ratings,
    simulate_figures,
    simulate_cloud,
    simulate_cloud,
    simulate_small_groups,
    simulate_many_classes,
    simulate_customers,
    simulate_accounts,
    simulate_accounts,
    simulate_directions,
)


def simulate_table(seed: int) -> tuple[str, Simulated]:
    """Return the kind of table, which the seed sets, and the table with its labels."""
    simulator = SIMULATORS[seed % len(SIMULATORS)]
    return simulator.__name__.removeprefix("simulate_"), simulator(np.random.default_rng(seed))
