"""The expression tree: one form for every equation, whatever wrote it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.models.equation.functions import FUNCTIONS
from reportgen.models.levels import find_level, level_key
from reportgen.table import Columns, Floats, Table, recode


class Expression:
    @property
    def children(self) -> tuple["Expression", ...]:
        return ()

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The columns that it reads, in order of first use."""
        return tuple(dict.fromkeys(leaf.column for leaf in self.leaves()))

    @cached_property
    def is_constant(self) -> bool:
        return not isinstance(self, Variable | Level) and all(child.is_constant for child in self.children)

    @cached_property
    def has_levels(self) -> bool:
        return any(isinstance(leaf, Level) for leaf in self.leaves())

    @cached_property
    def depth(self) -> int:
        return 1 + max((child.depth for child in self.children), default=0)

    def leaves(self) -> Iterator["Variable | Level"]:
        if isinstance(self, Variable | Level):
            yield self
        for child in self.children:
            yield from child.leaves()

    def evaluate(self, table: Table) -> Floats:
        """Its value per row, NaN or infinite where undefined. Columns of other shapes broadcast."""
        with np.errstate(all="ignore"):
            values = np.asarray(self.compute(table.columns), dtype=np.float64)
        return values if self.features else np.full(len(table), values)

    def constant(self) -> float:
        """The value of an expression without features."""
        with np.errstate(all="ignore"):
            return float(self.compute({}))

    def compute(self, columns: Columns) -> Any:
        raise NotImplementedError

    def substitute(self, change: Callable[["Variable | Level"], "Expression"]) -> "Expression":
        """The expression with each column and factor level put through `change`."""

        def each(parts: tuple[Expression, ...]) -> tuple[Expression, ...]:
            return tuple(part.substitute(change) for part in parts)

        match self:
            case Variable() | Level():
                return change(self)
            case Sum(parts):
                return Sum(each(parts))
            case Product(factors, divisors):
                return Product(each(factors), each(divisors))
            case Call(arguments=arguments):
                return replace(self, arguments=each(arguments))
            case Basis(argument=argument):
                return replace(self, argument=argument.substitute(change))
            case Contrast(levels=levels):
                return replace(self, levels=each(levels))
        return self

    def rename(self, names: Mapping[str, str]) -> "Expression":
        return self.substitute(lambda leaf: replace(leaf, column=names.get(leaf.column, leaf.column)))


@dataclass(frozen=True)
class Number(Expression):
    value: float
    symbol: str | None = field(default=None, compare=False)  # "pi" or "E"

    def compute(self, columns: Columns) -> Any:
        return np.float64(self.value)


@dataclass(frozen=True)
class Variable(Expression):
    column: str

    def compute(self, columns: Columns) -> Any:
        column = columns[self.column]
        if column.levels is None:
            return np.asarray(column.values, dtype=np.float64)
        numbers: Any = [level_key(level) for level in column.levels]
        if texts := [number for number in numbers if isinstance(number, str)]:
            raise InputError(
                f"The equation uses {self.column!r} as a number, but it holds labels such as {texts[0]!r}."
            )
        return recode(column.values, numbers)


@dataclass(frozen=True)
class Level(Expression):
    """1 where a categorical column has this level, else 0."""

    column: str
    level: str

    def compute(self, columns: Columns) -> Any:
        column = columns[self.column]
        code = level_key(self.level) if column.levels is None else find_level(self.level, column.levels)
        return FUNCTIONS["=="](column.values, code if isinstance(code, int | float) else np.inf)


@dataclass(frozen=True)
class Sum(Expression):
    parts: tuple[Expression, ...]  # one that is subtracted is a call of "neg"

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.parts

    def compute(self, columns: Columns) -> Any:
        return reduce(np.add, (part.compute(columns) for part in self.parts))


@dataclass(frozen=True)
class Product(Expression):
    factors: tuple[Expression, ...]
    divisors: tuple[Expression, ...] = ()

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.factors + self.divisors

    def compute(self, columns: Columns) -> Any:
        top = reduce(np.multiply, (factor.compute(columns) for factor in self.factors or (Number(1),)))
        return reduce(np.divide, (divisor.compute(columns) for divisor in self.divisors), top)


@dataclass(frozen=True)
class Call(Expression):
    function: str  # a key of FUNCTIONS
    arguments: tuple[Expression, ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.arguments

    def compute(self, columns: Columns) -> Any:
        return FUNCTIONS[self.function](*[argument.compute(columns) for argument in self.arguments])


@dataclass(frozen=True)
class Basis(Expression):
    """One column of a basis that was built from data, such as a spline's: a piecewise polynomial."""

    name: str  # of the function that built it
    argument: Expression
    size: int  # how many columns the basis has
    index: int  # from 1
    # Each is its start, then the coefficients of the powers of the distance from there.
    # The first also serves below its start.
    pieces: tuple[tuple[float, ...], ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.argument,)

    @cached_property
    def _table(self) -> Floats:
        width = max(2, *map(len, self.pieces))
        return np.array([piece + (0.0,) * (width - len(piece)) for piece in self.pieces]).T

    def compute(self, columns: Columns) -> Any:
        return self.at(self.argument.compute(columns))

    def at(self, x: Floats) -> Any:
        starts, total = self._table[0], 0.0
        piece = np.searchsorted(starts[1:], x, "right") if len(starts) > 1 else 0
        distance = x - starts[piece]
        for coefficients in self._table[:0:-1]:
            total = total * distance + coefficients[piece]
        return total


@dataclass(frozen=True)
class Contrast(Expression):
    """One column of a factor's coding: a number for each of these levels, and 0 for the rest."""

    label: str  # what it compares
    levels: tuple[Expression, ...]
    codes: tuple[float, ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.levels

    def compute(self, columns: Columns) -> Any:
        return sum(code * level.compute(columns) for level, code in zip(self.levels, self.codes, strict=True))


def call(function: str, *arguments: Expression | float) -> Call:
    return Call(function, tuple(a if isinstance(a, Expression) else Number(float(a)) for a in arguments))


def product(factors: tuple[Expression, ...], divisors: tuple[Expression, ...] = ()) -> Expression:
    """A product, or its only factor, or 1."""
    if divisors or len(factors) > 1:
        return Product(factors, divisors)
    return factors[0] if factors else Number(1.0)
