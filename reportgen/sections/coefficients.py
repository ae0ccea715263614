"""The coefficient table that a paper prints, its forest plot, and regressions side by side."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from reportgen.charts.types import Chart, Forest, ForestRow, PointRange
from reportgen.context import Context
from reportgen.loaded import Candidate
from reportgen.models.fitting import Fitting
from reportgen.models.levels import match_level
from reportgen.models.links import falls
from reportgen.models.protocol import Design
from reportgen.present.coefficient_lines import (
    LARGEST_POWER,
    MOST_LEVELS,
    lines_of,
    model_name,
    per_step,
    picked_gaps,
    plain_format,
    ratio_format,
    step_of,
    with_interval,
)
from reportgen.present.coefficient_tables import coefficient_tables
from reportgen.present.formats import p_value, plain
from reportgen.present.measures import Measure, Unit
from reportgen.present.nouns import truth_of
from reportgen.present.tabular import Tabular
from reportgen.present.wording import Wording
from reportgen.sample import is_binary
from reportgen.stats.coefficients import (
    INTERCEPT,
    Coefficient,
    ModelCoefficients,
    Recoding,
    coefficients_of,
    reference_levels,
)
from reportgen.stats.swings import paired_levels, widest_first
from reportgen.values import Link, spans_zero

_MOST_POINTS, _NAMED_TERMS = 40, 5
_QUOTED_IN_SUMMARY = 2
_RATIOS = {"binomial": "Risk ratio", "poisson": "Rate ratio", "negative_binomial": "Rate ratio"}
_NAMES = {
    ("binomial", "logit"): "logistic",
    ("binomial", "probit"): "probit",
    ("gaussian", "identity"): "linear",
    ("poisson", None): "Poisson",
    ("negative_binomial", None): "negative binomial",
    ("gamma", None): "gamma",
}


@dataclass(frozen=True, kw_only=True)
class Result:
    coefficients: tuple[ModelCoefficients, ...] = ()
    is_regression: bool = False  # and not just a formula whose terms are weighed
    clustered_factors: tuple[str, ...] = ()  # with a term for each cluster, whose errors then mean nothing


def compute(context: Context) -> Result:
    if not (context.design and context.design.terms):
        return Result()
    own, model = _table_of(None, context.main, context.design, context), context.model
    # A list of transformed terms with fitted weights is a formula; a regression's terms are mostly bare.
    is_bare = 2 * sum(row.feature is not None for row in own.rows) >= len(context.design.terms)
    is_fitted = bool(model.fitting.family or model.fitting.reported)
    is_regression = model.link != "identity" or (is_fitted and (is_bare or not context.main.needs_weights))
    others = [
        _table_of(name, other, design, context)
        for name, other in context.compared.items()
        if is_regression and other.model.link == model.link and (design := other.model.design(other.table))
    ]
    clustered = tuple(filter(model.fitting.has_errors_clustered_by, own.references))
    factors = [feature for feature in own.references if is_regression and feature not in clustered]
    own = replace(own, widest=tuple(_widest(own, factors, context)))
    return Result(coefficients=(own, *others), is_regression=is_regression, clustered_factors=clustered)


def _table_of(name: str | None, candidate: Candidate, design: Design, context: Context) -> ModelCoefficients:
    model, table = candidate.model, candidate.table
    refits = context.refits if name is None else context.compared_refits[name]
    rows, references = coefficients_of(design, table, model.fitting, refits), reference_levels(design, table)
    is_of_risk = design.offset is None and is_binary(context.sample.target)
    ratio = _ratio_name(model.link, model.fitting, is_of_risk=is_of_risk)
    return ModelCoefficients(name, model.link, model.fitting.family, rows, references, ratio)


def _ratio_name(link: Link, fitting: Fitting, *, is_of_risk: bool) -> str | None:
    if link != "log":
        return "Odds ratio" if link == "logit" else None
    if fitting.transforms_response:
        return "Geometric mean ratio"
    if is_of_risk:
        return "Risk ratio"
    return _RATIOS.get(fitting.family, "Mean ratio") if fitting.family else "Ratio"


def _widest(table: ModelCoefficients, factors: list[str], context: Context) -> Iterator[Coefficient]:
    terms, refits = [row for row in table.rows if row.term != INTERCEPT], context.refits
    for feature in factors:
        levels, swing = context.table[feature].levels or (), context.swings[feature]
        places = {
            match_level(row.level, levels): at
            for at, row in enumerate(terms)
            if row.feature == feature and row.level is not None and row.stands_alone
        }
        if not (places and swing.estimate):
            continue
        codes = paired_levels(feature, context.table, context.sample, swing)
        weights = {code: terms[places[code]].estimate if code in places else 0.0 for code in codes}
        for low, high in widest_first(weights):
            signs = {places[code]: sign for code, sign in ((low, -1), (high, 1)) if code in places}
            gap = replace(refits.combination(weights[high] - weights[low], signs), among=swing.estimate.among)
            if len(places) == 1:  # the table has this gap already, perhaps with a profile interval
                for at, sign in signs.items():
                    if terms[at].is_settled and _clear([row := terms[at].times(sign)]):
                        yield replace(row, term=feature, level=str(levels[high]), against=str(levels[low]))
                break
            error, ends = gap.error(), gap.interval()
            if error and not spans_zero(ends) and refits.is_settled(feature, gap):
                row = Coefficient(feature, gap.value, error.size, ends, None, False, ends, feature)
                yield replace(row, level=str(levels[high]), against=str(levels[low]))
                break


def measures(result: Result, _: Wording) -> Iterator[Measure]:
    """A coefficient drifts as the weight that it is, so these are only for quoting."""
    for table in result.coefficients[:1]:
        for number, row in enumerate((row for row in table.rows if row.term != INTERCEPT), 1):
            plain, ratio = Unit(plain_format(row), None), Unit(ratio_format(row), None)
            yield Measure(f"coefficient.{number}", row.estimate, plain, row.interval)
            yield Measure(f"coefficient.{number}.std_error", row.std_error, plain)
            yield Measure(f"coefficient.{number}.p", row.p, Unit(p_value, None))
            if table.ratio:
                yield Measure(f"ratio.{number}", row.estimate, ratio, row.interval)


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    return coefficient_tables(result.coefficients, words) if result.coefficients else {}


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    if not result.is_regression:
        return {}
    models, own = result.coefficients[:4], result.coefficients[0]

    def point(row: Coefficient | None) -> PointRange | None:
        if row is None:
            return None
        values = [row.estimate, *(row.interval or ())]
        if own.ratio and max(map(abs, values)) > LARGEST_POWER / 2:
            return None
        value, *ends = map(math.exp, values) if own.ratio else values
        return PointRange(value, (ends[0], ends[1]) if ends else None, with_interval(own, row))

    lines = [line for line in lines_of(models, words) if line.label != "Intercept"][
        : _MOST_POINTS // len(models)
    ]
    rows = tuple(
        ForestRow(line.label, tuple(map(point, line.cells)), line.indented, line.is_reference)
        for line in lines
    )
    if not any(any(row.points) for row in rows):
        return {}
    axis = own.ratio or "Coefficient"
    series = tuple(model_name(each, words) for each in models if len(models) > 1)
    forest = Forest(
        rows,
        axis,
        series,
        float(bool(own.ratio)),
        log=bool(own.ratio),
        text_heading=f"{axis} (95% interval)",
        wide=True,
    )
    return {"coefficients": forest}


def _as_if_bare(table: ModelCoefficients, words: Wording) -> ModelCoefficients:
    """With each recoded feature's coefficient as its plain term would have it, so that sentences agree."""
    rows, references = [], dict(table.references)
    for row in table.rows:
        if code := row.recodes:
            # Two levels have no reference here, so the lower is taken, as the summary does for any factor.
            order = -1 if code.levels and row.estimate * code.slope < 0 else 1
            slope = order * code.slope
            row = replace(row.times(slope), feature=code.feature, stands_alone=True, is_binary=code.is_binary)
            if levels := code.levels or _sides(code, words):
                references[code.feature], level = levels[::order]
                row = replace(row, level=level)
        rows.append(row)
    return replace(table, rows=tuple(rows), references=references)


