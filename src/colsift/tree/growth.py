"""Build a tree around a fitted partition: divide its clusters into leaves, and order the merges."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from colsift.clustering.hierarchy import build_ward_hierarchy
from colsift.clustering.sample import Sample
from colsift.clustering.scorer import Scorer
from colsift.clustering.separation import measure_gap, measure_neighbour_gaps
from colsift.monitoring.outliers import OutlierModel
from colsift.numerics.agreement import compute_contingency
from colsift.numerics.kmeans import compute_centroids, make_consecutive, run_lloyd
from colsift.preprocessing.encoding import Encoding
from colsift.structure.separation import get_required_z_score
from colsift.tree.model import ClusterTree, Gap, Merge
from colsift.tree.probabilities import calibrate_stage
from colsift.tree.router import Router, Split, Stage
from colsift.tree.statistics import MIN_CELL_COUNT, round_mantissas
from colsift.utils.arrays import Floats, Ints, Mask

#: A tree has this many leaves, or this many for each fitted cluster, if the rows allow.
_MIN_LEAF_COUNT = 30
_LEAVES_PER_CLUSTER = 3
#: This many times as many are attempted, since a leaf that attracts too few rows is dropped.
_LEAF_SURPLUS = 1.15
_BISECTION_ITERATIONS = 4
#: Significant bits of a leaf's prototype. Zero bits compress in a saved file.
_PROTOTYPE_BITS = 11
#: A row with missing cells may be equally near two prototypes. The earlier one wins by this score,
#: so that rounding errors don't decide.
_TIE_MARGIN = 1e-6


def grow_tree(
    sample: Sample,
    encoding: Encoding,
    scorer: Scorer,
    has_structure: bool,
    suggestions: Sequence[Ints] = (),
) -> ClusterTree:
    """Return a tree, without statistics, whose first suggested level is that of ``scorer``.

    ``scorer`` gives each of its labels to some row of ``sample``. ``suggestions`` are further
    partitions of those rows, nested with it and with each other, that become levels.
    """
    points, labels = sample.points.astype(np.float64), scorer(sample.features.T)
    cluster_count = int(labels.max()) + 1
    finest = max([labels, *suggestions], key=np.max)
    leaf_count = max(_MIN_LEAF_COUNT, _LEAVES_PER_CLUSTER * cluster_count)
    cells = _bisect_cells(points, finest, round(_LEAF_SURPLUS * leaf_count))
    splits = [Split((), scorer), *_fit_leaf_splits(sample, labels, cells)]
    outlier_model = OutlierModel.fit(sample.features.T, len(encoding.numbers), scorer)
    stage = Stage(encoding, tuple(splits), outlier_model)
    leaf_nodes, leaves = np.unique_inverse(stage.route(sample.features.T))
    node_labels = np.full(leaf_nodes.max() + 1, -1)
    node_labels[leaf_nodes] = np.arange(len(leaf_nodes))

    levels = _project_onto_leaves(leaves, [labels, *suggestions])
    merges = _order_merges(points, leaves, sorted(levels, key=np.max, reverse=True))
    required_z_score = get_required_z_score(sample.row_count) if has_structure else np.inf
    stage = calibrate_stage(stage, sample, labels, node_labels, merges)
    return ClusterTree(
        router=Router((stage,), tuple(node_labels.tolist())),
        merges=tuple(merges),
        gaps=tuple(
            Gap(source, target, z_score, is_significant=bool(z_score >= required_z_score))
            for source, target, z_score in _measure_gaps(sample, leaves, levels[0], merges)
        ),
        suggested_counts=tuple(dict.fromkeys(int(level.max()) + 1 for level in levels)),
    )


def _bisect_cells(points: Floats, labels: Ints, cell_count: int) -> Ints:
    """Bisect the cell whose sum of squares falls most, until there are ``cell_count`` cells."""
    cells, queue = labels.copy(), list[tuple[float, int, Ints]]()

    def enqueue(cell: int) -> None:
        rows = np.flatnonzero(cells == cell)
        if len(rows) >= 2 * MIN_CELL_COUNT:
            centred = points[rows] - points[rows].mean(axis=0)
            is_moved = _bisect(centred)
            total, moved_count = centred[is_moved].sum(axis=0), int(is_moved.sum())
            if MIN_CELL_COUNT <= moved_count <= len(rows) - MIN_CELL_COUNT:
                gain = total @ total * (1 / moved_count + 1 / (len(rows) - moved_count))
                if gain > 1e-6:
                    heapq.heappush(queue, (-float(gain), cell, rows[is_moved]))

    for cell in range(labels.max() + 1):
        enqueue(cell)
    for new_cell in range(labels.max() + 1, cell_count):
        if not queue:
            break
        _, cell, moved_rows = heapq.heappop(queue)
        cells[moved_rows] = new_cell
        enqueue(cell)
        enqueue(new_cell)
    return cells


def _bisect(centred: Floats) -> Mask:
    """Return one half by 2-means, or by the median on the principal axis if a half is too small."""
    axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    positions = np.vecdot(centred, axis).round(6)
    positions *= np.sign(positions[np.abs(positions).argmax()])
    centres = compute_centroids(centred, (positions > 0).astype(np.intp))
    is_moved: Mask = run_lloyd(centred, centres, _BISECTION_ITERATIONS).labels == 1
    if not MIN_CELL_COUNT <= is_moved.sum() <= len(centred) - MIN_CELL_COUNT:
        is_moved = positions > np.median(positions)
    return is_moved


def _fit_leaf_splits(sample: Sample, labels: Ints, cells: Ints) -> Iterator[Split]:
    """For each cluster with several cells, yield the split to the nearest of their means."""
    points, origin = sample.points.astype(np.float64), sample.imputed.mean(axis=0, dtype=np.float64)
    axes = np.linalg.lstsq(points.T @ points, points.T @ (sample.imputed - origin))[0]
    node_count = int(labels.max()) + 1
    for cluster in range(node_count):
        rows = np.flatnonzero(labels == cluster)
        means = compute_centroids(points[rows], make_consecutive(cells[rows]))
        prototypes = round_mantissas(origin + means @ axes, _PROTOTYPE_BITS)
        while (count := len(prototypes)) > 1:
            scorer = Scorer(np.arange(count), -_TIE_MARGIN * np.arange(count), prototypes)
            sizes = np.bincount(scorer(sample.features[rows].T), minlength=count)
            if sizes.min() >= MIN_CELL_COUNT:
                yield Split((cluster,), replace(scorer, clusters=node_count + scorer.clusters))
                node_count += count
                break
            prototypes = np.delete(prototypes, sizes.argmin(), axis=0)


def _project_onto_leaves(leaves: Ints, partitions: Sequence[Ints]) -> list[Ints]:
    """Return each of the nested ``partitions`` of the rows as a partition of the leaves."""
    finest = max(partitions, key=np.max)
    majorities = compute_contingency(finest, leaves).argmax(axis=1)
    representative_rows = np.unique(finest, return_index=True)[1][majorities]
    return [make_consecutive(labels[representative_rows]) for labels in partitions]


def _order_merges(points: Floats, leaves: Ints, levels: Sequence[Ints]) -> list[Merge]:
    """Merge the leaves by Ward's criterion, through each of ``levels``, finest first."""
    merges, groups = list[Merge](), np.arange(leaves.max() + 1)
    for level in [*levels, np.zeros_like(groups)]:
        first_leaves = np.unique(groups, return_index=True)[1]
        steps: list[tuple[float, Merge]] = []
        for cluster in range(level.max() + 1):
            rows = np.flatnonzero(level[leaves] == cluster)
            members, row_members = np.unique_inverse(groups[leaves[rows]])
            hierarchy = build_ward_hierarchy(points[rows], row_members)
            pairs = first_leaves[members[hierarchy.merges]].tolist()
            steps += zip(np.maximum.accumulate(hierarchy.costs), pairs, strict=True)
        merges += [(first, second) for _, (first, second) in sorted(steps, key=lambda s: s[0])]
        groups = level
    return merges


