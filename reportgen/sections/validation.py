"""Whether the model holds on labels that it has not seen, beside plain means that never saw them either."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from reportgen.context import Context, shared
from reportgen.loaded import Candidate
from reportgen.present.formats import fixed, percent
from reportgen.present.measures import PLAIN, Measure
from reportgen.present.tabular import Field, Tabular, attributes, ends, tabulate
from reportgen.present.wording import Wording, slugs
from reportgen.sections.shared.offsets import OffsetKind, net_of_offset, offsets_of
from reportgen.sections.shared.scoring import scored_outputs
from reportgen.stats.held_out import baseline_means, is_scorable
from reportgen.stats.held_out_scores import HeldOutScore, Role, Scorer
from reportgen.stats.jackknife import Folds
from reportgen.stats.refit import HeldOut, Refits
from reportgen.table import Column, Floats

Transfer = Literal["beats", "unclear", "fails"]
Extent = Literal["only", "mostly"]
_MATERIAL_DROP = 0.1  # of R², from folds of rows to unseen labels
_SLIGHT_GAIN, _CLEAR_SKILL = 0.02, 0.25
_MEANS: dict[OffsetKind | None, str] = {"exposure": "rate", "shift": "mean with the offset"}


@dataclass(frozen=True)
class FoldScheme:
    column: str | None
    folds: int
    labels: int | None


@dataclass(frozen=True)
class Validation:
    splits: tuple[FoldScheme, ...] = ()
    scores: tuple[HeldOutScore, ...] = ()
    is_asked: bool = False
    is_over_all_classes: bool = False
    ignores_random_effects: bool = False
    offset: OffsetKind | None = None  # the plain means allow for an exposure or a shift


@dataclass(frozen=True, kw_only=True)
class Result:
    validation: Validation = Validation()


@shared
def splits_of(context: Context) -> dict[str | None, Folds]:
    """By column. Each column has one value of its folds, so that their refits are shared."""
    known = {folds.column: folds for folds in context.jackknives.clusters}
    found = {name: known.get(name) or Folds.of_labels(name, each) for name, each in _labels(context).items()}
    return {name: f for name, f in [*found.items(), (None, context.jackknives.rows)] if f.count > 1}


def _labels(context: Context) -> dict[str, Column]:
    ranked = (context.study.ranked_columns or ())[:1]
    return context.identities | dict(context.sample.clusters) | {n: context.loaded.labels[n] for n in ranked}


@shared
def held_out(context: Context) -> dict[str | None, HeldOut]:
    """The model's own predictions, for each split on which it can be refitted."""
    return _held_out(context, context.refits)


def _held_out(context: Context, refits: Refits) -> dict[str | None, HeldOut]:
    found = {column: refits.validate(folds) for column, folds in splits_of(context).items()}
    return {column: each for column, each in found.items() if each and is_scorable(each)}


def compute(context: Context) -> Result:
    sample, settings = context.sample, context.study.model
    if settings is None or not sample.sd:
        return Result()
    outcomes, classes, is_joint = sample.outcomes, sample.classes, bool(context.every_class)
    observed = (
        1.0 * (outcomes.codes == np.arange(len(classes))[:, None])
        if outcomes and is_joint
        else sample.target[None]
    )
    refitted: list[tuple[str, Role, Candidate, dict[str | None, HeldOut]]] = [
        ("model", "model", context.main, held_out(context)),
        *(
            (name, "compared", other, _held_out(context, context.compared_refits[name]))
            for name, other in context.compared.items()
        ),
    ]
    scores: list[HeldOutScore] = []
    for column, folds in splits_of(context).items():
        scorer = Scorer(sample, observed, column, [folds, *context.jackknives.serving()], bool(classes))
        means = partial(_means, context, observed, folds)
        overall = means(None)
        plain = [scorer.score("mean", "mean", overall)]
        for name, labels in context.identities.items():
            if name != column:
                score, losses = scorer.score(f"{name} mean", "label mean", means(labels))
                plain.append((replace(score, by=name), losses))
        best = max(plain, key=lambda pair: pair[0].r2)[1]
        for name, role, candidate, found in refitted:
            if column in found:
                outputs = found[column].outputs[scored_outputs(context, candidate)]
                own = replace(found[column], outputs=context.loaded.clipped(outputs))
                scores.append(scorer.score_model(name, role, own, overall, best))
        scores += [score for score, _ in plain]
    sizes = {name: len(labels.levels or ()) for name, labels in _labels(context).items()}
    splits = tuple(
        FoldScheme(name, folds.count, sizes.get(name or "")) for name, folds in splits_of(context).items()
    )
    is_mixed = bool(context.model.fitting.variances)
    offset = net_of_offset(context).kind
    return Result(
        validation=Validation(splits, tuple(scores), bool(settings.refit), is_joint, is_mixed, offset)
    )


def _means(context: Context, observed: Floats, folds: Folds, labels: Column | None) -> Floats:
    """They are given the offset, as the model is, or its lead would be the offset's."""
    net, codes = net_of_offset(context), labels.codes if labels else None
    targets = observed if context.every_class else net.sample.target[None]
    means = np.array([baseline_means(each, net.sample, folds, codes) for each in targets])
    return net.restored(means, offsets_of(context, context.table))


