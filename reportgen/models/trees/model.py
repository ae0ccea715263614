"""A tree ensemble as a model whose curves come from walking its trees."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.models.adapters.base import adapter_of
from reportgen.models.contributions.explainer import Background, Explainer, Runner
from reportgen.models.estimator import Classes, EstimatorModel
from reportgen.models.fitting import Fitting
from reportgen.models.libraries import library_of, steps_of
from reportgen.models.protocol import Model, Points, Scale
from reportgen.models.trees import read_catboost, read_lightgbm, read_sklearn, read_xgboost
from reportgen.models.trees.encoding import ENCODED_CELLS, Encoder
from reportgen.models.trees.ensemble import MOST_ROWS, Ensemble, UnsupportedError
from reportgen.models.trees.explainer import TreeExplainer
from reportgen.models.trees.swaps import MOST_DONORS, MOST_SWAPS, swapped_sums
from reportgen.models.trees.walk import Job, leaf_sums, prepare
from reportgen.sample import Sample
from reportgen.table import Floats, Table

_READERS: dict[str, Callable[[Any], Ensemble]] = {
    "sklearn": read_sklearn.read,
    "xgboost": read_xgboost.read,
    "lightgbm": read_lightgbm.read,
    "catboost": read_catboost.read,
}
_HELD_OUTPUTS = 2**22


@dataclass(frozen=True)
class TreeModel(Model):
    method, link, thread_safe = "trees", "identity", True
    predictions_per_second, pair_rows = 2**21, 3_000
    bounds = offset = None

    predictor: EstimatorModel
    ensemble: Ensemble
    encoder: Encoder
    batch_rows: int
    fitting: Fitting = Fitting()  # noqa: RUF009

    @property
    def name(self) -> str:
        return self.predictor.name

    @property
    def features(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.predictor.features

    @property
    def classes(self) -> Classes:  # type: ignore[override]
        return self.predictor.classes

    @property
    def is_additive(self) -> bool:
        """Whether an output is a plain sum of leaves, so that a mean needs no individual curve."""
        return self.ensemble.link == "identity"

    def outputs(self, table: Table) -> Floats:
        """Its own predictions. A forest's threads would add the trees in any order, so it gets none."""
        from joblib import parallel_config

        with parallel_config("sequential"):
            return self.predictor.outputs(table)

    def walked_outputs(self, table: Table) -> Floats:
        return self._finish(self._own_sums(self.ensemble, table))

    @property
    def scale(self) -> Scale:
        if self.classes and self.is_additive:
            return "probability"
        return "logit" if len(self.classes or ()) == 2 else self.ensemble.link

    def margins(self, table: Table) -> Floats:
        runs = table.runs(self.batch_rows)
        return self._on_margins.margins(np.hstack([self._own_sums(self._on_margins, run) for run in runs]))

    def explainer(self, background: Background, runner: Runner) -> Explainer:
        return TreeExplainer(self, self._on_margins, self.encoder, background, runner)

    def swapped_outputs(self, table: Table, swaps: Sequence[Points]) -> Iterator[Floats]:
        donors, count = len(next(iter(swaps[0].values()))), len(table)
        if donors > MOST_DONORS or len(swaps) > MOST_SWAPS:
            return super().swapped_outputs(table, swaps)
        places = {name: place for place, swap in enumerate(swaps) for name in swap}
        tiled = {name: np.concatenate([each.values] * (1 + donors)) for name, each in table.columns.items()}
        stacked = replace(table.with_values(tiled), lines=np.tile(table.lines, 1 + donors))
        for name, place in places.items():
            stacked[name].values[count:] = swaps[place][name].ravel()
        encoded = self.encoder(stacked)
        owner = np.array([places.get(name, -1) for name in self.features])
        owner = owner[self.encoder.features_of_columns((stacked, encoded))]
        sums = swapped_sums(self.ensemble, encoded.reshape(len(encoded), -1, count), owner, len(swaps))
        return map(self._finish, [sums[0, :, :1], *sums[1:]])

    def refit(self, table: Table, sample: Sample) -> Model | None:
        return self.predictor.refit(table, sample)

    @cached_property
    def _on_margins(self) -> Ensemble:
        return self.ensemble.for_last_class() if len(self.ensemble.base) == 2 else self.ensemble

    def _own_sums(self, ensemble: Ensemble, table: Table) -> np.ndarray:
        rows = self.encoder(table)
        if ensemble.nodes.column.max() >= len(rows):
            raise UnsupportedError
        job = Job(rows, np.zeros((len(rows), 1)), np.full(len(rows), -1), [1])
        return leaf_sums(ensemble, job)[0][:, 0]

    def prepare(self, rows: int, settings: int) -> None:
        """Announce a sweep, so that all its batches take the walk that suits its size."""
        prepare(self.ensemble, rows, settings)

    def curves(
        self, table: Table, settings: Sequence[Points], into: Sequence[Floats] = ()
    ) -> Iterator[Floats]:
        for parts in self._sums(table, settings, summed=False):
            yield self._finish(parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)).transpose(
                0, 2, 1
            )

    def mean_curves(self, table: Table, settings: Sequence[Points]) -> Iterator[Floats] | None:
        if not self.is_additive:
            return None
        return (
            self._finish(np.concatenate(parts, axis=2).sum(axis=2, dtype=float), len(table))
            for parts in self._sums(table, settings, summed=True)
        )

    def rows_per_batch(self, counts: Sequence[int], *, only_means: bool) -> int:
        if only_means and self.is_additive:
            return self.batch_rows
        return min(self.batch_rows, _HELD_OUTPUTS // sum(counts) // len(self.classes or [None]))

    def _sums(
        self, table: Table, settings: Sequence[Points], *, summed: bool
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """For each setting, the sums of each run of rows that one walk can take."""
        counts = [len(next(iter(points.values()))) for points in settings]
        runs = table.runs(self.batch_rows)
        jobs = (Job(*self.encoder.with_points(run, settings), counts, summed) for run in runs)
        return zip(*(leaf_sums(self.ensemble, job) for job in jobs), strict=True)

    def _finish(self, sums: np.ndarray, rows: int = 1) -> Floats:
        values = self.ensemble.finish(sums, rows)
        return np.concatenate([1 - values, values]) if len(values) < len(self.classes or ()) else values


def as_tree_model(predictor: EstimatorModel, trial: Table) -> TreeModel:
    """Raises UnsupportedError for any other model. The caller checks that it predicts the same."""
    last = steps_of(predictor.estimator)[-1]
    try:
        ensemble = _READERS[library_of(last)](adapter_of(last))
        encoder = Encoder.of(predictor, single_precision=ensemble.single_precision)
    except (AttributeError, LookupError, TypeError, ValueError) as error:  # another library or version
        raise UnsupportedError from error
    width = len(encoder(trial.take(slice(1))))
    return TreeModel(predictor, ensemble, encoder, min(MOST_ROWS, ENCODED_CELLS // width + 1))
