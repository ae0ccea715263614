"""Which numbers inside a written equation's terms were fitted, and which belong to its form."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from reportgen.models.equation.expression import Call, Expression, Number, Product, Sum
from reportgen.models.equation.functions import COMPARISONS

_STEPS = frozenset({*COMPARISONS, "&", "|", "sign", "heaviside", "floor", "ceil", "round", "mod"})
_FAMILIAR = (0.5, 273.15, 365, 365.25)


def fitted_constants(expressions: Iterable[Expression]) -> tuple[float, ...]:
    """The distinct numbers in them that are neither round nor part of a step, in order of first use."""
    return tuple(dict.fromkeys(n for each in expressions for n in numbers_in(each) if not _is_round(n)))


def numbers_in(expression: Expression) -> list[float]:
    """Those that `with_numbers` can change."""
    found: list[float] = []

    def note(number: float) -> float:
        found.append(number)
        return number

    with_numbers(expression, note)
    return found


def with_numbers(expression: Expression, change: Callable[[float], float]) -> Expression:
    """With each number put through `change`, but for pi and E, and those in a condition, step or basis."""

    def each(parts: tuple[Expression, ...]) -> tuple[Expression, ...]:
        return tuple(with_numbers(part, change) for part in parts)

    match expression:
        case Number(value, None):
            return Number(change(value))
        case Sum(parts):
            return Sum(each(parts))
        case Product(factors, divisors):
            return Product(each(factors), each(divisors))
        case Call("where", arguments):
            return replace(expression, arguments=(arguments[0], *each(arguments[1:])))
        case Call(function, arguments) if function not in _STEPS:
            return Call(function, each(arguments))
    return expression


def _is_round(number: float) -> bool:
    """Such as 2, 24, 3600, 0.001 or 0.5."""
    size = abs(number)
    digits = f"{size:.14e}".partition("e")[0].replace(".", "").rstrip("0")
    return (size % 1 == 0 and len(digits) <= 2) or digits == "1" or size in _FAMILIAR
