"""Signs, in how an estimator's predictions miss the target, of a key that the study lacks."""

from collections.abc import Collection

import numpy as np

from reportgen.errors import InputError
from reportgen.inputs.equations.keys import response_text
from reportgen.inputs.tables.readable import readable
from reportgen.models.links import SCALES
from reportgen.models.protocol import Model
from reportgen.sample import Sample, is_binary
from reportgen.table import Floats, Source, Table
from reportgen.values import Link

_USUAL_SCALES: tuple[Link, ...] = ("log", "log1p", "log10", "sqrt", "logit")
_NEAR, _FAR = 0.1, 0.2  # logs of the ratio of the predicted total to the observed one


def refuse_other_scale(model: Model, table: Table, sample: Sample, target: str) -> None:
    """Stop where its predictions are plainly those of a transform of the target, or are log-odds."""
    predictions = model.outputs(table)[0]
    if (plain := sample.r_squared(predictions)) is None:
        return
    with np.errstate(all="ignore"):
        scores = {way: sample.r_squared(SCALES[way].backward(predictions)) or 0 for way in _USUAL_SCALES}
    best = max(scores, key=lambda way: np.nan_to_num(scores[way], nan=-np.inf))
    if scores[best] > max(plain + 0.2, 0.02):
        is_log_odds = best == "logit" and is_binary(sample.target)
        key = 'link = "logit"' if is_log_odds else f'response = "{response_text(best, target)}"'
        raise InputError(
            f"The model's predictions miss {target!r} (R² {plain:.2f}), but fit it once they are turned back "
            f"from a {best} (R² {scores[best]:.2f}). Say under [model] what it was trained to predict, "
            f'such as {key}; or response = "{target}", if that is the target as it stands.'
        )


def refuse_turning_back_twice(predictions: Floats, response: Link, source: Source, target: str) -> None:
    """Stop where a model with a stated response plainly predicts the target as it stands."""
    actual = source.read({target: "number"})[target].values
    if (known := np.isfinite(actual + predictions)).any():
        sample, own = Sample(actual[known]), predictions[known]
        with np.errstate(all="ignore"):
            plain, turned = (sample.r_squared(each) or 0 for each in (own, SCALES[response].backward(own)))
        if plain > 0.02 and not turned > min(0, plain - 0.2):
            raise InputError(
                f"The model's predictions fit {target!r} as they stand (R² {plain:.2f}), and miss it "
                f"once turned back from {response_text(response, target)}. Remove the key `response`."
            )


def refuse_lost_exposure(
    predictions: Floats, base_margin: float, source: Source, target: str, features: Collection[str]
) -> None:
    """Stop where a model with a log link misses the target's total, and meets it as a rate per a column."""
    actual = source.read({target: "number"})[target].values
    known = np.isfinite(predictions + actual)
    sample, rates = Sample(actual[known]), predictions[known]

    def miss(values: Floats) -> float:
        with np.errstate(all="ignore"):
            return float(np.abs(np.log(values.sum() / sample.target.sum())))

    if not (miss(rates) > _FAR and sample.sd):
        return
    used, scores = {source.header(name) for name in (target, *features)}, {}
    for name, column in readable(source, [h for h in source.headers if h not in used], "auto")[0].items():
        for start in (1, np.exp(-base_margin)) if column.levels is None else ():
            if miss(counts := rates * start * column.values[known]) < _NEAR:
                scores[name] = sample.r_squared(counts) or 0
    # Any column of the right size would mend the total, as a constant does.
    if scores and max(scores.values()) > (sample.r_squared(rates * sample.target.sum() / rates.sum()) or 0):
        name = max(scores, key=scores.__getitem__)
        raise InputError(
            f"The model's predictions miss the total of {target!r}, but meet it as rates per {name!r}. Say "
            f'under [model] what it was trained with: offset = "{response_text("log", name)}", or '
            'offset = "0" if it had none.'
        )
