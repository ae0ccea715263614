"""CatBoost's trees, from its JSON form. Splits on categories, which it turns into counts, are not read."""

from typing import Any

import numpy as np

from reportgen.models.adapters.catboost import LibraryAdapter
from reportgen.models.adapters.catboost_levels import exported
from reportgen.models.protocol import Scale
from reportgen.models.trees.ensemble import Ensemble, Tree, UnsupportedError


def read(adapter: LibraryAdapter) -> Ensemble:
    if adapter.categories:
        raise UnsupportedError
    stored = exported(adapter.estimator)
    features = stored["features_info"]["float_features"]
    columns = np.array([each["flat_feature_index"] for each in features])
    missing_left = np.array([each["nan_value_treatment"] != "AsTrue" for each in features])

    def tree(left: np.ndarray, splits: list[dict[str, Any]], places: np.ndarray, value: np.ndarray) -> Tree:
        """`places` has each node's among the splits, or -1 for a leaf."""
        feature = np.array([*(split["float_feature_index"] for split in splits), 0])[places]
        border = np.array([*(split["border"] for split in splits), 0], dtype=np.float32)[places]
        return Tree(left, left + 1, columns[feature], border, missing_left[feature], value)

    trees = [tree(*_oblivious(each)) for each in stored.get("oblivious_trees", ())]
    trees += [tree(*_nested(each)) for each in stored.get("trees", ())]
    scale, bias = stored["scale_and_bias"]
    link: Scale = "softmax" if adapter.loss == "MultiClass" else adapter.link
    base = np.resize(bias, trees[0].value.shape[1])
    return Ensemble.of(trees, base, link, divisor=1 / scale, single_precision=True)


def _oblivious(stored: dict[str, Any]) -> tuple[np.ndarray, list[dict[str, Any]], np.ndarray, np.ndarray]:
    """Each level has one split. The first gives the lowest bit of a leaf's number, so it goes last."""
    splits = stored["splits"] or []
    leaves = np.reshape(stored["leaf_values"], (2 ** len(splits), -1))
    places = np.repeat(np.arange(len(splits), -1, -1) - 1, 2 ** np.arange(len(splits) + 1))
    left = np.where(places < 0, -1, 2 * np.arange(len(places)) + 1)
    return left, splits, places, np.vstack([0 * leaves[1:], leaves])


def _nested(root: dict[str, Any]) -> tuple[np.ndarray, list[dict[str, Any]], np.ndarray, np.ndarray]:
    nodes, left = [root], []
    for node in nodes:
        left.append(len(nodes) if "split" in node else -1)
        nodes += [node["left"], node["right"]] if "split" in node else []
    is_split = np.array(left) >= 0
    leaves = np.array([np.ravel(node["value"]) for node in nodes if "split" not in node])
    value = np.zeros((len(nodes), leaves.shape[1]))
    value[~is_split] = leaves
    splits = [node["split"] for node in nodes if "split" in node]
    return np.array(left), splits, np.where(is_split, np.cumsum(is_split) - 1, -1), value
