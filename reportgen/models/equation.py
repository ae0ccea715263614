"""An intercept plus weighted terms, as a model."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from reportgen import limits
from reportgen.errors import InputError
from reportgen.models.expression import Expression, Variable
from reportgen.models.levels import Factor
from reportgen.models.parser import parse_expression
from reportgen.models.surfaces import surfaces
from reportgen.models.terms import Term, split_terms, with_unique_names
from reportgen.results import Link
from reportgen.table import Floats, Kind, Source, Table

__all__ = ["Equation", "Link", "Term", "parse_expression"]


@dataclass(frozen=True)
class Equation:
    """`link(y) = intercept + sum(weight * term)`, with y clipped to `bounds`."""

    method: ClassVar[Literal["equation"]] = "equation"

    intercept: float
    terms: tuple[Term, ...]
    weights: tuple[float, ...]
    bounds: tuple[float, float] | None = None
    link: Link = "identity"
    factors: tuple[Factor, ...] = field(default=(), repr=False)  # the levels that it was fitted on
    constants: tuple[str, ...] = field(default=(), repr=False, compare=False)  # names such as E, as parsed

    def __post_init__(self) -> None:
        limits.enforce(len(self.terms), limits.TERMS, "The equation", "terms")
        if len(self.terms) != len(self.weights):
            raise InputError(f"The equation has {len(self.terms)} terms but {len(self.weights)} weights.")
        object.__setattr__(self, "intercept", float(self.intercept))
        object.__setattr__(self, "terms", with_unique_names(self.terms))
        object.__setattr__(self, "weights", tuple(map(float, self.weights)))
        names = ["the intercept", *(f"the weight of {term.name}" for term in self.terms)]
        for name, value in zip(names, (self.intercept, *self.weights), strict=True):
            if not math.isfinite(value):
                raise InputError(f"In the equation, {name} is not a finite number.")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Equation":
        """Read equation JSON, printed or infix text, a PySR hall of fame or a coefficient table."""
        from reportgen.inputs.equations import load_equation

        return load_equation(Path(path))

    @classmethod
    def parse(cls, text: str, columns: Collection[str] = ()) -> "Equation":
        """Read infix text. `E` and `pi` are constants unless they are among `columns`."""
        from reportgen.inputs.equation_text import parse_equation

        return parse_equation(text, columns)

    @classmethod
    def from_expression(cls, expression: Expression) -> "Equation":
        intercept, weights = split_terms(expression)
        return cls(intercept, tuple(map(Term.of, weights)), tuple(weights.values()))

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for term in self.terms for name in term.features))

    @property
    def classes(self) -> None:
        return None

    @property
    def is_additive(self) -> bool:
        """Whether an output is the plain sum, so that a mean needs no individual curve."""
        return self.link == "identity" and self.bounds is None

    @property
    def column_kinds(self) -> dict[str, Kind]:
        leaves = (leaf for term in self.terms for leaf in term.expression.leaves())
        numbers = {leaf.column for leaf in leaves if isinstance(leaf, Variable)}
        return {name: "number" if name in numbers else "label" for name in self.features}

    def table_from(self, source: Source) -> Table:
        """The columns that the equation needs."""
        self.refuse_shadowed_constants(source)
        return source.read(self.column_kinds)

    def refuse_shadowed_constants(self, source: Source) -> None:
        if shadowed := [name for name in self.constants if name in source.headers]:
            raise InputError(
                f"The equation took {shadowed[0]} for the constant, but {source.name} has a column of that "
                f"name. Write `{shadowed[0]}` between backticks for the column, or the constant in digits."
            )

    def predict(self, data: Any) -> Floats:
        """One prediction per row of a frame or a dict of arrays; NaN where a feature is missing."""
        from reportgen.inputs.frames import FrameSource

        return self.outputs(data if isinstance(data, Table) else self.table_from(FrameSource(data)))[0]

    def outputs(self, table: Table) -> Floats:
        self._check_levels(table)
        total = self.sums(table)
        if not (finite := np.isfinite(total)).all():
            self.term_values(table.take(~finite))  # raises unless a missing value is the cause
        return self.finish(total)[np.newaxis]

    def sums(self, table: Table) -> Floats:
        """The intercept plus the weighted terms, unchecked."""
        total = np.full(len(table), self.intercept)
        with np.errstate(all="ignore"):
            for term, weight in zip(self.terms, self.weights, strict=True):
                total += weight * term.expression.evaluate(table)
        return total

    def term_values(self, table: Table) -> Floats:
        """Shaped (rows, terms). A term may be NaN only where one of its features is missing."""
        self._check_levels(table)
        values = np.empty((len(table), len(self.terms)), order="F")
        for position, term in enumerate(self.terms):
            values[:, position] = term.expression.evaluate(table)
            _check_finite(term, values[:, position], table)
        return values

    def finish(self, linear_predictor: Floats, out: Floats | None = None) -> Floats:
        """From the scale of the terms to that of the target. `out` may be the input itself."""
        values = linear_predictor
        with np.errstate(over="ignore"):
            if self.link == "log":
                values = np.exp(values, out=out)
            elif self.link == "logit":
                values = np.reciprocal(1 + np.exp(-values), out=out)
        return values if self.bounds is None else np.clip(values, *self.bounds, out=out)

    def curves(self, table: Table, points: Mapping[str, Floats]) -> Floats:
        return self.finish(next(surfaces(self, table, [points])).values()).T[np.newaxis]

    def _check_levels(self, table: Table) -> None:
        for factor in self.factors:
            if factor.column in self.features:
                factor.check(table)


def _check_finite(term: Term, values: Floats, table: Table) -> None:
    if (finite := np.isfinite(values)).all():
        return
    broken = ~finite
    for name in term.features:
        broken &= ~np.isnan(table[name].values)
    if broken.any():
        first = np.flatnonzero(broken)[np.argmin(table.lines[broken])]
        numeric = [name for name in term.features if table[name].levels is None]
        shown = " and ".join(f"{name!r} is {table[name].values[first]:g}" for name in numeric[:6])
        raise InputError(
            f"{table.locate(broken)}: the term {term.name[:200]} is not finite"
            f"{f' (at the first, column {shown})' if shown else ''}. Correct those rows or change the term."
        )
