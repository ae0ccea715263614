"""Single predictions taken apart: the rows of `[[explain]]`, or that with the lower-median absolute error."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

import numpy as np

from reportgen.charts.types import Bar, Chart, Waterfall
from reportgen.context import Context
from reportgen.errors import InputError, suggest
from reportgen.models.levels import match_level
from reportgen.present.formats import signed
from reportgen.present.tabular import Show, Tabular, tabulate
from reportgen.present.wording import Wording
from reportgen.sections.shared.contributions import contributions, for_output
from reportgen.stats.contributions import Breakdown
from reportgen.table import Column, Floats, Integers

SHOWN_PARTS, SHOWN_STEPS = 6, 8


@dataclass(frozen=True)
class Example:
    """The first row that is explained, by its terms or, for an estimator, its Shapley values."""

    labels: dict[str, str]
    parts: tuple[tuple[str, float], ...]  # the largest contributions
    rest: float
    total: float
    prediction: float
    actual: float
    offset: float | None = None
    start: float | None = None  # where it is not the model's intercept


@dataclass(frozen=True)
class Step:
    feature: str
    value: float | str | None
    shapley: float


@dataclass(frozen=True)
class Explanation:
    """One row's prediction as the mean, its Shapley values and any offset."""

    labels: dict[str, str]
    base: float
    steps: tuple[Step, ...]  # the largest
    rest: float
    offset: float | None
    total: float
    prediction: float
    actual: float | str  # a class, where every class is reported
    class_label: str | None = None  # there, the one that it predicts
    where: dict[str, str] = field(default_factory=dict)
    matches: int = 1  # rows that `where` fits, of which this one has the median error


@dataclass(frozen=True, kw_only=True)
class Result:
    example: Example | None = None
    explanations: tuple[Explanation, ...] = ()


def compute(context: Context) -> Result:
    if not context.model.features:
        return Result()
    wanted = [_matching(context, each.where, at) for at, each in enumerate(context.study.explain, 1)]
    candidates = wanted or [(np.arange(len(context.sample)), {})]
    rows = np.array([_typical(context, matches) for matches, _ in candidates])
    found = contributions(context).shapley_of(context.table.take(rows))
    explanations = (
        replace(
            _explanation(context, found, place, int(rows[place])),
            where=where,
            matches=len(matches) if where else 1,
        )
        for place, (matches, where) in enumerate(candidates)
    )
    return Result(example=_example(context, found, int(rows[0])), explanations=tuple(explanations))


def _matching(context: Context, where: Mapping[str, Any], number: int) -> tuple[Integers, dict[str, str]]:
    """The rows that fit, and the values as the table spells them."""
    fits, spelled = np.ones(len(context.sample), dtype=bool), {}
    for name, wanted in where.items():
        labels = context.loaded.labels[name]
        levels = labels.levels or ()
        if (code := match_level(wanted, levels)) is None:
            raise InputError(
                f"explain[{number}].where: no row that is used has {name!r} = {str(wanted)!r}. "
                + suggest(str(wanted), levels[:1000])
            )
        fits, spelled[name] = fits & (labels.codes == code), levels[code]
    if not fits.any():
        together = " and ".join(f"{name!r} = {level!r}" for name, level in spelled.items())
        raise InputError(
            f"explain[{number}].where: no row that is used has {together} together. Name one that has."
        )
    return np.flatnonzero(fits), spelled


