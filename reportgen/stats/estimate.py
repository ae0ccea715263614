"""A statistic with its uncertainty, whichever method measured that."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np
import scipy

from reportgen.table import Floats
from reportgen.values import Interval, Numbers

_SLACK = 0.02  # how far the logit scale reaches past 0 and 1, which a share may touch


def critical_t(freedom: Floats | float) -> Floats:
    """How many standard errors a 95% interval reaches to each side. NaN stays NaN."""
    return np.asarray(scipy.special.stdtrit(np.minimum(freedom, 1e10), 0.975))


@cache
def critical_range(among: int, freedom: float) -> float:
    """The same for all pairs among this many means at once: Tukey's studentised range, over √2."""
    freedom, normal = min(freedom, 1e6), scipy.special.ndtr
    lowest, ranges = np.linspace(-8, 8, 161), np.linspace(0, 14, 561)
    others_inside = (normal(lowest + ranges[:, None]) - normal(lowest)) ** (among - 1)
    within = others_inside @ np.exp(-(lowest**2) / 2)
    spreads = np.sqrt(scipy.special.chdtri(freedom, (np.arange(500) + 0.5) / 500) / freedom)
    tried = np.geomspace(2, 200, 500)
    covered = np.interp(np.outer(tried, spreads), ranges, within / within[-1]).mean(axis=1)
    return float(np.interp(0.95, covered, tried)) / math.sqrt(2)


class StandardError(NamedTuple):
    size: float
    freedom: float  # the degrees of freedom of the t distribution that goes with it
    among: int = 2  # as for an `Estimate`

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        reach = critical_range(self.among, self.freedom) if self.among > 2 else critical_t(self.freedom)
        return float(reach) * self.size


class Resampling(Protocol):
    """A way to vary the fit or the rows, such as leaving out each cluster."""

    def error(self, replicates: Floats) -> StandardError:
        """From the statistic's value under each variation."""


Replicates = dict[Resampling, Floats]


@dataclass(frozen=True)
class Estimate:
    value: float
    replicates: Mapping[Resampling, Floats] = field(default_factory=dict)  # NaN where it is undefined
    refitted: float | None = None  # its value when refitted to all rows, if the weights were given
    also: Interval = None  # what a further test leaves open, which the interval covers too
    among: int = 2  # the means from which a difference's two were picked, which the interval allows for

    def map(self, change: Callable[[Floats], Floats]) -> "Estimate":
        """Under a function that only rises or only falls."""
        value, refitted, *also = change(
            np.array([self.value, self.refitted or 0.0, *(self.also or ())])
        ).tolist()
        return Estimate(
            value,
            {method: change(values) for method, values in self.replicates.items()},
            None if self.refitted is None else refitted,
            (min(also), max(also)) if also else None,
            self.among,
        )

    def __neg__(self) -> "Estimate":
        return self.map(np.negative)

    def __abs__(self) -> "Estimate":
        """Replicates keep their side of zero, so that a change of sign counts as variation."""
        return -self if self.value < 0 else self

    def __mul__(self, factor: float) -> "Estimate":
        return self.map(lambda values: factor * values)

    def __add__(self, other: "Estimate") -> "Estimate":
        paired = {m: own + other.replicates[m] for m, own in self.replicates.items() if m in other.replicates}
        refitted = None if self.refitted is None or other.refitted is None else self.refitted + other.refitted
        ends = [end + b.value for a, b in ((self, other), (other, self)) for end in a.also or ()]
        return Estimate(self.value + other.value, paired, refitted, (min(ends), max(ends)) if ends else None)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + -other

    def without_interval(self) -> "Estimate":
        return Estimate(self.value)

    def error(self) -> StandardError | None:
        """That of the method with the widest interval. None if any method cannot measure it."""
        if not all(len(values) > 1 and np.isfinite(values).all() for values in self.replicates.values()):
            return None
        errors = (
            method.error(values)._replace(among=self.among) for method, values in self.replicates.items()
        )
        return max(errors, key=lambda error: error.margin, default=None)

    def interval(self, lowest: float = -math.inf, highest: float = math.inf) -> Interval:
        if (error := self.error()) is None:
            return None
        low, high = self._ends(margin := error.margin, with_refit=self._strays(margin))
        return max(lowest, low), min(highest, high)

    def p(self) -> float | None:
        """Two-sided, against 0."""
        if (error := self.error()) is None or not error.size:
            return None
        centres = self._centres(with_refit=self._strays(error.margin))
        nearest = 0.0 if min(centres) < 0 < max(centres) else min(map(abs, centres))
        return 2 * float(scipy.special.stdtr(min(error.freedom, 1e10), -nearest / error.size))

    def _strays(self, margin: float) -> bool:
        """Replicates vary around the refit. Given weights far from it are not vouched for by the data."""
        return self.refitted is not None and abs(self.refitted - self.value) > margin

    def _centres(self, *, with_refit: bool) -> list[float]:
        return [self.value, self.refitted] if with_refit and self.refitted is not None else [self.value]

    def _ends(self, margin: float, *, with_refit: bool) -> tuple[float, float]:
        ends = [centre + side * margin for centre in self._centres(with_refit=with_refit) for side in (-1, 1)]
        ends += self.also or ()
        return min(ends), max(ends)

    def proportion_interval(self, highest: float = math.inf) -> Interval:
        """For a ratio of variances: the plain interval, joined with that on a logit scale.

        Such a ratio is skewed, and with few folds the plain interval alone covered as little as 80%.
        """
        plain = self.interval(highest=highest)
        if plain is None or not -_SLACK / 2 <= self.value <= 1 + _SLACK / 2:
            return plain
        ends = np.array(Estimate(self.value, self.replicates).map(_logit).interval())
        low, high = (1 + 2 * _SLACK) / (1 + np.exp(-ends)) - _SLACK
        return min(plain[0], float(low)), min(highest, max(plain[1], float(high)))


def band(
    points: Sequence[Estimate], lowest: float = -math.inf, highest: float = math.inf
) -> tuple[Numbers, Numbers] | None:
    """The low and the high ends along a curve; None unless every point has an interval.

    It covers the refit at all points or at none, since a choice point by point would draw a step.
    """
    margins = [error.margin for point in points if (error := point.error())]
    if len(margins) < len(points):
        return None
    with_refit = any(map(Estimate._strays, points, margins))
    ends = [point._ends(margin, with_refit=with_refit) for point, margin in zip(points, margins, strict=True)]
    return tuple(float(max(lowest, low)) for low, _ in ends), tuple(float(min(highest, h)) for _, h in ends)


@dataclass(frozen=True)
class Lead:
    """How far the first of a ranking is ahead of the second."""

    difference: float
    interval: Interval


def leads(ranking: str, estimates: Iterable[Estimate]) -> dict[str, Lead]:
    """The ranking's entry of `Results.leads`, if it has two places."""
    match sorted(estimates, key=lambda estimate: -estimate.value):
        case first, second, *_:
            return {ranking: Lead(first.value - second.value, (first - second).interval())}
    return {}


def _logit(values: Floats) -> Floats:
    values = np.clip(values, -_SLACK / 2, 1 + _SLACK / 2)
    return np.log((values + _SLACK) / (1 + _SLACK - values))
