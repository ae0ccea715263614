"""An intercept plus weighted terms, as a model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from reportgen import limits
from reportgen.errors import InputError
from reportgen.models.contributions.explainer import Background, Explainer, Runner
from reportgen.models.contributions.summed import SumExplainer
from reportgen.models.equation.expression import Expression, Variable
from reportgen.models.equation.families import FAMILIES
from reportgen.models.equation.glm import fit_glm, wald_inference
from reportgen.models.equation.least_squares import redundant_terms
from reportgen.models.equation.surfaces import Surface, surfaces
from reportgen.models.equation.terms import Term, split_terms, with_unique_names
from reportgen.models.equation.weighted_term import WeightedTerm
from reportgen.models.fitting import Fitting
from reportgen.models.levels import Factor
from reportgen.models.links import SCALES, is_formula
from reportgen.models.protocol import Design, Model, Points
from reportgen.sample import Sample
from reportgen.table import Floats, Kind, Source, Table
from reportgen.values import Family, Link

_CACHED_OUTPUTS, _HELD_VALUES = 2**18, 2**22  # per batch: what stays in the processor's cache, and in memory
_NO_FIT = {
    "undetermined": "These rows do not determine the terms' weights. Use fewer terms, or another link.",
    "separated": "The terms separate the outcomes, as a level does whose rows all have one outcome or a "
    "count of 0, so some weights have no finite value. Merge such a level with another, or remove the term.",
    "stalled": "The fit of the terms did not settle. Try the family's usual link, or fewer terms.",
}


class UnfittableError(InputError):
    """The rows give an equation's terms no weights."""