def _measure_gaps(
    sample: Sample, leaves: Ints, leaf_clusters: Ints, merges: Sequence[Merge]
) -> Iterator[tuple[int, int, float]]:
    """Yield the leaves and z-score of the gaps around each fitted cluster, and of each merge.

    Above the fitted level, a merge is tested between its two nearest fitted clusters.
    """
    centroids = compute_centroids(sample.points, leaves)
    norms = np.vecdot(centroids, centroids)
    distances = norms[:, None] + norms - 2 * centroids @ centroids.T

    def find_nearest_leaves(is_first: Mask, is_second: Mask) -> tuple[int, int]:
        first, second = np.flatnonzero(is_first), np.flatnonzero(is_second)
        row, column = divmod(int(distances[np.ix_(first, second)].argmin()), len(second))
        return int(first[row]), int(second[column])

    z_scores = measure_neighbour_gaps(sample, leaf_clusters[leaves])
    for (first, second), z_score in z_scores.items():
        yield *find_nearest_leaves(leaf_clusters == first, leaf_clusters == second), z_score
    groups = np.arange(len(centroids))
    for first, second in merges:
        is_first, is_second = groups == groups[first], groups == groups[second]
        source, target = find_nearest_leaves(is_first, is_second)
        groups[is_second] = groups[first]
        pair = int(leaf_clusters[source]), int(leaf_clusters[target])
        if pair[0] != pair[1]:
            is_first, is_second = leaf_clusters == pair[0], leaf_clusters == pair[1]
        if pair in z_scores:
            z_score = z_scores[pair]
        else:
            z_score = measure_gap(sample, is_first[leaves], is_second[leaves])
        yield source, target, z_score
        yield target, source, z_score
