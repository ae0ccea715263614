"""What every way of taking a model apart is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from reportgen.sample import shuffled
from reportgen.table import Column, Floats, Integers, Table

FeatureSets = Sequence[Sequence[str]]
Task = Literal["shapley", "parts", "pairs"]

_CLOSED_ROWS = 4096
_CANDIDATES, _MOST_BALANCED = 8, 2048


class Runner(Protocol):
    @property
    def threads(self) -> int: ...

    def in_threads(self, work: Callable[[Any], Any], batches: Sequence[Any]) -> Iterator[Any]:
        """`work(batch)` for each batch, in order, on this machine."""

    def run(self, work: Callable[[Any, Any], Any], model: Any, batches: Sequence[Any]) -> Iterator[Any]:
        """`work(model, batch)` for each batch, in order."""


@dataclass(frozen=True)
class LazyBatches(Sequence[Any]):
    """Batches that are made when their turn comes, so that few are in memory at once."""

    make: Callable[[int], Any]
    starts: range

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, at: Any) -> Any:
        return replace(self, starts=self.starts[at]) if isinstance(at, slice) else self.make(self.starts[at])


@dataclass(frozen=True)
class Background:
    """The rows that supply the values of the features that are not held."""

    table: Table
    weights: Floats

    @classmethod
    def of(cls, table: Table, weights: Floats | None = None) -> "Background":
        return cls(table, np.ones(len(table)) if weights is None else weights)

    def __len__(self) -> int:
        return len(self.table)

    def mean(self, values: Floats) -> Floats:
        """Along the last axis."""
        return np.sum(values * self.weights, axis=-1) / self.weights.sum()

    def drawn(self, count: int, seed: int = 0) -> "Background":
        """A seeded sample of at most `count` rows that stands for all of them."""
        if count >= len(self):
            return self
        order = shuffled(len(self), seed)
        rows, times = np.unique(order[evenly(self.weights[order], count)], return_counts=True)
        return Background(self.table.take(rows), times.astype(float))

    def balanced(self, count: int) -> "Background":
        """Such a sample, with its columns' means and spreads kept near those of all the rows.

        Each row is the one of a few candidates that best offsets the rows so far.
        """
        if count >= len(self) or count > _MOST_BALANCED:
            return self.drawn(count)
        order = shuffled(len(self))
        candidates = order[evenly(self.weights[order], _CANDIDATES * count)][shuffled(_CANDIDATES * count)]
        traits = (each for column in self.table.columns.values() for each in self._traits(column))
        scores = np.transpose([self._standard(each)[candidates] for each in traits]).reshape(
            count, _CANDIDATES, -1
        )
        chosen, total = [], np.zeros(scores.shape[2])
        for rows, own in zip(candidates.reshape(count, -1), scores, strict=True):
            chosen.append(rows[best := (own * total).sum(axis=1).argmin()])
            total += own[best]
        rows, times = np.unique(chosen, return_counts=True)
        return Background(self.table.take(rows), times.astype(float))

    def _traits(self, column: Column) -> list[Floats]:
        if column.levels is None:
            return [values := self._standard(np.nan_to_num(column.values)), np.abs(values)]
        counts = np.bincount(np.nan_to_num(column.values, nan=len(column.levels)).astype(np.intp))
        return [1.0 * (column.values == code) for code in np.argsort(-counts, kind="stable")[:_CANDIDATES]]

    def _standard(self, values: Floats) -> Floats:
        centred = values - self.mean(values)
        return centred / (self.mean(np.abs(centred)) or 1)


def evenly(weights: Floats, count: int, start: float | Floats = 0.5) -> Integers:
    """A systematic sample: `count` rising positions, each as often as its weight says."""
    ends = np.cumsum(weights)
    return np.searchsorted(ends[:-1], (np.arange(count) + start) * (ends[-1] / count), side="right")


@dataclass(frozen=True)
class Attribution:
    values: Floats  # (outputs, features or sets, rows)
    exact: bool
    error: Floats | None = None  # the standard errors of sampled Shapley values, shaped like them

    def add_up_to(self, totals: Floats) -> None:
        """Sampled values miss their row's total a little. The least certain of them take up the gap."""
        if self.error is None:
            return
        for start in range(0, totals.shape[1], _CLOSED_ROWS):
            rows = slice(start, start + _CLOSED_ROWS)
            values, error = self.values[:, :, rows], self.error[:, :, rows]
            doubt = np.where(error.any(axis=1, keepdims=True), error, np.abs(values))
            doubt = (doubt / (doubt.max() or 1)) ** 2
            whole = doubt.sum(axis=1)
            gap = np.divide(totals[:, rows] - values.sum(axis=1), whole, out=0 * whole, where=whole > 0)
            values += doubt * gap[:, np.newaxis]


class Explainer(ABC):
    """Takes one model's margins apart against one background."""

    is_total: ClassVar[bool] = False  # every row has a margin, so none need be checked

    @abstractmethod
    def shapley(self, table: Table, draws: int | None = None) -> Attribution:
        """Interventional values of the model's features. `draws` is per row, where they are sampled."""

    @abstractmethod
    def parts(self, table: Table, sets: FeatureSets) -> Attribution:
        """Each set's partial dependence at each row's own values, up to a constant for each set."""

    @abstractmethod
    def affordable_rows(self, task: Task) -> int:
        """How many rows a report can explain in a few seconds."""
