"""XGBoost's trees, from its JSON form."""

import json
from typing import Any

import numpy as np

from reportgen.models.libraries import booster_of
from reportgen.models.trees.ensemble import Ensemble, Link, Tree, UnsupportedError

_LINKS: dict[str, Link] = {
    "binary:logistic": "logistic",
    "reg:logistic": "logistic",
    "multi:softprob": "softmax",
    "multi:softmax": "softmax",
    "count:poisson": "exp",
    "reg:gamma": "exp",
    "reg:tweedie": "exp",
}


def read(estimator: Any) -> Ensemble:
    learner = json.loads(booster_of(estimator).save_raw("json"))["learner"]
    missing = getattr(estimator, "missing", None)
    if learner["gradient_booster"]["name"] != "gbtree" or not (missing is None or np.isnan(missing)):
        raise UnsupportedError
    model = learner["gradient_booster"]["model"]
    used = model["iteration_indptr"][int(learner["attributes"].get("best_iteration", -2)) + 1]
    trees = list(map(_tree, model["trees"][:used], model["tree_info"]))
    link, settings = _LINKS.get(learner["objective"]["name"], "identity"), learner["learner_model_param"]
    base = np.resize(
        np.float32(json.loads(settings["base_score"])), max(1, int(settings["num_class"]))
    ).astype(float)
    if link in ("exp", "logistic"):  # it stores these on the scale of the prediction
        base = np.log(base if link == "exp" else base / (1 - base))
    return Ensemble.of(trees, base, link, single_precision=True, tolerance=1e-5)


def _tree(stored: dict[str, Any], output: int) -> Tree:
    if int(stored["tree_param"]["size_leaf_vector"]) > 1:
        raise UnsupportedError
    conditions = np.array(stored["split_conditions"], dtype=np.float32).astype(float)  # a leaf's is its value
    members = {}
    for node, start, size in zip(
        *(stored[f"categories_{key}"] for key in ("nodes", "segments", "sizes")), strict=True
    ):
        going_right = stored["categories"][start : start + size]
        members[node] = np.ones(max(going_right, default=0) + 2, dtype=bool)
        members[node][going_right] = False
    return Tree(
        left=np.array(stored["left_children"]),
        right=np.array(stored["right_children"]),
        column=np.array(stored["split_indices"]),
        threshold=np.nextafter(conditions, -np.inf),  # it goes left below the condition, not at it
        missing_left=np.array(stored["default_left"]),
        value=conditions[:, np.newaxis],
        output=output,
        members=members,
    )
