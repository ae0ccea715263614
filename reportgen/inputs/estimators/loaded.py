"""An estimator as it was read, and what the rows then show about it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.inputs.derived import with_columns
from reportgen.inputs.equations.formulas import Formula
from reportgen.inputs.estimators.columns import in_learned_order, unseen_levels
from reportgen.inputs.estimators.misreadings import refuse_other_scale
from reportgen.inputs.loaded_model import LoadedModel, proved_by_refit
from reportgen.models.adapt import EstimatorReading, as_model, needed_columns
from reportgen.models.adapters.base import adapter_of
from reportgen.models.coding import Levels
from reportgen.models.frames import FrameBuilder
from reportgen.models.protocol import Model
from reportgen.sample import Sample
from reportgen.table import Source, Table

_TRIAL_ROWS = 500


@dataclass(frozen=True, kw_only=True)
class LoadedEstimator(LoadedModel):
    reading: EstimatorReading
    fitted_rows: int | None = None  # how many it has of its own, if the table holds them all
    doubted_target: str | None = None  # its name, if nothing says that the estimator predicts it as it is
    date_unit: str | None = None  # in which it is given a file's dates, if that changes its predictions

    def read(self, source: Source) -> Table:
        table = with_columns(source, self.recipes).read(self.kinds)
        ordered = {
            name: in_learned_order(table[name], known) for name, known in self.reading.coding.factors.items()
        }
        dates = {
            name: replace(column, dtype=np.dtype(f"M8[{self.date_unit}]"))
            for name, column in table.columns.items()
            if self.date_unit and column.is_date
        }
        return replace(table, columns={**table.columns, **ordered, **dates})

    def needed_columns(self, table: Table) -> tuple[str, ...]:
        offset = self.reading.offset
        return (
            *needed_columns(self.original, table, self.reading.coding),
            *(offset.features if offset else ()),
        )

    def bind(self, table: Table) -> Model:
        unseen_levels(table, self.reading.coding.factors, tolerant=True)
        formula = Formula(self.reading.coding.columns)
        model: Any = as_model(self.original, table, self.reading, formula.term)
        own, found = model.fitting, self.fitting
        group = next(iter(found.clusters), "groups of the fit")
        variances = [
            replace(
                each,
                group=group if each.group == "" else each.group,
                term=each.term and formula.spelled(each.term),
                correlations=tuple((term and formula.spelled(term), r) for term, r in each.correlations),
            )
            for each in own.variances
        ]
        fitting = replace(
            own,
            family=own.family or found.family,
            weights=found.weights,
            clusters=found.clusters,
            variances=tuple(variances),
            notes=found.notes,
        )
        return replace(model, fitting=fitting)

    def classes_of(self, model: Model, source: Source, target: str) -> tuple[Any, ...] | None:
        return self.reading.classes

    def examined(self, model: Any, table: Table, sample: Sample, test: Table | None) -> Model:
        factors = self.reading.coding.factors | self._hashed_levels(table, *([test] if test else []))
        notes = [*unseen_levels(table, factors), *(unseen_levels(test, factors, "test rows") if test else ())]
        fitting = model.fitting
        lacks_inference = model.method == "equation" and not any(fitting.reported)
        fitting = replace(fitting, is_proved=self.fitted_rows == len(sample) and not lacks_inference)
        if not fitting.is_proved and any(each.term for each in fitting.variances):
            fitting = replace(fitting, random_variance=None)  # it is that of other rows
        if adapter_of(self.original).is_plain_fit and model.method == "equation":
            if again := proved_by_refit(model, table, sample):
                fitting = again if lacks_inference else replace(fitting, is_proved=True)
            else:
                notes.append(
                    "A refit to these rows does not give the model's coefficients back, so it was fitted to "
                    "other rows, with other weights, or not to convergence."
                )
        if self.doubted_target and not fitting.is_proved:
            rows = slice(_TRIAL_ROWS)
            refuse_other_scale(model, table.take(rows), sample.take(rows), self.doubted_target)
        return replace(model, fitting=replace(fitting, notes=(*model.fitting.notes, *notes)))

    def _hashed_levels(self, *tables: Table) -> dict[str, Levels]:
        coding = self.reading.coding
        builder = FrameBuilder(coding, "pandas")
        labels = {
            name: tuple(dict.fromkeys(each for table in tables for each in builder.levels(name, table[name])))
            for name, known in coding.factors.items()
            if not known
        }
        return adapter_of(self.original).hashed_levels(labels, coding.columns)
