"""A mixed model's variances, as broom.mixed and statsmodels list them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from reportgen.errors import InputError
from reportgen.inputs.equations.binding import resolve
from reportgen.inputs.equations.coefficients import Row
from reportgen.inputs.equations.proof.evidence import Evidence
from reportgen.inputs.equations.table_terms import Schemes
from reportgen.models.equation.mixed import RandomEffects
from reportgen.models.fitting import VarianceComponent, variance_components
from reportgen.table import Floats

INTERCEPT = "(Intercept)"
_MOST_GUESSES = 12  # at the column behind statsmodels' "Group"


@dataclass(frozen=True, eq=False)
class Grouping:
    columns: tuple[str, ...]  # several where one is nested in another; none if the table does not say
    terms: tuple[str, ...]
    covariance: Floats


@dataclass(frozen=True)
class Variances:
    groupings: tuple[Grouping, ...]
    residual: float | None  # None for a generalised model, and where statsmodels does not give it
    is_from_statsmodels: bool = False  # whose `params` holds them over the residual variance

    @property
    def is_linear(self) -> bool:
        return self.residual is not None or self.is_from_statsmodels

    @property
    def clusters(self) -> tuple[str, ...]:
        """A column that only numbers the groups within another is no cluster."""
        return tuple(dict.fromkeys(group.columns[0] for group in self.groupings if len(group.columns) == 1))

    def scaled(self, factor: float, residual: float) -> "Variances":
        groupings = tuple(replace(group, covariance=group.covariance * factor) for group in self.groupings)
        return Variances(groupings, residual)

    def components(self, evidence: Evidence) -> tuple[VarianceComponent, ...]:
        if self.is_from_statsmodels:
            return ()
        components: list[VarianceComponent] = []
        for group in self.groupings:
            terms = [
                None if name == INTERCEPT else evidence.terms.formula.spelled(name) for name in group.terms
            ]
            components += variance_components(":".join(group.columns), terms, group.covariance)
        residual = [] if self.residual is None else [VarianceComponent(None, None, self.residual)]
        return (*components, *residual) if all(group.columns for group in self.groupings) else ()

    def per_row(self, evidence: Evidence, schemes: Schemes, weights: str | None) -> float | None:
        """The mean variance that the random effects add. None if a slope's term cannot be rebuilt."""
        total, counts = 0.0, evidence.weights(weights)
        for group in self.groupings:
            try:
                columns = np.column_stack([_values(term, evidence) for term in group.terms])
            except InputError:
                return None
            slopes = (evidence.terms.formula.term(name) for name in group.terms if name != INTERCEPT)
            if any(name in schemes for slope in slopes for name in slope.features):  # contrasts, not dummies
                return None
            # An exact sum, so that the order of the rows changes no digit.
            total += math.fsum(counts * np.sum(columns @ group.covariance * columns, axis=1))
        return total / math.fsum(counts) if counts.any() else None

    def guesses(self, evidence: Evidence) -> Iterator["Variances"]:
        """Itself or, where its one grouping is not named, one for each column that could be it."""
        if all(group.columns for group in self.groupings):
            yield self
        elif len(self.groupings) == 1:
            for name in evidence.possible_groups[:_MOST_GUESSES]:
                yield replace(self, groupings=(replace(self.groupings[0], columns=(name,)),))

    def effects(self, evidence: Evidence) -> list[RandomEffects]:
        """On the rows. An InputError means that a slope's term cannot be rebuilt."""
        effects = []
        for group in self.groupings:
            codes = np.column_stack([evidence.labels(name).codes for name in group.columns])
            places = np.unique(
                np.ravel_multi_index(tuple(codes.T), codes.max(axis=0) + 1), return_inverse=True
            )[1]
            columns = np.column_stack([_values(term, evidence) for term in group.terms])
            effects.append(RandomEffects(places, columns, group.covariance / (self.residual or 1)))
        return effects


def read_variances(rows: Sequence[Row], evidence: Evidence) -> Variances | None:
    if not rows:
        return None
    if all(row.name.endswith((" Var", " Cov")) for row in rows):
        return _from_statsmodels(rows, evidence)
    residual, groups = None, dict[str, dict[tuple[str, str], float]]()
    for row in rows:
        kind, name, *_ = *re.split("_+", row.name, maxsplit=1), ""
        if name == "Observation":
            residual = row.estimate ** (2 if kind == "sd" else 1)
        else:
            groups.setdefault(row.group or "", {})[kind, name] = row.estimate
    groupings = (_from_broom(_columns(group, evidence), numbers) for group, numbers in groups.items())
    return Variances(kept, residual) if (kept := tuple(group for group in groupings if group.terms)) else None


def _from_broom(columns: tuple[str, ...], numbers: dict[tuple[str, str], float]) -> Grouping:
    sizes = {
        name: size ** (2 if kind == "sd" else 1)
        for (kind, name), size in numbers.items()
        if kind in ("sd", "var")
    }
    terms, covariance = tuple(sizes), np.diag(list(sizes.values()))
    for a, b in permutations(range(len(terms)), 2):
        pair, spread = f"{terms[a]}.{terms[b]}", np.sqrt(covariance[a, a] * covariance[b, b])
        if together := numbers.get(("cov", pair)) or numbers.get(("cor", pair), 0) * spread:
            covariance[a, b] = covariance[b, a] = together
    return Grouping(columns, terms, np.nan_to_num(covariance))


def _from_statsmodels(rows: Sequence[Row], evidence: Evidence) -> Variances:
    """`plot Var`, `plot x dose Cov`, `dose Var`: the intercept goes by the name of the groups."""
    numbers = {row.name: row.estimate for row in rows}
    names = [name.removesuffix(" Var") for name in numbers if name.endswith(" Var")]
    pairs = {("cov", f"{a}.{b}"): numbers.get(f"{a} x {b} Cov", 0) for a, b in permutations(names, 2)}
    group = _from_broom((), {("var", name): numbers[f"{name} Var"] for name in names} | pairs)
    if names[0] not in [row.name for row in evidence.table.terms]:  # else there are only slopes
        group = Grouping(_columns(names[0], evidence), (INTERCEPT, *names[1:]), group.covariance)
    return Variances((group,), None, is_from_statsmodels=True)


def _columns(group: str, evidence: Evidence) -> tuple[str, ...]:
    """lme4 writes `cask:batch` for nested groups, and `Subject.1` for a second term of the same groups."""
    nested = re.sub(r"[()`]", "", re.sub(r"\.\d+$", "", group)).split(":")
    for names in ([group], nested):
        if all(map(evidence.terms.formula.is_column, names)):
            return tuple(resolve(names, evidence.variables, evidence.source).values())
    return ()


def _values(name: str, evidence: Evidence) -> Floats:
    if name == INTERCEPT:
        return np.ones(len(evidence.rows))
    if not np.isfinite(values := evidence.values_of(evidence.terms.formula.term(name))).all():
        raise InputError(f"The random slope of {name} lacks a value in some rows.")
    return values
