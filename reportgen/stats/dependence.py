"""The partial dependence that a report needs: curves, their shapes, and pairs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.errors import InputError
from reportgen.models.protocol import Model, Points
from reportgen.sample import Sample
from reportgen.stats.execution import Execution
from reportgen.stats.friedman_h import crossed, friedman_h
from reportgen.stats.grid import grid_of, grid_values, level_counts
from reportgen.stats.local_effects import Ties, local_effect
from reportgen.stats.shapes import Shape, shape_of
from reportgen.stats.sweep import CurveSummary, Request, sweep
from reportgen.table import Column, Floats, Table
from reportgen.values import Grid, Numbers

SAMPLED_ROWS = 10_000
SLOW_ROWS = 1_000  # of a model that looks through its training rows, for curves that nobody asked for
DRAWN_CURVES = 30
RUG_MARKS = 200
PAIR_POINTS = 20
PAIR_LEVELS = 40
MOST_LEVELS = 5_000
_VISIBLE = 0.01  # of a curve's range


@dataclass(frozen=True)
class Dependence:
    """One feature's partial dependence, uncentred. A constant feature has one grid point."""

    feature: str
    grid: Grid
    mean: Numbers
    std: Numbers
    centered_std: Numbers  # of the curves once each has lost its value at the first grid point
    missing_rows: int
    missing_mean: float | None  # with the feature missing in every row
    missing_std: float | None
    tied_to: str | None = None  # the feature that it follows most closely, if |Spearman| is 0.7 or more
    correlation: float | None = None
    local_effect: Numbers | None = None  # accumulated, on `grid`, with a mean of 0 over the rows
    undefined: Numbers = ()  # left off the grid, as the equation is not finite there in some row
    is_date: bool = False  # the grid is in days since 1970-01-01
    is_ordered: bool = False  # its levels have an order of their own
    band: tuple[Numbers, Numbers] | None = None  # the low and high ends of the mean's 95% interval
    centered_band: tuple[Numbers, Numbers] | None = None  # of its change from the first grid point
    by_class: tuple[tuple[Numbers, Numbers], ...] = ()  # each mean and SD, if there are over two classes


@dataclass(frozen=True)
class PairDependence:
    features: tuple[str, str]
    first_grid: Grid
    second_grid: Grid
    mean: tuple[Numbers, ...]  # (first, second)
    h: float | None  # Friedman's H, the root of H²
    rows: int | None = None  # behind it, where those are fewer than behind the curves
    class_label: str | None = None  # where it is not the class that is explained


@dataclass(frozen=True)
class CurveRows:
    curves: tuple[Numbers, ...]  # a sample of individual curves, uncentred
    rug: Numbers  # a sample of the feature's values, sorted; the rows per level if it is categorical
    finer: Dependence | None = None  # drawn where the grid misses a bend, and `curves` are then on its grid


@dataclass(frozen=True)
class _Profile:
    """One feature swept over its grid and, last, the missing value if it occurs."""

    grid: Floats
    summary: CurveSummary


def curve_of(
    feature: str, column: Column, grid: Floats, summary: CurveSummary, output: int = 0
) -> tuple[Dependence, CurveRows]:
    """From a sweep over the grid and, last, the missing value if it occurs. Rows are in a shuffled order."""
    on_grid, missing = slice(len(grid)), int(np.isnan(column.values).sum())
    dependence = Dependence(
        feature=feature,
        grid=_shown(column, grid),
        mean=_numbers(summary.mean[output, on_grid]),
        std=_numbers(summary.std()[output, on_grid]),
        centered_std=_numbers(summary.std(centered=True)[output, on_grid]),
        missing_rows=missing,
        missing_mean=float(summary.mean[output, -1]) if missing else None,
        missing_std=float(summary.std()[output, -1]) if missing else None,
        is_date=column.is_date,
        is_ordered=column.is_ordered,
    )
    assert summary.individual is not None
    known = column.values[np.isfinite(column.values)]
    rug = np.sort(known[:RUG_MARKS]) if column.levels is None else level_counts(column, grid)
    return dependence, CurveRows(tuple(map(_numbers, summary.individual[output, :, on_grid])), _numbers(rug))


