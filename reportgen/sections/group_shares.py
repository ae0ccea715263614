"""How the variance of the model's output divides among the groups.

by terms       cov(the sum of a group's terms, the sum of all) / var(the sum of all)
by function    the same for the group's partial dependence, which does not depend on how the model is written
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from reportgen.charts.types import Bar, Bars, Chart
from reportgen.context import Context, shared
from reportgen.present.formats import percent, percent_decimals
from reportgen.present.measures import COUNT, SHARE, Measure
from reportgen.present.tabular import Show, Tabular, attributes, ends, show_interval, show_number, tabulate
from reportgen.present.wording import SHOWN_BARS, Wording, is_wordy, slugs
from reportgen.sample import Sample
from reportgen.sections.shared.contributions import (
    RowsUsed,
    as_reported,
    contributions,
    main_effects,
    members,
    parts_of,
    pooled,
    reliances,
)
from reportgen.stats.contributions import Breakdown, Contributions
from reportgen.stats.estimate import Estimate, Lead, leads
from reportgen.stats.functional_shares import TermShares
from reportgen.stats.groups import INTERACTIONS, MIXED, OTHER
from reportgen.stats.parts import Decomposition
from reportgen.stats.refit import Refits
from reportgen.table import Floats
from reportgen.values import Interval

RECORDS = attributes("group", "n_terms", "share", "effect_sum")
_REFITTED_ROWS = 1_000  # on which each refit of an estimator is taken apart
_ROUNDING, _DISAGREEMENT = 1e-7, 0.1


@dataclass(frozen=True)
class GroupShare:
    group: str
    n_terms: int
    share: float | None  # by terms; an estimator has none, and gives its functional share
    effect_sum: float
    share_interval: Interval = None
    functional_share: float | None = None
    functional_interval: Interval = None
    reliance: float | None = None
    reliance_interval: Interval = None


@dataclass(frozen=True, kw_only=True)
class Result:
    shares: tuple[GroupShare, ...] = ()
    share_basis: RowsUsed | None = None
    leads: dict[str, Lead] = field(default_factory=dict)


def in_chapter(result: Result, words: Wording) -> bool:
    """Where each feature is its own group, the section on features says it, unless a claim asks."""
    has_groups = words.results.model.groups_from != "features" and len(_ranked(result.shares)) > 1
    return has_groups or _is_asked(words)


def is_needed(_: Result, words: Wording) -> bool:
    return _is_asked(words) or len(words.results.identities) > 1


def _is_asked(words: Wording) -> bool:
    claims = words.study.claims
    return bool(words.study.groups) or any(getattr(claim, "kind", None) == "share" for claim in claims)


def compute(context: Context) -> Result:
    shares, estimates = divided(context)
    found = _group_parts(context)
    return Result(
        shares=shares,
        share_basis=RowsUsed(len(found.rows), found.exact) if found else RowsUsed(len(context.sample)),
        leads=leads("shares", [estimates[row.group] for row in _ranked(shares)]),
    )


@shared
def divided(context: Context) -> tuple[tuple[GroupShare, ...], dict[str, Estimate]]:
    """The rows of the table, and the functional shares that claims compare."""
    parts = parts_of(context)
    rows, estimates = group_shares(parts.whole, context.refits, parts.sample, context.groups)
    intervals = {row.group: row.share_interval for row in rows}
    if found := _group_parts(context):
        estimates, intervals = _functional(context, found, [row.group for row in rows])
    relied = reliances(context).groups
    own = dict(zip(members(context), np.moveaxis(found.values, 2, 0), strict=True)) if found else {}

    def completed(row: GroupShare) -> GroupShare:
        share = estimates[row.group].value if row.group in estimates else None
        row = replace(row, functional_share=share, functional_interval=intervals.get(row.group))
        if row.group in relied:
            row = replace(row, reliance=relied[row.group].value, reliance_interval=relied[row.group].interval)
        if context.design:
            return row
        part = own.get(row.group, found.rest if found and row.group == INTERACTIONS and share else None)
        effect = 0.0 if part is None else float(np.mean([*map(parts.sample.spread, part)]))  # of the classes
        return replace(row, share=share, share_interval=row.functional_interval, effect_sum=effect)

    listed = {row.group for row in rows}
    unlisted = [GroupShare(group, 0, 0.0, 0.0) for group in members(context) if group not in listed]
    return tuple(map(completed, (*rows, *unlisted))), estimates


def group_shares(
    whole: Decomposition, refits: Refits, sample: Sample, named: Iterable[str]
) -> tuple[tuple[GroupShare, ...], dict[str, Estimate]]:
    """By terms."""
    holds: dict[str, list[int]] = {group: [] for group in named}
    for group in (OTHER, MIXED, INTERACTIONS):
        if any(part.group == group for part in whole.parts):
            holds.setdefault(group, [])
    for position, part in enumerate(whole.parts):
        holds[part.group].append(position)

    total = whole.total(range(len(whole.parts)))
    variance = sample.std(total) ** 2
    shares, estimates = [], {}
    for group, positions in holds.items():
        own = whole.total(positions)
        if not variance:
            shares.append(GroupShare(group, len(positions), None if positions else 0.0, sample.spread(own)))
            continue
        share = sample.covariance(own, total) / variance + 0.0
        estimate = estimates[group] = _with_refits(share, refits, positions)
        interval = estimate.proportion_interval() if 0 < len(positions) < len(whole.parts) else None
        shares.append(GroupShare(group, len(positions), share, sample.spread(own), interval))
    return tuple(shares), estimates


def _with_refits(share: float, refits: Refits, positions: list[int]) -> Estimate:
    return refits.estimate(share, lambda fit: float(fit.term_shares[positions].sum()), rows_vary=True)


@shared
def _group_parts(context: Context) -> Breakdown | None:
    """None for an equation with no term between groups, whose two kinds of share are the same."""
    if context.design and all(part.group != MIXED for part in parts_of(context).whole.parts):
        return None
    sets = list(members(context).values())
    are_features = len(sets) == len(context.model.features)
    return as_reported(context, main_effects(context) if are_features else contributions(context).parts(sets))


def _functional(
    context: Context, found: Breakdown, listed: list[str]
) -> tuple[dict[str, Estimate], dict[str, Interval]]:
    if np.isnan(shares := _with_rest(found)).any():
        return {}, {}
    vary, groups = _variation(context), members(context)

    def estimate(place: int) -> Estimate:
        value = float(shares[place]) if abs(shares[place]) > _ROUNDING else 0.0
        if vary is None or len(groups) < 2:
            return Estimate(value)
        return context.refits.estimate_any(value, lambda fit: float(vary(fit)[place]))

    estimates = {
        name: estimate(place)
        for place, name in enumerate([*groups, MIXED if context.design else INTERACTIONS])
    }
    intervals = {name: each.proportion_interval() if each.value else None for name, each in estimates.items()}
    nothing = next(iter(estimates.values())) * 0
    return dict.fromkeys(listed, nothing) | estimates, intervals


def _with_rest(found: Breakdown) -> Floats:
    """Each set's share and, last, that of what lies between the sets."""
    shares = pooled(found, found.shares())
    return np.append(shares, 1 - shares.sum())


