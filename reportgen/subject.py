"""What a report is about: the models, and the one set of rows on which they are analysed."""

from collections.abc import Mapping
from dataclasses import dataclass

from reportgen.models.protocol import Model
from reportgen.results import FrontPoint, Input, LeftOut
from reportgen.study.schema import Study
from reportgen.table import Column, Floats, Table


@dataclass(frozen=True)
class Predictor:
    model: Model
    output: int  # which of its outputs is explained
    table: Table
    test: Table | None
    estimator: str | None = None  # its type, if it came as an estimator
    needs_weights: bool = False
    front: tuple[FrontPoint, ...] = ()


@dataclass(frozen=True)
class Subject:
    """Rows are in a shuffled order that depends only on their values, so a sample is the first few."""

    study: Study  # with each column spelled one way
    inputs: tuple[Input, ...]
    main: Predictor
    compared: Mapping[str, Predictor]
    target: Floats  # for a classifier, the indicator of `class_label`
    test_target: Floats | None
    class_label: str | None
    clip: tuple[float, float] | None
    labels: Mapping[str, Column]  # identities and contrast columns; no value is missing, no level unused
    left_out: tuple[LeftOut, ...]
    test_rows_left_out: int

    @property
    def identities(self) -> dict[str, Column]:
        return {name: self.labels[name] for name in self.study.data.identities}

    def clipped(self, prediction: Floats) -> Floats:
        return prediction.clip(*self.clip) if self.clip else prediction
