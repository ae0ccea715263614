"""A table with one column per label, as the long table that analyses read."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from reportgen import limits
from reportgen.errors import InputError
from reportgen.inputs.tables.cells import relabel
from reportgen.inputs.tables.headers import Named
from reportgen.inputs.tables.numbers import is_number, rounding
from reportgen.inputs.tables.readable import read_what_can_be
from reportgen.models.levels import fold
from reportgen.study.data import Data
from reportgen.table import Column, Kind, Source, Table

# Columns of numbers that, by their name, hold no results.
_COUNTER = re.compile(r"(.*[ _.])?id|seed|fold|run|rep|repeat|repetition|replicate|index|unnamed: 0|#|no\.?")
_RESULT = re.compile(r"[-+−]?[0-9]*[.,]?[0-9]+(?:\s*(?:[±(%*]|\+/?-).*)?")  # also 0.91 ± 0.02, to be reported


def as_long(source: Source, settings: Data, named: Collection[str] = ()) -> Source:
    """`source` in long form if `settings.wide` is set, else as it is. `named` columns are not stacked."""
    if settings.wide is None:
        return source
    return LongSource(source, settings.wide, settings.target, [*settings.identities, *named])


def wide_columns(source: Source, target: str) -> tuple[str, ...]:
    """The columns that would be stacked, if the table looks wide; else none.

    It looks wide if it lacks `target`, and has two or more columns of numbers besides one of labels.
    Those labels may be a first column of distinct whole numbers, which is then among the columns returned.
    """
    if fold(target) in map(fold, source.headers):
        return ()
    stacked = _result_columns(source, ())
    if 2 < len(stacked) == len(source.headers):
        first = read_what_can_be(source, stacked[:1])[stacked[0]].values
        return stacked if np.all(first % 1 == 0) and len(np.unique(first)) == len(first) else ()
    return stacked if 2 <= len(stacked) < len(source.headers) else ()


class LongSource(Named):
    """A row for each cell of the stacked columns: the column's name is its label, and the cell its target.

    Every column of the wide table can still be read, with each of its rows repeated.
    """

    def __init__(self, source: Source, label: str, target: str, kept: Collection[str]) -> None:
        own = {fold(label), fold(target)}
        if len(own) == 1:
            raise InputError("data.wide names the columns and data.target their values: give two names.")
        if clash := next((header for header in source.headers if fold(header) in own), None):
            raise InputError(
                f"data.wide: {source.name} already has a column {clash!r}. If the table has a row for each "
                f"{label!r}, remove the key; else choose names that no column has."
            )
        self._source, self._label, self._target = source, label, target
        self._stacked = _result_columns(source, kept)
        if len(self._stacked) < 2:
            raise InputError(
                f"data.wide: {source.name} needs two or more columns of numbers, one for each {label!r}, "
                f"besides those that the study names. It has {len(self._stacked)}."
            )
        self._n_rows = len(source.read({}))
        limits.enforce(self._n_rows * len(self._stacked), limits.WORKBOOK_CELLS, source.name, "results")
        super().__init__(source.name, [*source.headers, label, target])
        self.labels = source.labels

    def warnings(self) -> list[str]:
        return self._source.warnings()

    def read(self, kinds: Mapping[str, Kind]) -> Table:
        headers = {name: self.header(name) for name in kinds}
        others = {name: kinds[name] for name in kinds if headers[name] not in (self._label, self._target)}
        table = self._source.read(others).take(np.repeat(np.arange(self._n_rows), len(self._stacked)))
        columns = dict(table.columns)
        for name in kinds.keys() - others.keys():
            is_label = headers[name] == self._label
            columns[name] = self._labels(kinds[name]) if is_label else self._values(kinds[name])
        return replace(table, columns={name: columns[name] for name in kinds})

    def _labels(self, kind: Kind) -> Column:
        codes = np.tile(np.arange(len(self._stacked), dtype=np.float64), self._n_rows)
        if kind != "number":
            return relabel(Column(codes), self._stacked)
        try:
            return Column(np.array(self._stacked, dtype=np.float64)[codes.astype(np.intp)])
        except ValueError:
            raise InputError(f"{self._label!r} holds the names of columns, which are not numbers.") from None

    def _values(self, kind: Kind) -> Column:
        if kind != "label":
            results = self._source.read(dict.fromkeys(self._stacked, "number"))
            _refuse_counts(results)
            _refuse_summaries(results)
            return Column(np.column_stack([column.values for column in results.columns.values()]).ravel())
        levels: list[str] = []
        codes = []
        for column in self._source.read(dict.fromkeys(self._stacked, "label")).columns.values():
            codes.append(column.values + len(levels))
            levels += column.levels or ()
        return relabel(Column(np.column_stack(codes).ravel()), levels)


def _result_columns(source: Source, kept: Collection[str]) -> tuple[str, ...]:
    """The columns that hold numbers. Words among them are mistakes, to be reported."""
    folded = set(map(fold, kept))
    headers = [h for h in source.headers if fold(h) not in folded and not _COUNTER.fullmatch(fold(h))]
    for header in headers:
        source.header(header)  # two of one name would both be left out
    columns = read_what_can_be(source, headers).columns
    return tuple(header for header, column in columns.items() if _holds_results(column))


def _holds_results(column: Column) -> bool:
    present = column.values[~np.isnan(column.values)]
    if column.levels is None:
        return len(present) > 0 and not column.is_date
    counts = np.bincount(present.astype(np.intp), minlength=len(column.levels))
    is_result = [is_number(text) or bool(_RESULT.fullmatch(text)) for text in map(str, column.levels)]
    return bool(4 * counts[is_result].sum() >= len(present) > 0)


def _refuse_counts(results: Table) -> None:
    """Whole numbers far above every fractional result describe the row, as a data set's size does."""
    present = {header: c.values[~np.isnan(c.values)] for header, c in results.columns.items()}
    whole = [header for header, values in present.items() if np.all(values == np.rint(values))]
    fractions = [np.abs(values).max() for header, values in present.items() if header not in whole]
    for header in whole if len(fractions) > 1 else ():
        if np.median(present[header]) > 1.5 * max(fractions):
            raise InputError(
                f"{results.source}: column {header!r} holds whole numbers far above the other results, so it "
                "seems to describe the rows. Delete it, or use it as an identity or a feature."
            )


def _refuse_summaries(results: Table) -> None:
    """A column of the others' means would be ranked among them."""
    *others, (header, last) = results.columns.items()
    values = np.column_stack([column.values for _, column in others])
    counts = np.sum(~np.isnan(values), axis=1)
    rows = (counts > 1) & ~np.isnan(last.values)
    if rows.sum() < 3:
        return
    sums, stated = np.nansum(values[rows], axis=1), last.values[rows]
    within = rounding(stated).min() + 1e-9 * np.abs(stated)
    for word, expected in {"sums": sums, "means": sums / counts[rows]}.items():
        is_close = np.abs(stated - expected) <= 2 * within
        # Where the others are that close as well, the agreement says nothing.
        spread = np.nanmax(values[rows], axis=1) - np.nanmin(values[rows], axis=1)
        if is_close.all() and np.sum(spread > 10 * within) >= 3:
            raise InputError(
                f"{results.source}: column {header!r} holds the {word} of the columns before it. Delete it "
                "or, if it is a result in its own right, move it before them."
            )
