"""Equations as text: typed infix, SymPy's and PySR's output, and the printed form of equation JSON."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from reportgen import limits
from reportgen.errors import InputError
from reportgen.inputs.equations.keys import split_transform
from reportgen.models.equation.constants import fitted_constants
from reportgen.models.equation.model import EquationModel
from reportgen.models.equation.parser import Parser, parse_expression
from reportgen.models.equation.terms import Term, split_terms
from reportgen.models.equation.tokens import NAME, NUMBER, tokenize
from reportgen.models.equation.vocabulary import BUILDERS, plain_name
from reportgen.models.fitting import Fitting
from reportgen.models.links import PROBABILITY_LINKS, link_from
from reportgen.values import Link

_LEFT_SIDE = re.compile(r"(?:\s|#[^\n]*+)*+(?P<target>(?:`[^`]*`|[^=<>!`\"'#\n])++)=(?!=)")
_SYMPY_EQUALITY = re.compile(rf"\s*Eq\((?P<target>{NAME}), (?P<right>.*)\)\s*", re.DOTALL)
_PRINTED_LINE = re.compile(rf"\s*[-+] ?{NUMBER} \* (?P<term>[^#]+)(?:#.*)?")
_SHIFTED = re.compile(r" - |^-|-[\d.]+$|^[\d.]+ ?\w$")  # y - a, -y, y-5 and 2y, but not F1-score


def parse_equation(text: str, columns: Collection[str] = ()) -> EquationModel:
    text = re.sub(r"\r\n?", "\n", text)
    limits.enforce(len(text), limits.EXPRESSION_CHARACTERS, "The equation", "characters")
    if equality := _SYMPY_EQUALITY.fullmatch(text):
        text = "{target} = {right}".format_map(equality.groupdict())
    left = _LEFT_SIDE.match(text)
    parser = Parser(text, columns, start=left.end() if left else 0)
    equation = EquationModel.from_expression(parser.parse())
    link = _link_of(left["target"].strip(), columns) if left else "identity"
    return replace(
        equation,
        terms=_as_printed(equation.terms, text, columns),
        link=link,
        fitting=Fitting(
            transforms_response=link not in ("identity", *PROBABILITY_LINKS),
            constants=fitted_constants(term.expression for term in equation.terms),
        ),
        constants=tuple(dict.fromkeys(parser.constants)),
    )


def _link_of(target: str, columns: Collection[str]) -> Link:
    """What the left side does to the target. Ignoring that would give predictions on another scale."""
    if target in columns:
        return "identity"
    link, inner = split_transform(target)
    function = re.fullmatch(r"([\w.]+)\s*\(.*\)", inner)
    is_unknown = bool(function and plain_name(function[1]) in BUILDERS)
    if link == "identity":
        inner = re.sub(r"\(.*\)$", "", inner)  # a unit, or the arguments of f(x)
    is_computed = any(token.kind in ("+", "*", "/", "^", "²", "(") for token in tokenize(inner))
    if is_unknown or ((is_computed or _SHIFTED.search(inner)) and inner not in columns):
        with suppress(InputError):
            formula = parse_expression(target, columns)
            if set(formula.features) <= {*columns, "y"}:
                return link_from(formula)
        raise InputError(
            f"The left side of the equation is {target[:80]!r}, but it can only be the target y, or a "
            "formula of it that can be turned back, such as log(y), log2(y + 0.5) or logit(y). "
            "Solve the equation for the target, or put a name that holds signs between backticks."
        )
    return link


def _as_printed(terms: tuple[Term, ...], text: str, columns: Collection[str]) -> tuple[Term, ...]:
    """Terms printed one to a line, as `+0.5 * [a] / [b]`, keep the names that they have there."""
    names = {}
    for line in filter(None, map(_PRINTED_LINE.fullmatch, text.split("\n"))):
        try:
            intercept, weights = split_terms(parse_expression(line["term"], columns))
        except InputError:  # a term that runs over several lines
            continue
        if intercept == 0 and list(weights.values()) == [1]:
            names[next(iter(weights))] = line["term"].strip()
    return tuple(replace(term, name=names.get(term.expression, term.name)) for term in terms)
