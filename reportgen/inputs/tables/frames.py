"""Frames in memory as a source of tables."""

import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from typing import Any, Literal

import numpy as np

from reportgen.errors import InputError
from reportgen.inputs.tables.cells import Cells, Conventions, check_column, encode, relabel
from reportgen.inputs.tables.headers import Named, cell_text
from reportgen.inputs.tables.numbers import yes_no
from reportgen.table import Column, Kind, Table, recode, to_days


class FrameSource(Named):
    """A pandas or polars frame, a mapping of names to arrays, or a 2-D array with columns x0, x1..."""

    def __init__(self, frame: Any, name: str = "the table") -> None:
        library: Literal["pandas", "polars", "numpy"] = "pandas"
        if _is(frame, "polars", "DataFrame"):
            library, keys, self._series, n_rows = "polars", frame.columns, frame.to_series, len(frame)
        elif _is(frame, "pandas", "DataFrame"):
            keys, self._series, n_rows = frame.columns, lambda position: frame.iloc[:, position], len(frame)
        elif isinstance(frame, np.ndarray) and frame.ndim == 2:
            library, keys = "numpy", [f"x{position}" for position in range(frame.shape[1])]
            self._series, n_rows = np.asarray(frame).T.__getitem__, len(frame)
        elif isinstance(frame, Mapping):
            keys, self._series, n_rows = frame, list(frame.values()).__getitem__, _common_length(frame, name)
        else:
            raise InputError(
                f"Expected a pandas or polars DataFrame, a dict of arrays or a 2-D array as {name}, "
                f"not this {type(frame).__name__}."
            )
        super().__init__(name, [str(key) for key in keys])
        self._rows = Table({}, np.arange(1, n_rows + 1), name, library=library)
        self._converted: dict[tuple[int, Kind], Column] = {}

    def read(self, kinds: Mapping[str, Kind]) -> Table:
        keys = {name: (self.position(name), kind) for name, kind in kinds.items()}
        for at, kind in (key for key in keys.values() if key not in self._converted):
            self._converted[at, kind] = convert_series(
                self._series(at), kind, self._by_position[at], self._rows
            )
        return replace(self._rows, columns={name: self._converted[key] for name, key in keys.items()})


def convert_series(
    series: Any, kind: Kind, header: str, rows: Table, conventions: Conventions | None = None
) -> Column:
    if kind == "label":
        return check_column(_as_labels(series, _as_held(series)), header, rows)
    column = as_column(series)
    if column.levels is not None and kind == "number":
        texts = replace(column, levels=tuple(map(str, column.levels)))
        numbers = Cells(texts, header, rows, conventions or Conventions()).convert(kind)
        column = replace(numbers, dtype=column.dtype)
    elif column.levels and (answers := yes_no(map(str, column.levels))):
        column = replace(column, level_numbers=tuple(answers[str(level)] for level in column.levels))
    return check_column(column, header, rows)


def as_column(series: Any) -> Column:
    """Numbers if the series holds numbers or dates, else its own values as levels."""
    dtype = getattr(series, "dtype", None)
    if _is(dtype, "polars", "Date") or _is(dtype, "polars", "Datetime"):
        return Column(to_days(series.to_numpy()), dtype=dtype, is_date=True)
    if getattr(dtype, "kind", None) == "M" and not hasattr(dtype, "pyarrow_dtype"):
        return Column(to_days(np.asarray(series, dtype="datetime64[us]")), dtype=dtype, is_date=True)
    column = _as_held(series)
    is_factor = _is(dtype, "pandas", "CategoricalDtype")
    if column.levels and not is_factor and all(isinstance(v, date | np.datetime64) for v in column.levels):
        moments = np.array([_in_utc(level) for level in column.levels], dtype="datetime64[us]")
        return Column(recode(column.values, to_days(moments)), dtype=column.dtype, is_date=True)
    return column


def _in_utc(moment: Any) -> Any:
    has_zone = isinstance(moment, datetime) and moment.tzinfo
    return moment.astimezone(UTC).replace(tzinfo=None) if has_zone else moment


def _as_held(series: Any) -> Column:
    if _is(series, "polars", "Series"):
        return _from_polars(series)
    if _is(getattr(series, "dtype", None), "pandas", "CategoricalDtype"):
        categorical = getattr(series, "array", series)
        codes = np.where(categorical.codes < 0, np.nan, categorical.codes)
        levels = tuple(categorical.categories.tolist())
        return _observed(Column(codes, levels, series.dtype, is_ordered=bool(categorical.ordered)))
    if hasattr(series, "to_numpy") and series.dtype.kind in "fiu":
        masked = {} if isinstance(series.dtype, np.dtype) else {"na_value": np.nan}
        return Column(series.to_numpy(dtype=np.float64, **masked), dtype=series.dtype)
    if hasattr(series, "factorize"):
        codes, distinct = series.factorize()
        return _from_cells(Column(np.where(codes < 0, np.nan, codes), tuple(distinct.tolist()), series.dtype))
    return _from_array(series)


