"""The settings that grew an XGBoost file's trees. The file does not name them, but its nodes bear them out.

With H a node's summed hessian, G its summed gradient and w its weight,

    w (H + lambda) = -(G - alpha sign(G))
    a leaf's value = eta w
    a split's gain = the sum of w² (H + lambda) over its children, less its own
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from reportgen.table import Floats

StoredTree = Mapping[str, Any]
_READ_TREES = 50  # the last, whose steps are the least likely to have been capped


def settings_of(trees: Sequence[StoredTree]) -> dict[str, float] | None:
    """The depth, learning rate, penalties and least child weight; None where the trees do not show them."""
    from scipy.optimize import least_squares

    grown = [tree for tree in trees if len(tree["left_children"]) > 1]
    if not grown or any(len(tree["base_weights"]) != len(tree["left_children"]) for tree in grown):
        return None
    splits = np.array([split for tree in grown[len(grown) // 2 :][-_READ_TREES:] for split in _twigs(tree)])
    if not len(splits):
        return None
    largest = np.abs(splits[:, 2:4]).max(axis=1)
    if (is_whole := largest < 0.999 * largest.max()).any():  # max_delta_step may have cut the others
        splits = splits[is_whole]
    gains, weights, leaves, hessians = splits[:, 0], splits[:, 1], splits[:, 2:4], splits[:, 4:]
    sums = hessians.sum(axis=1)

    def log_rates(penalty: float) -> Floats:
        children = np.sum(leaves**2 * (hessians + penalty), axis=1)
        return np.log(children / (gains + weights**2 * (sums + penalty))) / 2

    start = [np.median(log_rates(1)), 1]
    log_rate, penalty = least_squares(
        lambda guess: 1e4 * (log_rates(guess[1]) - guess[0]),
        start,
        bounds=([-np.inf, 0], np.inf),
        loss="soft_l1",
    ).x
    rate = np.exp(log_rate)
    excess = weights * (sums + penalty) - np.sum(leaves / rate * (hessians + penalty), axis=1)
    signs = np.sign(leaves).sum(axis=1) - np.sign(weights)
    alpha = np.median(excess[signs != 0] / signs[signs != 0]) if signs.any() else 0
    return {
        "max_depth": max(map(_depth, grown)),
        "eta": float(f"{rate:.4g}"),
        "lambda": round(float(penalty), 2),
        "alpha": max(0.0, round(float(alpha), 2)),
        "min_child_weight": _least_child_weight(grown),
    }


def _twigs(tree: StoredTree) -> list[list[float]]:
    """The gain and weight of each split into two leaves, with those leaves' values and hessians."""
    left, values, hessians = tree["left_children"], tree["split_conditions"], tree["sum_hessian"]
    return [
        [gain, weight, values[a], values[b], hessians[a], hessians[b]]
        for a, b, gain, weight in zip(
            left, tree["right_children"], tree["loss_changes"], tree["base_weights"], strict=True
        )
        if a >= 0 and left[a] < 0 and left[b] < 0 and gain > 0 and (values[a] or values[b])
    ]


def _depth(tree: StoredTree) -> int:
    depth, nodes = 0, [0]
    while nodes := [
        child
        for at in nodes
        for child in (tree["left_children"][at], tree["right_children"][at])
        if child >= 0
    ]:
        depth += 1
    return depth


def _least_child_weight(trees: Sequence[StoredTree]) -> float:
    """That of the lightest node, if several others press against it; else the default, if they allow it."""
    hessians = np.concatenate([tree["sum_hessian"] for tree in trees])
    least = float(hessians[hessians > 0].min())
    is_pressed = least > 1.1 and np.sum(hessians <= 1.1 * least) >= 5
    return least * (1 - 1e-6) if least < 1 or is_pressed else 1.0
