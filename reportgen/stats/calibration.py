"""Whether a classifier's probabilities are the frequencies that they claim to be."""

from dataclasses import dataclass

import numpy as np
import scipy

from reportgen.stats.scores import Predictions
from reportgen.table import Floats
from reportgen.values import Numbers

BINS = 10
_NOTABLE_GAP = 0.05


@dataclass(frozen=True)
class Calibration:
    """Means in up to ten bins of about equal size, by the predicted probability."""

    observed: Numbers
    predicted: Numbers
    error: float  # the mean distance between the two
    is_off: bool  # by 0.05 more than chance would leave
    departure: tuple[float, float] | None  # predicted and observed in the worst bin, if it is beyond chance


def calibration_of(found: Predictions) -> Calibration:
    sample = found.sample
    deciles = (sample.ranks(found.values) - 1).clip(0) * BINS // sample.counts.sum()
    bins = np.unique(deciles, return_inverse=True)[1]
    observed, predicted = (sample.means_by(bins, values) for values in (sample.target, found.values))
    sizes, squares = np.bincount(bins, sample.counts), np.bincount(bins, sample.counts**2)
    chance = np.sqrt((predicted * (1 - predicted)).clip(0) * squares) / sizes
    error, allowed = (np.average(gap, weights=sizes) for gap in (np.abs(observed - predicted), chance))
    worst = _beyond_chance(observed, predicted, sizes**2 / squares)
    return Calibration(
        tuple(observed.tolist()),
        tuple(predicted.tolist()),
        float(error),
        bool(error > allowed + _NOTABLE_GAP),
        None if worst is None else (float(predicted[worst]), float(observed[worst])),
    )


def _beyond_chance(observed: Floats, predicted: Floats, sizes: Floats) -> int | None:
    """The bin of the largest binomial deviance, if that, the sum of all or the mean gap is significant."""
    entropy, tail, bins = scipy.special.rel_entr, scipy.special.chdtrc, len(sizes)
    predicted = predicted.clip(1e-9, 1 - 1e-9)
    deviances = 2 * sizes * (entropy(observed, predicted) + entropy(1 - observed, 1 - predicted))
    shift = (sizes @ (observed - predicted)) ** 2 / (sizes @ (predicted * (1 - predicted)))
    p = min(tail(bins, deviances.sum()), bins * tail(1, deviances.max()), tail(1, shift))
    return int(deviances.argmax()) if p < 0.05 else None
