"""How a statsmodels model was fitted: its link, family, inference, and what it kept of its rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.models.adapters.base import Training
from reportgen.models.fitting import Fitting, Reported, VarianceComponent, variance_components
from reportgen.models.links import SCALES, link_undone_by
from reportgen.quiet import quietly
from reportgen.table import Floats
from reportgen.values import Family, Link

_FAMILIES: dict[str, Family] = {  # by the class of a GLM's family, or of the model
    **dict.fromkeys(("Gaussian", "OLS", "WLS", "GLS", "GLSAR", "MixedLM"), "gaussian"),
    **dict.fromkeys(("Binomial", "Logit", "Probit"), "binomial"),
    **dict.fromkeys(("NegativeBinomial", "NegativeBinomialP"), "negative_binomial"),
    "Poisson": "poisson",
    "Gamma": "gamma",
    "InverseGaussian": "inverse_gaussian",
}
_UNNAMED_GROUP = ""  # in a variance component, until the groups are tied to a column


def link_of(model: Any) -> Link:
    if hasattr(model, "family"):
        with np.errstate(all="ignore"):
            return link_undone_by(model.family.link.inverse) or "identity"
    kinds = {kind.__name__ for kind in type(model).__mro__}
    links: dict[str, Link] = {"Logit": "logit", "Probit": "probit", "CountModel": "log"}
    return next((link for kind, link in links.items() if kind in kinds), "identity")


def fitting_of(results: Any) -> Fitting:
    model, alpha = results.model, None
    family = _FAMILIES.get(type(getattr(model, "family", model)).__name__)
    if family == "negative_binomial":
        method = getattr(model, "loglike_method", f"nb{getattr(model, 'parameterization', 1) + 1}")
        own = {"nb2": float(np.asarray(results.params)[-1]), "geometric": 1.0}.get(method)
        alpha = model.family.alpha if hasattr(model, "family") else own
    fitting = Fitting(family, alpha=alpha)
    return _with_variances(fitting, results) if hasattr(results, "cov_re") else fitting


def with_inference(fitting: Fitting, results: Any, places: Sequence[int | None]) -> Fitting:
    """With the fit's own numbers for the parameters at `places`, of which the first is the intercept's."""
    fitting = replace(fitting, has_intercept=places[0] is not None)
    try:
        with quietly():
            covariance = np.asarray(results.cov_params())
            errors, p_values, limits = map(np.asarray, (results.bse, results.pvalues, results.conf_int()))
    except (AttributeError, TypeError, ValueError, NotImplementedError):  # it is penalised, or lost its data
        return fitting
    reported = tuple(
        Reported(float(errors[at]), (float(limits[at, 0]), float(limits[at, 1])), float(p_values[at]))
        if at is not None and np.isfinite([errors[at], p_values[at]]).all()
        else None
        for at in places
    )
    picks = [-1 if at is None else at for at in places]
    covariance = np.pad(covariance, (0, 1))[np.ix_(picks, picks)]
    freedom = getattr(results, "df_resid_inference", None) or results.df_resid
    return replace(
        fitting,
        reported=reported,
        covariance=covariance if np.isfinite(covariance).all() else None,
        degrees_of_freedom=float(freedom) if results.use_t else math.inf,
    )


def lost_parts(model: Any) -> tuple[str, ...]:
    """The study's keys that must stand in for what `remove_data` is known to have wiped."""
    left = str(getattr(model, "formula", "")).partition("~")[0].strip()
    had = {
        "offset": any(getattr(model, f"_has_{key}", hasattr(model, key)) for key in ("offset", "exposure")),
        "weights": type(model).__name__ == "WLS" or ("+" in left and "(" not in left),
        "clusters": hasattr(model, "cov_struct") or hasattr(model, "exog_re"),
        "response": "(" in left and not left.startswith("Q("),
    }
    return tuple(key for key, is_lost in had.items() if is_lost)


