"""What a fitted estimator says about itself, library by library. No library is imported here."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

Levels = tuple[Any, ...]


def library_of(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def kind_of(estimator: Any) -> str:
    """The name of a scikit-learn class. A subclass, which may behave otherwise, has none."""
    return type(estimator).__name__ if library_of(estimator) == "sklearn" else ""


def unwrap(estimator: Any) -> Any:
    """The estimator to which a search or a frozen wrapper hands its predictions."""
    if kind_of(estimator).endswith("SearchCV") and hasattr(estimator, "best_estimator_"):
        return unwrap(estimator.best_estimator_)
    return unwrap(estimator.estimator) if kind_of(estimator) == "FrozenEstimator" else estimator


def steps_of(estimator: Any) -> list[Any]:
    """A Pipeline's steps, flattened, or else the estimator alone."""
    if kind_of(estimator := unwrap(estimator)) != "Pipeline":
        return [estimator]
    return [
        inner for _, step in estimator.steps if step not in (None, "passthrough") for inner in steps_of(step)
    ]


def name_of(estimator: Any) -> str:
    last = (steps_of(estimator) or [estimator])[-1]
    if library_of(last) == "statsmodels":
        return type(getattr(last, "model", last)).__name__
    if type(last).__name__ == "Booster":
        return {"xgboost": "XGBoost", "lightgbm": "LightGBM"}.get(library_of(last), "Booster")
    return getattr(last, "__name__", type(last).__name__)


def booster_of(estimator: Any) -> Any:
    """The XGBoost or LightGBM Booster, whether bare or inside its scikit-learn wrapper."""
    if library_of(estimator) == "xgboost":
        return estimator.get_booster() if hasattr(estimator, "get_booster") else estimator
    return getattr(estimator, "booster_", estimator)


def formula_of(estimator: Any) -> str | None:
    if library_of(estimator) != "statsmodels":
        return None
    return str(formula) if (formula := getattr(estimator.model, "formula", None)) is not None else None


def own_names(estimator: Any, headers: Sequence[str]) -> tuple[str, ...] | None:
    """The columns on which it was fitted, or None if it knows them only by position."""
    first = steps_of(estimator)[0]
    if formula := formula_of(first):
        return _formula_names(formula.partition("~")[2], headers)
    match library_of(first):
        case "statsmodels":
            names = [name for at, name in enumerate(first.model.exog_names) if at != constant_column(first)]
            named = library_of(first.model.data.orig_exog) == "pandas"
            return tuple(map(str, names[: count_of(first)])) if named else None
        case "xgboost":
            return tuple(booster_of(first).feature_names or ()) or None
        case "lightgbm":  # it stores spaces as underscores, and makes up names where it was given none
            names = booster_of(first).feature_name()
            spaced = {header.replace(" ", "_"): header for header in headers} | {h: h for h in headers}
            unnamed = names == [f"Column_{at}" for at in range(len(names))]
            return None if unnamed else tuple(spaced.get(name, name) for name in names)
    fitted_on = getattr(first, "feature_names_in_", getattr(estimator, "feature_names_in_", None))
    return None if fitted_on is None else tuple(map(str, fitted_on))


def _formula_names(terms: str, headers: Sequence[str]) -> tuple[str, ...]:
    """Other words in a formula are functions or the caller's variables; `predict` names any that it lacks."""
    quoted = r"""Q\(\s*(?:"([^"]*)"|'([^']*)')\s*\)|`([^`]*)`"""
    words = re.findall(rf"""{quoted}|"[^"]*"|'[^']*'|(?<![\w.])([^\W\d]\w*)\b(?!\s*(?:\(|=[^=]))""", terms)
    return tuple(dict.fromkeys(name for name in map("".join, words) if name in headers))


def constant_column(results: Any) -> int | None:
    """Where the column of ones stands among those that a statsmodels model takes."""
    names = results.model.exog_names
    return next((names.index(name) for name in ("const", "Intercept") if name in names), None)


