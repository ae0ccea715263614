"""Any fitted estimator or function as a model, through its own predictions."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.models.adapters.base import Classes, Predict, adapter_of
from reportgen.models.coding import Coding, ask_for_levels
from reportgen.models.fitting import Fitting
from reportgen.models.frames import FrameBuilder
from reportgen.models.libraries import library_of, steps_of
from reportgen.models.protocol import Model, Points
from reportgen.sample import Sample
from reportgen.table import Floats, Table
from reportgen.values import Link

_CALL_ROWS = 2**14
_CALL_CELLS = 2**21
_KEEP_THEIR_ROWS = ("sklearn.neighbors", "sklearn.svm", "sklearn.gaussian_process", "sklearn.kernel_ridge")

Refitter = Callable[[Table, Sample], Model | None]


@dataclass(frozen=True)
class EstimatorModel(Model):
    method, is_exact, settings_per_batch = "prediction", False, 1
    bounds = offset = None

    estimator: Any
    name: str
    builder: FrameBuilder
    call: Predict
    classes: Classes
    thread_safe: bool
    sklearn_config: Mapping[str, Any] | None  # scikit-learn keeps it per thread
    link: Link = "identity"
    fitting: Fitting = field(default_factory=Fitting)
    refitter: Refitter | None = None

    @classmethod
    def of(cls, estimator: Any, table: Table, coding: Coding | None = None) -> "EstimatorModel":
        """Without a `coding`, the table holds the estimator's columns, in order."""
        sklearn, adapter = sys.modules.get("sklearn"), adapter_of(estimator)
        own = (coding := coding or adapter.coding(table, {})).expand(table.take(slice(1)))
        quickest = adapter.for_table(own)
        return cls(
            adapter.estimator,
            adapter.name,
            FrameBuilder(coding, quickest.form(own)),
            *quickest.predictor(),
            thread_safe=_is_thread_safe(estimator),
            sklearn_config=sklearn.get_config() if sklearn else None,
            link=adapter.link,
            fitting=adapter.fitting,
        )

    def refit(self, table: Table, sample: Sample) -> Model | None:
        return self.refitter(table, sample) if self.refitter else None

    @property
    def features(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.builder.features

    @property
    def is_slow(self) -> bool:
        return type((steps_of(self.estimator) or [None])[-1]).__module__.startswith(_KEEP_THEIR_ROWS)

    def outputs(self, table: Table) -> Floats:
        return np.hstack([self._predict(run) for run in table.runs(self._rows_per_call)])

    def curves(
        self, table: Table, settings: Sequence[Points], into: Sequence[Floats] = ()
    ) -> Iterator[Floats]:
        return (self._curves(table, points) for points in settings)

    def rows_per_batch(self, counts: Sequence[int], *, only_means: bool) -> int:
        # With an array a call costs less, so the processor's cache matters more.
        return _CALL_ROWS // max(counts) // (2 if self.builder.form == "numpy" else 1)

    def _curves(self, table: Table, points: Points) -> Floats:
        count, size, parts = len(next(iter(points.values()))), self._rows_per_call, []
        for start in range(0, len(table) * count, size):
            rows, places = np.divmod(np.arange(start, min(start + size, len(table) * count)), count)
            stacked = table.take(rows).with_values({name: values[places] for name, values in points.items()})
            parts.append(
                self._predict(stacked, f" with {' and '.join(map(repr, points))} set to a grid value")
            )
        return np.hstack(parts).reshape(-1, len(table), count)

    def apply(self, call: Predict, table: Table) -> Any:
        """Hand the table to a part of the user's model; its failures are faults of the input."""
        config = self.sklearn_config
        try:
            with import_module("sklearn").config_context(**config) if config else nullcontext():
                return call(self.builder(table))
        except (MemoryError, InputError):
            raise
        except (Exception, SystemExit) as error:
            texts = [n for n in self.features if table[n].levels and n not in self.builder.trained]
            is_about_text = texts and "convert string" in str(error)
            advice = f". {ask_for_levels(texts[0])}" if is_about_text else ""
            raise InputError(f"The model ({self.name}) failed: {cause_of(error)}{advice}") from error

    @property
    def _rows_per_call(self) -> int:
        return max(1, min(_CALL_ROWS, _CALL_CELLS // max(1, len(self.features))))

    def _predict(self, table: Table, circumstance: str = "") -> Floats:
        returned = self.apply(self.call, table)
        try:
            values = np.asarray(returned, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The model ({self.name}) returned something other than numbers: {error}. "
                "A classifier needs predict_proba and classes_."
            ) from error
        width = len(self.classes or [None])
        if width == 2 and values.shape == (len(table),):
            values = np.column_stack([1 - values, values])
        if values.shape != (len(table), width) and (width > 1 or values.shape != (len(table),)):
            wanted = "one probability per row and class" if self.classes else "one number per row"
            raise InputError(
                f"The model ({self.name}) returned an array of shape {values.shape} for {len(table)} rows. "
                f"It must return {wanted}."
            )
        values = values.reshape(len(table), width).T
        if not (finite := np.isfinite(values).all(axis=0)).all():
            _, firsts = np.unique(table.lines[~finite], return_index=True)
            place = table.take(~finite).take(firsts).locate(np.ones(len(firsts), dtype=bool))
            raise InputError(
                f"{place}{circumstance}: the model ({self.name}) returned a value that is not finite."
            )
        if self.classes and values.size and not -1e-6 <= values.min() <= values.max() <= 1 + 1e-6:
            raise InputError(
                f"The classifier ({self.name}) gave values from {values.min():.3g} to {values.max():.3g}, "
                "which are no probabilities. Give a function that returns these scores, and say under "
                '[model] what scale they are on, such as link = "logit".'
            )
        return values


def agree(ours: Floats, theirs: Floats, tolerance: float = 1e-5, scale: Floats | None = None) -> bool:
    """Within this share of the largest of `scale`, which is by default `theirs`."""
    size = np.abs(theirs if scale is None else scale).max()
    return ours.shape == theirs.shape and bool(np.abs(ours - theirs).max() <= tolerance * size)


def cause_of(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:400]}"


def _is_thread_safe(estimator: Any) -> bool:
    """Whether it is built only from classes whose predictions are known to change no state."""
    parts = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    code = (part for part in parts if (callable(part) or hasattr(part, "fit")) and not isinstance(part, type))
    return all(adapter_of(each).follows_sklearn or library_of(each) == "numpy" for each in (estimator, *code))
