"""From a study to its models and the rows on which they are analysed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.errors import InputError, suggest
from reportgen.inputs.derived import with_columns
from reportgen.inputs.equations.reading import columns_in_terms
from reportgen.inputs.estimators.saved import is_estimator_file
from reportgen.inputs.loaded_model import LoadedModel
from reportgen.inputs.model_loading import load_model
from reportgen.inputs.names import named_columns, settle_names
from reportgen.inputs.repeated_rows import check_unseen
from reportgen.inputs.rows import canonical_order, complete_rows, counts_cases, weighted_rows
from reportgen.inputs.tables.opening import open_frame, open_table
from reportgen.inputs.tables.wide import as_long
from reportgen.inputs.targets import choose_class, read_outcomes, read_target
from reportgen.inputs.unfit_features import refuse_unfit_features
from reportgen.loaded import Candidate, LoadedStudy
from reportgen.models.adapters.base import Classes
from reportgen.models.equation.model import EquationModel
from reportgen.models.levels import fold, match_level
from reportgen.models.protocol import Model
from reportgen.sample import Sample
from reportgen.study.data import Data
from reportgen.study.schema import ContrastClaim, Study
from reportgen.table import Column, Floats, Source, Table
from reportgen.values import Input, LeftOut


@dataclass(frozen=True)
class _UsableRows:
    """The rows of one table that can be used, in the order of analysis."""

    tables: Sequence[Table]  # one per model
    sample: Sample
    labels: Mapping[str, Column]
    left_out: tuple[LeftOut, ...]

    @property
    def columns(self) -> dict[str, Column]:
        """What the main model reads, with the target."""
        return {**self.tables[0].columns, "": self.sample.outcomes or Column(self.sample.target)}


def load_study(study: Study, inputs: tuple[Input, ...], *, trust: bool) -> LoadedStudy:
    study, source, loaded = _load_models(study, trust)
    tables = [each.read(source) for each in loaded]
    needed = [each.needed_columns(table) for each, table in zip(loaded, tables, strict=True)]
    usable, _ = complete_rows(_needs(tables, needed), source.name)
    models = [each.bind(table.take(usable)) for each, table in zip(loaded, tables, strict=True)]

    classes = loaded[0].classes_of(models[0], source, study.data.target)
    if classes is None and study.main_model.class_label is not None:
        raise InputError("model.class is set, but the model predicts a number and has no classes. Remove it.")
    chosen = choose_class(study.main_model.class_label, classes) if classes else 0
    contrasted = [claim.column for claim in study.claims if isinstance(claim, ContrastClaim)]
    contrasted += [name for row in study.explain for name in row.where]
    contrasted += study.ranked_columns or ()
    counts = study.data.weights
    unfolds = bool(classes and counts and counts_cases(source, study.data.target, counts))
    rows = _read_rows(source, study.data, tables, needed, classes, chosen, contrasted, unfolds=unfolds)

    test, warnings = None, []
    notes: tuple[str, ...] = ()
    if study.data.test is not None:
        test_source = with_columns(_open(study, study.data.test, trust, loaded), loaded[0].recipes)
        test_tables = [each.read(test_source) for each in loaded]
        test = _read_rows(
            test_source, _for_test(study.data, test_source), test_tables, needed, classes, chosen
        )
        notes, warnings = check_unseen(rows.columns, test.columns, test_source.name), test_source.warnings()

    if unfolds:
        cells = f"The data came as {len(tables[0]):,} cells with their counts in {counts}"
        notes += (f"{cells}, and are analysed with one row for each case.",)
        study = study.model_copy(update={"data": study.data.model_copy(update={"weights": None})})

    clip, candidates = study.main_model.clip or models[0].bounds, []
    for at, (each, model) in enumerate(zip(loaded, models, strict=True)):
        table, test_table = rows.tables[at], test.tables[at] if test else None
        refuse_unfit_features(table, model)
        own = each.classes_of(model, source, study.data.target) if len(classes or ()) == 2 else None
        model, output = each.for_class(model, classes, chosen, own, table, rows.sample)
        model = each.examined(model, table, rows.sample, test_table)
        model = _finished(model, clip, () if at else notes)
        candidates.append(
            Candidate(model, output, table, test_table, each.estimator_name, each.needs_weights, each.front)
        )
    claims = [_settle_levels(c, rows.labels) if isinstance(c, ContrastClaim) else c for c in study.claims]
    shown = [study.data.target, *rows.labels, *(name for table in tables for name in table.columns)]
    return LoadedStudy(
        study=study.model_copy(update={"claims": tuple(claims)}),
        inputs=inputs,
        main=candidates[0],
        compared={other.name: each for other, each in zip(study.compare, candidates[1:], strict=True)},
        sample=rows.sample,
        test_sample=test.sample if test else None,
        class_label=str(classes[chosen]) if classes else None,
        clip=clip,
        labels=rows.labels,
        left_out=rows.left_out,
        test_rows_left_out=sum(gap.rows for gap in test.left_out) if test else 0,
        default_labels={n: source.labels[h] for n in shown if (h := source.header(n)) in source.labels},
        missing={name: int(np.isnan(column.values).sum()) for name, column in tables[0].columns.items()},
        test_identities=test.labels if test else {},
        warnings=(*source.warnings(), *warnings),
    )


def _open(study: Study, path: str, trust: bool, loaded: Sequence[LoadedModel] = ()) -> Source:
    def fits(sheet: Source) -> None:
        """Raises InputError for a sheet that lacks one of the main model's columns."""
        (loaded[0] if loaded else load_model(study.main_model, study, sheet, trust=trust)).read(sheet)

    source: Source
    if path in study.objects:
        name = "the table" if path == study.data.path else "the test table"
        source = open_frame(study.objects[path], name, study.data)
    else:
        source = open_table(study.folder / path, study.data, named_columns(study), fits)
    named = named_columns(study.model_copy(update={"labels": {}}))
    named += [name for each in loaded for name in (*each.kinds, *each.factor_of)]
    if study.data.wide and not loaded:
        stacked = as_long(source, study.data, named)
        for model in (study.main_model, *study.compare):
            if not (model.path and is_estimator_file(study.folder / model.path)):
                named += columns_in_terms(model, study.folder, stacked, study.data.target)
    return as_long(source, study.data, named)


