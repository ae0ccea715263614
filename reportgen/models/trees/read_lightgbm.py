"""LightGBM's trees, from its text form."""

from itertools import pairwise

import numpy as np

from reportgen.models.adapters.lightgbm import LibraryAdapter, fields_of
from reportgen.models.protocol import Scale
from reportgen.models.trees.ensemble import Ensemble, Tree, UnsupportedError, bits_of

_CATEGORICAL, _DEFAULT_LEFT = 1, 2  # the low bits of a decision type
_ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2  # the rest of it


def read(adapter: LibraryAdapter) -> Ensemble:
    text = adapter.booster.model_to_string().partition("\nend of trees")[0]
    header, *stored = map(fields_of, text.split("\nTree="))
    objective, *options = header.get("objective", "custom").split()
    if "sqrt" in options or objective in ("multiclassova", "cross_entropy_lambda"):
        raise UnsupportedError
    outputs = int(header["num_tree_per_iteration"])
    trees = _trees(stored, outputs)
    slope = float(dict(option.split(":") for option in options).get("sigmoid", 1))
    averaged = len(trees) // outputs if "average_output" in header else 1
    link: Scale = "softmax" if objective == "multiclass" else adapter.link
    return Ensemble.of(trees, np.zeros(outputs), link, divisor=averaged / slope)


def _numbers(stored: list[dict[str, str]], key: str, dtype: type = int) -> np.ndarray:
    """Those of all these trees, end to end."""
    return np.fromstring(" ".join(fields.get(key, "") for fields in stored).strip(), dtype=dtype, sep=" ")


def _trees(stored: list[dict[str, str]], outputs: int) -> list[Tree]:
    """Read together, since a tree alone is too small for NumPy. In each, the leaves follow the splits."""
    decision, threshold = _numbers(stored, "decision_type"), _numbers(stored, "threshold", float)
    missing = decision >> 2
    if any(fields.get("is_linear") == "1" for fields in stored) or (missing == _ZERO_IS_MISSING).any():
        raise UnsupportedError
    # A split that saw no missing value in training treats one as zero.
    missing_left = np.where(missing == _NAN_IS_MISSING, decision & _DEFAULT_LEFT > 0, threshold >= 0)
    missing_left &= decision & _CATEGORICAL == 0
    n_splits = _numbers(stored, "num_leaves") - 1
    left, right = (  # leaf k is stored as ~k
        np.where(child < 0, n_splits.repeat(n_splits) + ~child, child)
        for child in (_numbers(stored, "left_child"), _numbers(stored, "right_child"))
    )
    is_leaf = np.tile([False, True], len(stored)).repeat(np.c_[n_splits, n_splits + 1].ravel())
    nodes, value = np.full((5, len(is_leaf)), -1.0), np.zeros((len(is_leaf), 1))
    nodes[:, ~is_leaf] = left, right, _numbers(stored, "split_feature"), threshold, missing_left
    value[is_leaf, 0] = _numbers(stored, "leaf_value", float)
    trees = []
    for at, (start, end) in enumerate(pairwise(np.r_[0, np.cumsum(2 * n_splits + 1)].tolist())):
        left, right, column, threshold, missing_left = nodes[:, start:end]
        members = _members(stored[at])
        trees.append(
            Tree(left, right, column, threshold, missing_left, value[start:end], at % outputs, members)
        )
    return trees


def _members(fields: dict[str, str]) -> dict[int, np.ndarray]:
    if "cat_threshold" not in fields:
        return {}
    sets = np.split(_numbers([fields], "cat_threshold"), _numbers([fields], "cat_boundaries")[1:-1])
    threshold, decision = _numbers([fields], "threshold", float), _numbers([fields], "decision_type")
    return {
        int(node): bits_of(sets[int(threshold[node])]) for node in np.flatnonzero(decision & _CATEGORICAL)
    }