def _typical(context: Context, rows: Integers) -> int:
    sample, target = context.sample.take(rows), context.sample.target
    errors, count = np.abs(target - context.prediction)[rows], round(sample.counts.sum())
    if context.every_class and sample.outcomes:
        errors = 1 - context.outputs[sample.outcomes.codes, rows]
    median = sample.quantiles(errors, [(count - 1) // 2 / max(1, count - 1)], nearest=True)[0]
    # Errors that differ by rounding alone are tied, or the choice would depend on the target's unit.
    return int(rows[np.argmax(np.abs(errors - median) <= 1e-12 * np.abs(target).max())])


def _explanation(context: Context, found: Breakdown, place: int, row: int) -> Explanation:
    classes, outcomes = context.every_class, context.sample.outcomes
    output = int(context.outputs[:, row].argmax()) if classes else context.main.output
    own, features, offset = for_output(context, found, output), context.model.features, _offset(context, row)
    values = own.values[0, place]
    shown, rest = _largest(values, SHOWN_STEPS + (len(values) == SHOWN_STEPS + 1))
    return Explanation(
        labels=_labels(context, row),
        base=float(own.base[0]),
        steps=tuple(
            Step(features[at], _value(context.table[features[at]], row), float(values[at])) for at in shown
        ),
        rest=rest,
        offset=offset,
        total=float(own.margins[0, place]) + (offset or 0),
        prediction=float(context.loaded.clipped(context.outputs[output])[row]),
        actual=classes[outcomes.codes[row]] if classes and outcomes else float(context.sample.target[row]),
        class_label=classes[output] if classes else None,
    )


def _example(context: Context, found: Breakdown, row: int) -> Example:
    if design := context.design:
        names, start = [term.name for term in design.terms], design.intercept
        values = design.weights * design.values[row]
    else:
        own = for_output(context, found, context.main.output)
        names, start, values = list(context.model.features), float(own.base[0]), own.values[0, 0]
    (shown, rest), offset = _largest(values, SHOWN_PARTS), _offset(context, row)
    return Example(
        labels=_labels(context, row),
        parts=tuple((names[at], float(values[at])) for at in shown),
        rest=rest,
        total=float(start + values.sum()) + (offset or 0),
        prediction=float(context.prediction[row]),
        actual=float(context.sample.target[row]),
        offset=offset,
        start=None if design else start,
    )


def _largest(values: Floats, most: int) -> tuple[Integers, float]:
    """The places of the largest that are not 0, and the sum of the others."""
    order, count = np.argsort(-np.abs(values), kind="stable"), min(most, np.count_nonzero(values))
    return order[:count], float(values[order[count:]].sum())


def _offset(context: Context, row: int) -> float | None:
    offset = context.model.offset
    return None if offset is None else float(offset.evaluate(context.table.take([row]))[0])


def _labels(context: Context, row: int) -> dict[str, str]:
    return {name: str(_value(labels, row)) for name, labels in context.identities.items()}


def _value(column: Column, row: int) -> float | str | None:
    if np.isnan(value := float(column.values[row])):
        return None
    return value if column.levels is None else str(column.levels[int(value)])


def _named(result: Result) -> dict[str, Explanation]:
    return {
        f"waterfall_{at}" if at > 1 else "waterfall": each for at, each in enumerate(result.explanations, 1)
    }


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    return {name: _waterfall(each, words) for name, each in _named(result).items()}


def _waterfall(found: Explanation, words: Wording) -> Waterfall:
    units = words.effect_units
    steps = [(f"{words.label(s.feature)} = {words.cell(s.feature, s.value)}", s.shapley) for s in found.steps]
    if found.rest:
        others = len(words.results.features) - len(steps)
        steps.append((f"{others:,} other feature{'s' * (others > 1)}", found.rest))
    if found.offset is not None:
        steps.append(("Offset", found.offset))
    axis = words.contributions_to(found.class_label)
    return Waterfall(
        Bar("Mean over the rows", found.base, units(found.base)),
        tuple(Bar(label, value, signed(units(value))) for label, value in steps),
        Bar("This row", found.total, units(found.total)),
        axis[0].upper() + axis[1:] if axis.startswith(("predicted", "log-odds", "score")) else axis,
        wide=True,
    )


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    return {"prediction": words.of_one_class(_table(result.example, words)) if result.example else None}


def _table(example: Example, words: Wording) -> Tabular:
    units, model = words.effect_units, words.results.model
    start, first = words.baseline, model.intercept if example.start is None else example.start
    rows = [(start.lower(), first, start, units(first))]
    rows += [(term, value, words.term(term), signed(units(value))) for term, value in example.parts]
    every = words.results.terms if words.is_equation else words.results.features
    if others := len(every) - len(example.parts):
        noun = words.ranked + "s" * (others > 1)
        rows.append(("rest", example.rest, f"{others:,} other {noun}", signed(units(example.rest))))
    if example.offset is not None:
        rows.append(("offset", example.offset, "Offset", signed(units(example.offset))))
    parts = len(rows)
    rows.append(("sum", example.total, "Sum", units(example.total)))
    if words.has_link or (model.clip and not model.clip[0] <= example.total <= model.clip[1]):
        shown = words.prediction_axis if words.has_link else "Clipped prediction"
        rows.append(("prediction", example.prediction, shown, words.units(example.prediction)))
    rows.append(("actual", example.actual, "Observed", words.units(example.actual)))
    shows: list[Show] = [("Part", itemgetter(2), "text"), ("Value", itemgetter(3), "decimal")]
    return replace(
        tabulate(rows, {"part": itemgetter(0), "value": itemgetter(1)}, shows), ruled_rows=(parts,)
    )


def facts(result: Result, words: Wording) -> dict[str, Any]:
    named = _named(result)
    observed = {
        name: words.units.observed(float(row.actual)) for name, row in named.items() if not words.classifies
    }
    return {
        "waterfalls": named,
        "observed": observed,
        "subjects": {name: ("waterfall", each) for name, each in named.items()},
    }


def warnings(result: Result, _: Wording) -> Iterator[str]:
    for number, each in enumerate(result.explanations, 1):
        if each.matches > 1:
            yield (
                f"explain[{number}].where matches {each.matches:,} rows, so that with the median error is "
                "explained. Add a column to it to name one."
            )


def is_needed(_: Result, words: Wording) -> bool:
    return bool(words.study.explain)
