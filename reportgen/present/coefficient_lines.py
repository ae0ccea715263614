"""Coefficients as a reader meets them: in lines under their factors, per step, and to their precision."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.models.levels import fold
from reportgen.present.formats import Format, Units, bounds, fixed, significant
from reportgen.present.nouns import name_and_unit
from reportgen.present.wording import Wording
from reportgen.stats.coefficients import INTERCEPT, Coefficient, ModelCoefficients
from reportgen.values import spans_zero

MOST_LEVELS = 12  # of a factor whose terms are shown
LARGEST_POWER = 30  # past it a ratio is as good as infinite


@dataclass(frozen=True)
class CoefficientLine:
    """A row as the reader sees it: a term, a factor's heading, or its reference level."""

    label: str
    cells: tuple[Coefficient | None, ...] = ()  # one for each model, per the study's step
    indented: bool = False
    is_reference: bool = False
    reference_in: tuple[bool, ...] = ()  # for each model, whether the line is its reference level


def lines_of(tables: Sequence[ModelCoefficients], words: Wording) -> list[CoefficientLine]:
    by_term = [{row.term: per_step(row, words) for row in table.rows} for table in tables]
    together: dict[tuple[str, bool], list[Coefficient]] = defaultdict(list)
    for row in ({term: row for rows in by_term for term, row in rows.items()}).values():
        together[(row.feature or "", True) if row.level is not None else (row.term, False)].append(row)
    lines = []
    for (name, is_factor), rows in together.items():
        cells = [tuple(each.get(row.term) for each in by_term) for row in rows]
        if not is_factor:
            lines.append(CoefficientLine(_label(rows[0], words), cells[0]))
        elif len(rows) >= MOST_LEVELS:
            lines.append(CoefficientLine(f"{words.label(name)} ({len(rows):,} terms, not shown)"))
        else:
            own = [table.references.get(name) for table in tables]
            # A level that one model refers to may have a term in another.
            levels = {level: () for level in own if level is not None} | {
                str(row.level): each for row, each in zip(rows, cells, strict=True)
            }
            lines.append(CoefficientLine(words.label(name)))
            lines += [
                CoefficientLine(level, each, True, not each, tuple(level == other for other in own))
                for level, each in levels.items()
            ]
    return lines


def picked_gaps(table: ModelCoefficients) -> list[Coefficient]:
    """The widest clear gap of each factor with more than two levels."""
    terms = Counter(row.feature for row in table.rows)
    return [row for row in table.widest if terms[row.feature] > 1]


def step_of(row: Coefficient, words: Wording) -> float | None:
    settings = words.study.model
    steps = {fold(name): step for name, step in (settings.steps if settings else {}).items()}
    return steps.get(fold(row.feature)) if row.feature and row.level is None else None


def per_step(row: Coefficient, words: Wording) -> Coefficient:
    return row.times(step_of(row, words) or 1)


def _label(row: Coefficient, words: Wording) -> str:
    if row.term == INTERCEPT and row.feature is None:
        return "Intercept"
    if row.feature:
        label, step = words.label(row.feature), step_of(row, words)
        has_unit = step or words.is_date(row.feature)
        return f"{name_and_unit(label)[0]}, {words.per(row.feature, step or 1)}" if has_unit else label
    return words.term(row.term) if any(term.term == row.term for term in words.results.terms) else row.term


def plain_format(row: Coefficient) -> Format:
    return Units(10 * row.std_error if row.std_error else abs(row.estimate))


def ratio_format(row: Coefficient) -> Format:
    """Writes the exponential of a value, with the digits that tell it from 1 and from its interval's ends."""
    sure = [ends for ends in (row.interval, row.study_interval) if ends and not spans_zero(ends)]
    least = min(filter(None, (row.std_error, 1, *(2 * abs(end) for ends in sure for end in ends))))
    decimals = min(8, max(2, -math.floor(math.log10(least))))

    def write(value: float | None) -> str:
        if value is None or abs(value) > LARGEST_POWER:
            return fixed(None) if value is None else "∞" if value > 0 else "0"
        return (
            fixed(math.exp(value), decimals)
            if -3 < value < 4.6
            else significant(math.exp(value), 2 + (value > 0))
        )

    return write


def with_interval(table: ModelCoefficients, row: Coefficient | None, interval: str = "interval") -> str:
    """Such as "1.52 (1.10 to 2.09)"."""
    if row is None:
        return ""
    write, ends = ratio_format(row) if table.ratio else plain_format(row), getattr(row, interval)
    return write(row.estimate) + f" ({bounds(ends, write)})" * bool(ends)


def model_name(table: ModelCoefficients, words: Wording) -> str:
    return table.predictor or f"The {words.noun}"
