"""The model, and how well it and the compared ones fit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np

from reportgen.charts.types import Chart, Line, Lines, Scatter
from reportgen.context import Context, GroupsFrom
from reportgen.loaded import Candidate
from reportgen.models.equation.families import FAMILIES
from reportgen.models.equation.printing import infix
from reportgen.models.links import SCALES
from reportgen.models.protocol import Method, Scale
from reportgen.present.drawn import drawn
from reportgen.present.measures import COUNT, PLAIN, SHARE, Measure, Unit
from reportgen.present.tabular import Show, Tabular, attributes, show_number, tabulate
from reportgen.present.wording import Wording, slugs
from reportgen.sections.classification import RANKS_WELL
from reportgen.sections.identity import explained, is_ceiling
from reportgen.sections.shared.contributions import parts_of
from reportgen.sections.shared.offsets import r2_of_offset
from reportgen.sections.shared.scoring import (
    BySplit,
    compared_predictions,
    leading,
    own_predictions,
    score_estimate,
)
from reportgen.stats.calibration import calibration_of
from reportgen.stats.groups import are_nested
from reportgen.stats.jackknife import Folds
from reportgen.stats.ladder import additive_reference
from reportgen.stats.scores import (
    LATER_METRICS,
    METRICS,
    Predictions,
    PredictorKind,
    Score,
    Split,
    leading_measure,
    scores_of,
)
from reportgen.values import FrontPoint, Link, Numbers

_OPENING = re.compile(r"^(?:An?|The|Its?|Rows|Predictions) ")  # and not a column's name
_DRAWN_POINTS = 1_000
_ROWS_TO_RANK = 100  # with fewer, folds of rows hold too few pairs
_CHEAP_ROWS = 20_000  # past which only the leading score gets an interval
_FAR_BETTER = 0.2  # the part of the squared error that a refit saves, even on rows that it did not see
_CLASS_SCORES = ("accuracy", "mcc", "roc_auc", "average_precision", "log_loss", "brier")
ROLES: dict[tuple[PredictorKind, Split], str] = {
    ("model", "supplied"): "model",
    ("model", "test"): "test",
    ("model", "held out"): "held out",
    ("compared", "supplied"): "compared",
    ("compared", "test"): "compared test",
    ("additive", "supplied"): "additive",
}


@dataclass(frozen=True)
class ModelSummary:
    method: Method | None  # how its curves were computed; None if the study has no model
    estimator: str | None  # its type, if it came as an estimator
    intercept: float  # the mean, on its scale, of a model that is not an equation
    clip: tuple[float, float] | None
    clipped_rows: int
    link: Link
    class_label: str | None
    fitted_here: bool  # the weights came from least squares on these rows
    curve_rows: int  # the rows behind each partial dependence
    groups_from: GroupsFrom
    front: tuple[FrontPoint, ...]
    offset: str | None = None
    notes: tuple[str, ...] = ()  # on how it and the compared models were read
    scale: Scale | None = None  # on which it adds
    classes: tuple[str, ...] = ()  # all of them, if there are more than two and the study names none
    is_proved: bool = False  # it is known to have been fitted to these rows
    beats_one_rate: tuple[Split, ...] = ()  # where a model of counts over an exposure does, by deviance
    transformed_r2: float | None = None  # on the scale of a transformed response, on the supplied rows
    offset_r2: float | None = None  # of the offset with no feature, on the test rows if there are any


@dataclass(frozen=True, kw_only=True)
class Result:
    model: ModelSummary
    scores: tuple[Score, ...] = ()
    agreement: tuple[Numbers, Numbers] = drawn(((), ()))  # observed and predicted

    @cached_property
    def fit(self) -> tuple[SimpleNamespace, ...]:
        """The scores with a row for each predictor and split, as in `tables/fit.csv`."""
        rows: dict[tuple[str, str], dict[str, Any]] = {}
        for score in self.scores:
            role = ROLES[score.source, score.split]
            blank = dict.fromkeys(("rows", *METRICS, "ceiling", "ceiling_fraction"))
            row = rows.setdefault(
                (score.predictor, role), {"predictor": score.predictor, "role": role} | blank
            )
            row[score.measure], row["ceiling"] = score.value, score.ceiling or row["ceiling"]
        return tuple(SimpleNamespace(**row | {"rows": int(row["rows"])}) for row in rows.values())


def compute(context: Context) -> Result:
    loaded, main, model = context.loaded, context.main, context.model
    summary = ModelSummary(
        method=model.method if context.study.model else None,
        estimator=main.estimator,
        intercept=float(parts_of(context).whole.intercept),
        clip=loaded.clip,
        clipped_rows=int(np.sum(context.prediction != context.outputs[main.output])),
        link=model.link,
        class_label=loaded.class_label,
        fitted_here=main.needs_weights,
        curve_rows=context.sweeps.rows,
        groups_from=context.groups_from,
        front=main.front,
        scale=model.scale,
        classes=context.every_class,
        is_proved=model.fitting.is_proved,
        offset=infix(model.offset) if model.offset else None,
        offset_r2=r2_of_offset(context),
        beats_one_rate=tuple(_beats_one_rate(context)),
        transformed_r2=_transformed_r2(context),
        notes=tuple(re.sub(r"(?<=[a-z])'s\b", "’s", note) for note in _notes(context)),
    )
    own = own_predictions(context)
    scores = [*_scores(context, "equation" if context.design else "model", "model", main, own)]
    if context.study.model is None:
        scores = []  # those of a stand-in
    elif (held_out := context.refits.held_out()) is not None:
        scores += _held_out_scores(context, Predictions(context.sample, loaded.clipped(held_out)[None]))
    for name, other in context.compared.items():
        scores += _scores(context, name, "compared", other, compared_predictions(context)[name])
    if len(pair := list(context.identities.values())[:2]) == 2 and not are_nested(*pair):
        additive = Predictions(
            context.sample, loaded.clipped(additive_reference(context.sample, *pair))[None]
        )
        scores += scores_of("additive reference", "additive", "supplied", None, additive)
    return Result(model=summary, scores=tuple(scores), agreement=_agreement(leading(own), loaded.class_label))


def _notes(context: Context) -> Iterator[str]:
    """On how the model was read, and then each compared model that was read in another way."""
    own = context.model.fitting.notes
    yield from own
    others = {name: notes for name, other in context.compared.items() if (notes := other.model.fitting.notes)}
    if alike := [f"“{name}”" for name, notes in others.items() if notes == own]:
        yield f"The same holds for the compared model{'s' * (len(alike) > 1)} {' and '.join(alike)}."
    for name, notes in others.items():
        if notes == own:
            continue
        if (text := " ".join(notes)).startswith("The model "):
            yield text.replace("The model", f"The compared model “{name}”", 1)
        else:
            yield f"For the compared model “{name}”, " + _OPENING.sub(lambda word: word[0].lower(), text)


def _held_out_scores(context: Context, found: Predictions) -> Iterator[Score]:
    for score in scores_of("held out", "model", "held out", context.loaded.class_label, found):
        if score.measure == "roc_auc" and context.folds.column is None and len(found.sample) >= _ROWS_TO_RANK:
            score = replace(score, value=_auc_within(context.folds, found))
        yield score


def _auc_within(folds: Folds, found: Predictions) -> float | None:
    """Over pairs of rows in the same fold.

    A fold with more cases lowers its own refit's predictions, so pairs across folds are biased: pooled, a
    real effect of one factor can score under 0.5.
    """
    parts = [found.take(rows) for rows in folds.rows]
    pairs = [part.sample.sums_by(part.sample.target.astype(np.intp), size=2).prod() for part in parts]
    areas = [METRICS["roc_auc"].compute(part) or 0.0 for part in parts]
    return float(np.average(areas, weights=pairs)) if any(pairs) else None


def _beats_one_rate(context: Context) -> Iterator[Split]:
    """An event may end its own exposure, as a death does. R² is then negative even for the true rates."""
    offset = context.model.offset
    if offset is None or context.model.link != "log" or context.model.fitting.transforms_response:
        return
    for split, found in own_predictions(context).items():
        sample, table = found.sample, context.main.test if split == "test" else context.table
        if table is None or sample.target.min() < 0 or not sample.target.any():
            continue
        with np.errstate(all="ignore"):
            exposure = np.exp(offset.evaluate(table))
            alike = exposure * sample.mean(sample.target) / sample.mean(exposure)
            ours, theirs = (
                FAMILIES["poisson"].half_deviance(sample.target, each, 0) for each in (found.values, alike)
            )
        if sample.mean(ours) < sample.mean(theirs):
            yield split


def _transformed_r2(context: Context) -> float | None:
    if not context.model.fitting.transforms_response:
        return None
    with np.errstate(all="ignore"):
        pair = SCALES[context.model.link].forward(
            np.array([context.sample.target, context.outputs[context.main.output]])
        )
    return replace(context.sample, target=pair[0]).r_squared(pair[1]) if np.isfinite(pair).all() else None


def _with_interval(context: Context, score: Score, found: Predictions) -> Score:
    """None where no fold differs, as with a perfect score, which is no proof that the next row will agree."""
    estimate = score_estimate(context, score.measure, found)
    interval = estimate and estimate.interval(*METRICS[score.measure].limits)
    return (
        replace(score, interval=interval)
        if interval and interval[1] - interval[0] > 1e-12 * abs(interval[1])
        else score
    )


def _scores(
    context: Context, name: str, source: PredictorKind, candidate: Candidate, found: BySplit
) -> Iterator[Score]:
    label = context.loaded.class_label
    for split, predictions in found.items():
        first = leading_measure(label is not None, predictions.every_class)
        for score in scores_of(name, source, split, label, predictions):
            is_wanted = score.measure == first or (
                source == "model" and len(predictions.sample) <= _CHEAP_ROWS
            )
            yield (
                _with_interval(context, score, predictions)
                if is_wanted and score.measure in METRICS
                else score
            )
    ceilings = [
        (row.variance_explained, row.column)
        for row, _ in explained(context).values()
        if row.adjusted is not None
        and row.variance_explained
        and is_ceiling(candidate.table, candidate.model.features, context.identities[row.column])
    ]
    r2 = None if candidate.model.offset else context.sample.r_squared(found["supplied"].values)
    if ceilings and r2 is not None:
        ceiling, column = min(ceilings)
        yield Score(name, source, "supplied", label, "ceiling_fraction", r2 / ceiling, column)


def _agreement(found: Predictions, class_label: str | None) -> tuple[Numbers, Numbers]:
    """Observed and predicted values: some rows or, for a classifier, the means of ten equal bins."""
    if class_label is not None:
        return (bins := calibration_of(found)).observed, bins.predicted
    pair = np.array([found.sample.target, found.values])
    observed, predicted = zip(*sorted(pair.T[:_DRAWN_POINTS].tolist()), strict=True)
    return observed, predicted


def measures(result: Result, words: Wording) -> Iterator[Measure]:
    yield Measure(
        "intercept",
        result.model.intercept,
        words.effect_unit,
        about=("term", "intercept", "value"),
        since=words.parts_since if words.has_link else 1,
    )
    names = slugs(score.predictor for score in result.scores if score.source == "compared")
    for score in (score for score in result.scores if score.measure != "rows"):
        source = {"model": "", "additive": "additive."}.get(
            score.source, f"compare.{names.get(score.predictor)}."
        )
        split = "" if score.split == "supplied" else score.split
        # The study's own model is matched by its place, so that it can be renamed or replaced.
        subject = "the model" if score.source == "model" else score.predictor
        yield Measure(
            source + f"{split.replace(' ', '_')}." * bool(split) + score.measure,
            score.value,
            _unit_of(score.measure, words),
            score.interval,
            about=("fit", subject + f" on {split.replace(' ', '-')} rows" * bool(split), score.measure),
            since=_since(score, words),
        )


def _since(score: Score, words: Wording) -> int:
    if score.split == "held out":
        folds = words.results.uncertainty
        # Spearman's changed too, by how rounding orders tied predictions.
        is_refitted_anew = words.has_link or folds.constants or (folds.column and folds.folds < 10)
        if is_refitted_anew or score.measure == "spearman":
            return 2
    is_new = score.measure in LATER_METRICS
    return 2 if is_new or (words.classes and score.class_label is None and score.source != "additive") else 1


def _unit_of(measure: str, words: Wording) -> Unit:
    return SHARE if measure not in METRICS else words.target_unit if METRICS[measure].has_unit else PLAIN


def charts(result: Result, words: Wording) -> dict[str, Chart | None]:
    observed, predicted = result.agreement
    if words.classifies:
        fit = Scatter(predicted, observed, f"Predicted {words.prediction_axis}", "Observed frequency", True)
    else:
        fit = Scatter(observed, predicted, f"Observed {words.target}", words.prediction_axis)
    return {"fit": fit, "front": _front(result.model.front)}


def _front(front: tuple[FrontPoint, ...]) -> Lines | None:
    if len(front) < 2:
        return None
    chosen = next(point for point in front if point.chosen)
    line = Line("Best equation", tuple(p.complexity for p in front), tuple(p.loss for p in front))
    log_y = min(line.y) > 0 and max(line.y) > 30 * min(line.y)
    return Lines((line,), "Complexity", "Loss", log_y, marked=("Chosen", chosen.complexity, chosen.loss))


def score_columns(words: Wording, *, optional: bool = False) -> list[Show]:
    names = _CLASS_SCORES if words.classifies else [name for name in METRICS if name not in _CLASS_SCORES]
    return [
        show_number(
            METRICS[name].title, name, _unit_of(name, words).write, optional=optional or words.classifies
        )
        for name in names
    ]


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    def predictor(row: Any) -> str:
        return f"{row.predictor} (test)" if row.role.endswith("test") else row.predictor

    names = [name for name, metric in METRICS.items() if words.classifies or not metric.needs_classes]
    names = sorted([*names, "rows", "role", "ceiling", "ceiling_fraction"], key=LATER_METRICS.__contains__)
    records = {"predictor": predictor} | attributes(*names)
    scored_on = {"test": "Test rows", "model": "Supplied rows", "held out": "Held-out rows"}
    shows: list[Show] = [
        ("Scored on", lambda row: scored_on[row.role], "text"),
        show_number("Rows", "rows", COUNT.write),
    ]
    shown = [row for role in scored_on for row in result.fit if row.role == role]
    return {"fit": tabulate(result.fit, records, shows + score_columns(words), shown)}


def facts(result: Result, words: Wording) -> dict[str, Any]:
    by_role = {row.role: row for row in result.fit}
    is_given = not (result.model.fitted_here or result.model.is_proved)
    own, refitted = (getattr(by_role.get(role), "r2", None) for role in ("model", "held out"))
    is_beaten = own is not None and refitted is not None and refitted - own > _FAR_BETTER * max(0.1, 1 - own)
    return {
        "has_given_weights": is_given,
        "refit_is_far_better": is_given and is_beaten,
        "scored": {role: by_role.get(role) for role in ROLES.values()},
        "worse_than_the_mean": _worse_than_the_mean(result),
        "fits_until_turned_back": _fits_until_turned_back(result.model),
        "beats_one_rate": any(
            (by_role[ROLES["model", split]].r2 or 0) < 0
            for split in result.model.beats_one_rate
            if split == "test" or "test" not in by_role
        ),
        "leading_measure": words.measure,
        "leading_score": next(
            (
                score
                for split in ("test", "supplied")
                for score in result.scores
                if (score.source, score.split, score.measure) == ("model", split, words.measure)
            ),
            None,
        ),
        "scale": words.scale,
        "chosen_equation": next((point for point in result.model.front if point.chosen), None),
        "digits": words.digits,
        "response": words.study.model.response if words.study.model else None,
        "class_name": words.target,
        "too_close": [
            name for name, lead in words.results.leads.items() if lead.interval and lead.interval[0] <= 0
        ],
    }


def notes(result: Result, _: Wording) -> tuple[str, ...]:
    return result.model.notes


def warnings(result: Result, words: Wording) -> Iterator[str]:
    for role, r2 in _worse_than_the_mean(result).items():
        if role == "model" and _fits_until_turned_back(result.model):
            continue
        rows = " on the test rows" * (role == "test")
        advice = " Check that it belongs with this table and was read as meant (`link`, `class`)."
        yield (
            f"The model predicts worse than the mean of {words.results.data.target!r}{rows} (R² = {r2:.3g})."
            + advice * (not result.model.is_proved)
        )


def _fits_until_turned_back(model: ModelSummary) -> bool:
    return (model.is_proved or model.fitted_here) and (model.transformed_r2 or 0) > 0


def _worse_than_the_mean(result: Result) -> dict[str, float]:
    """A classifier that ranks well is only out of calibration, as class weights leave it."""
    doubted = {"model", "test"} - {ROLES["model", split] for split in result.model.beats_one_rate}
    return {
        row.role: row.r2
        for row in result.fit
        if row.role in doubted and (row.r2 or 0) < -1e-9 and (row.roc_auc or 0) < RANKS_WELL
    }
