"""A model as it was read, with the columns that it needs, before it meets the rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reportgen.errors import InputError, first_few
from reportgen.inputs.derived import Recipes, with_columns
from reportgen.inputs.targets import observed_classes
from reportgen.models.adapters.base import Classes
from reportgen.models.equation.model import EquationModel
from reportgen.models.equation.parameters import parameters_of
from reportgen.models.fitting import Fitting
from reportgen.models.levels import MISSING_LABELS, fold, match_level
from reportgen.models.links import PROBABILITY_LINKS
from reportgen.models.outcomes import for_the_other_outcome
from reportgen.models.protocol import Model
from reportgen.sample import Sample
from reportgen.table import Kind, Source, Table
from reportgen.values import FrontPoint


@dataclass(frozen=True)
class LoadedModel:
    """An equation. Its subclass answers for an estimator."""

    original: Any
    kinds: Mapping[str, Kind]
    needs_weights: bool = False
    front: tuple[FrontPoint, ...] = ()
    estimator_name: str | None = None
    fitting: Fitting = field(default_factory=Fitting)
    outcome: Any = None  # of two, the one whose probability an equation gives; None: the second
    keys: Mapping[str, Any] = field(default_factory=dict)  # the keys of [model] that were found unaided
    recipes: Recipes = field(default_factory=dict)  # for the columns that it derives from the table's
    factor_of: Mapping[str, str] = field(default_factory=dict)  # for each dummy column, by folded name
    target: str | None = None  # a derived column that takes the place of the study's target
    is_typed: bool = False  # it came with weights, and with no word of how they were found

    def read(self, source: Source) -> Table:
        """Its columns. R's NA is a missing level, where the equation has no other place for it."""
        table = with_columns(source, self.recipes).read(self.kinds)
        for factor in self.original.factors:
            column = table[factor.column]
            if len(strangers := factor.strangers(levels := column.levels or ())) > factor.unnamed_reference:
                gaps = np.isin(column.values, [at for at in strangers if fold(levels[at]) in MISSING_LABELS])
                table = table.with_values({factor.column: np.where(gaps, np.nan, column.values)})
        return table

    def needed_columns(self, table: Table) -> tuple[str, ...]:
        """Those without which a row cannot be predicted."""
        return tuple(self.kinds)

    def bind(self, table: Table) -> Model:
        return self.original

    def classes_of(self, model: Model, source: Source, target: str) -> Classes:
        """As the table spells them. The one whose probability an equation gives is the last."""
        has_outcomes = (
            model.links_a_probability or model.fitting.family == "binomial" or self.outcome is not None
        )
        return observed_classes(source, target, self.outcome) if has_outcomes and not self.target else None

    def for_class(
        self, model: Model, classes: Classes, chosen: int, own: Classes, table: Table, sample: Sample
    ) -> tuple[Model, int]:
        """A model that gives the probability of the chosen class, and which of its outputs that is.

        `own` are its own classes. The sample's target marks the rows of the chosen one.
        """
        if classes is None:
            if model.classes is not None:
                raise InputError("A classifier cannot be compared with a model that predicts a number.")
            return model, 0
        if model.classes is not None:
            if (output := match_level(classes[chosen], model.classes)) is None:
                held = first_few([repr(str(each)) for each in model.classes], 5)
                raise InputError(
                    f"A compared model has no class {classes[chosen]!r}, but {held}. Under its [[compare]], "
                    "give their names in that order as `classes`."
                )
            return model, output
        if len(classes) > 2 or not isinstance(model, EquationModel):
            return model, 0
        is_fitted_to_it = self.needs_weights and model.link not in PROBABILITY_LINKS
        if match_level(classes[chosen], own or classes) != 0 or is_fitted_to_it:
            return model, 0
        if self.outcome is None and not (
            self.needs_weights or self.estimator_name or model.fitting.is_proved
        ):
            # Nothing says whose probability it gives, but only one of the two can rise with it.
            tie = sample.pearson(model.outputs(table)[0], sample.target) or 0
            if tie * math.sqrt(len(sample)) > 3:
                note = f"The equation is read as the probability of {classes[chosen]}, which rises with it."
                return replace(model, fitting=model.fitting.with_notes(note)), 0
        return for_the_other_outcome(model), 0

    def examined(self, model: Model, table: Table, sample: Sample, test: Table | None) -> Model:
        """The model with what these rows show about it, or an InputError if they show that it is misread."""
        # With row weights, nothing says whether a typed equation took them as precisions.
        is_testable = self.is_typed and model.link != "identity" and sample.weights is None
        if (
            is_testable
            and isinstance(model, EquationModel)
            and not parameters_of(model, table)  # that refit's covariance takes the constants as known
            and (found := proved_by_refit(model, table, sample))
        ):
            return replace(model, fitting=found)
        return model


def proved_by_refit(model: Model, table: Table, sample: Sample) -> Fitting | None:
    """The inference of a refit that gives its coefficients back, as nearly as its own solver came."""
    head = table.take(slice(1))
    if not (own := model.design(head)) or not (refit := model.refit(table, sample)):
        return None
    again, covariance = refit.design(head), refit.fitting.covariance
    if again is None or covariance is None or len(again.weights) != len(own.weights):
        return None
    gaps = np.r_[own.intercept - again.intercept, own.weights - again.weights]
    return refit.fitting if np.all(np.abs(gaps) <= 0.02 * np.sqrt(np.diag(covariance))) else None
