"""What is asked of an estimator, with the answers for a function or one from an unknown library."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from reportgen.errors import InputError
from reportgen.models.coding import Coding, Levels
from reportgen.models.equation.expression import Expression, Variable
from reportgen.models.equation.model import EquationModel
from reportgen.models.equation.terms import Term
from reportgen.models.fitting import Fitting
from reportgen.models.libraries import library_of, steps_of
from reportgen.table import Floats, Table
from reportgen.values import Link

Predict = Callable[[Any], Any]
Classes = Levels | None
TermReader = Callable[[str], Expression]  # from the name of a term in a formula

# Each has a module of its name in this package, with a class `LibraryAdapter`.
_LIBRARIES = ("catboost", "interpret", "lightgbm", "pygam", "sklearn", "statsmodels", "xgboost")


@dataclass(frozen=True)
class Training:
    """Rows to fit to, or what a fit kept of its own."""

    features: Any
    target: Floats  # for a classifier, positions in its classes
    weights: Floats | None = None
    offsets: Sequence[Floats] = ()  # which add up
    trials: Floats | None = None  # of binomial counts, whose proportions are the target
    groups: Sequence[np.ndarray] = ()  # the labels of a mixed, GEE or clustered fit
    frame: Mapping[str, np.ndarray] = field(default_factory=dict)  # all the columns that it was shown
    response: str = ""  # the left side of its formula
    predictions: Floats | None = None  # its last output for these rows, without the offsets


class Adapter:
    follows_sklearn: ClassVar[bool] = False  # it can be cloned, and changes no state as it predicts
    takes_offsets: ClassVar[bool] = False  # as it is fitted
    precision: ClassVar[float] = 1e-9  # to which its predictions can be worked out again

    takes_numbers = False  # and no labels, but for those of `levels`
    link: Link = "identity"  # whose way back its predictions have taken
    fitting = Fitting()  # what is known even where it is no equation
    is_plain_fit = False  # its coefficients are the unpenalised ones of its family
    lost: tuple[str, ...] = ()  # keys of the study that must say what it was fitted with, and did not keep
    base_margin = 0.0  # what it adds to a prediction, unless it is given an offset
    raw_classes: Classes = None  # of a classifier that gives scores on a scale that it does not know

    def __init__(self, estimator: Any) -> None:
        self.estimator, self.name = estimator, getattr(estimator, "__name__", type(estimator).__name__)

    def seems_weighted(self) -> bool:
        """Whether its first tree shows rows of unequal weight. Some settings and losses look the same."""
        return False

    def is_fitted(self) -> bool:
        if not (self.follows_sklearn and hasattr(self.estimator, "fit")):
            return True
        from sklearn.utils.validation import NotFittedError, check_is_fitted

        with suppress(NotFittedError):
            return check_is_fitted(self.estimator) is None
        return False

    def names(self, headers: Sequence[str]) -> tuple[str, ...] | None:
        """The columns on which it was fitted, or None if it knows them only by position."""
        return tuple(map(str, getattr(self.estimator, "feature_names_in_", ()))) or None

    def count(self) -> int | None:
        """How many columns it takes, if it says."""
        return getattr(self.estimator, "n_features_in_", None)

    def landmarks(self) -> Sequence[Floats]:
        """For each column, values that lay within its range in training, such as thresholds."""
        return ()

    def levels(self, names: Sequence[str]) -> dict[str, Levels]:
        """The columns that it takes as labels, with the levels that it knows (none if it does not say)."""
        return {}

    def hashed_levels(self, labels: Mapping[str, Levels], names: Sequence[str]) -> dict[str, Levels]:
        """Where it keeps only hashes: those of the labels that it saw, and a stand-in for any others."""
        return {}

    def codes(self, table: Table, stated: Mapping[str, Levels]) -> dict[str, Levels]:
        """The categories that it takes as codes, with the level of each (none where labels are codes).

        The study has `stated` some, which the caller adds.
        """
        return {}

    def coding(self, table: Table, stated: Mapping[str, Levels]) -> Coding:
        """For a table that holds its columns, in its order."""
        levels, codes = self.levels(names := tuple(table.columns)), self.codes(table, stated)
        for name, given in stated.items():
            if (own := codes.get(name)) and list(map(str, own)) != list(map(str, given)):
                raise InputError(
                    f"`levels` gives {name!r} another order than the model's own, which is "
                    f"{', '.join(map(repr, own[:12]))}. Remove that key."
                )
        # Labels that it knows by name have no codes.
        codes |= {
            n: given for n, given in stated.items() if not any(isinstance(v, str) for v in levels.get(n, ()))
        }
        return Coding(names, levels, codes, takes_numbers=self.takes_numbers)

    def form(self, table: Table) -> str:
        """The library of the frames that it is given."""
        return "pandas" if table.library == "numpy" and self.names(tuple(table.columns)) else table.library

    def predictor(self) -> tuple[Predict, Classes]:
        """What predicts from a frame, and the classes whose probabilities it gives."""
        if (classes := getattr(self.estimator, "classes_", None)) is None:
            return getattr(self.estimator, "predict", self.estimator), None
        if any(np.ndim(label) for label in classes):
            raise InputError(
                f"The model ({self.name}) predicts several targets. Fit one model for the study's target."
            )
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError(
                f"The classifier ({self.name}) gives no probabilities. Wrap it in CalibratedClassifierCV."
            )
        return self.estimator.predict_proba, tuple(np.asarray(classes).tolist())

    def for_table(self, table: Table) -> "Adapter":
        """One that predicts the same for such tables, and may be quicker."""
        return self

    def without_response(self) -> tuple[Any, Link | None]:
        """The estimator inside one that transforms its target, and that transform; else itself."""
        return self.estimator, None

    def equation(self, table: Table, read_term: TermReader) -> EquationModel | None:
        """The equation that its coefficients spell, for its last output. The caller checks the two agree."""
        return None

    def training(self) -> Training | None:
        """Its own rows, if it kept them."""
        return None

    def refit(self, rows: Training) -> Any:
        """An estimator with the same settings fitted to these rows, or None."""
        is_cloneable = hasattr(self.estimator, "get_params") and hasattr(self.estimator, "fit")
        return refit_clone(self.estimator, rows) if is_cloneable else None


def adapter_of(estimator: Any) -> Adapter:
    """A search, or a Pipeline of one step, is taken for the estimator that it holds."""
    if len(steps := steps_of(estimator)) == 1:
        estimator = steps[0]
    if (library := library_of(estimator)) not in _LIBRARIES:
        return Adapter(estimator)
    return import_module(f"{__package__}.{library}").LibraryAdapter(estimator)


def refit_clone(
    estimator: Any, rows: Training, settings: Mapping[str, Any] | None = None, **extras: Any
) -> Any:
    """With a seed wherever it had none, and with encoders that bear a level that these rows lack."""
    from sklearn.base import clone

    twin = clone(estimator).set_params(**settings or {})
    for key, value in twin.get_params().items():
        owner, _, name = key.rpartition("__")
        kind = type(twin.get_params()[owner] if owner else twin).__name__ if name == "handle_unknown" else ""
        if name == "random_state" and value is None:
            twin.set_params(**{key: 0})
        elif name == "memory":  # a Pipeline's cache, on disk
            twin.set_params(**{key: None})
        elif name == "verbose" and not isinstance(value, str) and value and value > 0:
            twin.set_params(**{key: False})
        elif kind == "OneHotEncoder" and value == "error":
            twin.set_params(**{key: "ignore"})
        elif kind == "OrdinalEncoder" and value == "error":
            twin.set_params(**{key: "use_encoded_value", f"{owner}__unknown_value": -1})
    if rows.weights is not None:
        route, last = "", twin
        while hasattr(last, "steps"):
            route, last = f"{route}{last.steps[-1][0]}__", last.steps[-1][1]
        extras[f"{route}sample_weight"] = rows.weights
    classes = getattr(estimator, "classes_", None)
    target = rows.target if classes is None else np.asarray(classes)[rows.target.astype(np.intp)]
    twin.fit(rows.features, target, **extras)
    return twin


def weighted_columns(
    intercept: float, weights: Sequence[float], table: Table, link: Link, fitting: Fitting
) -> EquationModel | None:
    """None unless there is a weight per column, and each holds numbers."""
    if len(weights) != len(table.columns) or any(c.levels or c.is_date for c in table.columns.values()):
        return None
    terms = tuple(Term(name, Variable(name)) for name in table.columns)
    return EquationModel(intercept, terms, tuple(weights), link=link, fitting=fitting)
