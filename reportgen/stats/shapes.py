"""What a curve does, in a word: the shape that a sentence about it has to follow."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.table import Floats

Form = Literal["rises", "falls", "peaks", "dips", "flat", "irregular"]

# Fractions of the curve's range.
_WOBBLE = 0.2  # a smaller move against the trend is a step of a tree, and no turn
_SMOOTH_TURN = 0.02  # unless it is kept up over several points in a row
_SMOOTH_STEPS = 5
_PLAIN_TREND = 0.85  # the correlation of a curve with the order of its points
_FINE_GRID = 20  # points, from which a feature is taken to have values between them


@dataclass(frozen=True)
class Shape:
    form: Form
    turn: float | None = None  # the feature's value where the curve peaks or dips
    height: float = 0.0  # its highest less its lowest value
    ends: tuple[float, float] | None = None  # the feature's values where it is lowest and highest
    overshoots: bool = False  # most of its range is covered only after its turn

    @property
    def is_monotone(self) -> bool:
        return self.form in ("rises", "falls")


def shape_of(grid: Floats, curve: Floats, least: float) -> Shape:
    """A curve whose range is under `least` is flat."""
    height = float(np.ptp(curve)) if len(curve) else 0.0
    if height < least or height <= 1e-12 * np.abs(curve).max(initial=0):
        return Shape("flat", None, height)
    # Rounded, so that the same curve from an equation written another way has the same ties.
    scaled = np.round((curve - curve.min()) / height, 9)
    ends = float(grid[scaled.argmin()]), float(grid[scaled.argmax()])
    sides: dict[Form, Floats] = {"peaks": scaled, "dips": -scaled}
    for form, values in sides.items():
        tops = np.flatnonzero(values == values.max())
        if _peaks_at(values, top := int(tops[len(tops) // 2])):
            return Shape(form, _turn(grid, values, top), height, ends, bool(values[0] - values[-1] > 0.5))
    form = "rises" if _climbs(scaled) else "falls" if _climbs(-scaled) else "irregular"
    return Shape(form, None, height, ends)


def _climbs(values: Floats) -> bool:
    """Steadily or, as an overfitted model's curve does, in jolts about a plain trend."""
    if (setback := _setback(values)) <= _WOBBLE:
        return True
    if setback > 2 * _WOBBLE or _deepest_slide(values) > _WOBBLE:
        return False
    return bool(np.corrcoef(values, np.arange(len(values)))[0, 1] >= _PLAIN_TREND)


def _deepest_slide(values: Floats) -> float:
    """The deepest fall that is kept up over several points in a row, and so is no jolt."""
    steps = np.clip(len(values) // 5, 2, _SMOOTH_STEPS)
    runs = np.split(values, np.flatnonzero(np.diff(values) >= 0) + 1)
    return max((float(run[0] - run[-1]) for run in runs if len(run) > steps), default=0.0)


def _turn(grid: Floats, values: Floats, top: int) -> float:
    """On a fine grid, the vertex of the parabola through the highest point and its neighbours."""
    steps, slopes = np.diff(grid[top - 1 : top + 2]), np.diff(values[top - 1 : top + 2])
    if len(grid) < _FINE_GRID or not slopes.any():
        return float(grid[top])
    up, down = slopes / steps
    return float(grid[top] - steps[0] / 2 + steps.mean() * up / (up - down))


def _peaks_at(values: Floats, top: int) -> bool:
    climbs = values[: top + 1], values[top:][::-1]
    wobble = max(map(_setback, climbs))

    def is_real(climb: Floats) -> bool:
        is_smooth = len(climb) > _SMOOTH_STEPS and (np.diff(climb[-_SMOOTH_STEPS - 1 :]) > 0).all()
        return bool(climb[-1] - climb[0] > max(_SMOOTH_TURN if is_smooth else _WOBBLE, 2 * wobble))

    return wobble <= _WOBBLE and all(map(is_real, climbs))


def _setback(values: Floats) -> float:
    """The deepest fall below an earlier value."""
    return float((np.maximum.accumulate(values) - values).max())