@dataclass(frozen=True)
class EquationModel(Model):
    """`link(y) = intercept + sum(weight * term) + offset`, with y clipped to `bounds`."""

    method, writes_in_place, classes, thread_safe = "equation", True, None, True
    predictions_per_second, pair_rows = 2**24, 10_000

    intercept: float
    terms: tuple[Term, ...]
    weights: tuple[float, ...]
    bounds: tuple[float, float] | None = None
    link: Link = "identity"
    offset: Expression | None = None
    fitting: Fitting = field(default=Fitting(), repr=False, compare=False)
    factors: tuple[Factor, ...] = field(default=(), repr=False)  # the levels that it was fitted on
    constants: tuple[str, ...] = field(default=(), repr=False, compare=False)  # names such as E, as parsed

    def __post_init__(self) -> None:
        limits.enforce(len(self.terms), limits.TERMS, "The equation", "terms")
        if len(self.terms) != len(self.weights):
            raise InputError(f"The equation has {len(self.terms)} terms but {len(self.weights)} weights.")
        object.__setattr__(self, "intercept", float(self.intercept))
        object.__setattr__(self, "terms", with_unique_names(self.terms))
        object.__setattr__(self, "weights", tuple(map(float, self.weights)))
        names = ["the intercept", *(f"the weight of {term.name}" for term in self.terms)]
        for name, value in zip(names, (self.intercept, *self.weights), strict=True):
            if not math.isfinite(value):
                raise InputError(f"In the equation, {name} is not a finite number.")

    @classmethod
    def from_expression(cls, expression: Expression) -> "EquationModel":
        intercept, weights = split_terms(expression)
        return cls(intercept, tuple(map(Term.of, weights)), tuple(weights.values()))

    @cached_property
    def features(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(dict.fromkeys(name for term in self.terms for name in term.features))

    @property
    def column_kinds(self) -> dict[str, Kind]:
        leaves = (leaf for term in self.terms for leaf in term.expression.leaves())
        numbers = {leaf.column for leaf in leaves if isinstance(leaf, Variable)}
        kinds: dict[str, Kind] = {name: "number" if name in numbers else "label" for name in self.features}
        return kinds | dict.fromkeys(self.offset.features if self.offset else (), "number")

    def table_from(self, source: Source) -> Table:
        """The columns that the equation needs."""
        self.refuse_shadowed_constants(source)
        return source.read(self.column_kinds)

    def refuse_shadowed_constants(self, source: Source) -> None:
        if shadowed := [name for name in self.constants if name in source.headers]:
            raise InputError(
                f"The equation took {shadowed[0]} for the constant, but {source.name} has a column of that "
                f"name. Write `{shadowed[0]}` between backticks for the column, or the constant in digits."
            )

    def outputs(self, table: Table) -> Floats:
        self._check_levels(table)
        total = self.sums(table)
        if not (finite := np.isfinite(total)).all():
            self.term_values(table.take(~finite))  # raises unless a missing value is the cause
            self._offset_values(table.take(~finite))
        outputs = self.finish(total)
        if is_formula(self.link) and (lost := finite & ~np.isfinite(outputs)).any():
            raise InputError(
                f"{table.locate(lost)}: no value of y gives the model's prediction of {self.link}."
            )
        return outputs[np.newaxis]

    def unclipped(self) -> "EquationModel":
        return replace(self, bounds=None) if self.bounds else self

    def trial_outputs(self, table: Table) -> Floats:
        values = self.finish(self.sums(table))
        return np.where(np.isfinite(values), values, np.nan)[np.newaxis]

    def sums(self, table: Table) -> Floats:
        """The intercept plus the weighted terms, unchecked."""
        total = self._base(table)
        with np.errstate(all="ignore"):
            for term, weight in zip(self.terms, self.weights, strict=True):
                total += weight * term.expression.evaluate(table)
        return total

    def term_values(self, table: Table) -> Floats:
        """Shaped (rows, terms). A term may be NaN only where one of its features is missing."""
        self._check_levels(table)
        values = np.empty((len(table), len(self.terms)), order="F")
        for position, term in enumerate(self.terms):
            values[:, position] = term.expression.evaluate(table)
            _check_finite(term, values[:, position], table)
        return values

    def finish(self, linear_predictor: Floats, out: Floats | None = None) -> Floats:
        """From the scale of the terms to that of the target. `out` may be the input itself."""
        with np.errstate(over="ignore", divide="ignore"):
            values = SCALES[self.link].backward(linear_predictor)
        if self.bounds is not None:
            return np.clip(values, *self.bounds, out=out)
        if out is not None and values is not out:
            out[...] = values
        return values

    def curves(
        self, table: Table, settings: Sequence[Points], into: Sequence[Floats] = ()
    ) -> Iterator[Floats]:
        for place, surface in enumerate(self._surfaces(table, settings)):
            out = into[place] if into else None
            yield self.finish(surface.values(out), out).T[np.newaxis]

    def mean_curves(self, table: Table, settings: Sequence[Points]) -> Iterator[Floats] | None:
        if self.link != "identity" or self.bounds:
            return None
        return (surface.mean()[np.newaxis] for surface in self._surfaces(table, settings))

    def rows_per_batch(self, counts: Sequence[int], *, only_means: bool) -> int:
        return min(_CACHED_OUTPUTS // max(counts), _HELD_VALUES // max(1, len(self.terms)))

    def margins(self, table: Table) -> Floats:
        self.outputs(table)  # it refuses levels that the equation does not know
        start = np.full((1, len(table)), self.intercept)
        with np.errstate(invalid="ignore"):
            return sum((term.values(self, table) for term in self._weighted_terms()), start)

    def explainer(self, background: Background, runner: Runner) -> Explainer:
        return SumExplainer(
            self, [term for term in self._weighted_terms() if term.features], background, runner
        )

    def swapped_outputs(self, table: Table, swaps: Sequence[Points]) -> Iterator[Floats]:
        sums, terms = self.sums(table), self._weighted_terms()
        yield self.outputs(table)[:, np.newaxis]
        for swap in swaps:
            swapped, total = table.with_values(swap), sums + np.zeros((1, *next(iter(swap.values())).shape))
            with np.errstate(invalid="ignore"):
                for term in terms:
                    if not swap.keys().isdisjoint(term.features):
                        total += term.values(self, swapped) - term.values(self, table)
                outputs = self.finish(total)
            yield outputs

    def design(self, table: Table) -> Design:
        offset = self._offset_values(table)
        return Design(self.intercept, self.terms, self.term_values(table), np.array(self.weights), offset)

    @property
    def family(self) -> Family:
        """That of its refits: its own, else binomial under a probability's link, else Gaussian."""
        return self.fitting.family or ("binomial" if self.links_a_probability else "gaussian")

    def refit(self, table: Table, sample: Sample) -> "EquationModel | None":
        try:
            return self.fit(table, sample)
        except UnfittableError:
            return None

    def fit(self, table: Table, sample: Sample) -> "EquationModel":
        """Its terms with the weights that suit these rows, or an InputError that says why there are none.

        Family, link, response, offset and the lack of an intercept are kept. As in R, a term that the
        others determine on these rows is dropped.
        """
        values, kept, how = self.term_values(table), list(range(len(self.terms))), self.fitting
        with np.errstate(all="ignore"):
            target = SCALES[self.link].forward(sample.target) if how.transforms_response else sample.target
        if (undefined := ~np.isfinite(target)).any():
            raise UnfittableError(f"{table.locate(undefined)}: the transformed target has no finite value.")
        if not FAMILIES[self.family].admits(target):
            raise UnfittableError(
                f"For the {self.family} family the target must hold {FAMILIES[self.family].support}."
            )
        solve = partial(
            fit_glm,
            target=target,
            family=self.family,
            link="identity" if how.transforms_response else self.link,
            weights=sample.weights,
            offset=self._offset_values(table),
            has_intercept=how.has_intercept,
            alpha=how.alpha,
        )
        if (fit := solve(values)) is None and (redundant := redundant_terms(values, how.has_intercept)):
            kept = sorted(set(kept) - set(redundant))
            fit = solve(values[:, kept])
        if fit is None or fit.status != "converged":
            raise UnfittableError(_NO_FIT[fit.status if fit else "undetermined"])
        is_known = np.isfinite(fit.covariance).all()
        fitting = replace(
            how,
            family=self.family,
            alpha=fit.alpha,
            reported=wald_inference(fit.coefficients, fit.covariance, fit.degrees_of_freedom),
            covariance=fit.covariance if is_known else None,
            degrees_of_freedom=fit.degrees_of_freedom,
            clusters=(),
            variances=(),
            is_proved=True,
        )
        intercept, *weights = fit.coefficients
        terms = tuple(self.terms[at] for at in kept)
        return replace(self, intercept=intercept, terms=terms, weights=tuple(weights), fitting=fitting)

    def _weighted_terms(self) -> list[WeightedTerm]:
        pairs = zip(self.terms, self.weights, strict=True)
        return [WeightedTerm(term.features, weight, term.expression) for term, weight in pairs]

    def _offset_values(self, table: Table) -> Floats | None:
        if self.offset is None:
            return None
        values = self.offset.evaluate(table)
        _check_finite(Term.of(self.offset), values, table)
        return values

    def _base(self, table: Table) -> Floats:
        return np.full(len(table), self.intercept) + (self.offset.evaluate(table) if self.offset else 0)

    def _surfaces(self, table: Table, settings: Sequence[Points]) -> Iterator[Surface]:
        return surfaces(self._base(table), self.terms, self.weights, table, settings)

    def _check_levels(self, table: Table) -> None:
        for factor in self.factors:
            if factor.column in self.features:
                factor.check(table)


def _check_finite(term: Term, values: Floats, table: Table) -> None:
    if (finite := np.isfinite(values)).all():
        return
    broken = ~finite
    for name in term.features:
        broken &= ~np.isnan(table[name].values)
    if broken.any():
        first = np.flatnonzero(broken)[np.argmin(table.lines[broken])]
        numeric = [name for name in term.features if table[name].levels is None]
        shown = " and ".join(f"{name!r} is {table[name].values[first]:g}" for name in numeric[:6])
        raise InputError(
            f"{table.locate(broken)}: the term {term.name[:200]} is not finite"
            f"{f' (at the first, column {shown})' if shown else ''}. Correct those rows or change the term."
        )
