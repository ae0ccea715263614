"""Tying the names and levels in an equation to the columns of a table."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from reportgen.errors import InputError, suggest
from reportgen.inputs.formulas import spellings
from reportgen.inputs.headers import fold
from reportgen.models.equation import Equation, Term
from reportgen.models.expression import Expression, Level, Variable
from reportgen.models.levels import Factor, find_level
from reportgen.table import Source


def bind(equation: Equation, variables: Mapping[str, str], source: Source) -> Equation:
    """The equation with every feature a column of `source`, and every level one that the column holds."""
    named = [*equation.features, *(factor.column for factor in equation.factors)]
    columns = resolve(named, variables, source)
    leaves = [leaf for term in equation.terms for leaf in term.expression.leaves() if isinstance(leaf, Level)]
    table = source.read({columns[leaf.column]: "label" for leaf in leaves})
    levels = {name: column.levels or () for name, column in table.columns.items()}

    def tie(leaf: Variable | Level) -> Expression:
        column = columns[leaf.column]
        if isinstance(leaf, Variable):
            return Variable(column)
        if (level := _spelling(leaf.level, levels[column])) is None:
            raise InputError(
                f"The model has a term for the level {leaf.level!r} of {column!r}, but no row of {source.name} "
                f"has that level. {suggest(leaf.level, levels[column])} If {leaf.column + leaf.level!r} is "
                "a column of its own, add it to the table; if the level is rightly absent, remove its terms."
            )
        return Level(column, level)

    def tied(term: Term) -> Term:
        expression = term.expression.substitute(tie)
        return term if expression == term.expression else Term.of(expression)

    terms = tuple(map(tied, equation.terms))
    factors = [replace(factor, column=columns[factor.column]) for factor in equation.factors]
    closed = tuple(_closed(factor, levels[factor.column]) for factor in factors if factor.column in levels)
    return replace(equation, terms=terms, factors=closed, constants=())


def resolve(names: Iterable[str], variables: Mapping[str, str], source: Source) -> dict[str, str]:
    """The header that each name stands for. All unknown names are reported together."""
    by_spelling: dict[str, list[str]] = {}
    for header in source.headers:
        for spelling in spellings(header):
            by_spelling.setdefault(spelling, []).append(header)
    columns, unknown = {}, []
    for name in dict.fromkeys(names):
        wanted = variables.get(name, name)
        matches = by_spelling.get(fold(wanted), [])
        if matches:
            columns[name] = source.header(matches[0] if len(matches) == 1 else wanted)
        else:
            unknown.append(wanted)
    if unknown:
        raise InputError(_unknown_columns(unknown, source))
    return columns


def _unknown_columns(names: list[str], source: Source) -> str:
    numbered = [name for name in names if re.fullmatch(r"x_?\d+", name)]
    others = [name[:200] for name in names if name not in numbered]
    lines = [f"{source.name} has no column {name!r}. {suggest(name, source.headers)}" for name in others[:20]]
    if len(others) > 20:
        lines.append(f"It lacks {len(others) - 20} more of the equation's columns.")
    if numbered:
        example = ", ".join(f'{name} = "..."' for name in numbered[:12])
        lines.append(
            f"{source.name} has no column {', '.join(map(repr, numbered[:12]))}. Numbered variables start at "
            "x0 from Python and at x1 from Julia, so say under [model] which column each one is: "
            f"variables = {{ {example} }}"
        )
    return "\n".join(lines)


def _spelling(level: str, levels: tuple[str, ...]) -> str | None:
    """The column's own spelling of a level. pandas' dummies put an underscore before it."""
    for candidate in (level, level.removeprefix("_")):
        if (position := find_level(candidate, levels)) is not None:
            return levels[position]
    alike = [other for other in levels if fold(other) == fold(level)]
    return alike[0] if len(alike) == 1 else None


def _closed(factor: Factor, levels: tuple[str, ...]) -> Factor:
    """The factor with its reference level named, so that a stranger in other rows cannot pass for it."""
    factor = replace(factor, levels=tuple(_spelling(level, levels) or level for level in factor.levels))
    strangers = tuple(levels[position] for position in factor.strangers(levels))
    return factor if len(strangers) > 1 else Factor(factor.column, factor.levels + strangers, False)
