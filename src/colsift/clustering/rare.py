"""Find clusters that are too rare for the fitted sample, among the `Misfits` of the whole table."""

from dataclasses import replace

import numpy as np

from colsift.clustering.fitting import ONE_CLUSTER, Fit
from colsift.clustering.misfits import MisfitCollector, Misfits
from colsift.clustering.ranking import Ranking
from colsift.clustering.rare_search import MIN_RARE_ROWS, RareSearch, compute_weighted_centre
from colsift.clustering.sample import Sample
from colsift.clustering.scorer import Scorer
from colsift.clustering.scorer_fitting import fit_scorer
from colsift.numerics.components import compute_principal_components
from colsift.numerics.kmeans import make_consecutive
from colsift.preprocessing.encoding import Encoding
from colsift.structure.analysis import detect_structure
from colsift.structure.partitions import MAX_COMPONENTS
from colsift.structure.verdict import SignalKind
from colsift.utils.arrays import Floats, Ints, Mask

#: The `Fit.model` of a table whose only division is into rare clusters and the rest.
_MODEL = "density clusters"
#: In more features, noise dominates a single row's distance, and no search is made.
_MAX_FEATURES = 256
#: A rare cluster adds at most this many of its collected rows to the fitted sample.
_MAX_ADDED_ROWS = 60
#: The amounts that are tried, to subtract from the log prior of an oversampled cluster.
_PRIOR_SHIFTS = (0, *np.geomspace(0.02, 200, 28).tolist())


def build_collector(fit: Fit, leaves: Ints, encoding: Encoding) -> MisfitCollector | None:
    """Return None if the fit saw every row, or has too few or too many features for the search.

    ``leaves`` holds the leaf of each fitted row.
    """
    sample = fit.sample
    is_too_wide = fit.dataset.is_high_dimensional or sample.features.shape[1] > _MAX_FEATURES
    if not fit.is_sampled or is_too_wide or sample.variable_count < 2:
        return None
    labels = fit.scorer(sample.features.T)
    return MisfitCollector.from_sample(sample.imputed, labels, leaves, encoding)


