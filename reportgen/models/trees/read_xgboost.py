"""XGBoost's trees, from its binary JSON. Parsing the text form would take longer than walking them."""

from collections.abc import Iterator

import numpy as np

from reportgen.models.adapters.xgboost import LibraryAdapter
from reportgen.models.protocol import Scale
from reportgen.models.trees.ensemble import Ensemble, Tree, UnsupportedError

_KEYS = ("left_children", "right_children", "split_indices", "split_conditions", "default_left")
_CATEGORY_KEYS = ("categories", "categories_nodes", "categories_segments", "categories_sizes")
_DTYPES = {b"d": ">f4", b"D": ">f8", b"i": "i1", b"U": "u1", b"I": ">i2", b"l": ">i4", b"L": ">i8"}


def read(adapter: LibraryAdapter) -> Ensemble:
    booster, learner, missing = adapter.booster, adapter.config, getattr(adapter.estimator, "missing", None)
    is_plain = learner["learner_train_param"]["multi_strategy"] == "one_output_per_tree"
    if (
        learner["gradient_booster"]["name"] != "gbtree"
        or not is_plain
        or not (missing is None or np.isnan(missing))
    ):
        raise UnsupportedError
    outputs = max(1, int(learner["learner_model_param"]["num_class"]))
    per_output = int(learner["gradient_booster"]["gbtree_model_param"]["num_parallel_tree"])
    document = bytes(booster.save_raw("ubj"))
    arrays = {
        key: _arrays(document, key) for key in _KEYS + _CATEGORY_KEYS * ("c" in (booster.feature_types or ()))
    }
    trees = [
        _tree({key: next(each) for key, each in arrays.items()}, place // per_output % outputs)
        for place in range(adapter.rounds * outputs * per_output)
    ]
    link: Scale = "softmax" if adapter.objective.startswith("multi:") else adapter.link
    base = np.resize(adapter.base_margins, outputs)
    return Ensemble.of(trees, base, link, single_precision=True, tolerance=1e-5)


def _arrays(document: bytes, key: str) -> Iterator[np.ndarray]:
    """Each typed array under this key, stored as `[$`, its type, `#L`, its length and its values."""
    opening, start = bytes([len(key)]) + key.encode() + b"[$", 0
    while True:
        start = document.index(opening, start) + len(opening)
        length = int.from_bytes(document[start + 3 : start + 11])
        yield np.frombuffer(document, _DTYPES[document[start : start + 1]], length, start + 11)


def _tree(stored: dict[str, np.ndarray], output: int) -> Tree:
    conditions = stored["split_conditions"].astype(float)  # a leaf's is its value
    members = {}
    for place, node in enumerate(map(int, stored.get("categories_nodes", ()))):
        going_right = stored["categories"][stored["categories_segments"][place] :][
            : stored["categories_sizes"][place]
        ]
        members[node] = np.ones(going_right.max(initial=0) + 2, dtype=bool)
        members[node][going_right] = False
    return Tree(
        left=stored["left_children"],
        right=stored["right_children"],
        column=stored["split_indices"],
        threshold=np.nextafter(conditions, -np.inf),  # it goes left below the condition, not at it
        missing_left=stored["default_left"],
        value=conditions[:, np.newaxis],
        output=output,
        members=members,
    )
