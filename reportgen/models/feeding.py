"""A table as the frame or array that an estimator takes, with the same dtypes in every batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from reportgen.errors import InputError
from reportgen.models import libraries
from reportgen.models.libraries import Levels
from reportgen.table import Column, Table


@dataclass(frozen=True)
class Feeder:
    features: tuple[str, ...]
    form: Literal["pandas", "polars", "numpy"]
    trained: Mapping[str, Levels]
    as_categories: bool  # XGBoost and LightGBM take labels only as pandas categoricals

    @classmethod
    def of(cls, estimator: Any, table: Table) -> "Feeder":
        features, first = tuple(table.columns), libraries.steps_of(estimator)[0]
        library, named = libraries.library_of(first), libraries.own_names(estimator, features) is not None
        trained = libraries.trained_levels(estimator, features)
        form: Any = table.library
        if library in ("xgboost", "lightgbm", "statsmodels"):
            form = "pandas" if named or (trained and library == "lightgbm") else "numpy"
        elif named and form == "numpy":
            form = "pandas"
        elif not named and library == "sklearn" and libraries.count_of(estimator):
            form = "numpy"
        return cls(features, form, trained, form == "pandas" and library in ("xgboost", "lightgbm"))

    def __call__(self, table: Table) -> Any:
        if self.form == "numpy":
            return self._array(table)
        if self.form == "polars":
            import polars as pl

            return pl.DataFrame([self._polars(name, table[name]) for name in self.features])
        import pandas as pd

        return pd.DataFrame({name: self._pandas(name, table[name]) for name in self.features}, copy=False)

    def levels(self, name: str, column: Column) -> list[Any]:
        """The column's levels as the model knows them: a file's "1" or "true" may have been 1 or True."""
        trained = self.trained.get(name, ())
        known = {_meaning(level): level for level in trained} | {str(level): level for level in trained}
        levels = column.levels or ()
        if not trained and column.dtype is None and {_meaning(level) for level in levels} <= {0.0, 1.0}:
            known = {1.0: True, 0.0: False} if not any(str(level)[:1].isdigit() for level in levels) else {}
        return [known.get(str(level), known.get(_meaning(level), level)) for level in levels]

    def _array(self, table: Table) -> np.ndarray:
        columns = [self._plain(name, table[name]) for name in self.features]
        return np.array(columns, dtype=np.result_type(*columns)).T.copy()

    def _plain(self, name: str, column: Column) -> np.ndarray:
        """Numbers in their NumPy dtype; text as objects, with NaN where it is missing."""
        if column.levels is None:
            dtype = column.dtype if isinstance(column.dtype, np.dtype) else _nearest_numpy(column)
            return column.values.astype(dtype if dtype.kind == "f" or _all_finite(column) else float)
        levels = self.levels(name, column)
        is_text = not levels or not all(
            isinstance(level, int | float | np.number | np.bool_) for level in levels
        )
        if _all_finite(column) and not is_text:
            return np.array(levels)[_positions(column)]
        return np.array([*levels, np.nan], dtype=object if is_text else float)[_positions(column)]

    def _pandas(self, name: str, column: Column) -> Any:
        import pandas as pd

        dtype = (
            column.dtype if isinstance(column.dtype, np.dtype | pd.api.extensions.ExtensionDtype) else None
        )
        if self.as_categories and (name in self.trained or self._is_text(name, column)):
            dtype = self._categories(name, column, dtype)
        if column.levels is not None and dtype is not None:
            levels = self.levels(name, column)
            if isinstance(dtype, pd.CategoricalDtype):
                by_text = {str(category): category for category in dtype.categories}
                levels = [by_text.get(str(level), level) for level in levels]
                return pd.Categorical.from_codes(
                    np.append(dtype.categories.get_indexer(levels), -1)[_positions(column)], dtype=dtype
                )
            taken = pd.array(levels, dtype=dtype).take(_positions(column), allow_fill=True)
            return pd.Series(
                taken, dtype=dtype if isinstance(dtype, np.dtype) and dtype.kind == "O" else None
            )
        if isinstance(dtype, pd.CategoricalDtype):
            return pd.Categorical.from_codes(dtype.categories.get_indexer(column.values), dtype=dtype)
        if dtype is None or isinstance(dtype, np.dtype):
            values = self._plain(name, column)
            return pd.Series(values, dtype=object) if values.dtype == object else values
        return pd.array(column.values, dtype=dtype)

    def _is_text(self, name: str, column: Column) -> bool:
        return any(isinstance(level, str) for level in self.levels(name, column))

    def _categories(self, name: str, column: Column, own: Any) -> Any:
        import pandas as pd

        if self.trained.get(name):
            return pd.CategoricalDtype(self.trained[name])
        if isinstance(own, pd.CategoricalDtype) or column.levels is None:
            return own
        return pd.CategoricalDtype(self.levels(name, column))

    def _polars(self, name: str, column: Column) -> Any:
        import polars as pl

        dtype = column.dtype if isinstance(column.dtype, pl.DataType) else None
        if column.levels is None:
            series = pl.Series(name, column.values, nan_to_null=True)
            return series if dtype is None else series.cast(dtype)
        return pl.Series(name, [*self.levels(name, column), None], dtype=dtype).gather(_positions(column))


def require_known_levels(feeder: Feeder, table: Table) -> None:
    """Refuse a column of which the model knows no level: an encoder would quietly ignore all of it."""
    for name, trained in feeder.trained.items():
        column = table[name]
        if trained and column.levels and set(trained).isdisjoint(feeder.levels(name, column)):
            raise InputError(
                f"{table.source}: column {name!r} holds {_few(column.levels)}, but the model was fitted on "
                f"{_few(trained)}. Code the column as it was coded for training."
            )


def _few(levels: Sequence[Any]) -> str:
    return ", ".join(map(repr, levels[:5])) + ", ..." * (len(levels) > 5)


def _meaning(level: Any) -> float | str:
    text = str(level).strip()
    try:
        return float({"true": "1", "false": "0"}.get(text.casefold(), text))
    except ValueError:
        return text


def _positions(column: Column) -> np.ndarray:
    """Positions in the levels, with -1 for missing."""
    return np.where(np.isnan(column.values), -1, column.values).astype(np.intp)


def _all_finite(column: Column) -> bool:
    return bool(np.isfinite(column.values).all())


def _nearest_numpy(column: Column) -> np.dtype:
    """The NumPy dtype for a polars or nullable pandas one, which go by the same names."""
    name = str(column.dtype).lower()
    return np.dtype(name if name in np.sctypeDict else float)