def _variation(context: Context) -> Callable[[Any], Floats] | None:
    """The functional shares of a refit, each worked out once; None where that would take too long."""
    sets = list(members(context).values())
    if context.design:
        of_terms = TermShares(context.design, context.table, context.sample, sets)
        return cache(of_terms.of_fit) if of_terms.is_affordable else None

    @cache
    def of_fit(fit: Any) -> Floats:
        # On its own half of the rows, so that the halves differ by their rows as well.
        rows = np.flatnonzero(fit.rows)[:_REFITTED_ROWS]
        own = Contributions(fit.model, context.table.take(rows), context.sample.take(rows), context.execution)
        return _with_rest(as_reported(context, own.parts(sets)))

    return of_fit


def _ranked(shares: Iterable[GroupShare]) -> list[GroupShare]:
    known = [row for row in shares if abs(row.functional_share or 0) > _ROUNDING]
    return sorted(known, key=lambda row: (-round(row.functional_share or 0, 9), row.group))


def measures(result: Result, words: Wording) -> Iterator[Measure]:
    since = words.parts_since
    for row, name in zip(result.shares, slugs(row.group for row in result.shares).values(), strict=True):
        about = "group", row.group
        yield Measure(f"share.{name}", row.share, SHARE, row.share_interval, (*about, "share"), True, since)
        yield Measure(
            f"joint_effect.{name}",
            row.effect_sum,
            words.effect_unit,
            None,
            (*about, "effect_sum"),
            since=since,
        )
        unit = SHARE if words.is_equation else SHARE._replace(scale=None)  # an estimator's is its share
        yield Measure(
            f"functional_share.{name}",
            row.functional_share,
            unit,
            row.functional_interval,
            (*about, "functional_share"),
            since=2,
        )
        if row.reliance is not None and words.results.model.groups_from != "features":
            yield Measure(
                f"group_reliance.{name}",
                row.reliance,
                words.loss_unit,
                row.reliance_interval,
                (*about, "reliance"),
                since=2,
            )


