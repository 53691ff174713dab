"""The schema of the saved statistics behind outlier scores, drift and the checks of `predict`."""

from typing import TypedDict

import numpy as np

from colsift.export.packed_arrays import pack_array, unpack_array
from colsift.monitoring.outliers import OutlierModel
from colsift.monitoring.statistics import Baseline, Statistics
from colsift.preprocessing.encoding import Encoding


class OutlierModelRecord(TypedDict):
    prototype_count: int
    means: str
    stds: str
    whitening: str | None
    threshold: float
    held_out_share: float


class BaselineRecord(TypedDict):
    row_count: int
    outlier_count: int
    ranges: str
    #: Numbers × (valid, out of range, extreme, unknown text).
    counts: str
    #: Numbers × (mean, standard deviation, mean absolute deviation).
    moments: str
    level_counts: list[list[int]]


def serialize_outlier_model(model: OutlierModel) -> OutlierModelRecord:
    return OutlierModelRecord(
        prototype_count=len(model.means),
        means=pack_array(model.means),
        stds=pack_array(model.stds),
        whitening=pack_array(model.whitening) if len(model.whitening) else None,
        threshold=model.threshold,
        held_out_share=model.held_out_share,
    )


def deserialize_outlier_model(record: OutlierModelRecord, encoding: Encoding) -> OutlierModel:
    """Raise ValueError if a shape doesn't match ``encoding``, or a scale isn't positive."""
    shape = record["prototype_count"], sum(variable.n_features for variable in encoding.variables)
    stds, whitening = unpack_array(record["stds"], shape), np.empty((0, 0))
    if not stds.size or stds.min() <= 0 or record["threshold"] <= 0:
        raise ValueError("'outlier_model' needs a prototype, and positive scales")
    if record["whitening"] is not None:
        whitening = unpack_array(record["whitening"], (len(encoding.numbers),) * 2)
    means = unpack_array(record["means"], shape)
    return OutlierModel(means, stds, whitening, record["threshold"], record["held_out_share"])


def serialize_baseline(baseline: Baseline) -> BaselineRecord:
    s = baseline.statistics
    counts = s.valid_counts, s.out_of_range_counts, s.extreme_counts, s.unknown_counts
    return BaselineRecord(
        row_count=s.row_count,
        outlier_count=s.outlier_count,
        ranges=pack_array(baseline.ranges),
        counts=pack_array(np.column_stack(counts)),
        moments=pack_array(np.column_stack([s.means, s.stds, s.deviations])),
        level_counts=[counts.tolist() for counts in s.level_counts],
    )


def deserialize_baseline(record: BaselineRecord, encoding: Encoding) -> Baseline:
    """Raise ValueError if a shape doesn't match ``encoding``."""
    number_count = len(encoding.numbers)
    bin_counts = [len(category.levels) + 2 for category in encoding.categories]
    if list(map(len, record["level_counts"])) != bin_counts or record["row_count"] < 1:
        raise ValueError("'baseline' and 'encoding' disagree")
    counts = unpack_array(record["counts"], (number_count, 4)).astype(np.intp).T
    means, stds, deviations = unpack_array(record["moments"], (number_count, 3)).T
    statistics = Statistics(
        row_count=record["row_count"],
        outlier_count=record["outlier_count"],
        valid_counts=counts[0],
        out_of_range_counts=counts[1],
        extreme_counts=counts[2],
        unknown_counts=counts[3],
        means=means,
        stds=stds,
        deviations=deviations,
        level_counts=tuple(np.array(counts, np.intp) for counts in record["level_counts"]),
    )
    return Baseline(statistics, unpack_array(record["ranges"], (number_count, 2)))
