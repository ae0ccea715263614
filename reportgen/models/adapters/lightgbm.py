"""LightGBM."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.models.adapters.base import Classes, Predict, Training, refit_clone
from reportgen.models.adapters.booster import BoosterAdapter
from reportgen.models.coding import Levels
from reportgen.models.levels import positions_among
from reportgen.table import Floats, Table
from reportgen.values import Link

_LINKS: dict[str, Link] = {
    **dict.fromkeys(("binary", "cross_entropy"), "logit"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "log"),
}
# Settings that name files or machines, or that belong to the rows on which it was first trained.
_NOT_FOR_REFITS = re.compile(
    r"(task|data|valid|.*_column|.*_filename|.*_file|machines|num_machines|tree_learner|input_model|output_model"
    r"|save_binary|snapshot_freq|early_stopping.*|n_iter_no_change|num_iterations|categorical_.*|verbos.*)"
)


class LibraryAdapter(BoosterAdapter):
    title = "LightGBM"

    def read_objective(self) -> None:
        self.fields = fields_of(self.booster.model_to_string(1).partition("\nTree=")[0])
        self.objective = self.fields.get("objective", "custom").split()[0]
        self.link = _LINKS.get(self.objective, "identity")
        if self.objective == "custom" and hasattr(self.estimator, "classes_"):
            self.raw_classes = tuple(self.estimator.classes_.tolist())

    @cached_property
    def _ranges(self) -> list[list[float] | None]:
        """For each column its extremes, nothing if it was constant, or None for a category."""
        return [
            [] if info == "none" else [*map(float, info[1:-1].split(":"))] if info[0] == "[" else None
            for info in self.fields["feature_infos"].split()
        ]

    def names(self, headers: Sequence[str]) -> tuple[str, ...] | None:
        """It stores spaces as underscores, and makes up names where it was given none."""
        names = self.booster.feature_name()
        spaced = {header.replace(" ", "_"): header for header in headers} | {h: h for h in headers}
        unnamed = names == [f"Column_{at}" for at in range(len(names))]
        return None if unnamed else tuple(spaced.get(name, name) for name in names)

    def count(self) -> int:
        return int(self.booster.num_feature())

    def landmarks(self) -> Sequence[Floats]:
        return [np.linspace(ends[0], ends[1], 21) if ends else np.empty(0) for ends in self._ranges]

    def codes(self, table: Table, stated: Mapping[str, Levels]) -> dict[str, Levels]:
        """It lists the levels of every pandas categorical, ordered ones too, but not whose they are."""
        names = list(table.columns)
        lists = [tuple(levels) for levels in self.booster.pandas_categorical or ()]
        codes: dict[str, Levels] = {
            n: () for n, ends in zip(names, self._ranges, strict=True) if ends is None
        }
        fits = np.array([[self._fit(levels, at, table) for at in range(len(names))] for levels in lists])
        for levels, fit, at in zip(lists, fits, _rising_places(fits), strict=True):
            if fit[at] <= 0:
                raise InputError(
                    f"The model has a category with the levels {', '.join(map(repr, levels[:8]))}, and no "
                    f"column of {table.source} holds them. Code the columns as they were coded for training."
                )
            codes[names[at]] = levels
        return codes

    def _fit(self, levels: Levels, at: int, table: Table) -> float:
        """How well a list of levels suits a column; 0 if it cannot be that column's."""
        column, ends = list(table.columns.values())[at], self._ranges[at]
        if ends and not (0 <= ends[0] <= ends[1] < len(levels) and ends[0] % 1 == ends[1] % 1 == 0):
            return 0
        present = ~np.isnan(column.values)
        known = float(np.mean(~np.isnan(positions_among(column, levels)[present]))) if present.any() else 0
        # Numbers that span their recorded range need no codes.
        span = [column.values[present].min(), column.values[present].max()] if present.any() else None
        return known * (0.5 if column.levels is None and span == ends else 1) + 0.1 * (ends is None)

    def seems_weighted(self) -> bool:
        tree = fields_of(self.booster.model_to_string(1).partition("\nTree=")[2].partition("\n\n")[0])
        weights, counts = (
            np.array(tree.get(key, "").split(), float) for key in ("leaf_weight", "leaf_count")
        )
        return len(weights) > 1 and not np.allclose(weights, counts * weights.sum() / counts.sum(), 1e-3, 0)

    def predictor(self) -> tuple[Predict, Classes]:
        if self.objective == "custom":
            return self._predict, None
        count = self.booster.num_model_per_iteration() + (self.objective == "binary")
        classes = np.asarray(getattr(self.estimator, "classes_", range(count))).tolist()
        return self._predict, tuple(classes) if count > 1 else None

    def _predict(self, features: Any) -> Any:
        return self.booster.predict(features, num_threads=max(0, getattr(self.estimator, "n_jobs", 0) or 0))

    def refit(self, rows: Training) -> Any:
        import lightgbm

        categories = [at for at, ends in enumerate(self._ranges) if ends is None]
        start = sum(rows.offsets) if rows.offsets else None
        rounds = (
            self.booster.best_iteration
            if self.booster.best_iteration > 0
            else self.booster.current_iteration()
        )
        steady = {"verbosity": -1, "deterministic": True, "force_row_wise": True, "force_col_wise": False}
        if not self.is_bare:
            stops = {key: None for key in self.estimator.get_params() if key.startswith("early_stopping")}
            settings = steady | stops | {"n_estimators": rounds}
            return refit_clone(
                self.estimator, rows, settings, init_score=start, categorical_feature=categories
            )
        if self.objective == "custom":
            return None
        kept = {
            key: value for key, value in self.booster.params.items() if not _NOT_FOR_REFITS.fullmatch(key)
        }
        for alias in ("n_estimators", "num_boost_round", "num_trees", "num_round", "num_rounds"):
            kept.pop(alias, None)
        data = lightgbm.Dataset(
            rows.features, rows.target, weight=rows.weights, init_score=start, categorical_feature=categories
        )
        return lightgbm.train(kept | steady, data, rounds)


def fields_of(block: str) -> dict[str, str]:
    """Of the header, or of one tree, in the text form."""
    return dict(line.partition("=")[::2] for line in block.splitlines())


def _rising_places(fits: Floats) -> list[int]:
    """A column for each row of `fits`, each to the right of the last, with the largest sum."""
    # An entry for each count of leading columns that may be used.
    best: list[tuple[float, list[int]]] = [(0.0, [])] * (fits.shape[-1] + 1)
    for fit in fits:
        following: list[tuple[float, list[int]]] = [(-np.inf, [])]
        for at, (total, places) in enumerate(best[:-1]):
            following.append(max(following[-1], (total + fit[at], [*places, at]), key=lambda each: each[0]))
        best = following
    return best[-1][1]
