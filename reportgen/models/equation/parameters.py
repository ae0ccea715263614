"""A written equation as a function of its intercept, its weights and the constants inside its terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.models.equation.constants import numbers_in, with_numbers
from reportgen.models.equation.expression import Expression, Number, Product, Sum, call
from reportgen.models.equation.least_squares import redundant_terms, triangle_of
from reportgen.models.equation.model import EquationModel
from reportgen.models.equation.terms import Term
from reportgen.sample import shuffled
from reportgen.table import Floats, Mask, Table

MOST_CONSTANTS = 50
_NUDGE = 1e-5  # of a constant
_MIXED_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class Parameters:
    """Their values are ordered as (intercept, *weights, *constants)."""

    model: EquationModel
    constants: tuple[float, ...]  # a number that is written several times is one constant
    held: frozenset[int] = frozenset()  # the places of those that no refit moves

    @cached_property
    def given(self) -> Floats:
        return np.r_[self.model.intercept, self.model.weights, self.constants]

    @cached_property
    def is_free(self) -> Mask:
        return ~np.isin(np.arange(len(self.given)), [*self.held])

    @property
    def has_intercept(self) -> bool:
        return 0 not in self.held

    @property
    def first_constant(self) -> int:
        return 1 + len(self.model.terms)

    @cached_property
    def positions(self) -> dict[float, list[int]]:
        """Of the terms that hold each constant."""
        numbers = [{*numbers_in(term.expression)} for term in self.model.terms]
        return {each: [at for at, own in enumerate(numbers) if each in own] for each in self.constants}

    @cached_property
    def shaped(self) -> frozenset[int]:
        """The positions of the terms that hold any."""
        return frozenset(at for positions in self.positions.values() for at in positions)

    def terms(self, values: Floats) -> tuple[Term, ...]:
        return tuple(
            replace(term, expression=self._expression(at, values)) if at in self.shaped else term
            for at, term in enumerate(self.model.terms)
        )

    def equation(self, values: Floats) -> EquationModel:
        weights = tuple(values[1 : self.first_constant])
        return replace(self.model, intercept=values[0], terms=self.terms(values), weights=weights)

    def sums(self, values: Floats, table: Table) -> Floats:
        """On the scale of the terms, and NaN or infinite where they are undefined."""
        return self.equation(values).sums(table) if np.isfinite(values).all() else np.full(len(table), np.nan)

    def tangent(self, values: Floats) -> tuple[Term, ...]:
        """The slope of the sum in each weight, which is its term, and in each constant."""
        places = range(self.first_constant, len(values))
        return *self.terms(values), *(Term(f"slope {at}", self._slope(at, values)) for at in places)

    def slopes(self, values: Floats, table: Table) -> Floats:
        """Shaped (rows, parameters). A row at the very edge of a function's domain has none, and gets 0."""
        columns = [np.ones(len(table)), *(term.expression.evaluate(table) for term in self.tangent(values))]
        return np.nan_to_num(np.array(columns).T, copy=False, posinf=0, neginf=0)

    def _expression(self, position: int, values: Floats) -> Expression:
        new = dict(zip(self.constants, values[self.first_constant :].tolist(), strict=True))
        return with_numbers(self.model.terms[position].expression, lambda number: new.get(number, number))

    def _slope(self, place: int, values: Floats) -> Expression:
        """By central differences."""
        step = _NUDGE * max(abs(values[place]), 1e-3 * abs(self.given[place]))
        nudge, parts = step * (np.arange(len(values)) == place), []
        for at in self.positions[self.constants[place - self.first_constant]]:
            above, below = self._expression(at, values + nudge), self._expression(at, values - nudge)
            parts.append(Product((Number(values[at + 1] / (2 * step)), Sum((above, call("neg", below))))))
        return Sum(tuple(parts))


def parameters_of(model: EquationModel, table: Table) -> Parameters | None:
    """None if refitting the weights alone does all that refitting the constants too could."""
    if not model.fitting.constants:
        return None
    every = Parameters(model, model.fitting.constants)
    if len(every.constants) > MOST_CONSTANTS:
        return every
    first, table = every.first_constant, _with_mixed_rows(model, table)
    slopes = every.slopes(every.given, table)
    has_intercept = bool(model.intercept) or _is_linear(every, slopes, table)
    triangle, start = triangle_of(slopes), [0] * has_intercept

    def redundant(places: Sequence[int]) -> list[int]:
        return [places[at] for at in redundant_terms(triangle[:, places], has_intercept=False)]

    # The weights do the work of a constant such as the 0.3 of exp(0.3 + 0.2*x).
    weights = range(1, first)
    own = [at for at in range(first, len(every.given)) if at not in redundant([*start, *weights, at])]
    # Constants may do that of a weight together, as in (0.3*x + 0.2*z) / w, or of one another.
    spare = redundant([*start, *own, *weights])
    if not (kept := [at for at in own if at not in spare]):
        return None
    held = {at for at in spare if at < first} | ({0} - {*start})
    return Parameters(model, tuple(every.given[kept].tolist()), frozenset(held))


def _with_mixed_rows(model: EquationModel, table: Table) -> Table:
    """And with rows whose features are paired at random, on which only the form makes a slope redundant."""
    count = len(table)
    rows = np.r_[:count, : min(count, _MIXED_ROWS)]
    longer = table.take(rows).with_values(
        {
            name: table[name].values[np.r_[:count, shuffled(count, seed)[:_MIXED_ROWS]]]
            for seed, name in enumerate(model.features)
        }
    )
    return longer.take(np.isfinite(model.sums(longer)))


def _is_linear(parameters: Parameters, slopes: Floats, table: Table) -> bool:
    """In its constants, so that multiplied out it is weighted terms, whose refits have an intercept."""
    given = parameters.given
    step = given * (np.arange(len(given)) >= parameters.first_constant) / (2 + np.arange(len(given)))
    with np.errstate(all="ignore"):
        change = parameters.sums(given + step, table) - parameters.sums(given, table)
        return bool(
            np.abs(change - slopes @ step).max(initial=0) <= 1e-7 * np.abs(change).max(initial=0) < np.inf
        )
