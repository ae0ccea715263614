"""One frozen table behind its CSV, Markdown, HTML and LaTeX forms."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, Literal

from reportgen.present.formats import Format, bounds, fixed

SHOWN_ROWS = 30
WRAPPED_WIDTH = 22  # characters
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Align = Literal["text", "decimal", "right"]


@dataclass(frozen=True)
class Field:
    """A column as a reader sees it. Its cells are plain text."""

    header: str
    cells: tuple[str, ...]
    align: Align
    bold: tuple[int, ...] = ()  # the rows whose cells stand out
    group: str | None = None  # a header above it and its neighbours of the same group

    @property
    def longest_word(self) -> int:
        return max(map(len, " ".join((self.header, *self.cells)).split(" ")))

    @property
    def least_width(self) -> float:
        """In ems. Text wraps, and a very long word is broken; a number is not."""
        if self.align == "text":
            return 0.5 * min(max(map(len, (self.header, *self.cells))), WRAPPED_WIDTH)
        numbers = (
            len(cell) + point + digits for cell, (point, digits) in zip(self.cells, self.padding, strict=True)
        )
        return 0.5 * max(self.longest_word, *numbers, 0)

    @cached_property
    def padding(self) -> tuple[tuple[bool, int], ...]:
        """What each cell lacks to line up on the decimal point: the point itself, and how many digits."""
        tails = [
            re.sub(r"^[^.]*\d|^\D*$", "", cell) if self.align == "decimal" else "" for cell in self.cells
        ]
        digits = [len(tail.replace(".", "")) for tail in tails]
        has_point = any("." in tail for tail in tails)
        return tuple(
            (False, 0) if cell.isalpha() else (has_point and "." not in tail, max(digits) - n)
            for cell, tail, n in zip(self.cells, tails, digits, strict=True)
        )


@dataclass(frozen=True)
class Tabular:
    records: Mapping[str, Sequence[Any]]  # every row at full precision, under column names
    fields: tuple[Field, ...]
    hidden_rows: int = 0
    ruled_rows: tuple[int, ...] = ()  # those with a rule above them
    indented_rows: tuple[int, ...] = ()  # whose first cell belongs under a row above
    quotes_author: bool = False  # its cells hold the author's own sentences, which may cite

    @property
    def n_rows(self) -> int:
        return len(self.fields[0].cells)

    @property
    def unspaced_fields(self) -> list[int]:
        """The positions of those that hold a word too long to keep whole."""
        return [at for at, field in enumerate(self.fields) if field.longest_word > WRAPPED_WIDTH]

    def to_csv(self) -> bytes:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.records)
        writer.writerows(
            zip(*(map(_spreadsheet_safe, values) for values in self.records.values()), strict=True)
        )
        return text.getvalue().encode()


Show = tuple[str, Callable[[Any], str], Align]
Records = dict[str, Callable[[Any], Any]]


def attributes(*names: str) -> Records:
    return {name: attrgetter(name) for name in names}


def ends(attribute: str, prefix: str = "") -> Records:
    """An interval as two columns."""

    def end(position: int) -> Callable[[Any], float | None]:
        return lambda row: (getattr(row, attribute) or (None, None))[position]

    return {f"{prefix}low": end(0), f"{prefix}high": end(1)}


def show_number(header: str, attribute: str, write: Format = fixed, *, optional: bool = False) -> Show:
    def cell(row: Any) -> str:
        value = getattr(row, attribute, None)
        return "" if value is None and optional else write(value)

    return header, cell, "decimal"


def show_interval(attribute: str, write: Format) -> Show:
    return "95% interval", lambda row: bounds(getattr(row, attribute), write), "right"


def tabulate(
    rows: Sequence[Any],
    records: Mapping[str, Callable[[Any], Any]],
    shows: Iterable[Show | None],
    shown: Sequence[Any] | None = None,
) -> Tabular:
    """A table of `rows`, of which a reader sees the first of `shown`. Columns with no text are dropped."""
    shown = rows if shown is None else shown
    visible = shown[:SHOWN_ROWS]
    fields = [
        Field(header, tuple(map(write, visible)), align) for header, write, align in filter(None, shows)
    ]
    return Tabular(
        {name: [read(row) for row in rows] for name, read in records.items()},
        tuple(field for field in fields if any(field.cells) or not visible),
        len(shown) - len(visible),
    )


def _spreadsheet_safe(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; a leading apostrophe keeps it text."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
