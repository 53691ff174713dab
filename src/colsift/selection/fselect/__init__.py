"""FSELECT (Goswami et al., DOI 10.3233/IFS-162156): two relevance scores and one search."""

from dataclasses import replace

import numpy as np

from colsift.selection.fselect.subset_scores import score_explained_variance, score_purity
from colsift.selection.protocol import MethodResult, Request
from colsift.selection.search import argsort_descending, select_nonredundant
from colsift.summaries.candidates import Candidates
from colsift.summaries.dependence import describe_dependence
from colsift.utils.arrays import Floats

#: The paper's defaults: the maximum |correlation| of kept columns, and the variance fraction.
ALPHA = BETA = 0.9
#: The default number of equal-width bins per column, for the entropy.
BINS = 10


def run_fselect_vs(
    data: Candidates,
    request: Request,
    *,
    alpha: float = ALPHA,
    beta: float = BETA,
    dependence: str = "pearson",
) -> MethodResult:
    """Search by the variability score, ``VS_i = Σ_{j≤q} |corr(x_i, PC_j)| · λ_j / p``."""
    spectrum = data.spectrum.with_vectors()
    q = spectrum.count_components(beta)
    weights = spectrum.eigenvalues[:q] / data.n_columns
    scores = np.concatenate([np.abs(block) @ weights for block in spectrum.iter_loadings(q)])
    return _add_variance_curve(
        _select_by_score(data, request, scores, alpha, dependence, q), data, beta
    )


def run_fselect_en(
    data: Candidates,
    request: Request,
    *,
    alpha: float = ALPHA,
    beta: float = BETA,
    bins: int = BINS,
    dependence: str = "pearson",
) -> MethodResult:
    """Search by each column's entropy over equal-width bins."""
    scores = data.compute_histograms(bins).compute_entropy()
    if request.size is not None:  # the spectrum would only set the size
        return _select_by_score(data, request, scores, alpha, dependence, request.size)
    result = _select_by_score(
        data, request, scores, alpha, dependence, data.spectrum.count_components(beta)
    )
    return _add_variance_curve(result, data, beta)


def run_fselect(
    data: Candidates,
    request: Request,
    *,
    alpha: float = ALPHA,
    beta: float = BETA,
    bins: int = BINS,
    dependence: str = "pearson",
    judge: str = "variance",
    n_clusters: int | None = None,
) -> MethodResult:
    """Search by both scores, and adopt the subset that clusters better."""
    variants = {
        "fselect-vs": run_fselect_vs(data, request, alpha=alpha, beta=beta, dependence=dependence),
        "fselect-en": run_fselect_en(
            data, request, alpha=alpha, beta=beta, bins=bins, dependence=dependence
        ),
    }
    subsets = [variant.order for variant in variants.values()]
    if judge == "purity" and request.classes is not None:
        measure = "purity"
        subset_scores = score_purity(data, subsets, request.classes, n_clusters)
    else:
        measure = "explained variance"
        subset_scores = score_explained_variance(data, subsets, n_clusters)
    winner, loser = (list(variants)[index] for index in argsort_descending(subset_scores))
    margin = abs(float(subset_scores[0] - subset_scores[1]))
    if set(subsets[0]) == set(subsets[1]):
        note = "fselect-vs and fselect-en chose the same columns."
    else:
        note = f"{winner} beat {loser} by {100 * margin:.1f} points of {measure}."
    best = _add_variance_curve(variants[winner], data, beta)
    comparison = {
        "winner": winner,
        "margin": margin,
        "judge_scores": dict(zip(variants, subset_scores.tolist(), strict=True)),
    }
    return replace(best, notes=(note, *best.notes), details=best.details | comparison)


def _select_by_score(
    data: Candidates,
    request: Request,
    scores: Floats,
    alpha: float,
    dependence: str,
    default_size: int,
) -> MethodResult:
    order, size = argsort_descending(scores), request.size or default_size
    kept, partners = select_nonredundant(data, order, dependence, alpha, size, request.required)
    return MethodResult(kept, scores, partners, notes=describe_dependence(data, dependence))


def _add_variance_curve(result: MethodResult, data: Candidates, beta: float) -> MethodResult:
    curve = tuple(data.spectrum.cumulative_variance.tolist())
    return replace(
        result, curve=curve, details={"components": data.spectrum.count_components(beta)}
    )
