"""An equation's functional shares under each refit, in which only its mixed terms are taken apart again."""

from collections.abc import Sequence

import numpy as np

from reportgen.models.equation.model import EquationModel
from reportgen.models.equation.surfaces import separate
from reportgen.models.protocol import Design
from reportgen.sample import Sample
from reportgen.stats.contributions import Contributions
from reportgen.stats.refit import WeightedFit
from reportgen.table import Floats, Table

_ROWS, _TANGLED_ROWS = 20_000, 1_000  # a term that is no product costs the square of the rows
_FOLDS, _MOST_TERMS = 40, 20_000  # about how many refits there are, and the terms that all may take apart


class TermShares:
    def __init__(self, design: Design, table: Table, sample: Sample, sets: Sequence[Sequence[str]]) -> None:
        self._table, self._sample, self._sets = table, sample, sets
        place = {feature: at for at, features in enumerate(sets) for feature in features}
        touched = [{place[feature] for feature in term.features} for term in design.terms]
        # A term's group; those between groups come last.
        self._homes = np.array([min(each) if len(each) == 1 else len(sets) for each in touched])
        self._mixed = np.flatnonzero(self._homes == len(sets))
        self._touched = sorted(set().union(*(touched[at] for at in self._mixed)))
        separates = all(
            separate(design.terms[at].expression, frozenset(sets[group]))
            for at in self._mixed
            for group in touched[at]
        )
        self._most = _ROWS if separates else _TANGLED_ROWS
        self.is_affordable = len(self._mixed) * (len(design.terms) + _FOLDS) <= _MOST_TERMS

    def of_fit(self, fit: WeightedFit) -> Floats:
        """Each set's share and, last, that of what lies between the sets."""
        rows = np.arange(len(self._sample))[fit.rows]
        rows = rows[rows < self._most]
        sample, values = self._sample.take(rows), fit.values(rows)
        total = values @ fit.weights
        total -= sample.mean(total)
        weighted = sample.counts * total
        sums = np.bincount(self._homes, fit.weights * (weighted @ values), len(self._sets) + 1)
        mixed = EquationModel(0, tuple(fit.terms[at] for at in self._mixed), tuple(fit.weights[self._mixed]))
        sets = [self._sets[at] for at in self._touched]
        moved = (
            weighted @ Contributions(mixed, self._table.take(rows), sample).centred_parts(sets).values[0].T
        )
        sums[self._touched] += moved
        sums[-1] -= moved.sum()
        with np.errstate(invalid="ignore", divide="ignore"):
            return sums / (weighted @ total)
