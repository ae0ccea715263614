"""The uncertainty of an estimator, from refits to both halves of a few splits of the clusters."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from reportgen.errors import InputError
from reportgen.loaded import Candidate
from reportgen.models.protocol import Model
from reportgen.sample import Sample, shuffled
from reportgen.stats.dependence import SAMPLED_ROWS
from reportgen.stats.estimate import Estimate, Resampling, StandardError
from reportgen.stats.execution import Execution
from reportgen.stats.held_out import from_refits
from reportgen.stats.jackknife import Folds, Jackknives
from reportgen.stats.refit import Fit, HeldOut, Refits
from reportgen.stats.sweep import Request, predict, sweep
from reportgen.table import Floats, Mask

SPLITS = 5
_LIKENESS = 0.8  # the least R² with which a refit to all rows must give the model's own predictions
_INFERRED_LIKENESS = 0.98  # the same, where that is the only proof of its settings
_SHIFT = 0.05  # of the mean prediction, in their standard deviations, that another seed may explain
_COMPARED_ROWS = 1_000  # on which two halves' mean predictions are set side by side


@dataclass(frozen=True, eq=False)
class Half:
    model: Model
    rows: Mask


@dataclass(frozen=True, eq=False)
class HalfSamples:
    halves: Sequence[Half]  # the two of each split, side by side

    def error(self, replicates: Floats) -> StandardError:
        return StandardError(math.sqrt(np.mean(np.diff(replicates)[::2] ** 2)) / 2, SPLITS)


class ModelRefits(Refits):
    def __init__(
        self,
        candidate: Candidate,
        sample: Sample,
        units: Jackknives,
        execution: Execution,
        *,
        wanted: bool,
        halved: bool = True,
    ) -> None:
        """Unless `halved`, it only finds whether the model can be refitted, and halves wait until needed."""
        self._model, self._table, self._output = candidate.model, candidate.table, candidate.output
        self._sample, self._units, self._execution = sample, units, execution
        self._rows = len(self._table) if self._model.is_exact else SAMPLED_ROWS
        self._methods: dict[Folds, HalfSamples | None] = {}
        # By model, feature and whether it was shifted: each sweep's mean outputs at its points.
        self._swept: dict[tuple[int, str, bool], list[dict[float, Floats]]] = defaultdict(list)
        if not wanted:
            self.obstacle = "estimator"
        elif (refitted := self._refit(slice(None))) is None:
            self.obstacle = "not refittable"
        elif not self._predicts_alike(refitted):
            self.obstacle = "refit differs"
        elif halved and not all(map(self._halved, units.serving())):
            self.obstacle = "half fails"

    def for_output(self, output: int) -> "ModelRefits":
        other = copy(self)  # which shares the halves and the sweeps
        other._output = output
        return other

    def estimate_any(self, value: float, statistic: Callable[[Fit], float]) -> Estimate:
        found = self._replicates(lambda half: np.array([statistic(half)]), ())
        return Estimate(value, {method: values[:, 0] for method, values in found.items()})

    def mean_predictions(self, feature: str, points: Floats, *, shift: bool = False) -> Floats:
        return self._means(self._model, feature, points, shift)

    def prepare(self, points: dict[str, Floats]) -> None:
        self._sweep(self._model, points, shift=False)

    def around(
        self, means: Floats, feature: str, points: Floats, *, shift: bool = False, clipped: bool = False
    ) -> list[Estimate]:
        named = [feature] if self._table[feature].levels else []
        found = self._replicates(lambda half: self._means(half.model, feature, points, shift), named)
        return [
            Estimate(float(mean), {method: values[:, at] for method, values in found.items()})
            for at, mean in enumerate(means)
        ]

    def validate(self, folds: Folds) -> HeldOut | None:
        can_refit = self.obstacle in (None, "half fails")
        return from_refits(self._model, self._table, self._sample, folds) if can_refit else None

    def _replicates(
        self, statistic: Callable[[Half], Floats], named: Collection[str]
    ) -> dict[Resampling, Floats]:
        methods = [] if self.obstacle else [self._halved(folds) for folds in self._units.serving(named)]
        try:
            return {method: np.array([*map(statistic, method.halves)]) for method in methods if method}
        except InputError:  # such as a level that one half never saw
            return {}

    def _means(self, model: Model, feature: str, points: Floats, shift: bool) -> Floats:
        """From one sweep, since two can round equal means apart."""
        sweeps, wanted = self._swept[id(model), feature, shift], set(points)
        if not any(wanted <= each.keys() for each in sweeps):
            self._sweep(model, {feature: points}, shift=shift)
        found = next(each for each in sweeps if wanted <= each.keys())
        return np.array([found[point][self._output] for point in points])

    def _sweep(self, model: Model, points: dict[str, Floats], *, shift: bool) -> None:
        rows = slice(self._rows if model is self._model else _COMPARED_ROWS)
        table, sample = self._table.take(rows), self._sample.take(rows)

        def moved(name: str, by: float) -> list[float]:
            outputs = predict(model, table.with_values({name: table[name].values + by}), self._execution)
            return [*map(sample.mean, outputs)]

        if shift:
            found = [np.array([moved(name, by) for by in each]) for name, each in points.items()]
        else:
            settings = [{name: each} for name, each in points.items()]
            found = [
                each.mean.T
                for each in sweep(model, table, settings, Request(), self._execution, sample.weights)
            ]
        for (name, each), means in zip(points.items(), found, strict=True):
            self._swept[id(model), name, shift].append(dict(zip(each, means, strict=True)))

    def _refit(self, rows: Mask | slice) -> Model | None:
        try:
            refitted = self._model.refit(self._table.take(rows), self._sample.take(rows))
            if refitted and refitted.classes == self._model.classes:
                refitted.outputs(self._table.take(slice(_COMPARED_ROWS)))
                return refitted
        except InputError:
            pass
        return None

    def _predicts_alike(self, refitted: Model) -> bool:
        if self._model.fitting.seems_weighted and not refitted.fitting.seems_weighted:
            return False  # it was given row or class weights, and has not kept them
        table = self._table.take(slice(SAMPLED_ROWS))
        given, again = (model.outputs(table) for model in (self._model, refitted))
        # Over all classes, since the probability of one that is hard to tell is mostly noise.
        means = given.mean(axis=1, keepdims=True)
        least = _INFERRED_LIKENESS if self._model.fitting.has_inferred_settings else _LIKENESS
        likeness = Sample((given - means).ravel()).r_squared((again - means).ravel()) or 0
        # Lost weights barely lower that R², but they move the mean.
        gaps, spreads = given - again, given.std(axis=1)
        by_chance = np.maximum(
            2 * np.maximum(spreads, self._sample.sd or 0) / math.sqrt(len(self._sample)),
            4 * gaps.std(axis=1) / math.sqrt(len(table)),
        )
        return likeness >= least and bool(
            np.all(np.abs(gaps.mean(axis=1)) <= np.maximum(by_chance, _SHIFT * spreads))
        )

    def _halved(self, folds: Folds) -> HalfSamples | None:
        if folds not in self._methods:
            labels = (
                self._sample.clusters[folds.column].codes if folds.column else np.arange(len(self._sample))
            )
            present, units = np.unique(labels, return_inverse=True)
            # Seed 0 shuffled the sorted rows, so it would split them at a feature's median.
            orders = (shuffled(len(present), seed + 1) for seed in range(SPLITS))
            firsts = [order[units] < len(present) // 2 for order in orders]
            halves = [(self._refit(rows), rows) for first in firsts for rows in (first, ~first)]
            fitted = [Half(model, rows) for model, rows in halves if model]
            self._methods[folds] = HalfSamples(fitted) if len(fitted) == len(halves) else None
        return self._methods[folds]
