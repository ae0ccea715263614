"""Term names as the formulas of statsmodels, R and Stata write them."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import product as combinations

import numpy as np
from numpy.typing import NDArray

from reportgen import limits
from reportgen.errors import InputError
from reportgen.inputs.equations.rebuilding import QUOTED, REBUILT, Rebuilder, split_call
from reportgen.models.equation.bases import ContrastCoding
from reportgen.models.equation.expression import Expression, Level, Number, Variable, product
from reportgen.models.equation.parser import parse_expression
from reportgen.models.equation.printing import infix
from reportgen.models.equation.vocabulary import REBUILD_ADVICE
from reportgen.models.levels import fold, level_key, level_spelling
from reportgen.table import Column, Floats, Kind

_QUOTED = r"""`[^`]*`|Q\("[^"]*"\)|Q\('[^']*'\)"""
_FACTOR_CALL = re.compile(
    r"(?:C|factor|as\.factor|as\.character|relevel|ordered|as\.ordered|as_factor|fct_relevel|fct_rev)\("
    rf"(?:(?:as\.)?factor\()?(?P<column>{_QUOTED}|[^(),]+)"
)
_CODINGS: dict[str, ContrastCoding] = {
    "sum": "sum",
    "helmert": "helmert",
    "diff": "difference",
    "poly": "polynomial",
}
_CODING_NAME = re.compile(
    r",\s*(?:contr\s*=\s*)?\"?(?:contr\.s?(?=dif)|contr\.)?(sum|helmert|diff|poly)\b", re.I
)
_POLYNOMIAL = re.compile(r"\.(?:[LQC]|Linear|Quadratic|Cubic)|\^[0-9]+")
_WHOLE_MEAN = ("mean", ".Constant", "H.intercept")  # patsy's column of ones in a coding without an intercept
_REBUILT_CALL = re.compile(rf"{QUOTED}|(?<![\w.])(?:np\.)?(?P<function>{'|'.join(REBUILT)})(?=\()")
_NESTED = re.compile(rf"\b(?:{'|'.join(REBUILT)})\(")
_STATA_PART = re.compile(r"(?:(?P<level>\d+)(?:bn|b|o)*|[co]+)\.(?P<column>[^\W\d]\w*)")


@dataclass(frozen=True)
class Coded(Level):
    """Stands for a column of a factor's contrasts until they are known. `level` is the name's ending."""

    coding: ContrastCoding = "polynomial"


class Formula:
    """Reads term names. It needs the table because R glues a level to its column's name, and for bases."""

    def __init__(
        self,
        headers: Collection[str] = (),
        read: Callable[[str, Kind], Column] | None = None,
        rows: NDArray[np.bool_] | None = None,
    ) -> None:
        self.headers, self._read, self._rows = frozenset(headers), read, rows
        self._known = {spelling for header in headers for spelling in spellings(header)}
        self._bases: dict[tuple[str, str], list[Expression]] = {}
        self._first_index: dict[str, int] = {}
        self.rebuilt: list[str] = []  # the calls whose columns were made from the rows

    def on_rows(self, rows: NDArray[np.bool_]) -> "Formula":
        """One that builds its bases from these rows alone."""
        return Formula(self.headers, self._read, rows)

    def is_column(self, name: str) -> bool:
        return fold(name) in self._known

    def is_level(self, name: str) -> bool:
        """Whether it is a column's name with one of that column's levels glued on."""
        return bool(self._held(name))

    def term(self, name: str) -> Expression:
        """A term that its name defines in full."""
        expression = product(self.parts(name))
        if any(isinstance(leaf, Coded) for leaf in expression.leaves()):
            raise InputError(f"This coding of a factor {REBUILD_ADVICE}.")
        return expression

    def spelled(self, name: str) -> str:
        """A term as an expression's text. A name that cannot be read stands as a column's."""
        try:
            return infix(self.term(name))
        except InputError:
            return infix(Variable(name))

    def expect(self, names: Collection[str]) -> None:
        """Notes the bases that count their columns from 0, as patsy's do."""
        for name in names:
            for text in _split_interaction(name):
                if text.endswith(")[0]"):
                    self._first_index[text.removesuffix("[0]")] = 0

    def parts(self, name: str) -> tuple[Expression, ...]:
        """The factors of a term. A level among them may turn out to be a column of contrasts."""
        if self.is_column(name):
            return (Variable(name),)
        if all(map(_STATA_PART.fullmatch, name.split("#"))) and not self.is_level(name):
            return tuple(map(self._stata_part, name.split("#")))
        parts: list[Expression] = []
        for text in _split_interaction(re.sub(r"(?<!\w)(?:splines|stats|base|forcats)::", "", name)):
            part = self._part(text)
            if parts and isinstance(parts[-1], Level) and self._is_rest_of_level(part, name):
                parts[-1] = Level(parts[-1].column, f"{parts[-1].level}:{text}")
            else:
                parts.append(part)
        return tuple(part for part in parts if part != Number(1))

    def _levels_of(self, name: str) -> tuple[str, ...]:
        return (self._read(name, "label").levels or ()) if self._read else ()

    def _stata_part(self, text: str) -> Expression:
        """`1.foreign` names a level by its code, which a value label may stand for."""
        match = _STATA_PART.fullmatch(text)
        assert match
        name, code = match["column"], match["level"]
        if code is None:
            return Variable(name)
        column = self._read(name, "auto") if self._read else None
        if column and column.levels and float(code) in (column.level_numbers or ()):
            code = str(column.levels[(column.level_numbers or ()).index(float(code))])
        return Level(name, code)

    def _is_rest_of_level(self, part: Expression, name: str) -> bool:
        """R does not mark the colon inside a level such as 10:30."""
        is_stray = isinstance(part, Variable) and not self.is_column(part.column)
        return is_stray and bool(self.headers) and "[" not in name

    def _part(self, text: str) -> Expression:
        if self.is_column(text):
            return Variable(text)
        head, level = _split_level(text)
        is_call = re.match(r"`|[\w.]+\(", text)
        if self.is_level(text) or not (is_call or (level and self.is_column(head))):
            is_call = None
            head, level = self._split_glued(text) or (head, level)
        if level is None:
            return self._expression(text) if is_call else Variable(text)
        if is_call and (function := head.partition("(")[0].removeprefix("pd.")) in REBUILT:
            return self._basis_column(function, head, level)
        factor = _FACTOR_CALL.match(head)
        inner = factor["column"].strip() if factor else head
        subject = Variable(inner) if self.is_column(inner) else self._expression(inner)
        if isinstance(subject, Variable):
            return self._level(subject.column, level, _CODING_NAME.search(head) if factor else None, text)
        if level.lower() == "true":  # a condition, such as I(x > 3)[T.True]
            return subject
        if level.lower() == "false":
            return parse_expression(f"({infix(subject)}) == 0")
        raise InputError(
            f"The factor {head} is computed. Save it as a column of the table and refit on that."
        )

    def _level(self, column: str, level: str, coding: re.Match[str] | None, text: str) -> Expression:
        if coding and level in _WHOLE_MEAN:
            return Number(1)
        if coding and (text.endswith("]") or level.isdigit()):
            return Coded(column, level, _CODINGS[coding[1].lower()])
        is_polynomial = _POLYNOMIAL.fullmatch(level) and level not in self._levels_of(column)
        return Coded(column, level) if is_polynomial else Level(column, level)

    def expanded(self, text: str) -> list[str]:
        """With each call that depends on the rows spelled out, once for each of its columns."""
        limits.enforce(
            len(_NESTED.findall(text)), limits.NESTING, "The term", "calls that depend on the rows"
        )
        text = re.sub(
            r"(?<![\w.])(\w+)\.(mean|median|std)\(\)", lambda m: f"{m[2].replace('std', 'sd')}({m[1]})", text
        )
        choices, at, done = [], 0, 0
        while self._read and (found := _REBUILT_CALL.search(text, at)):
            at = found.end()
            if found["function"]:
                at = split_call(text, at)[1]
                columns = self._rebuild(found["function"], text[found.start() : at])
                choices += [[text[done : found.start()]], [f"({infix(column)})" for column in columns]]
                done = at
        limits.enforce(math.prod(map(len, choices)), limits.TERMS, text[:200], "columns")
        return ["".join(pieces) + text[done:] for pieces in combinations(*choices)]

    def _expression(self, text: str) -> Expression:
        if len(texts := self.expanded(text)) > 1:
            raise InputError(f"It has {len(texts)} columns, and the name does not say which this is.")
        return parse_expression(texts[0], self.headers)

    def _rebuild(self, function: str, text: str, level: str = "") -> list[Expression]:
        if self._read is None:
            raise InputError(f"{function}() {REBUILD_ADVICE}.")
        if (text, level) not in self._bases:
            subject, *arguments = split_call(text, text.index("("))[0]
            x = Variable(subject) if self.is_column(subject) else self._expression(subject)
            builder = Rebuilder(x, lambda: self._values(x))
            self._bases[text, level] = builder.apply(function, arguments, *[level] * (function == "cut"))
            if builder.used_rows and text not in self.rebuilt:
                self.rebuilt.append(text)
        return self._bases[text, level]

    def _basis_column(self, function: str, text: str, ending: str) -> Expression:
        if function == "cut":
            return self._rebuild(function, text, ending)[0]
        columns = self._rebuild(function, text)
        index = int(ending) - self._first_index.get(text, 1) if ending.isdecimal() else -1
        if not 0 <= index < len(columns):
            raise InputError(f"Rebuilt from these rows, {text} has {len(columns)} columns, and this is none.")
        return columns[index]

    def _values(self, x: Expression) -> Floats:
        assert self._read
        if not x.features:
            raise InputError("It is built from no column.")
        columns = {leaf.column: self._read(leaf.column, _kind_of(leaf)) for leaf in x.leaves()}
        with np.errstate(all="ignore"):
            values: Floats = x.compute(columns)
        return values if self._rows is None else values[self._rows]

    def _splits(self, text: str) -> list[tuple[str, str]]:
        splits = ((text[:end], text[end:]) for end in range(min(len(text) - 1, 300), 0, -1))
        return [(column, level) for column, level in splits if self.is_column(column)]

    def _held(self, text: str) -> list[tuple[str, str]]:
        return [pair for pair in self._splits(text) if level_spelling(pair[1], self._levels_of(pair[0]))]

    def _split_glued(self, text: str) -> tuple[str, str] | None:
        """R's `sitenorth` or pandas' `site_north`: a column's name with a level after it."""
        if len(held := self._held(text)) > 1:
            readings = " or ".join(f"level {level!r} of {column!r}" for column, level in held)
            raise InputError(f"It could be {readings}. Write the one that is meant as column[T.level].")
        for column, level in held or self._splits(text):
            levels = self._levels_of(column)
            is_text = any(isinstance(level_key(other), str) for other in levels)
            is_place = re.fullmatch(r"\d+(?:-\d+)?", level) and 1 < len(levels) <= 30
            if held or is_text or is_place or _POLYNOMIAL.fullmatch(level):
                return column, level
        return None


def _kind_of(leaf: Variable | Level) -> Kind:
    return "number" if isinstance(leaf, Variable) else "label"


def spellings(header: str) -> set[str]:
    """A header, and what PySR and R's read.csv make of it."""
    in_r = re.sub(r"[^\w.]", ".", header)
    return {fold(header), fold(header.replace(" ", "_")), fold(in_r if header[:1].isalpha() else f"X{in_r}")}


def _split_interaction(name: str) -> Iterator[str]:
    depth = start = 0
    for mark in re.finditer(rf"{_QUOTED}|\[T\..*?\](?=:|$)|[][():]", name):
        depth = max(0, depth + (mark[0] in ("(", "[")) - (mark[0] in (")", "]")))
        if mark[0] == ":" and depth == 0:
            yield name[start : mark.start()].strip()
            start = mark.end()
    yield name[start:].strip()


def _split_level(text: str) -> tuple[str, str | None]:
    """`C(g)[T.b]`, `g[b]` and `factor(g)b` as what makes the factor, and its level."""
    depth = 0
    for mark in re.finditer(rf"{_QUOTED}|[()\[]", text):
        if mark[0] == "[":
            if depth == 0 and text.endswith("]") and mark.start():
                return text[: mark.start()], text[mark.end() : -1].removeprefix("T.")
            continue
        depth += (mark[0] == "(") - (mark[0] == ")")
        rest = text[mark.end() :]
        if depth == 0 and rest and not (rest[0] == "[" and rest[-1] == "]"):
            return text[: mark.end()], rest
    return text, None
