"""The one ranking of features, by mean absolute Shapley value, with what the model relies on each for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.charts.types import Bar, Bars, Beeswarm, Chart, Forest, ForestRow, PointRange, Swarm
from reportgen.context import Context, shared
from reportgen.present.drawn import drawn
from reportgen.present.formats import percent
from reportgen.present.measures import SHARE, Measure
from reportgen.present.tabular import Show, Tabular, attributes, ends, show_interval, show_number, tabulate
from reportgen.present.wording import COLOURED, Wording, slugs
from reportgen.sections.shared.contributions import (
    RowsUsed,
    as_reported,
    contributions,
    main_effects,
    pooled,
    reliances,
)
from reportgen.sections.shared.curve_shapes import is_clear, shapes, wider_span
from reportgen.stats.contributions import Breakdown
from reportgen.stats.reliance import Loss, loss_of
from reportgen.stats.shapes import Form
from reportgen.values import Interval, Numbers, spans_zero

SHOWN_FEATURES = 12
_COSTLY_CURVES = 6  # that are named, of a model that can only be asked for predictions
_DOTS = 200
_ROUNDING = 1e-13  # of the largest prediction
_OWN_PART = 0.5  # of its importance, under which a feature's main effect says little about it


@dataclass(frozen=True)
class Importance:
    feature: str
    importance: float
    share: float | None
    reliance: float | None
    reliance_interval: Interval = None
    by_class: Numbers = ()  # whose mean is the importance, where every class is reported
    # The rest is known only for the leading features.
    shape: Form | None = (
        None  # of a numeric feature's curve; of several, that of the class it matters most to
    )
    turn: float | None = None
    height: float | None = None  # the range of that curve
    overshoots: bool = False  # it covers most of that range only after its turn
    beyond_swing: tuple[float, float] | None = None  # the span of a rise or fall that the swing mostly misses
    is_clear: bool = False  # its curve or its levels differ by more than noise, and by enough to speak of
    acts_jointly: bool = False  # mostly through interactions
    tied_to: str | None = None


@dataclass(frozen=True)
class ImportanceBasis:
    shapley: RowsUsed
    error: float | None  # the root mean square standard error of sampled Shapley values
    permuted_rows: int
    loss: Loss


@dataclass(frozen=True)
class Dots:
    feature: str
    values: Numbers
    ranks: tuple[float | None, ...]  # of the feature's own values; empty for unordered levels


@dataclass(frozen=True, kw_only=True)
class Result:
    importance: tuple[Importance, ...] = ()  # most important first
    importance_basis: ImportanceBasis | None = None
    dots: tuple[tuple[Dots, ...], ...] = drawn(())  # for each output that is reported


def in_chapter(*_: Any) -> bool:
    """It stands inside the section on features."""
    return False


def compute(context: Context) -> Result:
    if not context.model.features:
        return Result()
    found, rows = _shapley(context), ranking(context)
    error = None if found.error is None else float(np.sqrt(np.mean(found.error**2)))
    basis = ImportanceBasis(
        RowsUsed(len(found.rows), found.exact), error, reliances(context).rows, loss_of(context.model)
    )
    shown = [row.feature for row in rows[:SHOWN_FEATURES]]
    outputs = range(len(found.values) if len(found.values) <= COLOURED else 0)
    dots = tuple(tuple(_dots(context, found, output, feature) for feature in shown) for output in outputs)
    return Result(importance=rows, importance_basis=basis, dots=dots)


@shared
def _shapley(context: Context) -> Breakdown:
    return as_reported(context, contributions(context).shapley)


@shared
def ranking(context: Context) -> tuple[Importance, ...]:
    if not (features := context.model.features):
        return ()
    found, relied = _shapley(context), reliances(context).features
    sizes, shares = found.importances(), pooled(found, found.shares())
    sizes[sizes <= _ROUNDING * np.abs(found.margins).max()] = 0
    rows = [
        Importance(
            feature,
            float(own.mean()),
            None if math.isnan(share) else float(share) + 0.0,
            *relied[feature],
            tuple(own.tolist()) if context.every_class else (),
        )
        for feature, own, share in zip(features, sizes.T, shares, strict=True)
    ]
    # Rounded, so that features that are level stand in one order however the model is written.
    largest = sizes.max() or 1.0
    rows.sort(key=lambda row: (-round(row.importance / largest, 9), row.feature))
    count = SHOWN_FEATURES if context.model.is_exact else _COSTLY_CURVES
    shapes(context, [row.feature for row in rows[:count]])  # one sweep costs less than many
    alone = as_reported(context, main_effects(context)).importances().mean(axis=0)
    described = (_described(context, row, alone[features.index(row.feature)]) for row in rows[:count])
    return (*described, *rows[count:])


def _described(context: Context, row: Importance, alone: float) -> Importance:
    output = int(np.argmax(row.by_class)) if row.by_class else None
    shape = shapes(context, [row.feature], output).get(row.feature)
    return replace(
        row,
        shape=shape.form if shape else None,
        turn=shape.turn if shape else None,
        height=shape.height if shape else None,
        overshoots=bool(shape and shape.overshoots),
        beyond_swing=wider_span(context, row.feature, shape) if output is None else None,
        is_clear=is_clear(context, row.feature, shape, output),
        acts_jointly=bool(alone < _OWN_PART * row.importance),
        tied_to=context.sweeps.ties.strongest(row.feature)[0],
    )


def _dots(context: Context, found: Breakdown, output: int, feature: str) -> Dots:
    """Rows at evenly spaced percentiles of the Shapley value, with both extremes."""
    values, column = found.values[output, :, context.model.features.index(feature)], context.table[feature]
    order = np.argsort(values, kind="stable")
    if len(order) > _DOTS:
        ends = np.cumsum(found.sample.counts[order])
        order = order[np.searchsorted(ends, np.linspace(0, ends[-1], _DOTS))]
    own = column.values[found.rows[order]]
    ranks = [None if np.isnan(value) else float(np.sum(own < value)) for value in own]
    has_order = column.levels is None or column.is_ordered
    return Dots(feature, tuple(values[order].tolist()), tuple(ranks) if has_order else ())


def measures(result: Result, words: Wording) -> Iterator[Measure]:
    names = slugs(row.feature for row in result.importance)
    for row in result.importance:
        name, about = names[row.feature], ("feature", row.feature)
        yield Measure(f"importance.{name}", row.importance, words.effect_unit, about=(*about, "importance"))
        yield Measure(f"feature_share.{name}", row.share, SHARE, about=(*about, "share"))
        yield Measure(
            f"reliance.{name}", row.reliance, words.loss_unit, row.reliance_interval, (*about, "reliance")
        )


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    rows = result.importance[:SHOWN_FEATURES]
    if not rows or not rows[0].importance:
        return {}
    swarms = {
        name: Beeswarm(
            tuple(_swarm(each, words) for each in dots), f"Shapley value ({words.contributions_to(label)})"
        )
        for (name, label), dots in zip(_swarm_names(words).items(), result.dots, strict=False)
    }
    axis, write = f"Mean absolute Shapley value ({words.contributions_to()})", words.effect_units
    if 0 < len(words.classes) <= COLOURED:
        points = (ForestRow(words.label(row.feature), tuple(map(PointRange, row.by_class))) for row in rows)
        return {
            "importance": Forest(
                tuple(points)[: 48 // len(words.classes)], axis, words.classes, 0.0, wide=True
            ),
            **swarms,
        }
    bars = tuple(Bar(words.label(row.feature), row.importance, write(row.importance)) for row in rows)
    return {"importance": Bars(bars, axis, wide=True), **swarms}


def _swarm_names(words: Wording) -> dict[str, str | None]:
    """With the class of each. Where there are several, the plain name is that of the last."""
    short = slugs(words.classes)
    named: dict[str, str | None] = {f"beeswarm_{short[label]}": label for label in words.classes[:-1]}
    return named | {"beeswarm": words.classes[-1] if words.classes else None}


def _swarm(dots: Dots, words: Wording) -> Swarm:
    ranks = tuple(math.nan if rank is None else rank for rank in dots.ranks)
    return Swarm(words.label(dots.feature), dots.values, ranks)


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    records = attributes("feature", "importance", "share", "reliance") | ends(
        "reliance_interval", "reliance_"
    )
    records |= attributes("shape", "turn")
    records |= {f"importance: {label}": partial(_of_class, at) for at, label in enumerate(words.classes)}
    shows: list[Show | None] = [
        ("Feature", lambda row: words.label(row.feature), "text"),
        show_number("Importance", "importance", words.effect_units),
        show_number("Share", "share", lambda share: percent(share, 1), optional=True),
        show_number("Reliance", "reliance", words.loss_unit.write, optional=True),
        show_interval("reliance_interval", words.loss_unit.write),
        None if words.classes else ("Curve", lambda row: _curve(row, words), "text"),
    ]
    table = tabulate(result.importance, records, shows, result.importance[:SHOWN_FEATURES])
    return {
        "importance": replace(table, hidden_rows=len(result.importance) - table.n_rows)
        if table.n_rows
        else None
    }


def _of_class(at: int, row: Importance) -> float:
    return row.by_class[at]


def _curve(row: Importance, words: Wording) -> str:
    effect = words.feature(row.feature)
    if effect.categorical or effect.is_two_valued or row.acts_jointly:
        return "interacts" * row.acts_jointly
    return row.shape or "" if row.turn is None else f"{row.shape} at {words.value(row.feature, row.turn)}"


def facts(result: Result, words: Wording) -> dict[str, Any]:
    ranked = result.importance
    relied = max(
        (row for row in ranked if (row.reliance or 0) > 0), key=lambda r: r.reliance or 0, default=None
    )
    return {
        "subjects": {name: ("beeswarm", label) for name, label in _swarm_names(words).items()},
        "share_of_first_three": sum(row.importance for row in ranked[:3])
        / (sum(row.importance for row in ranked) or 1),
        "most_relied_on": relied if len(ranked) > 1 else None,
        "needless_features": [
            row.feature for row in ranked[:5] if row.reliance_interval and spans_zero(row.reliance_interval)
        ],
    }
