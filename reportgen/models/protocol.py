"""What the analyses need from a model."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol

from reportgen.table import Floats, Table


class Model(Protocol):
    @property
    def method(self) -> Literal["equation", "trees", "prediction"]:
        """Which kind it is. `analysis/sweep.py` takes each kind's own short cuts."""

    @property
    def features(self) -> tuple[str, ...]:
        """The columns that the model reads."""

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """One label per output for a classifier; None where the single output is a number."""

    def outputs(self, table: Table) -> Floats:
        """Predictions, or class probabilities, shaped (outputs, rows)."""

    def curves(self, table: Table, points: Mapping[str, Floats]) -> Floats:
        """Outputs with the named columns set to each point in turn, shaped (outputs, rows, points)."""
