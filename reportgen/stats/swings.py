"""A feature's swing: how far the mean prediction moves as the feature alone goes from low to high."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from reportgen.sample import Sample, is_binary
from reportgen.stats.estimate import Estimate
from reportgen.stats.grid import common_and_rare_levels, grid_values, is_whole
from reportgen.stats.refit import Refits
from reportgen.table import Column, Floats, Table

NOTABLE_SWING = 0.05  # of the target's standard deviation
_PAIRED_LEVELS = 12


@dataclass(frozen=True)
class Swing:
    estimate: Estimate | None  # None where the model is not finite at an end of the span
    span: tuple[float, float] | None = None
    extremes: tuple[str, str] | None = None


def swings_of(
    features: Sequence[str], table: Table, sample: Sample, refits: Refits, *, nearest: bool
) -> dict[str, Swing]:
    """With `nearest`, a feature of whole numbers is set only to values that occur."""
    points = {feature: _points(table[feature], sample, nearest) for feature in features}
    refits.prepare({feature: each for feature, each in points.items() if len(each)})
    return {feature: _swing(feature, table[feature], each, refits) for feature, each in points.items()}


def change(
    refits: Refits, feature: str, points: Floats, means: Floats, *, shift: bool = False
) -> list[Estimate]:
    """From the first point's mean prediction to each other's."""
    first, *others = refits.around(means, feature, points, shift=shift)
    return [refits.earned(feature, other - first) for other in others]


def paired_levels(feature: str, table: Table, sample: Sample, swing: Swing) -> list[int]:
    """The codes of a factor's extremes and commonest levels, among which a clear gap is sought."""
    column = table[feature]
    common, known = common_and_rare_levels(column, sample)[0], np.isfinite(column.values)
    counts = sample.where(known).sums_by(column.values[known].astype(np.intp))
    names = [*map(str, column.levels or ())]
    commonest = common[np.argsort(-counts[common], kind="stable")[:_PAIRED_LEVELS]].tolist()
    return sorted({*commonest, *map(names.index, swing.extremes or ())})


def widest_first(values: Mapping[int, float]) -> list[tuple[int, int]]:
    """Every pair of the keys, as that with the lower value and that with the higher."""
    pairs = combinations(sorted(values, key=values.__getitem__), 2)
    return sorted(pairs, key=lambda pair: values[pair[0]] - values[pair[1]])


def _points(column: Column, sample: Sample, nearest: bool) -> Floats:
    if not (known := np.isfinite(column.values)).any():
        return np.empty(0)
    if column.levels is None:
        values = column.values[known]
        return np.array(
            sample.span(column.values, nearest=is_binary(values) or (nearest and is_whole(values)))
        )
    return common_and_rare_levels(column, sample)[0].astype(float)


def _swing(feature: str, column: Column, points: Floats, refits: Refits) -> Swing:
    span = (float(points[0]), float(points[1])) if column.levels is None and len(points) else None
    if not len(points) or not np.isfinite(means := refits.mean_predictions(feature, points)).all():
        return Swing(None, span)
    ends = [0, 1] if span else [int(means.argmin()), int(means.argmax())]
    [estimate] = change(refits, feature, points[ends], means[ends])
    if span:
        return Swing(estimate, span)
    lowest, highest = grid_values(column, points[ends])
    return Swing(replace(estimate, among=len(points)), None, (str(lowest), str(highest)))
