"""What each term is worth: the 90th minus the 10th percentile of its contribution."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reportgen.charts.types import Bar, Bars, Chart
from reportgen.context import Context
from reportgen.present.formats import bounds, percent, signed, significant
from reportgen.present.measures import COUNT, Measure, Unit
from reportgen.present.tabular import Records, Tabular, attributes, ends, show_number, tabulate
from reportgen.present.wording import SHOWN_BARS, Wording
from reportgen.sample import Sample
from reportgen.sections.shared.contributions import parts_of
from reportgen.stats.estimate import Estimate, Lead, leads
from reportgen.stats.grid import are_common, is_two_valued
from reportgen.stats.groups import OTHER
from reportgen.stats.parts import Decomposition
from reportgen.stats.refit import Refits
from reportgen.table import Floats
from reportgen.values import Interval, spans_zero

MAJOR_FRACTION = 0.8


@dataclass(frozen=True)
class TermEffect:
    term: str
    expression: str | None  # parses back to the term; None for a main effect
    features: tuple[str, ...]
    group: str
    weight: float | None
    beta: float
    effect: float
    full_range: float
    major: bool
    effect_interval: Interval = None
    sign_stability: float | None = None
    weight_interval: Interval = None
    is_step: bool = False  # it leaves one value so seldom that the percentiles miss that


@dataclass(frozen=True)
class TermSum:
    """The sum of the terms that use one set of features."""

    terms: tuple[str, ...]
    features: tuple[str, ...]
    group: str
    sign: int  # that of beta for a single term with a weight, else 0
    effect: float
    full_range: float
    effect_interval: Interval = None


@dataclass(frozen=True, kw_only=True)
class Result:
    terms: tuple[TermEffect, ...] = ()  # in the equation's order
    blocks: tuple[TermSum, ...] = ()  # strongest first
    leads: dict[str, Lead] = field(default_factory=dict)


def compute(context: Context) -> Result:
    whole, sample, _ = parts_of(context)
    terms, effects = term_effects(whole, context.refits, sample)
    blocks, lead = blocks_of(whole, context.refits, sample, terms, effects)
    return Result(terms=terms, blocks=blocks, leads=lead)


def term_effects(
    whole: Decomposition, refits: Refits, sample: Sample
) -> tuple[tuple[TermEffect, ...], list[Estimate]]:
    betas = whole.weights * [sample.std(values) for values in whole.values.T]
    major = _major(np.abs(betas))
    terms, effects = [], []
    every_refit = [fit for fits in refits.replicates.values() for fit in fits]
    sharing = Counter(frozenset(part.features) for part in whole.parts)
    for position, part in enumerate(whole.parts):
        weight, values = float(whole.weights[position]), whole.values[:, position]
        width, whole_width = sample.spread(values), float(np.ptp(values))
        may_step = sharing[frozenset(part.features)] == 1 and width < whole_width
        is_level = not width and part.expression is None and len(part.features) == 1
        step = _common_range(values, sample) if may_step and (is_level or is_two_valued(values)) else 0.0
        own = refits.weight(weight, position)
        effect = abs(refits.reshaped(weight * (step or width), [position]) or own * (step or width))
        varying = [] if position in refits.held_weights else every_refit
        kept_sign = [np.sign(fit.weights[position]) == np.sign(weight) for fit in varying]
        effects.append(effect)
        terms.append(
            TermEffect(
                term=part.name,
                expression=part.expression,
                features=part.features,
                group=part.group,
                weight=None if part.expression is None else weight,
                beta=float(betas[position]) + 0.0,  # not -0.0
                effect=effect.value,
                full_range=abs(weight) * whole_width,
                major=bool(major[position]),
                effect_interval=_size_interval(effect),
                sign_stability=float(np.mean(kept_sign)) if kept_sign else None,
                weight_interval=own.interval(),
                is_step=bool(step),
            )
        )
    return tuple(terms), effects


def blocks_of(
    whole: Decomposition,
    refits: Refits,
    sample: Sample,
    terms: tuple[TermEffect, ...],
    effects: list[Estimate],
) -> tuple[tuple[TermSum, ...], dict[str, Lead]]:
    """Terms on the same features can each look huge and cancel, so they are ranked by their sum."""
    members = defaultdict(list)
    for position, part in enumerate(whole.parts):
        members[frozenset(part.features)].append(position)
    blocks, estimates = [], []
    for positions in members.values():
        first = terms[positions[0]]
        if len(positions) == 1:
            effect, full_range = effects[positions[0]], first.full_range
            sign = 0 if first.weight is None else int(np.sign(first.beta))
        else:
            effect, sign = _block_effect(whole, refits, sample, positions), 0
            full_range = float(np.ptp(whole.total(positions)))
        names = tuple(terms[position].term for position in positions)
        blocks.append(
            TermSum(
                names, first.features, first.group, sign, effect.value, full_range, _size_interval(effect)
            )
        )
        estimates.append(effect)
    blocks.sort(key=lambda block: (-block.effect, -block.full_range, block.terms))
    return tuple(blocks), leads("blocks", estimates)


def _common_range(values: Floats, sample: Sample) -> float:
    distinct, codes = np.unique(values, return_inverse=True)
    common = distinct[are_common(np.bincount(codes, sample.counts))]
    return float(np.ptp(common)) if len(common) else 0.0


def _block_effect(whole: Decomposition, refits: Refits, sample: Sample, positions: list[int]) -> Estimate:
    effect = sample.spread(whole.total(positions))
    return refits.reshaped(effect, positions) or refits.estimate(
        effect,
        lambda fit: sample.spread(whole.total(positions, fit.weights)),
        terms=positions,
    )


def _size_interval(effect: Estimate) -> tuple[float, float] | None:
    """An effect is a size, so the part of an interval that lies below zero is folded back."""
    interval = effect.interval()
    return interval and (max(0.0, float(interval[0])), float(max(interval[1], -interval[0])))


def _major(sizes: Floats) -> np.ndarray:
    """Those that reach 80% of the total, the crossing one included. Equal sizes are treated alike."""
    ahead = np.array([sizes[sizes > size * (1 + 1e-12)].sum() for size in sizes])
    return (ahead < MAJOR_FRACTION * sizes.sum() * (1 - 1e-12)) & (sizes > 0)


def measures(result: Result, words: Wording) -> Iterator[Measure]:
    unit, since = words.effect_unit, words.parts_since
    yield Measure("terms", len(result.terms), COUNT)
    for number, term in enumerate(result.terms, 1):
        yield Measure(
            f"effect.{number}",
            term.effect,
            unit,
            term.effect_interval,
            ("term", term.term, "effect"),
            since=2 if term.is_step else since,
        )
        yield Measure(f"beta.{number}", term.beta, unit, about=("term", term.term, "beta"), since=since)
        if term.weight is not None:
            # A weight counts in proportion to the standard deviation of its term.
            scale = (unit.scale or 1) * abs(term.weight / term.beta) if term.beta else math.inf
            own = Unit(lambda weight: significant(weight, words.digits), scale)
            yield Measure(
                f"weight.{number}",
                term.weight,
                own,
                term.weight_interval,
                ("term", term.term, "weight"),
                True,
                since,
            )


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    series = words.coloured_groups

    def bar(block: TermSum) -> Bar:
        sign, interval = block.sign or 1, block.effect_interval
        text = words.effect_units(sign * block.effect)
        edges = sorted(sign * end for end in interval or ())
        return Bar(
            words.block(block),
            sign * block.effect,
            signed(text) if block.sign else text,
            (edges[0], edges[1]) if edges else None,
            series.get(block.group),
        )

    bars = tuple(map(bar, result.blocks[:SHOWN_BARS]))
    chart = Bars(bars, f"Effect on {words.effect_scale}", tuple(series.values()), wide=True)
    return {"term_effects": chart if bars else None}


def strongest_first(terms: Iterable[TermEffect]) -> list[TermEffect]:
    return sorted(terms, key=lambda term: (-term.effect, -term.full_range, term.term))


def records(target: str) -> Records:
    def direction(term: TermEffect) -> str | None:
        if term.weight is None:
            return None
        return f"{'raises' if term.beta > 0 else 'lowers'} {target}" if term.beta else "none"

    return attributes("term", "group", "weight", "beta", "effect") | {"direction": direction}


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    terms = strongest_first(result.terms)
    units = words.effect_units
    some_minor = not all(term.major for term in terms)
    table = tabulate(
        terms,
        {
            **records(words.results.data.target),
            **ends("effect_interval", "effect_"),
            **attributes("full_range", "major", "sign_stability"),
        },
        [
            (
                words.ranked.capitalize(),
                lambda term: words.term(term.term) + "\u00a0†" * (term.major and some_minor),
                "text",
            ),
            ("Group", lambda t: words.group(t.group), "text")
            if words.results.model.groups_from != "features" and {t.group for t in result.terms} != {OTHER}
            else None,
            show_number("Weight", "weight", lambda weight: significant(weight, words.digits), optional=True),
            show_number(words.spread, "beta", units),
            show_number("Effect", "effect", units),
            ("95% interval", lambda term: bounds(term.effect_interval, units) * bool(term.effect), "right"),
            show_number("Range", "full_range", units) if _rare(result, words) else None,
            show_number("Sign kept", "sign_stability", percent, optional=True),
        ],
    )
    return {"term_effects": words.of_one_class(table)}


def facts(result: Result, words: Wording) -> dict[str, Any]:
    terms = result.terms
    return {
        "has_levels": bool(_indicators(result, words)),
        "rare_terms": _rare(result, words),
        "major_terms": [term.term for term in terms if term.major],
        "has_sums": len(result.blocks) < len(terms),
        "has_signs": any(block.sign for block in result.blocks),
        "unstable_terms": [
            term.term for term in terms if term.weight and term.sign_stability not in (None, 1)
        ],
        "unsure_effects": sum(bool(term.effect) and spans_zero(term.effect_interval) for term in terms),
    }


def _indicators(result: Result, words: Wording) -> set[str]:
    return {term.term for term in result.terms if term.expression and words.expression(term.term).has_levels}


def _rare(result: Result, words: Wording) -> list[str]:
    """The terms whose effect understates them, because the percentiles span under half of their range."""
    indicators = _indicators(result, words)
    return [t.term for t in result.terms if t.effect < (0.5 if t.term in indicators else 1e-9) * t.full_range]
