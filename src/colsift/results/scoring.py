"""The methods of `Clustering` that score new rows, and compare them with the fitted ones."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from colsift.errors import InputError, issue_warning
from colsift.io.read_options import ReadOptions
from colsift.io.table import Table
from colsift.monitoring.changes import StageComparison
from colsift.monitoring.drift import DriftReport, build_drift_report
from colsift.monitoring.input_checks import check_rows
from colsift.monitoring.outliers import OutlierModel
from colsift.preprocessing.encoder import EncodedBlock
from colsift.tree.labelling import RowSource
from colsift.tree.scoring import (
    Prediction,
    compute_outlier_scores,
    predict_rows,
)
from colsift.utils.arrays import Floats

if TYPE_CHECKING:
    from colsift.io.writing.contents import NewColumns
    from colsift.results.clustering import Clustering


class ScoringMixin:
    def predict_proba(
        self,
        data: Any,
        *,
        batch: Any = None,
        layer: str | None = None,
        read: ReadOptions | None = None,
        check: bool = True,
    ) -> Floats:
        """Estimate the probability that each row belongs to each cluster.

        Parameters
        ----------
        data, batch, layer, read, check
            As in `predict`.

        Returns
        -------
        array of shape (n_rows, n_clusters)
            Each row sums to 1, and is largest at the label that `predict` gives. A row without a
            usable cell gets the clusters' shares.
        """
        clustering = cast("Clustering", self)
        table = clustering.selection.open_table(data, read, layer)
        _get_outlier_model(clustering, "Probabilities")  # the calibration came with it
        shares = np.array([cluster.share for cluster in clustering.clusters])
        return predict_table(clustering, table, batch, check, shares).probabilities

    def score_outliers(
        self,
        data: Any,
        *,
        batch: Any = None,
        layer: str | None = None,
        read: ReadOptions | None = None,
    ) -> Floats:
        """Score how far each row is from all clusters.

        Parameters
        ----------
        data, batch, layer, read
            As in `predict`.

        Returns
        -------
        array of shape (n_rows,)
            From 0 to 1. Above 0.5, a row fits no cluster. A row without a usable cell gets 1.
        """
        clustering = cast("Clustering", self)
        model = _get_outlier_model(clustering, "Outlier scores")
        table = clustering.selection.open_table(data, read, layer)
        source = RowSource(clustering.selection, table, batch)
        return compute_outlier_scores(source, clustering.encoding, model)

    def check_drift(
        self,
        data: Any,
        *,
        batch: Any = None,
        layer: str | None = None,
        read: ReadOptions | None = None,
    ) -> DriftReport:
        """Compare each kept column, the clusters' shares and the outliers with the fitted rows.

        A difference counts only if it is both large and unlikely to be chance.

        Parameters
        ----------
        data, batch, layer, read
            As in `predict`.

        Returns
        -------
        DriftReport
            It has ``has_drift``, and in ``columns`` the names of those that changed.
        """
        clustering = cast("Clustering", self)
        _get_outlier_model(clustering, "Drift checks")
        table = clustering.selection.open_table(data, read, layer)
        labels, samples, _ = predict_table(clustering, table, batch, check=False)
        return build_drift_report(
            _compare_stages(clustering, samples),
            fitted_sizes=np.array([cluster.size for cluster in clustering.clusters]),
            sizes=np.bincount(labels + 1, minlength=clustering.n_clusters + 1)[1:],
            row_count=table.n_rows,
        )


def predict_table(
    clustering: Clustering, table: Table, batch: Any, check: bool, shares: Floats | None = None
) -> Prediction:
    """Run `predict_rows`. With ``check``, warn or raise if the rows differ from the fitted ones."""
    source = RowSource(clustering.selection, table, batch)
    prediction = predict_rows(source, clustering.router, check, shares)
    if check and (comparisons := _compare_stages(clustering, prediction.samples)):
        for message in check_rows(comparisons):
            issue_warning(message)
    return prediction


def add_score_columns(
    get_columns: NewColumns,
    clustering: Clustering,
    table: Table,
    batch: Any,
    probabilities: bool,
    outlier_scores: bool,
) -> NewColumns:
    """Append the requested scores to the new columns of an output."""
    scores = {}
    if probabilities:
        matrix = clustering.predict_proba(table, batch=batch, check=False)
        scores = {f"probability_{label}": column for label, column in enumerate(matrix.T)}
    if outlier_scores:
        scores["outlier_score"] = clustering.score_outliers(table, batch=batch)
    return lambda rows: {**get_columns(rows), **{name: scores[name][rows] for name in scores}}


def _compare_stages(clustering: Clustering, samples: list[EncodedBlock]) -> list[StageComparison]:
    return [
        StageComparison(sample, stage.encoding, stage.outlier_model, stage.baseline)
        for stage, sample in zip(clustering.router.stages, samples, strict=True)
        if stage.outlier_model and stage.baseline and sample.features.size
    ]


def _get_outlier_model(clustering: Clustering, feature: str) -> OutlierModel:
    if (model := clustering.router.stages[0].outlier_model) is None:
        raise InputError(
            f"{feature} need statistics that a clustering file of version 1 lacks. Fit again."
        )
    return model
