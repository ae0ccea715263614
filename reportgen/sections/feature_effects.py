"""The section on features, with each one's swing and the trend of the terms that use it."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reportgen.charts.types import Bar, Bars, Chart
from reportgen.context import Context, shared
from reportgen.present.formats import Format, correlation, signed
from reportgen.present.measures import CORRELATION, COUNT, Measure
from reportgen.present.tabular import Show, Tabular, attributes, ends, show_interval, show_number, tabulate
from reportgen.present.wording import SHOWN_BARS, Wording, slugs
from reportgen.sample import Sample, is_constant
from reportgen.sections.importance import ranking
from reportgen.sections.shared.contributions import parts_of
from reportgen.stats.estimate import Lead, leads
from reportgen.stats.grid import common_and_rare_levels, is_two_valued
from reportgen.table import Floats
from reportgen.values import Interval

NOTABLE_DIRECTION = 0.15
_TOLD_FEATURES = 4
_LEADING_FEATURES, _LEADING_WORDS = 3, 14  # in the summary
_MINOR, _LEVEL = 0.15, 0.98  # of the first feature's importance


@dataclass(frozen=True)
class FeatureEffect:
    feature: str
    categorical: bool
    n_terms: int
    direction: float | None
    effect: float | None  # its contribution over the top tenth of rows, less that over the bottom tenth
    swing: float | None
    marginal: float | None
    span: tuple[float, float] | None  # the two values between which the swing is taken
    extremes: tuple[str, str] | None  # the levels with the lowest and highest mean prediction
    earns_sentence: bool
    swing_interval: Interval = None
    is_date: bool = False
    is_two_valued: bool = False
    rare_levels: int = 0  # which set no swing


@dataclass(frozen=True, kw_only=True)
class Result:
    features: tuple[FeatureEffect, ...] = ()  # largest swing first
    leads: dict[str, Lead] = field(default_factory=dict)


def compute(context: Context) -> Result:
    sizes = [abs(swing.estimate) for swing in context.swings.values() if swing.estimate]
    return Result(features=ranked_features(context), leads=leads("features", sizes))


@shared
def ranked_features(context: Context) -> tuple[FeatureEffect, ...]:
    swings, (whole, sample, rows), margin = context.swings, parts_of(context), context.notable_swing
    ranks = replace(context.sample, target=context.sample.ranks(context.sample.target))
    turning = {row.feature for row in ranking(context) if row.shape in ("peaks", "dips", "irregular")}

    def measure(name: str) -> FeatureEffect:
        column, swing, positions = context.table[name], swings[name], whole.using(name)
        size = swing.estimate.value + 0.0 if swing.estimate else None
        direction = effect = marginal = None
        is_numeric = column.levels is None
        if is_numeric:
            direction, effect = _trend(column.values[rows], whole.total(positions), sample)
            marginal = _marginal(column.values, ranks)
        earns_sentence = (
            size is not None
            and direction is not None
            and effect is not None
            and abs(size) >= margin > 0
            and abs(direction) >= NOTABLE_DIRECTION
            and np.sign(size) == np.sign(effect) == np.sign(direction)
            and name not in turning
        )
        return FeatureEffect(
            feature=name,
            categorical=not is_numeric,
            n_terms=len(positions),
            direction=direction,
            effect=effect,
            swing=size,
            marginal=marginal,
            span=swing.span,
            extremes=swing.extremes,
            earns_sentence=bool(earns_sentence),
            swing_interval=swing.estimate.interval(-np.inf if is_numeric else 0.0)
            if swing.estimate
            else None,
            is_date=column.is_date,
            is_two_valued=is_two_valued(column.values),
            rare_levels=0 if is_numeric else len(common_and_rare_levels(column, context.sample)[1]),
        )

    with ThreadPoolExecutor(context.execution.workers) as threads:  # sorting releases the GIL
        return tuple(
            sorted(threads.map(measure, swings), key=lambda row: (-abs(row.swing or 0), row.feature))
        )


def _trend(values: Floats, total: Floats, sample: Sample) -> tuple[float | None, float | None]:
    """The direction of the feature's summed contribution, and its top tenth less its bottom tenth."""
    if not (known := np.isfinite(values)).any():
        return None, None
    sample, total = sample.where(known), total[known]
    own = sample.ranks(values[known])
    direction = None if is_constant(total) else sample.pearson(own, sample.ranks(total))
    return direction, _top_tenth_mean(own, total, sample) - _top_tenth_mean(-own, total, sample)


def _marginal(values: Floats, ranked: Sample) -> float | None:
    """The target of `ranked` is the ranks of the true one."""
    if (known := np.isfinite(values)).all():
        return ranked.pearson(ranked.ranks(values), ranked.target)
    return ranked.take(known).spearman(values[known], ranked.target[known])


def _top_tenth_mean(order: Floats, values: Floats, sample: Sample) -> float:
    """The mean over the tenth of rows that come last in `order`; ties at the cut share its last places."""
    counts, rows = sample.counts, round(sample.counts.sum())
    places = max(1, round(rows / 10))
    cut = sample.quantiles(order, [(rows - places) / max(1, rows - 1)], nearest=True)[0]
    above, level = order > cut, order == cut
    tied = (places - counts[above].sum()) * np.average(values[level], weights=counts[level])
    return float((values[above] @ counts[above] + tied) / places)


