"""One variation of an equation's weights and of the constants inside its terms."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.models.equation.parameters import Parameters
from reportgen.models.equation.terms import Term
from reportgen.stats.varied_weights import VariedWeights, WeightedTerms
from reportgen.table import Floats, Integers, Table


@dataclass(frozen=True, eq=False)
class VariedConstants(VariedWeights):
    """Its coefficients are ordered as the parameters."""

    parameters: Parameters
    table: Table

    @property
    def intercept(self) -> float:
        """NaN where none is fitted, so that it gets no interval."""
        return super().intercept if self.parameters.has_intercept else math.nan

    @property
    def weights(self) -> Floats:
        return self.coefficients[1 : self.parameters.first_constant]

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return self.parameters.terms(self.coefficients)

    def values(self, rows: Integers) -> Floats:
        values, table = self.given.values[rows], self.table.take(rows)
        for at in self.parameters.shaped:
            values[:, at] = self.terms[at].expression.evaluate(table)
        return values

    @cached_property
    def term_shares(self) -> Floats:
        rows = np.arange(len(self.table))[self.rows]
        own = WeightedTerms(self.given.model, self.values(rows), None, self.given.counts[rows])
        return VariedWeights(own, np.r_[0, self.weights], None).term_shares
