"""Each model's predictions on the supplied and the test rows, for the sections that score them."""

from reportgen.context import Context, shared
from reportgen.errors import InputError, first_few
from reportgen.loaded import Candidate
from reportgen.models.levels import match_level
from reportgen.sample import Sample
from reportgen.stats.estimate import Estimate
from reportgen.stats.scores import METRICS, Predictions, Split
from reportgen.table import Floats

BySplit = dict[Split, Predictions]


@shared
def own_predictions(context: Context) -> BySplit:
    return _by_split(context, context.main, context.outputs)


@shared
def compared_predictions(context: Context) -> dict[str, BySplit]:
    others = context.compared.items()
    for name, other in others:
        _refuse_other_classes(context, name, other)
    return {name: _by_split(context, other, other.model.outputs(other.table)) for name, other in others}


def leading(found: BySplit) -> Predictions:
    """Those on the test rows, if there are any."""
    return found.get("test", found["supplied"])


def score_estimate(context: Context, measure: str, found: Predictions) -> Estimate | None:
    """The score with its jackknife values. Two on the same rows subtract to a paired difference."""
    return context.over_rows(lambda rows: METRICS[measure].compute(found.take(rows)), found.sample)


def scored_outputs(context: Context, candidate: Candidate) -> list[int]:
    """Which of a model's outputs are scored: that of each class in the study's order, or else one."""
    return _class_places(context, candidate) if context.every_class else [candidate.output]


def _class_places(context: Context, candidate: Candidate) -> list[int]:
    """Of those of the study's classes that the model has."""
    if candidate is context.main:
        return list(range(len(context.sample.classes)))
    places = (match_level(label, candidate.model.classes or ()) for label in context.sample.classes)
    return [place for place in places if place is not None]


def _refuse_other_classes(context: Context, name: str, other: Candidate) -> None:
    """Its scores would be of other outcomes, and stand in the same columns as the model's."""
    classes, own = context.sample.classes, other.model.classes or ()
    common, sizes = len(set(_class_places(context, other))), {len(classes), len(own)}
    # For one class its name is enough, unless the classes look like shifted codes, as 1, 2 for 0, 1.
    is_shifted = common < min(sizes) and classes[other.output : other.output + 1] != (
        context.loaded.class_label,
    )
    if common < max(sizes) if context.every_class else is_shifted:
        has = f"has the classes {first_few(own, 8)}" if own else "gives one number"
        advice = (
            "If those are codes, name them in that order under its [[compare]], as `classes`."
            if len(sizes) == 1
            else "Fit it to the same classes, or compare the models on one: set `class` under [model]."
        )
        raise InputError(
            f"The compared model {name!r} {has}, and the study's model has {first_few(classes, 8)}. {advice}"
        )


def _by_split(context: Context, candidate: Candidate, outputs: Floats) -> BySplit:
    loaded = context.loaded

    def predictions(sample: Sample, values: Floats) -> Predictions:
        if context.every_class:
            values = values[scored_outputs(context, candidate)]
            return Predictions(sample, loaded.clipped(values), context.main.output, every_class=True)
        threshold = candidate.model.fitting.threshold
        return Predictions(sample, loaded.clipped(values), candidate.output, threshold=threshold)

    found: BySplit = {"supplied": predictions(context.sample, outputs)}
    if candidate.test is not None and loaded.test_sample is not None:
        found["test"] = predictions(loaded.test_sample, candidate.model.outputs(candidate.test))
    return found
