"""Which labels a CatBoost model saw. It keeps their hashes, which only its JSON export shows."""

import json
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reportgen.models.coding import Levels

_MULTIPLIER, _EMPTY = 0x4906BA494954CB65, 2**64 - 1  # of the keys in its tables of counts


class _Hashed:
    """Stands for the levels that the model learned and that no table names."""

    def __repr__(self) -> str:
        return "a level that CatBoost keeps only as a hash"


def seen_labels(model: Any, labels: Mapping[int, Levels]) -> dict[int, Levels]:
    """By column: those of its labels that the model saw, and a stand-in if it saw others.

    Of a one-hot column it keeps only the levels that it splits on, so all pass if one of them is there.
    """
    if not labels:
        return {}
    export = _with_hashes(model, labels)
    features, seen = export["features_info"], {}
    # It works with hashes as signed 32-bit numbers.
    hashes = {each["value"]: (each["hash"] + 2**31) % 2**32 - 2**31 for each in features["cat_features_hash"]}
    for feature in features["categorical_features"]:
        if (at := feature["flat_feature_index"]) not in labels:
            continue
        if counted := _counted(export.get("ctr_data", {}), feature["feature_index"]):
            keys = {_MULTIPLIER**2 * hashes[str(label)] % 2**64: label for label in labels[at]}
            known = tuple(label for key, label in keys.items() if key in counted)
            seen[at] = known + (_Hashed(),) * (len(known) < len(counted))
        elif (split_on := set(feature.get("values", ()))) and len(labels[at]) > 1:
            is_recoded = split_on.isdisjoint(hashes[str(label)] for label in labels[at])
            seen[at] = (_Hashed(),) * is_recoded
    return seen


def _with_hashes(model: Any, labels: Mapping[int, Levels]) -> dict[str, Any]:
    """With the hash of each label."""
    import catboost

    columns = [labels.get(at, (0,)) for at in range(len(model.feature_names_))]
    categories = model.get_cat_feature_indices()
    rows = [
        [str(own[row % len(own)]) if at in categories else 0 for at, own in enumerate(columns)]
        for row in range(max(map(len, columns)))
    ]
    return exported(model, catboost.Pool(rows, cat_features=categories))


def exported(model: Any, pool: Any = None) -> dict[str, Any]:
    """Its JSON form, which it writes only to files."""
    with TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.json")), format="json", pool=pool)
        return json.loads(path.read_bytes())


def _counted(tables: Mapping[str, Any], feature: int) -> set[int]:
    """The keys of the levels of this feature alone; none if it is counted only together with others."""
    alone = [{"cat_feature_index": feature, "combination_element": "cat_feature_value"}]
    own = (table for name, table in tables.items() if json.loads(name)["identifier"] == alone)
    return {int(key) for table in own for key in table["hash_map"][:: table["hash_stride"]]} - {_EMPTY}
