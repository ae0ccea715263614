"""One prediction, part by part: that of the row with the lower-median absolute error."""

from collections.abc import Mapping

import numpy as np

from reportgen.analysis.parts import Decomposition
from reportgen.results import Example
from reportgen.table import Column, Floats

SHOWN_PARTS = 6


def median_example(
    whole: Decomposition, target: Floats, prediction: Floats, identities: Mapping[str, Column]
) -> Example:
    errors = np.abs(target - prediction)
    median = np.partition(errors, (len(errors) - 1) // 2)[(len(errors) - 1) // 2]
    # Errors that differ by rounding alone are tied, or the choice would depend on the target's unit.
    row = int(np.argmax(np.abs(errors - median) <= 1e-12 * np.abs(target).max()))
    contributions = whole.weights * whole.values[row]
    order = np.argsort(-np.abs(contributions), kind="stable")
    shown = min(SHOWN_PARTS, np.count_nonzero(contributions))
    return Example(
        labels={name: (labels.levels or ())[int(labels.values[row])] for name, labels in identities.items()},
        parts=tuple((whole.parts[at].name, float(contributions[at])) for at in order[:shown]),
        rest=float(contributions[order[shown:]].sum()),
        total=float(whole.intercept + contributions.sum()),
        prediction=float(prediction[row]),
        actual=float(target[row]),
    )
