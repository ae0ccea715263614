"""What each feature, group and pair adds to a model's margin, at each row's own values.

part of a set S       the mean over all rows b of f(x on S, b elsewhere), centred
share                 cov(contribution, margin) / var(margin)
importance            the mean absolute Shapley value
strength of a pair    sd(its part - the two features' own parts) / sd(margin)
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from reportgen.models.contributions.explainer import Attribution, Background, Explainer, FeatureSets, Task
from reportgen.models.protocol import Model
from reportgen.sample import Sample, shuffled
from reportgen.stats.execution import Execution
from reportgen.stats.sweep import margins_of
from reportgen.table import Floats, Integers, Table

_HELD_PAIRS = 2**24  # values, over all outputs and rows
_ROUNDING = 1e-9  # of the margin's standard deviation


@dataclass(frozen=True)
class Breakdown:
    """Margins as a base and one contribution for each feature, or set of features."""

    values: Floats  # (outputs, rows, features or sets)
    base: Floats  # (outputs,): the mean margin
    margins: Floats  # (outputs, rows)
    rows: Integers  # which rows of the table these are: all, or a seeded sample where each is costly
    sample: Sample  # of those rows
    exact: bool  # nothing was sampled for these rows' values
    error: Floats | None = None  # standard errors of sampled Shapley values, shaped like them

    @property
    def rest(self) -> Floats:
        """What the contributions leave of each margin, shaped (outputs, rows)."""
        return self.margins - self.base[:, np.newaxis] - self.values.sum(axis=2)

    def importances(self) -> Floats:
        """Mean absolute values, shaped (outputs, features or sets)."""
        sizes = np.abs(self.values)
        if self.error is not None:
            # Noise inflates a mean size, by about as much as adding or taking off its error again would.
            sizes = 2 * sizes - np.maximum(sizes, self.error)
        return np.array([[max(0.0, self.sample.mean(each)) for each in output.T] for output in sizes])

    def shares(self) -> Floats:
        """Of each margin's variance, shaped (outputs, features or sets); NaN where it does not vary."""
        return np.array(
            [
                [self.sample.covariance(each, margin) / variance if variance else np.nan for each in output.T]
                for output, margin in zip(self.values, self.margins, strict=True)
                for variance in [self.sample.std(margin) ** 2]
            ]
        )


@dataclass(frozen=True)
class PairStrengths:
    pairs: tuple[tuple[str, str], ...]
    strengths: Floats  # (outputs, pairs); exactly 0 where only rounding is left
    rows: int  # on which they were measured
    exact: bool


@dataclass(frozen=True)
class Contributions:
    """One model's contributions against all the rows of a table, with their weights.

    Two classes have one output, that of the last; the first's contributions are its negatives.
    """

    model: Model
    table: Table
    sample: Sample
    execution: Execution = field(default_factory=Execution)

    @cached_property
    def margins(self) -> Floats:
        """Predictions on `model.scale`, without any offset, shaped (outputs, rows)."""
        return margins_of(self.model, self.table, self.execution)

    @cached_property
    def base(self) -> Floats:
        return self._background.mean(self.margins)

    @cached_property
    def shapley(self) -> Breakdown:
        """Of `model.features`, for as many rows as a report can afford."""
        return self.shapley_at(self._rows("shapley"))

    def shapley_at(self, rows: Integers) -> Breakdown:
        """For the rows at these positions in the table."""
        margins, sample = self.margins[:, rows], self.sample.take(rows)
        return _breakdown(self._explainer.shapley(self._take(rows)), self.base, margins, rows, sample)

    def shapley_of(self, table: Table, draws: int | None = None) -> Breakdown:
        """For every row of a table with the same columns. `draws` is per row, where they are sampled."""
        rows, sample = np.arange(len(table)), Sample.of_rows(len(table))
        found = self._explainer.shapley(table, draws) if self._explainer.is_total else None
        if found and found.exact:
            # Exact values give every margin from one, which spares a pass through the model.
            totals = found.values.sum(axis=1)
            base = margins_of(self.model, table.take(slice(1)), self.execution)[:, 0] - totals[:, 0]
            return _breakdown(found, base, base[:, np.newaxis] + totals, rows, sample)
        base = self.base
        margins = self.margins if table is self.table else margins_of(self.model, table, self.execution)
        return _breakdown(found or self._explainer.shapley(table, draws), base, margins, rows, sample)

    def parts(self, sets: FeatureSets, task: Task = "parts") -> Breakdown:
        """Main effects, group parts or pairs. They and the base are centred on the rows explained."""
        rows = self._rows(
            task, _HELD_PAIRS // (len(self.margins) * len(sets) or 1) if task == "pairs" else None
        )
        sample, margins = self.sample.take(rows), self.margins[:, rows]
        own = Background.of(self._take(rows), sample.weights)
        if not sets:
            return Breakdown(np.zeros((*margins.shape, 0)), own.mean(margins), margins, rows, sample, True)
        found = self.centred_parts(sets, own)
        return Breakdown(
            found.values.transpose(0, 2, 1), own.mean(margins), margins, rows, sample, found.exact
        )

    def centred_parts(self, sets: FeatureSets, own: Background | None = None) -> Attribution:
        """The same without a pass for the margins, at the rows of `own` or else at all."""
        own, known = own or self._background, set(self.model.features)
        found = self._explainer.parts(own.table, [[name for name in each if name in known] for each in sets])
        for part in found.values.transpose(1, 0, 2):
            part -= part[:, :1].copy()  # so that a constant leaves no rounding behind
            part -= own.mean(part)[:, np.newaxis]
        return found

    def pair_strengths(self, features: Sequence[str]) -> PairStrengths:
        """Of every pair of these features, in the order of `itertools.combinations`."""
        places = list(combinations(range(len(features)), 2))
        pairs = tuple((features[first], features[second]) for first, second in places)
        found = self.parts([*([name] for name in features), *pairs] if pairs else [], "pairs")
        strengths = np.zeros((len(found.values), len(pairs)))
        for output, (values, margin) in enumerate(zip(found.values, found.margins, strict=True)):
            if spread := found.sample.std(margin):
                for at, (first, second) in enumerate(places):
                    beyond = values[:, len(features) + at] - values[:, first] - values[:, second]
                    strengths[output, at] = found.sample.std(beyond) / spread
        return PairStrengths(pairs, strengths * (strengths > _ROUNDING), len(found.rows), found.exact)

    @cached_property
    def _background(self) -> Background:
        return Background.of(self.table, self.sample.weights)

    @cached_property
    def _explainer(self) -> Explainer:
        return self.model.explainer(self._background, self.execution)

    def _rows(self, task: Task, room: int | None = None) -> Integers:
        count = len(self.table)
        most = min(self._explainer.affordable_rows(task), count if room is None else room)
        return np.arange(count) if count <= most else np.sort(shuffled(count)[:most])

    def _take(self, rows: Integers) -> Table:
        return self.table if np.array_equal(rows, np.arange(len(self.table))) else self.table.take(rows)


def _breakdown(
    found: Attribution, base: Floats, margins: Floats, rows: Integers, sample: Sample
) -> Breakdown:
    found.add_up_to(margins - base[:, np.newaxis])
    error = None if found.error is None else found.error.transpose(0, 2, 1)
    return Breakdown(found.values.transpose(0, 2, 1), base, margins, rows, sample, found.exact, error)
