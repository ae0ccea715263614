"""The supplied rows, as a proof needs them."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.errors import InputError
from reportgen.inputs.equations.binding import bind, resolve
from reportgen.inputs.equations.codings import in_usual_order
from reportgen.inputs.equations.coefficients import CoefficientTable
from reportgen.inputs.equations.formulas import Formula
from reportgen.inputs.equations.table_terms import Schemes, TableTerms
from reportgen.inputs.tables.readable import readable
from reportgen.models.equation.expression import Expression
from reportgen.models.equation.model import EquationModel
from reportgen.models.equation.terms import Term
from reportgen.models.levels import MISSING_LABELS, Factor, fold
from reportgen.sample import shuffled
from reportgen.table import Column, Floats, Integers, Mask, Source, Table, recode

SAMPLE_ROWS = 3_000
_MOST_COLUMNS, _MOST_VALUES = 300, 30_000_000  # of the columns that are tried as offsets, weights and groups


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    values: Floats  # for two outcomes, 1 for the second
    outcomes: tuple[str, ...] = ()  # where they are labels


def regression_target(source: Source, name: str) -> Target | None:
    """None if no regression can have been fitted to it. What is wrong with it is said when it is loaded."""
    try:
        column = source.read({name: "auto"})[name]
    except InputError:
        return None
    if column.levels is None:
        return Target(name, column.values)
    present = set(np.unique(column.values).tolist())
    codes = [
        at
        for at, level in enumerate(column.levels)
        if at in present and fold(str(level)) not in MISSING_LABELS
    ]
    if len(codes) != 2:
        return Target(name, column.as_numbers().values) if column.level_numbers else None
    indicator = np.full(len(column.levels), np.nan)
    indicator[codes] = 0, 1
    return Target(name, recode(column.values, indicator), tuple(str(column.levels[at]) for at in codes))


def as_outcomes(target: Target, source: Source) -> Target | None:
    """A target of two codes, such as 1 and 2, as two outcomes."""
    codes = np.unique(target.values[np.isfinite(target.values)])
    if len(codes) != 2 or 0 <= codes[0] < codes[1] <= 1:
        return None
    labels = source.read({target.name: "label"})[target.name]
    names = [str((labels.levels or ())[int(labels.values[target.values == code][0])]) for code in codes]
    return Target(target.name, (target.values - codes[0]) / np.ptp(codes), tuple(names))


@dataclass(frozen=True, eq=False)
class CodedTerms:
    schemes: Schemes
    values: Floats  # (rows, terms)


class Evidence:
    """A table's terms on the rows that hold them and the target, shuffled: a sample is the first few."""

    def __init__(
        self,
        table: CoefficientTable,
        formula: Formula,
        source: Source,
        variables: Mapping[str, str],
        target: Target,
        within: Mask | None = None,
    ) -> None:
        self.source, self.variables, self._target = source, variables, target
        self._derived: Mapping[str, Floats] = {}
        self.terms = TableTerms(table, formula)
        self.table = self.terms.table
        self.terms.rename(resolve(self.terms.features, variables, source))
        factors = self.terms.factors
        columns = dict(
            source.read(
                {name: "label" if name in factors else "auto" for name in self.terms.features}
            ).columns
        )
        self.usable = np.isfinite(target.values) & (True if within is None else within)
        dummies = {factor.column: factor for factor in self.terms.dummies()}
        for name, column in columns.items():
            self.usable &= ~_gaps(column, dummies.get(name))
        if not self.usable.any():
            raise InputError(f"No row of {source.name} holds {target.name!r} and all of the model's columns.")
        self.rows: Integers = np.flatnonzero(self.usable)[shuffled(int(self.usable.sum()))]
        self.target = target.values[self.rows]
        self.levels = {name: self._levels(columns[name]) for name in factors}

    def equation(self, schemes: Schemes, coefficients: Floats) -> EquationModel:
        return bind(self.terms.equation(schemes, coefficients), {}, self.source)

    def design(self, schemes: Schemes) -> CodedTerms:
        equation = self.equation(schemes, np.zeros(1 + len(self.table.terms)))
        return CodedTerms(schemes, equation.term_values(self.read(equation)))

    def read(self, equation: EquationModel) -> Table:
        return self.source.read(equation.column_kinds).take(self.rows)

    def values_of(self, term: Expression) -> Floats:
        equation = bind(EquationModel(0, (Term.of(term),), (1,)), self.variables, self.source)
        return equation.term_values(self.read(equation))[:, 0]

    def offset(self, offset: Expression | None, rows: slice = slice(None)) -> Floats:
        if offset is None:
            return np.zeros(len(self.rows[rows]))
        return offset.evaluate(
            self.source.read(dict.fromkeys(offset.features, "number")).take(self.rows[rows])
        )

    def weights(self, name: str | None, rows: slice = slice(None)) -> Floats:
        """0 where one is missing, since the fit left that row out."""
        if name is None:
            return np.ones(len(self.rows[rows]))
        if name in self._derived:
            return self._derived[name][rows]
        return np.nan_to_num(self.source.read({name: "number"})[name].values[self.rows[rows]])

    def labels(self, name: str) -> Column:
        column = self.source.read({name: "label"})[name]
        return replace(column, values=column.values[self.rows]).as_labels()

    def with_target(self, values: Floats, weights: Mapping[str, Floats]) -> "Evidence":
        """For another quantity on the same rows, with weights that are no column of the table."""
        other = copy(self)
        other.target, other._derived = values, weights
        return other

    @cached_property
    def other_columns(self) -> dict[str, Column]:
        """All but the target, as far as they can be read and the table is not too large."""
        source = self.source
        names = [name for name in source.headers if name != source.header(self._target.name)]
        names = names[: min(_MOST_COLUMNS, max(20, _MOST_VALUES // len(self.usable)))]
        return readable(source, names, "auto")[0]

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """The other columns of numbers, on the rows."""
        columns = {name: column for name, column in self.other_columns.items() if not column.is_date}
        numbers = {
            name: column.values[self.rows] for name, column in columns.items() if column.levels is None
        }
        return {name: values for name, values in numbers.items() if np.isfinite(values).any()}

    @cached_property
    def possible_groups(self) -> list[str]:
        """The other columns whose values recur as a group's label would, the model's own last."""
        counts = {name: len(np.unique(c.values[self.rows])) for name, c in self.other_columns.items()}
        names = [name for name, count in counts.items() if 2 < count <= len(self.rows) / 1.5]
        return sorted(names, key=lambda name: name in self.terms.features)

    def complete_rows(self) -> Mask:
        """Those that R's `na.omit` and pandas' `dropna` would keep."""
        return np.logical_and.reduce([self.usable, *(~_gaps(c) for c in self.other_columns.values())])

    def _levels(self, column: Column) -> tuple[str, ...]:
        present = [str((column.levels or ())[int(code)]) for code in np.unique(column.values[self.rows])]
        return tuple(present) if column.is_ordered else in_usual_order(present)


def _gaps(column: Column, factor: Factor | None = None) -> Mask:
    """The label NA is one, unless the model has a place for it."""
    levels = column.levels or ()
    strangers = factor.strangers(levels) if factor else range(len(levels))
    if factor and len(strangers) <= factor.unnamed_reference:
        strangers = []
    return np.isnan(column.values) | np.isin(
        column.values, [at for at in strangers if fold(str(levels[at])) in MISSING_LABELS]
    )
