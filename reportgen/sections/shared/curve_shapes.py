"""The shape of each numeric feature's partial dependence, for the sections whose sentences follow it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from reportgen.context import Context, shared
from reportgen.models.links import SCALES, LinkFunction
from reportgen.stats.dependence import Sweeps
from reportgen.stats.estimate import Estimate
from reportgen.stats.shapes import Shape
from reportgen.stats.swings import NOTABLE_SWING, change, paired_levels
from reportgen.values import spans_zero

_GRID_POINTS = 50  # whatever the plots use, so that a setting of theirs changes no sentence
_FREE_POINTS = 10  # that a learner's curve is taken to have, as an equation's has one more than its terms


def shapes(context: Context, features: Sequence[str], output: int | None = None) -> dict[str, Shape]:
    """Of those of the features that are numeric and that the model reads; each is swept once.

    `output` picks one of more than two classes, in place of the one that is explained.
    """
    numeric = [f for f in features if f in context.model.features and context.table[f].levels is None]
    sweeps = _sweeps(context)
    sweeps.prepare(numeric)
    outcomes, sample = context.sample.outcomes, context.sample
    sd = sample.sd if output is None or not outcomes else sample.std(1.0 * (outcomes.values == output))
    return {feature: sweeps.shape(feature, NOTABLE_SWING * sd, output) for feature in numeric}


def is_clear(context: Context, feature: str, shape: Shape | None, output: int | None = None) -> bool:
    """Whether the feature moves the mean prediction by enough to speak of, and by more than noise."""
    if output is not None:
        return bool(shape and shape.ends)
    if not (size := context.swings[feature].estimate):
        return False
    if shape and shape.ends and (not shape.is_monotone or wider_span(context, feature, shape)):
        if context.design:
            terms = sum(feature in term.features for term in context.design.terms)
            return _any_gap_is_clear(
                context, feature, shape.ends, 1 + terms + context.refits.constants_beside(feature)
            )
        [height] = change(context.refits, feature, np.array(shape.ends), np.array([0, shape.height]))
        size = replace(height, among=_FREE_POINTS)
    elif shape and shape.form != ("rises" if size.value > 0 else "falls"):
        return False
    elif context.design and size.among > 2 and size.error():
        # An extreme level may be a small and unsure one, while two others differ clearly.
        codes = paired_levels(feature, context.table, context.sample, context.swings[feature])
        return _any_gap_is_clear(context, feature, codes, size.among)
    return abs(size.value) >= context.notable_swing > 0 and not spans_zero(size.interval())


def wider_span(context: Context, feature: str, shape: Shape | None) -> tuple[float, float] | None:
    """The values between which a curve rises or falls, if it does most of that outside its swing's span."""
    size = context.swings[feature].estimate
    if size and shape and shape.ends and shape.is_monotone and abs(size.value) < shape.height / 2:
        return min(shape.ends), max(shape.ends)
    return None


def _any_gap_is_clear(context: Context, feature: str, values: Sequence[float], among: int) -> bool:
    refits, points = context.refits, np.array(values, dtype=float)
    means = refits.around(refits.mean_predictions(feature, points), feature, points)
    linked = [_on_link(mean, SCALES[context.model.link]) for mean in means]
    gaps = (
        refits.earned(feature, replace(linked[second] - linked[first], among=among))
        for first, second in combinations(range(len(means)), 2)
        if abs(means[second].value - means[first].value) >= context.notable_swing > 0
    )
    # Without an interval, a curve is described as it stands.
    return any(not spans_zero(gap.interval()) for gap in gaps if len(means) == 2 or gap.error())


def _on_link(mean: Estimate, scale: LinkFunction) -> Estimate:
    """Linearised. On the target's scale, a rate that lies near 0 by chance would seem the surer for it."""
    with np.errstate(all="ignore"):
        centre = scale.forward(np.array(mean.value))
        return mean.map(lambda values: centre + (values - mean.value) / scale.slope(centre))


@shared
def _sweeps(context: Context) -> Sweeps:
    own = context.sweeps_at(_GRID_POINTS, is_asked_for=False)
    is_alike = context.study.dependence.grid_points == _GRID_POINTS and own.rows == context.sweeps.rows
    return context.sweeps if is_alike else own
