"""CatBoost."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from reportgen.models.adapters.base import Adapter, Classes, Predict, Training
from reportgen.models.adapters.catboost_levels import exported, seen_labels
from reportgen.models.coding import Levels
from reportgen.table import Floats, Table
from reportgen.values import Link

_LINKS: dict[str, Link] = {"Logloss": "logit", "CrossEntropy": "logit", "Poisson": "log", "Tweedie": "log"}
_NOT_FOR_REFITS = {
    "iterations", "n_estimators", "num_boost_round", "num_trees", "early_stopping_rounds", "use_best_model",
    "od_type", "od_wait", "od_pval", "verbose", "silent", "verbose_eval", "logging_level", "cat_features",
    "train_dir", "save_snapshot", "snapshot_file", "output_borders", "input_borders", "callback",
}  # fmt: skip


class LibraryAdapter(Adapter):
    takes_numbers = takes_offsets = True

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        if self.is_fitted():
            self.loss = str(estimator.get_all_params().get("loss_function", "")).partition(":")[0]
            self.link = _LINKS.get(self.loss, "identity")
            self.categories = estimator.get_cat_feature_indices()
            self.classes = tuple(np.asarray(estimator.classes_).tolist()) or None  # a regressor has it too
            if self.link != "logit" and not self.loss.startswith("MultiClass"):
                self.raw_classes, self.classes = self.classes, None

    def is_fitted(self) -> bool:
        return bool(self.estimator.is_fitted())

    def names(self, headers: Sequence[str]) -> tuple[str, ...] | None:
        names = self.estimator.feature_names_
        return None if names == [str(at) for at in range(len(names))] or not all(names) else tuple(names)

    def count(self) -> int:
        return len(self.estimator.feature_names_)

    def landmarks(self) -> Sequence[Floats]:
        borders = self.estimator.get_borders()
        return [np.array([v for v in borders.get(at, ()) if abs(v) < 1e38]) for at in range(self.count())]

    def levels(self, names: Sequence[str]) -> dict[str, Levels]:
        """It keeps only hashes of their labels."""
        return {names[at]: () for at in self.categories}

    def hashed_levels(self, labels: Mapping[str, Levels], names: Sequence[str]) -> dict[str, Levels]:
        asked = {at: labels[names[at]] for at in self.categories if labels.get(names[at])}
        return {names[at]: known for at, known in seen_labels(self.estimator, asked).items()}

    def form(self, table: Table) -> str:
        return "pandas"

    def seems_weighted(self) -> bool:
        (first := self.estimator.copy()).shrink(1)
        # Its get_leaf_weights fails for several classes.
        weights = [w for tree in exported(first).get("oblivious_trees", ()) for w in tree["leaf_weights"]]
        return not np.allclose(weights, np.round(weights), 0, 0.01)

    def predictor(self) -> tuple[Predict, Classes]:
        return self._predict, self.classes

    def _predict(self, features: Any) -> Any:
        kind = {"identity": "RawFormulaVal", "log": "Exponent"}.get(self.link, "Probability")
        values = self.estimator.predict(
            self._pool(features), prediction_type="Probability" if self.classes else kind
        )
        return values[:, -1] if self.link == "logit" else values

    def _pool(self, features: Any, **extras: Any) -> Any:
        import catboost

        labels = [features.columns[at] for at in self.categories]
        if features[labels].isna().any(axis=None):
            raise ValueError("a category has no label")
        frame = features.astype(dict.fromkeys(labels, str)).astype(dict.fromkeys(labels, object))
        frame.columns = [name or str(at) for at, name in enumerate(self.estimator.feature_names_)]
        return catboost.Pool(frame, cat_features=self.categories, **extras)

    def refit(self, rows: Training) -> Any:
        import catboost

        settings = {
            key: value for key, value in self.estimator.get_params().items() if key not in _NOT_FOR_REFITS
        }
        if not {"learning_rate", "eta"} & settings.keys():  # else it is chosen anew, from the count of trees
            settings["learning_rate"] = self.estimator.learning_rate_
        if not {"loss_function", "objective"} & settings.keys():
            settings["loss_function"] = self.estimator.get_all_params()["loss_function"]
        settings |= {"iterations": self.estimator.tree_count_, "silent": True, "allow_writing_files": False}
        target = np.asarray(self.classes)[rows.target.astype(np.intp)] if self.classes else rows.target
        baseline = sum(rows.offsets) if rows.offsets else None
        pool = self._pool(rows.features, label=target, weight=rows.weights, baseline=baseline)
        return catboost.CatBoost(settings).fit(pool)
