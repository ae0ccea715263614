"""The mean change in prediction from one value of a feature to another, on the target's scale."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from reportgen.context import Context
from reportgen.errors import InputError, suggest
from reportgen.models.levels import fold
from reportgen.present.formats import signed
from reportgen.present.measures import Measure, Unit
from reportgen.present.tabular import Show, Tabular, attributes, ends, show_interval, show_number, tabulate
from reportgen.present.wording import Wording, slugs
from reportgen.stats.coefficients import reference_levels
from reportgen.stats.refit import Refits
from reportgen.stats.swings import Swing, change
from reportgen.table import to_datetimes
from reportgen.values import Interval, spans_zero

_MOST_LEVELS, _SHOWN_LEVELS = 50, 12
OBSERVED = "observed"


@dataclass(frozen=True)
class FeatureContrast:
    feature: str
    start: float | str  # a level, a date, a number, or OBSERVED for a step from each row's own value
    end: float | str
    estimate: float
    interval: Interval
    level_share: float | None = None  # of the rows that have the level `end`
    step: float | None = None
    class_label: str | None = None  # where the report covers more than two


@dataclass(frozen=True, kw_only=True)
class Result:
    contrasts: tuple[FeatureContrast, ...] = ()


def compute(context: Context) -> Result:
    if context.study.model is None:
        return Result()
    steps = _steps(context)
    references = reference_levels(context.design, context.table) if context.design else {}
    by_class = {label: context.refits.for_output(at) for at, label in enumerate(context.every_class)}
    found: list[FeatureContrast] = []
    for feature in context.model.features:
        swing = context.swings[feature]
        for label, refits in by_class.items() or [(None, context.refits)]:
            if context.table[feature].levels is not None:
                rows = _of_levels(feature, references.get(feature), refits, context)
            elif feature in steps:
                rows = _of_step(feature, steps[feature], refits)
            else:
                rows = _of_span(feature, swing, refits, context)
            found += (replace(row, class_label=label) for row in rows)
    return Result(contrasts=tuple(found))


def _steps(context: Context) -> dict[str, float]:
    numeric = {fold(name): name for name in context.model.features if context.table[name].levels is None}
    steps = context.study.model.steps if context.study.model else {}
    if unknown := [name for name in steps if fold(name) not in numeric]:
        advice = suggest(unknown[0], numeric.values())
        raise InputError(f"model.steps: the model has no numeric feature {unknown[0]!r}. {advice}")
    return {numeric[fold(name)]: step for name, step in steps.items()}


def _of_span(feature: str, swing: Swing, refits: Refits, context: Context) -> Iterator[FeatureContrast]:
    if not ((moved := swing.estimate) and swing.span and swing.span[0] < swing.span[1]):
        return
    points = np.array(swing.span)
    if refits is not context.refits:
        [moved] = change(refits, feature, points, refits.mean_predictions(feature, points))
    is_date = context.table[feature].is_date
    start, end = np.datetime_as_string(to_datetimes(points), "D").tolist() if is_date else swing.span
    yield FeatureContrast(feature, start, end, moved.value, moved.interval())


def _of_step(feature: str, step: float, refits: Refits) -> Iterator[FeatureContrast]:
    points = np.array([0.0, step])
    if not np.isfinite(means := refits.mean_predictions(feature, points, shift=True)).all():
        raise InputError(
            f"model.steps: with {feature!r} raised by {step:g}, the model is not finite in some rows."
        )
    [moved] = change(refits, feature, points, means, shift=True)
    yield FeatureContrast(
        feature, OBSERVED, f"{OBSERVED} + {step:g}", moved.value, moved.interval(), step=step
    )


def _of_levels(
    feature: str, reference: str | None, refits: Refits, context: Context
) -> Iterator[FeatureContrast]:
    """The commonest levels against the reference, or else against the commonest of all."""
    column, known = context.table[feature], np.isfinite(context.table[feature].values)
    names = [*map(str, column.levels or ())]
    counts = context.sample.where(known).sums_by(column.values[known].astype(np.intp))
    common = [code for code in np.argsort(-counts, kind="stable")[:_MOST_LEVELS].tolist() if counts[code]]
    if len(common) < 2:
        return
    first = common[0] if reference is None else names.index(reference)
    points = np.array([first, *sorted(set(common) - {first})], dtype=float)
    if np.isfinite(means := refits.mean_predictions(feature, points)).all():
        for code, moved in zip(map(int, points[1:]), change(refits, feature, points, means), strict=True):
            share = float(counts[code] / counts.sum())
            yield FeatureContrast(feature, names[first], names[code], moved.value, moved.interval(), share)


def in_chapter(result: Result, words: Wording) -> bool:
    """Where every coefficient is a contrast already, or the swings say the same, it would be a repeat."""
    results = words.results
    if not results.is_regression:
        return any(row.step for row in result.contrasts)
    return results.model.link != "identity" or not all(
        row.stands_alone for row in results.coefficients[0].rows[1:]
    )


def measures(result: Result, words: Wording) -> Iterator[Measure]:
    """Levels come and go, and so does the commonest, so a factor drifts by its swing and its curve."""
    features = slugs(row.feature for row in result.contrasts)
    levels = slugs(str(row.end) for row in result.contrasts if row.level_share)
    for row in result.contrasts:
        if row.class_label not in (None, words.results.model.class_label):
            continue
        name = f"contrast.{features[row.feature]}"
        if row.level_share:
            yield Measure(
                f"{name}.{levels[str(row.end)]}", row.estimate, Unit(words.units, None), row.interval
            )
        else:
            about = "feature", row.feature, f"step of {row.step:g}" if row.step else "contrast"
            yield Measure(
                name,
                row.estimate,
                words.target_unit if row.step else Unit(words.units, None),
                row.interval,
                about,
            )


def _shown(result: Result) -> list[FeatureContrast]:
    """With several classes, the steps that the study asks for would be lost among the rest."""
    if steps := [row for row in result.contrasts if row.step and row.class_label]:
        return steps
    levels = Counter((row.feature, row.class_label) for row in result.contrasts)
    return [row for row in result.contrasts if levels[row.feature, row.class_label] < _SHOWN_LEVELS]


def _compared(row: FeatureContrast, words: Wording) -> str:
    if row.step:
        return words.per(row.feature, row.step)
    if isinstance(row.start, str) or isinstance(row.end, str):
        return f"{row.end} against {row.start}"
    return " against ".join(reversed(words.span(row.feature, (row.start, row.end)).split(" to ")))


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    records = attributes("feature") | {"from": attrgetter("start"), "to": attrgetter("end")}
    shows: list[Show] = [
        ("Feature", lambda row: words.label(row.feature), "text"),
        ("Contrast", lambda row: _compared(row, words), "text"),
        show_number("Difference", "estimate", lambda value: signed(words.units(value))),
        show_interval("interval", words.units),
    ]
    records |= attributes("estimate") | ends("interval")
    if words.classes:
        records["class"] = lambda row: row.class_label or words.results.model.class_label
        shows.insert(2, ("Class", records["class"], "text"))
    return {"contrasts": tabulate(result.contrasts, records, shows, _shown(result))}


def facts(result: Result, words: Wording) -> dict[str, Any]:
    shown = _shown(result)
    listed = {row.feature for row in shown}
    sure = [row for row in shown if not spans_zero(row.interval) and (row.level_share or 1) >= 0.01]
    # Of many levels one stands out by chance, so the factor as a whole must be clear.
    levels = Counter((row.feature, row.class_label) for row in shown)
    clear = {row.feature for row in words.results.importance if row.is_clear}
    clear -= {*words.results.clustered_factors}
    sure = [row for row in sure if levels[row.feature, row.class_label] == 1 or row.feature in clear]
    if words.results.is_regression and not words.has_link:  # the others are coefficients already
        told = {row.feature for row in words.results.coefficients[0].rows if row.stands_alone}
        sure = [row for row in sure if row.feature not in told]
    stepped = (list(rows) for _, rows in groupby((row for row in shown if row.step), attrgetter("feature")))
    largest = [max(rows, key=lambda row: abs(row.estimate)) for rows in (sure, *stepped) if rows]
    factors = dict.fromkeys(row.feature for row in result.contrasts if row.level_share)
    return {
        "has_feature_contrasts": bool(shown),
        "named_contrasts": [(row, _compared(row, words)) for row in list(dict.fromkeys(largest))[:3]],
        "unsure_contrasts": [row.feature for row in shown if spans_zero(row.interval)],
        "factors_not_shown": [feature for feature in factors if feature not in listed],
    }
