"""One term of an equation, as a component of its contributions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.models.contributions.components import Component
from reportgen.models.contributions.explainer import Background
from reportgen.models.equation.expression import Expression
from reportgen.models.equation.surfaces import separate
from reportgen.table import Floats, Table


@dataclass(frozen=True)
class WeightedTerm(Component):
    budget, batch_size = 2**28, 2**17

    features: tuple[str, ...]
    weight: float
    expression: Expression

    def values(self, model: Any, table: Table) -> Floats:
        return self.weight * self.expression.evaluate(table)[np.newaxis]

    def separates(self, held: Sequence[str]) -> bool:
        return bool(separate(self.expression, frozenset(held)))

    def separated(self, table: Table, held: Sequence[str], background: Background) -> Floats:
        total = np.zeros((1, len(table)))
        for scale, of_row, of_others in separate(self.expression, frozenset(held)):
            mean = background.mean(of_others.evaluate(background.table))
            total += self.weight * scale * mean * of_row.evaluate(table)
        return total
