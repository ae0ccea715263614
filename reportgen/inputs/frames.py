"""Frames in memory as a source of tables."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from reportgen.errors import InputError, suggest
from reportgen.table import Column, Table


def fold(name: str) -> str:
    return re.sub(r"\s+", " ", name).strip().casefold()


def find_header(name: str, headers: Sequence[str], source: str) -> str:
    """The header that `name` means, letter case and stray spaces aside."""
    if name in headers:
        return name
    matches = [header for header in headers if fold(header) == fold(name)]
    if len(matches) > 1:
        raise InputError(f"{source}: {name!r} could mean any of the columns {matches}. Spell one exactly.")
    if not matches:
        raise InputError(f"{source} has no column {name!r}. {suggest(name, headers)}")
    return matches[0]


@dataclass(frozen=True)
class FrameSource:
    """A pandas or polars frame, or a mapping of names to arrays."""

    frame: Any
    name: str = "the table"

    @property
    def headers(self) -> tuple[str, ...]:
        return tuple(map(str, self._keys))

    @property
    def _keys(self) -> list[Any]:
        return list(self.frame if isinstance(self.frame, Mapping) else self.frame.columns)

    def header(self, name: str) -> str:
        return find_header(name, self.headers, self.name)

    def read(self, kinds: Mapping[str, Literal["number", "label", "auto"]]) -> Table:
        keys = dict(zip(self.headers, self._keys, strict=True))
        columns = {name: as_column(self.frame[keys[self.header(name)]]) for name in kinds}
        n_rows = len(self.frame[self._keys[0]])
        polars = sys.modules.get("polars")
        is_polars = polars is not None and isinstance(self.frame, polars.DataFrame)
        return Table(columns, np.arange(1, n_rows + 1), self.name, library="polars" if is_polars else "pandas")


def as_column(series: Any) -> Column:
    values = np.asarray(series)
    if values.dtype.kind in "fiu":
        return Column(values.astype(np.float64, copy=False), dtype=series.dtype)
    levels, codes = np.unique(values, return_inverse=True)
    return Column(codes.astype(np.float64), tuple(levels.tolist()), series.dtype)
