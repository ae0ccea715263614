"""Partial dependence on the chosen features and pairs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np

from reportgen.charts.types import Chart, Panel
from reportgen.context import Context
from reportgen.present.curve_chart import (
    DRAWN_LEVELS,
    axis_place,
    class_lines,
    curve_chart,
    gap_points,
    without_outliers,
)
from reportgen.present.drawn import drawn
from reportgen.present.formats import bounds
from reportgen.present.measures import CORRELATION, MeanSurface, Measure
from reportgen.present.pair_chart import pair_chart
from reportgen.present.tabular import Tabular, tabulate
from reportgen.present.wording import COLOURED, Wording, slugs
from reportgen.sections.feature_effects import ranked_features
from reportgen.sections.importance import ranking
from reportgen.sections.interactions import PairStrength, notable, paired
from reportgen.stats.dependence import PAIR_LEVELS, CurveRows, Dependence, PairDependence
from reportgen.stats.estimate import band
from reportgen.stats.grid import is_whole
from reportgen.table import Floats

DEFAULT_PLOTS, DEFAULT_PAIRS, PANEL_CURVES, PANEL_LEVELS = 6, 2, 12, 12
_MOST_BAND_POINTS = 1_000
_TELLING_ROWS = 1_000  # enough to show whether a feature has values between its grid's, or only whole ones


@dataclass(frozen=True, kw_only=True)
class Result:
    dependence: tuple[Dependence, ...] = ()
    pairs: tuple[PairDependence, ...] = ()
    unused_features: tuple[str, ...] = ()  # chosen for a plot, but not read by the model
    plots_by_rank: int | None = None  # how many of the curves the chapter shows, if the study chose none
    curve_rows: tuple[CurveRows, ...] = drawn(())


def compute(context: Context) -> Result:
    chosen, used = context.study.dependence.features, set(context.model.features)
    found, by_rank = [], None
    if chosen is None:
        important = [row.feature for row in ranking(context) if row.importance][:DEFAULT_PLOTS]
        # Those with the widest swings have their files too.
        widest = [row.feature for row in ranked_features(context) if row.swing != 0][:DEFAULT_PLOTS]
        chosen, by_rank = (*important, *widest), len(important)
        found = [_found_pair(context, pair) for pair in notable(paired(context))[:DEFAULT_PAIRS]]
    entries = [(entry,) if isinstance(entry, str) else tuple(entry) for entry in chosen]
    usable = dict.fromkeys(entry for entry in entries if used.issuperset(entry))
    context.sweeps.prepare(single := [entry[0] for entry in usable if len(entry) == 1])
    curves = [context.sweeps.one_way(feature) for feature in single]
    return Result(
        dependence=tuple(
            _completed(context, curve, context.sweeps.grid(curve.feature)) for curve, _ in curves
        ),
        pairs=(*(context.sweeps.two_way(entry[0], entry[1]) for entry in usable if len(entry) == 2), *found),
        unused_features=tuple(dict.fromkeys(name for entry in entries for name in entry if name not in used)),
        plots_by_rank=by_rank,
        curve_rows=tuple(_as_drawn(context, *each) for each in curves),
    )


def _found_pair(context: Context, pair: PairStrength) -> PairDependence:
    output = context.every_class.index(pair.class_label) if pair.class_label else None
    found = context.sweeps.two_way(pair.first, pair.second, context.model.pair_rows, output)
    return replace(found, class_label=pair.class_label)


def _as_drawn(context: Context, curve: Dependence, rows: CurveRows) -> CurveRows:
    """Percentiles lie far apart in a long tail, where an equation may bend unseen."""
    name, sweeps = curve.feature, context.sweeps
    grid, values = sweeps.grid(name), context.table[name].values[:_TELLING_ROWS]
    if not context.design or len(grid) < 2 or curve.undefined or np.isin(values, grid).all():
        return rows
    between = gap_points(curve)
    finer = np.union1d(grid, between.round() if is_whole(values) else between)
    if len(finer) == len(grid) or not sweeps.bends_between(name, grid, finer, axis_place(curve)):
        return rows
    fine, fine_rows = sweeps.on_grid(name, finer)
    return replace(fine_rows, finer=_completed(context, fine, finer)) if np.isfinite(fine.std).all() else rows


def _completed(context: Context, curve: Dependence, grid: Floats) -> Dependence:
    """With its confidence bands, and each class's curve only if every class is reported."""
    curve = replace(curve, by_class=curve.by_class * bool(context.every_class))
    if context.refits.obstacle or not 0 < len(grid) <= _MOST_BAND_POINTS:
        return curve
    means = context.refits.around(np.array(curve.mean), curve.feature, grid, clipped=True)
    limits = context.model.bounds or ((0, 1) if context.loaded.class_label else (-np.inf, np.inf))
    return replace(curve, band=band(means, *limits), centered_band=band([each - means[0] for each in means]))


