"""Search the collected misfits for compact groups that sparse space surrounds.

A ball grows around a dense group of misfits. It stops growing only if sparse space surrounds the
group, so a heavy tail or a scatter of outliers yields no cluster.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from colsift.clustering.misfits import MisfitCollector, Misfits
from colsift.numerics.neighbours import make_squared_distances
from colsift.utils.arrays import Floats, Ints, Mask

#: A rare cluster has at least this many collected rows.
MIN_RARE_ROWS = 25
#: The search ends after this many clusters, or this many rejected seeds.
_MAX_CLUSTER_COUNT = 20
_MAX_REJECTIONS = 10
#: A ball starts as a seed's neighbours, this many, and gets this many steps to converge.
_NEIGHBOUR_COUNT = 12
_MAX_GROWTH_STEPS = 15
#: The squared radius of a ball around an ordinary cluster, as a multiple of the misfit threshold.
_RADIUS_FACTOR = 1.3
#: A rare cluster's variance is at most this multiple of that of the fitted clusters.
_MAX_VARIANCE_RATIO = 9
#: The most weight of rows that fit their cluster in a ball, as a fraction of the misfits' weight.
_MAX_INLIER_RATIO = 0.1
#: Without any one of its most deviant variables, this many, a cluster must still be the second
#: number's share of the rows around it.
_TESTED_VARIABLE_COUNT = 4
_MIN_SHARE_WITHOUT_VARIABLE = 2 / 3
#: A misfit may belong to a group if its squared distance is this fraction of that to its centroid.
_MAX_STRAY_DISTANCE_RATIO = 0.1


@dataclass(frozen=True, eq=False)
class RareSearch:
    """A weighted sample of the table: the misfits, and then the fitted rows that fit."""

    collector: MisfitCollector
    misfits: Misfits
    #: Rows × features, in within-cluster standard deviations, with NaN in the missing cells.
    points: Floats
    weights: Floats
    feature_variables: Ints

    def find_groups(self, min_weight: float) -> list[Ints]:
        """Return the misfits of each rare cluster."""
        groups, rejection_count = list[Ints](), 0
        is_visited, is_grouped = np.zeros((2, len(self.misfits.labels)), dtype=bool)
        for neighbours in self._find_seeds():
            if is_visited[neighbours].any():
                continue
            is_visited[neighbours], rows = True, self._grow_ball(neighbours)
            if rows is None or is_grouped[rows].any() or not self._differs_in_two_variables(rows):
                rejection_count += 1
            elif self.weights[rows].sum() >= min_weight:
                is_grouped[rows] = True
                self._add_group(groups, rows)
            if rows is not None:
                is_visited[rows] = True
            if rejection_count == _MAX_REJECTIONS or len(groups) == _MAX_CLUSTER_COUNT:
                break
        return groups

    def is_in_any_group(self, features: Floats, groups: list[Ints]) -> Mask:
        """Mark the rows × winsorised features that lie in the ball of some group."""
        is_inside = np.zeros(len(features), dtype=bool)
        for rows in groups:
            members = self.misfits.features[rows]
            centre = compute_weighted_centre(members, self.weights[rows])
            distances, member_distances = (
                np.nansum(np.square((values - centre) / self.collector.stds), axis=1)
                for values in (features, members)
            )
            is_inside |= distances <= max(member_distances.max(), self.collector.median_distance)
        return is_inside

    def detect_stray_members(self, groups: list[Ints]) -> Mask:
        """Mark the misfits outside all groups that lie far nearer to one than to their centroid.

        They are the tail that a ball cuts off, and must not draw a border in against its group.
        """
        collector, labels = self.collector, self.misfits.labels
        offsets = self.points[: len(labels)] - (collector.centroids / collector.stds)[labels]
        limits = _MAX_STRAY_DISTANCE_RATIO * np.nansum(np.square(offsets), axis=1)
        is_stray, is_used = np.zeros(len(self.points), bool), np.ones(offsets.shape[1], bool)
        for rows in groups:
            centre = compute_weighted_centre(self.points[rows], self.weights[rows])
            distances = self._measure_distances(centre, is_used)
            is_stray[: len(labels)] |= distances[: len(labels)] < limits
        is_stray[np.concatenate(groups)] = False
        return is_stray

    def _add_group(self, groups: list[Ints], rows: Ints) -> None:
        """Append a group, or join it to one that a scorer can't tell it from, after winsorising."""
        for index, group in enumerate(groups):
            if self.is_in_any_group(self.misfits.features[rows], [group]).mean() > 0.5:
                groups[index] = np.union1d(group, rows)
                return
        groups.append(rows)

    def _find_seeds(self) -> Ints:
        """Return the neighbours of the misfits that are nearer to them than to their centroid."""
        collector, misfits = self.collector, self.misfits
        distances = collector.measure_trimmed_distances(
            collector.undo_clipping(misfits), misfits.labels
        )
        rows = np.flatnonzero(distances > collector.threshold)
        if len(rows) <= _NEIGHBOUR_COUNT:
            return rows[:0, None]
        centroids = (collector.centroids / collector.stds)[misfits.labels[rows]]
        imputed = np.where(np.isnan(self.points[rows]), centroids, self.points[rows])
        pairwise = make_squared_distances(imputed)(slice(None))
        neighbours = pairwise.argpartition(_NEIGHBOUR_COUNT)[:, : _NEIGHBOUR_COUNT + 1]
        radii = pairwise[np.arange(len(rows)), neighbours[:, -1]]
        isolation = distances[rows] / np.maximum(radii, collector.median_distance)
        order = np.argsort(-isolation, kind="stable")[: np.count_nonzero(isolation > 1)]
        seeds: Ints = rows[neighbours[order]]
        return seeds

    def _grow_ball(self, rows: Ints) -> Ints | None:
        """Return the misfits in the ball that converges from those rows, if it is a cluster."""
        collector, misfit_count = self.collector, len(self.misfits.labels)
        for _ in range(_MAX_GROWTH_STEPS):
            centre = compute_weighted_centre(self.points[rows], self.weights[rows])
            distances = self._measure_distances(centre, np.ones(len(centre), dtype=bool))
            variance_ratio = self._compute_median(distances, rows) / collector.median_distance
            radius = _RADIUS_FACTOR * collector.threshold * max(variance_ratio, 1)
            previous, rows = rows, np.flatnonzero(distances[:misfit_count] <= radius)
            inlier_weight = self.weights[misfit_count:] @ (distances[misfit_count:] <= radius)
            if (
                len(rows) < _NEIGHBOUR_COUNT
                or variance_ratio > _MAX_VARIANCE_RATIO
                or inlier_weight > _MAX_INLIER_RATIO * self.weights[rows].sum()
            ):
                return None
            if np.array_equal(rows, previous):
                return rows if len(rows) >= MIN_RARE_ROWS else None
        return None

    def _differs_in_two_variables(self, rows: Ints) -> bool:
        """Test that a group stands out even without any one variable.

        Errors in one column, and chance combinations of rare values, then lie among other rows.
        The test counts the rows beyond the group's median, as seen from the nearest centroid.
        """
        centre = compute_weighted_centre(self.points[rows], self.weights[rows])
        offsets = centre - self.collector.centroids / self.collector.stds
        axis = offsets[np.vecdot(offsets, offsets).argmin()]
        deviations = np.bincount(self.feature_variables, axis**2)
        centred = np.nan_to_num(self.points - centre)
        for variable in np.argsort(-deviations)[:_TESTED_VARIABLE_COUNT]:
            is_used = self.feature_variables != variable
            distances = self._measure_distances(centre, is_used)
            positions = centred @ (axis * is_used)
            is_counted = distances <= max(
                float(distances[rows].max()), self.collector.median_distance
            )
            is_counted &= positions >= self._compute_median(positions, rows) - 1e-6
            weights = self.weights * is_counted
            if weights[rows].sum() < _MIN_SHARE_WITHOUT_VARIABLE * weights.sum():
                return False
        return True

    def _measure_distances(self, centre: Floats, is_used: Mask) -> Floats:
        """Return squared distances on the used features, scaled up for the missing cells."""
        values, squares, is_valid = self._terms
        sums = (
            squares @ is_used - 2 * values @ (centre * is_used) + is_valid @ (centre**2 * is_used)
        )
        counts = is_valid @ is_used
        return np.where(counts > 0, sums * is_used.sum() / np.maximum(counts, 1), np.inf)

    @cached_property
    def _terms(self) -> tuple[Floats, Floats, Floats]:
        values = np.nan_to_num(self.points)
        return values, np.square(values), 1.0 * ~np.isnan(self.points)

    def _compute_median(self, values: Floats, rows: Ints) -> float:
        weights = self.weights[rows]
        return float(np.quantile(values[rows], 0.5, weights=weights, method="inverted_cdf"))


def compute_weighted_centre(points: Floats, weights: Floats) -> Floats:
    """Return the weighted mean of each column's valid cells, or 0 if it has none."""
    totals = np.maximum(weights @ ~np.isnan(points), np.finfo(float).tiny)
    centre: Floats = weights @ np.nan_to_num(points) / totals
    return centre
