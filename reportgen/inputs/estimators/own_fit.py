"""A fit's own response, weights, offset and groups, tied to the columns or the rows of the table."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from reportgen.errors import InputError
from reportgen.inputs.derived import proportion_of, sum_of
from reportgen.inputs.equations.formulas import Formula
from reportgen.inputs.equations.keys import link_of_target
from reportgen.inputs.estimators.pairing import Pairing
from reportgen.inputs.tables.frames import as_column
from reportgen.models.adapters.base import Training
from reportgen.models.equation.expression import Expression, Number, Sum, Variable, call
from reportgen.models.equation.printing import infix
from reportgen.models.levels import fold
from reportgen.models.links import SCALES
from reportgen.table import Column, Floats, Source, Table
from reportgen.values import Link

_RESPONSES: tuple[Link, ...] = ("identity", "log", "log1p", "sqrt", "log10", "log2", "inverse", "logit")


@dataclass
class OwnFit:
    """Each method finds one part of the fit, and records the columns and sentences that go with it."""

    rows: Training
    predictions: Floats  # for the table's rows, without an offset; NaN where there is none
    source: Source
    read: Callable[[Source], Table]  # the model's features
    recipes: dict[str, Callable[[Source], Column]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    total: str | None = None  # the column of trials

    def __post_init__(self) -> None:
        assert self.rows.predictions is not None
        self.pairing = Pairing([self.rows.predictions], [self.predictions], self.rows.frame, self.source)
        self.holds_the_fit = False

    def pair_by(self, target: Floats) -> None:
        """Tell rows apart by this target too, which is on the fit's scale, unless that loses most of them."""
        assert self.rows.predictions is not None
        own, theirs = [self.rows.predictions, self.rows.target], [self.predictions, target]
        pairing = Pairing(own, theirs, self.rows.frame, self.source)
        self.holds_the_fit = pairing.holds_the_fit
        if pairing.holds_the_fit or not self.pairing.holds_the_fit:
            self.pairing = pairing

    def response(self, name: str, target: Floats, stated: Link | None) -> Link | None:
        """The transform of the target to which it was fitted; None where the rows do not show it."""
        errors: dict[Link, float] = {}
        links = [*_RESPONSES, stated or "identity"]
        with suppress(InputError):
            links.append(link_of_target(Formula([name]).term(self.rows.response), name))
        for link in links:
            if sides := self._beside(name, target, self.rows.target, SCALES[link].forward):
                with np.errstate(invalid="ignore"):  # such as the logarithm of a count of 0
                    gaps = sides[0] - sides[1]
                    errors[link] = float(np.nan_to_num(np.std(gaps) + abs(np.mean(gaps)), nan=np.inf))
        if not errors:
            return None
        best, spread = min(errors, key=errors.__getitem__), np.std(self.rows.target)
        if stated and errors.get(stated, np.inf) <= 1e-6 * spread:  # however it is spelled
            return stated
        if errors[best] <= (0.01 if best == "identity" else 1e-6) * spread:  # a table may round its target
            return best
        if self._in_frame(name) is None and not self._rises_with(target):
            return None  # another measurement on the same rows
        raise InputError(
            f"The model was fitted to other values than {name!r}, and no usual transform gives them. "
            "Give the formula under [model], as `response`; or add the fit's own response to the table as a "
            "column, and make that data.target."
        )

    def counts(self, name: str, target: Floats) -> tuple[str | None, Floats]:
        """For binomial counts whose successes are the target: the column of their proportions, and those."""
        trials = self.rows.trials
        assert trials is not None
        successes = self.rows.target * trials
        sides = self._beside(name, target, successes, np.asarray)
        if not (np.allclose(*sides) if sides else np.nanmax(target) > 1):
            return None, target
        found = self._column(trials) or self._column(trials - successes)
        is_total = found is not None and found == self._column(trials)
        total = found if found and is_total else f"{name} (trials)"
        if found is None:
            self._by_rows(
                total,
                trials,
                "counts of trials",
                "Give the proportion as data.target and the trials as data.weights",
            )
        elif not is_total:
            self.recipes[total] = partial(sum_of, (name, found))
        of_trials = self.recipes.get(total) or partial(sum_of, (total,))
        self.recipes[share := f"{name} (proportion)"] = partial(proportion_of, name, of_trials)
        self.total = total
        self.notes.append(
            f"The model was fitted to counts, so the target is {name} as a proportion of the trials."
        )
        return share, self.recipes[share](self.source).values

    def weights(self) -> str | None:
        own, trials = self.rows.weights, self.rows.trials
        if own is None and trials is None:
            return None
        values = (1 if own is None else own) * (1 if trials is None else trials)
        name = (own is None and self.total) or self._column(np.asarray(values))
        if name:
            self.notes.append(f"Rows are weighted by {name}, as in the fit.")
            return name
        self.notes.append("Rows have the weights of the fit.")
        advice = (
            "Name a column of weights under [data], as `weights`; one that holds only 1 weights all alike"
        )
        return self._by_rows("weights of the fit", np.asarray(values), "row weights", advice)

    def agrees(self, own: Floats, stated: Floats) -> bool:
        """Whether a key's values for the table's rows are the fit's own, as far as rows can be paired."""
        sides = self.pairing.sorted_within(own, stated)
        return sides is None or np.allclose(*sides, rtol=1e-4, atol=1e-6)

    def offset(self) -> Expression | None:
        parts = [self._offset(values, at) for at, values in enumerate(self.rows.offsets)]
        if not parts:
            return None
        offset = parts[0] if len(parts) == 1 else Sum(tuple(parts))
        is_named = self.recipes.keys().isdisjoint(offset.features)
        self.notes.append(f"Predictions include the fit's offset{f', {infix(offset)}' * is_named}.")
        return offset

    def groups(self, *, required: bool) -> tuple[str, ...]:
        names = []
        for at, labels in enumerate(self.rows.groups):
            own = as_column(labels)
            codes = np.unique(own.values, return_inverse=True)[1].astype(float)
            found = list(self.pairing.columns_like(codes, _same_groups))
            # Several columns may part the rows alike, as a subject's code and height do.
            held = {str(level) for level in own.levels or ()}
            found.sort(key=lambda name: not held & set(self.source.read({name: "label"})[name].levels or ()))
            if own.levels is None:
                found = [*self.pairing.columns_like(own.values, _same_numbers), *found]
            if found:
                names.append(found[0])
            elif required or self.pairing.on_rows(codes) is not None:
                advice = "Name the columns of independent units under [data], as `clusters`"
                names.append(
                    self._by_rows("groups of the fit" + f" ({at + 1})" * bool(at), codes, "groups", advice)
                )
        return tuple(names)

    def _offset(self, values: Floats, at: int) -> Expression:
        if not np.ptp(values):
            return Number(float(values[0]))
        for name, column, rows in self.pairing.candidates():
            for expression in (Variable(name), call("log", Variable(name))) if column.levels is None else ():
                with np.errstate(all="ignore"):
                    rest = values[rows] - expression.compute({name: column})
                if np.isfinite(rest).all() and np.ptp(rest) < 1e-8 * np.ptp(values[rows]):
                    shift = float(rest.mean())  # of an exposure in other units
                    return Sum((expression, Number(shift))) if abs(shift) > 1e-8 else expression
        advice = 'Say under [model] how the table gives it, such as offset = "log(years)"'
        return Variable(
            self._by_rows("offset of the fit" + f" ({at + 1})" * bool(at), values, "an offset", advice)
        )

    def _column(self, values: Floats) -> str | None:
        return next(self.pairing.columns_like(values, _same_numbers), None)

    def _by_rows(self, name: str, values: Floats, what: str, advice: str) -> str:
        """A further column that holds the fit's values, which serves for this table alone."""
        if (placed := self.pairing.on_rows(values)) is None:
            raise _untied(what, self.source.name, advice)
        self.recipes[name] = partial(_placed, placed, self.read, self.read(self.source), what, advice)
        return name

    def _in_frame(self, name: str) -> Floats | None:
        held = [values for own, values in self.rows.frame.items() if fold(own) == fold(name)]
        return held[0].astype(float) if held and held[0].dtype.kind in "fiub" else None

    def _beside(
        self, name: str, target: Floats, own: Floats, forward: Callable[[Floats], Floats]
    ) -> tuple[Floats, Floats] | None:
        """Values of the fit, and the transformed target on the same rows."""
        with np.errstate(all="ignore"):
            if (held := self._in_frame(name)) is not None:
                return own, forward(held)
            return self.pairing.sorted_within(own, forward(target))

    def _rises_with(self, target: Floats) -> bool:
        """Whether the fit's response is a steady function of the target."""
        own, theirs = self.pairing.pairs
        steps = np.diff(self.rows.target[own][np.lexsort((self.rows.target[own], target[theirs]))])
        return len(own) >= 10 and bool(np.all(steps >= 0) or np.all(steps <= 0))


def _untied(what: str, source: str, advice: str) -> InputError:
    return InputError(f"The model was fitted with {what} that cannot be found in {source}. {advice}.")


def _same_numbers(values: np.ndarray, column: Column) -> bool:
    return column.levels is None and np.allclose(values, column.values, 1e-7, 0)


def _same_groups(codes: np.ndarray, column: Column) -> bool:
    theirs = np.unique(column.values, return_inverse=True)[1]
    return len(np.unique(codes)) == theirs.max() + 1 == len(np.unique(codes * (theirs.max() + 1) + theirs))


def _placed(
    values: Floats, read: Callable[[Source], Table], home: Table, what: str, advice: str, source: Source
) -> Column:
    columns = zip(home.columns.values(), read(source).columns.values(), strict=True)
    if not all(np.array_equal(ours.values, theirs.values, equal_nan=True) for ours, theirs in columns):
        raise _untied(what, source.name, advice)
    return Column(values)
