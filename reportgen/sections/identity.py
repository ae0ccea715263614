"""What a label alone explains: the R² of predicting each row by its label's mean target."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reportgen.charts.types import Bar, Bars, Chart, Line, Lines
from reportgen.context import Context, shared
from reportgen.present.formats import fixed
from reportgen.present.measures import COUNT, PLAIN, Measure
from reportgen.present.tabular import Records, Tabular, attributes, ends, show_interval, show_number, tabulate
from reportgen.present.wording import SHOWN_BARS, Wording, is_wordy, slugs
from reportgen.sample import Sample
from reportgen.sections.shared.offsets import net_of_offset
from reportgen.stats.estimate import Estimate, Lead, Replicates, leads
from reportgen.stats.groups import constant_within, group_of
from reportgen.stats.jackknife import Folds
from reportgen.stats.ladder import LabelGrid, label_grid
from reportgen.table import UNLABELLED, Column, Floats, Table
from reportgen.values import Interval

NEEDS_NO_MODEL = True
_INFLATION = 0.1  # of the plain R² over the adjusted, past which the text speaks of it
RECORDS: Records = {"knowing only": lambda row: f"{row.column} identity"} | attributes(
    "n_groups", "variance_explained"
)


@dataclass(frozen=True)
class Identity:
    column: str
    n_groups: int
    unlabelled_rows: int
    variance_explained: float | None
    adjusted: float | None
    adjusted_interval: Interval = None
    ceiling_for: tuple[str, ...] = ()  # the groups whose features are constant within its labels


@dataclass(frozen=True, kw_only=True)
class Result:
    identities: tuple[Identity, ...] = ()
    label_grid: LabelGrid | None = None
    leads: dict[str, Lead] = field(default_factory=dict)


def compute(context: Context) -> Result:
    found, grid = explained(context), None
    if len(context.identities) > 1:
        names, (first, second) = zip(*list(context.identities.items())[:2], strict=True)
        grid = label_grid(names, first, second, context.sample, context.loaded.clipped)
    return Result(
        identities=tuple(_with_ceilings(row, context) for row, _ in found.values()),
        label_grid=grid,
        leads=leads("identities", [estimate for _, estimate in found.values() if estimate]),
    )


@shared
def explained(context: Context) -> dict[str, tuple[Identity, Estimate | None]]:
    return _explained_in(context.sample, context)


@shared
def explained_net_of_offset(context: Context) -> dict[str, tuple[Identity, Estimate | None]]:
    sample = net_of_offset(context).sample
    return explained(context) if sample is context.sample else _explained_in(sample, context)


def _explained_in(sample: Sample, context: Context) -> dict[str, tuple[Identity, Estimate | None]]:
    identities, folds = context.identities.items(), context.jackknives.serving()
    return {name: identity_of(name, labels, sample, folds) for name, labels in identities}


def identity_of(
    name: str, labels: Column, sample: Sample, jackknives: Sequence[Folds] = ()
) -> tuple[Identity, Estimate | None]:
    """The identity's row of the table, and its adjusted value for comparing it with another."""
    levels, codes = labels.levels or (), labels.codes
    unlabelled = int(np.sum(codes == levels.index(UNLABELLED))) if UNLABELLED in levels else 0
    if not sample.sd:
        return Identity(name, len(levels), unlabelled, None, None), None
    centred = sample.target - sample.mean(sample.target)

    def moments(rows: slice | np.ndarray) -> Floats:
        part, powers = sample.take(rows), (None, centred[rows], centred[rows] ** 2)
        sums = [part.sums_by(codes[rows], power, len(levels)) for power in powers]
        return np.array([np.bincount(codes[rows], minlength=len(levels)), *sums])

    everything = moments(slice(None))
    explained, adjusted = _explained(everything)
    if math.isnan(adjusted):
        return Identity(name, len(levels), unlabelled, explained, None), None
    without_each: Replicates = {
        folds: np.array([_explained(everything - moments(rows))[1] for rows in folds.rows])
        for folds in jackknives
    }
    estimate = Estimate(adjusted, without_each)
    interval = estimate.proportion_interval(highest=1.0) if len(levels) > 1 else None
    if interval:
        # R² is a square, so its folds barely vary near 0; one of 4/n would not have been noticed.
        interval = interval[0], min(1.0, max(interval[1], adjusted + 4 / len(sample)))
    return Identity(name, len(levels), unlabelled, explained, adjusted, interval), estimate


def _explained(moments: Floats) -> tuple[float, float]:
    """R² and 1 - (1 - R²)(n - 1)/(n - labels), from each label's rows, weight, sum and sum of squares."""
    rows, counts, sums, squares = moments[:, moments[0] > 0]
    n_rows, n_labels = rows.sum(), len(counts)
    if n_rows == n_labels:
        return 1.0, math.nan
    correction = sums.sum() ** 2 / counts.sum()
    total = squares.sum() - correction
    if total <= 1e-12 * squares.sum():
        return math.nan, math.nan
    explained = float(np.clip((np.sum(sums**2 / counts) - correction) / total, 0, 1))
    return explained, float(1 - (1 - explained) * (n_rows - 1) / (n_rows - n_labels))


def is_ceiling(table: Table, features: tuple[str, ...], labels: Column) -> bool:
    """No function of features that are constant within each label can beat the label's mean."""
    return bool(features) and all(constant_within(table[feature], labels) for feature in features)


