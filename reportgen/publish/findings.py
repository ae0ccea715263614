"""The parts of a `Results` that two runs are compared on, under names that both runs share."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from reportgen.publish.curves import Curve
from reportgen.results import Results, Score, TermEffect


class Key(NamedTuple):
    section: str
    subject: str
    repeat: int  # tells apart two claims or terms that read the same

    @property
    def title(self) -> str:
        return self.subject if self.repeat == 1 else f"{self.subject} ({self.repeat})"


@dataclass(frozen=True)
class Number:
    value: float | None
    to_target: float | None = None  # the factor that puts it in the target's unit; None if it has no unit


@dataclass(frozen=True)
class Finding:
    numbers: dict[str, Number] = field(default_factory=dict)
    signed: str | None = None  # the number whose sign is a finding in itself
    verdict: str = ""
    curve: Curve | None = None


def findings(results: Results) -> dict[Key, Finding]:
    seen: Counter[tuple[str, str]] = Counter()
    keyed = {}
    for section, subject, finding in [*_statistics(results), *_curves(results)]:
        seen[section, subject] += 1
        keyed[Key(section, subject, seen[section, subject])] = finding
    return keyed


def target_scale(results: Results) -> float:
    """The target's standard deviation or, if the target is constant, its size."""
    data = results.data
    return data.sd if data.highest > data.lowest else abs(data.mean)


def _statistics(results: Results) -> Iterator[tuple[str, str, Finding]]:
    data, model = results.data, results.model
    target = data.target if model.class_label is None else f"{data.target} = {model.class_label}"
    yield "target", target, Finding(_in_target_unit(data, "mean", "sd"))
    # Log-odds and logarithms have no unit, so their changes count as they are.
    in_effect_unit = _in_target_unit if model.link == "identity" else _unitless
    yield "term", "intercept", Finding({"value": in_effect_unit(model, "intercept")["intercept"]})
    for score in results.fit:
        scores = _unitless(score, "r2", "spearman", "mcc", "roc_auc", "brier")
        yield "fit", _predictor(score), Finding(scores | _in_target_unit(score, "mae", "rmse"))
    for term in results.terms:
        effects = in_effect_unit(term, "effect", "beta")
        yield (
            "term",
            term.term,
            Finding(
                effects | {"weight": _weight(term, 1 if model.link == "identity" else target_scale(results))},
                "weight",
            ),
        )
    for group in results.shares:
        yield (
            "group",
            group.group,
            Finding(_unitless(group, "share") | in_effect_unit(group, "effect_sum"), "share"),
        )
    for identity in results.identities:
        yield "identity", identity.column, Finding(_unitless(identity, "variance_explained", "adjusted"))
    for feature in results.features:
        numbers = in_effect_unit(feature, "swing", "effect") | _unitless(feature, "direction", "marginal")
        yield "feature", feature.feature, Finding(numbers, "swing")
    for claim in results.claims:
        # A claim on two subjects compares shares of variance; a contrast is in the target's unit.
        read = (
            _unitless if len(claim.subjects) == 2 else _in_target_unit if claim.n_labels else in_effect_unit
        )
        yield "claim", claim.claim, Finding(read(claim, "statistic"), "statistic", claim.verdict)


def _curves(results: Results) -> Iterator[tuple[str, str, Finding]]:
    for one in results.dependence:
        curve = Curve((one.feature,), (one.grid,), one.mean, one.missing_mean)
        yield "curve", one.feature, Finding(curve=curve)
    for pair in results.pairs:
        surface = Curve(pair.features, (pair.first_grid, pair.second_grid), pair.mean)
        yield "curve", " and ".join(pair.features), Finding(curve=surface)


def _predictor(score: Score) -> str:
    """The study's own model is matched by its role, so that it can be renamed or replaced."""
    own = {"model": "the model", "test": "the model on test rows", "held out": "the model on held-out rows"}
    return own.get(score.role, f"{score.predictor}{' on test rows' * (score.role == 'compared test')}")


def _weight(term: TermEffect, unit: float) -> Number:
    """A weight counts in proportion to the standard deviation of its term."""
    return Number(term.weight, unit * abs(term.beta / term.weight) if term.weight else 0)


def _unitless(record: object, *names: str) -> dict[str, Number]:
    return {name: Number(_defined(getattr(record, name))) for name in names}


def _in_target_unit(record: object, *names: str) -> dict[str, Number]:
    return {name: Number(_defined(getattr(record, name)), 1) for name in names}


def _defined(value: float | None) -> float | None:
    """NaN exceeds no tolerance, so it would pass a drift alarm unseen."""
    return value if value is not None and math.isfinite(value) else None
