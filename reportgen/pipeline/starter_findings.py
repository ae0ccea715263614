"""What a table and a model show about the study that they need."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.errors import InputError
from reportgen.inputs.derived import with_columns
from reportgen.inputs.identities import (
    REPEATS,
    choose_identities,
    is_numbering,
    label_columns,
    numbered_labels,
)
from reportgen.inputs.loaded_model import LoadedModel
from reportgen.inputs.loading import load_study
from reportgen.inputs.model_loading import load_model
from reportgen.inputs.tables.opening import open_table
from reportgen.inputs.tables.wide import wide_columns
from reportgen.inputs.targets import observed_classes, read_target
from reportgen.models.equation.model import EquationModel
from reportgen.stats.groups import groups_from_features, groups_from_identities
from reportgen.study.data import Data
from reportgen.study.models import MainModel
from reportgen.study.schema import Study
from reportgen.table import Source, Table
from reportgen.values import Link

_TRIAL_ROWS = 200
_RANKED = re.compile(r"(?i)method|model|algorithm|classifier|learner|system|solver|treatment|variety")


@dataclass(frozen=True)
class Findings:
    data: Mapping[str, Any] = field(default_factory=dict)  # keys of [data]
    model: Mapping[str, Any] = field(default_factory=dict)
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    faults: Sequence[str] = ()
    features: Sequence[str] = ()
    is_guess: bool = False  # no refit confirms the link


def examine_table(data: Path, target: str) -> Findings:
    """With no model, the labels are what is compared."""
    source = open_table(data, Data(path=str(data), target=target))
    stacked = wide_columns(source, target)
    labels, faults = label_columns(source, skip=stacked[1:] or [source.header(target)])
    count = len(source.read({}))
    numbered = {} if stacked else numbered_labels(source, labels, target)
    labels |= numbered
    if len(stacked) > 2 and (first := stacked[0]) == source.headers[0] and all(map(REPEATS.search, labels)):
        is_numbered = is_numbering(source.read({first: "auto"})[first])
        labels = dict(source.read({first: "label"} if is_numbered else {}).columns)
    sizes = {name: len(column.levels or ()) for name, column in labels.items()}
    names = sorted(
        (name for name in sizes if 2 <= sizes[name] <= count / (1 if stacked else 2)), key=lambda n: -sizes[n]
    )
    names = [name for name in names if not REPEATS.search(name)]
    if not names:
        raise InputError(f"{source.name} has no column of labels whose rows could be compared. Give --model.")
    if stacked:
        wide = next(name for name in ("Method", "Method name") if name not in source.headers)
        return Findings({"identities": [names[0], wide], "wide": wide}, faults=faults)
    read_target(source, target, None, 0)  # refuse now what a build would refuse
    sources = choose_identities({name: labels[name] for name in names}, source.read({}))
    chosen = sorted(dict.fromkeys([*sources, *names]), key=numbered.__contains__)[:2]
    chosen.sort(key=lambda name: (bool(_RANKED.search(name)), -sizes[name]))
    return Findings({"identities": chosen}, faults=faults)


def examine_model(data: Path, target: str, model_file: Path, trust: bool) -> Findings:
    settings = Data(path=str(data), target=target)
    source = open_table(data, settings)
    target = source.header(target)
    labels, faults = label_columns(source, skip=[target])
    # The labels are not among the columns of a model that names none.
    study = Study(
        data=settings.model_copy(update={"identities": tuple(labels)}), model=MainModel(path=str(model_file))
    )
    model = load_model(study.main_model, study, source, trust=trust)
    if target in map(with_columns(source, model.recipes).header, model.kinds):
        raise InputError(f"The model reads {target!r}, so that column cannot be its target. Check --target.")
    table, fitting = model.read(source), model.fitting
    guess = {} if model.keys or fitting.is_proved else _likely_link(model, table, source, target)
    keys = {**model.keys, **guess}
    clusters = [name for name in fitting.clusters if name in source.headers]
    labels |= numbered_labels(source, labels, target, [*model.kinds, fitting.weights or ""])
    identities = tuple(dict.fromkeys([*clusters, *choose_identities(labels, table)]))
    # Loading the study and predicting refuse now what a build would refuse.
    loaded = load_study(
        Study(
            data=settings.model_copy(update={"identities": identities}),
            model=MainModel.model_validate({"path": str(model_file), **keys}),
        ),
        (),
        trust=trust,
    )
    main = loaded.main
    is_guess = bool(guess) and not main.model.fitting.is_proved
    # Outcomes and counts have their usual links. A measurement's logarithm may have any base or shift.
    if is_guess and guess["link"] == "log" and (loaded.sample.target % 1).any():
        raise InputError(
            f'The equation predicts {target!r} better with link = "log" than as it stands, but '
            "no refit confirms that, and another link or transform may be the true one. Say under [model] "
            'how it was fitted, with `link` or `response`; link = "identity" takes it as it stands.'
        )
    main.model.outputs(main.table if main.model.is_exact else main.table.take(slice(_TRIAL_ROWS)))
    features = main.model.features
    rows = replace(loaded.main.table, columns={name: loaded.main.table[name] for name in features})
    groups = groups_from_identities(rows, loaded.identities)
    if identities and all(members == (name,) for name, members in groups.items()):
        # No feature describes a label, and the identities' groups would hide the rest under "other".
        groups = groups_from_features(features)
    if loaded.class_label and len(loaded.main.model.classes or ()) <= 2:
        keys["class"] = loaded.class_label
    faults = [fault for fault in faults if not any(f"column {name!r}" in fault for name in identities)]
    found = {
        "identities": identities,
        "weights": fitting.weights in source.headers and fitting.weights,
        "clusters": clusters,
    }
    stated = {key: value for key, value in found.items() if value}
    return Findings(stated, keys, groups, faults, features, is_guess)


def _likely_link(loaded: LoadedModel, table: Table, source: Source, target: str) -> dict[str, str]:
    """Of an equation that cannot be proved on these rows: only the right one predicts well."""
    equation = loaded.original
    if (
        not isinstance(equation, EquationModel)
        or equation.link != "identity"
        or equation.bounds
        or loaded.front
    ):
        return {}
    found: list[tuple[float, dict[str, str]]] = []
    trials: list[tuple[Link, int]] = [("identity", 1), ("log", 1), ("logit", 1), ("logit", 0)]
    for link, chosen in trials:
        with suppress(InputError), np.errstate(all="ignore"):
            classes = observed_classes(source, target) if link == "logit" else None
            actual = read_target(source, target, classes, chosen)
            squares = (replace(equation, link=link).outputs(table)[0] - actual) ** 2
            if len(known := squares[~np.isnan(squares)]) and known.mean() < np.nanvar(actual):
                keys = {"link": link, **({"class": str(classes[chosen])} if classes else {})}
                found.append((known.mean(), {} if link == "identity" else keys))
    return min(found, key=lambda each: each[0], default=(0, {}))[1]
