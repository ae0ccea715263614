"""The way back from a formula of one variable, such as `log2(y + 0.5)` or `(y^0.3 - 1) / 0.3`."""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from reportgen.errors import InputError
from reportgen.models.equation.expression import Call, Expression, Number, Product, Sum, Variable
from reportgen.table import Floats


class LinkFunction(NamedTuple):
    forward: Callable[[Floats], Floats]  # from the target's scale
    backward: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]  # of `backward`


def inverted(formula: Expression, logarithms: Mapping[str, LinkFunction]) -> LinkFunction:
    """Its steps undone one by one; an InputError if one of them cannot be."""
    with np.errstate(all="ignore"):
        return reduce(_around, _steps(formula, {**logarithms, **_FUNCTIONS}), _line(1, 0))


def _around(outer: LinkFunction, inner: LinkFunction) -> LinkFunction:
    return LinkFunction(
        lambda y: outer.forward(inner.forward(y)),
        lambda s: inner.backward(outer.backward(s)),
        lambda s: outer.slope(s) * inner.slope(outer.backward(s)),
    )


def _steps(formula: Expression, functions: Mapping[str, LinkFunction]) -> Iterator[LinkFunction]:
    """From the outside in."""
    varying = [child for child in formula.children if not child.is_constant]
    match formula:
        case Variable():
            return
        case Product(factors, divisors) if len(varying) == 2 and all(
            line := [_as_line(Product(side)) for side in (factors, divisors)]
        ):
            yield _ratio(*(number for each in line for number in each or ()))
            return
        case Call("^", (_, exponent)) if exponent.is_constant and exponent.constant():
            yield _power(exponent.constant())
        case Call(function, _) if function in functions:
            yield functions[function]
        case Sum(parts) if len(varying) == 1:
            yield _line(1, sum(part.constant() for part in parts if part.is_constant))
        case Product(factors, divisors) if len(varying) == 1:
            rest = (tuple(each for each in side if each.is_constant) for side in (factors, divisors))
            yield _line(Product(*rest).constant(), 0)
            if varying[0] in divisors:
                yield _ratio(0, 1, 1, 0)
        case _:
            raise InputError("It cannot be solved for the target.")
    yield from _steps(varying[0], functions)


def _as_line(formula: Expression) -> tuple[float, float] | None:
    """Its slope and intercept, if it is a straight line."""
    trial = np.array([0, 1, -2.7, 31.9])
    values = np.array([_at(formula, each) for each in trial])
    slope, start = values[1] - values[0], values[0]
    return (slope, start) if np.allclose(values, slope * trial + start, 1e-9, 0) else None


def _at(formula: Expression, value: float) -> float:
    return formula.substitute(lambda _: Number(value)).constant()


def _line(factor: float, shift: float) -> LinkFunction:
    return _ratio(factor, shift, 0, 1)


def _ratio(a: float, b: float, c: float, d: float) -> LinkFunction:
    """`(a*y + b) / (c*y + d)`."""
    if not 0 < abs(size := a * d - b * c) < np.inf:
        raise InputError("It does not vary with the target.")
    if not c:
        return LinkFunction(
            lambda y: (a * y + b) / d, lambda s: (d * s - b) / a, lambda s: np.full_like(s, d / a)
        )
    return LinkFunction(
        lambda y: (a * y + b) / (c * y + d),
        lambda s: (d * s - b) / (a - c * s),
        lambda s: size / (a - c * s) ** 2,
    )


def _power(exponent: float) -> LinkFunction:
    """Of values from 0 up. A sum below 0 goes back to the nearest end of that range."""
    root = 1 / exponent
    return LinkFunction(
        lambda y: np.where(y < 0, np.nan, y) ** exponent,
        lambda s: np.maximum(s, 0.0) ** root,
        lambda s: np.where(s <= 0, 0, root * np.abs(s) ** (root - 1)),
    )


_FUNCTIONS = {
    "neg": _line(-1, 0),
    "sqrt": _power(0.5),
    "cbrt": LinkFunction(np.cbrt, lambda s: s**3, lambda s: 3 * s**2),
    "asinh": LinkFunction(np.arcsinh, np.sinh, np.cosh),
    "atanh": LinkFunction(np.arctanh, np.tanh, lambda s: np.cosh(s) ** -2),
    "asin": LinkFunction(
        np.arcsin,
        lambda s: np.sin(np.clip(s, -np.pi / 2, np.pi / 2)),
        lambda s: np.cos(s) * (np.abs(s) < np.pi / 2),
    ),
}
