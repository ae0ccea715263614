"""The names and units under which a reader meets a study's columns, terms and amounts."""

import hashlib
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from reportgen.models.equation.expression import Expression
from reportgen.models.equation.parser import parse_expression
from reportgen.models.equation.printing import display
from reportgen.models.levels import fold
from reportgen.models.links import is_formula, linked
from reportgen.present.formats import Units, could_be_years, date, fixed, plain, significant, span
from reportgen.present.measures import Unit
from reportgen.present.nouns import name_and_unit, names_an_event, truth_of
from reportgen.present.tabular import Field, Tabular
from reportgen.stats.scores import leading_measure
from reportgen.study.schema import Study

SHOWN_BARS = 20
COLOURED = 8  # groups or classes that a figure can tell apart
_WORDY = 16


class Vocabulary(NamedTuple):
    noun: str
    part: str
    ranked: str  # what a row of the table of effects stands for
    spread: str
    baseline: str


_OF_TERMS = Vocabulary("equation", "term", "term", "β", "Intercept")
_OF_MAIN_EFFECTS = Vocabulary("model", "part", "feature", "SD", "Mean prediction")


class Wording:
    """Stored results can be worded without their study, which only measures must do without."""

    def __init__(self, results: Any, study: Study | None = None) -> None:
        self.results = results
        self._study = study
        self._labels = results.data.labels | (study.labels if study else {})
        self._by_folded = {fold(name): label for name, label in self._labels.items()}
        self._terms = {term.term: term for term in results.terms}
        self._expressions: dict[str, Expression] = {}
        self.has_model = results.model.method is not None
        self.is_equation = results.model.method == "equation"
        self.noun, self.part, self.ranked, self.spread, self.baseline = (
            _OF_TERMS if self.is_equation else _OF_MAIN_EFFECTS
        )
        if results.is_regression:
            self.noun = "model"
        self._features = {row.feature: row for row in results.features}
        self._scale = results.model.scale or results.model.link
        self.scale = "transformed" if is_formula(self._scale) else self._scale  # on which the model adds
        self.has_link = self.scale not in ("identity", "probability")
        data, has_link = results.data, self.has_link
        self.classifies = results.model.class_label is not None
        self.classes = results.model.classes  # none, unless the report covers more than two
        self.measure = leading_measure(self.classifies, bool(self.classes))
        # Whether models are compared by R² on the supplied rows, beside which that of labels can stand.
        self.compares_by_fit = not self.classifies and all(score.split != "test" for score in results.scores)
        # Before format 2, an estimator's parts were read off a grid, on the scale of its output.
        self.parts_since = 1 if self.is_equation and not (results.model.estimator and has_link) else 2
        self.units = Units(data.sd or abs(data.mean))
        self.target_unit = Unit(
            self.units, (data.sd if data.highest > data.lowest else abs(data.mean)) or 1.0
        )
        on_link_scale = max((abs(term.beta) for term in results.terms), default=1.0)
        self.effect_units = Units(on_link_scale) if has_link else self.units
        # Log-odds and logarithms have no unit, so their changes count as they are.
        self.effect_unit = Unit(self.effect_units) if has_link else self.target_unit
        variance = data.sd**2 or 1.0
        self.loss_unit = Unit(fixed) if self.classifies else Unit(Units(variance / 10), variance)

    @property
    def study(self) -> Study:
        assert self._study
        return self._study

    @cached_property
    def digits(self) -> int:
        """Significant digits for the weights: four, and more where large terms cancel."""
        largest = max([abs(self.results.model.intercept), *(term.full_range for term in self.results.terms)])
        ratio = largest / self.effect_units.typical if self.effect_units.typical else 0
        return min(15, 3 + math.ceil(math.log10(max(10, ratio / 3))))

    def label(self, column: str) -> str:
        return self._labels.get(column) or self._by_folded.get(fold(column), column)

    def feature(self, name: str) -> Any:
        return self._features[name]

    def is_date(self, column: str) -> bool:
        return column in self._features and self._features[column].is_date

    def is_year(self, column: str) -> bool:
        """Whether every value of the feature could be one."""
        return column in self._years

    @cached_property
    def _years(self) -> set[str]:
        ranges = {row.feature: row.summaries[0] for row in self.results.descriptives}
        return {name for name, each in ranges.items() if could_be_years(each.min, each.max)}

    def value(self, feature: str, value: float) -> str:
        """A point on a numeric feature's curve, to about a tenth of the span of its swing."""
        low, high = (row := self._features[feature]).span or (value, value)
        if row.is_date:
            return date(value, with_time=high - low < 3)
        if high > low and not row.is_two_valued:
            value = round(
                value, max(1 - math.floor(math.log10(high - low)), 0 if abs(value) < 10_000 else -300)
            )
        return plain(value, 12, year=self.is_year(feature))

    def span(self, feature: str, ends: tuple[float, float] | None = None) -> str:
        """Two of its values: by default, those between which its swing is taken."""
        row = self._features[feature]
        return span(ends or row.span, dates=row.is_date, years=self.is_year(feature))

    def cell(self, feature: str, value: float | str | None) -> str:
        """A value as a row or a grid has it."""
        if value is None or isinstance(value, str):
            return "missing" if value is None else value
        if self._features[feature].is_date:
            return date(value, with_time=bool(value % 1))
        return plain(value, year=self.is_year(feature))

    def group(self, name: str) -> str:
        """A group is named after a column only where the study names no groups."""
        return self._labels.get(name, name) if self.results.model.groups_from == "study" else self.label(name)

    def expression(self, term: str) -> Expression:
        if term not in self._expressions:
            self._expressions[term] = parse_expression(self._terms[term].expression)
        return self._expressions[term]

    @cached_property
    def coloured_groups(self) -> dict[str, str]:
        """The groups that get a colour each: none where they would only repeat the bars' own names."""
        groups = [share.group for share in self.results.shares if share.n_terms]
        if self.results.model.groups_from == "features" or not 1 < len(groups) <= COLOURED:
            return {}
        return {group: self.group(group) for group in groups}

    def term(self, name: str) -> str:
        term = self._terms[name]
        if term.expression is None:
            return self.label(name) if term.features else name
        return display(self.expression(name), {feature: self.label(feature) for feature in term.features})

    def block(self, block: Any) -> str:
        if len(block.terms) == 1:
            return self.term(block.terms[0])
        return f"{' and '.join(map(self.label, block.features))} ({len(block.terms)} terms)"

    def predictor(self, score: Any) -> str:
        return {
            "model": f"The {self.noun}",
            "test": f"The {self.noun}, test rows",
            "held out": "Weights refitted, held-out rows",
            "compared test": f"{score.predictor}, test rows",
            "additive": "Additive reference",
        }.get(score.role, score.predictor)

    @cached_property
    def target(self) -> str:
        return self.outcome(None)

    def outcome(self, label: str | None) -> str:
        """The target, with this class or else the one that is explained."""
        name, chosen = self.label(self.results.data.target), label or self.results.model.class_label
        return name if chosen is None else f"{name} = {chosen}"

    @cached_property
    def target_in_words(self) -> str:
        """The target as a sentence names it: "hypertension", and not "hypertension = yes"."""
        is_yes = truth_of(self.results.model.class_label) and not self.classes
        name = self.label(self.results.data.target)
        return name if is_yes and names_an_event(name) else self.target

    def per(self, feature: str, step: float = 1) -> str:
        """Such as "per 10 years" or "per unit"."""
        unit = name_and_unit("date (days)" if self.is_date(feature) else self.label(feature), step)[1]
        return f"per {unit}" if step == 1 else f"per {significant(step)} {unit}"

    @cached_property
    def prediction_axis(self) -> str:
        return f"Predicted {self.target}" if self.results.model.class_label is None else f"P({self.target})"

    def probability_of(self, label: str) -> str:
        return f"P({self.label(self.results.data.target)} = {label})"

    def of_one_class(self, table: Tabular) -> Tabular:
        """Where the report covers every class, a table that does not says which it is about."""
        if not self.classes:
            return table
        label, rows = self.results.model.class_label, len(next(iter(table.records.values())))
        fields = (*table.fields, Field("Class", (label,) * table.n_rows, "text"))
        return replace(table, records={**table.records, "class": [label] * rows}, fields=fields)

    @cached_property
    def effect_scale(self) -> str:
        """What the effects of terms are amounts of."""
        return self.contributions_to(self.results.model.class_label)

    def contributions_to(self, label: str | None = None) -> str:
        """What contributions are amounts of: for one class or, without it, for all that are reported."""
        if label is None and self.classes:
            return "class scores" if self.has_link else "class probabilities"
        target = self.outcome(label)
        output = f"P({target})" if self.classifies else target
        named = {
            "logit": f"log-odds of {target}",
            "softmax": f"score of {target}",
            "inverse": f"1 / {output}",
            "transformed": display(linked(self._scale, output), {}),
        }
        return named.get(self.scale, f"{self.scale}({output})") if self.has_link else output


def is_wordy(labels: Iterable[str]) -> bool:
    """Whether a figure with these labels needs the page's width."""
    return max(map(len, labels)) > _WORDY


def slugs(names: Iterable[str]) -> dict[str, str]:
    """A distinct lower-case ASCII word for each name, safe as a file name and in LaTeX."""
    words = {name: _slug(name) for name in names}
    uses = Counter(words.values())
    return {
        name: word
        if word and (uses[word] == 1 or word == name)
        else f"{word}_{hashlib.sha256(name.encode()).hexdigest()[:8]}".lstrip("_")
        for name, word in words.items()
    }


def _slug(name: str) -> str:
    unaccented = unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "_", unaccented).strip("_")[:60]
