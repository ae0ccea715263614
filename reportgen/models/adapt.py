"""A fitted estimator as the fastest model that predicts exactly what it does."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.models.adapters.base import Adapter, Classes, TermReader, Training, adapter_of
from reportgen.models.additive import as_additive
from reportgen.models.coding import Coding
from reportgen.models.equation.expression import Expression, Variable
from reportgen.models.equation.model import EquationModel
from reportgen.models.estimator import EstimatorModel, agree
from reportgen.models.levels import positions_among
from reportgen.models.links import SCALES
from reportgen.models.protocol import Model
from reportgen.models.rescaled import Rescaled
from reportgen.models.trees.ensemble import UnsupportedError
from reportgen.models.trees.model import as_tree_model
from reportgen.quiet import quietly
from reportgen.sample import Sample
from reportgen.table import Floats, Table
from reportgen.values import Link

_TRIAL_ROWS = 64


@dataclass(frozen=True)
class EstimatorReading:
    """What must be known of an estimator, besides its own predictions."""

    coding: Coding
    link: Link | None = None  # of scores that it gives as they are, under a custom objective
    response: Link | None = None  # the transform of the target that it predicts
    offset: Expression | None = None
    drops_base: bool = False  # the offset takes the place of a booster's starting value
    classes: Classes = None  # as the table spells them
    one_outcome: bool = False  # an equation need give only the probability of the last class


def as_model(
    estimator: Any, table: Table, reading: EstimatorReading | None = None, read_term: TermReader = Variable
) -> Model:
    """An equation, a tree ensemble or plain prediction, for a table of the reading's features.

    Without a reading, the table holds the estimator's own columns, in order. `read_term` turns the name of
    a term in a statsmodels formula into its expression.
    """
    adapter = adapter_of(estimator)
    reading = reading or EstimatorReading(adapter.coding(table, {}))
    plain = EstimatorModel.of(estimator, table, reading.coding)
    classes, refitter = reading.classes or plain.classes, _Refitter(plain, reading)
    plain = replace(plain, classes=plain.classes and classes, refitter=refitter)
    if reading.one_outcome and adapter.seems_weighted():  # only a study refits
        plain = replace(plain, fitting=replace(plain.fitting, seems_weighted=True))
    model = _fastest(adapter, plain, table, read_term)

    offset, shift = reading.offset, -adapter.base_margin * reading.drops_base
    ways = (reading.link or adapter.link, *([reading.response] if reading.response else []))
    bends = [way for way in ways if way != "identity"]
    fitting = replace(model.fitting, transforms_response=reading.response is not None)
    if isinstance(model, EquationModel) and len(bends) < 2:
        model = replace(model, link=bends[0] if bends else "identity", offset=offset, fitting=fitting)
        model = replace(model, intercept=model.intercept + shift)
        if reading.one_outcome or not classes:
            return model
        return Rescaled(model, model.link, (model.link,), None, classes, fitting)
    if offset is None and ways == (adapter.link,):
        return model
    return Rescaled(model, adapter.link, ways, offset, classes, fitting, refitter, shift)


def _fastest(adapter: Adapter, plain: EstimatorModel, table: Table, read_term: TermReader) -> Model:
    coding, trial = plain.builder.coding, _trial_rows(table)
    expected = plain.outputs(trial)
    with suppress(UnsupportedError):
        trees = as_tree_model(plain, trial)
        if agree(trees.walked_outputs(trial), expected, trees.ensemble.tolerance):
            return replace(trees, fitting=plain.fitting)
    if len(expected) <= 2 and (equation := adapter.equation(coding.expand(trial), read_term)):
        equation = coding.rewritten(equation, table)
        single = any(str(column.dtype).lower() == "float32" for column in table.columns.values())
        with suppress(InputError):
            if agree(equation.trial_outputs(trial), expected[-1:], 1e-5 if single else adapter.precision):
                return equation
    few = max(1, len(trial) // 4)
    if not agree(plain.outputs(trial.take(slice(few))), expected[:, :few], 1e-3, scale=expected):
        raise InputError(
            f"The model ({plain.name}) predicts differently for the same row from one call to the next. "
            "It must not be random, nor depend on the other rows that it is given (such as on their mean)."
        )
    return as_additive(plain, trial) or plain


@dataclass(frozen=True)
class _Refitter:
    plain: EstimatorModel
    reading: EstimatorReading

    @cached_property
    def _adapter(self) -> Adapter:
        """One for all refits, since it may have to work out the settings for training."""
        return adapter_of(self.plain.estimator)

    def __call__(self, table: Table, sample: Sample) -> Model | None:
        adapter, reading = self._adapter, self.reading
        classes = reading.classes or self.plain.classes
        target, weights = sample.target, sample.weights
        if classes and sample.outcomes is not None:
            target = positions_among(sample.outcomes, classes)
        with np.errstate(all="ignore"):
            target = SCALES[reading.response or "identity"].forward(target)
        offsets = [] if reading.offset is None else [reading.offset.evaluate(table)]
        if offsets and not (adapter.takes_offsets and (reading.drops_base or not adapter.base_margin)):
            if adapter.link == "identity" and not reading.link:
                target, offsets = target - offsets[0], []
            elif adapter.link == "log":  # a rate, weighted by its exposure
                exposure, offsets = np.exp(offsets[0]), []
                target, weights = target / exposure, exposure * (1 if weights is None else weights)
            else:
                return None
        if not np.isfinite(target).all() or (classes and len(np.unique(target)) < 2):
            return None
        builder = replace(self.plain.builder, form=adapter.form(reading.coding.expand(table.take(slice(1)))))
        try:
            with quietly():
                fitted = adapter.refit(Training(builder(table), target, weights, offsets))
                if fitted is None:
                    return None
                if classes and 0 < len(adapter_of(fitted).predictor()[1] or ()) < len(classes):
                    reading = replace(reading, classes=tuple(classes[int(at)] for at in np.unique(target)))
                return as_model(fitted, table, reading)
        except MemoryError:
            raise
        except Exception:  # it takes no weights, say, or these rows are too few for it
            return None


def needed_columns(estimator: Any, table: Table, coding: Coding) -> tuple[str, ...]:
    """The columns with missing values that the model cannot do without, found by trying it."""
    gaps = {name: gap for name in coding.features if (gap := np.isnan(table[name].values)).any()}
    if not gaps:
        return ()
    plain = EstimatorModel.of(estimator, table, coding)
    fullest = table.take(np.argsort(np.sum(list(gaps.values()), axis=0), kind="stable")[:_TRIAL_ROWS])
    filled = {name: _filled(fullest[name].values, table[name].values[~gap]) for name, gap in gaps.items()}
    complete = fullest.with_values(filled)

    def copes_without(name: str) -> bool:
        values = np.where(np.arange(len(complete)) % 2, complete[name].values, np.nan)
        try:
            with np.errstate(all="ignore"):
                plain.outputs(complete.with_values({name: values}))
        except InputError:
            return False
        return True

    if not any(gap.all() for gap in gaps.values()):
        plain.outputs(complete)  # a model that fails here is not failing for want of values
    return tuple(name for name in gaps if not copes_without(name))


def _filled(values: Floats, observed: Floats) -> Floats:
    return np.where(np.isnan(values), observed[0], values) if len(observed) else values


def _trial_rows(table: Table) -> Table:
    """Rows from all over the table, with those that hold each column's extremes and a missing value."""
    rows = [*np.linspace(0, len(table) - 1, _TRIAL_ROWS).astype(np.intp)]
    for column in table.columns.values():
        rows += [column.values.argmin(), column.values.argmax()]  # the first NaN, where there is one
        rows += [(column.values == 0).argmax()]  # a sparse matrix can take zero for missing
    return table.take(np.unique(rows))
