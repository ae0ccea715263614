"""Responses that hold a constant, as `log2(y + c)` and Box-Cox do, solved for from a table's estimates."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np

from reportgen.errors import InputError
from reportgen.inputs.equations.proof.evidence import CodedTerms, Evidence
from reportgen.inputs.equations.proof.readings import Reading
from reportgen.inputs.equations.proof.refits import TableRefitter
from reportgen.inputs.equations.proof.screening import SAMPLE, Screen
from reportgen.models.equation.parser import parse_expression
from reportgen.models.links import link_from
from reportgen.table import Floats

_SHIFTS, _POWERS = np.logspace(-9, 12, 22), np.linspace(-2.95, 3.05, 31)
_FORMS: dict[str, tuple[Callable[[Floats, float], Floats], Floats]] = {
    "log(y + {0})": (lambda y, c: np.log(y + c), _SHIFTS),
    "log2(y + {0})": (lambda y, c: np.log2(y + c), _SHIFTS),
    "log10(y + {0})": (lambda y, c: np.log10(y + c), _SHIFTS),
    "y^({0})": (np.power, _POWERS),
    "(y^({0}) - 1) / ({0})": (lambda y, c: (y**c - 1) / c, _POWERS),
}
_MOST_TRIED = 3
_ASTRAY = 0.3  # from a slope of 1, of the response on the table's sums


def solved_responses(
    plain: Reading, evidence: Evidence, design: CodedTerms, refitter: TableRefitter
) -> Iterator[Reading]:
    """Readings that are worth a refit. Least squares leaves no mean residual, which settles a constant."""
    sums, weights = Screen(evidence, design).sums(plain, slice(None)), evidence.weights(plain.weights)
    if not (evidence.table.intercept and np.isfinite(sums).all() and np.ptp(sums) and weights.any()):
        return
    printed = evidence.table.coefficients(is_ratio=False)
    centre = np.r_[1, np.average(design.values, axis=0, weights=weights)]

    def reading(form: str, constant: object) -> Reading:
        return replace(plain, link=link_from(parse_expression(form.format(constant).replace("+ -", "- "))))

    def refitted_gap(constant: float, form: str) -> float:
        with suppress(InputError):
            trial = reading(form, constant)
            if np.isfinite(trial.response(evidence.target)).all() and (fit := refitter.refit(trial, design)):
                return float(centre @ (fit.coefficients - printed))
        return np.nan

    def plain_gap(constant: float, form: str) -> float:
        with np.errstate(all="ignore"):
            return float(np.average(_FORMS[form][0](evidence.target, constant) - sums, weights=weights))

    found, target, few, counts = [], evidence.target[SAMPLE], sums[SAMPLE], weights[SAMPLE] + 1e-100
    pull = counts * (few - (level := np.average(few, weights=counts)))
    for form, (transform, grid) in _FORMS.items():
        # A shift of either sign is counted from the one at which the least value has no log.
        origin = -float(evidence.target.min()) if grid is _SHIFTS else 0.0
        with np.errstate(all="ignore"):
            for root in _roots(transform, origin + grid, target, counts, level):
                astray = abs(pull @ transform(target, root) / (pull @ few) - 1)
                found += [(astray, form, root, origin)] * bool(astray < _ASTRAY)
    for _, form, root, origin in sorted(found)[:_MOST_TRIED]:
        # A mixed model weighs its rows otherwise, so only refits give its constant.
        constant = _secant(refitted_gap if evidence.table.variances else plain_gap, root, origin, form)
        if np.isfinite(constant):
            texts = [f"{constant:.{digits}g}" for digits in (1, 2, 3, 8)]  # the simplest first
            texts.insert(2, str(Fraction(constant).limit_denominator(100) or texts[0]))
            trials = (reading(form, text) for text in dict.fromkeys(texts))
            yield from (trial for trial in trials if np.isfinite(trial.response(evidence.target)).all())


def _roots(
    transform: Callable[[Floats, float], Floats], grid: Floats, target: Floats, weights: Floats, level: float
) -> Iterator[float]:
    """Roughly, the constants under which the transformed target has this mean."""

    def gap(constant: float) -> float:
        return float(np.average(transform(target, constant), weights=weights) - level)

    gaps = np.array([gap(constant) for constant in grid])
    for at in np.flatnonzero((gaps[:-1] * gaps[1:] <= 0) & np.isfinite(gaps[:-1] + gaps[1:])):
        low, high = grid[at : at + 2]
        for _ in range(16):
            middle = (low + high) / 2
            low, high = (middle, high) if gap(middle) * gaps[at] > 0 else (low, middle)
        yield float(low)


def _secant(gap: Callable[[float, str], float], start: float, origin: float, form: str) -> float:
    """A root near `start`, on its side of `origin`. Steps are taken in the log of the distance from there."""

    def at(step: float) -> float:
        return origin + (start - origin) * float(np.exp(step))

    before, now, last = 0.0, 0.01, gap(start, form)
    for _ in range(6):
        if not abs((value := gap(at(now), form)) - last) > 1e-13:
            break
        before, now, last = now, now - float(np.clip(value * (now - before) / (value - last), -2, 2)), value
    return at(now)
