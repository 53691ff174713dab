"""The schema of a saved `ClusterTree`, with its clusters and scorers."""

from collections.abc import Callable
from typing import Any, TypedDict

import numpy as np

from colsift.clustering.records import Cluster
from colsift.clustering.scorer import Calibration, Scorer
from colsift.export.baseline_file import (
    BaselineRecord,
    OutlierModelRecord,
    deserialize_baseline,
    deserialize_outlier_model,
    serialize_baseline,
    serialize_outlier_model,
)
from colsift.export.encoding_file import (
    EncodingRecord,
    check_row_lengths,
    deserialize_encoding,
    serialize_encoding,
)
from colsift.export.packed_arrays import pack_array, unpack_array
from colsift.preprocessing.encoding import Encoding
from colsift.tree.model import ClusterTree, Gap, Level
from colsift.tree.router import Router, Split, Stage
from colsift.tree.statistics import GroupStatistics, Measure
from colsift.utils.arrays import Floats

#: Lists of numbers, or the result of `pack_array`.
type MatrixRecord = list[list[float]] | str


class ClusterRecord(TypedDict):
    name: str
    size: int
    separation: float
    nearest: int | None
    is_apart: bool
    stability: float | None
    share: float


class CalibrationRecord(TypedDict):
    groups: list[int]
    #: A packed matrix of groups × groups.
    slopes: str


class ScorerRecord(TypedDict):
    clusters: list[int]
    priors: list[float]
    linear: MatrixRecord
    constant: MatrixRecord | None
    quadratic: MatrixRecord | None
    complete_row_scorer: ScorerRecord | None
    calibration: CalibrationRecord | None


class SplitRecord(TypedDict):
    parents: list[int]
    scorer: ScorerRecord


class StageRecord(TypedDict):
    #: None in the first stage, whose encoding and root scorer are top-level keys of the file.
    encoding: EncodingRecord | None
    splits: list[SplitRecord]
    outlier_model: OutlierModelRecord | None
    baseline: BaselineRecord | None


class StatisticsRecord(TypedDict):
    columns: list[str]
    levels: list[str | None]
    level_values: list[float | None]
    row_counts: list[int]
    weights: list[float]
    missing_counts: str
    missing_weights: str
    value_sums: str
    score_sums: str
    high_weights: str
    score_squares: str


class LevelRecord(TypedDict):
    leaf_labels: list[int]
    clusters: list[ClusterRecord]


class TreeRecord(TypedDict):
    stages: list[StageRecord]
    node_leaves: list[int]
    merges: list[tuple[int, int]]
    gaps: list[tuple[int, int, float, bool]]
    statistics: StatisticsRecord | None
    suggested_counts: list[int]
    named_levels: list[LevelRecord]


def serialize_tree(tree: ClusterTree) -> TreeRecord:
    stages = [
        StageRecord(
            encoding=serialize_encoding(stage.encoding) if index else None,
            splits=[
                SplitRecord(parents=list(parents), scorer=serialize_scorer(scorer, pack_array))
                for parents, scorer in stage.splits
                if parents
            ],
            outlier_model=stage.outlier_model and serialize_outlier_model(stage.outlier_model),
            baseline=stage.baseline and serialize_baseline(stage.baseline),
        )
        for index, stage in enumerate(tree.router.stages)
    ]
    # JSON has no tuples, and `Clustering.to_dict` must equal the parsed file.
    merges: list[Any] = list(map(list, tree.merges))
    gaps: list[Any] = list(map(list, tree.gaps))
    return TreeRecord(
        stages=stages,
        node_leaves=list(tree.router.node_labels),
        merges=merges,
        gaps=gaps,
        statistics=_serialize_statistics(tree.statistics) if tree.statistics else None,
        suggested_counts=list(tree.suggested_counts),
        named_levels=[
            LevelRecord(leaf_labels=list(labels), clusters=list(map(serialize_cluster, clusters)))
            for labels, clusters in tree.named_levels
        ],
    )


