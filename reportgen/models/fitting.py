"""How a model was fitted, and what the fit itself said about its precision."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reportgen.models.equation.parser import parse_expression
from reportgen.table import Floats
from reportgen.values import Family, Interval


@dataclass(frozen=True)
class Reported:
    """A coefficient's inference as the fit gave it, on the link scale."""

    std_error: float
    interval: Interval = None
    p: float | None = None


@dataclass(frozen=True)
class VarianceComponent:
    group: str | None  # the grouping column; None for the residual
    term: str | None  # the expression whose slope varies; None for an intercept or the residual
    variance: float
    correlations: tuple[tuple[str | None, float], ...] = ()  # with the same group's earlier terms

    @property
    def features(self) -> tuple[str, ...]:
        return parse_expression(self.term).features if self.term else ()


def variance_components(
    group: str, terms: Sequence[str | None], covariance: Floats
) -> Iterator[VarianceComponent]:
    """Of one group's random effects. A covariance of exactly 0 was not estimated."""
    for at, (term, row) in enumerate(zip(terms, covariance, strict=True)):
        correlations = tuple(
            (terms[other], float(row[other] / math.sqrt(row[at] * covariance[other, other])))
            for other in range(at)
            if row[other] and row[at] * covariance[other, other] > 0
        )
        yield VarianceComponent(group, term, float(row[at]), correlations)


@dataclass(frozen=True, eq=False)
class Fitting:
    """As far as it is known. `reported` and `covariance` are ordered as (intercept, *terms)."""

    family: Family | None = None  # None: not known to be a regression of any family
    transforms_response: bool = False  # the link was applied to the target before the fit
    has_intercept: bool = True
    alpha: float | None = None  # of a negative binomial, whose variance is mean + alpha * mean**2
    constants: tuple[float, ...] = ()  # the numbers inside a written equation's terms that count as fitted
    weights: str | None = None  # the column of row weights, which the sample then carries
    clusters: tuple[str, ...] = ()  # the columns that a mixed, GEE or clustered fit allows for
    reported: tuple[Reported | None, ...] = ()
    covariance: Floats | None = None
    degrees_of_freedom: float = math.inf  # of the fit's own t statistics
    variances: tuple[VarianceComponent, ...] = ()  # of a mixed model
    random_variance: float | None = None  # that its random effects add to a row, averaged over the rows
    threshold: float | None = None  # the probability of the last of two classes from which it is predicted
    is_proved: bool = False  # it is known to have been fitted to these very rows
    has_inferred_settings: bool = False  # a refit takes them from its trees, since they were not saved
    seems_weighted: bool = False  # its trees show rows of unequal weight, or a setting that looks the same
    notes: tuple[str, ...] = ()  # whole sentences on how it was read, for the chapter and standard error

    def has_errors_clustered_by(self, column: str) -> bool:
        """A mixed model's groups are clusters too, but it has variances for them."""
        return column in self.clusters and not self.variances

    def with_notes(self, *notes: str) -> "Fitting":
        return replace(self, notes=(*self.notes, *notes))