def _sides(code: Recoding, words: Wording) -> tuple[str, str] | None:
    """Of a threshold, as two levels."""
    if code.threshold is None:
        return None
    cut = (
        words.cell(code.feature, code.threshold)
        if words.feature(code.feature).is_date
        else plain(code.threshold, 12, year=words.is_year(code.feature))
    )
    return (
        (f"below {cut}", f"at least {cut}")
        if code.starts_at_threshold
        else (f"at most {cut}", f"above {cut}")
    )


def facts(result: Result, words: Wording) -> dict[str, Any]:
    if not result.coefficients:
        return {"regression": None}
    own = _as_if_bare(result.coefficients[0], words)
    terms = [row for row in own.rows if row.term != INTERCEPT]
    levels = Counter(row.feature for row in own.rows if row.level is not None)
    measured = [
        per_step(row, words)
        for row in terms
        if row.stands_alone
        and row.study_interval
        and (row.is_settled or spans_zero(row.study_interval))
        and levels[row.feature] < MOST_LEVELS
        and row.feature not in result.clustered_factors
        and (row.level is None or row.feature in own.references)
    ]
    single, picked = [row for row in measured if levels[row.feature] < 2], picked_gaps(own)
    clear = _in_order([*_clear(single), *picked], words)
    unclear = [row for row in _in_order(single, words) if row not in clear]
    tested = {row.feature for row in words.results.features if row.swing_interval} - {
        *result.clustered_factors
    }
    compared = {feature for feature in own.references if levels[feature] > 1} & tested
    factors = ({row.feature for row in measured} & compared) - {row.feature for row in picked}
    alone = dict.fromkeys(row.feature for row in terms if row.stands_alone)
    judged = {*compared, *(row.feature for row in single), *result.clustered_factors}
    return {
        "regression": {
            "name": _NAMES.get((own.family or "", own.link)) or _NAMES.get((own.family or "", None)),
            "measure": (own.ratio or "coefficient").lower(),
            "is_adjusted": len(words.results.features) > 1,
            "is_own": any(row.is_own for row in own.rows),
            "has_intervals": any(row.interval for row in own.rows),
            "is_narrower": any(row.is_narrower for row in measured),
            "entangled": [row.feature for row in words.results.features if row.feature not in alone],
            "untested": [feature for feature in alone if feature not in judged],
            "clustered": [feature for feature in alone if feature in result.clustered_factors],
            "has_verdicts": bool(single or compared),
            "clear_slopes": [row.feature for row in _clear(single)],
            "associations": _by_side(_statement(own, row, words) for row in clear[:_NAMED_TERMS]),
            "has_picked_gaps": bool(picked),
            "even_factors": [row for row in words.results.features if row.feature in factors],
            "more": [row.feature for row in clear[_NAMED_TERMS:]],
            "unclear": [row.feature for row in unclear],
            "overruled": [
                _statement(own, row, words)
                for row in unclear
                if row.interval and not spans_zero(row.interval)
            ],
            "scale": words.effect_scale if words.scale in ("inverse", "transformed") else None,
            **_headlines(own, [row for row in measured if row.level is None or row.recodes], words),
        }
    }


