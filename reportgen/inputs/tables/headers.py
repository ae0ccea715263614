"""Finding columns by name, and the header row by the names that it holds."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from statistics import median_low
from typing import Any

from reportgen import limits
from reportgen.errors import InputError, suggest
from reportgen.inputs.tables.numbers import to_number
from reportgen.models.levels import fold
from reportgen.table import Kind, Table

RawRow = Sequence[Any]


class Named(ABC):
    """The half of a `Source` that knows its columns' names."""

    def __init__(self, name: str, headers: Sequence[str]) -> None:
        limits.enforce(len(headers), limits.COLUMNS, name, "columns")
        self.name = name
        self.labels: Mapping[str, str] = {}
        self._warnings: dict[str, str] = {}
        self.headers = tuple(header for header in headers if header)
        self._by_position = headers
        self._positions: dict[str, list[int]] = {}
        for position, header in enumerate(headers):
            if header:
                self._positions.setdefault(fold(header), []).append(position)

    def warnings(self) -> list[str]:
        return list(self._warnings.values())

    def forget_warnings(self) -> None:
        """For after a look at columns that the study may not use."""
        self._warnings.clear()

    @abstractmethod
    def read(self, kinds: Mapping[str, Kind]) -> Table: ...

    def header(self, name: str) -> str:
        return self._by_position[self.position(name)]

    def position(self, name: str) -> int:
        alike = self._positions.get(fold(name), [])
        exact = [position for position in alike if self._by_position[position] == name]
        if len(exact or alike) == 1:
            return (exact or alike)[0]
        if exact:
            numbers = " and ".join(str(position + 1) for position in exact[:5])
            raise InputError(f"{self.name}: columns {numbers} share the name {name!r}. Rename all but one.")
        if alike:
            spellings = " or ".join(repr(self._by_position[position]) for position in alike[:5])
            raise InputError(
                f"{self.name}: {name!r} could mean the column {spellings}, which differ only in "
                "letter case or spacing. Spell one exactly."
            )
        raise InputError(f"{self.name} has no column {name[:200]!r}. {suggest(name[:200], self.headers)}")


def cell_text(cell: Any) -> str:
    """A cell as it was typed. A spreadsheet holds every number as a float."""
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def filled(row: RawRow) -> int:
    return sum(1 for cell in row if cell_text(cell))


def _words(row: RawRow) -> int:
    return sum(to_number(cell_text(cell), ".") is None for cell in row)


def find_header_row(rows: Sequence[RawRow], names: Collection[str]) -> tuple[tuple[int, int], int]:
    """How well these rows pass for a table with those columns, and which of them is its header."""
    wanted = set(map(fold, names))
    counts = [filled(row) for row in rows]
    matches = [len(wanted.intersection(fold(cell) for cell in row if isinstance(cell, str))) for row in rows]
    if any(matches):
        best = [index for index, count in enumerate(matches) if count == max(matches)]
        header = max(best, key=lambda index: (_words(rows[index]), counts[index]))
        return (matches[header], counts[header]), header
    usual = median_low([count for count in counts if count] or [0])
    header = next((index for index, count in enumerate(counts) if 2 * count >= usual), 0)
    return (0, sum(counts[header] for row in rows if len(row) == len(rows[header]))), header
