"""An equation's mean prediction with one feature changed, and how that depends on its coefficients."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.models.equation.model import EquationModel
from reportgen.models.links import SCALES
from reportgen.models.protocol import Design
from reportgen.sample import Sample
from reportgen.stats.fold_fits import FoldFits, NoRefitError, Regression
from reportgen.stats.jackknife import Folds
from reportgen.table import Floats, Integers, Table
from reportgen.values import Link


@dataclass(frozen=True)
class Setting:
    """The terms that use a feature, with the feature changed."""

    sums: Floats  # of the whole equation, per row
    level: tuple[list[int], Floats]  # the positions and values of those that are now the same in every row
    varying: dict[int, Floats]  # the others' values


@dataclass(frozen=True)
class TermMeans:
    design: Design
    link: Link
    table: Table
    sample: Sample

    def first(self, count: int) -> "TermMeans":
        rows, design = slice(count), self.design
        some = replace(
            design, values=design.values[rows], offset=None if design.offset is None else design.offset[rows]
        )
        return TermMeans(some, self.link, self.table.take(rows), self.sample.take(rows))

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        """Of the terms that use each feature."""
        found = defaultdict(list)
        for position, term in enumerate(self.design.terms):
            for feature in term.features:
                found[feature].append(position)
        return found

    @cached_property
    def sums(self) -> Floats:
        design = self.design
        return (
            design.intercept
            + design.values @ design.weights
            + (0 if design.offset is None else design.offset)
        )

    def settings(self, feature: str, points: Floats, *, shift: bool = False) -> Iterator[Setting]:
        terms, weights, positions = self.design.terms, self.design.weights, self.positions[feature]
        rest = self.sums - self.design.values[:, positions] @ weights[positions]
        alone = [] if shift else [at for at in positions if len(terms[at].features) == 1]
        others, at_points = sorted({*positions} - {*alone}), self.table.with_values({feature: points})
        levels = np.reshape(
            [terms[at].expression.evaluate(at_points) for at in alone], (len(alone), len(points))
        )
        for point, level in zip(points, levels.T, strict=True):
            table = self.table.with_values(
                {feature: self.table[feature].values + point if shift else point[None]}
            )
            varying = {at: terms[at].expression.evaluate(table) for at in others}
            with np.errstate(all="ignore"):
                sums = sum(
                    (weights[at] * each for at, each in varying.items()), rest + weights[alone] @ level
                )
            yield Setting(sums, (alone, level), varying)

    def mean(self, setting: Setting) -> float:
        with np.errstate(all="ignore"):
            return self.sample.mean(SCALES[self.link].backward(setting.sums))

    def totals(self, setting: Setting, bounds: tuple[float, float] | None, rows: Integers | slice) -> Floats:
        """Summed over some rows: their weight, the prediction, and its slope in each coefficient."""
        scale, counts, sums = SCALES[self.link], self.sample.counts[rows], setting.sums[rows]
        with np.errstate(all="ignore"):
            predictions, slopes = scale.backward(sums), scale.slope(sums) * counts
            if bounds:
                slopes = slopes * ((predictions > bounds[0]) & (predictions < bounds[1]))
                predictions = predictions.clip(*bounds)
            by_term = slopes @ self.design.values[rows]
            by_term[setting.level[0]] = slopes.sum() * setting.level[1]
            for position, values in setting.varying.items():
                by_term[position] = slopes @ values[rows]
            return np.concatenate([[counts.sum(), counts @ predictions, slopes.sum()], by_term])


def fold_fits_of(
    model: EquationModel, means: TermMeans, first: Folds, best: Floats | None = None
) -> FoldFits:
    with np.errstate(invalid="ignore"):
        return FoldFits(regression_of(model, means), first, best)


def regression_of(model: EquationModel, means: TermMeans) -> Regression:
    """With the model's own family, link, response, weights and offset."""
    how, sample = model.fitting, means.sample
    if not means.design.values.size:
        raise NoRefitError("no terms")
    if not sample.sd:
        raise NoRefitError("constant target")
    if how.transforms_response:
        with np.errstate(all="ignore"):
            sample = replace(sample, target=SCALES[model.link].forward(sample.target))
        if not np.isfinite(sample.target).all():
            raise NoRefitError("undefined response")
    link = "identity" if how.transforms_response else model.link
    values, offset = means.design.values, means.design.offset
    return Regression(values, sample, offset, model.family, link, how.alpha, how.has_intercept)
