"""Two label columns together: the additive reference, and the interaction ladder above it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reportgen.sample import Sample, shuffled
from reportgen.stats.groups import are_nested
from reportgen.table import Column, Floats

HIGHEST_RANK = 8
LARGEST_LADDER = 1_000_000  # cells; past it the decomposition would take longer than the whole report
_SHUFFLES, _SHUFFLED_VALUES = 20, 400_000  # a large table needs fewer shuffles for the same precision


@dataclass(frozen=True)
class Rung:
    rank: int
    r2: float | None
    shuffled_r2: float | None


@dataclass(frozen=True)
class LabelGrid:
    columns: tuple[str, str]
    cells: int
    empty_cells: int
    ladder: tuple[Rung, ...]
    nesting: tuple[str, str] | None = None  # a column each of whose labels lies in one of the other, and that


def additive_reference(sample: Sample, first: Column, second: Column) -> Floats:
    """First mean + second mean - grand mean, unclipped."""
    by_first, by_second = (sample.means_by(each.codes, sample.target)[each.codes] for each in (first, second))
    return by_first + by_second - sample.mean(sample.target)


def label_grid(
    names: tuple[str, str], first: Column, second: Column, sample: Sample, clip: Callable[[Floats], Floats]
) -> LabelGrid:
    shape = len(first.levels or ()), len(second.levels or ())
    cells = first.codes * shape[1] + second.codes
    n_cells, n_filled = shape[0] * shape[1], len(np.unique(cells))
    if are_nested(first, second):
        return LabelGrid(
            names, n_cells, n_cells - n_filled, (), names if shape[0] >= shape[1] else names[::-1]
        )
    if not sample.sd or n_cells > LARGEST_LADDER or min(shape) < 3:
        return LabelGrid(names, n_cells, n_cells - n_filled, ())

    target, additive = sample.target, additive_reference(sample, first, second)

    def restored(residuals: Floats) -> list[Floats]:
        """The grid of these residuals, at each rank."""
        left, sizes, right = np.linalg.svd(
            np.nan_to_num(sample.means_by(cells, residuals, n_cells)).reshape(shape), False
        )
        ranks = range(min(HIGHEST_RANK, min(shape) - 2) + 1)
        return [((left[:, :rank] * sizes[:rank]) @ right[:rank]).ravel() for rank in ranks]

    residuals = target - additive
    observed = [sample.r_squared(clip(additive + part[cells])) or 0.0 for part in restored(residuals)]
    n_shuffles = int(np.clip(_SHUFFLED_VALUES // max(len(target), n_cells), 1, _SHUFFLES))
    noises = (residuals[shuffled(len(target), seed + 1)] for seed in range(n_shuffles))
    errors = np.mean(
        [[sample.mean((noise - part[cells]) ** 2) for part in restored(noise)] for noise in noises], axis=0
    )
    # Noise starts from the same rung, and loses the fraction of its error that each rank removes.
    by_chance = 1 - (1 - observed[0]) * errors / (errors[0] or 1)
    ladder = tuple(Rung(rank, r2, float(by_chance[rank])) for rank, r2 in enumerate(observed))
    return LabelGrid(names, n_cells, n_cells - n_filled, ladder)
