"""The model that labels any row. It is made of averages, and holds no single row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self, final

import numpy as np

from colsift.utils.arrays import ArrayRecord, Floats, Ints, Mask, has_missing, split_range

#: Scores that are held at a time, so that they stay in the processor's cache.
_BLOCK_CELLS = 2**18
#: With fewer rows in a block, the fixed cost of each NumPy call would outweigh the cache's gain.
_MIN_BLOCK_ROWS = 512
#: Smaller odds would be subnormal numbers in later products, which are slow.
_MIN_LOG_ODDS = -30
#: A group with higher odds against the best one may differ from it only by rounding.
_TIE_ODDS = 0.9999


@final
@dataclass(frozen=True, eq=False)
class Calibration(ArrayRecord):
    """Converts score differences to odds. A group is a cluster as it was when this was fitted."""

    #: The group of each component.
    groups: Ints
    #: For each pair of groups, the log-odds per unit of difference between their scores.
    slopes: Floats

    def subset_components(self, is_kept: Mask) -> Self:
        kept_groups, groups = np.unique_inverse(self.groups[is_kept])
        return type(self)(groups, self.slopes[np.ix_(kept_groups, kept_groups)])


class _Polynomials(NamedTuple):
    """The terms of a `Scorer` in one precision. Each matrix has a row for each component."""

    #: One column: the prior plus the sum of the constants.
    intercepts: Floats
    constant: Floats
    linear: Floats
    quadratic: Floats | None

    def evaluate(self, values: Floats, is_missing: Mask | None) -> Floats:
        """Return components × rows. ``values`` is features × rows, with 0 in missing cells."""
        scores = self.linear @ values
        scores += self.intercepts
        if self.quadratic is not None:
            scores += self.quadratic @ np.square(values)
        if is_missing is not None:
            scores -= self.constant @ is_missing.astype(values.dtype)
        return scores


@dataclass(frozen=True, eq=False)
class Scorer(ArrayRecord):
    """A row goes to the component of highest ``prior + Σ (constant + linear·x + quadratic·x²)``.

    The sum is over the features that the row has. Each matrix is components × features.
    """

    #: The cluster of each component.
    clusters: Ints
    priors: Floats
    linear: Floats
    #: Without these two, `linear` holds prototypes, and the nearest one wins.
    constant: Floats | None = None
    quadratic: Floats | None = None
    #: If given, it labels the rows that have every feature. It accounts for correlations between
    #: features, and so can't leave out a missing one. It has no `complete_row_scorer` of its own.
    complete_row_scorer: Scorer | None = None
    #: Needed only for probabilities. A version 1 file has none.
    calibration: Calibration | None = None

    @classmethod
    def concatenate_prototypes(cls, scorers: Sequence[Self]) -> Self:
        """Return one scorer with the components of all ``scorers``, which `has_prototypes`."""
        parts = ((scorer.clusters, scorer.priors, scorer.linear) for scorer in scorers)
        clusters, priors, linear = map(np.concatenate, zip(*parts, strict=True))
        return cls(clusters, priors, linear)

    @property
    def has_prototypes(self) -> bool:
        return self.constant is None and self.quadratic is None and not self.complete_row_scorer

    def __call__(self, features: Floats) -> Ints:
        """Return the cluster of each row of features × rows, which has NaN in missing cells."""
        if self.complete_row_scorer is None:
            return self.label_rows(features)
        labels = self.complete_row_scorer(features)
        if len(incomplete_rows := _find_incomplete_rows(features)):
            labels[incomplete_rows] = self.label_rows(features[:, incomplete_rows])
        return labels

    def compute_group_scores(self, features: Floats, groups: Ints) -> Floats:
        """Return the best score among each group's components, as groups × rows.

        ``groups`` numbers them from 0 without gaps. `complete_row_scorer` is not consulted.
        """
        best_scores = np.empty((groups.max() + 1, features.shape[1]))
        # Each group's components are made consecutive, so that its scores are a slice.
        components = np.argsort(groups, kind="stable")
        bounds = groups[components].searchsorted(np.arange(len(best_scores) + 1)).tolist()
        for rows in self._split_rows(features):
            scores = self._compute_exact_scores(features[:, rows])[components]
            if len(groups) == len(best_scores):
                best_scores[:, rows] = scores
                continue
            for group, (start, stop) in enumerate(pairwise(bounds)):
                np.maximum.reduce(scores[start:stop], out=best_scores[group, rows])
        return best_scores

    def compute_odds(self, features: Floats) -> tuple[Ints, Floats]:
        """Return each group's cluster, and its odds against the best group, as groups × rows."""
        if self.complete_row_scorer is None:
            return self._compute_own_odds(features)
        clusters, odds = self.complete_row_scorer.compute_odds(features)
        if len(incomplete_rows := _find_incomplete_rows(features)):
            odds[:, incomplete_rows] = self._compute_own_odds(features[:, incomplete_rows])[1]
        return clusters, odds

    def label_from_odds(self, features: Floats, clusters: Ints, odds: Floats) -> Ints:
        """Return ``self(features)`` given `compute_odds`. Only near ties are scored again."""
        groups, tied_rows = _find_single_winners(odds > _TIE_ODDS)
        labels: Ints = clusters.take(groups, mode="clip")
        if len(tied_rows):
            labels[tied_rows] = self(features[:, tied_rows])
        return labels

    def _compute_own_odds(self, features: Floats) -> tuple[Ints, Floats]:
        assert self.calibration is not None
        first_components = np.unique(self.calibration.groups, return_index=True)[1]
        slopes = self.calibration.slopes.astype(np.float32)
        odds = np.empty((len(slopes), features.shape[1]), np.float32)
        for rows in split_range(features.shape[1], max(_BLOCK_CELLS // len(slopes), 1)):
            scores = self.compute_group_scores(features[:, rows], self.calibration.groups)
            scores -= scores.max(axis=0)
            margins = scores.astype(np.float32)
            # This product selects the slopes against each row's best group, faster than argmax.
            is_best = margins == 0
            margins *= slopes @ is_best.astype(np.float32)
            if np.count_nonzero(is_best) > is_best.shape[1]:
                margins /= is_best.sum(axis=0)
            np.exp(np.maximum(margins, _MIN_LOG_ODDS, out=margins), out=odds[:, rows])
        return self.clusters[first_components], odds

    def label_rows(self, features: Floats, is_excluded: Mask | None = None) -> Ints:
        """Return each row's cluster without consulting `complete_row_scorer`.

        ``is_excluded`` (components × rows) marks the components that a row can't go to. The result
        is that of float64 scores, which are computed only where float32 leaves a doubt.
        """
        components = np.empty(features.shape[1], dtype=np.intp)
        for rows in self._split_rows(features):
            values = features[:, rows]
            exclusions = None if is_excluded is None else is_excluded[:, rows]
            winners, tied_rows = _find_single_winners(self._find_contenders(values, exclusions))
            if len(tied_rows):
                scores = self._compute_exact_scores(values[:, tied_rows])
                if exclusions is not None:
                    scores[exclusions[:, tied_rows]] = -np.inf
                winners[tied_rows] = scores.argmax(axis=0)
            components[rows] = winners
        labels: Ints = self.clusters[components]
        return labels

    def _split_rows(self, features: Floats) -> Iterator[slice]:
        width = max(len(self.clusters), len(features) // 2)
        return split_range(features.shape[1], max(_BLOCK_CELLS // width, _MIN_BLOCK_ROWS))

    def _compute_exact_scores(self, features: Floats) -> Floats:
        """Return the float64 scores, as components × rows."""
        values = features.astype(np.float64, copy=False)
        return self._polynomials.evaluate(*_mask_missing(values))

    # After an overflow a row has no contender or several, and so it is scored again.
    @np.errstate(over="ignore", invalid="ignore")
    def _find_contenders(self, features: Floats, is_excluded: Mask | None) -> Mask:
        """Mark the components × rows whose float32 score is within rounding error of the best."""
        values, is_missing = features.astype(np.float32, copy=False), None
        if has_missing(norms := _compute_norms(values)):
            values, is_missing = _mask_missing(values)
            norms = _compute_norms(values)
        scores = self._float32_polynomials.evaluate(values, is_missing)
        if is_excluded is not None:
            scores -= is_excluded * np.finfo(np.float32).max
        constant, linear, quadratic = self._error_coefficients
        errors = constant + norms * (linear + norms * quadratic)
        is_contender: Mask = scores >= scores.max(axis=0) - 2 * errors
        return is_contender

    @cached_property
    def _polynomials(self) -> _Polynomials:
        constant = -(self.linear**2) / 2 if self.constant is None else self.constant
        intercepts = (self.priors + constant.sum(axis=1))[:, None]
        has_squares = self.quadratic is not None and self.quadratic.any()
        quadratic = self.quadratic if has_squares else None
        return _Polynomials(intercepts, constant, self.linear, quadratic)

    @cached_property
    def _float32_polynomials(self) -> _Polynomials:
        intercepts, constant, linear, quadratic = (
            None if term is None else term.astype(np.float32) for term in self._polynomials
        )
        return _Polynomials(intercepts, constant, linear, quadratic)  # type: ignore[arg-type]

    @cached_property
    def _error_coefficients(self) -> Floats:
        """Bounds the error of a float32 score, as a polynomial in the row's Euclidean norm.

        A sum of n products errs by at most n·eps/2 times the sum of their magnitudes. The casts,
        and the sum of the polynomial's terms, add fewer than 10 roundings.
        """
        intercepts, constant, linear, quadratic = self._polynomials
        magnitudes = [
            np.abs(intercepts).max() + np.abs(constant).sum(axis=1).max(),
            np.linalg.norm(linear, axis=1).max(),
            0 if quadratic is None else np.abs(quadratic).max(),
        ]
        coefficients: Floats = np.array(magnitudes) * (linear.shape[1] + 10) * 2.0**-24
        return coefficients.astype(np.float32)

    def renumber(self, new_labels: Ints) -> Self:
        """Replace each cluster by ``new_labels[cluster]``. Those at -1 lose their components."""
        is_kept = new_labels[self.clusters] >= 0
        return type(self)(
            new_labels[self.clusters[is_kept]],
            self.priors[is_kept],
            self.linear[is_kept],
            None if self.constant is None else self.constant[is_kept],
            None if self.quadratic is None else self.quadratic[is_kept],
            self.complete_row_scorer and self.complete_row_scorer.renumber(new_labels),
            self.calibration and self.calibration.subset_components(is_kept),
        )


def _mask_missing(features: Floats) -> tuple[Floats, Mask | None]:
    """Return the features with 0 in the missing cells, and their mask if there are any."""
    if not has_missing(features):
        return features, None
    is_missing = np.isnan(features)
    return np.where(is_missing, 0, features), is_missing


def _compute_norms(features: Floats) -> Floats:
    norms: Floats = np.sqrt(np.einsum("fr,fr->r", features, features))
    return norms


def _find_single_winners(is_contender: Mask) -> tuple[Ints, Ints]:
    """Return each column's marked index, and the columns that don't have exactly one."""
    # One product is several times faster than argmax and sum along the first axis.
    factors = np.ones((2, len(is_contender)), np.float32)
    factors[0] = np.arange(len(is_contender))
    indices, counts = factors @ is_contender.astype(np.float32)
    return indices.astype(np.intp), np.flatnonzero(counts != 1)


def _find_incomplete_rows(features: Floats) -> Ints:
    """Return the rows of features × rows that have a missing cell."""
    return np.flatnonzero(np.isnan(features).any(axis=0) if has_missing(features) else [])
