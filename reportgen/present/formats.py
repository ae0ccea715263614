"""Numbers as a reader sees them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reportgen.values import Interval

UNDEFINED = "undefined"
SUPERSCRIPTS = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
TIMES_TEN = "\u00a0×\u00a010"
_RAISED = str.maketrans("-0123456789", SUPERSCRIPTS)
_PLAIN_POWERS = range(-4, 9)

Format = Callable[[float | None], str]


def fixed(value: float | None, decimals: int = 3) -> str:
    if value is None:
        return UNDEFINED
    if abs(value) >= 1e12:
        return significant(value, 3)
    return f"{value:z,.{decimals}f}".replace("-", "−")


def correlation(value: float | None) -> str:
    return fixed(value, 2)


def p_value(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else fixed(p)


def percent(value: float | None, decimals: int = 0) -> str:
    """Rounding never makes a part look like none or all."""
    if value is None:
        return UNDEFINED
    while decimals < 2 and any(1e-9 < abs(value - end) * 100 < 0.5 / 10**decimals for end in (0, 1)):
        decimals += 1
    return fixed(100 * value, decimals) + "%"


def percent_decimals(interval: Interval) -> int:
    """The fewest, up to four, at which the ends of a share's interval read differently; else none."""
    return next((n for n in range(5) if len({fixed(100 * end, n) for end in interval or ()}) > 1), 0)


def significant(value: float | None, digits: int = 4) -> str:
    if value is None:
        return UNDEFINED
    mantissa, power = f"{value:.{digits - 1}e}".split("e")
    if int(power) not in _PLAIN_POWERS:
        return _without_zeros(mantissa.replace("-", "−")) + _times_ten_to(int(power))
    return _without_zeros(fixed(value, max(0, digits - 1 - int(power))))


def unzeroed(value: float, write: Format) -> str:
    """A value of the data, with digits of its own where the format would round it to zero."""
    return significant(value, 2) if value and _is_zero(write(value)) else write(value)


def gap(value: float, write: Format) -> str:
    """The same for a difference or an end of its interval, unless it is only the error of arithmetic."""
    text = write(value)
    return significant(value, 1) if _is_zero(text) and not _is_zero(write(1e4 * value)) else text


def _is_zero(text: str) -> bool:
    return not text.split()[0].strip("0.%")


def signed(text: str) -> str:
    return text if _is_zero(text) or not text[0].isdigit() else f"+{text}"


def bounds(interval: Interval, write: Format) -> str:
    """With more digits where the ends differ and would read the same."""
    if not interval:
        return ""
    low, high = map(write, interval)
    is_blurred = low == high and not math.isclose(*interval, abs_tol=1e-12)
    if is_blurred and "%" in low:
        return " to ".join(percent(end, percent_decimals(interval)) for end in interval)
    return span(interval) if is_blurred else f"{low} to {high}"


def span(ends: tuple[float, float], *, dates: bool = False, years: bool = False) -> str:
    """Such as "2021 to 2026", with enough digits to show how far apart the ends are."""
    low, high = ends
    if dates:
        return " to ".join(date(end, with_time=high - low < 3) for end in ends)
    closeness = max(abs(low), abs(high)) / (high - low) if high > low else 1
    digits = min(15, 3 + max(0, math.floor(math.log10(closeness))))
    return " to ".join(plain(end, digits, year=years) for end in ends)


def could_be_years(least: float | None, greatest: float | None) -> bool:
    return 1500 <= (least or 0) <= (greatest or 0) <= 2200


def plain(value: float, digits: int = 4, *, year: bool = False) -> str:
    """A value of a feature. A year takes no comma."""
    return significant(value, digits).replace(",", "" if year else ",")


def date(days: float, *, with_time: bool = False) -> str:
    """From days since 1970-01-01."""
    moment = np.datetime64(round(days * 1440), "m")
    return str(moment).replace("T", " ") if with_time else str(moment.astype("datetime64[D]"))


@dataclass(frozen=True)
class Units:
    """Writes amounts of one quantity alike, to about a hundredth of its typical size."""

    typical: float

    def __call__(self, value: float | None) -> str:
        power = math.floor(math.log10(self.typical) + 1e-9) if self.typical > 0 else 0
        if value is None or power in _PLAIN_POWERS:
            return fixed(value, max(0, 2 - power))
        return fixed(value / 10.0**power, 2) + _times_ten_to(power)

    def observed(self, value: float) -> str:
        """A value as the table has it: a whole number, such as a count, gets no decimals."""
        return fixed(value, 0) if value.is_integer() and abs(value) < 1e9 else unzeroed(value, self)


def _times_ten_to(power: int) -> str:
    return f"{TIMES_TEN}{str(power).translate(_RAISED)}"


def _without_zeros(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text