def add_rare_clusters(
    fit: Fit,
    collector: MisfitCollector,
    misfits: Misfits,
    total_weight: float,
    min_share: float,
) -> Fit | None:
    """Return the fit with the rare clusters among ``misfits``, or None if there are none.

    ``total_weight`` is that of the table, of which a cluster holds at least ``min_share``.
    """
    if len(misfits.labels) < MIN_RARE_ROWS:
        return None
    sample, labels = fit.sample, fit.scorer(fit.sample.features.T)
    offsets = np.nan_to_num(sample.features - collector.centroids[labels]) / collector.stds
    is_inlier = np.vecdot(offsets, offsets) <= collector.threshold
    inlier_weights = np.full(is_inlier.sum(), total_weight / sample.row_count)
    widths = [item.n_features for item in fit.dataset.build_encoding(fit.variables).variables]
    search = RareSearch(
        collector,
        misfits,
        points=np.vstack([collector.undo_clipping(misfits), sample.features[is_inlier]])
        / collector.stds,
        weights=np.append(misfits.estimate_weights(), inlier_weights),
        feature_variables=np.repeat(np.arange(len(widths)), widths),
    )
    groups = search.find_groups(min_share * total_weight)
    if not groups:
        return None

    # The order of priority favours the distant rows, so take rows from all along it.
    added = [rows[:: -(-len(rows) // _MAX_ADDED_ROWS)] for rows in groups]
    features = np.vstack([misfits.features, sample.features[is_inlier]])
    first_label = int(labels.max()) + 1
    targets = np.append(misfits.labels, labels[is_inlier])
    for label, rows in enumerate(groups, first_label):
        targets[rows] = label
    # The added rows replace the few rows of a rare cluster that the sample happened to hold.
    is_retained = is_inlier.copy()
    is_retained[~is_inlier] = ~search.is_in_any_group(sample.features[~is_inlier], groups)
    sample = sample.subset_rows(np.flatnonzero(is_retained))
    sample = _append_groups(sample, [features[rows] for rows in added])
    if (
        not sample.has_structure
        and first_label > 1
        and _is_noise_without_groups(fit, search, groups)
    ):
        fit, labels = replace(fit, model=ONE_CLUSTER, ranking=None), np.zeros_like(labels)
    added_labels = targets[np.concatenate(added)]
    present, labels = np.unique_inverse(np.append(labels[is_retained], added_labels))
    scorer = fit_scorer(sample, labels)
    weights = search.weights * ~search.detect_stray_members(groups)
    for label in np.flatnonzero(present >= first_label).tolist():
        scorer = _fit_prior(scorer, label, features, targets == present[label], weights)
    is_common = present[scorer(fit.dataset.encode(fit.variables))] < first_label
    return replace(
        fit,
        model=_MODEL if fit.model == ONE_CLUSTER else fit.model,
        scorer=scorer,
        sample=replace(sample, has_structure=True),
        ranking=fit.ranking and _extend_ranking(fit.ranking, is_retained, added_labels),
        outlier_counts=fit.outlier_counts * is_common,
        rare_count=len(groups),
    )


def _extend_ranking(ranking: Ranking, is_retained: Mask, added_labels: Ints) -> Ranking:
    """Give every candidate the rare clusters, so that its labels match the extended sample."""

    def extend_labels(labels: Ints) -> Ints:
        return make_consecutive(np.append(labels[is_retained], labels.max() + 1 + added_labels))

    candidates = [item._replace(labels=extend_labels(item.labels)) for item in ranking.candidates]
    return ranking._replace(candidates=candidates)


def _is_noise_without_groups(fit: Fit, search: RareSearch, groups: list[Ints]) -> bool:
    """Test whether the rare rows alone made the columns dependent, so that noise was sliced."""
    is_rare = search.is_in_any_group(fit.dataset.encode(fit.variables).T, groups)
    common = fit.dataset.subset_columns(fit.variables).subset_rows(np.flatnonzero(~is_rare))
    return bool(is_rare.any()) and detect_structure(common).signal.kind is SignalKind.NONE


def _append_groups(sample: Sample, groups: list[Floats]) -> Sample:
    """Append each group's rows × features, and compute the principal components again."""
    filled = [
        np.where(np.isnan(rows), compute_weighted_centre(rows, np.ones(len(rows))), rows)
        for rows in groups
    ]
    # The jittered points have their own axes, which are rotated onto the features (Procrustes).
    origin = sample.imputed.mean(axis=0)
    products = sample.jittered_points.T @ (sample.imputed - origin)
    left, _, right = np.linalg.svd(products, full_matrices=False)
    jittered = np.vstack([origin + sample.jittered_points @ left @ right, *filled])
    imputed = np.vstack([sample.imputed, *filled], dtype=np.float32)

    def project_rows(rows: Floats) -> Floats:
        centred = (rows - rows.mean(axis=0)).T
        points = compute_principal_components(centred, MAX_COMPONENTS, np.random.default_rng(0))
        variances = points.var(axis=0)
        return np.ascontiguousarray(points[:, variances >= 1e-9 * variances[0]])

    return replace(
        sample,
        rows=np.append(sample.rows, np.full(len(imputed) - sample.row_count, -1)),
        features=np.vstack([sample.features, *groups], dtype=np.float32),
        imputed=imputed,
        points=project_rows(imputed),
        jittered_points=project_rows(jittered),
    )


def _fit_prior(
    scorer: Scorer, label: int, features: Floats, is_member: Mask, weights: Floats
) -> Scorer:
    """Lower an oversampled cluster's prior by the amount that mislabels the least weight."""

    def shift_prior(original: Scorer, shift: float) -> Scorer:
        complete = original.complete_row_scorer
        return replace(
            original,
            priors=original.priors - shift * (original.clusters == label),
            complete_row_scorer=complete and shift_prior(complete, shift),
        )

    scorers = [shift_prior(scorer, shift) for shift in _PRIOR_SHIFTS]
    is_predicted = np.array([shifted(features.T) == label for shifted in scorers])
    # However many outliers are winsorised onto the cluster, it keeps most of its rows.
    is_allowed = is_predicted[:, is_member].mean(axis=1) >= 0.9
    errors = np.where(is_allowed, (is_predicted != is_member) @ weights, np.inf)
    return scorers[int(errors.astype(np.float32).argmin())]
