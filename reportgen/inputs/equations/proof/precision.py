"""A table's standard errors, intervals and p, on the link scale."""

import math
from dataclasses import replace
from itertools import groupby

import numpy as np

from reportgen.inputs.equations.coefficients import CoefficientTable, digits, rounding
from reportgen.inputs.equations.proof.evidence import Evidence
from reportgen.inputs.equations.proof.refits import Covariance, Refit
from reportgen.models.equation.glm import wald
from reportgen.models.fitting import Reported
from reportgen.table import Floats

_SLACK, _LOOSE_SLACK, _EXACT = 2e-3, 0.06, 1e-7  # of a standard error, beyond its rounding


def standard_errors(table: CoefficientTable, *, is_ratio: bool, near: Floats | None = None) -> Floats:
    """Beside a ratio, broom prints the coefficient's standard error, broom.mixed and Stata the ratio's."""
    errors, estimates = table.column("error"), table.column("estimate")
    with np.errstate(all="ignore"):
        implied = np.abs(table.coefficients(is_ratio=is_ratio) / table.column("statistic"))
        low, high = _interval(table, is_ratio=is_ratio)
        implied = np.where(np.isfinite(implied), implied, (high - low) / (2 * 1.959964))
        if np.isnan(errors).all():
            return implied
        guide = near if np.isnan(implied).all() and near is not None else implied
        choices = [errors, errors / estimates] if is_ratio else [errors]
        return min(choices, key=lambda choice: np.nansum(np.abs(np.log(choice / guide)).clip(max=10)))


def own_covariance(refit: Refit, evidence: Evidence) -> Covariance | None:
    """The refit's covariance that gives the table's standard errors back; the usual one if it has none."""
    table = evidence.table
    printed = table.column("error")
    errors = standard_errors(table, is_ratio=refit.reading.is_ratio, near=refit.covariance.errors)
    if np.isnan(errors).all():
        return refit.covariance
    # Libraries differ in whether they allow for the uncertainty of alpha and of the variances.
    is_loose = (
        refit.glm is None or refit.reading.family == "negative_binomial" or bool(np.isnan(printed).all())
    )
    with np.errstate(all="ignore"):
        rounded = np.nan_to_num(rounding(printed) / printed)
        rounded += table.rounding(is_ratio=True) if refit.reading.is_ratio else 0

        def miss(covariance: Covariance) -> float:
            ratios = np.nan_to_num(errors / covariance.errors, nan=1)
            return float(
                np.max(np.abs(ratios - 1) / np.fmax(ratios, 1) - rounded, where=errors > 0, initial=0)
            )

        if miss(usual := refit.covariance) <= (_SLACK + _LOOSE_SLACK if is_loose else _EXACT):
            ratios = np.nan_to_num(errors / usual.errors, nan=1)
            scale = np.outer(ratios, ratios) if is_loose and digits(printed)[1] > 4 else 1
            return replace(usual, matrix=usual.matrix * scale)
        for _, alike in groupby(refit.covariances(evidence), lambda each: each.clusters):
            misses = {each: miss(each) for each in alike}
            if (least := min(misses.values())) <= _SLACK:
                return _first_of([each for each in misses if misses[each] <= 2 * least + _EXACT])
    return None


def _first_of(closest: list[Covariance]) -> Covariance:
    """The variant of a robust covariance is named only if the table's digits tell it from the others."""
    first, *others = closest
    return replace(first, kind="robust") if others and first.kind.startswith("robust") else first


def degrees_of_freedom(table: CoefficientTable, otherwise: float) -> float:
    """As the table gives them, or as its p-values imply."""
    from scipy import special

    if np.isfinite(given := table.column("freedom")).any():
        return float(np.nanmin(given))
    statistics, p = np.abs(table.column("statistic")), table.column("p")
    usable = (statistics > 0.1) & (p > 1e-200)
    if not usable.any() or min(digits(statistics)[1], digits(p)[1]) < 10 or digits(p)[0] < 10:
        return otherwise
    at = np.flatnonzero(usable)[statistics[usable].argmax()]
    freedom = float(special.stdtridf(p[at] / 2, -statistics[at]))
    return round(freedom, 1) if 0.5 < freedom < 1e7 else math.inf


def reported(
    table: CoefficientTable, errors: Floats, freedom: float, *, is_ratio: bool
) -> tuple[Reported | None, ...]:
    """The table's own numbers. Those that it lacks, or gives at another level than 95%, are Wald's."""
    low, high = _interval(table, is_ratio=is_ratio)
    p, freedoms = table.column("p"), np.nan_to_num(table.column("freedom"), nan=freedom, posinf=np.inf)
    walds = list(
        map(wald, table.coefficients(is_ratio=is_ratio).tolist(), errors.tolist(), freedoms.tolist())
    )
    widths = (high - low) / [np.ptp(own.interval) if own and own.interval else np.nan for own in walds]
    is_95 = np.isfinite(widths).any() and 0.9 < np.nanmedian(widths) < 1.25
    rows = [
        own
        and Reported(
            own.std_error,
            (float(low[at]), float(high[at])) if is_95 and np.isfinite(widths[at]) else own.interval,
            float(p[at]) if 0 < p[at] <= 1 else own.p,
        )
        for at, own in enumerate(walds)
    ]
    return tuple(rows) if any(rows) else ()


def _interval(table: CoefficientTable, *, is_ratio: bool) -> tuple[Floats, Floats]:
    low, high = table.column("low"), table.column("high")
    with np.errstate(all="ignore"):
        return (np.log(low), np.log(high)) if is_ratio else (low, high)