def measures(result: Result, words: Wording) -> Iterator[Measure]:
    yield Measure("features", len(result.features), COUNT)
    for row, name in zip(
        result.features, slugs(row.feature for row in result.features).values(), strict=True
    ):
        about, since = ("feature", row.feature), words.parts_since
        # Swings were once on the scale of the link, and set by rare levels too.
        swing_since = (
            2 if row.rare_levels or words.results.model.link != "identity" or row.is_two_valued else 1
        )
        yield Measure(
            f"swing.{name}",
            row.swing,
            words.target_unit,
            row.swing_interval,
            (*about, "swing"),
            True,
            swing_since,
        )
        if not row.categorical:
            yield Measure(
                f"feature_effect.{name}", row.effect, words.effect_unit, None, (*about, "effect"), since=since
            )
            yield Measure(
                f"direction.{name}", row.direction, CORRELATION, None, (*about, "direction"), since=since
            )
            yield Measure(f"marginal.{name}", row.marginal, CORRELATION, about=(*about, "marginal"))


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    bars = tuple(
        Bar(
            words.label(row.feature), row.swing, text if row.categorical else signed(text), row.swing_interval
        )
        for row in result.features[:SHOWN_BARS]
        if row.swing is not None and (text := words.units(row.swing))
    )
    return {
        "feature_effects": Bars(
            bars, f"Swing in {words.prediction_axis if words.classifies else words.target}", wide=True
        )
        if len(bars) > 1
        else None
    }


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    def numeric_only(header: str, attribute: str, write: Format) -> Show:
        return header, lambda row: "" if row.categorical else write(getattr(row, attribute)), "decimal"

    units = words.units
    table = tabulate(
        result.features,
        attributes("feature", "n_terms", "direction", "effect", "swing", "marginal")
        | ends("swing_interval", "swing_"),
        [
            ("Feature", lambda row: words.label(row.feature), "text"),
            show_number("Terms", "n_terms", str) if words.is_equation else None,
            show_number("Swing", "swing", units),
            show_interval("swing_interval", units),
            numeric_only("Top − bottom tenth", "effect", words.effect_units),
            numeric_only("Direction", "direction", correlation),
            numeric_only("Marginal", "marginal", correlation),
        ],
    )
    return {"feature_effects": words.of_one_class(table)}


def facts(result: Result, words: Wording) -> dict[str, Any]:
    ranked = words.results.importance
    clear = [row for row in ranked if row.is_clear and not row.acts_jointly]
    told = clear[:_TOLD_FEATURES]
    # A level or an exposure that few rows have can move the prediction most, and still rank low.
    widest = next((row for row in clear[_TOLD_FEATURES:] if row.feature == result.features[0].feature), None)
    return {
        **_headline(words),
        "effect_of": {row.feature: row for row in result.features},
        "told_features": [*told, widest] if widest else told,
        "joint_features": [row for row in ranked[:_TOLD_FEATURES] if row.acts_jointly],
        # A swing does not reach them, so an effect that lies there goes unseen.
        "has_tails": any(row.span and not row.is_two_valued for row in result.features),
        "spans": {row.feature: words.span(row.feature) for row in result.features if row.span},
        "wider_spans": {
            row.feature: words.span(row.feature, row.beyond_swing) for row in ranked if row.beyond_swing
        },
        "steps": {
            row.feature: [words.cell(row.feature, end) for end in row.span][
                :: 1 if (row.swing or 0) > 0 else -1
            ]
            for row in result.features
            if row.span and row.is_two_valued
        }
        | {row.feature: row.extremes for row in result.features if row.extremes},
        "turns": {row.feature: words.value(row.feature, row.turn) for row in ranked if row.turn is not None},
        "ties": list(
            {frozenset((row.feature, row.tied_to)): row for row in ranked[::-1] if row.tied_to}.values()
        )[::-1],
        "reversed_features": [
            row
            for row in result.features
            if row.earns_sentence
            and (row.direction or 0) * (row.marginal or 0) < 0
            and abs(row.marginal or 0) >= 0.1
        ],
    }


def _headline(words: Wording) -> dict[str, Any]:
    """The features that the summary names, with those that share a verb together."""
    results, length = words.results, 0
    leading: list[Any] = []
    for row in (ranked := results.importance[:_LEADING_FEATURES]):
        length += len(words.label(row.feature).split())
        if row.importance > _MINOR * ranked[0].importance and (length <= _LEADING_WORDS or len(leading) < 2):
            leading.append(row)
    terms = results.coefficients[0].rows if results.is_regression else ()
    told_by_coefficients = {
        (term.recodes or term).feature
        for term in terms
        if (term.stands_alone or term.recodes) and term.study_interval
    }
    trends: dict[str, list[Any]] = {}
    for row in leading:
        # Where coefficients lead, no other sentence would name an irregular curve's feature.
        is_plain = not (row.acts_jointly or words.classes) and (
            row.shape != "irregular" or told_by_coefficients
        )
        if row.is_clear and is_plain and row.feature not in told_by_coefficients:
            trends.setdefault(_verb(words.feature(row.feature), row.shape), []).append(row)
    return {
        "leading_features": leading,
        "leaders_are_level": len(leading) > 1 and leading[1].importance > _LEVEL * leading[0].importance,
        "trends": trends,
        "trends_name_all": sum(map(len, trends.values())) == len(leading),
        "tied_leader": next((row for row in leading if row.tied_to), None),
        "coefficients_lead": bool(told_by_coefficients),
    }


def _verb(effect: FeatureEffect, shape: str | None) -> str:
    return "higher" if effect.is_two_valued else "highest" if effect.categorical else shape or ""
