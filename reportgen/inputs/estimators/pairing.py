"""Which of a table's rows and columns are those of a fit that kept its own."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import numpy as np

from reportgen.inputs.tables.frames import as_column
from reportgen.inputs.tables.readable import readable
from reportgen.models.levels import fold
from reportgen.table import Column, Floats, Integers, Source

_FEWEST_PAIRS = 10  # of rows, on which a column can be recognised
_ROUNDING = 1e-10


class Pairing:
    """Rows are told apart by keys, such as their prediction and target. The table's are NaN where unknown."""

    def __init__(
        self, own: list[Floats], table: list[Floats], frame: Mapping[str, np.ndarray], source: Source
    ) -> None:
        self._frame, self._source = frame, source
        self.n_rows, self.usable = len(table[0]), np.flatnonzero(np.isfinite(table).all(axis=0))
        codes = np.zeros(len(own[0]) + len(self.usable), dtype=np.intp)
        for ours, theirs in zip(own, table, strict=True):
            alike = _alike(np.concatenate([ours, theirs[self.usable]]))
            codes = np.unique(codes * (alike.max() + 1) + alike, return_inverse=True)[1]
        self._own, self._theirs = np.split(codes, [len(own[0])])
        self._counts = [np.bincount(each, minlength=codes.max() + 1) for each in (self._own, self._theirs)]

    @property
    def holds_the_fit(self) -> bool:
        """Whether every row of the fit is in the table."""
        return bool(np.all(self._counts[0] <= self._counts[1]))

    def sorted_within(self, own: Floats, theirs: Floats) -> tuple[Floats, Floats] | None:
        """Both sides' values, in one order, for the keys that they have equally often; None if few have."""
        is_even = self._counts[0] == self._counts[1]
        sides = [
            (v[is_even[c]], c[is_even[c]]) for v, c in ((own, self._own), (theirs[self.usable], self._theirs))
        ]
        if 2 * len(sides[0][0]) < max(len(self._own), len(self._theirs)):
            return None
        first, second = (values[np.lexsort((values, codes))] for values, codes in sides)
        return first, second

    @cached_property
    def pairs(self) -> tuple[Integers, Integers]:
        """Rows of the fit, and the rows of the table that they must be."""
        shared = np.flatnonzero(self._counts[0][self._theirs])
        if np.array_equal(self._own, self._theirs[shared]):
            return np.arange(len(self._own)), self.usable[shared]
        is_single = (self._counts[0] == 1) & (self._counts[1] == 1)
        own, theirs = (np.flatnonzero(is_single[codes]) for codes in (self._own, self._theirs))
        return own[np.argsort(self._own[own])], self.usable[theirs[np.argsort(self._theirs[theirs])]]

    def on_rows(self, values: Floats) -> Floats | None:
        """The fit's values on the table's rows; None unless each usable row is known to be one of the fit."""
        own, theirs = self.pairs
        if len(theirs) < len(self.usable):
            return None
        placed = np.full(self.n_rows, np.nan)
        placed[theirs] = values[own]
        return placed

    def columns_like(
        self, values: np.ndarray, is_like: Callable[[np.ndarray, Column], bool]
    ) -> Iterator[str]:
        """The table's columns that pass a test against the fit's values, row by row."""
        for name, column, rows in self.candidates():
            if not np.isnan(column.values).any() and is_like(values[rows], column):
                yield name

    def candidates(self) -> Iterator[tuple[str, Column, Integers | slice]]:
        """Each column of the table, with its values on some of the fit's rows, and which those are.

        They come from the table where its rows are the fit's, else from the fit's own frame.
        """
        own, theirs = self.pairs
        headers = {fold(header): header for header in self._source.headers}
        if len(own) >= min(_FEWEST_PAIRS, len(self._own)) and (
            not self._frame or 2 * len(own) > len(self._own)
        ):
            for name, column in self._columns.items():
                yield name, Column(column.values[theirs], column.levels), own
        else:
            for name, values in self._frame.items():
                if fold(name) in headers and values.dtype.kind in "fiubOU":
                    yield headers[fold(name)], as_column(values), slice(None)

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return readable(self._source, list(dict.fromkeys(self._source.headers)), "auto")[0]


def _alike(values: Floats) -> Integers:
    """A number for each value, shared by those that differ only by rounding."""
    order = np.argsort(values)
    codes = np.empty(len(values), dtype=np.intp)
    rising = values[order]
    is_step = np.diff(rising) > _ROUNDING * (np.abs(rising[1:]) + np.median(np.abs(rising)))
    codes[order] = np.concatenate([[0], np.cumsum(is_step)])
    return codes
