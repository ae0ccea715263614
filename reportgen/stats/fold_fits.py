"""A generalised linear fit, and the same without each fold, at the cost of one pass over the rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from reportgen.models.equation.families import working_values
from reportgen.models.equation.glm import fit_glm, weighted_gram
from reportgen.models.equation.least_squares import COLLINEAR, triangle_of
from reportgen.sample import Sample, shuffled
from reportgen.stats.jackknife import Folds
from reportgen.stats.refit import Obstacle
from reportgen.table import Floats
from reportgen.values import Family, Link

_LOST = 1e-8  # the least share of a direction's variation that must remain without a fold
# Folds x rows x terms², up to which a generalised refit is iterated. Past it one scoring step serves,
# which is as good with many rows to a term; with few, more work is allowed.
_ITERATED_WORK, _ITERATED_WORK_WITH_FEW_ROWS, _FEW_ROWS = 3e7, 2e9, 50


class NoRefitError(Exception):
    def __init__(self, obstacle: Obstacle) -> None:
        self.obstacle = obstacle


@dataclass(frozen=True)
class Regression:
    """`link(mean target) = intercept + values @ weights + offset`. Coefficients are (intercept, *weights)."""

    values: Floats
    sample: Sample  # with the target as it is fitted
    offset: Floats | None = None
    family: Family = "gaussian"
    link: Link = "identity"
    alpha: float | None = None
    has_intercept: bool = True

    @property
    def is_linear(self) -> bool:
        return self.family == "gaussian" and self.link == "identity"

    def sums(self, coefficients: Floats) -> Floats:
        return coefficients[0] + self.values @ coefficients[1:] + (0 if self.offset is None else self.offset)


@dataclass(frozen=True)
class FoldFit:
    coefficients: Floats
    # Where the other rows do not determine some weights, as for a dummy that lost its rows, those keep their
    # values from all rows. Adding this to the coefficients then fits the other rows just as well.
    free: Floats | None


class Fits(Protocol):
    whole: Floats  # the coefficients that suit all rows

    def without_each(self, folds: Folds) -> list[FoldFit]: ...


class FoldFits:
    """Raises NoRefitError if the rows do not determine the weights. `best` spares the fit to all rows."""

    def __init__(self, regression: Regression, first: Folds, best: Floats | None = None) -> None:
        self._regression, values, sample = regression, regression.values, regression.sample
        if len(values) <= values.shape[1]:
            raise NoRefitError("few rows")
        moments = np.array([(sample.mean(term), sample.std(term)) for term in values.T]).reshape(-1, 2).T
        self._means, self._scales = (
            moments if regression.has_intercept else (0 * moments[0], np.hypot(*moments))
        )
        if not self._scales.all():
            raise NoRefitError("collinear")
        self._start = self._best() if best is None or regression.is_linear else best
        self._sums = regression.sums(self._start)
        working, response = working_values(
            self._sums, sample.target, regression.family, regression.link, regression.alpha
        )
        self._residuals, self._weights = response - self._sums, working * sample.counts
        if not (np.isfinite(self._residuals).all() and np.isfinite(self._weights).all()):
            raise NoRefitError("no best fit")
        self._factors = {first: self._factorise(first)}
        whole = triangle_of(np.vstack(self._factors[first]))[: values.shape[1] + regression.has_intercept]
        triangle, self._step = whole[:, :-1], whole[:, -1]
        if np.linalg.cond(triangle) > 1 / COLLINEAR:
            raise NoRefitError("collinear")
        # Steps are taken in the basis that is orthonormal over all rows.
        self._to_standard = np.linalg.inv(triangle)
        restore = np.diag(np.r_[1, 1 / self._scales])
        restore[0, 1:] = -self._means / self._scales
        self._to_terms = restore[:, int(not regression.has_intercept) :] @ self._to_standard
        self.whole: Floats = self._start + self._to_terms @ self._step

    def without_each(self, folds: Folds) -> list[FoldFit]:
        regression, fits = self._regression, []
        if len(regression.values) - max(map(len, folds.rows)) <= regression.values.shape[1]:
            raise NoRefitError("few rows")
        rows, terms = regression.values.shape
        allowed = _ITERATED_WORK_WITH_FEW_ROWS if rows < _FEW_ROWS * terms else _ITERATED_WORK
        iterates = not regression.is_linear and folds.count * rows * (terms + 2) ** 2 <= allowed
        for fold, factor in enumerate(self._factors.pop(folds, []) or self._factorise(folds)):
            basis = factor[:, :-1] @ self._to_standard
            left, sizes, right = np.linalg.svd(basis, full_matrices=False)
            lost = 1 - sizes**2 < _LOST
            pull = (sizes * (left.T @ (factor[:, -1] - basis @ self._step)))[~lost] / (1 - sizes[~lost] ** 2)
            step = self._step - right[~lost].T @ pull
            if iterates:
                step = self._converged(step, right[lost], folds.of_row != fold)
            fits.append(FoldFit(self._start + self._to_terms @ step, self._free(right[lost])))
        return fits

    def understatement(self, covariance: Floats) -> tuple[float, float]:
        """How many times the rows' scatter exceeds what `covariance` allows for, and the noise in that."""
        basis = self._standardised(slice(None)) @ self._to_standard
        scatter = weighted_gram(basis, (self._weights * (self._residuals - basis @ self._step)) ** 2)
        to_basis = np.linalg.pinv(self._to_terms)
        ratio = np.trace(np.linalg.pinv(to_basis @ covariance @ to_basis.T) @ scatter) / len(scatter)
        leverages = self._weights * np.einsum("rt,rt->r", basis, basis)
        return float(ratio), float(np.sqrt(2 * leverages @ leverages) / len(scatter))

    def covariance_with(self, errors: Floats) -> Floats:
        """The coefficients' correlations on these rows, scaled to these standard errors."""
        lengths = np.linalg.norm(self._to_terms, axis=1)
        scaled = self._to_terms * (errors / np.where(lengths > 0, lengths, 1))[:, np.newaxis]
        return np.asarray(scaled @ scaled.T)

    def spans(self, values: Floats) -> bool:
        """Whether these columns are combinations of the terms."""
        standardised, weighted = self._standardised(slice(None)), values * self._weights[:, np.newaxis]
        explained = np.sum((self._to_standard.T @ (standardised.T @ weighted)) ** 2, axis=0)
        return bool((explained >= (1 - 1e-10) * np.sum(values * weighted, axis=0)).all())

    def _free(self, lost: Floats) -> Floats | None:
        """Any mixture of the lost directions shows what depends on them, if it has no pattern."""
        if not len(lost):
            return None
        return self._to_terms @ (np.sqrt(2 + shuffled(len(lost))) @ lost * self._typical_step)

    @cached_property
    def _typical_step(self) -> float:
        return float(np.sqrt(self._weights @ self._residuals**2)) or 1.0

    def _best(self) -> Floats:
        how, sample = self._regression, self._regression.sample
        if how.is_linear:
            return np.r_[sample.mean(sample.target) * how.has_intercept, np.zeros(how.values.shape[1])]
        fit = fit_glm(
            how.values,
            sample.target,
            how.family,
            how.link,
            weights=sample.weights,
            offset=how.offset,
            has_intercept=how.has_intercept,
            alpha=how.alpha,
        )
        if fit is None or fit.status != "converged":
            raise NoRefitError("no best fit")
        return fit.coefficients

    def _standardised(self, rows: np.ndarray | slice) -> Floats:
        values = (self._regression.values[rows] - self._means) / self._scales
        return np.column_stack([np.ones(len(values)), values]) if self._regression.has_intercept else values

    def _factorise(self, folds: Folds) -> list[Floats]:
        return [
            triangle_of(
                np.column_stack([self._standardised(rows), self._residuals[rows]]), self._weights[rows]
            )
            for rows in folds.rows
        ]

    def _converged(self, step: Floats, lost: Floats, kept: np.ndarray) -> Floats:
        """The best fit to the kept rows. Where they separate the outcomes, the one step stands."""
        how, sample = self._regression, self._regression.sample.take(kept)
        known = np.linalg.svd(lost)[2][len(lost) :].T if len(lost) else np.eye(len(step))
        fit = fit_glm(
            self._standardised(kept) @ (self._to_standard @ known),
            sample.target,
            how.family,
            how.link,
            weights=sample.weights,
            offset=self._sums[kept],
            has_intercept=False,
            alpha=how.alpha,
            start=np.r_[0, known.T @ step],
        )
        return known @ fit.coefficients[1:] if fit and fit.status == "converged" else step
