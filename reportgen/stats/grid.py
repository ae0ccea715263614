"""The values at which a feature is tried."""

from typing import Any

import numpy as np

from reportgen.sample import Sample
from reportgen.table import Column, Floats, Integers

_RARE_ROWS, _RARE_SHARE = 10, 0.01


def are_common(counts: Any, rows: float | None = None) -> Any:
    """Which levels have ten rows or 1% of all, by default their sum. Others set no swing and no headline."""
    return (counts >= _RARE_ROWS) | (counts >= _RARE_SHARE * (counts.sum() if rows is None else rows))


def common_and_rare_levels(column: Column, sample: Sample) -> tuple[Integers, Integers]:
    """The codes of the levels that occur. Unless two are common, none counts as rare."""
    known = np.isfinite(column.values)
    counts = np.bincount(column.values[known].astype(np.intp), sample.counts[known])
    kept = common if (common := are_common(counts)).sum() > 1 else counts > 0
    return np.flatnonzero(kept), np.flatnonzero(~kept & (counts > 0))


def is_two_valued(values: Floats) -> bool:
    known = values[np.isfinite(values)]
    return bool(
        len(known)
        and (low := known.min()) < (high := known.max())
        and ((known == low) | (known == high)).all()
    )


def is_whole(values: Floats) -> bool:
    finite = values[np.isfinite(values)]
    return bool((finite == np.round(finite)).all())


def grid_of(column: Column, points: int | None, sample: Sample | None = None) -> Floats:
    """Rising values, or positions of the observed levels. With `points` None, every distinct value."""
    ordered = np.sort(column.values[np.isfinite(column.values)])
    distinct = np.concatenate([ordered[:1], ordered[1:][ordered[1:] > ordered[:-1]]])
    if column.levels is not None or points is None or len(distinct) <= points:
        return distinct
    if sample is not None and sample.weights is not None:
        known, fractions = np.isfinite(column.values), np.linspace(0, 1, points)
        found = sample.where(known).quantiles(column.values[known], fractions, nearest=is_whole(distinct))
        return np.unique(found)
    # Reading percentiles off sorted values is several times faster than np.percentile's partitions.
    places = np.linspace(0, 1, points) * (len(ordered) - 1)
    if is_whole(distinct):
        return np.unique(ordered[np.round(places).astype(np.intp)])
    return np.unique(np.interp(places, np.arange(len(ordered)), ordered))


def grid_values(column: Column, grid: Floats) -> list[Any]:
    """The grid as the caller knows it: numbers, or levels in place of their positions."""
    return grid.tolist() if column.levels is None else [column.levels[int(code)] for code in grid]


def level_counts(column: Column, grid: Floats) -> Floats:
    codes = column.values[np.isfinite(column.values)].astype(np.intp)
    return np.bincount(codes)[grid.astype(np.intp)].astype(float)