def _load_models(study: Study, trust: bool) -> tuple[Study, Source, list[LoadedModel]]:
    """Also the study with the main model's own weights and groups, and the table with what models derive."""
    source = _open(study, study.data.path, trust)
    settings = {"model": study.main_model} | {
        f"compare[{at}]": other for at, other in enumerate(study.compare, 1)
    }
    loaded: list[LoadedModel] = []
    faults = []
    for key, setting in settings.items():
        try:
            loaded.append(load_model(setting, study, source, trust=trust))
        except InputError as error:
            faults.append(f"{key}: {error}")
            continue
        if key == "model":
            study, source = _as_fitted(study, loaded[0]), with_columns(source, loaded[0].recipes)
    recipes = {name: recipe for each in reversed(loaded) for name, recipe in each.recipes.items()}
    source = with_columns(
        _open(study, study.data.path, trust, loaded) if study.data.wide else source, recipes
    )
    features = [name for each in loaded for name in each.kinds]
    factors = {dummy: factor for each in loaded[:1] for dummy, factor in each.factor_of.items()}
    return settle_names(study, source, features, faults, factors), source, loaded


def _as_fitted(study: Study, main: LoadedModel) -> Study:
    data, fitting = study.data, main.fitting
    found = {
        "target": main.target or data.target,
        "weights": data.weights or fitting.weights,
        "clusters": data.clusters if data.clusters is not None else fitting.clusters or None,
    }
    return study.model_copy(update={"data": data.model_copy(update=found)})


