"""What the sections can ask about a model's uncertainty, whichever way it is refitted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from reportgen.models.equation.terms import Term
from reportgen.models.protocol import Model
from reportgen.stats.estimate import Estimate, Resampling
from reportgen.stats.jackknife import Folds
from reportgen.table import Floats, Integers, Mask

# Why there is no interval. Only stored results hold "link" and "lone level".
Obstacle = Literal[
    "estimator", "not refittable", "refit differs", "half fails", "no terms", "constant target",
    "collinear", "few rows", "no best fit", "undefined response", "many constants", "link", "lone level",
]  # fmt: skip

# A fit's own covariance stands alone, is joined with the jackknives, or understates the scatter.
CovarianceUse = Literal["alone", "joined", "understated"]


class Fit(Protocol):
    """One variation of the model."""

    @property
    def model(self) -> Model: ...

    @property
    def rows(self) -> Mask | slice:
        """Those that it describes."""


class WeightedFit(Fit, Protocol):
    @property
    def intercept(self) -> float: ...

    @property
    def weights(self) -> Floats: ...

    @property
    def terms(self) -> tuple[Term, ...]: ...

    def values(self, rows: Integers) -> Floats:
        """Those of its terms, shaped (rows, terms)."""

    @property
    def term_shares(self) -> Floats:
        """cov(contribution, total) / var(total), on its rows."""


@dataclass(frozen=True)
class HeldOut:
    outputs: Floats  # (outputs, rows); NaN where the other folds do not determine a prediction
    unseen_rows: int = 0  # with a level that no other fold has


class Refits:
    """As it stands, that of a model that is not refitted."""

    obstacle: Obstacle | None = None
    covariance_use: CovarianceUse | None = None
    constants: tuple[float, ...] = ()  # inside the terms, which are refitted with the weights
    held_weights: frozenset[int] = frozenset()  # the positions of those whose work such constants do

    @property
    def replicates(self) -> Mapping[Resampling, Sequence[WeightedFit]]:
        """The weights without each of the main folds."""
        return {}

    def for_output(self, output: int) -> "Refits":
        """The same for another of a classifier's outputs, with no further fit."""
        return self

    def estimate(
        self,
        value: float,
        statistic: Callable[[WeightedFit], float],
        *,
        terms: Sequence[int] | None = None,
        rows_vary: bool = False,
    ) -> Estimate:
        """Of a function of the terms' weights, which a model without terms does not have.

        `terms` are the positions of the only weights that it reads. `rows_vary` says that it describes
        the population and not just these rows, as a share does, which no covariance of the weights covers.
        """
        return Estimate(value)

    def weight(self, value: float, position: int) -> Estimate:
        """Of one term."""
        return self.estimate(value, lambda fit: fit.weights[position], terms=[position])

    def reshaped(self, value: float, positions: Sequence[int]) -> Estimate | None:
        """Of the effect of these terms together. None unless refits change more of them than the weights."""
        return None

    def constants_beside(self, feature: str) -> int:
        """How many more parameters than weights the terms that use the feature have."""
        return 0

    def combination(self, value: float, factors: Mapping[int, float]) -> Estimate:
        """Of a sum of weights, each times the factor at its position."""
        return self.estimate(
            value,
            lambda fit: sum(factor * fit.weights[at] for at, factor in factors.items()),
            terms=[*factors],
        )

    def estimate_any(self, value: float, statistic: Callable[[Fit], float]) -> Estimate:
        """Of a function of the refitted model and its rows."""
        return Estimate(value)

    def mean_predictions(self, feature: str, points: Floats, *, shift: bool = False) -> Floats:
        """Unclipped, with the feature set to each point in every row or, with `shift`, moved by it."""
        raise NotImplementedError

    def prepare(self, points: dict[str, Floats]) -> None:
        """Announces `mean_predictions` of several features, which may cost less together."""

    def around(
        self, means: Floats, feature: str, points: Floats, *, shift: bool = False, clipped: bool = False
    ) -> list[Estimate]:
        """Those mean predictions with their uncertainty."""
        return [Estimate(float(mean)) for mean in means]

    def earned(self, feature: str, change: Estimate) -> Estimate:
        """A change due to the feature, no surer than the evidence that the feature matters at all."""
        return change

    def is_settled(self, feature: str, change: Estimate) -> bool:
        """Whether the change's sign stands, however few the clusters behind a fit's own covariance."""
        return True

    def held_out(self) -> Floats | None:
        """Each row's unclipped prediction from weights fitted without its fold, if every fold has them."""
        return None

    def validate(self, folds: Folds) -> HeldOut | None:
        """The same for any folds, with stand-ins for the levels that a refit never saw. None if one fails."""
        return None
