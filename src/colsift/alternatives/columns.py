"""Select the variables of one grouping, and fit a scorer that reproduces it from them alone."""

from dataclasses import replace

import numpy as np

from colsift.alternatives.search import Grouping
from colsift.clustering.fitting import MAX_FITTED_ROWS, Fit, find_usable_rows
from colsift.clustering.sample import Sample
from colsift.clustering.scorer_fitting import fit_scorer
from colsift.numerics.kmeans import make_consecutive
from colsift.numerics.significance import compute_critical_value
from colsift.preprocessing.dataset import Dataset
from colsift.selection.protocol import MethodResult, Request
from colsift.selection.search import argsort_descending, search_with_veto
from colsift.selection.structure.redundancy import RedundancyMeasure
from colsift.structure.relevance import compute_relevance
from colsift.utils.arrays import Ints

#: Minimum relevance of a kept variable, as a fraction of the highest.
_MIN_RELATIVE_RELEVANCE = 0.1
#: Maximum number of variables that are kept for their relevance, in a plain table and in counts.
_MAX_VARIABLE_COUNT = 100
_MAX_COUNT_VARIABLE_COUNT = 1000
#: Other groupings' variables are added if the scorer then reproduces this share more of the rows.
_MIN_AGREEMENT_GAIN = 0.02


def select_grouping_variables(
    dataset: Dataset,
    request: Request,
    *,
    residuals: Dataset,
    grouping: Grouping,
    covariates: Ints,
    alpha: float,
    dependence: str,
) -> MethodResult:
    """Keep the variables that are most relevant to ``grouping``.

    Relevance is measured on ``residuals``, which lack the other groupings' effects. ``covariates``
    are variables that reveal those groupings: a scorer needs them where two groupings shift the
    same columns. ``alpha`` and ``dependence`` are as in the method ``structure``.
    """
    scores, z_scores = compute_relevance(residuals, [grouping.labels])
    is_relevant = z_scores > compute_critical_value(dataset.n_variables)
    is_relevant &= scores >= _MIN_RELATIVE_RELEVANCE * scores.max()
    max_count = _MAX_COUNT_VARIABLE_COUNT if dataset.is_high_dimensional else _MAX_VARIABLE_COUNT
    order = argsort_descending(np.where(is_relevant, scores, scores - scores.max()))
    leading = order[: np.clip(is_relevant.sum(), 1, max_count)]
    redundancy = RedundancyMeasure(dataset, dependence, alpha)

    def select_among(variables: Ints) -> MethodResult:
        size = request.size or len(variables) + len(request.required)
        kept, partners = search_with_veto(
            variables,
            redundancy.measure,
            redundancy.find_candidates,
            redundancy.alpha,
            size,
            request.required,
        )
        return MethodResult(kept, scores, partners, has_structure=True, notes=redundancy.notes)

    if request.size:
        return _limit_column_count(select_among(order), dataset, request)
    result = select_among(leading)
    agreement = _measure_agreement(dataset, grouping, result.order)
    if agreement >= 1 - _MIN_AGREEMENT_GAIN:
        return result
    extended = select_among(order[np.isin(order, [*leading, *covariates])])
    is_better = (
        _measure_agreement(dataset, grouping, extended.order) >= agreement + _MIN_AGREEMENT_GAIN
    )
    return extended if is_better else result


def fit_grouping(dataset: Dataset, grouping: Grouping, variables: Ints) -> Fit:
    """Return a fit that labels rows as ``grouping`` does, from those ascending variables."""
    rescaled = dataset.rescale_for_clustering()
    usable_rows, outlier_counts = find_usable_rows(rescaled, variables)
    sample = Sample.from_dataset(rescaled, variables, usable_rows[:MAX_FITTED_ROWS])
    return replace(
        grouping.source,
        scorer=fit_scorer(sample, make_consecutive(grouping.labels[sample.rows])),
        dataset=rescaled,
        variables=variables,
        sample=sample,
        ranking=None,
        outlier_counts=outlier_counts,
    )


def _measure_agreement(dataset: Dataset, grouping: Grouping, variables: Ints) -> float:
    """Return the share of the fitted rows that a scorer on ``variables`` labels as ``grouping``."""
    fit = fit_grouping(dataset, grouping, np.sort(variables))
    expected = make_consecutive(grouping.labels[fit.sample.rows])
    return float((fit.scorer(fit.sample.features.T) == expected).mean())


def _limit_column_count(result: MethodResult, dataset: Dataset, request: Request) -> MethodResult:
    """Drop the last variables while groups of dummy columns take the total over the size."""
    count = np.cumsum(dataset.column_counts[result.order]).searchsorted(request.size or 0, "right")
    kept = result.order[: max(int(count), len(request.required), 1)]
    partners = {index: pair for index, pair in result.partners.items() if pair.column in kept}
    return replace(result, order=kept, partners=partners)
