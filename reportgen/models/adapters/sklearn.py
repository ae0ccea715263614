"""scikit-learn's estimators and Pipelines, whose steps may come from any library."""

import copy
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from reportgen.models.adapters.base import (
    Adapter,
    Classes,
    Predict,
    TermReader,
    Training,
    adapter_of,
    refit_clone,
    weighted_columns,
)
from reportgen.models.coding import Levels
from reportgen.models.equation.model import EquationModel
from reportgen.models.fitting import Fitting
from reportgen.models.libraries import kind_of, library_of, steps_of
from reportgen.models.links import link_undone_by
from reportgen.table import Floats, Table
from reportgen.values import Family, Link

_FAMILIES: dict[str, Family] = {
    **dict.fromkeys(("LinearRegression", "Ridge", "Lasso", "ElasticNet"), "gaussian"),
    "LogisticRegression": "binomial",
    "PoissonRegressor": "poisson",
    "GammaRegressor": "gamma",
}
_TWEEDIE_FAMILIES: dict[float, Family] = {0: "gaussian", 1: "poisson", 2: "gamma", 3: "inverse_gaussian"}
_TAKE_NUMBERS = (
    *("linear_model", "svm", "tree", "neural_network", "neighbors", "preprocessing._data"),
    *("ensemble._forest", "ensemble._gb", "gaussian_process", "discriminant_analysis"),
)
_RANGES = ("data_min_", "data_max_", "mean_", "center_", "quantiles_", "support_vectors_", "_fit_X")


class LibraryAdapter(Adapter):
    follows_sklearn = True

    def __init__(self, estimator: Any) -> None:
        self.estimator, self.steps = estimator, steps_of(estimator) or [estimator]
        self.first, self.last = (
            Adapter(step) if library_of(step) == "sklearn" else adapter_of(step)
            for step in (self.steps[0], self.steps[-1])
        )
        first, last, self.name = self.steps[0], self.steps[-1], self.last.name
        self.takes_numbers = type(first).__module__.removeprefix("sklearn.").startswith(_TAKE_NUMBERS)
        self.link, self.fitting = self.last.link, self.last.fitting
        if kind := kind_of(last).removesuffix("CV"):
            is_binary = getattr(getattr(last, "classes_", None), "shape", ()) == (2,)
            loss = getattr(last, "_base_loss", None) or getattr(last, "_loss", None)
            is_logit = is_binary and (kind == "LogisticRegression" or getattr(last, "loss", "") == "log_loss")
            is_log = type(getattr(loss, "link", None)).__name__ == "LogLink"
            self.link = "logit" if is_logit else "log" if is_log else "identity"
            family = _TWEEDIE_FAMILIES.get(last.power) if kind == "TweedieRegressor" else _FAMILIES.get(kind)
            if family != "binomial" or is_binary:
                self.fitting = Fitting(family, has_intercept=getattr(last, "fit_intercept", True))
            self.is_plain_fit = bool(family) and kind == kind_of(last) and not _is_penalised(last)
            if kind.endswith(("FixedThresholdClassifier", "TunedThresholdClassifier")):
                self.fitting = Fitting(threshold=_threshold(last))

    def names(self, headers: Sequence[str]) -> tuple[str, ...] | None:
        return self.first.names(headers)

    def count(self) -> int | None:
        return self.first.count()

    def landmarks(self) -> Sequence[Floats]:
        step = self.steps[0]
        if hasattr(step, "_bin_mapper") and step._preprocessor is None:
            return step._bin_mapper.bin_thresholds_
        if kind_of(step).startswith(("DecisionTree", "ExtraTree", "RandomForest", "GradientBoosting")):
            trees = [
                np.ravel(e)[0].tree_ if np.ndim(e) else e.tree_
                for e in getattr(step, "estimators_", [step])[:50]
            ]
            columns, thresholds = (
                np.concatenate([getattr(t, key) for t in trees]) for key in ("feature", "threshold")
            )
            return [thresholds[columns == at] for at in range(step.n_features_in_)]
        kept = [held for key in _RANGES if isinstance(held := vars(step).get(key), np.ndarray)]
        return list(np.vstack(kept).T) if kept and kept[0].shape[-1] == self.count() else ()

    def levels(self, names: Sequence[str]) -> dict[str, Levels]:
        step = next((step for step in self.steps if kind_of(step) != "SimpleImputer"), None)
        if not kind_of(step) or step is None:
            return adapter_of(step).levels(names)
        if kind_of(step).startswith("HistGradientBoosting"):
            return adapter_of(step._preprocessor).levels(names)
        if kind_of(step) == "TransformedTargetRegressor":
            return adapter_of(step.regressor_).levels(names)
        if kind_of(step) == "ColumnTransformer":
            parts = ((part, step._transformer_to_input_indices[key]) for key, part, _ in step.transformers_)
            found = (adapter_of(part).levels([names[at] for at in ats]) for part, ats in parts if len(ats))
            return {name: levels for each in found for name, levels in each.items()}
        if kind_of(step).endswith("Encoder") and len(getattr(step, "categories_", ())) == len(names):
            known = zip(names, step.categories_, strict=True)
            return {name: _labels(levels) for name, levels in known if levels.dtype.kind not in "mM"}
        return {}

    def form(self, table: Table) -> str:
        is_nameless = kind_of(self.steps[0]) and self.count() and not self.names(())
        return "numpy" if is_nameless else self.first.form(table)

    def predictor(self) -> tuple[Predict, Classes]:
        call, classes = super().predictor()
        return _CopyPerThread(call) if kind_of(getattr(self.steps[-1], "_tree", None)) else call, classes

    def for_table(self, table: Table) -> Adapter:
        """A copy that takes arrays, if it would only make one of a frame. Checking a frame holds the GIL."""
        if (
            not type(self.estimator).__module__.startswith(("sklearn.neural_network", "sklearn.svm"))
            or self.names(()) != tuple(table.columns)
            or any(each.levels is not None or str(each.dtype) != "float64" for each in table.columns.values())
        ):
            return self
        del (nameless := copy.copy(self.estimator)).feature_names_in_
        return LibraryAdapter(nameless)

    def seems_weighted(self) -> bool:
        return self.last.seems_weighted()

    def without_response(self) -> tuple[Any, Link | None]:
        *steps, last = self.steps
        if kind_of(getattr(last, "transformer_", None)) != "FunctionTransformer":
            return self.estimator, None
        if not (
            link := link_undone_by(lambda sums: last.transformer_.inverse_transform(sums[:, np.newaxis]))
        ):
            return self.estimator, None
        from sklearn.pipeline import make_pipeline

        return make_pipeline(*steps, last.regressor_) if steps else last.regressor_, link

    def equation(self, table: Table, read_term: TermReader) -> EquationModel | None:
        intercept = np.ravel(getattr(self.estimator, "intercept_", 0))
        is_probability = self.link == "logit" or not hasattr(self.estimator, "classes_")
        if not (hasattr(self.estimator, "coef_") and len(intercept) == 1 and is_probability):
            return None
        weights = np.ravel(self.estimator.coef_).tolist()
        return weighted_columns(intercept[0], weights, table, self.link, self.fitting)

    def refit(self, rows: Training) -> Any:
        """A search is not run again: its best settings are kept."""
        from sklearn.pipeline import make_pipeline

        return refit_clone(make_pipeline(*self.steps) if len(self.steps) > 1 else self.estimator, rows)


