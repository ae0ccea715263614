"""The one pass behind every curve: set columns to each point in every row, and summarise the outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.analysis.execution import Execution
from reportgen.models.protocol import Model
from reportgen.models.surfaces import Surface, surfaces
from reportgen.table import Floats, Table

Points = Mapping[str, Floats]  # columns that are set together, with one value each per point

# Outputs per batch. An equation's stay in the processor's cache; a prediction's repay the cost of a call.
_BATCH_OUTPUTS = {"equation": 2**18, "prediction": 2**14, "trees": 2**22}
_SETTINGS_PER_WALK = 32


@dataclass(frozen=True)
class Request:
    """What to keep of the individual curves, besides their mean."""

    spread: bool = False
    individual: int = 0  # how many of the first rows' curves
    output: slice | None = None


@dataclass(frozen=True)
class Summary:
    """Arrays are shaped (outputs, points)."""

    rows: int
    mean: Floats
    squares: Floats | None = None  # summed squared deviations: first as they are, then of centred curves
    individual: Floats | None = None  # (outputs, rows, points)

    def std(self, *, centered: bool = False) -> Floats:
        assert self.squares is not None
        return np.sqrt(self.squares[int(centered)] / self.rows)

    def merge(self, other: "Summary") -> "Summary":
        """The pairwise update of Chan, Golub and LeVeque, which does not cancel as sums of squares do."""
        rows, step, squares = self.rows + other.rows, other.mean - self.mean, None
        if self.squares is not None and other.squares is not None:
            between = np.stack([step, step - step[:, :1]]) ** 2 * (self.rows * other.rows / rows)
            squares = self.squares + other.squares + between
        return Summary(rows, self.mean + step * (other.rows / rows), squares)


@dataclass(frozen=True)
class Batch:
    table: Table
    settings: dict[int, Points]  # by their place in the sweep
    request: Request
    into: dict[int, Floats]  # where to write whole individual curves, shaped (points, rows), if in place


def sweep(
    model: Model, table: Table, settings: Sequence[Points], request: Request, execution: Execution
) -> list[Summary]:
    """One summary per setting. Batches are cut and merged alike for any number of workers."""
    if prepare := getattr(model, "prepare", None):
        prepare(len(table), len(settings))
    kept: dict[int, Floats] = {}
    if model.method == "equation" and request.individual >= len(table) and not execution.scheduler:
        # An equation's curves cost less to compute than to copy, so its threads write them in place.
        kept = {
            place: np.empty((_count(points), len(table))).T[np.newaxis]
            for place, points in enumerate(settings)
        }
    copied = 0 if kept else request.individual
    batches = [
        Batch(
            table.take(rows),
            group,
            replace(request, individual=max(0, copied - rows.start)),
            {place: kept[place][0, rows].T for place in group if kept},
        )
        for group in _groups(model, settings)
        for rows in _row_ranges(model, len(table), [*map(_count, group.values())], request, execution)
    ]
    totals: dict[int, Summary] = {}
    with np.errstate(invalid="ignore", over="ignore"):
        for summaries in execution.run(_summarise_batch, model, batches):
            for place, part in summaries.items():
                start = totals[place].rows if place in totals else 0
                totals[place] = totals[place].merge(part) if start else part
                if part.individual is not None:
                    if not start:
                        shape = (len(part.mean), min(request.individual, len(table)), part.mean.shape[1])
                        kept[place] = np.empty_like(part.individual, shape=shape)
                    kept[place][:, start : start + part.rows] = part.individual
    return [replace(totals[place], individual=kept.get(place)) for place in range(len(settings))]


def predict(model: Model, table: Table, execution: Execution) -> Floats:
    """The model's outputs, in batches; NaN where an equation has no finite value."""
    ranges = _row_ranges(model, len(table), [4], Request(), execution)
    return np.hstack(list(execution.run(_predict_batch, model, [table.take(rows) for rows in ranges])))


