"""Comparing two partial dependence curves, or surfaces, whose grids may differ."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from reportgen.present.measures import MeanSurface
from reportgen.publish.runs import Run
from reportgen.stats.grid import are_common
from reportgen.values import Grid

_COMMON = 0.05  # a level with this share of the rows counts in full
_FINE = 10  # points, from which a lone one may be passed over


class Gap(NamedTuple):
    place: str
    old: float
    new: float
    weight: float = 1.0  # less at a level that few rows have

    @property
    def width(self) -> float:
        return abs(self.new - self.old) * self.weight


def widest_gap(old: MeanSurface, new: MeanSurface, runs: Sequence[Run]) -> Gap | None:
    """Where the two are furthest apart, among the places where both runs have data. None if there is none."""
    gaps = []
    if old.missing_mean is not None and new.missing_mean is not None:
        shares = [
            (run, run.profiles[name].missing) for run in runs for name in new.features if name in run.profiles
        ]
        gaps.append(Gap("missing", old.missing_mean, new.missing_mean, _weight(shares)))
    axes = list(zip(new.features, old.grids, new.grids, strict=True))
    points = [_with_data(feature, _shared_points(first, second), runs) for feature, first, second in axes]
    if all(points):
        first, second = _read_at(old, points), _read_at(new, points)
        by_axis = [
            [_weight_at(axis[0], at, runs) for at in each] for axis, each in zip(axes, points, strict=True)
        ]
        weights = reduce(np.multiply.outer, map(np.array, by_axis))
        widths = abs(second - first) * weights
        for place, (_, *grids) in enumerate(axes):
            if _is_numeric(grids[0]) and grids[0] != grids[1] and len(points[place]) >= _FINE:
                widths = _without_lone_peaks(widths, place)
        at = np.unravel_index(np.argmax(widths), widths.shape)
        values = [axis[index] for axis, index in zip(points, at, strict=True)]
        text = ", ".join(point if isinstance(point, str) else f"{point:.6g}" for point in values)
        gaps.append(Gap(text, float(first[at]), float(second[at]), float(weights[at])))
    elif any(old.grids) or any(new.grids):
        return None
    return max(gaps, key=lambda gap: gap.width, default=Gap("no point", 0.0, 0.0))


def _with_data(feature: str, points: list[Any], runs: Sequence[Run]) -> list[Any]:
    """Those between the 5th and 95th percentiles of both runs or, if none is, the nearest."""
    ranges = [run.profiles[feature].percentiles for run in runs if feature in run.profiles]
    if not (points and ranges and all(ranges)) or isinstance(points[0], str):
        return points
    low, high = max(each[0] for each in ranges), min(each[-1] for each in ranges)
    inside = [point for point in points if low <= point <= high]
    return inside or [min(points, key=lambda point: abs(point - (low + high) / 2))]


def _weight_at(feature: str, point: float | str, runs: Sequence[Run]) -> float:
    if not isinstance(point, str):
        return 1.0
    return _weight([(run, run.levels.get((feature, point), 1.0)) for run in runs if feature in run.profiles])


def _weight(shares: Sequence[tuple[Run, float]]) -> float:
    if not all(are_common(share * (rows := run.results.data.rows_used), rows) for run, share in shares):
        return 0.0
    return min([1.0, *(share / _COMMON for _, share in shares)])


def _without_lone_peaks(widths: np.ndarray, axis: int) -> np.ndarray:
    """A step that falls between two grids' points sets one point apart, though the curves are the same."""
    lines = np.moveaxis(widths, axis, 0)
    padded = np.concatenate([lines[1:2], lines, lines[-2:-1]])
    return np.moveaxis(np.where(lines > 2 * np.maximum(padded[:-2], padded[2:]), 0, lines), 0, axis)


def _shared_points(old: Grid, new: Grid) -> list[Any]:
    if not (_is_numeric(old) and _is_numeric(new)):
        known = set(old)
        return [level for level in new if level in known]
    first, second = np.array(old), np.array(new)
    low, high = max(first[0], second[0]), min(first[-1], second[-1])
    coarse, fine = sorted(
        (grid[(low <= grid) & (grid <= high)].tolist() for grid in (first, second)), key=len
    )
    # Interpolating the finer curve keeps a mere change of grid from looking like a change of curve.
    return coarse if len(coarse) > 1 else coarse + fine


def _read_at(curve: MeanSurface, points: list[list[Any]]) -> np.ndarray:
    values = np.array(curve.mean)
    for axis, (grid, wanted) in enumerate(zip(curve.grids, points, strict=True)):
        if _is_numeric(grid):
            values = np.apply_along_axis(partial(np.interp, wanted, np.array(grid)), axis, values)
        else:
            position = {level: index for index, level in enumerate(grid)}
            values = values.take([position[level] for level in wanted], axis)
    return values


def _is_numeric(grid: Grid) -> bool:
    return bool(grid) and not isinstance(grid[0], str)