def count_of(estimator: Any) -> int | None:
    """How many columns it takes, if it says."""
    first = steps_of(estimator)[0]
    match library_of(first):
        case "statsmodels" if not formula_of(first):
            return int(first.model.exog.shape[1]) - (constant_column(first) is not None)
        case "xgboost":
            return int(booster_of(first).num_features())
        case "lightgbm":
            return int(booster_of(first).num_feature())
    return getattr(first, "n_features_in_", None)


def trained_levels(estimator: Any, names: Sequence[str]) -> dict[str, Levels]:
    """The columns that it treats as categories, with the levels that it knows (none if unreadable)."""
    if formula_of(estimator):
        return _formula_levels(estimator.model.data, names)
    for step in steps_of(estimator):
        if library_of(step) == "xgboost":
            return _xgboost_levels(booster_of(step), names)
        if library_of(step) == "lightgbm":
            return _lightgbm_levels(booster_of(step), names)
        if kind_of(step).startswith("HistGradientBoosting"):
            return trained_levels(step._preprocessor, names)
        if kind_of(step) == "ColumnTransformer":
            parts = ((part, step._transformer_to_input_indices[key]) for key, part, _ in step.transformers_)
            found = (
                trained_levels(part, [names[at] for at in places]) for part, places in parts if len(places)
            )
            return {name: levels for each in found for name, levels in each.items()}
        if kind_of(step).endswith("Encoder") and len(getattr(step, "categories_", ())) == len(names):
            known = zip(names, step.categories_, strict=True)
            return {name: _labels(levels) for name, levels in known if levels.dtype.kind not in "mM"}
        if kind_of(step) != "SimpleImputer":
            break
    return {}


def _labels(levels: np.ndarray) -> Levels:
    """Without NaN. None stays: to an encoder it is a level of its own."""
    return tuple(v for v in levels.tolist() if type(v).__name__ != "NAType" and v == v)


def _formula_levels(data: Any, names: Sequence[str]) -> dict[str, Levels]:
    """The columns that appear in a formula only as a factor, such as `site` or `C(year)`."""
    design = getattr(data, "model_spec", None) or getattr(data, "design_info", None)
    factors: dict[str, Levels] = {}
    otherwise: set[str] = set()
    for factor, info in getattr(design, "factor_infos", {}).items():
        used = _formula_names(factor.name(), names)
        if info.categories and used and re.fullmatch(r"(C\()?(\w+|Q\(.*?\))(,.*)?\)?", factor.name()):
            factors[used[0]] = info.categories
        else:
            otherwise.update(used)
    return {name: levels for name, levels in factors.items() if name not in otherwise}


def _xgboost_levels(booster: Any, names: Sequence[str]) -> dict[str, Levels]:
    if "c" not in (types := booster.feature_types or ()):
        return {}
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    stored = trees.get("gbtree", trees).get("model", {}).get("cats", {}).get("enc") or [{"values": []}] * len(
        names
    )
    return {
        name: _decode(each) for name, each, kind in zip(names, stored, types, strict=False) if kind == "c"
    }


def _decode(stored: dict[str, Any]) -> Levels:
    if "offsets" not in stored:
        return tuple(stored["values"])
    text = np.array(stored["values"], dtype=np.int8).tobytes()
    # XGBoost 3.2 counts characters for bytes, and so cuts short any list that is not ASCII.
    ends = stored["offsets"] if text.isascii() else []
    return tuple(text[start:end].decode() for start, end in zip(ends, ends[1:], strict=False))  # noqa: RUF007


def _lightgbm_levels(booster: Any, names: Sequence[str]) -> dict[str, Levels]:
    if not booster.pandas_categorical:
        return {}
    listed = re.search(r"^\[categorical_feature: ([\d,]+)\]", booster.model_to_string(1), re.MULTILINE)
    places = sorted(map(int, listed[1].split(","))) if listed else []
    if len(places) != len(booster.pandas_categorical):
        return {}
    return {names[at]: tuple(levels) for at, levels in zip(places, booster.pandas_categorical, strict=True)}
