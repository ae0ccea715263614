"""As many of a table's columns as can be read."""

from collections.abc import Sequence
from dataclasses import replace

from reportgen.errors import InputError
from reportgen.table import Column, Kind, Source, Table


def readable(source: Source, names: Sequence[str], kind: Kind) -> tuple[dict[str, Column], list[str]]:
    """The columns, and why any other cannot be read.

    Halving finds the few broken columns without a pass over a large file for every column.
    """
    try:
        return dict(source.read(dict.fromkeys(names, kind)).columns), []
    except InputError as error:
        if len(names) <= 1:
            return {}, [str(error)]
    half = len(names) // 2
    first, second = readable(source, names[:half], kind), readable(source, names[half:], kind)
    return first[0] | second[0], first[1] + second[1]


def read_what_can_be(source: Source, names: Sequence[str]) -> Table:
    """These columns, for a look at what the study may not use. A faulty one is labels, or is left out."""
    found = readable(source, names, "auto")[0]
    found |= readable(source, [name for name in names if name not in found], "label")[0]
    return replace(source.read({}), columns={name: found[name] for name in names if name in found})
