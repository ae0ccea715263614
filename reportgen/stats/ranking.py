"""Methods on datasets, or any labels within the labels of another column: their ranks and their pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from reportgen.sample import Sample
from reportgen.stats.estimate import critical_t
from reportgen.stats.rank_tests import ALPHA, holm, ranks_in_rows, wilcoxon
from reportgen.table import UNLABELLED, Column, Floats, Integers, or_none, reading_order
from reportgen.values import Interval, around

_ROUNDING = 1e-13  # relative: means that are closer differ only by the order of their sums
_BATCH = 2**16  # differences at a time, which stay in the processor's cache


@dataclass(frozen=True)
class Pair:
    first: str  # the one with the better mean rank
    second: str
    wins: int
    ties: int
    losses: int
    difference: float | None  # the mean of first less second, over the blocks that have both
    interval: Interval
    p: float | None
    p_adjusted: float | None

    @property
    def differs(self) -> bool:
        return self.p_adjusted is not None and self.p_adjusted < ALPHA


@dataclass(frozen=True)
class Standing:
    label: str
    mean_rank: float | None  # None if it never meets another label
    mean: float | None  # over the blocks that are ranked
    firsts: int  # of those, how many it wins or shares
    blocks: int  # all that have it


@dataclass(frozen=True)
class Regret:
    """The mean shortfall from each block's best, for three ways to choose a label."""

    by_model: float
    by_rank: float
    by_lot: float
    saving: Interval  # of by_rank less by_model


@dataclass(frozen=True)
class Ranking:
    within: str
    among: str
    better: str
    is_asked: bool  # by the study, or by its having no model
    blocks: int
    complete_blocks: int  # with every label
    ranked_blocks: int
    most_replicates: int  # rows in one cell
    standings: tuple[Standing, ...]
    friedman: float | None
    friedman_p: float | None
    pairs: tuple[Pair, ...]
    regret: Regret | None = None
    unlabelled_rows: int = 0  # which take no part

    @property
    def against_best(self) -> tuple[Pair, ...]:
        return self.pairs[: len(self.standings) - 1]


class BlockCells:
    """One value for each block (a dataset) and label (a method). Rows that lack either take no part."""

    def __init__(self, within: Column, among: Column, sample: Sample) -> None:
        self._kept = _is_named(within) & _is_named(among)
        (self.blocks, blocks), (self.labels, labels) = (_in_use(each, self._kept) for each in (within, among))
        self.shape = len(self.blocks), len(self.labels)
        self.unlabelled_rows = int(np.sum(~self._kept))
        self._sample, self._of_row = sample.where(self._kept), blocks * len(self.labels) + labels

    @property
    def are_crossed(self) -> bool:
        """Whether each column has labels that meet several of the other's."""
        return min(self.shape) > 1 and len(np.unique(self._of_row)) > max(self.shape)

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self._of_row, minlength=self.shape[0] * self.shape[1]).reshape(self.shape)

    def means(self, values: Floats) -> Floats:
        """Shaped (blocks, labels), with NaN for an empty cell. Rounding never breaks a tie."""
        values, means = values[self._kept], np.full(self.counts.size, np.nan)
        means[self._of_row] = values
        means += self._sample.means_by(self._of_row, values - means[self._of_row], means.size)
        order = np.argsort(grid := means.reshape(self.shape), axis=1)
        ordered = np.take_along_axis(grid, order, axis=1)
        is_tied = np.diff(ordered, axis=1, prepend=np.nan) <= _ROUNDING * np.abs(ordered)
        firsts = np.maximum.accumulate(np.where(is_tied, 0, np.arange(self.shape[1])), axis=1)
        np.put_along_axis(grid, order, np.take_along_axis(ordered, firsts, axis=1), axis=1)
        return grid

    def deviations(self, means: Floats) -> Floats:
        """The sample standard deviation of the target in each cell; NaN without two rows."""
        squares = (self._sample.target - means.ravel()[self._of_row]) ** 2
        variances = self._sample.means_by(self._of_row, squares, means.size).reshape(self.shape)
        return np.sqrt(variances * self.counts / np.where(self.counts > 1, self.counts - 1, np.nan))


def _is_named(column: Column) -> NDArray[np.bool_]:
    return np.array([level != UNLABELLED for level in column.levels or ()])[column.codes]


