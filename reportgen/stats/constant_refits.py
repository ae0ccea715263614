"""The uncertainty of a written equation, whose refits also move the constants inside its terms."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from reportgen.models.equation.parameters import Parameters
from reportgen.models.protocol import Design
from reportgen.sample import Sample
from reportgen.stats.constant_fits import ConstantFits
from reportgen.stats.estimate import Estimate
from reportgen.stats.jackknife import Folds, Jackknives
from reportgen.stats.own_weight import own_weight
from reportgen.stats.refit import HeldOut, WeightedFit
from reportgen.stats.term_means import TermMeans, regression_of
from reportgen.stats.term_refits import TermRefits
from reportgen.stats.varied_constants import VariedConstants
from reportgen.stats.varied_weights import VariedWeights
from reportgen.table import Floats, Integers, Table

_MEAN_ROWS, _SPREAD_ROWS = 5_000, 20_000  # enough for how far a refit moves a mean, and a percentile


class ConstantRefits(TermRefits):
    _precision = 1e-3  # of fits that are found by iteration

    def __init__(
        self, parameters: Parameters, design: Design, table: Table, sample: Sample, units: Jackknives
    ) -> None:
        self._parameters, self.constants = parameters, parameters.constants
        self.held_weights = frozenset(place - 1 for place in parameters.held if place)
        self._reaching: dict[Folds, bool] = {}
        super().__init__(parameters.model, design, table, sample, units, is_ours=False)

    def constants_beside(self, feature: str) -> int:
        positions = {*self._means.positions[feature]}
        constants = sum(not positions.isdisjoint(own) for own in self._parameters.positions.values())
        return constants - len(positions & self.held_weights)

    def weight(self, value: float, position: int) -> Estimate:
        return Estimate(value) if position in self.held_weights else super().weight(value, position)

    def reshaped(self, value: float, positions: Sequence[int]) -> Estimate | None:
        if self._parameters.shaped.isdisjoint(positions):
            return None
        design, rows = self._means.design, slice(_SPREAD_ROWS)
        given = design.values[:, positions] @ design.weights[[*positions]]
        measure = Sample.spread
        if not measure(self._sample.take(rows), given[rows]):  # a rare step
            measure, rows = Sample.std, slice(None)
        given, sample, table = given[rows], self._sample.take(rows), self._means.table.take(rows)

        def effect(fit: WeightedFit) -> float:
            with np.errstate(all="ignore"):
                own = sum(fit.weights[at] * fit.terms[at].expression.evaluate(table) for at in positions)
                if not (known := np.isfinite(own)).any():
                    return np.nan
                some, own, usual = sample.where(known), np.asarray(own)[known], given[known]
                side = np.sign(some.covariance(own, usual))
                return float(value * side * np.divide(measure(some, own), measure(some, usual)))

        return self.estimate(value, effect, terms=positions) if value else self.weight(0.0, positions[0]) * 0

    def around(
        self, means: Floats, feature: str, points: Floats, *, shift: bool = False, clipped: bool = False
    ) -> list[Estimate]:
        if self.obstacle or not self._fits:
            return [Estimate(float(mean)) for mean in means]
        some, model = self._some, self.model if clipped else self.model.unclipped()
        first = np.arange(len(some.table))

        def kept(fit: VariedWeights) -> Integers:
            rows = np.arange(len(self._sample))[fit.rows]
            return rows[rows < len(first)]

        def curve(fit: VariedWeights, rows: Integers = first) -> Floats:
            table, design = some.table.take(rows), some.design
            values = fit.values(rows)
            offset = None if design.offset is None else design.offset[rows]
            own = TermMeans(
                Design(fit.coefficients[0], fit.terms, values, fit.weights, offset),
                model.link,
                table,
                some.sample.take(rows),
            )
            with np.errstate(all="ignore"):
                settings = own.settings(feature, points, shift=shift)
                return np.array([own.sample.mean(model.finish(each.sums)) for each in settings])

        gaps = means - curve(self._varied(self._parameters.given))
        best = gaps + curve(self._varied(self._fits.whole))

        @cache
        def without_each(folds: Folds) -> Floats:
            if not self._loses_weights(folds) and self._reaches_left_out_rows(folds):
                return self._under_each(folds, lambda fit: gaps + curve(fit), means)
            # The rows that a refit cannot predict can have no part in its mean.
            return self._under_each(folds, lambda fit: gaps + curve(fit, kept(fit)), means)

        def estimate(at: int) -> Estimate:
            return self._joined(
                float(means[at]),
                None,
                lambda folds: without_each(folds)[:, at],
                lambda _: best[at],
                [feature],
            )

        return [estimate(at) if np.isfinite(mean) else Estimate(float(mean)) for at, mean in enumerate(means)]

    def validate(self, folds: Folds) -> HeldOut | None:
        return None if self.obstacle else super().validate(folds)

    def _new_fits(self) -> ConstantFits:
        regression = regression_of(self.model, self._means)
        return ConstantFits(self._parameters, regression, self._means.table, self._units.main)

    def _varied(self, coefficients: Floats, left_out: tuple[Folds, int] | None = None) -> VariedConstants:
        return VariedConstants(self._terms, coefficients, left_out, self._parameters, self._means.table)

    def _own_weight(self, feature: str) -> Estimate | None:
        assert isinstance(self._fits, ConstantFits)
        has_intercept = self._parameters.has_intercept
        model = replace(self.model, fitting=replace(self.model.fitting, has_intercept=has_intercept))
        return own_weight(feature, model, self._tangent, self._units, self._fits.tangent)

    def _reaches_left_out_rows(self, folds: Folds) -> bool:
        """A refit need not: that of log(x - 2.7) may put its constant above their x."""
        if folds not in self._reaching:
            pairs = zip(self._weights_without_each(folds), folds.rows, strict=True)
            self._reaching[folds] = all(np.isfinite(fit.sums(rows)).all() for fit, rows in pairs)
        return self._reaching[folds]

    @cached_property
    def _tangent(self) -> TermMeans:
        """The equation with its slope in each constant as a further term, of weight 0."""
        parameters, design = self._parameters, self._means.design
        design = replace(
            design,
            terms=parameters.tangent(parameters.given),
            values=parameters.slopes(parameters.given, self._means.table)[:, 1:],
            weights=np.r_[design.weights, np.zeros(len(self.constants))],
        )
        return replace(self._means, design=design)

    @cached_property
    def _some(self) -> TermMeans:
        return self._means.first(_MEAN_ROWS)
