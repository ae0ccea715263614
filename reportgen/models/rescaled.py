"""A model with what its own predictions leave out: an offset, a link, or the way back from its response."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.models.contributions.explainer import Background, Explainer, Runner
from reportgen.models.equation.expression import Expression
from reportgen.models.estimator import Refitter
from reportgen.models.fitting import Fitting
from reportgen.models.links import SCALES
from reportgen.models.protocol import Model, Points, Scale
from reportgen.sample import Sample
from reportgen.table import Floats, Table
from reportgen.values import Link


@dataclass(frozen=True)
class Rescaled(Model):
    """`inner`'s last output is taken to the scale `own_link`, moved by the offset, and taken back."""

    bounds = None

    inner: Model
    own_link: Link
    ways_back: tuple[Link, ...]  # in the order in which they are taken
    offset: Expression | None
    classes: tuple[Any, ...] | None  # two, if the result is the probability of the second
    fitting: Fitting
    refitter: Refitter | None = None
    shift: float = 0.0  # on the scale `own_link`: it takes out a starting value that the offset replaces

    def __post_init__(self) -> None:
        of_speed = ("method", "is_exact", "settings_per_batch", "predictions_per_second", "pair_rows")
        for name in ("features", "thread_safe", *of_speed):
            object.__setattr__(self, name, getattr(self.inner, name))
        object.__setattr__(
            self, "link", next((way for way in self.ways_back if way != "identity"), "identity")
        )

    def outputs(self, table: Table) -> Floats:
        values = self._rescale(self.inner.outputs(table), self._offsets(table))
        if (undefined := ~np.isfinite(values[-1])).any():
            raise InputError(
                f"{table.locate(undefined)}: with its offset and response, the model has no finite "
                "prediction. Correct those rows, or check the keys `offset` and `response`."
            )
        return values

    def trial_outputs(self, table: Table) -> Floats:
        values = self._rescale(self.inner.trial_outputs(table), self._offsets(table))
        return np.where(np.isfinite(values), values, np.nan)

    def curves(
        self, table: Table, settings: Sequence[Points], into: Sequence[Floats] = ()
    ) -> Iterator[Floats]:
        offsets = self._offsets(table)[:, np.newaxis]
        return (self._rescale(each, offsets) for each in self.inner.curves(table, settings))

    def swapped_outputs(self, table: Table, swaps: Sequence[Points]) -> Iterator[Floats]:
        offsets = self._offsets(table)
        return (self._rescale(each, offsets) for each in self.inner.swapped_outputs(table, swaps))

    def rows_per_batch(self, counts: Sequence[int], *, only_means: bool) -> int:
        return self.inner.rows_per_batch(counts, only_means=False)

    def prepare(self, rows: int, settings: int) -> None:
        self.inner.prepare(rows, settings)

    @property
    def is_slow(self) -> bool:
        return self.inner.is_slow

    @property
    def scale(self) -> Scale:
        return self.link if self.inner.scale == "identity" else self.inner.scale

    def margins(self, table: Table) -> Floats:
        return self.inner.margins(table) + self.shift

    def explainer(self, background: Background, runner: Runner) -> Explainer:
        return self.inner.explainer(background, runner)

    def refit(self, table: Table, sample: Sample) -> Model | None:
        return self.refitter(table, sample) if self.refitter else None

    def _offsets(self, table: Table) -> Floats:
        return np.zeros(1) if self.offset is None else self.offset.evaluate(table)

    def _rescale(self, outputs: Floats, offsets: Floats) -> Floats:
        values = outputs[-1:].astype(float)
        if self.offset is not None or self.ways_back != (self.own_link,):
            with np.errstate(all="ignore"):
                values = SCALES[self.own_link].forward(values) + self.shift + offsets
                for way in self.ways_back:
                    values = SCALES[way].backward(values)
        return np.concatenate([1 - values, values]) if self.classes else values
