"""A regression's coefficients, with the fit's own inference where it has any, and ours beside it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from reportgen.models.equation.expression import Call, Expression, Level, Variable
from reportgen.models.fitting import Fitting, Reported
from reportgen.models.levels import match_level
from reportgen.models.protocol import Design
from reportgen.sample import is_binary
from reportgen.stats.estimate import Estimate
from reportgen.stats.refit import Refits
from reportgen.table import Floats, Table
from reportgen.values import Interval, Link, spans_zero

INTERCEPT = "intercept"
_NARROWER = 0.95


@dataclass(frozen=True)
class Recoding:
    """A feature's only term, where that is it centred, scaled or cut in two, or a code for its two levels."""

    feature: str
    slope: float  # the term's change for one unit of the feature, or from the first level to the second
    levels: tuple[str, str] | None = None
    is_binary: bool = False
    threshold: float | None = None  # the slope is then from below it to above it
    starts_at_threshold: bool = False  # the value itself counts with those above


@dataclass(frozen=True)
class Coefficient:
    """On the link scale."""

    term: str
    estimate: float
    std_error: float | None
    interval: Interval
    p: float | None
    is_own: bool  # those three are the fit's own
    study_interval: Interval  # by the study's rules, which may allow for more than the fit did
    feature: str | None = None  # if the term is a bare feature, or one of its levels
    level: str | None = None
    stands_alone: bool = False  # no other term uses that feature, but for its other levels
    is_binary: bool = False  # a feature of 0s and 1s
    is_settled: bool = True  # its sign stands, however few the clusters behind the fit's own interval
    recodes: Recoding | None = None
    against: str | None = None  # of a gap between two levels, the lower

    def times(self, factor: float) -> "Coefficient":
        def scaled(ends: Interval) -> Interval:
            return ends and (min(factor * end for end in ends), max(factor * end for end in ends))

        return replace(
            self,
            estimate=factor * self.estimate,
            std_error=self.std_error and abs(factor) * self.std_error,
            interval=scaled(self.interval),
            study_interval=scaled(self.study_interval),
        )

    @property
    def is_narrower(self) -> bool:
        if not (self.is_own and self.interval and self.study_interval):
            return False
        return _is_narrower(self.interval, self.study_interval)


@dataclass(frozen=True)
class ModelCoefficients:
    predictor: str | None  # None for the study's own model
    link: Link
    family: str | None
    rows: tuple[Coefficient, ...]
    references: dict[str, str]
    ratio: str | None = None  # what the exponential of a coefficient is called, if it has a meaning
    # For each factor that stands alone, the widest gap between two levels that is clear, if any is.
    widest: tuple[Coefficient, ...] = ()


def coefficients_of(
    design: Design, table: Table, fitting: Fitting, refits: Refits
) -> tuple[Coefficient, ...]:
    reported = fitting.reported or (None,) * (len(design.terms) + 1)
    intercept = refits.estimate(design.intercept, lambda fit: fit.intercept)
    is_alone = refits.covariance_use == "alone"
    found = [_coefficient(INTERCEPT, intercept, reported[0], is_alone)] if fitting.has_intercept else []
    uses = Counter(feature for term in design.terms for feature in term.features)
    entangled = {
        f for term in design.terms if not isinstance(term.expression, Variable | Level) for f in term.features
    }
    for at, term in enumerate(design.terms):
        weight = refits.weight(float(design.weights[at]), at)
        row = _coefficient(term.name, weight, reported[at + 1], is_alone)
        if len(term.features) == 1:
            [feature] = term.features
            row = replace(row, is_settled=refits.is_settled(feature, weight))
            if (
                uses[feature] == 1
                and fitting.has_intercept
                and not isinstance(term.expression, Variable | Level)
            ):
                row = replace(
                    row,
                    recodes=_recoding(feature, design.values[:, at], table)
                    or _threshold(term.expression, table),
                )
        if isinstance(bare := term.expression, Variable | Level):
            row = replace(row, feature=bare.column, stands_alone=bare.column not in entangled)
            if isinstance(bare, Level):
                row = replace(row, level=bare.level)
            elif table[bare.column].levels is None:
                row = replace(row, is_binary=is_binary(design.values[:, at]))
        found.append(row)
    return tuple(found)


def reference_levels(design: Design, table: Table) -> dict[str, str]:
    """For each factor, the one level that has no term of its own."""
    named = defaultdict(set)
    for term in design.terms:
        if isinstance(level := term.expression, Level):
            named[level.column].add(match_level(level.level, table[level.column].levels or ()))
    references = {}
    for feature, codes in named.items():
        if (column := table[feature]).levels and len(others := set(np.unique(column.codes)) - codes) == 1:
            references[feature] = str(column.levels[others.pop()])
    return references


def _recoding(feature: str, values: Floats, table: Table) -> Recoding | None:
    own, levels = table[feature].values, table[feature].levels
    low, high = own.argmin(), own.argmax()
    if not own[low] < own[high]:
        return None
    along, rise = (own - own[low]) / (own[high] - own[low]), float(values[high] - values[low])
    if not rise or np.abs(values[low] + rise * along - values).max() > 1e-9 * abs(rise):
        return None
    if levels is None:
        return Recoding(feature, rise / float(own[high] - own[low]), is_binary=is_binary(own))
    names = str(levels[int(own[low])]), str(levels[int(own[high])])
    return Recoding(feature, rise, names) if np.isin(along, (0, 1)).all() else None


def _threshold(term: Expression, table: Table) -> Recoding | None:
    match term:
        case Call("<" | "<=" | ">" | ">=" as test, (left, right)):
            bare, cut = (left, right) if right.is_constant else (right, left)
            if isinstance(bare, Variable) and cut.is_constant and table[bare.column].levels is None:
                is_above = (">" in test) == (bare is left)
                return Recoding(
                    bare.column,
                    1.0 if is_above else -1.0,
                    threshold=cut.constant(),
                    starts_at_threshold=("=" in test) == is_above,
                )
    return None


def _is_narrower(own: tuple[float, float], ours: tuple[float, float]) -> bool:
    return bool(np.ptp(own) < _NARROWER * np.ptp(ours)) or spans_zero(ours) > spans_zero(own)


def _coefficient(name: str, weight: Estimate, own: Reported | None, is_alone: bool) -> Coefficient:
    """The text quotes the table's interval, such as a profile one, unless the study's rules widen it."""
    interval, error = weight.interval(), weight.error()
    if own:
        if own.interval and (is_alone or not interval or not _is_narrower(own.interval, interval)):
            interval = own.interval
        return Coefficient(name, weight.value, own.std_error, own.interval, own.p, True, interval)
    return Coefficient(
        name, weight.value, error.size if error else None, interval, weight.p(), False, interval
    )
