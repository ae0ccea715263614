"""An equation's weights and inner constants, fitted together to all rows and without each fold."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy

from reportgen.models.equation.families import FAMILIES, estimate_alpha, mean_at, working_values
from reportgen.models.equation.least_squares import redundant_terms
from reportgen.models.equation.parameters import MOST_CONSTANTS, Parameters
from reportgen.stats.fold_fits import FoldFit, FoldFits, NoRefitError, Regression
from reportgen.stats.jackknife import Folds
from reportgen.table import Floats, Mask, Table

# Rows x parameters, up to which each fold's refit is iterated. Past it one Gauss-Newton step is tried first.
_ITERATED_WORK = 100_000
_ROUND, _MOST_ROUNDS, _MOST_WORK = 25, 12, 2e8  # evaluations; and those x rows x parameters, for one fit
_SETTLED = 0.01  # of one row's loss: a round that gains less has moved the fit by a tenth of its error


class ConstantFits:
    """As `FoldFits`, with coefficients ordered as the parameters. `regression` is that of the given terms."""

    def __init__(self, parameters: Parameters, regression: Regression, table: Table, first: Folds) -> None:
        if len(parameters.constants) > MOST_CONSTANTS:
            raise NoRefitError("many constants")
        if redundant_terms(regression.values, parameters.has_intercept) and len(table) > len(
            parameters.given
        ):
            raise NoRefitError("collinear")
        sample, given = regression.sample, parameters.given
        if regression.family == "negative_binomial" and regression.alpha is None:
            mean = mean_at(parameters.sums(given, table), regression.family, regression.link)
            regression = replace(regression, alpha=estimate_alpha(sample.target, mean, sample.counts))
        self._parameters, self._regression, self._table, self._first = parameters, regression, table, first
        self._work = len(table) * len(given)
        self.tangent = self._linearised(given)
        self.whole = self._fitted(given, parameters.is_free, slice(None))

    def without_each(self, folds: Folds) -> list[FoldFit]:
        fits, steps = [], self._steps(folds)
        for fold, linear in enumerate(self.tangent.without_each(folds)):
            kept = folds.of_row != fold
            if linear.free is not None:
                fits.append(self._with_lost(kept, self._spread(linear.free)))
            elif steps and self._loss(stepped := self.whole + steps[fold], kept) <= self._loss(
                self.whole, kept
            ):
                fits.append(FoldFit(stepped, None))
            else:
                fits.append(FoldFit(self._fitted(self.whole, self._parameters.is_free, kept), None))
        return fits

    def _steps(self, folds: Folds) -> list[Floats]:
        """From the fit to all rows towards that without each fold, if the table is tall."""
        with suppress(NoRefitError):
            if self._work > _ITERATED_WORK:
                return [self._spread(fit.coefficients) for fit in self._at_best.without_each(folds)]
        return []

    @cached_property
    def _at_best(self) -> FoldFits:
        return self._linearised(self.whole)

    def _linearised(self, values: Floats) -> FoldFits:
        """Its coefficients are changes of the intercept and the other free parameters."""
        parameters, is_free = self._parameters, self._parameters.is_free
        regression = replace(
            self._regression,
            values=parameters.slopes(values, self._table)[:, 1:][:, is_free[1:]],
            offset=parameters.sums(values, self._table),
            has_intercept=parameters.has_intercept,
        )
        with np.errstate(invalid="ignore"):
            return FoldFits(regression, self._first)

    def _spread(self, changes: Floats) -> Floats:
        """Those coefficients in the places of all parameters."""
        found = np.zeros(len(self.whole))
        found[np.r_[True, self._parameters.is_free[1:]]] = changes
        return found

    def _with_lost(self, kept: Mask, free: Floats) -> FoldFit:
        """What the kept rows do not determine stays put. A second fit, with that moved, shows its reach."""
        parameters, is_free = self._parameters, self._parameters.is_free.copy()
        slopes = parameters.slopes(parameters.given, self._table.take(kept))[:, is_free]
        lost = np.flatnonzero(is_free)[redundant_terms(slopes, has_intercept=False)]
        is_free[lost] = False
        found = self._fitted(self.whole, is_free, kept)
        if not len(lost):
            return FoldFit(found, None)
        return FoldFit(found, self._fitted(found + 0.1 * free * ~is_free, is_free, kept) - found)

    def _residuals(self, sums: Floats, rows: Mask | slice) -> Floats:
        """Their squares add up to the deviance."""
        how, sample = self._regression, self._regression.sample
        mean, target = mean_at(sums, how.family, how.link), sample.target[rows]
        halves = FAMILIES[how.family].half_deviance(target, mean, how.alpha or 0)
        return np.asarray(np.sign(target - mean) * np.sqrt(2 * sample.counts[rows] * halves.clip(0)))

    def _loss(self, values: Floats, rows: Mask | slice) -> float:
        with np.errstate(all="ignore"):
            return float(np.sum(self._residuals(self._parameters.sums(values, self._table)[rows], rows) ** 2))

    def _fitted(self, start: Floats, is_free: Mask, rows: Mask | slice) -> Floats:
        """The best fit to these rows that can be reached from `start`."""
        found = self._solved(start, is_free, rows) if is_free.any() else start
        # A constant that is stuck at a kink, or at the edge of a function's domain, stops the weights too.
        weights = is_free & (np.arange(len(start)) < self._parameters.first_constant)
        return self._solved(found, weights, rows) if weights.any() else found

    def _solved(self, start: Floats, is_free: Mask, rows: Mask | slice) -> Floats:
        parameters, how, table = self._parameters, self._regression, self._table.take(rows)
        target, counts = how.sample.target[rows], how.sample.counts[rows]
        if not math.isfinite(loss := self._loss(start, rows)):
            raise NoRefitError("no best fit")
        # The solver's tolerances suit parameters and residuals of about 1.
        units, size = np.where(start, np.abs(start), 1)[is_free], math.sqrt(loss) or 1.0

        def values(scaled: Floats) -> Floats:
            found = start.copy()
            found[is_free] = scaled * units
            return found

        def residuals(scaled: Floats) -> Floats:
            return self._residuals(parameters.sums(values(scaled), table), rows) / size

        def jacobian(scaled: Floats) -> Floats:
            sums = parameters.sums(values(scaled), table)
            weights, response = working_values(sums, target, how.family, how.link, how.alpha)
            pulls = np.nan_to_num(
                counts * weights * (response - sums) / self._residuals(sums, rows), posinf=0, neginf=0
            )
            return np.asarray(
                parameters.slopes(values(scaled), table)[:, is_free] * np.outer(pulls, -units / size)
            )

        scaled, cost = start[is_free] / units, 0.5
        for _ in range(int(np.clip(_MOST_WORK / (_ROUND * self._work), 1, _MOST_ROUNDS))):
            with np.errstate(all="ignore"), suppress(ValueError):  # the solver's word for an overflow
                fit = scipy.optimize.least_squares(
                    residuals,
                    scaled,
                    jacobian,
                    x_scale="jac",
                    ftol=1e-12,
                    xtol=1e-10,
                    gtol=1e-14,
                    max_nfev=_ROUND,
                )
                # Along a ridge the parameters may run on for ever, while the predictions have settled.
                if fit.success or 0 < cost - fit.cost < _SETTLED * fit.cost / len(table):
                    return values(fit.x)
                scaled, cost = fit.x, fit.cost
        raise NoRefitError("no best fit")
