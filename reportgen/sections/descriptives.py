"""The sample described: each feature over the rows used, and within each class of a classifier."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from reportgen.context import Context
from reportgen.present.formats import Units, date, fixed, percent, unzeroed
from reportgen.present.tabular import Field, Tabular
from reportgen.present.wording import Wording
from reportgen.sample import Sample, is_binary
from reportgen.table import Column, Floats, reading_order

FeatureKind = Literal["number", "date", "indicator", "levels"]
_MOST_CLASSES, _CLASSES_ACROSS = 20, 5
_LISTED_LEVELS, _LISTED_LINES = 8, 45
_SKEWED = 1.0  # the skewness past which quartiles say more than a mean


@dataclass(frozen=True)
class Statistics:
    """Of the rows that have a value or, for a level, that level."""

    n: int
    share: float | None = None
    mean: float | None = None
    sd: float | None = None
    median: float | None = None
    q1: float | None = None
    q3: float | None = None
    min: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Described:
    feature: str
    kind: FeatureKind
    level: str | None
    missing: int  # in the table as read
    summaries: tuple[Statistics, ...]  # of all rows, and then of each class
    is_skewed: bool = False
    is_whole: bool = False


@dataclass(frozen=True, kw_only=True)
class Result:
    descriptives: tuple[Described, ...] = ()
    class_sizes: tuple[tuple[str, int], ...] = ()


def compute(context: Context) -> Result:
    sample, outcomes = context.sample, context.sample.outcomes
    classes = sample.classes
    masks = {
        name: outcomes.codes == at
        for at, name in enumerate(classes)
        if outcomes and len(classes) <= _MOST_CLASSES
    }
    masks = {name: mask for name, mask in masks.items() if mask.any()}
    plain = Sample(sample.target, sample.weights)
    parts = [(slice(None), plain), *((mask, plain.take(mask)) for mask in masks.values())]
    rows = [
        row
        for name in context.model.features
        for row in _describe(name, context.table[name], context.loaded.missing.get(name, 0), parts)
    ]
    return Result(
        descriptives=tuple(rows), class_sizes=tuple((n, int(mask.sum())) for n, mask in masks.items())
    )


def _describe(
    name: str, column: Column, missing: int, parts: list[tuple[Any, Sample]]
) -> Iterator[Described]:
    known = []
    for rows, sample in parts:
        is_known = ~np.isnan(values := column.values[rows])
        known.append((values[is_known], sample.where(is_known)))
    values, sample = known[0]
    if column.levels is None:
        kind: FeatureKind = "date" if column.is_date else "indicator" if is_binary(values) else "number"
        summaries = tuple(_of_numbers(*part) for part in known)
        standard = (values - (summaries[0].mean or 0)) / (summaries[0].sd or np.inf)
        is_skewed = len(values) > 0 and abs(sample.mean(standard * standard * standard)) > _SKEWED
        yield Described(
            name, kind, None, missing, summaries, is_skewed, bool(np.all(values == np.rint(values)))
        )
        return
    size = len(column.levels)
    tallies = [
        (np.bincount(v.astype(np.intp), minlength=size), s.sums_by(v.astype(np.intp), size=size))
        for v, s in known
    ]
    shares = [weights / (weights.sum() or 1) for _, weights in tallies]
    present = np.flatnonzero(tallies[0][0]).tolist()
    if not column.is_ordered:
        are_many, names = len(present) > _LISTED_LEVELS, list(map(str, column.levels))
        present.sort(key=lambda at: (-shares[0][at] * are_many, reading_order(names[at])))
    for at in present:
        summaries = tuple(
            Statistics(int(n[at]), float(share[at])) for (n, _), share in zip(tallies, shares, strict=True)
        )
        yield Described(name, "levels", str(column.levels[at]), missing, summaries)


def _of_numbers(values: Floats, sample: Sample) -> Statistics:
    if not len(values):
        return Statistics(0)
    q1, median, q3 = sample.quantiles(values, [0.25, 0.5, 0.75]).tolist()
    lowest, highest, size = float(values.min()), float(values.max()), sample.counts.sum()
    scale = max(abs(lowest), abs(highest)) or 1.0  # squares of the values themselves may not be floats
    sd = float(scale * sample.std(values / scale) * np.sqrt(size / (size - 1))) if size > 1 else None
    return Statistics(len(values), None, sample.mean(values), sd, median, q1, q3, lowest, highest)


@dataclass(frozen=True)
class _Line:
    name: str
    cells: tuple[str, ...] = ()
    extent: str = ""
    missing: int | None = None  # None for a level
    feature: str = ""


def _lines(rows: tuple[Described, ...], words: Wording) -> Iterator[_Line]:
    by_feature: dict[str, list[Described]] = {}
    for row in rows:
        by_feature.setdefault(row.feature, []).append(row)
    for feature, (first, *_) in by_feature.items():
        if first.kind != "levels":
            yield _number_line(first, words)
            continue
        levels = by_feature[feature]
        yield _Line(words.label(feature), ("",) * len(first.summaries), "", first.missing, feature)
        listed = levels if len(levels) <= _LISTED_LEVELS else levels[: _LISTED_LEVELS - 3]
        named = [(row.level or "", [row]) for row in listed]
        for name, group in named + [(f"{len(levels) - len(listed):,} others", levels[len(listed) :])] * (
            listed != levels
        ):
            parts = zip(*(row.summaries for row in group), strict=True)
            cells = (_count(sum(s.n for s in part), sum(s.share or 0 for s in part)) for part in parts)
            yield _Line(name, tuple(cells), feature=feature)


def _count(rows: int, share: float) -> str:
    return f"{rows:,} ({percent(share)})"


def _number_line(row: Described, words: Wording) -> _Line:
    whole = row.summaries[0]
    middle = (whole.q3 or 0) - (whole.q1 or 0)
    units = Units((row.is_skewed and middle) or whole.sd or abs(whole.mean or 0))

    def value(number: float | None) -> str:
        """One that the feature takes."""
        if row.kind == "date" and number is not None:
            return _date(row, number)
        if row.is_whole and number is not None and abs(number) < 1e9 and not number % 1:
            return fixed(number, 0).replace(",", "" if is_year else ",")
        return units(number) if number is None else unzeroed(number, units)

    def cell(part: Statistics) -> str:
        if not part.n:
            return ""
        if row.kind == "indicator":
            return percent(part.mean)
        if row.is_skewed or row.kind == "date" or is_year:
            return f"{value(part.median)} [{value(part.q1)}; {value(part.q3)}]"
        return units(part.mean) + ("" if part.sd is None else f" ± {units(part.sd)}")

    is_year = row.kind == "number" and row.is_whole and words.is_year(row.feature)
    extent = f"{value(whole.min)} to {value(whole.max)}" if whole.n and row.kind != "indicator" else ""
    name = words.label(row.feature) + " = 1" * (row.kind == "indicator")
    return _Line(name, tuple(map(cell, row.summaries)), extent, row.missing, row.feature)


def _date(row: Described, days: float) -> str:
    whole = row.summaries[0]
    return date(days, with_time=not row.is_whole and (whole.max or 0) - (whole.min or 0) < 3)


def _recorded(row: Described, part: int, statistic: str) -> Any:
    """Of a date, the standard deviation stays in days."""
    value = getattr(row.summaries[part], statistic)
    return (
        _date(row, value)
        if row.kind == "date" and value is not None and statistic not in ("n", "sd")
        else value
    )


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    if not (rows := result.descriptives):
        return {}
    records: dict[str, list[Any]] = {key: [getattr(row, key) for row in rows] for key in ("feature", "level")}
    for at, suffix in enumerate(["", *(f" ({name})" for name, _ in result.class_sizes)]):
        for key in ("n", "mean", "sd", "median", "q1", "q3", "min", "max", "share"):
            records[key + suffix] = [_recorded(row, at, key) for row in rows]
            records.setdefault("missing", [row.missing for row in rows])
    every = list(_lines(rows, words))
    cut = every[_LISTED_LINES].feature if len(every) > _LISTED_LINES else None
    lines = [line for line in every[:_LISTED_LINES] if line.feature != cut]
    classes = result.class_sizes if len(result.class_sizes) <= _CLASSES_ACROSS else ()
    fields = [
        Field("Feature", tuple(line.name for line in lines), "text"),
        Field(f"All (n = {words.results.data.rows_used:,})", tuple(line.cells[0] for line in lines), "right"),
    ]
    for at, (name, size) in enumerate(classes, 1):
        cells, group = tuple(line.cells[at] for line in lines), words.label(words.results.data.target)
        fields.append(Field(f"{name} (n = {size:,})", cells, "right", group=group))
    if not classes and any(line.extent for line in lines):
        fields.append(Field("Range", tuple(line.extent for line in lines), "right"))
    if any(line.missing for line in lines):
        fields.append(
            Field("Missing", tuple("" if x.missing is None else f"{x.missing:,}" for x in lines), "right")
        )
    hidden = sum(line.missing is not None for line in every[len(lines) :])
    levels = tuple(at for at, line in enumerate(lines) if line.missing is None)
    return {"descriptives": Tabular(records, tuple(fields), hidden, indented_rows=levels)}


def facts(result: Result, words: Wording) -> dict[str, Any]:
    lines = list(_lines(result.descriptives, words))
    shown = "".join(line.cells[0] for line in lines[:_LISTED_LINES])
    return {
        "descriptive_forms": [form for form in ("±", "[", "%") if form in shown],
        "has_missing_features": any(line.missing for line in lines[:_LISTED_LINES]),
    }


def in_chapter(result: Result, _: Wording) -> bool:
    return bool(result.descriptives)