def measures(result: Result, words: Wording) -> Iterator[Measure]:
    scores = [score for score in result.validation.scores if score.role in ("model", "compared")]
    columns = slugs({"rows", *(score.left_out for score in scores if score.left_out)})
    names = slugs(score.predictor for score in scores if score.role == "compared")
    for score in scores:
        name = f"validation.{columns[score.left_out or 'rows']}"
        name += f".compare.{names[score.predictor]}" if score.role == "compared" else ""
        about = "validation", f"{score.predictor} without {score.left_out or 'rows'}"
        yield Measure(f"{name}.r2", score.r2, about=(*about, "r2"))
        yield Measure(f"{name}.mae", score.mae, words.target_unit, about=(*about, "mae"))
        yield Measure(f"{name}.gain", score.gain, PLAIN, score.gain_interval, (*about, "gain"))


def tables(result: Result, words: Wording) -> dict[str, Tabular | None]:
    if not (scores := result.validation.scores):
        return {}
    records = attributes("predictor") | {"left_out": lambda score: score.left_out or "rows"}
    records |= attributes("r2", "mae", *["accuracy"] * words.classifies, "role", "gain")
    mean = _MEANS.get(result.validation.offset, "mean")
    names = {
        (score.role, score.predictor): {
            "model": f"The {words.noun}",
            "mean": f"Overall {mean}",
            "label mean": f"{words.label(score.by or '')} {mean}",
        }.get(score.role, score.predictor)
        for score in sorted(scores, key=lambda s: ("model", "compared", "label mean", "mean").index(s.role))
    }
    second: tuple[str, str, Callable[[float], str]] = (
        ("Accuracy", "accuracy", partial(percent, decimals=1))
        if words.classifies
        else ("MAE", "mae", words.units)
    )
    fields = [Field("Predictor", tuple(names.values()), "text")]
    for split in result.validation.splits:
        found = {(s.role, s.predictor): s for s in scores if s.left_out == split.column}
        group = f"Unseen {words.label(split.column)}" if split.column else "Unseen rows"
        for header, measure, write in (("R²", "r2", fixed), second):
            cells = tuple(write(getattr(found[key], measure)) if key in found else "" for key in names)
            fields.append(Field(header, cells, "decimal", group=group))
    models = sum(role in ("model", "compared") for role, _ in names)
    table = tabulate(scores, records | ends("gain_interval", "gain_"), [])
    return {"validation": Tabular(table.records, tuple(fields), ruled_rows=(models,) * bool(models))}


@dataclass(frozen=True)
class Finding:
    """How the model did on one split."""

    split: FoldScheme
    score: HeldOutScore
    baseline: HeldOutScore  # the best plain mean
    verdict: Transfer
    mean: HeldOutScore  # the overall one
    recognises: Extent | None  # how far its skill on folds of rows rests on these labels


def _findings(validation: Validation) -> Iterator[Finding]:
    own = {score.left_out: score for score in validation.scores if score.role == "model"}
    means = {score.left_out: score for score in validation.scores if score.role == "mean"}
    # Not R² itself: with an offset or with few labels, no skill at all scores far from zero.
    skills = {column: score.r2 - means[column].r2 for column, score in own.items()}
    on_rows = skills.get(None, 0.0)
    for split in validation.splits:
        if (score := own.get(split.column)) is None:
            continue
        plain = (s for s in validation.scores if s.left_out == split.column and s.gain is None)
        gain, is_sure = score.gain or 0.0, score.gain_interval is not None and score.gain_interval[0] > 0
        verdict: Transfer = "fails" if gain < 5e-4 else "beats" if is_sure else "unclear"
        # With few labels a weak model drops by chance, unless the labels themselves are among its features.
        has_skill = on_rows > (_MATERIAL_DROP if score.unseen_rows else _CLEAR_SKILL)
        skill = skills[split.column]
        collapses = has_skill and on_rows - skill > max(_MATERIAL_DROP, on_rows / 2)
        is_left_nothing = gain < _SLIGHT_GAIN and skill < _MATERIAL_DROP
        recognises: Extent | None = None if not collapses else "only" if is_left_nothing else "mostly"
        yield Finding(split, score, max(plain, key=lambda s: s.r2), verdict, means[split.column], recognises)


def facts(result: Result, _: Wording) -> dict[str, Any]:
    found = list(_findings(result.validation))
    scores = [score for score in result.validation.scores if score.gain is not None]
    on_labels = [finding for finding in found if finding.split.column]
    ahead = [
        score
        for score in scores
        if any(
            f.split.column == score.left_out and score.r2 > f.score.r2 + _SLIGHT_GAIN
            for f in on_labels or found
        )
    ]
    return {
        "transfers": on_labels,
        "weakest_transfer": min(
            on_labels,
            key=lambda f: (not f.recognises, ("fails", "unclear", "beats").index(f.verdict), f.score.r2),
            default=None,
        ),
        "labels_are_dealt": any(each.split.folds != each.split.labels for each in on_labels),
        "on_unseen_rows": next((finding for finding in found if not finding.split.column), None),
        "best_when_held_out": max(ahead, key=lambda score: score.r2, default=None),
        "unvalidated_splits": [
            split for split in result.validation.splits if found and split not in [f.split for f in found]
        ],
        "has_unseen_levels": any(score.unseen_rows for score in scores),
        "has_undetermined_rows": any(score.undetermined_rows for score in scores),
    }


def in_chapter(result: Result, _: Wording) -> bool:
    validation = result.validation
    roles = {score.role for score in validation.scores}
    return "model" in roles and (len(validation.splits) > 1 or "compared" in roles or validation.is_asked)


def warnings(result: Result, _: Wording) -> Iterator[str]:
    if result.validation.is_asked and not any(s.role == "model" for s in result.validation.scores):
        yield "model.refit is set, but the model could not be fitted again as it was, so it is not validated."


def is_needed(result: Result, _: Wording) -> bool:
    """Folds of rows say no more than the held-out score does."""
    return result.validation.is_asked or any(split.column for split in result.validation.splits)
