"""Estimators that add up scores, so that their contributions are exact and on the scale of those scores.

They are linear models, alone or after other steps, pyGAM's models and Explainable Boosting Machines.
"""

import copy
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
import scipy

from reportgen.errors import InputError
from reportgen.models.contributions.components import Predicted
from reportgen.models.contributions.effects import AdditiveExplainer
from reportgen.models.contributions.explainer import Background, Explainer, Runner, Task
from reportgen.models.contributions.opaque import OpaqueExplainer, anchor_of
from reportgen.models.contributions.summed import SumExplainer
from reportgen.models.estimator import EstimatorModel, agree
from reportgen.models.libraries import kind_of, library_of, steps_of
from reportgen.models.links import SCALES
from reportgen.models.protocol import Scale
from reportgen.models.trees.encoding import Encoder
from reportgen.models.trees.ensemble import UnsupportedError
from reportgen.table import Floats, Table

_BATCH_ROWS = 4096


@dataclass(frozen=True, kw_only=True)
class AdditiveModel(EstimatorModel):
    scorer: Callable[[Any], Any] | None  # None: its link gives the scores back from its predictions
    scores_scale: Scale

    @property
    def scale(self) -> Scale:
        return self.scores_scale

    def margins(self, table: Table) -> Floats:
        if self.scorer is None:
            return super().margins(table)
        return np.asarray(self.apply(self.scorer, table), dtype=float).reshape(len(table), -1).T

    def explainer(self, background: Background, runner: Runner) -> Explainer:
        *steps, last = steps_of(self.estimator)
        if library_of(last) == "interpret" and not steps:
            terms = _boosted_terms(self, anchor_of(background.table))
            return SumExplainer(self, terms, background, runner, np.size(last.intercept_))
        if kind_of(last):
            with suppress(UnsupportedError):
                encoder = Encoder.of(self, single_precision=False)
                return LinearExplainer(self.features, background, encoder, np.atleast_2d(last.coef_))
        return OpaqueExplainer(self, background, runner, adds_by_design=library_of(last) != "sklearn")


def as_additive(plain: EstimatorModel, trial: Table) -> AdditiveModel | None:
    """None unless it is such a model, and its scores give its own predictions for the trial rows."""
    estimator, last = plain.estimator, (steps_of(plain.estimator) or [None])[-1]
    is_linear = kind_of(last) and isinstance(getattr(last, "coef_", None), np.ndarray)
    scale: Scale = "softmax" if len(plain.classes or ()) > 2 else "logit" if plain.classes else plain.link
    scorer = None
    if library_of(estimator) == "pygam":
        scorer, scale = getattr(estimator, "_linear_predictor", None), plain.link
    elif library_of(estimator) == "statsmodels" and scale != "softmax":
        scale = plain.scale
    elif not (is_linear or (library_of(last) == "interpret" and hasattr(last, "term_scores_"))) or (
        plain.classes and not (scorer := getattr(estimator, "decision_function", None))
    ):
        return None
    own = {each.name: getattr(plain, each.name) for each in fields(plain)}
    model = AdditiveModel(**own, scorer=scorer, scores_scale=scale)
    with suppress(InputError):
        margins, expected = model.margins(trial), plain.outputs(trial)
        if scorer is None or agree(_predictions(margins, scale), expected[-len(margins) :]):
            # A linear model must also be the sum that its coefficients say.
            return model if not is_linear or _is_weighted_sum(model, trial, margins) else None
    return None


def _predictions(margins: Floats, scale: Scale) -> Floats:
    with np.errstate(over="ignore"):
        if scale == "softmax":
            return scipy.special.softmax(margins, axis=0)
        return margins if scale == "probability" else SCALES[scale].backward(margins)


def _is_weighted_sum(model: AdditiveModel, trial: Table, margins: Floats) -> bool:
    last = steps_of(model.estimator)[-1]
    try:
        encoded = Encoder.of(model, single_precision=False)(trial)
    except UnsupportedError:  # a step mixes columns, so the coefficients will not be used
        return True
    weights = np.atleast_2d(last.coef_)
    return weights.shape == (len(margins), len(encoded)) and agree(
        weights @ (encoded - encoded[:, :1]) + margins[:, :1], margins
    )


@dataclass(frozen=True)
class LinearExplainer(AdditiveExplainer):
    """A weighted sum of encoded columns, each of which comes from one feature."""

    encoder: Encoder
    weights: Floats  # (outputs, encoded columns)

    def affordable_rows(self, task: Task) -> int:
        return sys.maxsize

    def compute_effects(self, table: Table) -> Floats:
        """What each feature adds beyond its value in one row, shaped (outputs, features, rows)."""
        origin = self.background.table.take(slice(1))
        first = self.encoder(origin)
        effects = np.zeros((len(self.weights), len(self.features), len(table)))
        for start in range(0, len(table), _BATCH_ROWS):
            rows = slice(start, start + _BATCH_ROWS)
            encoded = self.encoder(part := table.take(rows))
            owner = self.encoder.features_of_columns((origin, first), (part, encoded))
            for feature, weights, values in zip(owner, self.weights.T, encoded - first, strict=True):
                effects[:, feature, rows] += np.outer(weights, values)
        return effects


@dataclass(frozen=True)
class _BoostedTerm(Predicted):
    """One term of an Explainable Boosting Machine: a table of scores, by its features' bins."""

    budget = 2**26

    place: int
    cuts: Mapping[str, Floats]

    def key(self, table: Table, name: str) -> np.ndarray:
        values = table[name].values
        if name not in self.cuts or table[name].levels is not None or table[name].is_date:
            return values
        return np.where(np.isnan(values), -1, np.searchsorted(self.cuts[name], values, side="right"))

    def predict(self, model: Any, rows: Table) -> Floats:
        machine = steps_of(model.estimator)[-1]
        return model.apply(partial(_term_scores, machine, self.place), rows).reshape(len(rows), -1).T


def _term_scores(machine: Any, place: int, features: Any) -> Any:
    alone = copy.copy(machine)
    alone.term_features_, alone.term_scores_ = [machine.term_features_[place]], [machine.term_scores_[place]]
    return alone.eval_terms(features)


def _boosted_terms(model: AdditiveModel, anchor: Table) -> list[_BoostedTerm]:
    machine, coding, terms = steps_of(model.estimator)[-1], model.builder.coding, []
    for place, positions in enumerate(machine.term_features_):
        # A feature may have coarser bins for pairs, and coarser ones again for triples.
        bins = {coding.columns[at]: machine.bins_[at][: len(positions)][-1] for at in positions}
        features = dict.fromkeys(
            coding.dummies[name].factor if name in coding.dummies else name for name in bins
        )
        cuts = {
            name: each
            for name, each in bins.items()
            if not isinstance(each, dict) and name not in coding.codes
        }
        terms.append(_BoostedTerm(tuple(features), anchor, place, cuts))
    return terms
