"""Where the model fails: its residuals along the prediction, and the labels with the largest error."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.charts.types import Chart, Forest, ForestRow, Line, PointRange, Scatter
from reportgen.context import Context
from reportgen.present.drawn import drawn
from reportgen.present.formats import signed
from reportgen.present.measures import COUNT, Measure
from reportgen.present.tabular import Show, Tabular, attributes, ends, show_interval, show_number, tabulate
from reportgen.present.wording import Wording
from reportgen.sample import Sample, is_binary, is_constant
from reportgen.stats.bands import FIFTHS, are_fifths, bands_of
from reportgen.stats.groups import constant_within
from reportgen.stats.jackknife import Folds, Jackknives
from reportgen.stats.label_means import means_by_label
from reportgen.stats.rank_tests import ALPHA, holm
from reportgen.table import Column, Floats, Table, or_none
from reportgen.values import Interval, Numbers, around, spans_zero

FEWEST_ROWS = 5  # of a label
_FEWEST_IN_ALL, _MOST_LABELS, _SHOWN, _DRAWN_POINTS = 25, 2_000, 8, 1_000
_NOTABLE_EXCESS = 1.25  # the ratio of the errors at the two ends of the predictions
_WEAK_EXCESS = 1.05  # over all rows; a level that holds nearly all of them can exceed only the few others
_NOTABLE_BIAS = 0.25  # of the overall error


@dataclass(frozen=True)
class Spot:
    column: str
    label: str
    rows: int
    mae: float
    interval: Interval
    bias: float  # the mean of observed less predicted
    bias_interval: Interval
    p: float | None  # of its error being that of the other rows
    p_adjusted: float | None = None
    is_weak: bool = False
    expected_mae: float | None = None  # of a classifier, were its own probabilities right
    is_by_rows: bool = False  # no cluster divides its label, so its rows are the units


@dataclass(frozen=True)
class Stretch:
    """A band of the rows, by their prediction: a fifth, unless ties prevent it."""

    prediction: float
    bias: float
    bias_interval: Interval
    is_biased: bool
    mae: float
    is_unusual: bool  # its error differs from that of the other rows
    share: float = 1 / FIFTHS  # of the rows


@dataclass(frozen=True)
class Errors:
    on_test_rows: bool
    is_over_all_classes: bool
    rows: int
    mae: float
    spots: tuple[Spot, ...]  # largest error first
    stretches: tuple[Stretch, ...] = ()
    bias: float = 0.0  # of a numeric target, over all rows
    bias_interval: Interval = None

    @property
    def band(self) -> str:
        return "fifth" if are_fifths(np.array([each.share for each in self.stretches])) else "band"

    @property
    def is_biased(self) -> bool:
        is_clear = self.bias_interval is not None and not spans_zero(self.bias_interval)
        return is_clear and abs(self.bias) > _NOTABLE_BIAS * self.mae


@dataclass(frozen=True, kw_only=True)
class Result:
    errors: Errors | None = None
    residuals: tuple[Numbers, Numbers] = drawn(((), ()))  # predicted, and observed less that


def compute(context: Context) -> Result:
    loaded, main = context.loaded, context.main
    if not context.study.model:
        return Result()
    sample, table, units, labels = context.sample, context.table, context.jackknives, context.identities
    if loaded.test_sample and main.test and len(loaded.test_sample) >= _FEWEST_IN_ALL:
        sample, table, units = loaded.test_sample, main.test, Jackknives(loaded.test_sample)
        labels = dict(loaded.test_identities)
        outputs = loaded.clipped(context.model.outputs(table))
    else:
        outputs = loaded.clipped(context.outputs)
    predicted = outputs[main.output]
    residuals = sample.target - predicted
    is_joint = bool(context.every_class)
    expected = 2 * predicted * (1 - predicted) if loaded.class_label is not None else None
    if sample.outcomes and is_joint:
        expected = 1 - np.sum(outputs**2, axis=0)
        residuals = 1 - outputs[sample.outcomes.codes, np.arange(len(sample))]
    mae = sample.mean(np.abs(residuals))
    if len(sample) < _FEWEST_IN_ALL or mae <= 1e-9 * sample.sd or not sample.sd:
        return Result()
    spots = [
        spot
        for name, column in (_factors(table, context.model.features) | labels).items()
        for spot in _spots(name, column, residuals, expected, sample, _serving(name, labels, sample, units))
    ]
    adjusted = or_none(holm(np.array([spot.p for spot in spots], dtype=float)))
    spots = [
        replace(spot, p_adjusted=p, is_weak=p is not None and p < ALPHA and spot.mae > _WEAK_EXCESS * mae)
        for spot, p in zip(spots, adjusted, strict=True)
    ]
    spots.sort(key=lambda spot: -spot.mae)
    errors = Errors(sample is not context.sample, is_joint, len(sample), mae, tuple(spots))
    if loaded.class_label is not None:  # the calibration curve shows what its residuals would
        return Result(errors=errors)
    stretches = tuple(_stretches(predicted, residuals, sample, units))
    x, y = zip(*sorted(np.array([predicted, residuals]).T[:_DRAWN_POINTS].tolist()), strict=True)
    whole = means_by_label(residuals, np.zeros(len(sample), np.intp), 1, sample, units.serving())
    [bias], [margin] = whole.means.tolist(), or_none(whole.margins)
    errors = replace(errors, stretches=stretches, bias=bias, bias_interval=around(bias, margin))
    return Result(errors=errors, residuals=(x, y))


def _factors(table: Table, features: tuple[str, ...]) -> dict[str, Column]:
    """The features that have levels, or hold only 0 and 1."""
    found = {}
    for name in features:
        if (column := table[name]).levels is not None:
            found[name] = column.as_labels()
        elif is_binary(column.values):
            found[name] = Column(column.values, ("0", "1"))
    return found


def _serving(name: str, identities: dict[str, Column], sample: Sample, units: Jackknives) -> list[Folds]:
    """A cluster that holds an identity's whole label cannot say how sure that label's own error is."""
    serving = units.serving([name])
    if name in identities:
        serving = [
            f
            for f in serving
            if not (f.column and constant_within(sample.clusters[f.column], identities[name]))
        ]
    return serving or [units.rows]


def _spots(
    name: str,
    column: Column,
    residuals: Floats,
    expected: Floats | None,
    sample: Sample,
    serving: list[Folds],
) -> Iterator[Spot]:
    counts = np.bincount(column.codes)
    common = np.argsort(-counts, kind="stable")[:_MOST_LABELS]
    chosen = common[(counts[common] >= FEWEST_ROWS) & (counts[common] < len(sample))]
    if not len(chosen):
        return
    places = np.full(len(counts), len(chosen))
    places[chosen] = np.arange(len(chosen))
    size, bias = (
        means_by_label(values, places[column.codes], len(chosen), sample, serving)
        for values in (np.abs(residuals), residuals)
    )
    foreseen = None if expected is None else sample.means_by(column.codes, expected)
    numbers = (size.means, size.margins, bias.means, bias.margins, size.p_others)
    for code, mae, margin, mean, mean_margin, p in zip(chosen, *map(or_none, numbers), strict=True):
        # Errors are skewed, so the upper end is taken on a log scale.
        interval = (
            None
            if margin is None
            else (max(0, mae - margin), mae * float(np.exp(min(3, margin / (mae or 1)))))
        )
        label = (column.levels or ())[code]
        spot = Spot(name, label, int(counts[code]), mae, interval, mean, around(mean, mean_margin), p)
        spot = replace(spot, is_by_rows=bool(sample.clusters) and serving[0].column is None)
        yield spot if foreseen is None else replace(spot, expected_mae=float(foreseen[code]))


def _stretches(predicted: Floats, residuals: Floats, sample: Sample, units: Jackknives) -> Iterator[Stretch]:
    if is_constant(predicted) or (codes := bands_of(predicted, sample)) is None:
        return
    shares = np.bincount(codes, sample.counts) / sample.counts.sum()
    size = means_by_label(np.abs(residuals), codes, len(shares), sample, units.serving())
    mae, is_unusual = sample.mean(np.abs(residuals)), holm(size.p_others) < ALPHA
    # Where errors are clearly smaller and mostly of one sign, the other rows' scatter would hide a bias.
    is_steady = is_unusual & (size.means < mae) & (np.abs(sample.means_by(codes, residuals)) > size.means / 2)
    # Counts that are all 0 agree by chance.
    is_steady &= [not is_constant(sample.target[codes == code]) for code in range(len(shares))]
    bias = means_by_label(residuals, codes, len(shares), sample, units.serving(), is_steady)
    is_notable = np.abs(bias.means) > _NOTABLE_BIAS * mae
    yield from map(
        Stretch,
        sample.means_by(codes, predicted).tolist(),
        bias.means.tolist(),
        map(around, bias.means.tolist(), or_none(bias.margins)),
        (is_notable & (holm(bias.p_zero) < ALPHA)).tolist(),
        size.means.tolist(),
        is_unusual.tolist(),
        shares.tolist(),
    )


def measures(result: Result, _: Wording) -> Iterator[Measure]:
    if result.errors:
        yield Measure("weak_spots", sum(spot.is_weak for spot in result.errors.spots), COUNT)


def _shown(errors: Errors) -> list[Spot]:
    """The weak spots, and then the largest of the other errors."""
    chosen = sorted(errors.spots, key=lambda spot: not spot.is_weak)[:_SHOWN]
    return sorted(chosen, key=lambda spot: -spot.mae)


def _name(spot: Spot, words: Wording) -> str:
    return f"{words.label(spot.column)}: {spot.label}"


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    if not (errors := result.errors):
        return {}
    found: dict[str, Chart | None] = {}
    if result.residuals[0]:
        x, y, intervals = (
            [getattr(s, key) for s in errors.stretches] for key in ("prediction", "bias", "bias_interval")
        )
        low, high = zip(*intervals, strict=True) if intervals and all(intervals) else (None, None)
        trend = Line(f"Mean of each {errors.band}", tuple(x), tuple(y), low, high) if x else None
        found["residuals"] = Scatter(
            *result.residuals, words.prediction_axis, "Observed less predicted", zero_line=True, trend=trend
        )
    if sum(bool(spot.interval) for spot in errors.spots) > 2:
        rows = tuple(
            ForestRow(_name(s, words) + " *" * s.is_weak, (PointRange(s.mae, s.interval),))
            for s in _shown(errors)
        )
        found["errors"] = Forest(
            rows, "Mean absolute error", reference=errors.mae, reference_label="All rows"
        )
    return found


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    if not (errors := result.errors) or not errors.spots:
        return {}
    records = attributes("column", "label", "rows", "mae") | ends("interval") | attributes("bias")
    records |= (
        ends("bias_interval", "bias_") | attributes("p", "p_adjusted") | {"weak": lambda spot: spot.is_weak}
    )
    shows: list[Show] = [
        ("Rows with", lambda spot: _name(spot, words), "text"),
        show_number("Rows", "rows", COUNT.write),
        show_number("MAE", "mae", words.units),
        show_interval("interval", words.units),
        show_number("Mean residual", "bias", lambda value: signed(words.units(value))),
        ("Weak spot", lambda spot: "yes" * spot.is_weak, "text"),
    ]
    return {"errors": tabulate(errors.spots, records, shows)}


def facts(result: Result, _: Wording) -> dict[str, Any]:
    if not (errors := result.errors):
        return {}
    stretches = errors.stretches
    biased = max((s for s in stretches if s.is_biased), key=lambda s: abs(s.bias), default=None)
    outer = sorted(stretches[:1] + stretches[-1:], key=lambda s: s.mae)
    is_uneven = any(s.is_unusual for s in outer) and outer[1].mae > _NOTABLE_EXCESS * outer[0].mae
    return {
        "weak_spots": (weak := [spot for spot in errors.spots if spot.is_weak]),
        "errors_are_foreseen": all(
            s.expected_mae and s.interval and s.expected_mae >= s.interval[0] for s in weak
        ),
        "worst_is_biased": not errors.is_over_all_classes
        and any(not spans_zero(s.bias_interval) and abs(s.bias) > s.mae / 2 for s in weak[:1]),
        "tested_spots": [spot for spot in errors.spots if spot.p is not None],
        "tested_by_rows": list(dict.fromkeys(s.column for s in errors.spots if s.is_by_rows and s.interval)),
        "shows_untested": not all(spot.interval for spot in _shown(errors)),
        "shows_weak_first": _shown(errors) != list(errors.spots[:_SHOWN]),
        "biased_stretch": biased,
        "biased_place": stretches.index(biased) if biased else None,
        "error_is_uneven": is_uneven,
        "fewest_spot_rows": FEWEST_ROWS,
    }


def in_chapter(result: Result, _: Wording) -> bool:
    shown = [spot for spot in result.errors.spots if spot.interval] if result.errors else []
    return (
        bool(result.errors and (result.errors.stretches or result.errors.is_biased))
        or len(shown) > 2
        or any(s.is_weak for s in shown)
    )


def is_needed(result: Result, words: Wording) -> bool:
    """A classifier's larger errors are no finding where its own probabilities foresee them."""
    return bool(result.errors) and not (words.classifies and facts(result, words)["errors_are_foreseen"])
