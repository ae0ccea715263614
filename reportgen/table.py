"""The one form of a table that models and analyses read."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from reportgen.errors import first_few

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]
Kind = Literal["number", "label", "auto"]

UNLABELLED = "(missing)"


def recode(codes: Floats, new: Sequence[float] | Floats) -> Floats:
    """`new[code]` for each code; missing stays missing."""
    return np.append(new, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def or_none(values: Floats) -> list:
    """As nested lists, with None for NaN."""
    return np.where(np.isnan(values), np.array(None), values).tolist()


def reading_order(label: str) -> tuple[str, str]:
    """A key for sorting that puts "run 2" before "Run 10"."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), label.casefold()), label


def to_days(moments: NDArray[np.datetime64]) -> Floats:
    """Days since 1970-01-01, with NaN for NaT."""
    return (moments.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def to_datetimes(days: Floats) -> NDArray[np.datetime64]:
    """The inverse of `to_days`, to the microsecond."""
    whole = np.floor(days)
    return whole.astype("datetime64[D]") + np.rint((days - whole) * 86_400e6).astype("timedelta64[us]")


@dataclass(frozen=True)
class Column:
    """Numbers, or positions in `levels` for a categorical column. NaN is missing in both."""

    values: Floats
    levels: tuple[Any, ...] | None = None
    dtype: Any = None  # as the caller held it, so that a model can be given the same
    is_date: bool = False  # the numbers are days since 1970-01-01, in UTC where a zone was given
    is_ordered: bool = False  # the levels stand in an order of their own
    level_numbers: tuple[float, ...] | None = None  # what each level stands for: 1 for yes, a labelled code

    @cached_property
    def codes(self) -> Integers:
        """The positions of a categorical column in which nothing is missing."""
        return self.values.astype(np.intp)

    def as_numbers(self) -> "Column":
        """The numbers that the levels stand for, if they stand for any; else the column itself."""
        return self if self.level_numbers is None else Column(recode(self.values, self.level_numbers))

    def as_labels(self) -> "Column":
        """The levels that occur, sorted as text, with missing values under a label of their own."""
        names = [*map(str, self.levels or ()), UNLABELLED]
        codes = np.nan_to_num(self.values, nan=len(names) - 1).astype(np.intp)
        present = sorted({names[code] for code in np.flatnonzero(np.bincount(codes))})
        places = {name: place for place, name in enumerate(present)}
        return Column(
            np.array([places.get(name, np.nan) for name in names], dtype=float)[codes], tuple(present)
        )


Columns = Mapping[str, Column]


@dataclass(frozen=True)
class Table:
    columns: Columns
    lines: Integers  # where each row stands in its source, for messages
    source: str = "the table"
    line_word: Literal["line", "row"] = "row"
    library: Literal["pandas", "polars", "numpy"] = "pandas"  # the kind of frame that a model is given

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> Column:
        return self.columns[name]

    def take(self, rows: Any) -> "Table":
        """The rows picked by a slice, a mask or positions."""
        columns = {name: replace(column, values=column.values[rows]) for name, column in self.columns.items()}
        return replace(self, columns=columns, lines=self.lines[rows])

    def runs(self, size: int) -> Iterator["Table"]:
        """Its rows in order, at most `size` at a time."""
        return (self.take(slice(at, at + size)) for at in range(0, len(self), size))

    def with_values(self, values: Mapping[str, Floats]) -> "Table":
        """The table with some columns set to other values; equations broadcast them."""
        changed = {name: replace(self[name], values=new) for name, new in values.items()}
        return replace(self, columns={**self.columns, **changed})

    def needs(self, names: Iterable[str]) -> list[tuple[str, Floats]]:
        """These columns' values. The first entry lacks nothing, so that rows count even with no column."""
        return [("", np.zeros(len(self))), *((name, self[name].values) for name in names)]

    def locate(self, mask: Mask) -> str:
        """Where the first marked rows stand, such as 'runs.csv, lines 4, 9, 12 and 30 more'."""
        lines = np.sort(self.lines[mask])
        word = self.line_word + "s" * (len(lines) > 1)
        return f"{self.source}, {word} {first_few(lines.tolist(), 3)}"


class Source(Protocol):
    """A file or frame whose columns are converted only when asked for."""

    @property
    def name(self) -> str: ...

    @property
    def headers(self) -> tuple[str, ...]: ...

    @property
    def labels(self) -> Mapping[str, str]:
        """The descriptions that a Stata or SPSS file gives its columns, by header."""

    def warnings(self) -> list[str]:
        """What the user should check about the columns that were read so far."""

    def header(self, name: str) -> str:
        """The header that `name` means, letter case and stray spaces aside, or an InputError."""

    def read(self, kinds: Mapping[str, Kind]) -> Table:
        """These columns, under the names asked for. Every call gives the same rows.

        A "number" column holds numbers or raises an InputError with the line and the value;
        dates count as numbers, and yes and no as 1 and 0.
        A "label" column has text levels, as typed. An "auto" column is whichever it holds.
        """