def _count(points: Points) -> int:
    return len(next(iter(points.values())))


def _groups(model: Model, settings: Sequence[Points]) -> list[dict[int, Points]]:
    """One walk down the trees, or over the terms, serves many settings, as long as no two share a column."""
    size = 1 if model.method == "prediction" else _SETTINGS_PER_WALK
    groups: list[dict[int, Points]] = []
    for place, points in enumerate(settings):
        last = groups[-1] if groups else {}
        if 0 < len(last) < size and all(points.keys().isdisjoint(other) for other in last.values()):
            last[place] = points
        else:
            groups.append({place: points})
    return groups


def _row_ranges(
    model: Any, rows: int, counts: list[int], request: Request, execution: Execution
) -> list[slice]:
    size = execution.batch_size
    if size == "auto":
        points = sum(counts) if model.method == "trees" else max(counts)  # that are held at one time
        size = max(1, _BATCH_OUTPUTS[model.method] // points)
        if model.method == "prediction" and model.feeder.form == "numpy":
            size = max(1, size // 2)  # a call costs less, so the processor's cache matters more
        if model.method == "equation":
            size = min(size, max(1, _BATCH_OUTPUTS["trees"] // max(1, len(model.terms))))
        if model.method == "trees":
            size = max(1, size // len(model.classes or [None]))
            size = model.batch_rows if _wants_only_sums(model, request) else min(size, model.batch_rows)
        count = -(-rows // size)
        size = -(-rows // (count + count % 2 if count > 1 else 1))  # an even number keeps two cores level
    return [slice(start, start + size) for start in range(0, rows, size)]


def _wants_only_sums(model: Any, request: Request) -> bool:
    return model.is_additive and not (request.spread or request.individual)


def _summarise_batch(model: Any, batch: Batch) -> dict[int, Summary]:
    table, request, settings = batch.table, batch.request, list(batch.settings.values())
    output = request.output or slice(None)
    if model.method == "equation":
        found = zip(batch.settings, surfaces(model, table, settings), strict=True)
        summaries = [_summarise_surface(model, surface, request, batch.into.get(at)) for at, surface in found]
    elif model.method == "prediction":
        summaries = [_summarise(model.curves(table, points)[output], request) for points in settings]
    elif _wants_only_sums(model, request):
        summaries = [Summary(len(table), mean[output]) for mean in model.mean_curves(table, settings)]
    else:
        summaries = [_summarise(curves[output], request) for curves in model.many_curves(table, settings)]
    return dict(zip(batch.settings, summaries, strict=True))


def _summarise_surface(equation: Any, surface: Surface, request: Request, into: Floats | None) -> Summary:
    if into is None and _wants_only_sums(equation, request):
        return Summary(len(surface.crossed), surface.mean()[np.newaxis])
    values = surface.values(into)
    return _summarise(equation.finish(values, out=values).T[np.newaxis], request)


def _summarise(curves: Floats, request: Request) -> Summary:
    rows, squares, individual = curves.shape[1], None, None
    with np.errstate(invalid="ignore", over="ignore"):
        mean = np.einsum("orp->op", curves) / rows
        if request.spread:
            deviations = curves - mean[:, np.newaxis]
            plain = np.einsum("orp,orp->op", deviations, deviations)
            deviations -= deviations[:, :, :1].copy()
            squares = np.stack([plain, np.einsum("orp,orp->op", deviations, deviations)])
    if request.individual:
        individual = curves if request.individual >= rows else curves[:, : request.individual].copy()
    return Summary(rows, mean, squares, individual)


def _predict_batch(model: Any, table: Table) -> Floats:
    if model.method != "equation":
        return model.outputs(table)
    # `outputs` would blame the user's table for a value that is ours.
    values = model.finish(model.sums(table))
    return np.where(np.isfinite(values), values, np.nan)[np.newaxis]
