"""A mixed model's variances, its intraclass correlation, and its marginal and conditional R²."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from reportgen.context import Context
from reportgen.models.equation.parser import parse_expression
from reportgen.models.equation.printing import display
from reportgen.models.fitting import VarianceComponent
from reportgen.present.formats import correlation, significant
from reportgen.present.measures import Measure, Unit
from reportgen.present.tabular import Show, Tabular, attributes, show_number, tabulate
from reportgen.present.wording import Wording, slugs
from reportgen.sample import is_binary

# The variance of the latent error that a link for probabilities implies.
_LATENT = {"logit": math.pi**2 / 3, "probit": 1.0, "cloglog": math.pi**2 / 6, "loglog": math.pi**2 / 6}
_PERFECT = 0.9999
_NONE = 1e-8  # of the residual variance, as in lme4's isSingular


@dataclass(frozen=True)
class MixedModel:
    components: tuple[VarianceComponent, ...]
    is_latent: bool  # the residual variance is implied by the family, on the link scale
    icc: float | None
    marginal_r2: float | None
    conditional_r2: float | None
    lacks_slopes: bool = False  # those three are missing for want of the random slopes' values


@dataclass(frozen=True, kw_only=True)
class Result:
    mixed_model: MixedModel | None = None


def compute(context: Context) -> Result:
    components, design = context.model.fitting.variances, context.design
    if not (components and design):
        return Result()
    fixed_part, sample = design.intercept + design.values @ design.weights, context.sample
    own = next((each.variance for each in components if each.group is None), None)
    between = context.model.fitting.random_variance
    sums = fixed_part if design.offset is None else fixed_part + design.offset
    residual = (
        own if own is not None or between is None else _latent(context, sample.mean(sums) + between / 2)
    )
    if between is None or not residual:
        return Result(mixed_model=MixedModel(components, own is None, None, None, None, between is None))
    explained = sample.std(fixed_part) ** 2 * len(sample) / max(1, len(sample) - 1)  # as R's packages take it
    total = explained + between + residual
    icc = between / (between + residual)
    return Result(
        mixed_model=MixedModel(components, own is None, icc, explained / total, 1 - residual / total)
    )


def _latent(context: Context, log_mean: float) -> float | None:
    model, sample = context.model, context.sample
    if model.link == "log" and model.fitting.family in ("poisson", "negative_binomial"):
        return math.log1p(math.exp(-log_mean) + (model.fitting.alpha or 0))
    # Proportions of several trials have a smaller error, on which the packages do not agree.
    return _LATENT.get(model.link) if is_binary(sample.target) else None


def measures(result: Result, _: Wording) -> Iterator[Measure]:
    if mixed := result.mixed_model:
        for name in ("icc", "marginal_r2", "conditional_r2"):
            yield Measure(name, getattr(mixed, name), about=("mixed model", "the model", name))
        total = sum(each.variance for each in mixed.components if not each.term)
        for each, name in zip(mixed.components, slugs(map(_name, mixed.components)).values(), strict=True):
            unit = Unit(significant, (each.variance if each.term else total) or 1)
            yield Measure(
                f"variance.{name}", each.variance, unit, about=("variance", _name(each), "variance")
            )


def _name(component: VarianceComponent) -> str:
    return " ".join(filter(None, (component.group or "residual", component.term)))


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    if not (mixed := result.mixed_model):
        return {}

    def effect(term: str | None) -> str:
        if term is None:
            return "intercept"
        slope = parse_expression(term)
        return f"slope of {display(slope, {name: words.label(name) for name in slope.features})}"

    def source(each: VarianceComponent) -> str:
        return "Residual" if each.group is None else f"{words.label(each.group)}, {effect(each.term)}"

    def correlations(each: VarianceComponent) -> str:
        return "; ".join(f"{correlation(r)} with the {effect(term)}" for term, r in each.correlations)

    shows: list[Show] = [
        ("Source", source, "text"),
        show_number("Variance", "variance", significant),
        ("SD", lambda each: significant(math.sqrt(each.variance)), "decimal"),
        ("Correlation", correlations, "text"),
    ]
    records = attributes("group", "term", "variance") | {"sd": lambda each: math.sqrt(each.variance)}
    for term in dict.fromkeys(term for each in mixed.components for term, _ in each.correlations):
        records[f"correlation_with_{term or 'intercept'}"] = partial(_correlation_with, term)
    return {"variance_components": tabulate(mixed.components, records, shows)}


def _correlation_with(term: str | None, component: VarianceComponent) -> float | None:
    return dict(component.correlations).get(term)


def facts(result: Result, _: Wording) -> dict[str, Any]:
    components = result.mixed_model.components if result.mixed_model else ()
    residual = next((each.variance for each in components if each.group is None), 1)
    return {
        "random_groups": list(dict.fromkeys(each.group for each in components if each.group)),
        "has_random_slopes": any(each.term for each in components),
        "has_perfect_correlation": any(
            abs(r) >= _PERFECT for each in components for _, r in each.correlations
        ),
        # A slope's variance depends on its unit, so a small one proves nothing.
        "has_zero_variance": any(each.variance <= _NONE * residual * (not each.term) for each in components),
    }
