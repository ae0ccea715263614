"""A partial dependence as the chart that shows it."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from reportgen.charts.types import Curve, Line, Lines
from reportgen.present.formats import could_be_years, span
from reportgen.stats.dependence import CurveRows, Dependence
from reportgen.table import Floats, Integers
from reportgen.values import Grid, Numbers

DRAWN_LEVELS = 25
_AXIS_STEPS = 40


def needs_log_axis(grid: Numbers | tuple[str, ...]) -> bool:
    """Whether a linear axis would squeeze most of a positive grid into its first tenth."""
    values = [value for value in grid if not isinstance(value, str)]
    if not values or values[0] <= 0 or values[-1] < 50 * values[0]:
        return False
    return float(np.median(values)) - values[0] < 0.1 * (values[-1] - values[0])


def without_outliers(grid: Numbers | tuple[str, ...]) -> slice:
    """The grid without an end that would take most of a linear axis, for one straight line."""
    if len(grid) < 15 or isinstance(grid[0], str) or needs_log_axis(grid):
        return slice(None)
    values = np.array(grid)
    far = 1.5 * (values[-2] - values[1])
    return slice(int(values[1] - values[0] > far), len(grid) - int(values[-1] - values[-2] > far))


def has_log_axis(dependence: Dependence) -> bool:
    return needs_log_axis(dependence.grid) and not dependence.is_date


def axis_place(dependence: Dependence) -> Callable[[Floats], Floats]:
    return np.log if has_log_axis(dependence) else np.asarray


def gap_points(dependence: Dependence) -> Floats:
    """Values evenly spaced along the drawn axis, where a numeric grid leaves wide gaps in it."""
    drawn, place = np.array(dependence.grid[without_outliers(dependence.grid)]), axis_place(dependence)
    even = (np.geomspace if has_log_axis(dependence) else np.linspace)(drawn[0], drawn[-1], _AXIS_STEPS + 1)
    nearest = np.abs(place(even)[:, None] - place(drawn)).min(axis=1)
    return even[nearest > np.ptp(place(drawn)) / _AXIS_STEPS / 2]


def drawn_points(
    dependence: Dependence, rug: Numbers, most_levels: int = DRAWN_LEVELS
) -> tuple[Integers, str | None]:
    """The places on the grid that are drawn, in order, and a note on what that leaves out."""
    grid = dependence.grid
    if isinstance(grid[0], str):
        drawn = np.sort(np.argsort(-np.array(rug), kind="stable")[:most_levels])
        note = f"Only {len(drawn)} of {len(grid):,} levels, by frequency"
        if not (dependence.is_ordered or len(drawn) < 3 or _are_numbers(grid)):
            drawn = drawn[np.argsort(np.array(dependence.mean)[drawn], kind="stable")]
    else:
        drawn, ends = np.arange(len(grid))[without_outliers(grid)], (float(grid[0]), float(grid[-1]))
        note = (
            f"The data run further, from {span(ends, dates=dependence.is_date, years=could_be_years(*ends))}"
        )
    return drawn, note if len(drawn) < len(grid) else None


def _are_numbers(levels: Grid) -> bool:
    return all(re.fullmatch(r"-?\d+(\.\d+)?", str(level)) for level in levels)


def curve_chart(
    dependence: Dependence,
    rows: CurveRows,
    *,
    x_axis: str,
    y_axis: str,
    centered: bool,
    title: str | None = None,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    most_levels: int = DRAWN_LEVELS,
) -> Curve:
    grid, rug = dependence.grid, rows.rug
    drawn, note = drawn_points(dependence, rug, most_levels)
    if isinstance(grid[0], str):
        rug = tuple(rug[at] for at in drawn)
    elif note:
        values = np.array(grid)
        rug = tuple(value for value in rug if values[drawn[0]] <= value <= values[drawn[-1]])
    log_x, local = has_log_axis(dependence), dependence.local_effect
    # It is defined up to a constant, so it is drawn from the mean curve's own level.
    level = float(np.mean(local) - np.mean(dependence.mean)) if local else 0.0
    if rows.finer:
        coarse, fine = (axis_place(dependence)(np.array(each.grid)) for each in (dependence, rows.finer))
        drawn = np.flatnonzero((fine >= coarse[drawn[0]]) & (fine <= coarse[drawn[-1]]))
        local = local and tuple(np.interp(fine, coarse, local))
        dependence, grid = rows.finer, rows.finer.grid

    def as_drawn(values: Numbers, origin: float = 0.0) -> Numbers:
        return tuple((np.array(values)[drawn] - origin).tolist())

    def curve(values: Numbers) -> Numbers:
        return as_drawn(values, values[0] if centered else 0.0)

    local_effect = local and (curve(local) if centered else as_drawn(local, level))
    band = dependence.centered_band if centered else dependence.band
    low, high = map(as_drawn, band) if band else (None, None)
    return Curve(
        grid=tuple(grid[at] for at in drawn),
        mean=curve(dependence.mean),
        spread=as_drawn(dependence.centered_std if centered else dependence.std),
        individual=tuple(map(curve, rows.curves)),
        rug=rug,
        x_axis=x_axis,
        y_axis=y_axis,
        log_x=log_x,
        local_effect=local_effect,
        zero_line=centered,
        title=title,
        note=note,
        low=low,
        high=high,
        bounds=(-np.inf, np.inf) if centered else bounds,
        dates=dependence.is_date,
    )


def class_lines(
    dependence: Dependence,
    rows: CurveRows,
    classes: Mapping[str, int],
    *,
    x_axis: str,
    y_axis: str,
    centered: bool,
    most_levels: int = DRAWN_LEVELS,
) -> Lines:
    """The mean curve of each of these classes, given with their places among all."""
    drawn, _ = drawn_points(dependence, rows.rug, most_levels)
    grid: Any = tuple(dependence.grid[at] for at in drawn)
    means = {label: dependence.by_class[at][0] for label, at in classes.items()}
    lines = (
        Line(label, grid, tuple(mean[at] - mean[0] * centered for at in drawn))
        for label, mean in means.items()
    )
    return Lines(
        tuple(lines),
        x_axis,
        y_axis,
        markers=len(grid) <= 12 or isinstance(grid[0], str),
        log_x=has_log_axis(dependence),
        dates=dependence.is_date,
    )
