"""An equation from whatever the study names: a file of any kind, a typed line or a list of terms."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen import limits
from reportgen.errors import InputError
from reportgen.inputs.equations import hall_of_fame
from reportgen.inputs.equations.binding import bind, resolve
from reportgen.inputs.equations.coefficient_files import ESTIMATE_HEADERS, read_coefficients
from reportgen.inputs.equations.coefficients import CoefficientTable
from reportgen.inputs.equations.equation_json import parse_equation_json
from reportgen.inputs.equations.equation_text import parse_equation
from reportgen.inputs.equations.formulas import Formula
from reportgen.inputs.equations.keys import with_keys
from reportgen.inputs.equations.proof.evidence import regression_target
from reportgen.inputs.equations.table_terms import plain_equation
from reportgen.inputs.equations.term_lists import parse_term, read_terms, with_family
from reportgen.inputs.tables.cells import Conventions
from reportgen.inputs.tables.opening import SheetSource, text_source
from reportgen.inputs.tables.text_files import check_file, read_utf8
from reportgen.models.equation.model import EquationModel
from reportgen.models.levels import fold
from reportgen.study.data import Data
from reportgen.study.models import ModelSource
from reportgen.table import Column, Kind, Source
from reportgen.values import FrontPoint

if TYPE_CHECKING:
    from reportgen.inputs.equations.proof.trials import Trials

_KINDS_OF_FILE = (
    "A model file is equation JSON, an equation as text, PySR's hall_of_fame.csv, a coefficient table "
    "with the columns 'term' and 'estimate', or a saved estimator."
)
# No term has one of these names.
_TABLE_HEADERS = {"equation", "estimate", "coef.", "coef", "coefficient", "coefficients", "params"}
_SERIES_HEADER = re.compile(rb'\A(?:"")?([,;\t])"?[0x]"?(?=[\r\n])')  # of params.to_csv() and R's coef()
_HEADER_LINE = re.compile(
    r'(?:^|[,;\t|])[ "]*(?:equation|estimate|coef\.?)[ "]*(?:[,;\t|]|\r?$)', re.I | re.M
)


@dataclass(frozen=True)
class LoadedEquation:
    equation: EquationModel
    front: tuple[FrontPoint, ...] = ()
    needs_weights: bool = False
    outcome: str | None = None  # of two, the one whose probability it gives, where that was proved
    keys: Mapping[str, Any] = field(default_factory=dict)  # what was proved, as the keys of [model]
    trials: "Trials | None" = None  # of a binomial model of counts


def read_equation(
    settings: ModelSource, folder: Path, source: Source, data: Data, class_label: Any = None
) -> LoadedEquation:
    """The equation that `settings` describes, with the columns of `source` as its features."""
    formula = _formula(settings, source)
    if settings.path:
        loaded = _read_file(folder / settings.path, settings, formula, data.target)
    else:
        _refuse_unused(settings, "complexity", "select")
        if settings.terms is not None:
            settings = with_family(settings, regression_target(source, data.target))
            terms = read_terms(settings, formula, source)
            return LoadedEquation(with_keys(terms, settings, source, data.target), needs_weights=True)
        with _within("The study's equation"):
            loaded = LoadedEquation(parse_equation(settings.equation or "", formula.headers))
    if isinstance(loaded, CoefficientTable):
        with _within(Path(settings.path or "").name):
            if target := regression_target(source, data.target):
                from reportgen.inputs.equations.proof.verdict import prove  # slow to import

                weights = data.weights and source.header(data.weights)
                verdict = prove(loaded, formula, source, settings, target, weights, class_label)
                return LoadedEquation(
                    verdict.equation, outcome=verdict.outcome, keys=verdict.keys, trials=verdict.trials
                )
            loaded = LoadedEquation(plain_equation(loaded, formula))
    equation = bind(loaded.equation, settings.variables, source)
    return replace(loaded, equation=with_keys(equation, settings, source, data.target))


def columns_in_terms(settings: ModelSource, folder: Path, source: Source, target: str) -> list[str]:
    """Those that a list of terms or a coefficient table names, found without reading the target.

    A wide table must keep them out of its results before such a model is fitted or proved. A faulty term
    is passed over, for `read_equation` to report.
    """
    formula, texts, names = _formula(settings, source), settings.terms or (), [*settings.variables.values()]
    with suppress(InputError):
        table = settings.path and _read_file(folder / settings.path, settings, formula, target)
        if isinstance(table, CoefficientTable):
            formula.expect(table.names)
            names += [n for name in table.names for part in formula.parts(name) for n in part.features]
    with suppress(InputError):
        for text in (*texts, settings.offset or "0"):
            names += [name for term in parse_term(text, formula) for name in term.features]
    return names


def _formula(settings: ModelSource, source: Source) -> Formula:
    @cache
    def read(name: str, kind: Kind) -> Column:
        column = resolve([name], settings.variables, source)[name]
        return source.read({column: kind})[column]

    return Formula([*source.headers, *settings.variables], read)


def load_equation(path: Path) -> EquationModel:
    """The equation in a file, with its names as the file spells them."""
    loaded = _read_file(path, ModelSource(path=str(path)), Formula(), None)
    with _within(path.name):
        return plain_equation(loaded, Formula()) if isinstance(loaded, CoefficientTable) else loaded.equation


def _read_file(
    path: Path, settings: ModelSource, formula: Formula, target: str | None
) -> LoadedEquation | CoefficientTable:
    check_file(path, limits.EQUATION_BYTES)
    conventions = Conventions(similar_labels="keep")
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from reportgen.inputs.tables.workbooks import read_workbook

        return _read_table(
            SheetSource(*read_workbook(path, None, _TABLE_HEADERS), conventions, "row"),
            settings,
            formula,
            target,
        )
    try:
        content = read_utf8(path)
    except InputError:
        raise InputError(f"{path.name} is not a text file. {_KINDS_OF_FILE}") from None
    content = _SERIES_HEADER.sub(rb"term\1estimate", content)
    text = content.decode()
    if re.match(r"[^\n]*Regression Results|Call:", text.lstrip()):
        raise InputError(
            f"{path.name} is a printed summary, whose coefficients are rounded. Save them in full with "
            'result.params.to_csv("model.csv"), or in R with write.csv(broom::tidy(fit), "model.csv").'
        )
    if suffix in (".py", ".toml", ".r", ".ipynb"):
        raise InputError(
            f'{_KINDS_OF_FILE} For a model in Python code, set object = "file.py:name" under [model].'
        )
    is_json = suffix == ".json" or text.lstrip().startswith("{")
    if not is_json and (suffix in (".csv", ".tsv") or _HEADER_LINE.search(text[:10_000])):
        return _read_table(
            text_source(content, path.name, _TABLE_HEADERS, conventions), settings, formula, target
        )
    with _within(path.name):
        _refuse_unused(settings, "complexity", "select")
        if not text.strip():
            raise InputError(f"The file is empty. {_KINDS_OF_FILE}")
        parsed = parse_equation_json(text, formula) if is_json else parse_equation(text, formula.headers)
        return parsed if isinstance(parsed, CoefficientTable) else LoadedEquation(parsed)


def _read_table(
    file: SheetSource, settings: ModelSource, formula: Formula, target: str | None
) -> LoadedEquation | CoefficientTable:
    own = set(map(fold, file.headers))
    with _within(file.name):
        if hall_of_fame.is_hall_of_fame(own):
            _refuse_unused(settings, "select")
            return LoadedEquation(*hall_of_fame.read_hall_of_fame(file, settings, formula.headers))
        if own.isdisjoint(ESTIMATE_HEADERS) or own >= set(map(fold, formula.headers)) > set():
            raise InputError(f"This table holds no model. {_KINDS_OF_FILE}")
        _refuse_unused(settings, "complexity")
        return read_coefficients(file, settings.select, formula, target)


def _refuse_unused(settings: ModelSource, *keys: str) -> None:
    uses = {"complexity": "a row of PySR's hall of fame", "select": "a model from a coefficient table"}
    for key in keys:
        if getattr(settings, key) is not None:
            raise InputError(f"The key {key!r} chooses {uses[key]}, which this model is not. Remove the key.")


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(place) else f"{place}: {error}") from None