def _headlines(table: ModelCoefficients, slopes: list[Coefficient], words: Wording) -> dict[str, Any]:
    """For the summary: only what no choice of reference level changes."""
    clear = _in_order([*_clear(slopes), *table.widest], words)
    return {
        "headlines": _by_side(_statement(table, row, words) for row in clear[:_QUOTED_IN_SUMMARY]),
        "also_clear": [row.feature for row in clear[_QUOTED_IN_SUMMARY:]],
    }


def _clear(rows: Iterable[Coefficient]) -> list[Coefficient]:
    return [row for row in rows if row.study_interval and not spans_zero(row.study_interval)]


def _in_order(rows: Iterable[Coefficient], words: Wording) -> list[Coefficient]:
    """What the study makes claims about comes first, and then the widest swing."""
    claimed = {subject for claim in words.results.claims for subject in claim.subjects}
    order = {row.feature: at for at, row in enumerate(words.results.features)}
    return sorted(rows, key=lambda row: (row.feature not in claimed, order.get(row.feature, 0)))


def _by_side(statements: Iterable[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    sides = defaultdict(list)
    for each in statements:
        sides[each["side"]].append(each)
    return dict(sides)


def _statement(table: ModelCoefficients, row: Coefficient, words: Wording) -> dict[str, Any]:
    """A yes is always set against a no."""
    assert row.study_interval and row.feature
    against = table.references.get(row.feature) if row.against is None else row.against
    truths = truth_of(row.level), truth_of(against)
    sign = -1 if truths == (False, True) else 1
    write = ratio_format(row) if table.ratio else plain_format(row)
    levels = (row.level, against) if row.level is not None else ("1", "0") if row.is_binary else None
    return {
        "feature": row.feature,
        "side": "higher" if (sign * row.estimate > 0) != falls(table.link) else "lower",
        "levels": None if {*truths} == {False, True} else levels,
        "per": None if levels else words.per(row.feature, step_of(row, words) or 1),
        "is_picked": (is_picked := row in picked_gaps(table)),
        "passed_over": _wider_gap(table, row, words) if is_picked else None,
        "is_date": words.is_date(row.feature),
        "value": write(sign * row.estimate),
        "interval": " to ".join(map(write, sorted(sign * end for end in row.study_interval))),
    }


def _wider_gap(table: ModelCoefficients, gap: Coefficient, words: Wording) -> tuple[str, str] | None:
    """The factor's highest and lowest levels, if they are further apart than its widest clear gap."""
    extremes = words.feature(gap.term).extremes[::-1]
    weights = {
        match_level(row.level, extremes): row.estimate
        for row in table.rows
        if row.feature == gap.feature and row.level is not None
    }
    return extremes if abs(weights.get(0, 0) - weights.get(1, 0)) > gap.estimate * (1 + 1e-9) else None