def _from_array(series: Any) -> Column:
    values = np.asarray(series)
    if values.dtype.kind in "fiu":
        numbers = values.astype(np.float64, copy=False)
        is_masked = isinstance(series, np.ma.MaskedArray)
        return Column(np.where(series.mask, np.nan, numbers) if is_masked else numbers, dtype=values.dtype)
    if values.dtype.kind == "U" and not isinstance(series, np.ndarray):  # NumPy made NaN the text 'nan'
        values = np.array(series, dtype=object)
    cells = list(values) if values.dtype.kind in "mM" else values.tolist()
    return _from_cells(replace(encode(cells), dtype=values.dtype))


def _from_cells(encoded: Column) -> Column:
    cells = [None if _is_missing(cell) else cell for cell in encoded.levels or ()]
    present = [cell for cell in cells if cell is not None]
    if all(_is_number(cell) for cell in present):
        return Column(recode(encoded.values, np.array(cells, dtype=np.float64)), dtype=encoded.dtype)
    return relabel(encoded, cells)


def _from_polars(series: Any) -> Column:
    import polars as pl

    if series.dtype.is_numeric() or series.dtype == pl.Null:
        return Column(series.cast(pl.Float64).to_numpy(), dtype=series.dtype)
    if series.dtype.is_nested() or series.dtype == pl.Object:
        raise InputError(
            f"Column {series.name!r} has the type {series.dtype}; it must hold numbers or labels."
        )
    if isinstance(series.dtype, pl.Enum):
        codes = series.to_physical().cast(pl.Float64).to_numpy()
        return _observed(Column(codes, tuple(series.dtype.categories), series.dtype, is_ordered=True))
    encoded = replace(encode_series(series), dtype=series.dtype)
    return relabel(encoded, encoded.levels or ())


def encode_series(series: Any) -> Column:
    """`encode` for a polars series."""
    import polars as pl

    if series.dtype == pl.Categorical:
        series = series.cast(pl.String)
    distinct = series.drop_nulls().unique(maintain_order=True)
    codes = np.arange(len(distinct), dtype=np.float64)
    values = series.replace_strict(distinct, codes, default=None, return_dtype=pl.Float64)
    return Column(values.to_numpy(), tuple(distinct.to_list()))


def _observed(column: Column) -> Column:
    """A column with an order of its own, without the levels that no row has."""
    present = set(np.unique(column.values).tolist())
    levels = [level if code in present else None for code, level in enumerate(column.levels or ())]
    return relabel(column, levels, ordered=True)


def _as_labels(series: Any, column: Column) -> Column:
    if column.levels is None:
        missing = np.isnan(column.values)
        is_exact = np.all(np.abs(column.values[~missing]) < 2**53)  # longer identifiers collide as floats
        distinct, codes = np.unique(
            column.values if is_exact else np.where(missing, 0, np.array(list(series), dtype=object)),
            return_inverse=True,
        )
        column = _observed(Column(np.where(missing, np.nan, codes), tuple(distinct.tolist()), column.dtype))
    texts = [level if isinstance(level, str) else cell_text(level) for level in column.levels or ()]
    if column.levels and isinstance(column.levels[0], datetime | np.datetime64):
        days = [re.sub(r"[ T]00:00:00(\.0+)?$", "", text) for text in texts]
        texts = texts if any(":" in day for day in days) else days
    return relabel(column, [text or None for text in texts], ordered=True)


def _common_length(columns: Mapping[Any, Any], name: str) -> int:
    lengths = {}
    for key, values in columns.items():
        if isinstance(values, str) or not hasattr(values, "__len__") or getattr(values, "ndim", 1) != 1:
            raise InputError(
                f"In {name}, column {key!r} must be a list or a 1-D array, with a value per row."
            )
        lengths[len(values)] = key
    if len(lengths) > 1:
        sizes = ", ".join(f"{key!r} has {length}" for length, key in lengths.items())
        raise InputError(f"The columns of {name} differ in length: {sizes}.")
    return next(iter(lengths), 0)


def _is(value: Any, library: str, kind: str) -> bool:
    """`isinstance`, without loading a library that the caller has not loaded."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def _is_missing(cell: Any) -> bool:
    return cell is None or cell is getattr(sys.modules.get("pandas"), "NA", None) or bool(cell != cell)


def _is_number(cell: Any) -> bool:
    is_other = isinstance(cell, bool | np.bool_ | np.str_ | np.datetime64 | np.timedelta64 | complex)
    return hasattr(cell, "__float__") and not is_other