def _with_variances(fitting: Fitting, results: Any) -> Fitting:
    model, components, total = results.model, list[VarianceComponent](), 0.0
    if len(covariance := np.asarray(results.cov_re)):
        columns = np.asarray(model.exog_re)
        names = zip(model.data.exog_re_names, (columns == 1).all(axis=0), strict=False)
        terms = [None if is_intercept else str(name) for name, is_intercept in names]
        components += variance_components(_UNNAMED_GROUP, terms, covariance)
        total += np.sum(columns @ covariance * columns)
    for name, blocks, variance in zip(model.exog_vc.names, model.exog_vc.mats, results.vcomp, strict=True):
        values = np.concatenate(
            [block.data if hasattr(block, "nnz") else np.ravel(block) for block in blocks]
        )
        group, term = (str(name), None) if np.isin(values, (0, 1)).all() else (_UNNAMED_GROUP, str(name))
        components.append(VarianceComponent(group, term, float(variance)))
        total += variance * values @ values
    components.append(VarianceComponent(None, None, float(results.scale)))
    return replace(fitting, variances=tuple(components), random_variance=float(total / results.nobs))


def rows_of(results: Any) -> Training:
    model = results.model
    count = len(model.exog)
    weights = np.ones(count)
    # A GLM overwrites `weights` as it iterates. A GEE keeps the caller's there, and beside `freq_weights`.
    is_plain_glm = hasattr(model, "var_weights") and not hasattr(model, "cov_struct")
    for key in ("freq_weights", "var_weights") if is_plain_glm else ("weights",):
        if type(model).__name__ != "RLM" and np.shape(own := getattr(model, key, ())) == (count,):
            weights = weights * np.asarray(own, dtype=float)
    if np.shape(getattr(model, "sigma", ())) == (count,):
        weights = weights / model.sigma
    trials = np.broadcast_to(getattr(model, "n_trials", 1), count).astype(float)
    offsets = [getattr(model, key, None) for key in ("exposure", "offset")]  # it keeps the exposure's log
    groups = (
        (getattr(results, "cov_kwds", None) or {}).get("groups")
        if getattr(results, "cov_type", "") == "cluster"
        else None
    )
    groups = getattr(model, "groups", None) if groups is None else groups
    target = np.asarray(model.endog, dtype=float)
    return Training(
        features=None,
        target=target,
        weights=weights if np.ptp(weights) else None,
        offsets=[
            np.broadcast_to(each, count).astype(float)
            for each in offsets
            if each is not None and np.any(each)
        ],
        trials=trials if np.any(trials != 1) else None,
        groups=[] if groups is None else list(np.asarray(groups).reshape(count, -1).T),
        response=str(model.endog_names),
        frame=_frame(model.data, count),
    )


def _frame(data: Any, count: int) -> dict[str, np.ndarray]:
    """A formula's frame, without the rows that the fit dropped."""
    frame: Any = getattr(data, "frame", None)
    if not hasattr(frame, "iloc"):
        return {}
    if len(frame) != count:
        if frame.index.is_unique and data.row_labels is not None and data.row_labels.isin(frame.index).all():
            frame = frame.loc[data.row_labels]
        else:
            frame = frame.iloc[np.delete(np.arange(len(frame)), getattr(data, "missing_row_idx", []))]
    return {str(name): series.to_numpy() for name, series in frame.items()} if len(frame) == count else {}


def require_plain_offset(results: Any, link: Link, predictions: Floats, offset: Any) -> None:
    """Refuse a fit whose own fitted values are not its `predictions` moved by the offset on this scale."""
    with quietly(), np.errstate(all="ignore"):
        own = np.asarray(results.predict(), dtype=float).reshape(len(predictions), -1)[:, -1]
        ours = SCALES[link].backward(SCALES[link].forward(predictions) + offset)
    if not np.allclose(ours, own, 1e-7, 1e-12):
        raise InputError(
            f"The model ({type(results.model).__name__}) has an offset, which enters its predictions in a "
            "way that cannot be followed. Give a function of the table's columns that predicts with it."
        )