def measures(result: Result, words: Wording) -> Iterator[Measure]:
    names, unit = _figure_names(result, words), words.target_unit
    since = 1 if result.plots_by_rank is None else 2  # the default plots were once chosen by swing alone
    widest = [row.feature for row in words.results.features[:DEFAULT_PLOTS]]
    for one in result.dependence:
        curve = MeanSurface((one.feature,), (one.grid,), one.mean, one.missing_mean)
        about = "curve", one.feature, "mean"
        yield Measure(
            names[one.feature],
            curve,
            unit,
            about=about,
            since=1 if one.feature in widest and not words.has_link else since,
        )
    short = slugs(row.feature for row in words.results.features)
    if result.plots_by_rank is not None:
        unit = unit._replace(scale=None)  # which pairs are found can change with little change in the model
    for pair in result.pairs:
        subject = "curve", " and ".join(pair.features)
        surface = MeanSurface(pair.features, (pair.first_grid, pair.second_grid), pair.mean)
        yield Measure(names[pair.features], surface, unit, about=(*subject, "mean"))
        name = ".".join(short[feature] for feature in pair.features)
        yield Measure(
            f"h.{name}", pair.h, CORRELATION._replace(scale=unit.scale and 1.0), about=(*subject, "h")
        )


def _figure_names(result: Result, words: Wording) -> dict[Any, str]:
    """Of each plotted feature and pair."""
    short = slugs(row.feature for row in words.results.features)
    names: dict[Any, str] = {one.feature: f"dependence_{short[one.feature]}" for one in result.dependence}
    return names | {p.features: "dependence_" + "__".join(short[f] for f in p.features) for p in result.pairs}


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    names = _figure_names(result, words)
    curves = {
        one.feature: (one, rows)
        for one, rows in zip(result.dependence, result.curve_rows, strict=True)
        if len(one.grid) > 1
    }
    panel: Any = tuple(
        _curve(*curves[one.feature], words, in_panel=True) for one in _shown(result)[:PANEL_CURVES]
    )
    return {
        **{names[feature]: _curve(*curve, words) for feature, curve in curves.items()},
        "dependence": Panel(panel) if len(panel) > 1 else None,
        **{names[pair.features]: pair_chart(pair, words) for pair in result.pairs},
    }


def _shown(result: Result) -> list[Dependence]:
    return [one for one in result.dependence[: result.plots_by_rank] if len(one.grid) > 1]


def _curve(one: Dependence, rows: CurveRows, words: Wording, *, in_panel: bool = False) -> Chart:
    centered, levels = words.study.dependence.centered, PANEL_LEVELS if in_panel else DRAWN_LEVELS
    quantity = "Probability" if words.classes else words.prediction_axis
    change = f"Change in {quantity.replace('Pr', 'pr', 1) if quantity.startswith('Pr') else quantity}"
    common: dict[str, Any] = {"x_axis": words.label(one.feature), "y_axis": change if centered else quantity}
    if words.classes:
        return class_lines(one, rows, _drawn_classes(words), centered=centered, most_levels=levels, **common)
    limits = (0.0, 1.0) if words.classifies else (words.results.data.lowest, words.results.data.highest)
    curve = curve_chart(one, rows, centered=centered, bounds=limits, most_levels=levels, **common)
    # Two bands in a small plot would hide each other.
    return replace(curve, individual=(), spread=() if curve.low else curve.spread) if in_panel else curve


def _drawn_classes(words: Wording) -> dict[str, int]:
    """The commonest, with their places among all."""
    rows = sorted(words.results.classification.classes, key=lambda row: -row.frequency)[:COLOURED]
    return {label: at for at, label in enumerate(words.classes) if any(row.label == label for row in rows)}


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    pairs = _pair_table(result, words) if result.pairs else None
    return {"dependence": _curve_table(result, words), "pair_dependence": pairs}