def _threshold(classifier: Any) -> float | None:
    """The probability of the second class from which it is predicted; None if it cuts another score."""
    cut = (
        getattr(classifier, "best_threshold_", None)
        if kind_of(classifier).endswith("CV")
        else classifier.threshold
    )
    if (
        cut in (None, "auto")
        or not hasattr(classifier, "classes_")
        or classifier.response_method == "decision_function"
    ):
        return None
    scorer = getattr(classifier, "_curve_scorer", None)
    positive = scorer._get_pos_label() if scorer else getattr(classifier, "pos_label", None)
    return 1 - float(cut) if positive is not None and positive == classifier.classes_[0] else float(cut)


def _is_penalised(linear: Any) -> bool:
    if not isinstance(getattr(linear, "C", "deprecated"), str):  # from 1.10, alpha counts unless C is set
        return bool(np.isfinite(linear.C)) and getattr(linear, "penalty", "l2") is not None
    return bool(np.any(getattr(linear, "alpha", 0)))


def _labels(levels: np.ndarray) -> Levels:
    """Without NaN. None stays: to an encoder it is a level of its own."""
    return tuple(v for v in levels.tolist() if type(v).__name__ != "NAType" and v == v)


class _CopyPerThread:
    """A neighbour tree keeps counters as it searches, so threads that share one slow each other down."""

    def __init__(self, call: Predict) -> None:
        self._call, self._own = call, threading.local()
        self._own.call = call

    def __call__(self, features: Any) -> Any:
        if not hasattr(self._own, "call"):
            self._own.call = copy.deepcopy(self._call)
        return self._own.call(features)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._call,)
