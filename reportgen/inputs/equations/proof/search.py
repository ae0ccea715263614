"""The bounded search for the readings that give a table's estimates back."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress, islice

import numpy as np

from reportgen.inputs.equations.proof.evidence import CodedTerms, Evidence
from reportgen.inputs.equations.proof.precision import own_covariance, standard_errors
from reportgen.inputs.equations.proof.random_effects import read_variances
from reportgen.inputs.equations.proof.readings import Reading, Stated, possible_readings
from reportgen.inputs.equations.proof.recoding import Recoder
from reportgen.inputs.equations.proof.refits import Covariance, Refit, TableRefitter
from reportgen.inputs.equations.proof.responses import solved_responses
from reportgen.inputs.equations.proof.screening import Screen
from reportgen.inputs.equations.table_terms import Schemes

Orders = Mapping[str, tuple[str, ...]]
_WORK, _MOST_WORK = 1e8, 2e11  # rows x (terms² + 200): of the refits in one round, and of a single one
SAME_DISTANCE = 1e-3
_SOLVED = 1e-5  # standard errors, for a reading with a constant that was solved for
_MOST_ALPHAS = 10  # columns of weights under which a negative binomial's alpha is estimated
_FAR = 6.0  # standard errors
_NEAR = 0.35  # standard errors: about as far as Laplace's approximation lies from quadrature
_USUAL = (("binomial", "logit"), ("poisson", "log"), ("negative_binomial", "log"))
_TOO_COARSE = 2e-3  # the chance that a wrong reading gives the printed digits
_COINCIDENCE = 0.02  # the greatest chance that one of the columns tried matched by accident


@dataclass(frozen=True, eq=False)
class Match:
    refit: Refit
    distance: float  # beyond the rounding, in standard errors
    covariance: Covariance | None  # None: it does not give the table's standard errors back
    is_exact: bool = True

    @property
    def reading(self) -> Reading:
        return self.refit.reading

    @property
    def rank(self) -> tuple[bool, float, bool]:
        """An alpha that was solved for could imitate another family, so it comes last."""
        return not self.covariance, max(self.distance, SAME_DISTANCE), self.reading.alpha is not None


class Search:
    """Simpler readings come first: a column is tried as offset or weights only if none holds without."""

    def __init__(self, evidence: Evidence, orders: Orders) -> None:
        self.evidence, self._table = evidence, evidence.table
        self.variances = read_variances(self._table.variances, evidence)
        self._refitter = TableRefitter(evidence, self.variances)
        self._work = len(evidence.rows) * (len(self._table.terms) ** 2 + 200)
        self._most_refits = int(np.clip(_WORK / self._work, 4, 16 if self.variances else 120))
        self.codings = [_in_order(schemes, orders) for schemes in evidence.terms.codings(evidence.levels)]
        self.design = evidence.design(self.codings[0])
        self.screen = Screen(evidence, self.design)
        self._recoder = Recoder(evidence, self.design, self.codings[: max(4, self._most_refits // 2)])
        self._distances: dict[Reading, float] = {}
        self._near: list[Match] = []
        self._plain = Reading()

    def readings(self, stated: Stated) -> list[Reading]:
        readings = possible_readings(self._table, self.evidence.target, stated)
        if self.variances is None:
            return readings
        if self.variances.is_linear:
            return [reading for reading in readings if reading.is_linear]
        counts = [
            reading for reading in readings if reading.family == "negative_binomial" and reading.link == "log"
        ]
        readings = [reading for reading in readings if reading.family in ("binomial", "poisson")]
        return readings + [replace(reading, alpha=alpha) for reading in counts for alpha in (0.1, 0.5, 2.0)]

    def run(self, stated: Stated) -> list[Match]:
        """The matches of the first round that has any, the best first."""
        if self._work > _MOST_WORK or not (readings := self.readings(stated)):
            return []
        self._near, self._plain = [], readings[0]
        if (plain := list(self._round(readings[:1], [stated.weights], stated))) and plain[0].covariance:
            return plain
        for candidates, weights in self._rounds(readings, stated):
            if matches := plain + list(self._round(candidates, weights, stated)):
                return sorted(matches, key=lambda match: match.rank)
        if solved := next(self._with_constants(stated), None):
            return [solved]
        return sorted(self._near, key=lambda match: match.distance)[:1]

    def _with_constants(self, stated: Stated) -> Iterator[Match]:
        """A constant that was solved for can make up for much, so such a reading must come very close."""
        plain = Reading(transforms_response=True, offset=stated.offset, weights=stated.weights)
        is_linear = not self._table.is_ratio and (not self.variances or self.variances.is_linear)
        if stated.link or stated.family not in (None, "gaussian") or not is_linear:
            return
        for reading in solved_responses(plain, self.evidence, self.design, self._refitter):
            is_flat = self.variances or self.screen.is_flat(reading, [reading.weights])[0]
            match = self._match(reading, self.design) if is_flat else None
            if match and match.distance <= _SOLVED and self._has_digits(match, _TOO_COARSE**2):
                yield match

    def _rounds(
        self, readings: list[Reading], stated: Stated
    ) -> Iterator[tuple[list[Reading], list[str | None]]]:
        yield readings[1:], [stated.weights]
        shifted = (
            [] if stated.settles_offset else [new for r in readings for new in self.screen.with_offsets(r)]
        )
        yield shifted, [stated.weights]
        if stated.weights is None and (weights := self._possible_weights()):
            yield readings, weights
            yield shifted, weights

    def _possible_weights(self) -> list[str | None]:
        """Numbers of trials come first."""
        numbers = {name: np.nan_to_num(values) for name, values in self.evidence.numbers.items()}
        names = [name for name, values in numbers.items() if values.min() >= 0 and np.ptp(values) > 0]
        return [*sorted(names, key=lambda name: not self._counts_trials(name))]

    def _counts_trials(self, name: str | None) -> bool:
        target = self.evidence.target
        successes = self.evidence.weights(name) * target
        return bool((target % 1).any() and np.allclose(successes, successes.round(), rtol=0, atol=1e-6))

    def _round(self, readings: list[Reading], weights: list[str | None], stated: Stated) -> Iterator[Match]:
        if len(readings) * len(weights) > self._most_refits:
            readings = sorted(readings, key=self.screen.error)
        found = False
        for is_screened in (True, False):
            candidates = (
                self._screened(readings, weights) if is_screened else self._unscreened(readings, weights)
            )
            for reading in () if found else islice(candidates, self._most_refits):
                match = self._match(reading, self.design) if is_screened else self._match_any_coding(reading)
                if match and self._has_digits(match) and self._needs_its_columns(match, stated, len(weights)):
                    found = True
                    yield match

    def _screened(self, readings: list[Reading], weights: list[str | None]) -> Iterator[Reading]:
        """A mixed model has another likelihood, so it cannot be screened."""
        tries = 4 * self._most_refits
        for reading in () if self.variances else readings:
            if not (names := list(compress(weights, self.screen.is_plausible(reading, weights)))):
                continue
            if (tries := tries - 1) < 0:
                return
            if reading.family == "negative_binomial":
                for name in names[:_MOST_ALPHAS]:
                    yield from self.screen.with_alphas(replace(reading, weights=name))
            else:
                flat = compress(names, self.screen.is_flat(reading, names))
                yield from (replace(reading, weights=name) for name in flat)

    def _unscreened(self, readings: list[Reading], weights: list[str | None]) -> Iterator[Reading]:
        """Weights move estimates by a few standard errors, so they cannot save a reading that is far off."""
        if self.variances or self._recoder.is_open:
            near = (reading for reading in readings if self._distances.get(reading, 0) < _FAR)
            yield from (replace(reading, weights=name) for reading in near for name in weights)

    def _match_any_coding(self, reading: Reading) -> Match | None:
        refit = self._refitter.refit(reading, self.design)
        self._distances[reading] = self._recoder.distance(refit) if refit else math.inf
        if refit is None:
            return None
        others = (
            self._match(reading, self.evidence.design(own)) for own in self._recoder.likely_codings(refit)
        )
        return self._compare(refit) or next(filter(None, others), None)

    def _match(self, reading: Reading, design: CodedTerms) -> Match | None:
        refit = self._refitter.refit(reading, design)
        return self._compare(refit) if refit else None

    def _compare(self, refit: Refit) -> Match | None:
        reading, errors = refit.reading, refit.covariance.errors
        printed = self._table.coefficients(is_ratio=reading.is_ratio)
        if refit.variances:
            errors = np.fmin(errors, standard_errors(self._table, is_ratio=reading.is_ratio, near=errors))
        sizes = np.r_[1, np.abs(refit.design.values[:1000]).max(axis=0, initial=0)]
        with np.errstate(all="ignore"):
            noise = 1e-9 * np.max(np.abs(printed) * sizes) / np.where(sizes > 0, sizes, np.inf)
            gaps = (
                np.abs(refit.coefficients - printed) - self._table.rounding(is_ratio=reading.is_ratio) - noise
            )
            distance = float(np.max(np.where(gaps <= 0, 0, gaps / errors)))
        if distance <= self._allowance(refit):
            return Match(refit, distance, own_covariance(refit, self.evidence))
        is_approximate = refit.variances and not reading.is_linear
        if (
            is_approximate
            and distance <= _NEAR
            and (not reading.weights or self._counts_trials(reading.weights))
        ):
            self._near.append(Match(refit, distance, None, is_exact=False))
        return None

    def _allowance(self, refit: Refit) -> float:
        """In standard errors: how far short of the optimum the usual libraries stop."""
        if refit.variances or (refit.reading.family == "negative_binomial" and refit.reading.alpha is None):
            return 0.02
        return 1e-4 if refit.reading.is_linear else 5e-3

    def _has_digits(self, match: Match, chance: float = _TOO_COARSE) -> bool:
        """A few estimates of one digit would suit many readings, and so prove none but the plain one."""
        reading, refit = match.reading, match.refit
        if reading == self._plain and not (refit.design.schemes or self.evidence.terms.formula.rebuilt):
            return True
        with np.errstate(all="ignore"):
            sizes = np.fmax(np.abs(refit.coefficients), refit.covariance.errors)
            return bool(
                np.prod(np.fmin(1, 2 * self._table.rounding(is_ratio=reading.is_ratio) / sizes)) < chance
            )

    def _needs_its_columns(self, match: Match, stated: Stated, columns: int) -> bool:
        """Among many columns, one may move a coarsely printed table's estimates the right way by accident."""
        reading, refit = match.reading, match.refit
        weights = reading.weights if self._counts_trials(reading.weights) else stated.weights
        if (simpler := replace(reading, offset=stated.offset, weights=weights)) == reading:
            return True
        if (without := self._refitter.refit(simpler, refit.design)) is None:
            return True
        printed = self._table.coefficients(is_ratio=reading.is_ratio)
        misses = np.fmax(
            np.abs(refit.coefficients - printed), self._table.rounding(is_ratio=reading.is_ratio)
        )
        with np.errstate(all="ignore"):
            chance = np.prod(np.fmin(1, misses / np.abs(without.coefficients - printed)))
        has_errors = match.covariance is not None and own_covariance(without, self.evidence) is None
        is_usual = reading.is_linear or (reading.family, reading.link) in _USUAL
        tries = columns * (1 if reading.offset == stated.offset else 6) * (1 if is_usual else 20)
        return bool(chance * (0.1 if has_errors else 1) * tries <= _COINCIDENCE)


def _in_order(schemes: Schemes, orders: Orders) -> Schemes:
    """With the orders that the study states."""
    return {
        name: replace(scheme, levels=orders[name], is_order_known=True)
        if name in orders and not scheme.is_order_known
        else scheme
        for name, scheme in schemes.items()
    }
