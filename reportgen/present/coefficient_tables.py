"""One regression's table of coefficients, and several side by side."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

from reportgen.present.coefficient_lines import (
    CoefficientLine,
    lines_of,
    model_name,
    picked_gaps,
    plain_format,
    ratio_format,
    with_interval,
)
from reportgen.present.formats import bounds, p_value
from reportgen.present.tabular import Align, Records, Show, Tabular, attributes, ends, tabulate
from reportgen.present.wording import Wording
from reportgen.stats.coefficients import INTERCEPT, Coefficient, ModelCoefficients


def coefficient_tables(models: Sequence[ModelCoefficients], words: Wording) -> dict[str, Tabular | None]:
    """The first is the study's own model."""
    own = models[0]
    records = attributes("term", "estimate", "std_error") | ends("interval") | attributes("p")
    if own.ratio:
        on_link = {"ratio": records["estimate"], "ratio_low": records["low"], "ratio_high": records["high"]}
        records |= {name: _then_exponential(read) for name, read in on_link.items()}

    def cell(
        header: str, write: Callable[[Coefficient], str], align: Align = "decimal", base: str = ""
    ) -> Show:
        return header, lambda line: write(line.cells[0]) if line.cells else base * line.is_reference, align

    shows: list[Show | None] = [
        cell("Estimate", lambda row: plain_format(row)(row.estimate), base="" if own.ratio else "reference"),
        cell("SE", lambda row: plain_format(row)(row.std_error) if row.std_error else ""),
        cell(
            own.ratio, lambda row: ratio_format(row)(row.estimate) * (row.term != INTERCEPT), base="reference"
        )
        if own.ratio
        else None,
        cell("95% interval", lambda row: _interval_cell(own, row), "right"),
        cell("p", lambda row: p_value(row.p)),
    ]
    lines, gaps = lines_of([own], words), picked_gaps(own)
    lines += [CoefficientLine("Widest clear gap")] * bool(gaps)
    lines += [
        CoefficientLine(f"{words.label(row.term)}: {row.level} against {row.against}", (row,), True)
        for row in gaps
    ]
    found: dict[str, Tabular | None] = {"coefficients": _laid_out(own.rows, records, shows, lines)}
    if len(models) > 1:
        found["coefficient_comparison"] = _side_by_side(models, records, words)
    return found


def _exponential(value: float | None) -> float | None:
    return None if value is None else math.exp(value) if value < 700 else math.inf


def _then_exponential(read: Callable[[Any], float | None]) -> Callable[[Any], float | None]:
    return lambda row: _exponential(read(row))


def _interval_cell(table: ModelCoefficients, row: Coefficient) -> str:
    if table.ratio:
        return bounds(row.interval, ratio_format(row)) * (row.term != INTERCEPT)
    return bounds(row.interval, plain_format(row))


def _side_by_side(models: Sequence[ModelCoefficients], records: Records, words: Wording) -> Tabular:
    def column(at: int) -> Show:
        def write(line: CoefficientLine) -> str:
            if line.reference_in and line.reference_in[at]:
                return "reference"
            return with_interval(models[at], line.cells[at] if line.cells else None)

        return model_name(models[at], words), write, "right"

    rows = [
        SimpleNamespace(predictor=each.predictor or words.noun, **vars(row))
        for each in models
        for row in each.rows
    ]
    lines = [line for line in lines_of(models, words) if not (models[0].ratio and line.label == "Intercept")]
    return _laid_out(rows, attributes("predictor") | records, [*map(column, range(len(models)))], lines)


def _laid_out(
    rows: Sequence[Any], records: Records, shows: Sequence[Show | None], lines: list[CoefficientLine]
) -> Tabular:
    table = tabulate(rows, records, [("Term", attrgetter("label"), "text"), *shows], lines)
    return replace(
        table, indented_rows=tuple(at for at, line in enumerate(lines[: table.n_rows]) if line.indented)
    )
