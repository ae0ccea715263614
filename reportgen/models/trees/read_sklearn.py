"""scikit-learn's trees, forests and boosters."""

from typing import Any

import numpy as np

from reportgen.models.adapters.base import Adapter
from reportgen.models.libraries import kind_of
from reportgen.models.protocol import Scale
from reportgen.models.trees.ensemble import Ensemble, Tree, UnsupportedError, bits_of

_LINKS: dict[str, Scale] = {
    "IdentityLink": "identity",
    "LogLink": "log",
    "LogitLink": "logit",
    "HalfLogitLink": "logit",
    "MultinomialLogit": "softmax",
}


def read(adapter: Adapter) -> Ensemble:
    match kind_of(estimator := adapter.estimator).removesuffix("Regressor").removesuffix("Classifier"):
        case "DecisionTree" | "ExtraTree":
            return _forest([estimator])
        case "RandomForest" | "ExtraTrees":
            return _forest(estimator.estimators_)
        case "GradientBoosting":
            return _booster(estimator)
        case "HistGradientBoosting":
            return _histogram_booster(estimator)
    raise UnsupportedError


def _tree(estimator: Any, output: int = 0) -> Tree:
    tree = estimator.tree_
    if tree.n_outputs != 1:
        raise UnsupportedError
    splits = tree.feature, tree.threshold, tree.missing_go_to_left
    return Tree(tree.children_left, tree.children_right, *splits, value=tree.value[:, 0], output=output)


def _forest(estimators: list[Any]) -> Ensemble:
    trees = list(map(_tree, estimators))
    return Ensemble.of(trees, np.zeros(trees[0].value.shape[1]), divisor=len(trees), single_precision=True)


def _booster(estimator: Any) -> Ensemble:
    if estimator.init not in (None, "zero"):
        raise UnsupportedError
    trees = [_tree(tree, output) for stage in estimator.estimators_ for output, tree in enumerate(stage)]
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), dtype=np.float32))[0]
    link = type(estimator._loss.link).__name__
    scale = 2 if link == "HalfLogitLink" else 1
    divisor = 1 / (scale * estimator.learning_rate)
    return Ensemble.of(trees, scale * base, _LINKS[link], divisor=divisor, single_precision=True)


def _histogram_booster(estimator: Any) -> Ensemble:
    trees = [
        _histogram_tree(tree, output) for stage in estimator._predictors for output, tree in enumerate(stage)
    ]
    return Ensemble.of(
        trees, estimator._baseline_prediction.ravel(), _LINKS[type(estimator._loss.link).__name__]
    )


def _histogram_tree(predictor: Any, output: int) -> Tree:
    """Its preprocessor has made unknown categories missing, so every code here is a known one."""
    nodes = predictor.nodes
    categorical = np.flatnonzero(nodes["is_categorical"] > nodes["is_leaf"])
    return Tree(
        left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int32)),
        right=nodes["right"],
        column=nodes["feature_idx"],
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"],
        value=nodes["value"][:, np.newaxis],
        output=output,
        members={
            int(at): bits_of(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][at]]) for at in categorical
        },
    )