def _for_test(data: Data, source: Source) -> Data:
    """A test table needs no labels, and is scored by the identities and clusters that it has."""
    headers = set(map(fold, source.headers))
    if data.weights and fold(data.weights) not in headers:
        raise InputError(
            f"data.weights: the rows are weighted by {data.weights!r}, which {source.name} lacks. Add that "
            "column to it, with 1 in every row if its rows count alike."
        )
    clusters = data.identities if data.clusters is None else data.clusters
    named = {"identities": data.identities, "clusters": clusters}
    held = {key: tuple(name for name in names if fold(name) in headers) for key, names in named.items()}
    return data.model_copy(update=held)


def _read_rows(
    source: Source,
    data: Data,
    tables: Sequence[Table],
    needed: Sequence[tuple[str, ...]],
    classes: Classes,
    chosen: int,
    contrasted: Sequence[str] = (),
    *,
    unfolds: bool = False,
) -> _UsableRows:
    target = read_target(source, data.target, classes, chosen)
    weights = source.read({data.weights: "number"} if data.weights else {})
    # Weights come last: a fit has none for the rows that it dropped for want of a feature.
    wanted = [(data.target, target), *_needs(tables, needed), *weights.needs(weights.columns)]
    rows, left_out = complete_rows(wanted, source.name)
    main = (data.target, data.weights, *needed[0])
    left_out = tuple(replace(gap, for_comparison=gap.column not in main) for gap in left_out)
    if data.weights:
        rows, weightless = weighted_rows(rows, weights, data.weights)
        left_out += () if unfolds else weightless
        if unfolds:
            rows, weights = np.repeat(rows, weights[data.weights].values[rows].astype(int)), source.read({})

    clusters = data.identities if data.clusters is None else data.clusters
    labels = source.read(dict.fromkeys([*data.identities, *contrasted], "label"))
    units = source.read(dict.fromkeys(clusters, "label"))
    outcomes = read_outcomes(source, data.target, classes) if classes else None
    rows = canonical_order(
        rows,
        {**tables[0].columns, **{name: labels[name] for name in data.identities}},
        {data.target: Column(target)},
        *(table.columns for table in (labels, *tables[1:], weights, units)),
        {data.target: outcomes} if outcomes else {},
    )
    sample = Sample(
        target, weights[data.weights].values if data.weights and not unfolds else None, {}, outcomes
    ).take(rows)
    return _UsableRows(
        [table.take(rows) for table in tables],
        replace(sample, clusters=_as_labels(units.take(rows))),
        _as_labels(labels.take(rows)),
        left_out,
    )


def _as_labels(table: Table) -> dict[str, Column]:
    return {name: column.as_labels() for name, column in table.columns.items()}


def _needs(tables: Sequence[Table], needed: Sequence[tuple[str, ...]]) -> list[tuple[str, Floats]]:
    return [need for table, names in zip(tables, needed, strict=True) for need in table.needs(names)]


def _finished(model: Any, clip: tuple[float, float] | None, notes: tuple[str, ...]) -> Model:
    if notes:
        model = replace(model, fitting=model.fitting.with_notes(*notes))
    return replace(model, bounds=clip) if clip and isinstance(model, EquationModel) else model


def _settle_levels(claim: ContrastClaim, labels: Mapping[str, Column]) -> ContrastClaim:
    """The claim with its levels spelled as in the table."""
    levels = labels[claim.column].levels or ()

    def spell(level: Any) -> str:
        if (position := match_level(level, levels)) is None:
            advice = suggest(str(level), levels)
            raise InputError(f"The claim {claim.text!r}: no row has {claim.column!r} = {level!r}. {advice}")
        return str(levels[position])

    higher, lower = (tuple(dict.fromkeys(map(spell, side))) for side in (claim.higher, claim.lower))
    if both := set(higher) & set(lower):
        raise InputError(f"The claim {claim.text!r} has {min(both)!r} in both higher and lower. Keep one.")
    return claim.model_copy(update={"higher": higher, "lower": lower})
