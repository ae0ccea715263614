"""One frozen table behind its CSV, Markdown, HTML and LaTeX forms."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

SHOWN_ROWS = 30
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Align = Literal["text", "decimal", "right"]


@dataclass(frozen=True)
class Field:
    """A column as a reader sees it. Its cells are plain text."""

    header: str
    cells: tuple[str, ...]
    align: Align

    @property
    def padding(self) -> tuple[tuple[bool, int], ...]:
        """What each cell lacks to line up on the decimal point: the point itself, and how many digits."""
        tails = [
            re.sub(r"^[^.]*\d|^\D*$", "", cell) if self.align == "decimal" else "" for cell in self.cells
        ]
        digits = [len(tail.replace(".", "")) for tail in tails]
        has_point = any("." in tail for tail in tails)
        return tuple(
            (has_point and "." not in t, max(digits) - n) for t, n in zip(tails, digits, strict=True)
        )


@dataclass(frozen=True)
class Tabular:
    records: Mapping[str, Sequence[Any]]  # every row at full precision, under column names
    fields: tuple[Field, ...]
    hidden_rows: int = 0
    ruled_rows: tuple[int, ...] = ()  # those with a rule above them

    @property
    def n_rows(self) -> int:
        return len(self.fields[0].cells)

    def to_csv(self) -> bytes:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(self.records)
        writer.writerows(
            zip(*(map(_spreadsheet_safe, values) for values in self.records.values()), strict=True)
        )
        return text.getvalue().encode()


Show = tuple[str, Callable[[Any], str], Align]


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
