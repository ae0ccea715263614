"""The scales on which a model can add: a generalised model's link, or a transform of its response."""

from collections.abc import Callable
from functools import lru_cache
from importlib import import_module

import numpy as np

from reportgen.errors import InputError
from reportgen.models.equation.expression import Call, Expression, Number, Product, Variable
from reportgen.models.equation.parser import parse_expression
from reportgen.models.equation.printing import infix
from reportgen.models.inversion import LinkFunction, inverted
from reportgen.table import Floats
from reportgen.values import Link


def _logarithm(base: float) -> LinkFunction:
    unit = np.log(base)
    return LinkFunction(
        lambda y: np.log(y) / unit, lambda s: np.exp(unit * s), lambda s: unit * np.exp(unit * s)
    )


def _logistic(sums: Floats) -> Floats:
    return np.reciprocal(1 + np.exp(-sums))  # several times faster than SciPy's expit


def _scipy(name: str) -> Callable[[Floats], Floats]:
    return lambda values: getattr(import_module("scipy.special"), name)(values)  # slow to import


_NAMED: dict[Link, LinkFunction] = {
    "identity": LinkFunction(np.asarray, np.asarray, np.ones_like),
    "log": LinkFunction(np.log, np.exp, np.exp),
    "log1p": LinkFunction(np.log1p, np.expm1, np.exp),
    "log2": _logarithm(2),
    "log10": _logarithm(10),
    "logit": LinkFunction(lambda p: np.log(p / (1 - p)), _logistic, lambda s: _logistic(s) * _logistic(-s)),
    "probit": LinkFunction(
        _scipy("ndtri"), _scipy("ndtr"), lambda s: np.exp(-(s**2) / 2) / np.sqrt(2 * np.pi)
    ),
    "cloglog": LinkFunction(
        lambda p: np.log(-np.log1p(-p)), lambda s: -np.expm1(-np.exp(s)), lambda s: np.exp(s - np.exp(s))
    ),
    "loglog": LinkFunction(
        lambda p: -np.log(-np.log(p)), lambda s: np.exp(-np.exp(-s)), lambda s: np.exp(-s - np.exp(-s))
    ),
    "cauchit": LinkFunction(
        lambda p: np.tan(np.pi * (p - 0.5)),
        lambda s: 0.5 + np.arctan(s) / np.pi,
        lambda s: 1 / (np.pi * (1 + s**2)),
    ),
    "inverse_squared": LinkFunction(lambda y: 1 / y**2, lambda s: s**-0.5, lambda s: -0.5 * s**-1.5),
    "inverse": LinkFunction(np.reciprocal, np.reciprocal, lambda s: -1 / s**2),
    "sqrt": LinkFunction(np.sqrt, np.square, lambda s: 2 * s),
}
PROBABILITY_LINKS = ("logit", "probit", "cloglog", "loglog", "cauchit")


class _Scales(dict[Link, LinkFunction]):
    def __missing__(self, formula: Link) -> LinkFunction:
        return _solved(formula)


SCALES = _Scales(_NAMED)  # by name, or by a formula in y


@lru_cache(maxsize=64)
def _solved(formula: Link) -> LinkFunction:
    return inverted(parse_expression(formula), {n: _NAMED[n] for n in ("log", "log1p", "log2", "log10")})


def is_formula(scale: str) -> bool:
    """Whether it is a transform that has no name, such as `log2(y + 0.5)`."""
    return not scale.isidentifier()


def link_from(transform: Expression) -> Link:
    """The name of a transform of one column, or else its formula in y. An InputError if it has no inverse."""
    if len(transform.features) != 1:
        raise InputError("It must hold the target and no other column.")
    forward = _solved(formula := infix(transform.rename({transform.features[0]: "y"}))).forward
    trial = np.array([0, 0.2, 0.7])
    with np.errstate(all="ignore"):
        same = (
            n
            for n in _NAMED
            if n != "probit" and np.allclose(_NAMED[n].forward(trial), forward(trial), 1e-12, 0)
        )
        return next(same, formula)


def linked(link: Link, name: str) -> Expression:
    """The link of a variable, to be written out."""
    if is_formula(link):
        return parse_expression(link).rename({"y": name})
    if link == "inverse":
        return Product((Number(1),), (Variable(name),))
    return Variable(name) if link == "identity" else Call(link, (Variable(name),))


def falls(link: Link) -> bool:
    """Whether the target falls as the sum of the terms rises."""
    sizes = np.logspace(-9, 9, 181)
    with np.errstate(all="ignore"):
        return bool((SCALES[link].slope(SCALES[link].forward(np.r_[-sizes, sizes])) < 0).any())


def link_undone_by(backward: Callable[[Floats], Floats]) -> Link | None:
    """The scale whose way back this function is, found by trying it."""
    trial = np.array([0.2, 0.7, 1.9])
    given = np.ravel(backward(trial))
    return next(
        (n for n, scale in SCALES.items() if np.allclose(scale.backward(trial), given, 1e-9, 0)), None
    )