def _in_use(column: Column, rows: NDArray[np.bool_]) -> tuple[list[str], Integers]:
    """The labels that these rows have, as a reader would sort them, and each row's place among those."""
    levels = column.levels or ()
    used = sorted(
        np.flatnonzero(np.bincount(column.codes[rows])), key=lambda code: reading_order(levels[code])
    )
    places = np.zeros(len(levels), dtype=np.intp)
    places[used] = np.arange(len(used))
    return [levels[code] for code in used], places[column.codes[rows]]


def block_ranks(scores: Floats) -> Floats:
    """1 for the highest score of each block that has every label, and NaN in the other blocks.

    Without two such blocks, all that hold two labels are ranked, stretched to the number of labels.
    """
    ranks, labels = ranks_in_rows(-scores), scores.shape[1]
    held = np.isfinite(scores).sum(axis=1, keepdims=True)
    if np.sum(held == labels) > 1:
        return np.where(held == labels, ranks, np.nan)
    return np.where(held > 1, ranks * (labels + 1) / (held + 1), np.nan)


def mean_of_known(values: Floats, axis: int = 0) -> Floats:
    """NaN where none is known."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=axis) / np.isfinite(values).sum(axis=axis)


def paired_means(differences: Floats) -> tuple[Floats, Floats]:
    """Each row's mean, and half the width of its 95% t interval. NaN is a gap, or too few values."""
    counts, means = np.isfinite(differences).sum(axis=1), mean_of_known(differences, axis=1)
    freedom = np.where(counts > 1, counts - 1, np.nan)
    variances = mean_of_known((differences - means[:, np.newaxis]) ** 2, axis=1) / freedom
    return means, critical_t(freedom) * np.sqrt(variances)


def compare_pairs(means: Floats, labels: list[str], sign: int) -> tuple[Pair, ...]:
    """Each label against every later one. `sign` is 1 where higher is better, and else -1."""
    by_label, (firsts, seconds) = np.ascontiguousarray(means.T), np.triu_indices(len(labels), 1)
    size, batches = max(1, _BATCH // len(means)), []
    for start in range(0, len(firsts), size):
        gaps = by_label[firsts[start : start + size]] - by_label[seconds[start : start + size]]
        tallies = [np.count_nonzero(side, axis=1) for side in (gaps > 0, gaps == 0, gaps < 0)][::sign]
        batches.append([*tallies, *paired_means(gaps), wilcoxon(gaps)])
    wins, ties, losses, *numbers = (np.concatenate(column) for column in zip(*batches, strict=True))
    columns = [each.tolist() for each in (firsts, seconds, wins, ties, losses)]
    columns += [or_none(each) for each in (*numbers, holm(numbers[-1]))]
    return tuple(
        Pair(labels[a], labels[b], won, tied, lost, mean, around(mean, margin), p, adjusted)
        for a, b, won, tied, lost, mean, margin, p, adjusted in zip(*columns, strict=True)
    )


def cliques(ranks: dict[str, float], apart: set[frozenset[str]]) -> Iterator[tuple[str, ...]]:
    """The longest spans of rank in which no pair is `apart`. A bar is read as joining all that it passes."""
    ends, reached = sorted(set(ranks.values())), -np.inf
    for at, low in enumerate(ends):
        members: list[str] = []
        for high in ends[at:]:
            wider = [label for label, rank in ranks.items() if low <= rank <= high]
            if not apart.isdisjoint(map(frozenset, combinations(wider, 2))):
                break
            members = wider
        if len(members) > 1 and (last := max(map(ranks.__getitem__, members))) > reached:
            reached = last
            yield tuple(members)


def regrets(scores: Floats, preferences: Floats) -> Floats:
    """In each block, how far the preferred label's score falls below the best. A tie is settled by lot."""
    liking = np.where(np.isnan(scores), np.nan, np.nan_to_num(preferences, nan=-np.inf))
    chosen = np.where(liking == np.nanmax(liking, axis=1, keepdims=True), scores, np.nan)
    return np.nanmax(scores, axis=1) - mean_of_known(chosen, axis=1)


def ranks_on_other_blocks(ranks: Floats) -> Floats:
    """For each block, every label's mean rank without it."""
    known, is_known = np.nan_to_num(ranks), np.isfinite(ranks)
    with np.errstate(invalid="ignore", divide="ignore"):
        return (known.sum(axis=0) - known) / (is_known.sum(axis=0) - is_known)
