"""Shapley values from sampled orders of the features, with their standard errors.

A draw is one background row and one order, walked from that row to the explained one and back again. The
two walks together are exact for main effects and pairs. The draws' background rows are a sample, so their
main effects are replaced by those of the whole background: only interactions are left to vary.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.models.contributions.components import Component
from reportgen.models.contributions.explainer import Attribution, Background, LazyBatches, Runner, evenly
from reportgen.table import Floats, Integers, Table

_BATCH_WALKS = 2**16  # values that one batch asks for
_HELD_CELLS = 2**21


@dataclass(frozen=True)
class _DrawnRows:
    component: Component
    table: Table
    others: Table  # the background rows that are drawn
    picks: Integers  # (rows or 1, draws): which of those each draw takes
    weights: Floats  # of the draws
    corrections: Floats  # (outputs, others, features)
    period: int  # draws that are this far apart share their background row
    seed: int


def sampled_shapley(
    model: Any,
    component: Component,
    table: Table,
    background: Background,
    draws: int,
    runner: Runner,
    main_effects: Floats | None = None,
) -> Attribution:
    """Of the component's features. `main_effects`, (outputs, features, background rows), lessen the error."""
    count, width = len(background), len(component.features)
    if is_whole := count <= draws:
        draws = max(draws, count + -(-count // 4))  # rows that are drawn twice show the error
    if main_effects is None:
        main_effects = np.zeros((1, width, count))
    centred = np.nan_to_num(main_effects - background.mean(main_effects)[..., np.newaxis])
    table, others = component.own_columns(table), component.own_columns(background.table)
    size = max(1, _BATCH_WALKS // (2 * width * draws))

    def batch(start: int) -> _DrawnRows:
        own = table.take(slice(start, start + size))
        rows: Integers
        if is_whole:
            rows = np.arange(draws) % count
            weights = (background.weights / np.bincount(rows))[rows]
        else:
            # Each row has a sample of its own, since the error of a shared one would not average out.
            random = np.random.RandomState(start)
            order = random.permutation(count)
            rows = order[evenly(background.weights[order], draws, random.random((len(own), 1)))]
            weights = np.ones(draws)
        rows, picks = np.unique(rows, return_inverse=True)
        return _DrawnRows(
            component,
            own,
            others.take(rows),
            picks.reshape(-1, draws),
            weights,
            centred[:, :, rows].transpose(0, 2, 1),
            count if is_whole else 0,
            start,
        )

    found = list(runner.run(_estimate, model, LazyBatches(batch, range(0, len(table), size))))
    values, error = (np.concatenate(each, axis=1).transpose(0, 2, 1) for each in zip(*found, strict=True))
    return Attribution(values, False, error)


def _estimate(model: Any, batch: _DrawnRows) -> tuple[Floats, Floats]:
    """Values and errors, shaped (outputs, rows, features). Draws that have no value are passed over."""
    with np.errstate(invalid="ignore", divide="ignore"):
        steps = _steps(model, batch) + batch.corrections[:, batch.picks]
        defined: Any = np.isfinite(steps).all(axis=(0, 3), keepdims=True)
        steps = np.where(defined, steps, 0)
        steps /= (unit := np.abs(steps).max() or 1)  # so that no square overflows
        weights = defined * batch.weights[:, np.newaxis]
        weights /= weights.sum(axis=2, keepdims=True)
        values = (steps * weights).sum(axis=2, keepdims=True)
        if period := batch.period:
            counted = defined[:, :, period:] & defined[:, :, :-period]
            squares, freedom = (steps[:, :, period:] - steps[:, :, :-period]) ** 2, 2 * counted.sum(axis=2)
        else:
            counted, squares, freedom = defined, (steps - values) ** 2, defined.sum(axis=2) - 1
        variance = (squares * counted).sum(axis=2) / freedom * (weights**2).sum(axis=2)
        return unit * np.nan_to_num(values[:, :, 0]), unit * np.sqrt(np.nan_to_num(variance, posinf=0))


def _steps(model: Any, batch: _DrawnRows) -> Floats:
    """What each feature adds in each draw, shaped (outputs, rows, draws, features)."""
    component, table, others = batch.component, batch.table, batch.others
    width, draws = len(component.features), len(batch.weights)
    row, draw = np.arange(len(table)).repeat(draws), np.broadcast_to(batch.picks, (len(table), draws)).ravel()
    ranks = np.random.RandomState(batch.seed + 1).random((len(row), width)).argsort(axis=1)
    rises = (component.values(model, table)[:, row] - component.values(model, others)[:, draw]) / 2
    heights = np.empty((len(rises), len(row), width + 1))
    heights[:, :, 0], heights[:, :, width] = -rises, rises
    sooner = np.arange(width)[:, np.newaxis] < np.arange(1, width)
    is_own = np.hstack([sooner, ~sooner])  # by a feature's rank: at each step there, then at each step back
    size = max(1, _HELD_CELLS // (2 * width**2))
    for start in range(0, len(row) if width > 1 else 0, size):
        at = slice(start, start + size)
        mixed = {
            name: np.where(
                is_own[ranks[at, place]],
                table[name].values[row[at], None],
                others[name].values[draw[at], None],
            )
            for place, name in enumerate(component.features)
        }
        values = component.values(model, replace(table.with_values(mixed), lines=table.lines[row[at], None]))
        heights[:, at, 1:width] = (values[:, :, : width - 1] - values[:, :, width - 1 :]) / 2
    steps = np.take_along_axis(np.diff(heights), ranks[np.newaxis], axis=2)
    return steps.reshape(-1, len(table), draws, width)
