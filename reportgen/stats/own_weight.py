"""The evidence that a feature matters at all, where it shares its terms with other features."""

import math
from dataclasses import replace

import numpy as np

from reportgen.models.equation.least_squares import redundant_terms
from reportgen.models.equation.model import EquationModel
from reportgen.stats.estimate import Estimate
from reportgen.stats.fold_fits import FoldFit, FoldFits, NoRefitError
from reportgen.stats.jackknife import Jackknives
from reportgen.stats.term_means import TermMeans, fold_fits_of
from reportgen.table import Floats

_MOST_ROWS = 100_000


def own_weight(
    feature: str, model: EquationModel, means: TermMeans, units: Jackknives, fits: FoldFits
) -> Estimate | None:
    """The weight of the equation's change from the feature's typical value, beside its terms there.

    None where the feature has weights of its own already. `fits` are those of `means`.
    """
    sample, positions = means.sample, means.positions[feature]
    if all(len(means.design.terms[at].features) == 1 for at in positions):
        return None
    is_whole_table = len(means.sample) <= _MOST_ROWS
    means, column = means.first(_MOST_ROWS), means.table[feature]
    typical = (
        sample.quantiles(column.values, [0.5])
        if column.levels is None
        else np.array([sample.sums_by(column.codes).argmax()], dtype=float)
    )
    [setting], design = means.settings(feature, typical), means.design
    held = np.array([*setting.varying.values()]).T
    if not np.isfinite(setting.sums).all():
        return Estimate(1.0)
    has_intercept = model.fitting.has_intercept
    units = units if is_whole_table else Jackknives(means.sample)

    def fits_of(values: Floats, redundant: list[int]) -> FoldFits:
        values = np.delete(values, redundant, 1)
        return fold_fits_of(model, replace(means, design=replace(design, values=values)), units.main)

    try:
        if not is_whole_table:  # only a design with slopes in constants can have redundant terms here
            fits = fits_of(
                design.values,
                redundant_terms(design.values, has_intercept) if model.fitting.constants else [],
            )
        if fits.spans(held):
            return None
        values = np.c_[np.delete(design.values, positions, axis=1), held, means.sums - setting.sums]
        if values.shape[1] - 1 in (redundant := redundant_terms(values, has_intercept)):
            return Estimate(1.0)
        fits = fits_of(values, redundant)
        found = {
            folds: fits.without_each(folds) for folds in units.serving([feature] if column.levels else ())
        }
    except NoRefitError:
        return Estimate(1.0)
    return Estimate(
        float(fits.whole[-1]), {folds: np.array([*map(_last, each)]) for folds, each in found.items()}
    )


def _last(fit: FoldFit) -> float:
    return math.nan if fit.free is not None and abs(fit.free[-1]) > 1e-6 else float(fit.coefficients[-1])
