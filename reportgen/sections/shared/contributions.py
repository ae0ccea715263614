"""The model taken apart at each row's own values, once, for the sections that word it.

Rows are in a shuffled order, so where the work has to be bounded, the first few are a fair sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reportgen.context import Context, shared
from reportgen.sample import Sample
from reportgen.stats.contributions import Breakdown, Contributions
from reportgen.stats.groups import group_of
from reportgen.stats.parts import Decomposition, decompose_design, decompose_prediction
from reportgen.stats.reliance import REPEATS, loss_rises
from reportgen.table import Floats, Integers
from reportgen.values import Interval

_HELD_VALUES, _FEWEST_ROWS, _MOST_ROWS = 2**21, 5_000, 50_000
_FEWEST_PERMUTED = 300  # rows, whatever they cost


@dataclass(frozen=True)
class RowsUsed:
    """What some numbers were computed from."""

    rows: int
    exact: bool = True  # for those rows


class Decomposed(NamedTuple):
    whole: Decomposition
    sample: Sample
    rows: Integers | slice  # of the table


class Reliance(NamedTuple):
    value: float | None = None
    interval: Interval = None


class Reliances(NamedTuple):
    features: dict[str, Reliance]
    groups: dict[str, Reliance]
    rows: int


@shared
def contributions(context: Context) -> Contributions:
    width = max(1, len(context.model.features)) * len(context.outputs)
    rows = slice(min(max(_FEWEST_ROWS, _HELD_VALUES // width), _MOST_ROWS))
    return Contributions(
        context.model, context.table.take(rows), context.sample.take(rows), context.execution
    )


def as_reported(context: Context, found: Breakdown) -> Breakdown:
    """With every class if the report covers them all, and else only the output that is explained."""
    return found if context.every_class else for_output(context, found, context.main.output)


def for_output(context: Context, found: Breakdown, output: int) -> Breakdown:
    if len(found.values) > 1:
        kept = slice(output, output + 1)
        error = None if found.error is None else found.error[kept]
        return replace(
            found, values=found.values[kept], base=found.base[kept], margins=found.margins[kept], error=error
        )
    if context.model.classes is None or output == 1:
        return found
    whole = float(context.model.scale == "probability")
    return replace(found, values=-found.values, base=whole - found.base, margins=whole - found.margins)


def pooled(found: Breakdown, ratios: Floats) -> Floats:
    """Ratios to each output's variance, (outputs, any), as ratios to their sum; NaN if nothing varies."""
    variances = np.array([found.sample.std(margin) ** 2 for margin in found.margins])
    with np.errstate(invalid="ignore"):
        return variances / variances.sum() @ np.nan_to_num(ratios)


@shared
def main_effects(context: Context) -> Breakdown:
    """Of every output, as `Contributions` gives them."""
    return contributions(context).parts([[feature] for feature in context.model.features])


@shared
def parts_of(context: Context) -> Decomposed:
    """The prediction as the model's own terms or, if it has none, as main effects and their remainder."""
    if context.design:
        return Decomposed(decompose_design(context.design, context.groups), context.sample, slice(None))
    found = for_output(context, main_effects(context), context.main.output)
    whole = decompose_prediction(
        float(found.base[0]), found.values[0], found.rest[0], context.model.features, context.groups
    )
    return Decomposed(whole, found.sample, found.rows)


@shared
def members(context: Context) -> dict[str, list[str]]:
    """The model's features in each group that has any."""
    found: dict[str, list[str]] = {}
    for feature in context.model.features:
        found.setdefault(group_of([feature], context.groups), []).append(feature)
    return found


@shared
def reliances(context: Context) -> Reliances:
    """On the test rows, if there are any."""
    model, table, sample = context.model, context.table, context.sample
    if context.main.test is not None and context.loaded.test_sample is not None:
        table, sample = context.main.test, context.loaded.test_sample
    groups = {name: tuple(features) for name, features in members(context).items()}
    sets: Sequence[tuple[str, ...]] = [
        *dict.fromkeys([*((name,) for name in model.features), *groups.values()])
    ]
    budget = model.predictions_per_second // (4 if model.is_slow else 1)
    most = min(max(_FEWEST_PERMUTED, budget // (REPEATS * max(1, len(sets)))), _MOST_ROWS)
    if len(sample) > most:
        table, sample = table.take(slice(most)), sample.take(slice(most))
    target = sample.outcomes.values if model.classes and sample.outcomes else sample.target
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights

    def summarised(rises: Floats) -> Reliance:
        if not np.isfinite(rises).all():
            return Reliance()
        mean = context.over_rows(
            lambda rows: float(rises[rows] @ weights[rows] / weights[rows].sum()), sample
        )
        return Reliance(mean.value + 0.0, mean.interval() if rises.any() else None) if mean else Reliance()

    found = dict.fromkeys(sets, Reliance())
    if len(sample) > 1:
        each = loss_rises(model, table, target, sets, sample.weights, context.execution)
        found = dict(zip(sets, map(summarised, each), strict=True))
    return Reliances(
        {name: found[name,] for name in model.features},
        {name: found[features] for name, features in groups.items()},
        len(sample),
    )
