"""The study's claims, weighed. Each statistic is signed so that positive favours the claim."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter, mul
from typing import Any, Literal, get_args

import numpy as np

from reportgen.context import Context
from reportgen.errors import InputError, suggest
from reportgen.models.levels import level_key, match_level
from reportgen.present.formats import bounds, gap
from reportgen.present.measures import PLAIN, Measure, Unit
from reportgen.present.tabular import Show, Tabular, attributes, ends, tabulate
from reportgen.present.wording import Wording
from reportgen.sections.group_shares import divided
from reportgen.sections.identity import explained_net_of_offset
from reportgen.sections.shared.curve_shapes import shapes
from reportgen.sections.shared.offsets import OffsetKind, net_of_offset
from reportgen.stats.estimate import Estimate
from reportgen.stats.observed_contrast import contrast_of
from reportgen.stats.swings import Swing
from reportgen.study.schema import ContrastClaim, DirectionClaim, RankingClaim, UntestedClaim
from reportgen.values import Interval

NEEDS_NO_MODEL = True
Verdict = Literal["supported", "qualified", "challenged", "not tested"]
StatisticScale = Literal["target", "effect", "variance"]  # only stored results hold "effect"
Doubt = Literal["curve turns", "adjusted differs", "few clusters", "below chance", "offset"]
_SCALES: dict[str, StatisticScale] = {"direction": "target", "contrast": "target"}


@dataclass(frozen=True)
class ClaimResult:
    claim: str
    verdict: Verdict
    statistic: float | None = None  # positive favours the claim
    interval: Interval = None
    margin: float | None = None
    subjects: tuple[str, ...] = ()  # the feature or column, or the two columns or groups compared
    within: str | None = None  # the identity within whose labels a contrast is taken
    n_labels: int | None = None  # how many of them it averages
    scale: StatisticScale = "variance"  # of the statistic
    doubt: Doubt | None = None  # why it is only qualified, though its interval would settle it
    turn: float | None = None  # where the feature's curve peaks or dips
    shape: str | None = None
    levels: tuple[str, str] | None = None  # of a direction from one level to another, such as no to yes
    adjusted: float | None = None  # a contrast by the model, with its other features as they are
    adjusted_interval: Interval = None
    class_label: str | None = None  # that which it names, of more than two
    pooled: float | None = None  # a contrast over all rows, if that within labels is a margin or more from it
    offset: OffsetKind | None = None  # an observed statistic is net of an exposure or a shift


@dataclass(frozen=True, kw_only=True)
class Result:
    claims: tuple[ClaimResult, ...] = ()


def compute(context: Context) -> Result:
    claims = context.study.claims
    contexts = [_about_its_class(claim, context) for claim in claims]
    weighed = (
        replace(_weigh(claim, own), class_label=None if own is context else own.loaded.class_label)
        for claim, own in zip(claims, contexts, strict=True)
    )
    return Result(claims=tuple(weighed))


def _about_its_class(claim: UntestedClaim, context: Context) -> Context:
    if not isinstance(claim, DirectionClaim | ContrastClaim | RankingClaim):
        return context
    if claim.class_label is None:
        if (classes := context.every_class) and claim.kind != "share":  # shares pool the classes
            raise InputError(
                f"The claim {claim.text!r} must be about one of the {len(classes)} classes. Add a key "
                f'such as class = "{classes[-1]}" to the claim, or under [model].'
            )
        return context
    classes = (context.sample.outcomes and context.sample.outcomes.levels) or ()
    if (output := match_level(claim.class_label, classes)) is None:
        advice = suggest(str(claim.class_label), classes) if classes else "The model predicts a number."
        raise InputError(f"The claim {claim.text!r} names no class: {claim.class_label!r}. {advice}")
    if len(classes) > 2:
        return context.for_class(output)
    if classes[output] != context.loaded.class_label:
        raise InputError(
            f"The claim {claim.text!r} is about {classes[output]!r}, and the report about "
            f"{context.loaded.class_label!r}. Turn the claim round, or set `class` under [model]."
        )
    return context


def _weigh(claim: UntestedClaim, context: Context) -> ClaimResult:
    if isinstance(claim, DirectionClaim):
        return _weigh_direction(claim, context)
    if isinstance(claim, RankingClaim):
        return _weigh_ranking(claim, context)
    if isinstance(claim, ContrastClaim):
        return _weigh_contrast(claim, context)
    return ClaimResult(claim.text, "not tested")


def _weigh_direction(claim: DirectionClaim, context: Context) -> ClaimResult:
    swing, levels = context.swings.get(claim.feature, Swing(None)), None
    estimate = swing.estimate
    if swing.extremes and estimate:
        levels = _no_and_yes(claim, context)
        estimate = estimate if levels == swing.extremes else -estimate
    estimate = -estimate if estimate and claim.expect == "lowers" else estimate
    result = replace(_judge(claim, estimate, context.notable_swing, claim.feature), levels=levels)
    if estimate is None:
        return result
    shape = shapes(context, [claim.feature]).get(claim.feature)
    if shape and shape.form in ("peaks", "dips", "irregular"):
        return replace(result, verdict="qualified", doubt="curve turns", shape=shape.form, turn=shape.turn)
    if result.verdict != "qualified" and not context.refits.is_settled(claim.feature, estimate):
        return replace(result, verdict="qualified", doubt="few clusters")
    return result


def _no_and_yes(claim: DirectionClaim, context: Context) -> tuple[str, str]:
    """The two levels of a feature that stand for a lower number and a higher."""
    column = context.table[claim.feature]
    names = [*map(str, column.levels or ())]
    numbers = column.level_numbers or [key for key in map(level_key, names) if not isinstance(key, str)]
    if not len(names) == len(numbers) == 2:
        raise InputError(
            f"The claim {claim.text!r} asks for a direction, but {claim.feature!r} is categorical. "
            'Use kind = "contrast" with its higher and lower levels.'
        )
    return (names[0], names[1]) if numbers[0] < numbers[1] else (names[1], names[0])


def _weigh_contrast(claim: ContrastClaim, context: Context) -> ClaimResult:
    column = context.loaded.labels[claim.column]
    net = net_of_offset(context)
    observed = contrast_of(claim, column, context.identities, net.sample, context.jackknives)
    result = _judge(claim, observed.estimate, context.notable_swing, claim.column)
    result = replace(result, within=observed.within, n_labels=observed.n_labels, offset=net.kind)
    if observed.estimate is None:
        return result
    if observed.within and not claim.complete:
        pooled = contrast_of(claim, column, {}, net.sample, context.jackknives).estimate
        if pooled and abs(pooled.value - observed.estimate.value) > context.notable_swing:
            result = replace(result, pooled=pooled.value + 0.0)
    if (adjusted := _adjusted(claim, context)) is None:
        return _doubting_the_offset(result)
    result = replace(result, adjusted=adjusted.value + 0.0, adjusted_interval=adjusted.interval())
    # Adjustment disagrees where it turns the difference round, or takes it under the margin.
    side = {"supported": 1, "challenged": -1}.get(result.verdict)
    if side and (side * adjusted.value < (result.margin or 0) or not adjusted.value):
        return replace(result, verdict="qualified", doubt="adjusted differs")
    return result


def _doubting_the_offset(result: ClaimResult) -> ClaimResult:
    """An observed statistic settles nothing while an offset is left in it."""
    is_doubted = result.offset == "other" and result.verdict in ("supported", "challenged")
    return replace(result, verdict="qualified", doubt="offset") if is_doubted else result


def _adjusted(claim: ContrastClaim, context: Context) -> Estimate | None:
    """The contrast by the model's mean predictions, with each side's levels weighted by their rows."""
    if claim.column not in context.model.features:
        return None
    feature = claim.column
    labels = context.loaded.labels[claim.column]
    own = context.table[claim.column].levels
    named = [*map(str, claim.higher), *map(str, claim.lower)]
    places = [level_key(level) if own is None else match_level(level, own) for level in named]
    if any(place is None or isinstance(place, str) for place in places):
        return None
    points = np.array(places, dtype=float)
    if not np.isfinite(means := context.refits.mean_predictions(feature, points)).all():
        return None
    rows = context.sample.sums_by(labels.codes)[[(labels.levels or ()).index(level) for level in named]]
    higher, lower = np.split(rows, [len(claim.higher)])
    shares = np.r_[higher / higher.sum(), -lower / lower.sum()]
    first, *rest = map(mul, context.refits.around(means, feature, points), shares)
    return context.refits.earned(feature, sum(rest, first))


def _weigh_ranking(claim: RankingClaim, context: Context) -> ClaimResult:
    pair = (claim.larger, claim.smaller)
    if claim.kind == "share":
        shares, found = divided(context)
        estimates, offset = {row.group: found.get(row.group) for row in shares}, None
    else:
        estimates = {name: each for name, (_, each) in explained_net_of_offset(context).items()}
        offset = net_of_offset(context).kind
    if unknown := [name for name in pair if name not in estimates]:
        raise InputError(
            f"The claim {claim.text!r} names no group: {unknown[0]!r}. {suggest(unknown[0], estimates)}"
        )
    larger, smaller = map(estimates.get, pair)
    result = _judge(claim, larger - smaller if larger and smaller else None, claim.margin, *pair)
    result = replace(result, offset=offset)
    if claim.kind == "identity" and larger and smaller and result.verdict != "qualified":
        # An adjusted R² below zero explains nothing, however far below it lies.
        lead = abs(max(larger.value, 0) - max(smaller.value, 0))
        if not lead or lead < claim.margin:
            return replace(result, verdict="qualified", doubt="below chance")
    return _doubting_the_offset(result)


def _judge(
    claim: DirectionClaim | ContrastClaim | RankingClaim,
    estimate: Estimate | None,
    margin: float,
    *subjects: str,
) -> ClaimResult:
    result = ClaimResult(
        claim.text, "not tested", subjects=subjects, scale=_SCALES.get(claim.kind, "variance")
    )
    if estimate is None:
        return result
    interval, margin = estimate.interval(), margin if claim.margin is None else claim.margin
    verdict: Verdict = "qualified"
    if interval and estimate.value >= margin and interval[0] > 0:
        verdict = "supported"
    elif interval and estimate.value <= -margin and interval[1] < 0:
        verdict = "challenged"
    return replace(result, verdict=verdict, statistic=estimate.value + 0.0, interval=interval, margin=margin)


def _unit(claim: ClaimResult, words: Wording) -> Unit:
    return {"target": words.target_unit, "effect": words.effect_unit}.get(claim.scale, PLAIN)


def measures(result: Result, words: Wording) -> Iterator[Measure]:
    for number, claim in enumerate(result.claims, 1):
        name, about = f"claim.{number}", ("claim", claim.claim)
        yield Measure(f"{name}.verdict", claim.verdict, about=(*about, "verdict"), since=2)
        if claim.statistic is not None:
            # Shares became functional ones, and a swing under a link moved to the target's scale.
            is_redefined = (
                words.results.model.link != "identity" or not words.is_equation or len(claim.subjects) > 1
            )
            unit, since = _unit(claim, words), 1 + bool(claim.offset or (is_redefined and not claim.n_labels))
            yield Measure(name, claim.statistic, unit, claim.interval, (*about, "statistic"), True, since)
        if claim.adjusted is not None:
            adjusted = *about, "adjusted"
            yield Measure(
                f"{name}.adjusted",
                claim.adjusted,
                words.target_unit,
                claim.adjusted_interval,
                adjusted,
                since=2,
            )


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    numbers = {id(claim): number for number, claim in enumerate(result.claims, 1)}
    shows: list[Show] = [
        ("No.", lambda row: str(numbers[id(row)]), "right"),
        ("Claim", attrgetter("claim"), "text"),
        ("Verdict", attrgetter("verdict"), "text"),
        (
            "Statistic",
            lambda row: "" if row.statistic is None else _unit(row, words).write(row.statistic),
            "decimal",
        ),
        ("95% interval", lambda row: bounds(row.interval, _unit(row, words).write), "right"),
    ]
    records = attributes("claim", "verdict", "statistic") | ends("interval") | attributes("margin")
    if any(claim.class_label for claim in result.claims):
        records["class"] = attrgetter("class_label")
        shows.insert(2, ("Class", lambda row: row.class_label or "", "text"))
    return {"claims": replace(tabulate(result.claims, records, shows), quotes_author=True)}


def facts(result: Result, words: Wording) -> dict[str, Any]:
    verdicts = Counter(claim.verdict for claim in result.claims)
    return {
        "claims": [
            {"kind": None} | claim.model_dump() | _evidence(weighed, words)
            for claim, weighed in zip(words.study.claims, result.claims, strict=True)
        ],
        "verdicts": {verdict: verdicts[verdict] for verdict in get_args(Verdict) if verdicts[verdict]},
    }


def _evidence(claim: ClaimResult, words: Wording) -> dict[str, Any]:
    """`size` and `ends` are the statistic and its interval, turned so that the size is positive."""
    sign, subject = -1 if (claim.statistic or 0) < 0 else 1, claim.subjects[:1]
    return {
        "result": claim,
        "target": words.outcome(claim.class_label),
        "write": partial(gap, write=_unit(claim, words).write),
        "size": abs(claim.statistic or 0),
        "ends": sorted(sign * end for end in claim.interval or ()),
        "effect": next((row for row in words.results.features if row.feature in subject), None),
        "turn": None if claim.turn is None else words.value(claim.subjects[0], claim.turn),
        "adjusted_ends": sorted(
            end * (-1 if (claim.adjusted or 0) < 0 else 1) for end in claim.adjusted_interval or ()
        ),
    }