def deserialize_tree(
    record: TreeRecord, encoding: Encoding, root_scorer: ScorerRecord, allowed_columns: set[str]
) -> ClusterTree:
    """Raise ValueError if a node, a leaf or a shape is out of range."""
    stages = list[Stage]()
    for stage in record["stages"]:
        if stage["encoding"]:
            encoding = deserialize_encoding(stage["encoding"], allowed_columns)
        feature_count = sum(variable.n_features for variable in encoding.variables)
        root = [] if stages else [SplitRecord(parents=[], scorer=root_scorer)]
        splits = (
            Split(tuple(split["parents"]), _deserialize_scorer(split["scorer"], feature_count))
            for split in root + stage["splits"]
        )
        model = stage["outlier_model"] and deserialize_outlier_model(
            stage["outlier_model"], encoding
        )
        baseline = stage["baseline"] and deserialize_baseline(stage["baseline"], encoding)
        stages.append(Stage(encoding, tuple(splits), model, baseline))
    statistics = record["statistics"]
    tree = ClusterTree(
        router=Router(tuple(stages), tuple(record["node_leaves"])),
        merges=tuple(record["merges"]),
        gaps=tuple(Gap(*gap) for gap in record["gaps"]),
        statistics=statistics and _deserialize_statistics(statistics),
        suggested_counts=tuple(record["suggested_counts"]),
        named_levels=tuple(
            deserialize_level(level["leaf_labels"], level["clusters"], record)
            for level in record["named_levels"]
        ),
    )
    _check_indices(tree)
    return tree


def deserialize_level(
    leaf_labels: list[int], clusters: list[ClusterRecord], tree: TreeRecord
) -> Level:
    """Raise ValueError unless each leaf of ``tree`` has one of the ``clusters``."""
    is_complete = len(leaf_labels) == max(tree["node_leaves"]) + 1
    if not is_complete or not set(leaf_labels).issubset(range(len(clusters))):
        raise ValueError("'clusters', 'leaf_labels' and 'tree' disagree")
    return Level(tuple(leaf_labels), tuple(map(_deserialize_cluster, clusters)))


def _check_indices(tree: ClusterTree) -> None:
    splits = [split for stage in tree.router.stages for split in stage.splits]
    parents = {node for split in splits for node in split.parents}
    children = {node for split in splits for node in split.scorer.clusters.tolist()}
    leaf_nodes = {node for node, leaf in enumerate(tree.router.node_labels) if leaf >= 0}
    leaves = {leaf for pair in (*tree.merges, *tree.gaps) for leaf in pair[:2]}
    leaf_count = len(tree.statistics.row_counts) if tree.statistics else tree.leaf_count
    if (
        not splits
        or children - parents != leaf_nodes
        or not parents <= children <= set(range(len(tree.router.node_labels)))
        or not leaves.issubset(range(tree.leaf_count))
        or (tree.statistics and not all(split.scorer.calibration for split in splits))
        or leaf_count != tree.leaf_count
        or len(tree.merges) != (leaf_count - 1 if tree.statistics else 0)
    ):
        raise ValueError("'scorer' and the parts of 'tree' disagree")


def serialize_cluster(cluster: Cluster) -> ClusterRecord:
    return ClusterRecord(
        name=cluster.name,
        size=cluster.size,
        separation=cluster.separation,
        nearest=cluster.nearest,
        is_apart=cluster.is_apart,
        stability=cluster.stability,
        share=cluster.share,
    )


def _deserialize_cluster(record: ClusterRecord) -> Cluster:
    return Cluster(
        name=record["name"],
        size=record["size"],
        separation=record["separation"],
        nearest=record["nearest"],
        is_apart=record["is_apart"],
        stability=record["stability"],
        share=record["share"],
    )


