"""How a classifier tells its classes apart, on the test rows if there are any."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np

from reportgen.charts.types import Chart, Heatmap, Line, Lines, Panel
from reportgen.context import Context
from reportgen.present.drawn import drawn
from reportgen.present.formats import fixed, percent
from reportgen.present.measures import Measure
from reportgen.present.tabular import Show, Tabular, attributes, show_number, tabulate
from reportgen.present.wording import COLOURED, Wording, slugs
from reportgen.sections.shared.scoring import leading, own_predictions
from reportgen.stats.calibration import calibration_of
from reportgen.stats.scores import METRICS, Predictions
from reportgen.table import Floats
from reportgen.values import Numbers

RANKS_WELL = 0.7  # ROC AUC
_CURVE_POINTS, _DRAWN_CLASSES, _TABLED_CLASSES = 200, 40, 6
Trace = tuple[Numbers, Numbers]


@dataclass(frozen=True)
class ClassScores:
    """One class against the rest."""

    label: str
    frequency: float
    mean_probability: float
    precision: float | None
    recall: float | None
    roc_auc: float | None
    average_precision: float | None
    calibration_error: float
    is_miscalibrated: bool
    departure: tuple[float, float] | None = (
        None  # predicted and observed, in a bin that chance does not explain
    )


@dataclass(frozen=True)
class Classification:
    labels: tuple[str, ...]
    confusion: tuple[Numbers, ...]  # summed weights, (observed, predicted)
    threshold: float | None  # on the probability of the class that is explained; None for the most probable
    classes: tuple[ClassScores, ...]


@dataclass(frozen=True)
class ClassCurves:
    label: str
    roc: Trace
    precision_recall: Trace
    calibration: Trace


@dataclass(frozen=True, kw_only=True)
class Result:
    classification: Classification | None = None
    class_curves: tuple[ClassCurves, ...] = drawn(())


def compute(context: Context) -> Result:
    label, found = context.loaded.class_label, leading(own_predictions(context))
    if label is None or found.sample.outcomes is None:
        return Result()
    levels = found.sample.outcomes.levels or ()
    other = next(level for level in levels if level != label) if len(levels) == 2 else f"not {label}"
    labels = levels if found.every_class else (other, label)
    rows, curves = [], []
    for at, each in enumerate(found.each_class, 0 if found.every_class else 1):
        calibration, matrix = calibration_of(each), found.confusion
        precision, recall = (
            float(matrix[at, at] / whole) if whole else None
            for whole in (matrix[:, at].sum(), matrix[at].sum())
        )
        frequency, expected = map(each.sample.mean, (each.sample.target, each.values))
        auc, average = (METRICS[name].compute(each) for name in ("roc_auc", "average_precision"))
        is_off = calibration.is_off or (
            (auc or 0) >= RANKS_WELL and (each.sample.r_squared(each.values) or 0) < 0
        )
        rows.append(
            ClassScores(
                labels[at],
                frequency,
                expected,
                precision,
                recall,
                auc,
                average,
                calibration.error,
                is_off,
                calibration.departure,
            )
        )
        if auc is not None:
            curves.append(
                ClassCurves(labels[at], *_curves(each), (calibration.predicted, calibration.observed))
            )
    threshold = None if len(levels) > 2 else 0.5
    if found.threshold is not None:
        threshold = found.threshold if found.output else 1 - found.threshold
    commonest = [row.label for row in sorted(rows, key=lambda row: -row.frequency)[:COLOURED]]
    return Result(
        classification=Classification(
            labels, tuple(map(tuple, found.confusion.tolist())), threshold, tuple(rows)
        ),
        class_curves=tuple(each for each in curves if each.label in commonest),
    )


def _curves(found: Predictions) -> tuple[Trace, Trace]:
    """ROC, and precision against recall as the steps whose area is the average precision."""
    hits, alarms = found.flagged
    recall, rate, precision = hits / hits[-1], alarms / alarms[-1], hits / (hits + alarms)
    kept = np.arange(len(hits))
    if len(kept) > _CURVE_POINTS:
        kept = np.unique(np.searchsorted(recall + rate, np.linspace(0, 2, _CURVE_POINTS)))

    def points(x: Floats, y: Floats) -> Trace:
        return tuple(x.tolist()), tuple(y.tolist())

    steps = np.r_[0, recall[kept].repeat(2)[:-1]], precision[kept].repeat(2)
    return points(np.r_[0, rate[kept]], np.r_[0, recall[kept]]), points(*steps)


def measures(result: Result, _: Wording) -> Iterator[Measure]:
    rows = result.classification.classes if result.classification else ()
    for row, name in zip(rows, slugs(row.label for row in rows).values(), strict=True):
        for measure in ("precision", "recall", "calibration_error"):
            yield Measure(
                f"{measure}.{name}", getattr(row, measure), about=("fit", f"class {row.label}", measure)
            )


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    if result.classification is None:
        return {}

    def plot(kind: str, x_axis: str, y_axis: str, **options: Any) -> Lines:
        lines = tuple(
            Line(each.label * bool(words.classes), *getattr(each, kind)) for each in result.class_curves
        )
        return Lines(lines, x_axis, y_axis, markers=kind == "calibration", unit_square=True, **options)

    plots = {
        "roc": plot("roc", "False positive rate", "True positive rate", diagonal=""),
        "precision_recall": plot("precision_recall", "Recall", "Precision"),
        "calibration": plot("calibration", "Predicted probability", "Observed frequency", diagonal=""),
    }
    titles = "ROC", "Precision and recall", "Calibration"
    panel = Panel(
        tuple(replace(each, title=title) for each, title in zip(plots.values(), titles, strict=True))
    )
    curves: dict[str, Chart] = {**plots, "classification": panel} if result.class_curves else {}
    return {**curves, "confusion": _heatmap(result.classification)}


def _heatmap(found: Classification) -> Heatmap | None:
    if len(found.labels) > _DRAWN_CLASSES:
        return None
    shares = tuple(tuple(count / sum(row) if sum(row) else None for count in row) for row in found.confusion)
    write = _count_format(found)
    texts = tuple(tuple(map(write, row)) for row in found.confusion)
    is_large = len(found.labels) > _TABLED_CLASSES
    return Heatmap(
        found.labels, found.labels, shares, "Predicted", "Observed", "", wide=is_large, texts=texts
    )


def _count_format(found: Classification) -> Callable[[float], str]:
    """Weights that are not whole numbers count no rows, so they are shown as shares of the whole."""
    cells = np.array(found.confusion)
    total, are_shares = cells.sum(), (cells % 1).any()
    return lambda count: percent(count / total, 1) if are_shares else fixed(count, 0)


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    if (found := result.classification) is None:
        return {}
    lines, write = list(zip(found.labels, found.confusion, strict=True)), _count_format(found)
    shows: list[Show] = [("Observed", itemgetter(0), "text")]
    shows += [
        (f"Predicted {label}", lambda line, at=at: write(line[1][at]), "right")
        for at, label in enumerate(found.labels[:_TABLED_CLASSES])
    ]
    cells = [(label, *cell) for label, line in lines for cell in zip(found.labels, line, strict=True)]
    records = {name: itemgetter(at) for at, name in enumerate(("observed", "predicted", "count"))}
    scores = {"Precision": "precision", "Recall": "recall", "ROC AUC": "roc_auc", "AP": "average_precision"}
    classes = tabulate(
        found.classes,
        {"class": lambda row: row.label} | attributes("frequency", *scores.values(), "calibration_error"),
        [
            ("Class", lambda row: row.label, "text"),
            show_number("Frequency", "frequency", lambda share: percent(share, 1)),
            *(show_number(header, name, optional=True) for header, name in scores.items()),
        ],
    )
    return {"confusion": tabulate(cells, records, shows, lines), "classes": classes}


def facts(result: Result, _: Wording) -> dict[str, Any]:
    if (found := result.classification) is None:
        return {"miscalibrated": None, "ranks_well": False}
    matrix = np.array(found.confusion)
    mistakes = matrix - np.diag(np.diag(matrix))
    observed, predicted = np.unravel_index(mistakes.argmax(), mistakes.shape)
    areas = [row.roc_auc for row in found.classes if row.roc_auc is not None]
    off = [row for row in found.classes if row.is_miscalibrated]
    departing = [row for row in found.classes if row.departure]
    return {
        "miscalibrated": max(off, key=lambda row: row.calibration_error, default=None),
        "departing": max(departing, key=lambda row: row.calibration_error, default=None),
        "ranks_well": bool(areas and np.mean(areas) >= RANKS_WELL),
        "commonest_mistake": (
            found.labels[observed],
            found.labels[predicted],
            float(mistakes.max() / mistakes.sum()),
        )
        if mistakes.any()
        else None,
        "majority": float(matrix.sum(axis=1).max() / matrix.sum()),
        "tables_confusion": len(found.labels) <= _TABLED_CLASSES,
    }
