"""The schema and migrations of the clustering file, and its conversion to and from `Clustering`.

The file holds aggregates only, and never the values or the label of a single row.
"""

from copy import deepcopy
from typing import TYPE_CHECKING, Any, TypedDict

from colsift._version import __version__
from colsift.export.encoding_file import EncodingRecord, deserialize_encoding, serialize_encoding
from colsift.export.selection_file import read_selection_fields
from colsift.export.tree_file import (
    ClusterRecord,
    ScorerRecord,
    TreeRecord,
    deserialize_level,
    deserialize_tree,
    serialize_cluster,
    serialize_scorer,
    serialize_tree,
)
from colsift.export.versioning import Document, FileFormat
from colsift.inspection.profiles import Trait
from colsift.results.selection import Selection
from colsift.tree.matching import Match, MatchStatus

if TYPE_CHECKING:
    from colsift.results.clustering import Clustering


class TraitRecord(TypedDict):
    cluster: int
    column: str
    level: str | None
    value: float | None
    overall: float
    effect: float


class MatchRecord(TypedDict):
    cluster: int
    status: MatchStatus
    overlap: float


class ClusteringFile(TypedDict):
    """docs/saved-files.md describes each key."""

    format: str
    format_version: int
    colsift_version: str
    n_clusters: int
    has_structure: bool
    model: str
    label_scores: dict[str, Any] | None
    parameters: dict[str, Any]
    clusters: list[ClusterRecord]
    notes: list[str]
    profile: list[TraitRecord]
    #: A whole selection file. It has its own format version, and is migrated separately.
    selection: Document
    encoding: EncodingRecord
    scorer: ScorerRecord
    tree: TreeRecord
    leaf_labels: list[int]
    matches: list[MatchRecord] | None


def _migrate_version_1(document: Document) -> Document:
    """Add a tree of one level, whose leaves are the clusters."""
    clusters = document["clusters"]
    labels, sizes = list(range(len(clusters))), [cluster["size"] for cluster in clusters]
    row_count = sum(size for size in sizes if isinstance(size, int))  # Validation comes later.
    shares = [size / max(row_count, 1) if isinstance(size, int) else 0 for size in sizes]
    return document | {
        "clusters": [old | {"share": share} for old, share in zip(clusters, shares, strict=True)],
        "scorer": document["scorer"] | {"complete_row_scorer": None, "calibration": None},
        "tree": {
            "stages": [{"encoding": None, "splits": [], "outlier_model": None, "baseline": None}],
            "node_leaves": labels,
            "merges": [],
            "gaps": [],
            "statistics": None,
            "suggested_counts": [len(clusters)],
            "named_levels": [],
        },
        "leaf_labels": labels,
        "matches": None,
    }


CLUSTERING_FORMAT = FileFormat("clustering", ClusteringFile, migrations=(_migrate_version_1,))


def serialize_clustering(clustering: Clustering) -> ClusteringFile:
    return ClusteringFile(
        format=CLUSTERING_FORMAT.name,
        format_version=CLUSTERING_FORMAT.version,
        colsift_version=__version__,
        n_clusters=clustering.n_clusters,
        has_structure=clustering.has_structure,
        model=clustering.model,
        label_scores=deepcopy(clustering.label_scores),
        parameters=deepcopy(clustering.parameters),
        clusters=list(map(serialize_cluster, clustering.clusters)),
        notes=list(clustering.notes),
        profile=list(map(serialize_trait, clustering.traits)),
        selection=clustering.selection.to_dict(),
        encoding=serialize_encoding(clustering.encoding),
        scorer=serialize_scorer(clustering.tree.router.root_scorer),
        tree=serialize_tree(clustering.tree),
        leaf_labels=list(clustering.leaf_labels),
        matches=None
        if clustering.matches is None
        else list(map(_serialize_match, clustering.matches)),
    )


def read_clustering_fields(document: Document) -> dict[str, Any]:
    """Return the arguments of `Clustering` from a parsed clustering file of any version."""
    record = CLUSTERING_FORMAT.read(document)
    selection = Selection(**read_selection_fields(record["selection"]))
    column_names = {column.name for column in selection.columns}
    encoding = deserialize_encoding(record["encoding"], column_names)
    level = deserialize_level(record["leaf_labels"], record["clusters"], record["tree"])
    if not {trait["cluster"] for trait in record["profile"]}.issubset(range(len(level.clusters))):
        raise ValueError("'clusters' and 'profile' disagree")
    matches = record["matches"]
    return {
        "clusters": level.clusters,
        "has_structure": record["has_structure"],
        "selection": selection,
        "model": record["model"],
        "notes": tuple(record["notes"]),
        "label_scores": record["label_scores"],
        "parameters": record["parameters"],
        "traits": tuple(map(_deserialize_trait, record["profile"])),
        "tree": deserialize_tree(record["tree"], encoding, record["scorer"], column_names),
        "leaf_labels": level.leaf_labels,
        "matches": None if matches is None else tuple(Match(**match) for match in matches),
    }


def _serialize_match(match: Match) -> MatchRecord:
    return MatchRecord(cluster=match.cluster, status=match.status, overlap=match.overlap)


def serialize_trait(trait: Trait) -> TraitRecord:
    return TraitRecord(
        cluster=trait.cluster,
        column=trait.column,
        level=trait.level,
        value=trait.value,
        overall=trait.overall,
        effect=trait.effect,
    )


def _deserialize_trait(record: TraitRecord) -> Trait:
    return Trait(
        cluster=record["cluster"],
        column=record["column"],
        level=record["level"],
        value=record["value"],
        overall=record["overall"],
        effect=record["effect"],
    )
