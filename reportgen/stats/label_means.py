"""The mean of a value in each label at once, with jackknife intervals and a test against the other rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from reportgen.sample import Sample
from reportgen.stats.estimate import critical_t
from reportgen.stats.jackknife import FEWEST_LABELS, Folds
from reportgen.table import Floats, Integers


@dataclass(frozen=True)
class LabelMeans:
    """One entry for each code. A label whose rows lie in too few folds has NaN for all but its mean."""

    means: Floats
    margins: Floats  # half the width of the 95% interval
    p_zero: Floats  # two-sided, against 0
    p_others: Floats  # and against the mean of the other rows


def means_by_label(
    values: Floats,
    codes: Integers,
    size: int,
    sample: Sample,
    serving: Sequence[Folds],
    is_steady: np.ndarray | bool = False,
) -> LabelMeans:
    """Rows whose code is `size` belong to no label. Of the jackknives, the least sure stands.

    A label that `is_steady` is known to scatter less than the rest, and is tested by its own scatter alone.
    """
    sums, weights = (sample.sums_by(codes, each, size + 1)[:size] for each in (values, None))
    total, whole = (sample.sums_by(np.zeros_like(codes), each)[0] for each in (values, None))
    squares = sample.sums_by(codes, sample.weights, size + 1)[:size]
    margins, p_zero, p_others = np.zeros((3, size))
    with np.errstate(invalid="ignore", divide="ignore"):
        means = sums / weights
        excess = means - (total - sums) / (whole - weights)
        # A few rows can agree by chance, so no label counts as steadier than the rows are as a whole.
        least = np.where(is_steady, 0, sample.std(values) * np.sqrt(squares) / weights)
        for folds in serving:
            cells, shape = codes * folds.count + folds.of_row, (size + 1, folds.count)
            lost = [
                sample.sums_by(cells, each, shape[0] * shape[1]).reshape(shape) for each in (values, None)
            ]
            own_sums, own_weights = (each.sum(axis=1, keepdims=True) - each for each in lost)
            own = (own_sums / own_weights)[:size]
            others = ((own_sums.sum(axis=0) - own_sums) / (own_weights.sum(axis=0) - own_weights))[:size]
            held = np.count_nonzero(lost[1][:size], axis=1)
            freedom = np.where(held >= FEWEST_LABELS, held - 1, np.nan)
            error, paired = (np.sqrt((folds.count - 1) * each.var(axis=1)) for each in (own, own - others))
            margins = np.maximum(margins, critical_t(freedom) * error)
            p_zero = np.maximum(
                p_zero, 2 * scipy.special.stdtr(freedom, -np.abs(means) / np.maximum(error, least))
            )
            p_others = np.maximum(
                p_others, 2 * scipy.special.stdtr(freedom, -np.abs(excess) / np.maximum(paired, least))
            )
    return LabelMeans(means, margins, p_zero, p_others)
