"""Coefficient tables from statsmodels and R."""

from collections.abc import Collection, Sequence

import numpy as np

from reportgen import limits
from reportgen.errors import InputError, suggest
from reportgen.inputs.formulas import Formula
from reportgen.inputs.headers import fold
from reportgen.inputs.tables import SheetSource
from reportgen.models.equation import Equation, Term
from reportgen.models.expression import Level
from reportgen.models.levels import Factor
from reportgen.table import Column, Table

ESTIMATE_HEADERS = ("estimate", "coef.", "coef", "coefficient", "coefficients", "params", "weight", "0")
TERM_HEADERS = ("term", "variable", "parameter", "feature", "name", "index", "unnamed: 0")
_MODEL_HEADERS = ("model", "y.level", "response", "outcome", ".id", "id", "group")
_INTERCEPTS = ("intercept", "(intercept)", "const", "constant", "_cons", "1")


def read_coefficients(file: SheetSource, select: str | int | None, headers: Collection[str]) -> Equation:
    estimates = _first_of(ESTIMATE_HEADERS, file.sheet.headers)
    names = _first_of(TERM_HEADERS, file.sheet.headers) or 0
    if estimates is None or estimates == names:
        raise InputError("A coefficient table needs a column of term names and one headed 'estimate'.")
    rows = file.read_at({"term": (names, "label"), "estimate": (estimates, "number")})
    rows = rows.take(_chosen_rows(file, select, names))
    limits.enforce(len(rows), limits.TERMS, "The table", "terms")
    return _equation(rows, Formula(headers), headers)


def _first_of(names: Sequence[str], headers: Sequence[str]) -> int | None:
    folded = [fold(header) for header in headers]
    return next((folded.index(name) for name in names if name in folded), None)


def texts(column: Column) -> list[str]:
    return ["" if np.isnan(code) else (column.levels or ())[int(code)] for code in column.values]


def _chosen_rows(file: SheetSource, select: str | int | None, names: int) -> list[int]:
    """The rows of one model. Without a column that names models, a new one starts at each intercept."""
    position = _first_of(_MODEL_HEADERS, file.sheet.headers)
    if position is not None and position != names:
        owners = texts(file.read_at({"model": (position, "label")})["model"])
    else:
        terms = texts(file.read_at({"term": (names, "label")})["term"])
        owners = [str(number) for number in np.cumsum([term == terms[0] for term in terms])]
    models = list(dict.fromkeys(owners))
    if select is None and len(models) > 1:
        raise InputError(
            f"The table stacks {len(models)} models: {', '.join(map(repr, models[:12]))}. "
            f'Choose one with a key such as select = "{models[0]}".'
        )
    chosen = models[0] if select is None else str(select)
    if chosen not in models and isinstance(select, int) and 1 <= select <= len(models):
        chosen = models[select - 1]
    if chosen not in models:
        raise InputError(f"The table has no model {select!r}. {suggest(chosen, models)}")
    return [row for row, owner in enumerate(owners) if owner == chosen]


def _equation(rows: Table, formula: Formula, headers: Collection[str]) -> Equation:
    intercept, terms, weights = 0.0, [], []
    levels: dict[str, dict[str, None]] = {}
    seen: set[str] = set()
    for line, name, weight in zip(rows.lines, texts(rows["term"]), rows["estimate"].values, strict=True):
        if not name or name in seen:
            raise InputError(f"Line {line} {f'repeats the term {name!r}' if name else 'names no term'}.")
        seen.add(name)
        if fold(name) in _INTERCEPTS and (name not in headers or name in ("const", "Intercept")):
            intercept += weight
            continue
        try:
            expression = formula.term(name)
        except InputError as error:
            raise InputError(f"Line {line}, term {name[:200]!r}: {error}") from None
        for leaf in expression.leaves():
            if isinstance(leaf, Level):
                levels.setdefault(leaf.column, {})[leaf.level] = None
        if not np.isnan(weight):  # R gives NA to a term that the others already determine
            terms.append(Term.of(expression))
            weights.append(weight)
    factors = tuple(Factor(column, tuple(named), unnamed_reference=True) for column, named in levels.items())
    return Equation(intercept, tuple(terms), tuple(weights), factors=factors)
