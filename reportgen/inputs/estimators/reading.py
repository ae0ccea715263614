"""An estimator with all that is known of how it was fitted: from itself, the study and the table."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from reportgen.errors import InputError
from reportgen.inputs.equations.keys import read_offset, refuse_target_in, response_link, response_text
from reportgen.inputs.estimators.features import with_features
from reportgen.inputs.estimators.loaded import LoadedEstimator
from reportgen.inputs.estimators.misreadings import refuse_lost_exposure, refuse_turning_back_twice
from reportgen.inputs.estimators.own_fit import OwnFit
from reportgen.inputs.estimators.saved import checked
from reportgen.inputs.estimators.tying import own_predictions, with_better_start, with_date_unit, with_own_fit
from reportgen.inputs.targets import class_names, observed_classes
from reportgen.models.adapters.base import Adapter, Classes, adapter_of
from reportgen.models.levels import fold, level_key
from reportgen.models.links import PROBABILITY_LINKS
from reportgen.study.data import Data
from reportgen.study.models import MainModel, ModelSource
from reportgen.table import Kind, Source


def read_estimator(estimator: Any, source: Source, settings: ModelSource, data: Data) -> LoadedEstimator:
    """For a study."""
    estimator, response = adapter_of(checked(estimator, "The model")).without_response()
    adapter = adapter_of(estimator)
    exclude = {
        fold(name) for name in (data.target, *data.identities, data.weights or "", *(data.clusters or ()))
    }
    offset = read_offset(settings.offset, {}, source) if settings.offset else None
    refuse_target_in(offset, data.target)
    exclude |= set(map(fold, offset.features if offset else ()))
    loaded = with_features(estimator, source, settings, [h for h in source.headers if fold(h) in exclude])

    _refuse_lost(adapter, settings, data)
    link = _stated_link(adapter, settings)
    classes = _classes(adapter, settings, source, data.target, link in PROBABILITY_LINKS)
    if settings.response:
        stated = response_link(settings.response, data.target)
        if classes or response not in (None, stated):
            own = "classes" if classes else response_text(response or "identity", data.target)
            raise InputError(
                f"response is {settings.response!r}, but the model predicts {own}. Remove the key."
            )
        response = stated
    if offset and (len(classes or ()) > 2 or (classes and (link or adapter.link) == "identity")):
        raise InputError("An offset needs a model that adds on one scale, as a booster of two classes does.")
    if settings.family and adapter.fitting.family not in (None, settings.family):
        raise InputError(f"`family` contradicts the model's own, {adapter.fitting.family!r}. Remove the key.")
    reading = replace(
        loaded.reading, link=link, response=response, offset=offset, classes=classes, one_outcome=True
    )
    is_doubted = not (classes or response or settings.link) and adapter.link == "identity"
    loaded = replace(
        loaded,
        reading=reading,
        fitting=replace(loaded.fitting, family=settings.family),
        doubted_target=data.target if is_doubted else None,
    )
    loaded = with_date_unit(loaded, source, data.target)
    if rows := adapter.training():
        loaded = with_own_fit(loaded, rows, source, settings, data)
    elif offset and adapter.base_margin:
        loaded = with_better_start(loaded, adapter, source, data.target)
    elif adapter.link == "log" and not (settings.offset or response):
        refuse_lost_exposure(
            own_predictions(loaded, source), adapter.base_margin, source, data.target, loaded.kinds
        )
    if (response := loaded.reading.response) and response != "identity":
        if settings.response and not rows:
            refuse_turning_back_twice(own_predictions(loaded, source), response, source, data.target)
        else:  # the chapter quotes the study's own key itself
            note = (
                f"The model was fitted to {response_text(response, data.target)}, and its predictions are "
                "turned back with no correction for bias."
            )
            loaded = replace(loaded, fitting=loaded.fitting.with_notes(note))
    return _finished(loaded)


def read_for_curves(estimator: Any, source: Source, named: Collection[str]) -> LoadedEstimator:
    """Without a study. Dummies are a factor only where it is `named`, or the table lacks them."""
    estimator, response = adapter_of(checked(estimator, "The model")).without_response()
    adapter = adapter_of(estimator)
    loaded = with_features(estimator, source, MainModel(object="model"), (), {*map(fold, named)})
    loaded = replace(loaded, reading=replace(loaded.reading, response=response))
    if "offset" in adapter.lost:
        raise InputError("The model was saved without its data, and so has lost its offset. Save it whole.")
    if (rows := adapter.training()) and rows.offsets:
        fit = OwnFit(rows, own_predictions(loaded, source), source, loaded.read)
        loaded = replace(
            loaded,
            reading=replace(loaded.reading, offset=fit.offset()),
            recipes={**loaded.recipes, **fit.recipes},
        )
    return _finished(loaded)


def _finished(loaded: LoadedEstimator) -> LoadedEstimator:
    reading = loaded.reading
    kinds: dict[str, Kind] = dict.fromkeys(reading.offset.features if reading.offset else (), "number")
    response = None if reading.response == "identity" else reading.response
    return replace(
        loaded,
        kinds={**loaded.kinds, **{n: kind for n, kind in kinds.items() if n not in loaded.kinds}},
        reading=replace(reading, response=response),
    )


def _refuse_lost(adapter: Adapter, settings: ModelSource, data: Data) -> None:
    homes = {"offset": settings, "response": settings, **dict.fromkeys(("weights", "clusters"), data)}
    for key in adapter.lost:
        if getattr(homes[key], key) is None and (homes[key] is settings or isinstance(settings, MainModel)):
            raise InputError(
                f"The model ({adapter.name}) was saved without its data, and so has lost its {key}. Give the "
                f"key `{key}` under [{'data' if homes[key] is data else 'model'}], or save it whole."
            )


def _stated_link(adapter: Adapter, settings: ModelSource) -> Any:
    """The link that the estimator does not apply itself."""
    if settings.link not in (None, adapter.link) and (adapter.link != "identity" or adapter.predictor()[1]):
        raise InputError(
            f"link is {settings.link!r}, but the model ({adapter.name}) applies its own. Remove the key."
        )
    if adapter.raw_classes and (settings.link not in PROBABILITY_LINKS or len(adapter.raw_classes) > 2):
        advice = 'Say under [model] what scale they are on, such as link = "logit"'
        raise InputError(
            f"The classifier ({adapter.name}) has an objective of its own, so it gives scores and no "
            f"probabilities. {advice if len(adapter.raw_classes) == 2 else 'Wrap it in one that has them'}."
        )
    return None if settings.link == adapter.link else settings.link


def _classes(adapter: Adapter, settings: ModelSource, source: Source, target: str, has_link: bool) -> Classes:
    """Its classes, as the table spells them."""
    own = adapter.predictor()[1] or adapter.raw_classes
    if own is None and (has_link or (settings.classes and adapter.link in PROBABILITY_LINKS)):
        own = (0, 1) if settings.classes or observed_classes(source, target) else None
    if settings.classes is None:
        return own and class_names(source, target, own)
    if len(settings.classes) != len(own or ()):
        raise InputError(
            f"`classes` lists {len(settings.classes)}, and the model has {len(own or ()) or 'none'}."
        )
    # Some libraries keep codes as text.
    pairs = zip(own or (), settings.classes, strict=True)
    if any(isinstance(level_key(each), str) and str(each) != str(name) for each, name in pairs):
        raise InputError(
            f"The model names its own classes ({', '.join(map(str, own or ()))}). Remove `classes`."
        )
    return settings.classes