class Sweeps:
    """Sweeps each feature once. The table's rows are in a shuffled order, so a subsample is the first few.

    Grid values at which an equation is not finite in some row are left out.
    """

    def __init__(
        self,
        model: Model,
        table: Table,
        sample: Sample,
        *,
        output: int,
        grid_points: int,
        execution: Execution,
        is_asked_for: bool = True,
    ) -> None:
        self._model, self._table, self._sample, self._execution = model, table, sample, execution
        self._explained, self._grid_points = output, grid_points
        self._outputs: slice
        self._has_classes = len(model.classes or ()) > 2
        # The outputs that are swept, and the place among them of the one that is explained.
        self._outputs, self._at = (
            (slice(None), output) if self._has_classes else (slice(output, output + 1), 0)
        )
        most = SLOW_ROWS if model.is_slow and not is_asked_for else SAMPLED_ROWS
        self.rows = len(table) if model.is_exact else min(len(table), most)
        self._swept, self._swept_sample = table.take(slice(self.rows)), sample.take(slice(self.rows))
        self._profiles: dict[str, _Profile] = {}
        self._undefined: dict[str, Floats] = {}

    def prepare(self, features: Iterable[str]) -> None:
        """Sweeps these features together, which costs less than one by one."""
        fresh = [name for name in features if name not in self._profiles]
        self._measure({name: grid_of(self._table[name], self._grid_points, self._sample) for name in fresh})
        for name in fresh:
            grid = (profile := self._profiles[name]).grid
            if not (defined := np.isfinite(profile.summary.std()[0, : len(grid)])).all():
                self._undefined[name] = grid[~defined]
                self._measure({name: grid[defined]})  # centring needs a first point that is defined

    def grid(self, feature: str) -> Floats:
        """That of its curve, with levels as their codes."""
        return self._profile(feature).grid

    def shape(self, feature: str, least: float, output: int | None = None) -> Shape:
        """Of a numeric feature's curve between its 5th and 95th percentiles, or all of it if those meet."""
        profile, values = self._profile(feature), self._table[feature].values
        grid = profile.grid
        curve = profile.summary.mean[self._at if output is None else output, : len(grid)]
        if len(grid) > 2:
            known = np.isfinite(values)
            low, high = self._sample.where(known).quantiles(values[known], [0.05, 0.95], nearest=True)
            if (central := (grid >= low) & (grid <= high)).sum() > 1:
                grid, curve = grid[central], curve[central]
        return shape_of(grid, curve, least)

    def one_way(self, feature: str) -> tuple[Dependence, CurveRows]:
        profile = self._profile(feature)
        dependence, rows = curve_of(feature, self._table[feature], profile.grid, profile.summary, self._at)
        if self._has_classes:
            means, spreads = (
                each[:, : len(profile.grid)] for each in (profile.summary.mean, profile.summary.std())
            )
            dependence = replace(
                dependence, by_class=tuple(zip(map(_numbers, means), map(_numbers, spreads), strict=True))
            )
        dependence = replace(dependence, undefined=_numbers(self._undefined.get(feature, np.empty(0))))
        tied_to, correlation = self.ties.strongest(feature) if len(profile.grid) > 1 else (None, None)
        if tied_to is None:
            return dependence, rows
        local = local_effect(
            self._model, self._swept, feature, profile.grid, self._execution, self._swept_sample
        )
        effect = None if local is None else _numbers(local[self._explained])
        return replace(dependence, tied_to=tied_to, correlation=correlation, local_effect=effect), rows

    def bends_between(
        self, feature: str, grid: Floats, finer: Floats, place: Callable[[Floats], Floats]
    ) -> bool:
        """Whether the curve on the finer grid visibly leaves the other's chords, on an axis of `place`."""
        [found] = self._sweep([{feature: finer}], Request(output=self._outputs), SLOW_ROWS)
        mean = found.mean[self._at]
        chords = np.interp(place(finer), place(grid), mean[np.isin(finer, grid)])
        return bool(np.isfinite(mean).all() and np.abs(mean - chords).max() > _VISIBLE * np.ptp(mean))

    def on_grid(self, feature: str, grid: Floats) -> tuple[Dependence, CurveRows]:
        """The bare curve at these values."""
        [summary] = self._sweep(
            [{feature: self._points(feature, grid)}], Request(True, DRAWN_CURVES, self._outputs)
        )
        return curve_of(feature, self._table[feature], grid, summary, self._at)

    def two_way(
        self, first: str, second: str, most: int | None = None, output: int | None = None
    ) -> PairDependence:
        """On at most 20 values, or the 40 most frequent levels, of each feature, and on `most` rows."""
        output = self._explained if output is None else output
        grids = {name: self._pair_grid(name) for name in (first, second)}
        if not all(map(len, grids.values())):
            return PairDependence((first, second), (), (), (), None)
        settings = [crossed(grids), *({name: grid} for name, grid in grids.items())]
        swept = self._sweep(settings, Request(output=slice(output, output + 1)), most)
        joint, *alone = (summary.mean[0] for summary in swept)
        joint = joint.reshape(len(grids[first]), -1)
        defined = np.isfinite(joint + alone[0][:, np.newaxis] + alone[1])
        h = friedman_h(self._table, grids, joint, alone[0], alone[1], self._sample) if defined.all() else None
        rows, columns = _full_block(np.isfinite(joint))
        return PairDependence(
            features=(first, second),
            first_grid=_shown(self._table[first], grids[first][rows]),
            second_grid=_shown(self._table[second], grids[second][columns]),
            mean=tuple(map(_numbers, joint[np.ix_(rows, columns)])),
            h=h,
            rows=most if most and most < self.rows else None,
        )

    @cached_property
    def ties(self) -> Ties:
        return Ties(self._table, self._model.features, self._sample)

    def _profile(self, feature: str) -> _Profile:
        self.prepare([feature])
        return self._profiles[feature]

    def _measure(self, grids: dict[str, Floats]) -> None:
        settings = [{name: self._points(name, grid)} for name, grid in grids.items()]
        summaries = self._sweep(settings, Request(True, DRAWN_CURVES, self._outputs))
        for name, summary in zip(grids, summaries, strict=True):
            self._profiles[name] = _Profile(grids[name], summary)

    def _points(self, feature: str, grid: Floats) -> Floats:
        if len(grid) > MOST_LEVELS:
            raise InputError(
                f"Column {feature!r} has {len(grid):,} levels, and the limit is {MOST_LEVELS:,}. "
                "If the model does not use it, list the columns that it does use as model.features."
            )
        missing = [np.nan] if np.isnan(self._table[feature].values).any() or not len(grid) else []
        return np.concatenate([grid, missing])

    def _sweep(
        self, settings: Sequence[Points], request: Request, most: int | None = None
    ) -> list[CurveSummary]:
        table, weights = self._swept.take(slice(most)), self._swept_sample.take(slice(most)).weights
        return sweep(self._model, table, settings, request, self._execution, weights) if settings else []

    def _pair_grid(self, feature: str) -> Floats:
        column = self._table[feature]
        grid = grid_of(column, min(self._grid_points, PAIR_POINTS), self._sample)
        if column.levels is None:
            return grid
        return np.sort(grid[np.argsort(-level_counts(column, grid), kind="stable")[:PAIR_LEVELS]])


def _shown(column: Column, grid: Floats) -> Grid:
    return _numbers(grid) if column.levels is None else tuple(map(str, grid_values(column, grid)))


def _numbers(values: Floats) -> Numbers:
    return tuple(values.tolist())


def _full_block(defined: np.ndarray) -> tuple[list[int], list[int]]:
    """Rows and columns in which every cell is defined, found by dropping the emptiest line in turn."""
    rows, columns = (list(range(size)) for size in defined.shape)
    while not (block := defined[np.ix_(rows, columns)]).all():
        by_row, by_column = block.mean(axis=1), block.mean(axis=0)
        lines, filled = (rows, by_row) if by_row.min() <= by_column.min() else (columns, by_column)
        del lines[int(filled.argmin())]
    return (rows, columns) if rows and columns else ([], [])
