"""A prediction as a sum of parts: an equation's terms, or any other model's main effects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.models.equation.printing import infix
from reportgen.models.protocol import Design
from reportgen.stats.groups import INTERACTIONS, Groups, group_of
from reportgen.table import Floats

_ROUNDING = 1e-6


@dataclass(frozen=True)
class Summand:
    name: str
    expression: str | None
    features: tuple[str, ...]
    group: str


@dataclass(frozen=True)
class Decomposition:
    intercept: float
    parts: tuple[Summand, ...]
    values: Floats  # (rows, parts)
    weights: Floats  # all 1 for main effects

    def total(self, positions: Sequence[int], weights: Floats | None = None) -> Floats:
        """The summed contribution of some parts, added in order so that equal rows give equal sums."""
        weights = self.weights if weights is None else weights
        total = np.zeros(len(self.values))
        for position in positions:
            total += weights[position] * self.values[:, position]
        return total

    def using(self, feature: str) -> list[int]:
        return [position for position, part in enumerate(self.parts) if feature in part.features]


def decompose_design(design: Design, groups: Groups) -> Decomposition:
    parts = tuple(
        Summand(term.name, infix(term.expression), tuple(term.features), group_of(term.features, groups))
        for term in design.terms
    )
    return Decomposition(design.intercept, parts, design.values, design.weights)


def decompose_prediction(
    mean: float, main_effects: Floats, rest: Floats, features: Sequence[str], groups: Groups
) -> Decomposition:
    """From main effects shaped (rows, features), and what they leave of each row's prediction."""
    parts = [Summand(feature, None, (feature,), group_of([feature], groups)) for feature in features]
    parts.append(
        Summand(
            f"{INTERACTIONS} (rest)" if INTERACTIONS in features else INTERACTIONS, None, (), INTERACTIONS
        )
    )
    # Boosters keep their leaves in single precision, whose rounding is no interaction.
    if np.abs(rest).max() <= _ROUNDING * np.ptp(main_effects.sum(axis=1)):
        rest = np.zeros_like(rest)
    return Decomposition(mean, tuple(parts), np.vstack([main_effects.T, rest]).T, np.ones(len(parts)))
