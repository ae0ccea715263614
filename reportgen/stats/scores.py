"""How well predictions match the target."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from reportgen.errors import InputError
from reportgen.sample import LARGEST, Sample
from reportgen.table import Floats, Integers
from reportgen.values import Interval

PredictorKind = Literal["model", "compared", "additive", "identity"]
Split = Literal["supplied", "test", "held out"]

_LEAST_PROBABILITY = np.finfo(float).eps  # as in scikit-learn's log_loss


@dataclass(frozen=True)
class Score:
    predictor: str
    source: PredictorKind
    split: Split
    class_label: str | None  # None for a number, and for a score over all classes
    measure: str  # a key of METRICS, "rows" or "ceiling_fraction"
    value: float | None
    ceiling: str | None = None  # of a ceiling_fraction: the identity within whose labels it is constant
    interval: Interval = None


@dataclass(frozen=True)
class Predictions:
    sample: Sample
    outputs: Floats  # (outputs, rows)
    output: int = 0  # the one that the sample's target is compared with
    every_class: bool = False  # the outputs are the levels of `sample.outcomes`, and all are scored
    threshold: float | None = None  # the probability from which it picks the last of two classes
    places: Integers | None = None  # shaped like the outputs: each one's place among its distinct values

    @property
    def values(self) -> Floats:
        return self.outputs[self.output]

    def take(self, rows: Any) -> "Predictions":
        """Sorting is the costly part of a score, so a subset keeps the order of the whole."""
        places = self._places[:, rows] if self.sample.outcomes else None
        return replace(self, sample=self.sample.take(rows), outputs=self.outputs[:, rows], places=places)

    def mean_error(self, power: int) -> float:
        """Over all classes, half the sum of theirs: of two, that is either's own."""
        if self.every_class:
            return sum(each.mean_error(power) for each in self.each_class) / 2
        return self.sample.mean(np.abs(self.sample.target - self.values) ** power)

    @property
    def each_class(self) -> list["Predictions"]:
        """Each class that is scored, against the rest."""
        return self._classes if self.every_class else [self]  # cached, this cycle would keep its arrays alive

    @cached_property
    def _classes(self) -> list["Predictions"]:
        return [
            Predictions(
                replace(self.sample, target=1.0 * (self._observed == at)),
                self.outputs,
                at,
                places=self._places,
            )
            for at in range(len(self.outputs))
        ]

    @cached_property
    def confusion(self) -> Floats:
        """Summed weights, shaped (observed, predicted): of all classes, or of the rest and the one scored."""
        if self.threshold is not None and len(self.outputs) == 2:
            picked = (self.outputs[1] >= self.threshold).astype(np.intp)
        else:
            picked = (
                self.outputs.argmax(axis=0) if len(self.outputs) > 1 else np.where(self.values > 0.5, 0, 1)
            )
        size = len(self.outputs) if self.every_class else 2
        cells = self._observed * size + (picked if self.every_class else picked == self.output)
        return self.sample.sums_by(cells, None, size**2).reshape(size, size)

    @cached_property
    def flagged(self) -> tuple[Floats, Floats]:
        """The weight of the positives, and of the negatives, at or above each threshold from the highest."""
        places, sample = self._places[self.output], self.sample
        positives, negatives = (
            sample.sums_by(places, each)[::-1] for each in (sample.target, 1 - sample.target)
        )
        held = positives + negatives > 0
        return np.cumsum(positives[held]), np.cumsum(negatives[held])

    @cached_property
    def _observed(self) -> Integers:
        outcomes = self.sample.outcomes
        return outcomes.codes if self.every_class and outcomes else self.sample.target.astype(np.intp)

    @cached_property
    def _places(self) -> Integers:
        if self.places is not None:
            return self.places
        return np.array([np.unique(values, return_inverse=True)[1] for values in self.outputs])


def _r_squared(found: Predictions) -> float | None:
    if not found.every_class:
        return found.sample.r_squared(found.values)
    variance = sum(each.sample.sd**2 for each in found.each_class)
    return 1 - 2 * found.mean_error(2) / variance if variance else None


