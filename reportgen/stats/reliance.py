"""Permutation importance: the rise in loss when some features take their values from another row.

Each row meets five donors, one from each fifth of the rows as sorted by the feature. Every row gives as
often as it takes, as in five permutations, but the estimate varies less.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.models.contributions.explainer import FeatureSets, LazyBatches, evenly
from reportgen.models.protocol import Model, Points
from reportgen.sample import shuffled
from reportgen.stats.execution import Execution
from reportgen.table import Floats, Table

Loss = Literal["squared_error", "log_loss"]

REPEATS = 5
_BATCH_ROWS, _MOST_SETS = 2048, 128
_HELD_VALUES = 2**20
_LEAST_PROBABILITY = np.finfo(float).eps  # as in scikit-learn's log_loss


@dataclass(frozen=True)
class _Batch:
    table: Table
    target: Floats
    swaps: Sequence[Points]


def loss_of(model: Model) -> Loss:
    return "log_loss" if model.classes or model.links_a_probability else "squared_error"


def loss_rises(
    model: Model,
    table: Table,
    target: Floats,
    sets: FeatureSets,
    weights: Floats | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> Iterator[Floats]:
    """For each set of features, one value per row. Their weighted mean is the reliance.

    A row counts twice, for its own loss and for the losses of the rows that it gives to. Its value holds
    both, so that the usual interval of a mean, by rows or by clusters, is right for the reliance.
    `target` is each row's place in `model.classes` where there are any.
    """
    weights = np.ones(len(table)) if weights is None else weights
    for chunk in _chunks([[name for name in each if name in model.features] for each in sets], len(table)):
        if chunk[0]:
            yield from _rises(model, table, target, chunk, weights, execution)
        else:
            yield np.zeros(len(table))


def _chunks(sets: FeatureSets, rows: int) -> Iterator[FeatureSets]:
    """Runs of sets that share no feature and fit in memory together. An empty set stands alone."""
    chunk: list[Sequence[str]] = []
    taken: set[str] = set()
    for names in sets:
        is_full = len(chunk) >= min(max(1, 4 * _HELD_VALUES // rows), _MOST_SETS)
        if chunk and (is_full or not (names and taken and taken.isdisjoint(names))):
            yield chunk
            chunk, taken = [], set()
        chunk.append(names)
        taken.update(names)
    if chunk:
        yield chunk


def _rises(
    model: Model, table: Table, target: Floats, sets: FeatureSets, weights: Floats, execution: Execution
) -> Floats:
    count = len(table)
    # A row's turn in each fifth of the donors. The seeds are not the one by which rows are sampled.
    turns = np.array([repeat * count + shuffled(count, repeat + 1) for repeat in range(REPEATS)])
    donors = [_donors(table[names[0]].values, weights).take(turns) for names in sets]
    size = max(1, min(_BATCH_ROWS, _HELD_VALUES // (REPEATS * sum(map(len, sets)))))
    size = -(-count // -(-count // size))

    def batch(start: int) -> _Batch:
        rows = slice(start, start + size)
        swaps = [
            {name: table[name].values.take(given[:, rows]) for name in names}
            for names, given in zip(sets, donors, strict=True)
        ]
        return _Batch(table.take(rows), target[rows], swaps)

    model.prepare(count, REPEATS * len(sets))
    starts = range(0, count, size)
    own, caused = (np.zeros((len(sets), count)) for _ in range(2))  # apart, so that `caused` is freed
    for start, rises in zip(
        starts, execution.run(_batch_rises, model, LazyBatches(batch, starts)), strict=True
    ):
        rows = slice(start, start + size)
        own[:, rows] = rises.mean(axis=1)
        for total, given, each in zip(caused, donors, rises * weights[rows], strict=True):
            np.add.at(total, given[:, rows].ravel(), each.ravel())
    for mine, total, given in zip(own, caused, donors, strict=True):
        taken = np.bincount(given.ravel(), np.tile(weights, REPEATS), count)
        mine += (total - taken * np.average(mine, weights=weights)) / (REPEATS * weights)
    return own


def _donors(values: Floats, weights: Floats) -> np.ndarray:
    """Rows in the order of their values, each about five times its share of the weight."""
    # With its position in the lowest bits no key ties, so the quickest sort gives one order on any machine.
    bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.int64)
    room = (1 << len(values).bit_length()) - 1
    keys = (bits ^ (bits >> 63 & np.iinfo(np.int64).max)) & ~room | np.arange(len(values))
    order = (np.sort(keys) & room).astype(np.int32)
    if np.ptp(weights) == 0:
        return order.repeat(REPEATS)
    return order[evenly(weights[order], REPEATS * len(values))]


def _batch_rises(model: Model, batch: _Batch) -> Floats:
    """Shaped (sets, repeats, rows). A mixture that has no value counts as the row's others do."""
    outputs = model.swapped_outputs(batch.table, batch.swaps)
    before, *after = (_losses(model, each, batch.target) for each in outputs)
    if not np.isfinite(before).all():
        model.outputs(batch.table)  # raises, since the user's own rows are at fault
    rises = np.array(after) - before
    if (defined := np.isfinite(rises)).all():
        return rises
    means = np.where(defined, rises, 0).sum(axis=1, keepdims=True) / defined.sum(axis=1, keepdims=True).clip(
        1
    )
    return np.where(defined, rises, means)


def _losses(model: Model, outputs: Floats, target: Floats) -> Floats:
    """From outputs shaped (outputs, repeats, rows)."""
    if loss_of(model) == "squared_error":
        with np.errstate(over="ignore"):
            return (outputs[0] - target) ** 2

    def surprise(probabilities: Floats) -> Floats:
        return -np.log(np.maximum(probabilities, _LEAST_PROBABILITY))

    if len(outputs) == 1:
        return target * surprise(outputs[0]) + (1 - target) * surprise(1 - outputs[0])
    return surprise(np.take_along_axis(outputs, target.astype(np.intp)[np.newaxis, np.newaxis], axis=0)[0])
