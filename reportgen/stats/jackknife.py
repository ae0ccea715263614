"""The delete-a-group jackknife: estimate ± t(K-1) * sqrt((K-1) * variance of the K values)."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.sample import Sample, shuffled
from reportgen.stats.estimate import Estimate, Replicates, StandardError
from reportgen.table import Column, Floats, Integers, Mask

FEWEST_LABELS, MOST_LABELS, DEALT_FOLDS = 4, 50, 20
_ENOUGH_TO_HOLD_OUT = 10


@dataclass(frozen=True, eq=False)
class Folds:
    of_row: Integers
    count: int
    column: str | None  # None where rows are the units

    @classmethod
    def of_labels(cls, column: str, labels: Column) -> "Folds":
        present, codes = np.unique(labels.codes, return_inverse=True)
        if len(present) > MOST_LABELS:
            return cls(shuffled(len(present))[codes] % DEALT_FOLDS, DEALT_FOLDS, column)
        return cls(codes, len(present), column)

    @classmethod
    def of_rows(cls, count: int) -> "Folds":
        return cls(np.arange(count) % DEALT_FOLDS, min(DEALT_FOLDS, count), None)

    @cached_property
    def rows(self) -> list[Integers]:
        order = np.argsort(self.of_row.astype(np.uint8), kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.of_row, minlength=self.count))[:-1])

    def error(self, replicates: Floats) -> StandardError:
        return StandardError(math.sqrt((len(replicates) - 1) * replicates.var()), len(replicates) - 1)


class Jackknives:
    """What is independent in a sample: the labels of each cluster column with four or more, else the rows."""

    def __init__(self, sample: Sample) -> None:
        found = (Folds.of_labels(name, labels) for name, labels in sample.clusters.items())
        self.clusters = [folds for folds in found if folds.count >= FEWEST_LABELS]
        self.rows = Folds.of_rows(len(sample))
        # Those whose held-out score and signs are reported.
        self.main = min(self.serving(), key=lambda folds: folds.count < _ENOUGH_TO_HOLD_OUT)

    def serving(self, named: Collection[str] = ()) -> list[Folds]:
        """A column does not serve for a statistic that names its labels."""
        return [folds for folds in self.clusters if folds.column not in named] or [self.rows]

    def estimate(
        self, statistic: Callable[[Mask], float | None], named: Collection[str] = ()
    ) -> Estimate | None:
        """Of any function of the rows that are kept. None if it is undefined on all of them."""
        if (value := statistic(np.ones(len(self.rows.of_row), dtype=bool))) is None:
            return None
        replicates: Replicates = {
            folds: np.array([statistic(folds.of_row != fold) for fold in range(folds.count)], dtype=float)
            for folds in self.serving(named)
            if folds.count > 1  # without a lone row, nothing is left
        }
        return Estimate(value, replicates)