def _spearman(found: Predictions) -> float | None:
    return found.sample.spearman(found.sample.target, found.values)


def _mcc(found: Predictions) -> float | None:
    """Gorodkin's form, which for two classes is the correlation of the two indicators."""
    shares = found.confusion / found.confusion.sum()
    observed, predicted = shares.sum(axis=1), shares.sum(axis=0)
    if min(np.count_nonzero(observed), np.count_nonzero(predicted)) < 2:
        return None
    scale = math.sqrt((1 - observed @ observed) * (1 - predicted @ predicted))
    return float(np.clip((np.trace(shares) - observed @ predicted) / scale, -1, 1))


def _roc_auc(found: Predictions) -> float | None:
    hits, alarms = found.flagged
    if not (hits[-1] and alarms[-1]):
        return None
    heights = hits - np.diff(hits, prepend=0) / 2
    return min(1.0, float(np.diff(alarms, prepend=0) @ heights / (hits[-1] * alarms[-1])))


def _average_precision(found: Predictions) -> float | None:
    hits, alarms = found.flagged
    return float(np.diff(hits, prepend=0) @ (hits / (hits + alarms)) / hits[-1]) if hits[-1] else None


def _log_loss(found: Predictions) -> float | None:
    if found.values.min() < -1e-6 or found.values.max() > 1 + 1e-6:
        return None
    given = sum(each.sample.target * each.values for each in found.each_class)
    if not found.every_class:
        given = given + (1 - found.sample.target) * (1 - found.values)
    return found.sample.mean(-np.log(np.clip(given, _LEAST_PROBABILITY, 1))) + 0.0


def _over_classes(score: Callable[[Predictions], float | None]) -> Callable[[Predictions], float | None]:
    """The plain mean over the classes for which it is defined."""

    def mean(found: Predictions) -> float | None:
        values = [value for value in map(score, found.each_class) if value is not None]
        return sum(values) / len(values) if values else None

    return mean


class Metric(NamedTuple):
    title: str
    compute: Callable[[Predictions], float | None]
    limits: tuple[float, float]
    needs_classes: bool = False
    has_unit: bool = False


METRICS = {
    "r2": Metric("R²", _r_squared, (-math.inf, 1)),
    "mae": Metric("MAE", lambda found: found.mean_error(1), (0, math.inf), has_unit=True),
    "rmse": Metric("RMSE", lambda found: math.sqrt(found.mean_error(2)), (0, math.inf), has_unit=True),
    "spearman": Metric("Spearman", _over_classes(_spearman), (-1, 1)),
    "mcc": Metric("MCC", _mcc, (-1, 1), True),
    "roc_auc": Metric("ROC AUC", _over_classes(_roc_auc), (0, 1), True),
    "brier": Metric(
        "Brier", lambda found: sum(each.mean_error(2) for each in found.each_class), (0, 2), True
    ),
    "accuracy": Metric(
        "Accuracy", lambda found: float(np.trace(found.confusion) / found.confusion.sum()), (0, 1), True
    ),
    "log_loss": Metric("Log loss", _log_loss, (0, math.inf), True),
    "average_precision": Metric("AP", _over_classes(_average_precision), (0, 1), True),
}
# Tables put these last, so that the columns of format 1 keep their places.
LATER_METRICS = ("accuracy", "log_loss", "average_precision")


def leading_measure(classifies: bool, every_class: bool) -> str:
    """That which the summary quotes first, and by which models are compared."""
    return "accuracy" if every_class else "roc_auc" if classifies else "r2"


def scores_of(
    predictor: str, source: PredictorKind, split: Split, class_label: str | None, found: Predictions
) -> Iterator[Score]:
    if not (worst := np.abs(found.sample.target - found.values).max()) <= LARGEST:
        raise InputError(
            f"{predictor!r} misses the target by {worst:.1e}. Check that the table is scaled as it expects."
        )
    yield Score(predictor, source, split, class_label, "rows", len(found.sample))
    for name, metric in METRICS.items():
        if class_label is not None or not metric.needs_classes:
            label = None if found.every_class else class_label
            yield Score(predictor, source, split, label, name, metric.compute(found))
