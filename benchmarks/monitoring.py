"""Measure calibration, outlier ranking, drift detection and the warnings of `predict`.

Usage: python -m benchmarks.monitoring [TABLE.csv ...]
"""

import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix, roc_auc_score

import colsift
from benchmarks.markdown import Row, print_table
from colsift.io.containers import open_table

_KINDS = ("spherical", "unequal sizes", "unequal spreads", "correlated", "heavy tails", "levels")
_CLUSTER_COUNT, _COLUMN_COUNT = 4, 6
_TRIAL_COUNT = 20
#: A longer table is fitted only twice, and its other half is resampled with replacement.
_MAX_REFITTED_ROWS = 500


def make_planted(kind: str, row_count: int, seed: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Return rows of overlapping clusters, whose centres are 3 standard deviations apart."""
    rng, fixed_rng = np.random.default_rng(seed), np.random.default_rng(0)
    shares = [0.5, 0.25, 0.15, 0.1] if kind == "unequal sizes" else None
    labels, shape = rng.choice(_CLUSTER_COUNT, row_count, p=shares), (row_count, _COLUMN_COUNT)
    if kind == "levels":
        codes = np.where(rng.random(shape) < 0.5, labels[:, None], rng.integers(4, size=shape))
        return pl.DataFrame(np.array(list("abcd"))[codes], orient="row"), labels
    noise = 0.8 * rng.standard_t(5, shape) if kind == "heavy tails" else rng.normal(size=shape)
    if kind == "unequal spreads":
        noise *= np.linspace(0.6, 1.4, _CLUSTER_COUNT)[labels, None]
    axes = np.linalg.qr(fixed_rng.normal(size=(_COLUMN_COUNT, _COLUMN_COUNT)))[0]
    values = 3 / np.sqrt(2) * axes[labels] + noise
    if kind == "correlated":
        values = values @ (np.eye(_COLUMN_COUNT) + 0.2 * fixed_rng.normal(size=axes.shape))
    return pl.DataFrame(values, orient="row"), labels


def measure_calibration_error(probabilities: np.ndarray, expected: np.ndarray) -> float:
    """Return the expected calibration error of the top probability, in ten bins."""
    predicted, confidences = probabilities.argmax(axis=1), probabilities.max(axis=1)
    matches = linear_sum_assignment(confusion_matrix(predicted, expected), maximize=True)[1]
    bins = np.minimum(10 * confidences, 9).astype(int)
    gaps = np.bincount(bins, confidences - (matches[predicted] == expected))
    return float(np.abs(gaps).sum() / len(expected))


def measure_planted() -> Iterator[Row]:
    for kind in _KINDS:
        data, (new_rows, labels) = make_planted(kind, 2000, 1)[0], make_planted(kind, 10_000, 2)
        fitted, coarse = (colsift.cluster(data, n_clusters=k, keep="*") for k in (4, 2))
        probabilities = fitted.predict_proba(new_rows)
        counts = confusion_matrix(labels, probabilities.argmax(axis=1))
        matches = linear_sum_assignment(counts, maximize=True)[1]
        merged = fitted.merge_clusters([0, 1]).predict_proba(new_rows)
        row = {
            "clusters": kind,
            "accuracy": counts[range(4), matches].sum() / len(labels),
            "ECE": measure_calibration_error(probabilities, labels),
            "merged": measure_calibration_error(merged, np.maximum(matches[labels] - 1, 0)),
            "cut from 2": measure_calibration_error(
                coarse.cut_tree(4).predict_proba(new_rows), labels
            ),
        }
        if kind != "levels":
            values, rng = new_rows.to_numpy(writable=True), np.random.default_rng(3)
            is_outlier = np.arange(len(values)) < 200
            low, high = values.min(axis=0), values.max(axis=0)
            values[is_outlier] = rng.uniform(low, high, values[is_outlier].shape)
            row["outlier AUC"] = roc_auc_score(is_outlier, fitted.score_outliers(values))
        yield row


def capture_messages(clustering: colsift.Clustering, rows: pl.DataFrame) -> str:
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            clustering.predict(rows)
        except colsift.InputError as error:
            return str(error)
    return " ".join(str(warning.message) for warning in caught)


def run_trial(
    clustering: colsift.Clustering, rows: pl.DataFrame, rng: np.random.Generator
) -> Iterator[tuple[str, bool]]:
    """Yield whether each check gives the right answer, for one random column of each type."""
    kept = rows.select(clustering.selection.kept)
    numbers = [c.name for c in kept if c.dtype.is_numeric() and c.n_unique() > 2]
    name = numbers[rng.integers(len(numbers))]
    column = pl.col(name)
    yield "no drift", not clustering.check_drift(rows).has_drift
    shifted = rows.with_columns(column + int(rng.choice([-1, 1])) * column.std())
    yield "shift", name in clustering.check_drift(shifted).columns
    is_new = pl.Series(np.arange(len(rows)) < round(0.05 * len(rows)))
    new_cluster = rows.with_columns(
        pl.when(is_new)
        .then(c.mean() + c.std() * pl.Series(rng.normal(rng.choice([-3, 3]), 0.3, len(rows))))
        .otherwise(c)
        .alias(c.meta.output_name())
        for c in map(pl.col, numbers)
    )
    yield "new cluster", clustering.check_drift(new_cluster).has_drift
    if categories := [c for c in kept if c.dtype == pl.String]:
        cells = categories[rng.integers(len(categories))]
        level = cells.drop_nulls().sample(seed=int(rng.integers(2**31)))[0]
        recoded = rows.with_columns(cells.replace(level, "new level"))
        yield "recoded level", cells.name in clustering.check_drift(recoded).columns
    for subset in (rows, rows[:30], *rows[:10].iter_slices(1)):
        yield "no warning", not capture_messages(clustering, subset)
    for title, factor in ("unit × 100", 100), ("unit / 100", 0.01):
        yield title, repr(name) in capture_messages(clustering, rows.with_columns(column * factor))


def measure_table(path: Path) -> Row:
    table, rng = open_table(path), np.random.default_rng(0)
    frame = pl.concat(table.iter_frames(np.arange(len(table.schema.names))))
    outcomes, is_short = defaultdict[str, list[bool]](list), len(frame) <= _MAX_REFITTED_ROWS
    fit_count = _TRIAL_COUNT if is_short else 2
    for _ in range(fit_count):
        fitted, other = np.array_split(rng.permutation(len(frame)), 2)
        clustering = colsift.cluster(frame[fitted])
        for trial in range(_TRIAL_COUNT // fit_count):
            rows = frame[rng.choice(other, len(other)) if trial else other]
            for title, is_right in run_trial(clustering, rows, rng):
                outcomes[title].append(is_right)
    return {"table": path.stem} | {title: f"{sum(o)}/{len(o)}" for title, o in outcomes.items()}


if __name__ == "__main__":
    print_table("Planted clusters", pl.DataFrame(measure_planted()), decimals=3)
    if paths := list(map(Path, sys.argv[1:])):
        print_table("Right answers", pl.DataFrame(map(measure_table, paths)))