def serialize_scorer(
    scorer: Scorer, serialize_matrix: Callable[[Floats], MatrixRecord] = np.ndarray.tolist
) -> ScorerRecord:
    nested, calibration = scorer.complete_row_scorer, scorer.calibration
    return ScorerRecord(
        clusters=scorer.clusters.tolist(),
        priors=scorer.priors.tolist(),
        linear=serialize_matrix(scorer.linear),
        constant=None if scorer.constant is None else serialize_matrix(scorer.constant),
        quadratic=None if scorer.quadratic is None else serialize_matrix(scorer.quadratic),
        complete_row_scorer=serialize_scorer(nested, serialize_matrix) if nested else None,
        calibration=calibration
        and CalibrationRecord(
            groups=calibration.groups.tolist(), slopes=pack_array(calibration.slopes)
        ),
    )


def _deserialize_scorer(record: ScorerRecord, feature_count: int) -> Scorer:
    """Raise ValueError unless each matrix has the shape (component_count, feature_count)."""
    matrices = {"linear": record["linear"]}
    if record["constant"] is not None or record["quadratic"] is not None:
        matrices |= {"constant": record["constant"] or [], "quadratic": record["quadratic"] or []}
    component_count, arrays = len(record["clusters"]), {}
    for key, matrix in matrices.items():
        if isinstance(matrix, str):
            arrays[key] = unpack_array(matrix, (component_count, feature_count))
        else:
            check_row_lengths(key, matrix, feature_count)
            arrays[key] = np.array(matrix)
    lengths = {len(record["priors"]), *map(len, arrays.values())}
    if not component_count or lengths != {component_count}:
        raise ValueError("the arrays in 'scorer' differ in length")
    nested = record["complete_row_scorer"]
    if nested and set(nested["clusters"]) != set(record["clusters"]):
        raise ValueError("'complete_row_scorer' and 'scorer' disagree")
    return Scorer(
        clusters=np.array(record["clusters"], dtype=np.intp),
        priors=np.array(record["priors"]),
        linear=arrays["linear"],
        constant=arrays.get("constant"),
        quadratic=arrays.get("quadratic"),
        complete_row_scorer=nested and _deserialize_scorer(nested, feature_count),
        calibration=record["calibration"]
        and _deserialize_calibration(record["calibration"], component_count),
    )


def _deserialize_calibration(record: CalibrationRecord, component_count: int) -> Calibration:
    groups = np.array(record["groups"], dtype=np.intp)
    if len(groups) != component_count or groups.min() < 0:
        raise ValueError("'calibration' and 'scorer' disagree")
    return Calibration(groups, unpack_array(record["slopes"], (int(groups.max()) + 1,) * 2))


def _serialize_statistics(statistics: GroupStatistics) -> StatisticsRecord:
    return StatisticsRecord(
        columns=[measure.column for measure in statistics.measures],
        levels=[measure.level for measure in statistics.measures],
        level_values=[measure.value for measure in statistics.measures],
        row_counts=statistics.row_counts.tolist(),
        weights=statistics.weights.tolist(),
        missing_counts=pack_array(statistics.missing_counts),
        missing_weights=pack_array(statistics.missing_weights),
        value_sums=pack_array(statistics.value_sums),
        score_sums=pack_array(statistics.score_sums),
        high_weights=pack_array(statistics.high_weights),
        score_squares=pack_array(statistics.score_squares),
    )


def _deserialize_statistics(record: StatisticsRecord) -> GroupStatistics:
    measures = tuple(
        map(Measure, record["columns"], record["levels"], record["level_values"], strict=True)
    )
    shape = len(record["row_counts"]), len(measures)
    return GroupStatistics(
        measures=measures,
        row_counts=np.array(record["row_counts"], dtype=np.intp),
        weights=np.array(record["weights"]).reshape(shape[0]),
        missing_counts=unpack_array(record["missing_counts"], shape).astype(np.intp),
        missing_weights=unpack_array(record["missing_weights"], shape),
        value_sums=unpack_array(record["value_sums"], shape),
        score_sums=unpack_array(record["score_sums"], shape),
        high_weights=unpack_array(record["high_weights"], shape),
        score_squares=unpack_array(record["score_squares"], shape[1:]),
    )
