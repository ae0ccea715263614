"""All that the analyses may ask of a model. A new kind of model answers here, and nowhere else."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from reportgen.models.contributions.explainer import Background, Explainer, Runner
from reportgen.models.contributions.opaque import OpaqueExplainer
from reportgen.models.equation.expression import Expression
from reportgen.models.equation.terms import Term
from reportgen.models.fitting import Fitting
from reportgen.models.links import PROBABILITY_LINKS, SCALES
from reportgen.sample import Sample
from reportgen.table import Floats, Table
from reportgen.values import Link

Points = Mapping[str, Floats]  # columns that are set together, with one value each per point
Method = Literal["equation", "trees", "prediction"]
# "softmax": one score for each class. "probability": a classifier that adds no scores, such as a forest.
Scale = Link | Literal["softmax", "probability"]

_LEAST_PROBABILITY = 2.0**-24  # that float32 can take from 1


@dataclass(frozen=True)
class Design:
    """`link(y) = intercept + values @ weights + offset` on some rows."""

    intercept: float
    terms: tuple[Term, ...]
    values: Floats  # (rows, terms)
    weights: Floats
    offset: Floats | None


class Model(ABC):
    method: ClassVar[Method]  # how its curves are computed, for the reader
    is_exact: ClassVar[bool] = True  # its curves are cheap on all rows, and release the GIL
    writes_in_place: ClassVar[bool] = False  # `curves` fills the arrays that it is given
    settings_per_batch: ClassVar[int] = 32  # that one call of `curves` serves as cheaply as one
    predictions_per_second: ClassVar[int] = 2**18  # roughly; by which a report sizes its work
    pair_rows: ClassVar[int] = 300  # behind a pair's surface that nobody asked for

    features: tuple[str, ...]
    classes: tuple[Any, ...] | None  # one label per output; None where the single output is a number
    link: Link  # the scale on which `design` adds
    bounds: tuple[float, float] | None  # to which its outputs are clipped
    offset: Expression | None  # part of the prediction, and no feature
    fitting: Fitting
    thread_safe: bool

    @abstractmethod
    def outputs(self, table: Table) -> Floats:
        """Predictions, or class probabilities, shaped (outputs, rows). One that is undefined is an error."""

    def unclipped(self) -> "Model":
        """The same model without its `bounds`."""
        return self

    def trial_outputs(self, table: Table) -> Floats:
        """The same for rows of our own making: NaN where undefined, as the user's table is not at fault."""
        return self.outputs(table)

    @abstractmethod
    def curves(
        self, table: Table, settings: Sequence[Points], into: Sequence[Floats] = ()
    ) -> Iterator[Floats]:
        """For each setting, the outputs at each of its points, shaped (outputs, rows, points).

        No two settings share a column. The arrays of `into` are shaped (points, rows).
        """

    def mean_curves(self, table: Table, settings: Sequence[Points]) -> Iterator[Floats] | None:
        """The plain means of `curves` over the rows; None if they cost as much as the curves."""
        return None

    @abstractmethod
    def rows_per_batch(self, counts: Sequence[int], *, only_means: bool) -> int:
        """How many rows one call of `curves` should take, for settings with these counts of points."""

    def prepare(self, rows: int, settings: int) -> None:  # noqa: B027
        """Announces a sweep, before its first batch."""

    @property
    def scale(self) -> Scale:
        """That of its margins."""
        return "probability" if self.classes and self.link == "identity" else self.link

    @property
    def links_a_probability(self) -> bool:
        """Whether its link is that of a probability, and not a transform of the target."""
        return self.link in PROBABILITY_LINKS and not self.fitting.transforms_response

    @property
    def is_slow(self) -> bool:
        """Whether each prediction looks through its training rows, so that a report asks for fewer."""
        return False

    def margins(self, table: Table) -> Floats:
        """Its predictions on the scale on which it adds, without any offset, shaped (outputs, rows).

        Two classes have one output, that of the last.
        """
        outputs = self.trial_outputs(table)
        if self.link in PROBABILITY_LINKS:  # a probability that was rounded to 0 or 1 has lost its score
            outputs = outputs.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        with np.errstate(divide="ignore", invalid="ignore"):
            return SCALES[self.link].forward(outputs[1:] if len(outputs) == 2 else outputs)

    def explainer(self, background: Background, runner: Runner) -> Explainer:
        """What takes its margins apart into Shapley values and parts."""
        return OpaqueExplainer(self, background, runner)

    def swapped_outputs(self, table: Table, swaps: Sequence[Points]) -> Iterator[Floats]:
        """The trial outputs, (outputs, 1, rows); then those under each swap, (outputs, repeats, rows).

        A swap holds new values for some columns, shaped (repeats, rows). No two swaps share a column.
        """
        yield self.trial_outputs(table)[:, np.newaxis]
        for swap in swaps:
            shape = next(iter(swap.values())).shape
            stacked = table.take(np.tile(np.arange(len(table)), shape[0]))
            values = {name: each.ravel() for name, each in swap.items()}
            yield self.trial_outputs(stacked.with_values(values)).reshape(-1, *shape)

    def design(self, table: Table) -> Design | None:
        """Its terms' contributions; None unless it is a weighted sum of terms, which can be refitted."""
        return None

    def refit(self, table: Table, sample: Sample) -> "Model | None":
        """The same model fitted to these rows in the same way; None if that cannot be done."""
        return None
