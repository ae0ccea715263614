"""What an estimator's predictions for the table show of its response, offset, weights and groups."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from reportgen.errors import InputError
from reportgen.inputs.equations.keys import response_text
from reportgen.inputs.estimators.columns import unseen_levels
from reportgen.inputs.estimators.loaded import LoadedEstimator
from reportgen.inputs.estimators.own_fit import OwnFit
from reportgen.inputs.rows import complete_rows
from reportgen.inputs.targets import read_outcomes
from reportgen.models.adapt import needed_columns
from reportgen.models.adapters.base import Adapter, Training
from reportgen.models.equation.expression import Expression, Number
from reportgen.models.estimator import EstimatorModel
from reportgen.models.links import SCALES
from reportgen.study.data import Data
from reportgen.study.models import MainModel, ModelSource
from reportgen.table import Floats, Source

_TRIED_ROWS = 2_000
_DATE_UNITS = {"us": "microseconds", "ns": "nanoseconds", "ms": "milliseconds", "s": "seconds"}


def with_own_fit(
    loaded: LoadedEstimator, rows: Training, source: Source, settings: ModelSource, data: Data
) -> LoadedEstimator:
    fit = OwnFit(rows, own_predictions(loaded, source), source, loaded.read)
    reading = loaded.reading
    is_main = isinstance(settings, MainModel)
    target, proportion, found = _target(loaded, source, data.target), None, None
    if rows.trials is not None:
        proportion, target = fit.counts(data.target, target)
        if proportion and not is_main:
            raise InputError(
                f"It predicts a proportion of trials, and the target {data.target!r} is a count."
            )
    if not reading.classes and not proportion:
        found = fit.response(data.target, target, reading.response)
        if found and reading.response not in (None, found):
            own = data.target if found == "identity" else response_text(found, data.target)
            raise InputError(
                f"response is {settings.response!r}, but the model was fitted to {own}. Remove the key."
            )
    response = found or reading.response
    with np.errstate(all="ignore"):
        fit.pair_by(SCALES[response or "identity"].forward(target))
    offset, ones = reading.offset if settings.offset else fit.offset(), np.ones(len(rows.target))
    if settings.offset and not fit.agrees(sum(rows.offsets, 0 * ones), _offsets(offset, source)):
        raise InputError(f"offset is {settings.offset!r}, which is not the fit's own. Remove the key.")
    own_weights = math.prod((each for each in (rows.weights, rows.trials) if each is not None), start=ones)
    is_as_fitted = fit.holds_the_fit
    if data.weights and is_as_fitted:
        stated = source.read({data.weights: "number"})[data.weights].values
        unit = np.nansum(stated[fit.pairing.usable]) / own_weights.sum()
        if not (is_as_fitted := fit.agrees(own_weights, stated / unit)):
            fit.notes.append(f"The model was not fitted with the weights in {data.weights}.")
    weights = fit.weights() if is_main and not data.weights else None
    clusters = fit.groups(required=data.clusters is None) if is_main else ()
    return replace(
        loaded,
        reading=replace(reading, response=response, offset=offset),
        fitting=replace(
            loaded.fitting, weights=weights, clusters=clusters, notes=(*loaded.fitting.notes, *fit.notes)
        ),
        recipes={**loaded.recipes, **fit.recipes},
        target=proportion,
        fitted_rows=int(np.sum(own_weights > 0)) if is_as_fitted else None,
        doubted_target=None if found else loaded.doubted_target,
    )


def with_better_start(
    loaded: LoadedEstimator, adapter: Adapter, source: Source, target: str
) -> LoadedEstimator:
    """XGBoost drops its starting value when it is trained with an offset, but not when on rates."""
    reading = loaded.reading
    with np.errstate(all="ignore"):
        sums = SCALES[adapter.link].forward(own_predictions(loaded, source)) + _offsets(
            reading.offset, source
        )
        actual = SCALES[reading.response or "identity"].forward(_target(loaded, source, target))
        misses = [
            SCALES[reading.link or adapter.link].backward(sums - base) - actual
            for base in (0, adapter.base_margin)
        ]
    kept, dropped = (np.mean(each[np.isfinite(each)] ** 2) for each in misses)
    note = (
        "The offset is taken to stand in place of the booster's starting value, as a base_margin does"
        if dropped < kept
        else "The offset is taken to be added to the booster's whole prediction, as for one trained on rates"
    )
    fitting = loaded.fitting.with_notes(f"{note}, since that fits these rows better.")
    return replace(loaded, reading=replace(reading, drops_base=bool(dropped < kept)), fitting=fitting)


def with_date_unit(loaded: LoadedEstimator, source: Source, target: str) -> LoadedEstimator:
    """A model may turn dates into counts of their unit, which a file does not record and pandas 3 changed."""
    table, found = loaded.read(source), {}
    if not any(column.is_date and column.dtype is None for column in table.columns.values()):
        return loaded
    tried = slice(None, None, 1 + len(table) // _TRIED_ROWS)
    for unit in _DATE_UNITS:
        with suppress(InputError):  # such as an overflow; any other fault recurs when the model is bound
            found[unit] = own_predictions(replace(loaded, date_unit=unit), source, tried)
    usual = next(iter(found.values()), np.nan)
    if all(np.allclose(each, usual, rtol=1e-9, atol=0, equal_nan=True) for each in found.values()):
        return loaded
    reading, actual = loaded.reading, _target(loaded, source, target)[tried]
    with np.errstate(all="ignore"):
        if reading.classes:
            actual = np.where(np.isnan(actual), np.nan, actual == len(reading.classes) - 1)
        else:
            actual = SCALES[reading.response or "identity"].forward(actual)
        misses = {
            unit: SCALES[reading.link or "identity"].backward(each) - actual for unit, each in found.items()
        }
        unit = min(misses, key=lambda unit: np.mean(misses[unit][np.isfinite(misses[unit])] ** 2))
    note = (
        f"The model’s predictions depend on the unit of its dates. They are given in {_DATE_UNITS[unit]}, "
        "since that fits these rows best."
    )
    return replace(loaded, date_unit=unit, fitting=loaded.fitting.with_notes(note))


def own_predictions(loaded: LoadedEstimator, source: Source, tried: slice = slice(None)) -> Floats:
    """Its own last output for each row of the table, without any offset; NaN where a value is missing."""
    table, coding = loaded.read(source).take(tried), loaded.reading.coding
    unseen_levels(table, coding.factors, tolerant=True)
    rows, _ = complete_rows(table.needs(needed_columns(loaded.original, table, coding)), source.name)
    predictions = np.full(len(table), np.nan)
    predictions[rows] = EstimatorModel.of(loaded.original, table, coding).outputs(table.take(rows))[-1]
    return predictions


def _target(loaded: LoadedEstimator, source: Source, name: str) -> Floats:
    """For a classifier, positions in its classes."""
    if classes := loaded.reading.classes:
        return read_outcomes(source, name, classes).values
    return source.read({name: "number"})[name].values


def _offsets(offset: Expression | None, source: Source) -> Floats:
    offset = offset or Number(0)
    return offset.evaluate(source.read(dict.fromkeys(offset.features, "number")))