def _by_function(shares: Iterable[GroupShare]) -> list[GroupShare]:
    return sorted(shares, key=lambda row: -(row.functional_share or 0))


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    series = words.coloured_groups
    shares = [row for row in _by_function(result.shares) if row.functional_share is not None]
    if sum(bool(row.n_terms or row.functional_share) for row in shares) < 2:
        return {}
    bars = tuple(
        Bar(
            words.group(row.group),
            100 * (row.functional_share or 0),
            percent(row.functional_share),
            row.functional_interval and (100 * row.functional_interval[0], 100 * row.functional_interval[1]),
            series.get(row.group),
        )
        for row in shares[:SHOWN_BARS]
    )
    wide = is_wordy(bar.label for bar in bars)
    return {
        "group_shares": Bars(bars, "Share of variance (%)", tuple(series.values()), legend=False, wide=wide)
    }


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    decimals = max(
        [1, *(percent_decimals(row.functional_interval) for row in _by_function(result.shares)[:1])]
    )

    def share(value: float | None) -> str:
        return percent(value, decimals)

    shows: list[Show | None] = [
        ("Group", lambda row: words.group(row.group), "text"),
        show_number("Share", "functional_share", share),
        show_interval("functional_interval", share),
        show_number("Share by terms", "share", share) if _has_two_kinds(result) else None,
        show_number("Terms", "n_terms", COUNT.write) if words.is_equation else None,
        show_number("Reliance", "reliance", words.loss_unit.write, optional=True),
        show_interval("reliance_interval", words.loss_unit.write),
    ]
    records = RECORDS | ends("share_interval", "share_") | attributes("functional_share")
    records |= (
        ends("functional_interval", "functional_share_")
        | attributes("reliance")
        | ends("reliance_interval", "reliance_")
    )
    return {"group_shares": tabulate(result.shares, records, shows, _by_function(result.shares))}


def _gap(row: GroupShare) -> float:
    return abs((row.functional_share or 0) - (row.share or 0))


def _has_two_kinds(result: Result) -> bool:
    return any(_gap(row) > _ROUNDING for row in result.shares)


def facts(result: Result, words: Wording) -> dict[str, Any]:
    ranked = _ranked(result.shares)
    apart = max((row for row in result.shares if row.group != MIXED), key=_gap, default=None)
    return {
        "ranked_shares": ranked,
        "negative_shares": [row for row in ranked if (row.functional_share or 0) < -0.0005],
        "has_two_shares": _has_two_kinds(result),
        "told_apart": apart if apart and _gap(apart) >= _DISAGREEMENT else None,
        "shares_make_a_headline": len(ranked) > 1
        and words.results.model.groups_from != "features"
        and is_needed(result, words)
        and not (words.results.is_regression and OTHER in [row.group for row in ranked[:2]]),
        "groups_of_labels": [row.column for row in words.results.identities if row.column in row.ceiling_for],
        "named_groups": list(words.study.groups),
    }
