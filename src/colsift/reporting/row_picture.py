"""The geometry of a report's pictures of the rows, as SVG paths that every level regroups."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from colsift.reporting.projection import (
    MIN_GROUP_ROWS,
    Projection,
    aggregate_points,
    compute_histogram_edges,
)
from colsift.utils.arrays import Floats, Ints

#: The plot area in SVG units, as in the ``viewBox`` of clustering_view.html, and its padding.
_WIDTH, _HEIGHT, _PADDING = 440, 300, 12
#: In SVG units: the summed squared diameters of all markers, and the range of one's diameter.
_TOTAL_MARKER_AREA, _MARKER_DIAMETER_RANGE = 14_000, (5, 13)


class Shape(NamedTuple):
    """One cluster in a picture."""

    label: int
    #: Path data by marker diameter. A histogram has one filled path, under the key 0.
    paths: dict[int, str]
    #: The position of its label.
    x: int
    y: int


@dataclass(frozen=True, eq=False)
class RowPicture:
    """Markers are computed once, so that comparing two levels discloses no smaller group."""

    projection: Projection
    #: The segment of each projected row, or -1. See `levels.Level`.
    segments: Ints
    #: Each marker's segment, position and diameter.
    marker_segments: Ints
    positions: Ints
    diameters: Ints

    @classmethod
    def from_projection(cls, projection: Projection, sample_segments: Ints) -> Self:
        points, segments = projection.points[:, :2], sample_segments[: len(projection.points)]
        present = np.unique(segments[segments >= 0])
        groups = [aggregate_points(points[segments == segment]) for segment in present]
        means, sizes = map(np.concatenate, zip(*groups, strict=True))
        if len(means):
            means = (means - means.min(axis=0)) / np.maximum(np.ptp(means, axis=0), 1e-9)
        positions = [_PADDING, _HEIGHT - _PADDING] + means * [
            _WIDTH - 2 * _PADDING,
            2 * _PADDING - _HEIGHT,
        ]
        diameters = np.sqrt(_TOTAL_MARKER_AREA * sizes / len(points)).clip(*_MARKER_DIAMETER_RANGE)
        marker_segments = np.repeat(present, [len(counts) for _, counts in groups])
        return cls(
            projection, segments, marker_segments, positions.astype(int), diameters.astype(int)
        )

    @property
    def is_histogram(self) -> bool:
        return len(self.projection.variance_ratios) == 1

    def build_shapes(self, segment_labels: Ints) -> list[Shape]:
        build = self._iter_histograms if self.is_histogram else self._iter_markers
        return list(build(segment_labels))

    def _iter_markers(self, segment_labels: Ints) -> Iterator[Shape]:
        labels = segment_labels[self.marker_segments]
        for label in np.unique(labels).tolist():
            positions, paths = self.positions[labels == label], defaultdict[int, str](str)
            diameters = self.diameters[labels == label].tolist()
            for (x, y), diameter in zip(positions.tolist(), diameters, strict=True):
                paths[diameter] += f"M{x} {y}h0"  # A line of length 0 is drawn as its cap.
            yield Shape(label, paths, *np.median(positions, axis=0).astype(int).tolist())

    def _iter_histograms(self, segment_labels: Ints) -> Iterator[Shape]:
        is_labelled = self.segments >= 0
        values, labels = self.projection.points[is_labelled], self.segments[is_labelled]
        edges, labels = compute_histogram_edges(self.projection.points), segment_labels[labels]
        present, values = np.unique(labels), values.clip(edges[0], edges[-1])
        counts = np.array([np.histogram(values[labels == label], edges)[0] for label in present])
        counts[counts < MIN_GROUP_ROWS] = 0
        tops: Floats = _HEIGHT - (_HEIGHT - _PADDING) * counts / max(counts.max(), 1)
        borders = np.linspace(0, _WIDTH, len(edges))
        for label, heights in zip(present.tolist(), tops, strict=True):
            if heights[peak := heights.argmin()] < _HEIGHT:
                steps = (f"V{y:.0f}H{x:.0f}" for y, x in zip(heights, borders[1:], strict=True))
                path = f"M0 {_HEIGHT}{''.join(steps)}V{_HEIGHT}Z"
                x, y = borders[peak : peak + 2].mean(), (heights[peak] + _HEIGHT) / 2
                yield Shape(label, {0: path}, int(x), int(y))
