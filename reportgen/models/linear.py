"""A linear regressor as the equation that it is."""

from typing import Any

import numpy as np

from reportgen.models import libraries
from reportgen.models.equation import Equation
from reportgen.table import Table


def as_equation(estimator: Any, table: Table) -> Equation | None:
    """The equation that its coefficients spell. The caller checks that it predicts the same."""
    if libraries.formula_of(estimator):
        return _from_formula(estimator, table)
    if any(column.levels is not None for column in table.columns.values()):
        return None
    if libraries.library_of(estimator) == "statsmodels":
        weights, place = np.ravel(estimator.params).tolist(), libraries.constant_column(estimator)
        intercept = [0.0 if place is None else weights.pop(place)]
    elif libraries.library_of(estimator) == "sklearn" and hasattr(estimator, "coef_"):
        weights, intercept = (
            np.ravel(estimator.coef_).tolist(),
            np.ravel(getattr(estimator, "intercept_", 0)).tolist(),
        )
    else:
        return None
    if len(weights) != len(table.columns) or len(intercept) != 1:
        return None
    return Equation.linear(intercept[0], dict(zip(table.columns, weights, strict=True)))


def _from_formula(results: Any, table: Table) -> Equation | None:
    weights = dict(results.params)
    intercept = weights.pop("Intercept", 0.0)
    if weights.keys() <= {name for name, column in table.columns.items() if column.levels is None}:
        return Equation.linear(intercept, weights)
    return None
