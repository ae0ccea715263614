"""The rows, the target and the grid of labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reportgen.charts.types import Chart, Heatmap
from reportgen.context import Context
from reportgen.present.drawn import drawn
from reportgen.present.formats import fixed, unzeroed
from reportgen.present.measures import COUNT, Measure
from reportgen.present.wording import Wording
from reportgen.sample import Sample
from reportgen.table import Column, Integers, or_none
from reportgen.values import LeftOut

NEEDS_NO_MODEL = True
_DRAWN_LABELS = 40


@dataclass(frozen=True)
class DataSummary:
    target: str
    rows_read: int
    rows_used: int
    left_out: tuple[LeftOut, ...]  # each row under the first needed column that it lacks
    test_rows_left_out: int
    mean: float
    sd: float
    lowest: float
    highest: float
    labels: dict[str, str] = field(default_factory=dict)  # that the table's file gives its columns
    weights: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class CellMeans:
    row_labels: tuple[str, ...]
    column_labels: tuple[str, ...]
    means: tuple[tuple[float | None, ...], ...]


@dataclass(frozen=True, kw_only=True)
class Result:
    data: DataSummary
    cell_means: CellMeans | None = drawn()


def compute(context: Context) -> Result:
    loaded, sample = context.loaded, context.sample
    summary = DataSummary(
        target=context.study.data.target,
        rows_read=len(sample) + sum(gap.rows for gap in loaded.left_out),
        rows_used=len(sample),
        left_out=loaded.left_out,
        test_rows_left_out=loaded.test_rows_left_out,
        mean=sample.mean(sample.target),
        sd=sample.sd,
        lowest=float(sample.target.min()),
        highest=float(sample.target.max()),
        labels=dict(loaded.default_labels),
        weights=context.study.data.weights,
        warnings=loaded.warnings,
    )
    pair = list(context.identities.values())[:2]
    return Result(data=summary, cell_means=_cell_means(sample, *pair) if len(pair) == 2 else None)


def _cell_means(sample: Sample, first: Column, second: Column) -> CellMeans:
    """The mean target in each cell of the most frequent labels, ordered by their own means."""
    (rows, row_labels), (columns, column_labels) = _axis(first, sample), _axis(second, sample)
    shown, width = (rows >= 0) & (columns >= 0), len(column_labels)
    cells = rows[shown] * width + columns[shown]
    means = sample.where(shown).means_by(cells, sample.target[shown], len(row_labels) * width)
    lines = or_none(means.reshape(-1, width))
    return CellMeans(row_labels, column_labels, tuple(map(tuple, lines)))


def _axis(labels: Column, sample: Sample) -> tuple[Integers, tuple[str, ...]]:
    """Each row's place along an axis of the heat map (-1 if it is not drawn), and that axis's labels."""
    codes, levels = labels.codes, labels.levels or ()
    by_mean = np.argsort(-sample.means_by(codes, sample.target), kind="stable")
    # Of equally frequent labels, those in the middle are the least missed.
    from_an_end = np.minimum(ranks := np.arange(len(by_mean)), ranks[::-1])
    shown = by_mean[np.sort(np.lexsort((from_an_end, -sample.sums_by(codes)[by_mean]))[:_DRAWN_LABELS])]
    places = np.full(len(levels), -1)
    places[shown] = np.arange(len(shown))
    return places[codes], tuple(levels[code] for code in shown)


def measures(result: Result, words: Wording) -> Iterator[Measure]:
    data, label = result.data, words.results.model.class_label
    yield Measure("rows", data.rows_used, COUNT)
    yield Measure("rows_left_out", data.rows_read - data.rows_used, COUNT)
    target = data.target if label is None else f"{data.target} = {label}"
    for name in ("mean", "sd"):
        yield Measure(
            f"target.{name}", getattr(data, name), words.target_unit, about=("target", target, name)
        )


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    cells, identities = result.cell_means, words.results.identities[:2]
    if not cells or min(len(cells.row_labels), len(cells.column_labels)) < 2:
        return {}
    means = [mean for row in cells.means for mean in row]
    if means.count(None) > 0.9 * len(means) or words.results.label_grid.nesting:
        return {}
    rows, columns = (words.label(identity.column) for identity in identities)
    colour = f"Share with {words.target}" if words.classifies else words.target
    return {
        "label_grid": Heatmap(
            cells.column_labels, cells.row_labels, cells.means, columns, rows, colour, wide=True
        )
    }


def facts(result: Result, words: Wording) -> dict[str, Any]:
    ends = result.data.lowest, result.data.highest
    are_whole = all(end.is_integer() and abs(end) < 1e9 for end in ends)
    return {
        "lost_to_comparison": sum(gap.rows for gap in result.data.left_out if gap.for_comparison),
        "target_range": " to ".join(
            fixed(end, 0) if are_whole else unzeroed(end, words.units) for end in ends
        ),
    }


def warnings(result: Result, _: Wording) -> Iterator[str]:
    yield from result.data.warnings
    if (data := result.data).left_out:
        reasons = ", ".join(
            f"{gap.rows:,} {'with 0 as' if gap.is_zero else 'without'} {gap.column!r}"
            + " (for a compared model)" * gap.for_comparison
            for gap in data.left_out
        )
        yield f"Left out {data.rows_read - data.rows_used:,} of {data.rows_read:,} rows: {reasons}."
    if data.test_rows_left_out:
        yield f"Left out {data.test_rows_left_out:,} of the test rows, for missing values."
