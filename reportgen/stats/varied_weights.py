"""One variation of an equation's weights, as a statistic is given it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.models.equation.glm import weighted_gram
from reportgen.models.equation.model import EquationModel
from reportgen.models.equation.terms import Term
from reportgen.stats.jackknife import Folds
from reportgen.table import Floats, Integers, Mask


@dataclass(frozen=True, eq=False)
class WeightedTerms:
    """What all variations share."""

    model: EquationModel
    values: Floats  # (rows, terms)
    offset: Floats | None
    counts: Floats  # how many rows each stands for

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The terms' means, and the sums of their products about those."""
        values, counts = self.values, self.counts
        return (centre := counts @ values / counts.sum()), weighted_gram(values - centre, counts)


@dataclass(frozen=True, eq=False)
class VariedWeights:
    """An equation under other coefficients, on all rows or without one fold."""

    given: WeightedTerms
    coefficients: Floats
    left_out: tuple[Folds, int] | None

    @property
    def intercept(self) -> float:
        return float(self.coefficients[0])

    @property
    def weights(self) -> Floats:
        return self.coefficients[1:]

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.given.model.terms

    @cached_property
    def model(self) -> EquationModel:
        intercept, weights = self.coefficients[0], tuple(self.weights)
        return replace(self.given.model, intercept=intercept, terms=self.terms, weights=weights)

    def values(self, rows: Integers) -> Floats:
        return self.given.values[rows]

    def sums(self, rows: Integers) -> Floats:
        offset = 0 if self.given.offset is None else self.given.offset[rows]
        with np.errstate(invalid="ignore", over="ignore"):
            return np.asarray(self.coefficients[0] + self.values(rows) @ self.weights + offset)

    @property
    def rows(self) -> Mask | slice:
        return self.left_out[0].of_row != self.left_out[1] if self.left_out else slice(None)

    @cached_property
    def term_shares(self) -> Floats:
        values, counts, (centre, gram) = self.given.values, self.given.counts, self.given.moments
        products = gram @ self.weights
        if self.left_out:
            rows = self.left_out[0].rows[self.left_out[1]]
            centred, lost = values[rows] - centre, counts[rows]
            sums = lost @ centred
            products -= (lost * (centred @ self.weights)) @ centred
            products -= sums * (sums @ self.weights) / (counts.sum() - lost.sum())
        with np.errstate(invalid="ignore"):
            return self.weights * products / (self.weights @ products)
