"""The uncertainty of an equation: from its own covariance, and from refits without each cluster."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from reportgen.models.equation.model import EquationModel
from reportgen.models.links import SCALES
from reportgen.models.protocol import Design
from reportgen.sample import Sample
from reportgen.stats.delta_method import DeltaMethod
from reportgen.stats.estimate import Estimate, Resampling
from reportgen.stats.fold_fits import Fits, FoldFit, FoldFits, NoRefitError
from reportgen.stats.grid import is_whole
from reportgen.stats.groups import constant_within
from reportgen.stats.held_out import from_fold_fits, from_refits
from reportgen.stats.jackknife import Folds, Jackknives
from reportgen.stats.own_weight import own_weight
from reportgen.stats.refit import Fit, HeldOut, Refits, WeightedFit
from reportgen.stats.term_means import Setting, TermMeans, fold_fits_of
from reportgen.stats.varied_weights import VariedWeights, WeightedTerms
from reportgen.table import Floats, Table

_SLOPE_ROWS = 5_000, 20_000
_TOLERATED_UNDERSTATEMENT = 1.2  # of a variance


class TermRefits(Refits):
    _precision = 1e-6  # the relative gap up to which two fits of the same rows agree

    def __init__(
        self,
        model: EquationModel,
        design: Design,
        table: Table,
        sample: Sample,
        units: Jackknives,
        *,
        is_ours: bool,
    ) -> None:
        """`is_ours` says that the weights were fitted here, so that nobody chose their covariance."""
        self.model, self._units, self._sample, how = model, units, sample, model.fitting
        self._means = TermMeans(design, model.link, table, sample)
        self._given = np.r_[design.intercept, design.weights]
        self._terms = WeightedTerms(model, design.values, design.offset, sample.counts)
        self._delta = None if how.covariance is None else DeltaMethod(how.covariance, how.degrees_of_freedom)
        self._by_folds: dict[Folds, list[FoldFit]] = {}
        self._variations: dict[Folds, list[VariedWeights]] = {}
        self._own_weights: dict[str, Estimate | None] = {}
        self._fits: Fits | None = None
        if self._delta:
            self.covariance_use = "alone" if self._allows_for_clusters else "joined"
        try:
            self._fits = self._new_fits()
            for folds in units.serving():
                self._without_each(folds)
            if self.covariance_use == "alone" and self._is_contradicted(self._linear_fits, is_ours):
                self.covariance_use = "understated"
            if not self._delta and any(how.reported):
                self._take_standard_errors(self._linear_fits)
        except NoRefitError as error:
            self._fits = None
            if self.covariance_use != "alone" or not design.terms:
                self.obstacle, self.covariance_use = error.obstacle, None

    @property
    def replicates(self) -> Mapping[Resampling, Sequence[WeightedFit]]:
        return {self._units.main: self._weights_without_each(self._units.main)} if self._fits else {}

    def estimate(
        self,
        value: float,
        statistic: Callable[[WeightedFit], float],
        *,
        terms: Sequence[int] | None = None,
        rows_vary: bool = False,
    ) -> Estimate:
        def nudged(method: DeltaMethod) -> Floats:
            found = np.full(len(self._given) + 1, statistic(self._varied(self._given)))
            for at in range(len(self._given)) if terms is None else (position + 1 for position in terms):
                found[at + 1] = statistic(self._nudged[at]) if method.nudges[at] else found[0]
            return found

        design = self._means.design
        used = design.terms if terms is None else [design.terms[at] for at in terms]
        named = {feature for term in used for feature in term.features}
        return self._joined(
            value,
            nudged,
            lambda folds: self._under_each(folds, statistic, value),
            lambda best: statistic(self._varied(best)),
            named,
            rows_vary,
        )

    def estimate_any(self, value: float, statistic: Callable[[Fit], float]) -> Estimate:
        return self.estimate(value, statistic, rows_vary=True)

    def mean_predictions(self, feature: str, points: Floats, *, shift: bool = False) -> Floats:
        return np.array([*map(self._means.mean, self._means.settings(feature, points, shift=shift))])

    def around(
        self, means: Floats, feature: str, points: Floats, *, shift: bool = False, clipped: bool = False
    ) -> list[Estimate]:
        settings = self._some.settings(feature, points, shift=shift)
        bounds = self.model.bounds if clipped else None
        return [
            self._linearised(float(mean), each, bounds, feature)
            for mean, each in zip(means, settings, strict=True)
        ]

    def earned(self, feature: str, change: Estimate) -> Estimate:
        if feature not in self._own_weights:
            self._own_weights[feature] = self._own_weight(feature) if self._fits else None
        if (weight := self._own_weights[feature]) is None:
            return change
        interval = (weight * change.value).interval()
        return replace(change, also=interval) if interval else change.without_interval()

    def is_settled(self, feature: str, change: Estimate) -> bool:
        """Such a covariance holds only for many clusters, unless a mixed model compares within them."""
        variances, column = self.model.fitting.variances, self._means.table[feature]
        is_within = variances and all(feature not in each.features for each in variances)
        counts = [
            len(labels.levels or ())
            for name, labels in self._sample.clusters.items()
            if name in self.model.fitting.clusters and (not is_within or constant_within(column, labels))
        ]
        if self.covariance_use != "alone" or not counts or (error := change.error()) is None:
            return True
        return abs(change.value) > error._replace(freedom=max(1, min(counts) - 2)).margin

    def held_out(self) -> Floats | None:
        folds = self._units.main
        if not self._fits or self.model.fitting.variances or self._loses_weights(folds):
            return None
        sums = np.empty(len(self._sample))
        for rows, fit in zip(folds.rows, self._weights_without_each(folds), strict=True):
            sums[rows] = fit.sums(rows)
        with np.errstate(all="ignore"):
            predictions = SCALES[self.model.link].backward(sums)
        return predictions if np.abs(predictions).max() < 1e60 else None

    def validate(self, folds: Folds) -> HeldOut | None:
        table = self._means.table
        if self.obstacle == "collinear":
            return from_refits(self.model, table, self._sample, folds)
        with suppress(NoRefitError):
            if self._fits and np.isfinite((fits := self._without_each(folds))[0].coefficients).all():
                return from_fold_fits(self._varied, fits, table, self._sample, folds, self._precision / 10)
        return None

    def _new_fits(self) -> Fits:
        return self._linear_fits

    @cached_property
    def _linear_fits(self) -> FoldFits:
        how = self.model.fitting
        best = self._given if how.is_proved and not how.clusters else None
        return fold_fits_of(self.model, self._means, self._units.main, best)

    def _varied(self, coefficients: Floats, left_out: tuple[Folds, int] | None = None) -> VariedWeights:
        return VariedWeights(self._terms, coefficients, left_out)

    def _own_weight(self, feature: str) -> Estimate | None:
        return own_weight(feature, self.model, self._means, self._units, self._linear_fits)

    def _under_each(
        self, folds: Folds, statistic: Callable[[VariedWeights], Floats | float], value: Floats | float
    ) -> Floats:
        """The statistic without each fold, and NaN where it leans on what that fold loses."""
        variations = self._weights_without_each(folds)
        found = np.array([*map(statistic, variations)], dtype=float)
        tolerance = self._precision * (found.std(axis=0) + 1e-3 * np.abs(value))
        for at, (fit, usual) in enumerate(zip(self._without_each(folds), variations, strict=True)):
            if fit.free is not None:
                other = statistic(replace(usual, coefficients=fit.coefficients + fit.free))
                found[at] = np.where(np.abs(other - found[at]) <= tolerance, found[at], math.nan)
        return found

    def _joined(
        self,
        value: float,
        nudged: Callable[[DeltaMethod], Floats] | None,
        without_each: Callable[[Folds], Floats],
        refitted: Callable[[Floats], float],
        named: Collection[str],
        rows_vary: bool = False,
    ) -> Estimate:
        """Every method that serves. Leaving out a label cannot measure that label's own weight."""
        if self.obstacle:
            return Estimate(value)
        found: dict[Resampling, Floats] = {}
        if self._fits and (rows_vary or self.covariance_use != "alone"):
            for folds in self._units.clusters:
                if np.isfinite(replicates := without_each(folds)).all() or folds.column not in named:
                    found[folds] = replicates
            if not found and (rows_vary or self.covariance_use != "joined" or not self._units.clusters):
                found[self._units.rows] = without_each(self._units.rows)
        is_given = self.model.fitting.covariance is None and self.covariance_use != "alone"
        best = refitted(self._fits.whole) if found and self._fits and is_given else None
        if self._delta and nudged:
            found[self._delta] = nudged(self._delta)
        return Estimate(value, found, best)

    def _linearised(
        self, mean: float, setting: Setting, bounds: tuple[float, float] | None, feature: str
    ) -> Estimate:
        # Clustered errors say nothing of a level that is itself one cluster.
        if self.obstacle or not math.isfinite(mean) or self._is_a_cluster(feature):
            return Estimate(mean)
        totals = partial(self._some.totals, setting, bounds)
        whole = totals(slice(None))
        usual, slopes = whole[1] / whole[0], whole[2:] / whole[0]

        def without_each(folds: Folds) -> Floats:
            fits = self._without_each(folds)
            if not self._loses_weights(folds):
                return mean + (np.array([fit.coefficients for fit in fits]) - self._given) @ slopes
            # The rows whose weights a fold loses can have no part in its mean.
            found, of_row = np.empty(len(fits)), folds.of_row[: len(self._some.sample)]
            for at, fit in enumerate(fits):
                kept = whole - totals(np.flatnonzero(of_row == at))
                found[at] = mean - usual + (kept[1] + kept[2:] @ (fit.coefficients - self._given)) / kept[0]
                if fit.free is not None and abs(kept[2:] @ fit.free) > 1e-6 * self._reach(fit.free, whole[2]):
                    found[at] = math.nan
            return found

        return self._joined(
            mean,
            lambda method: np.r_[0, slopes * method.nudges],
            without_each,
            lambda best: mean + float(slopes @ (best - self._given)),
            [feature],
        )

    def _reach(self, change: Floats, slope: float) -> float:
        """How far such a change of the coefficients could move a summed prediction."""
        return abs(slope) * float(abs(change[0]) + np.abs(change[1:]) @ self._term_sizes)

    def _is_a_cluster(self, feature: str) -> bool:
        is_factor = self._means.table[feature].levels is not None
        return is_factor and self.model.fitting.has_errors_clustered_by(feature)

    @cached_property
    def _term_sizes(self) -> Floats:
        return np.abs(self._some.design.values).mean(axis=0)

    @cached_property
    def _some(self) -> TermMeans:
        """Enough rows for the slope of a mean, which only scales an interval."""
        return self._means.first(int(np.clip(2e6 // len(self._given), *_SLOPE_ROWS)))

    @cached_property
    def _nudged(self) -> list[VariedWeights]:
        assert self._delta
        return [self._varied(row) for row in self._given + np.diag(self._delta.nudges)]

    def _without_each(self, folds: Folds) -> list[FoldFit]:
        assert self._fits
        if folds not in self._by_folds:
            try:
                self._by_folds[folds] = self._fits.without_each(folds)
            except NoRefitError:
                if folds in self._units.serving():
                    raise
                self._by_folds[folds] = [FoldFit(self._fits.whole * math.nan, None)] * folds.count
        return self._by_folds[folds]

    def _weights_without_each(self, folds: Folds) -> list[VariedWeights]:
        if folds not in self._variations:
            fits = enumerate(self._without_each(folds))
            self._variations[folds] = [self._varied(fit.coefficients, (folds, at)) for at, fit in fits]
        return self._variations[folds]

    def _loses_weights(self, folds: Folds) -> bool:
        return any(fit.free is not None for fit in self._without_each(folds))

    @property
    def _allows_for_clusters(self) -> bool:
        return all(folds.column in self.model.fitting.clusters for folds in self._units.clusters)

    def _take_standard_errors(self, fits: FoldFits) -> None:
        """Those of a survey, a GEE or two-way clusters know of dependence that folds of rows do not."""
        how = self.model.fitting
        errors = np.nan_to_num([each.std_error if each else 0.0 for each in how.reported], posinf=0)
        self._delta = DeltaMethod(fits.covariance_with(errors), how.degrees_of_freedom)
        is_alone = how.variances and how.is_proved and self._allows_for_clusters
        self.covariance_use = "alone" if is_alone else "joined"

    def _is_contradicted(self, fits: FoldFits, is_ours: bool) -> bool:
        """Whether counts are overdispersed, or weights that we used are not precisions."""
        sample, how = self._sample, self.model.fitting
        if is_ours and sample.weights is not None:
            is_in_doubt = True
        else:
            are_frequencies = (
                sample.weights is not None and is_whole(sample.weights) and is_whole(sample.target)
            )
            has_counts = how.family == "poisson" or (how.family == "binomial" and not is_whole(sample.target))
            is_in_doubt = has_counts and not are_frequencies and not how.clusters
        if not is_in_doubt or how.covariance is None:
            return False
        ratio, noise = fits.understatement(how.covariance)
        return ratio > max(_TOLERATED_UNDERSTATEMENT, 1 + 3 * noise)