def _curve_table(result: Result, words: Wording) -> Tabular:
    rows = []
    for curve in result.dependence:
        own, none = words.results.model.class_label, (None,) * len(curve.grid)
        classes = dict(zip(words.classes, curve.by_class, strict=False)) or {own: (curve.mean, curve.std)}
        for label, (mean, std) in classes.items():
            low, high = curve.band if curve.band and label == own else (none, none)
            rows += [
                (curve.feature, label, *point) for point in zip(curve.grid, mean, std, low, high, strict=True)
            ]
    records = {
        name: itemgetter(at)
        for at, name in enumerate(("feature", "class", "value", "mean", "std", "low", "high"))
    }
    return tabulate(
        rows,
        records | {"value": lambda row: _recorded(row[0], row[2], words)},
        [
            ("Feature", lambda row: words.label(row[0]), "text"),
            ("Class", itemgetter(1), "text") if words.classes else None,
            ("Value", lambda row: words.cell(row[0], row[2]), "right"),
            ("Mean", lambda row: words.units(row[3]), "decimal"),
            ("95% interval", lambda row: "" if row[5] is None else bounds(row[5:], words.units), "right"),
            ("SD", lambda row: words.units(row[4]), "decimal"),
        ],
    )


def _pair_table(result: Result, words: Wording) -> Tabular:
    rows = [
        (
            pair.features[0],
            first,
            pair.features[1],
            second,
            mean,
            pair.class_label or words.results.model.class_label,
        )
        for pair in result.pairs
        for first, means in zip(pair.first_grid, pair.mean, strict=True)
        for second, mean in zip(pair.second_grid, means, strict=True)
    ]
    names = ("first", "first_value", "second", "second_value", "mean", *["class"] * bool(words.classes))
    return tabulate(
        rows,
        {name: itemgetter(at) for at, name in enumerate(names)}
        | {
            "first_value": lambda row: _recorded(row[0], row[1], words),
            "second_value": lambda row: _recorded(row[2], row[3], words),
        },
        [
            ("First", lambda row: f"{words.label(row[0])} = {words.cell(row[0], row[1])}", "text"),
            ("Second", lambda row: f"{words.label(row[2])} = {words.cell(row[2], row[3])}", "text"),
            ("Class", itemgetter(5), "text") if words.classes else None,
            ("Mean", lambda row: words.units(row[4]), "decimal"),
        ],
    )


def _recorded(feature: str, value: float | str, words: Wording) -> float | str:
    return words.cell(feature, value) if words.feature(feature).is_date else value


def facts(result: Result, words: Wording) -> dict[str, Any]:
    names, settings = _figure_names(result, words), words.study.dependence
    curves = [one for one in result.dependence if len(one.grid) > 1]
    grids = {names[pair.features]: (pair.first_grid, pair.second_grid) for pair in result.pairs}
    finer = {rows.finer.feature: rows.finer for rows in result.curve_rows if rows.finer}
    return {
        "has_finer_curves": bool(finer),
        "centered": settings.centered,
        "grid_points": settings.grid_points,
        "plots": names,
        "named_pairs": [(pair.first, pair.second) for pair in notable(words.results)],
        # The captions of a figure named after its subject are those of its kind, given that subject.
        "subjects": {names[one.feature]: ("curve", one) for one in curves}
        | {names[pair.features]: ("pair", pair) for pair in result.pairs},
        "shown_curves": _shown(result),
        "panel_curves": PANEL_CURVES,
        "panel_levels": PANEL_LEVELS,
        "mean_ranges": {
            one.feature: bounds(_extent(one, finer.get(one.feature, one), settings.centered), words.units)
            for one in curves
        },
        "undrawn_curves": [one for one in result.dependence if len(one.grid) < 2],
        "tied_curves": [one for one in _shown(result) if one.local_effect and not words.classes],
        "pairs_short_of_levels": [
            name
            for name, pair in grids.items()
            if any(len(g) == PAIR_LEVELS and isinstance(g[0], str) for g in pair)
        ],
        "pairs_short_of_outliers": [
            name for name, pair in grids.items() if any(g[without_outliers(g)] != g for g in pair)
        ],
    }


def _extent(one: Dependence, as_drawn: Dependence, centered: bool) -> tuple[float, float]:
    hidden = np.setdiff1d(one.grid, one.grid[without_outliers(one.grid)])
    means = np.array(as_drawn.mean)[~np.isin(as_drawn.grid, hidden)] - one.mean[0] * centered
    return float(means.min()), float(means.max())


def warnings(result: Result, _: Wording) -> list[str]:
    return [f"The model does not use {name!r}, so it has no plot." for name in result.unused_features]


def is_needed(result: Result, words: Wording) -> bool:
    """If the study chooses its plots, or a term bends or joins features, which no coefficient shows."""
    terms = [row for table in words.results.coefficients[:1] for row in table.rows[1:]]
    return result.plots_by_rank is None or not all(row.stands_alone for row in terms)
