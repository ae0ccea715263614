"""From the table's columns to the numbers on which the trees split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from reportgen.models.estimator import EstimatorModel
from reportgen.models.libraries import kind_of, library_of, steps_of
from reportgen.models.trees.ensemble import UnsupportedError
from reportgen.table import Floats, Table

ENCODED_CELLS = 2**20  # in one batch

# Steps whose every output column depends on one input column.
_COLUMN_WISE = {
    "StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "PowerTransformer",
    "QuantileTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder", "KBinsDiscretizer",
    "Binarizer", "SplineTransformer", "SimpleImputer", "MissingIndicator", "VarianceThreshold",
    "SelectKBest", "SelectPercentile", "SelectFromModel",
}  # fmt: skip


@dataclass(frozen=True)
class Encoder:
    predictor: EstimatorModel
    steps: tuple[Any, ...]
    library: str  # that of the trees
    single_precision: bool

    @classmethod
    def of(cls, predictor: EstimatorModel, *, single_precision: bool) -> "Encoder":
        *steps, last = steps_of(predictor.estimator)
        if not all(map(_is_column_wise, steps)):
            raise UnsupportedError
        if kind_of(last).startswith("HistGradientBoosting") and last._preprocessor is not None:
            steps.append(last._preprocessor)
        return cls(predictor, tuple(steps), library_of(last), single_precision)

    def __call__(self, table: Table) -> Floats:
        """Shaped (encoded columns, rows)."""
        if self._is_plain(table):
            encoded = np.array([table[name].values for name in self.predictor.features])
        else:
            encoded = self.predictor.apply(self._transform, table).T
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(
                encoded.astype(np.float32) if self.single_precision else encoded, dtype=float
            )

    def in_batches(self, table: Table) -> Floats:
        """The same for a table of any size, with no second copy of it."""
        encoded = np.empty((len(self(table.take(slice(1)))), len(table)))
        size = max(1, ENCODED_CELLS // len(encoded))
        for start in range(0, len(table), size):
            encoded[:, start : start + size] = self(table.take(slice(start, start + size)))
        return encoded

    def features_of_columns(self, *encodings: tuple[Table, Floats]) -> np.ndarray:
        """The place of each encoded column's feature; 0 for one that is the same in all these tables.

        The first row is given features from rows in which a column is unlike its own. Each trial takes
        the features whose place has one bit set, so a column changes in the trials that spell its place.
        """
        table, first = encodings[0][0], encodings[0][1][:, :1]
        names, owner = self.predictor.features, np.zeros(len(first), dtype=np.int64)
        if self._is_plain(table):
            return np.arange(len(names))
        bits = np.arange(max(1, (len(names) - 1).bit_length()))[:, np.newaxis]
        for donors, encoded in (each for each in encodings if each[1].size):
            unlike = np.unique([_differ(*pair).argmax() for pair in zip(encoded, first, strict=True)])
            values = {
                name: np.where(at >> bits & 1, donors[name].values[unlike], table[name].values[0]).ravel()
                for at, name in enumerate(names)
            }
            trials = self(table.take(np.zeros(len(bits) * len(unlike), dtype=np.intp)).with_values(values))
            owner |= _differ(trials, first).reshape(len(first), len(bits), -1).any(axis=2) @ (1 << bits[:, 0])
        return owner

    def with_points(
        self, table: Table, settings: Sequence[Mapping[str, Floats]]
    ) -> tuple[Floats, Floats, np.ndarray]:
        """The encoded rows; the encoded points, shaped (columns, points); and each column's setting, or -1.

        A column belongs to the setting that changes it. To find that out, the first row is given each
        setting's points, and then its values from rows in which some column is unlike the first row's.
        """
        rows = self(table)
        unlike = np.unique(_differ(rows, rows[:, :1]).argmax(axis=1))
        tried = [
            {name: np.concatenate([values, table[name].values[unlike]]) for name, values in points.items()}
            for points in settings
        ]
        ends = np.cumsum([len(next(iter(each.values()))) for each in tried])
        probe = table.take(np.zeros(ends[-1], dtype=np.intp))
        for end, each in zip(ends, tried, strict=True):
            for name, values in each.items():
                probe[name].values[end - len(values) : end] = values
        owner = np.full(len(rows), -1, dtype=np.int64)
        points = np.zeros((len(rows), np.diff(ends, prepend=0).max() - len(unlike)))
        for place, encoded in enumerate(np.split(self(probe), ends[:-1], axis=1)):
            changed, count = _differ(encoded, rows[:, :1]).any(axis=1), encoded.shape[1] - len(unlike)
            owner[changed], points[changed, :count] = place, encoded[changed, :count]
        return rows, points, owner

    def _is_plain(self, table: Table) -> bool:
        """Whether the trees split on the features as the table holds them."""
        columns = (table[name] for name in self.predictor.features)
        return not (self.steps or self.predictor.builder.trained) and all(
            column.levels is None and not column.is_date and not _is_single(column.dtype)
            for column in columns
        )

    def _transform(self, features: Any) -> Floats:
        for step in self.steps:
            features = step.transform(features)
        if hasattr(features, "tocoo"):
            stored = features.tocoo()
            dense = np.full(stored.shape, np.nan if self.library == "xgboost" else 0.0)
            dense[stored.row, stored.col] = stored.data
            return dense
        if library_of(features) == "pandas":
            return np.column_stack([self._numbers(series) for _, series in features.items()])
        return np.asarray(features, dtype=float)

    def _numbers(self, series: Any) -> Floats:
        if series.dtype == "category" and self.library != "sklearn":
            return np.where(series.isna(), np.nan, series.cat.codes)
        return series.to_numpy(dtype=float, na_value=np.nan)


@lru_cache(maxsize=64)
def _is_single(dtype: Any) -> bool:
    """A dtype takes long to spell its name."""
    return "32" in str(dtype)


def _differ(values: Floats, first: Floats) -> np.ndarray:
    return (values != first) & ~(np.isnan(values) & np.isnan(first))


def _is_column_wise(step: Any) -> bool:
    match kind_of(step):
        case "Pipeline":
            return all(map(_is_column_wise, steps_of(step)))
        case "ColumnTransformer":
            return all(part == "drop" or _is_column_wise(part) for _, part, _ in step.transformers_)
        case "FunctionTransformer":
            return step.func is None or (isinstance(step.func, np.ufunc) and step.func.nin == 1)
    return kind_of(step) in _COLUMN_WISE