def _with_ceilings(identity: Identity, context: Context) -> Identity:
    table, groups, labels = context.table, context.groups, context.identities[identity.column]
    used = {
        group: tuple(f for f in context.model.features if group_of([f], groups) == group) for group in groups
    }
    if context.model.offset:  # with which a model can pass the label's mean
        return identity
    return replace(identity, ceiling_for=tuple(g for g in groups if is_ceiling(table, used[g], labels)))


def in_chapter(_: Result, words: Wording) -> bool:
    """Its numbers are those of one class."""
    return not words.classes


def measures(result: Result, _: Wording) -> Iterator[Measure]:
    names = slugs(row.column for row in result.identities)
    for row in result.identities:
        name, about = f"identity.{names[row.column]}", ("identity", row.column)
        yield Measure(name, row.variance_explained, about=(*about, "variance_explained"))
        yield Measure(f"{name}.labels", row.n_groups, COUNT)
        yield Measure(f"{name}.adjusted", row.adjusted, PLAIN, row.adjusted_interval, (*about, "adjusted"))
    if grid := result.label_grid:
        yield Measure("empty_cells", grid.empty_cells, COUNT)
        for rung in grid.ladder:
            about = "ladder", f"rank {rung.rank}"
            yield Measure(f"ladder.{rung.rank}", rung.r2, about=(*about, "r2"))
            yield Measure(f"ladder.{rung.rank}.shuffled", rung.shuffled_r2, about=(*about, "shuffled_r2"))


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    stands_alone = (
        result.identities and words.has_model and not (words.study.compare and words.compares_by_fit)
    )
    return {"identity": beside_labels(words) if stands_alone else None, "ladder": _ladder(result, words)}


def beside_labels(words: Wording) -> Bars | None:
    """R² of the models beside what the labels alone reach."""
    results, fitted, labelled = words.results, "Fitted", "Labels only"
    scored = [
        (words.predictor(score), score.r2, fitted)
        for score in results.fit
        if score.role in ("model", "compared") and not words.classes  # theirs is over all classes
    ]
    scored += [
        (f"{words.label(i.column)} identity", i.variance_explained, labelled) for i in results.identities
    ]
    scored += [
        (words.predictor(score), score.r2, labelled) for score in results.fit if score.role == "additive"
    ]
    bars = tuple(Bar(name, r2, fixed(r2), series=kind) for name, r2, kind in scored if r2 is not None)[
        :SHOWN_BARS
    ]
    if not bars:
        return None
    return Bars(
        bars,
        f"Variance of {words.target} explained (R²)" if words.classes else "Variance explained (R²)",
        (fitted, labelled),
        bool(results.identities),
        is_wordy(bar.label for bar in bars),
    )


def _ladder(result: Result, words: Wording) -> Lines | None:
    if not result.label_grid or not (ladder := result.label_grid.ladder):
        return None
    ranks = tuple(rung.rank for rung in ladder)
    observed = Line("Observed", ranks, tuple(rung.r2 or 0 for rung in ladder))
    shuffled = Line("Residuals shuffled", ranks, tuple(rung.shuffled_r2 or 0 for rung in ladder))
    r2 = words.results.fit[0].r2 if words.has_model and not words.classes else None
    level = (
        (words.predictor(words.results.fit[0]), r2)
        if r2 is not None and min(observed.y) - 0.2 < r2 < max(observed.y) + 0.2
        else None
    )
    return Lines((observed, shuffled), "Interaction components added", "R²", level=level)


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    identity = tabulate(
        result.identities,
        RECORDS | attributes("adjusted") | ends("adjusted_interval", "adjusted_"),
        [
            ("Knowing only", lambda row: words.label(row.column), "text"),
            show_number("Labels", "n_groups", COUNT.write),
            show_number("R²", "variance_explained"),
            show_number("Adjusted R²", "adjusted"),
            show_interval("adjusted_interval", fixed),
        ],
    )
    rungs = result.label_grid.ladder if result.label_grid else ()
    shows = [
        show_number("Rank", "rank", str),
        show_number("R²", "r2"),
        show_number("R², residuals shuffled", "shuffled_r2"),
    ]
    ladder = tabulate(rungs, attributes("rank", "r2", "shuffled_r2"), shows) if rungs else None
    return {"identity": words.of_one_class(identity), "ladder": ladder and words.of_one_class(ladder)}


def facts(result: Result, words: Wording) -> dict[str, Any]:
    ranked = sorted(
        (row for row in result.identities if row.adjusted is not None), key=lambda row: -(row.adjusted or 0)
    )
    inflated = [row for row in ranked if (row.variance_explained or 0) - (row.adjusted or 0) > _INFLATION]
    has_groups = words.results.model.groups_from != "features"
    # Within nested labels a group has two ceilings, and the lower says all.
    lowest = {
        group: row.column
        for row in sorted(ranked, key=lambda row: -(row.variance_explained or 0))
        for group in row.ceiling_for
    }
    ceilings = (
        replace(row, ceiling_for=tuple(group for group in row.ceiling_for if lowest[group] == row.column))
        for row in ranked
    )
    return {
        "ranked_identities": ranked,
        "inflated_identities": inflated,
        "quotes_adjusted": any(row in inflated for row in ranked[:2]),
        "ceilings": [row for row in ceilings if row.ceiling_for and has_groups],
    }
