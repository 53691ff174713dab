"""Every call that fits or uses a clustering, through each interface, on a small and a large table.

A cell gives the seconds, and their ratio to the base call through the same interface. The command
reads the small table from CSV and the large one from Parquet, and its time includes its start.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import polars as pl

import colsift
from benchmarks.markdown import Row
from benchmarks.speed.measure import Call, Settings, format_shape, run_colsift, time_interleaved
from benchmarks.speed.tables import bin_last_columns, make_clustered

type Calls = dict[str, Call]

#: Each table's row count and file format.
_TABLES = ((2000, "csv"), (500_000, "parquet"))
_COLUMN_COUNT, _CATEGORY_COUNT = 24, 6
_WEIGHT = "weight"
#: Each base call, and the calls that are compared with it.
_BASES = {
    "cluster": (
        "min_cluster_size",
        "sample_weight",
        "reference",
        "report",
        "find_clusterings",
        "split_cluster",
    ),
    "predict": (
        "predict_proba",
        "score_outliers",
        "check_drift",
        "profile",
        "write_profile",
        "extract_rules",
        "reduce_columns",
        "annotate",
    ),
    "load": ("cut_tree", "merge_clusters", "rename_clusters", "to_sql"),
}


def _make_frame(row_count: int) -> pl.DataFrame:
    frame = bin_last_columns(
        pl.DataFrame(make_clustered(row_count, _COLUMN_COUNT)), _CATEGORY_COUNT
    )
    weights = np.random.default_rng(0).lognormal(0, 0.5, row_count)
    return frame.with_columns(pl.Series(_WEIGHT, weights))


def _make_python_calls(frame: pl.DataFrame, saved_path: Path) -> Calls:
    """Also fit the clustering that the calls use, and save it to ``saved_path``."""
    fit = partial(colsift.cluster, frame, ignore=_WEIGHT)
    clustering, directory = fit(), saved_path.parent
    clustering.save(saved_path)
    adata = anndata.AnnData(frame[:, : _COLUMN_COUNT - _CATEGORY_COUNT].to_numpy())
    methods = ("predict", "predict_proba", "score_outliers", "check_drift", "profile")
    methods += ("extract_rules", "reduce_columns")
    return {name: partial(getattr(clustering, name), frame) for name in methods} | {
        "cluster": fit,
        "min_cluster_size": partial(fit, min_cluster_size=0.05),
        "sample_weight": partial(colsift.cluster, frame, sample_weight=_WEIGHT),
        "reference": partial(fit, reference=clustering),
        "report": partial(fit, report=directory / "report.html"),
        "find_clusterings": partial(colsift.find_clusterings, frame, ignore=_WEIGHT),
        "split_cluster": partial(clustering.split_cluster, frame, 0, n_clusters=2),
        "write_profile": partial(clustering.write_profile, frame, directory / "profile.xlsx"),
        "annotate": partial(colsift.cluster(adata).annotate, adata),
        "load": partial(colsift.load, saved_path),
        "cut_tree": partial(clustering.cut_tree, 12),
        "merge_clusters": partial(clustering.merge_clusters, [0, 1]),
        "rename_clusters": partial(clustering.rename_clusters, {0: "first"}),
        "to_sql": partial(clustering.to_sql, "customers"),
    }


def _make_estimator_calls(frame: pl.DataFrame) -> Calls:
    make_estimator = partial(colsift.StructureClusters, ignore=_WEIGHT)
    fitted = make_estimator().fit(frame)
    return {
        "cluster": partial(make_estimator().fit, frame),
        "min_cluster_size": partial(make_estimator(min_cluster_size=0.05).fit, frame),
        "sample_weight": partial(make_estimator().fit, frame, sample_weight=frame[_WEIGHT]),
        "predict": partial(fitted.predict, frame),
        "predict_proba": partial(fitted.predict_proba, frame),
    }


def _make_command_calls(path: Path, saved_path: Path) -> Calls:
    fit, tree = ("cluster", path, "--ignore", _WEIGHT), ("tree", saved_path)
    apply = ("apply", saved_path, path, "--output", path.with_stem("labelled"))
    commands = {
        "cluster": fit,
        "min_cluster_size": (*fit, "--min-cluster-size", 0.05),
        "sample_weight": ("cluster", path, "--sample-weight", _WEIGHT),
        "reference": (*fit, "--reference", saved_path),
        "report": (*fit, "--report", path.with_name("report.html")),
        "find_clusterings": (*fit, "--alternatives"),
        "split_cluster": (*tree, path, "--split", 0, "--parts", 2),
        "predict": apply,
        "predict_proba": (*apply, "--probabilities"),
        "score_outliers": (*apply, "--outlier-scores"),
        "check_drift": ("drift", saved_path, path),
        "write_profile": ("profile", saved_path, path, "--output", path.with_name("profile.xlsx")),
        "extract_rules": ("rules", saved_path, path),
        "reduce_columns": ("reduce", saved_path, path),
        "load": tree,
        "cut_tree": (*tree, "--level", 12),
        "merge_clusters": (*tree, "--merge", "0,1"),
        "rename_clusters": (*tree, "--rename", "0=first"),
        "to_sql": ("sql", saved_path, "customers"),
    }
    return {name: partial(run_colsift, *arguments) for name, arguments in commands.items()}


def measure_calls(settings: Settings) -> Iterator[Row]:
    saved_path = settings.temp_directory / "clustering.json"
    for call in _make_python_calls(_make_frame(300), saved_path).values():
        call()  # warm-up, so that only the command's time includes imports
    timings: dict[str, dict[str, float]] = {}
    for row_count, extension in _TABLES:
        frame = _make_frame(settings.scale_length(row_count))
        path = settings.temp_directory / f"table.{extension}"
        getattr(frame, f"write_{extension}")(path)
        interfaces = {
            "Python": _make_python_calls(frame, saved_path),
            "estimator": _make_estimator_calls(frame),
            "command": _make_command_calls(path, saved_path),
        }
        for interface, calls in interfaces.items():
            title = f"{format_shape(frame.shape)}, {interface}"
            timings[title] = time_interleaved(calls, total_seconds=0.4)
    for base, names in _BASES.items():
        for name in base, *names:
            yield {"call": name, "base": base} | {
                title: f"{seconds[name]:.3f} s, {seconds[name] / seconds[base]:.1f}×"
                if name in seconds
                else None
                for title, seconds in timings.items()
            }
