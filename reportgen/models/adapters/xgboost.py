"""XGBoost."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.models.adapters.base import (
    Classes,
    Predict,
    TermReader,
    Training,
    refit_clone,
    weighted_columns,
)
from reportgen.models.adapters.booster import BoosterAdapter
from reportgen.models.adapters.xgboost_settings import settings_of
from reportgen.models.coding import Levels, ask_for_levels
from reportgen.models.equation.model import EquationModel
from reportgen.models.fitting import Fitting
from reportgen.models.levels import level_key
from reportgen.models.libraries import library_of
from reportgen.models.links import SCALES
from reportgen.table import Column, Floats, Table
from reportgen.values import Link

FROM_FILE = "reportgen_from_file"  # an attribute of a Booster whose settings for training are lost
_LINKS: dict[str, Link] = {
    **dict.fromkeys(("binary:logistic", "binary:logitraw", "reg:logistic"), "logit"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), "log"),
}


class LibraryAdapter(BoosterAdapter):
    title, precision = "XGBoost", 1e-5

    def read_objective(self) -> None:
        self.config = json.loads(self.booster.save_config())["learner"]
        self.objective, settings = self.config["objective"]["name"], self.config["learner_model_param"]
        self.link = _LINKS.get(self.objective, "identity")
        self.is_linear = self.config["gradient_booster"]["name"] == "gblinear"
        self.rounds = int(self.booster.attr("best_iteration") or self.booster.num_boosted_rounds() - 1) + 1
        base = np.ravel(np.float32(json.loads(settings["base_score"]))).astype(float)
        self.fitting = Fitting(has_inferred_settings=bool(self.booster.attr(FROM_FILE)))
        # It stores these on the scale of its own prediction.
        self.base_margins = base if self.objective == "binary:logitraw" else SCALES[self.link].forward(base)
        self.base_margin = float(self.base_margins[0])

    @cached_property
    def _stored(self) -> dict[str, Any]:
        stored = json.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]
        return stored.get("gbtree", stored).get("model", {})

    @cached_property
    def _inferred_settings(self) -> dict[str, float] | None:
        settings = settings_of(self._stored.get("trees", []))
        # The Poisson objective keeps its cap on a step, which held for the trees as well.
        cap = self.config["objective"].get("poisson_regression_param", {}).get("max_delta_step", 0)
        return settings and settings | {"max_delta_step": float(cap)}

    def names(self, headers: Sequence[str]) -> tuple[str, ...] | None:
        return tuple(self.booster.feature_names or ()) or None

    def count(self) -> int:
        return int(self.booster.num_features())

    def landmarks(self) -> Sequence[Floats]:
        found: list[list[float]] = [[] for _ in range(self.count())]
        for tree in self._stored.get("trees", [])[:50]:
            nodes = (
                tree[key] for key in ("left_children", "split_type", "split_indices", "split_conditions")
            )
            for left, is_categorical, column, threshold in zip(*nodes, strict=True):
                if left >= 0 and not is_categorical:
                    found[column].append(threshold)
        return [np.array(thresholds) for thresholds in found]

    def codes(self, table: Table, stated: Mapping[str, Levels]) -> dict[str, Levels]:
        codes = {}
        for at, (name, kind) in enumerate(zip(table.columns, self.booster.feature_types or (), strict=False)):
            if kind == "c":
                stored = self._stored.get("cats", {}).get("enc")
                known = _decode(stored[at], table[name]) if stored else ()
                codes[name] = known or (
                    () if name in stated else self._callers_levels(name, table[name], stored and stored[at])
                )
        return codes

    def _callers_levels(self, name: str, column: Column, stored: Any) -> Levels:
        """Where it kept no whole list: the categories that XGBoost would take, or codes with no gap."""
        held = set(map(level_key, column.levels or np.unique(column.values[~np.isnan(column.values)])))
        if (
            library_of(column.dtype) == "pandas"
            and hasattr(column.dtype, "categories")
            and not self.booster.attr(FROM_FILE)
        ):
            levels = tuple(column.dtype.categories.tolist())
            if not stored or "".join(map(str, levels)).startswith(_text(stored)):
                return levels
        if held == set(range(len(held))):
            return ()
        raise InputError(
            f"The model takes {name!r} as a category, and lacks its labels. {ask_for_levels(name)}"
        )

    def seems_weighted(self) -> bool:
        if self.objective not in ("reg:squarederror", "binary:logistic") or not self._stored.get("trees"):
            return False
        # Under these losses every row starts with the same curvature.
        counts = np.array(self._stored["trees"][0]["sum_hessian"]) / SCALES[self.link].slope(
            self.base_margins
        )
        return not np.allclose(counts, counts.round(), 1e-5, 0.01)

    def predictor(self) -> tuple[Predict, Classes]:
        if self.objective == "binary:hinge":
            raise InputError(f"The classifier ({self.name}) gives no probabilities under the hinge loss.")
        count = 2 if self.objective.startswith("binary:") else self.config["learner_model_param"]["num_class"]
        return self._predict, tuple(range(int(count))) or None

    def _predict(self, features: Any) -> Any:
        """Up to the best round, as its wrapper predicts, and probabilities in place of labels or log-odds."""
        is_raw = self.objective in ("multi:softmax", "binary:logitraw")
        missing = np.nan if getattr(self.estimator, "missing", None) is None else self.estimator.missing
        if self.is_linear:
            import xgboost

            matrix = xgboost.DMatrix(features, missing=missing)
            values = self.booster.predict(matrix, output_margin=is_raw, validate_features=False)
        else:
            kind = "margin" if is_raw else "value"
            values = self.booster.inplace_predict(
                features, iteration_range=(0, self.rounds), predict_type=kind, missing=missing
            )
        if not is_raw:
            return values
        from scipy.special import expit, softmax

        return softmax(values, axis=1) if values.ndim > 1 else expit(values.astype(float))

    def equation(self, table: Table, read_term: TermReader) -> EquationModel | None:
        if not self.is_linear:
            return None
        *weights, bias = self._stored["weights"]
        return weighted_columns(bias + self.base_margin, weights, table, self.link, self.fitting)

    def refit(self, rows: Training) -> Any:
        import xgboost

        if self.fitting.has_inferred_settings and self._inferred_settings is None:
            return None
        margin, types = sum(rows.offsets) if rows.offsets else None, self.booster.feature_types
        # XGBClassifier refuses a gap in its classes; the booster's own settings keep them all.
        n_classes = int(self.config["learner_model_param"]["num_class"])
        if not self.is_bare and len(np.unique(rows.target)) >= n_classes:
            settings = {"n_estimators": self.rounds, "early_stopping_rounds": None, "callbacks": None}
            settings |= {"feature_types": types} if "c" in (types or ()) else {}
            return refit_clone(self.estimator, rows, settings, base_margin=margin)
        matrix = xgboost.DMatrix(
            rows.features,
            rows.target,
            weight=rows.weights,
            base_margin=margin,
            feature_types=types,
            enable_categorical=True,
        )
        booster = xgboost.Booster({"num_class": n_classes} if n_classes else {}, [matrix])
        booster.load_config(self.booster.save_config())
        if self.fitting.has_inferred_settings and self._inferred_settings:
            booster.set_param(self._inferred_settings)
        for step in range(self.rounds):
            booster.update(matrix, step)
        return booster


def _bytes(stored: dict[str, Any]) -> bytes:
    return np.array(stored["values"], dtype=np.int8).tobytes()


def _text(stored: dict[str, Any]) -> str:
    return _bytes(stored).decode(errors="ignore")


def _decode(stored: dict[str, Any], column: Column) -> Levels:
    """The levels, or none if they cannot be told.

    XGBoost 3.4 counts the offsets in bytes, and 3.2 in characters. A model takes the version of whichever
    loads it, so only the column's labels can tell the two apart.
    """
    if "offsets" not in stored:
        return tuple(stored["values"])
    if _bytes(stored).isascii():
        return _by_bytes(stored)
    labels = set(map(str, column.levels or ()))
    readings = {_by_bytes(stored), _by_characters(stored, column)}
    fits = [levels for levels in readings if levels and labels <= set(levels)]
    return fits[0] if len(fits) == 1 else ()


def _by_bytes(stored: dict[str, Any]) -> Levels:
    held = _bytes(stored)
    try:
        return tuple(held[start:end].decode() for start, end in pairwise(stored["offsets"]))
    except UnicodeDecodeError:
        return ()


def _by_characters(stored: dict[str, Any], column: Column) -> Levels:
    """Such a list is cut short. A cut level is the one label that has its length and starts as it does."""
    text = _text(stored)
    levels: list[str] = []
    for start, end in pairwise(stored["offsets"]):
        fits = [text[start:end]]
        if end > len(text):
            labels = (str(label) for label in column.levels or () if str(label) not in levels)
            fits = [label for label in labels if len(label) == end - start and label.startswith(fits[0])]
        if len(fits) != 1:
            return ()
        levels += fits
    return tuple(levels)
