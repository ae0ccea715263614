"""What sections compute from. Work that several need is done once, when the first asks for it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, Literal, TypeVar

import numpy as np

from reportgen.errors import InputError
from reportgen.loaded import Candidate, LoadedStudy
from reportgen.models.equation.model import EquationModel
from reportgen.models.equation.parameters import parameters_of
from reportgen.models.protocol import Design
from reportgen.sample import LARGEST, Sample
from reportgen.stats.constant_refits import ConstantRefits
from reportgen.stats.dependence import Sweeps
from reportgen.stats.estimate import Estimate
from reportgen.stats.execution import Execution
from reportgen.stats.groups import Groups, groups_from_features, groups_from_identities
from reportgen.stats.half_samples import ModelRefits
from reportgen.stats.jackknife import Jackknives
from reportgen.stats.refit import Refits
from reportgen.stats.swings import NOTABLE_SWING, Swing, swings_of
from reportgen.stats.term_refits import TermRefits
from reportgen.table import Floats, Mask

Value = TypeVar("Value")
GroupsFrom = Literal["study", "identities", "features"]


class Context:
    def __init__(self, loaded: LoadedStudy, execution: Execution) -> None:
        self.loaded, self.execution = loaded, execution
        self.study, self.sample, self.identities = loaded.study, loaded.sample, loaded.identities
        self.main = _with_weights(loaded.main, loaded.sample)
        self.compared = {name: _with_weights(other, loaded.sample) for name, other in loaded.compared.items()}
        self.model, self.table = self.main.model, self.main.table
        self.jackknives = Jackknives(loaded.sample)
        self.folds = self.jackknives.main
        self._jackknives = {id(self.sample): (self.sample, self.jackknives)}
        self._by_class: dict[int, Context] = {}
        self.cache: dict[Callable[..., Any], Any] = {}

    def for_class(self, output: int) -> "Context":
        """That of the study, had it named this one of more than two classes."""
        if output not in self._by_class:
            outcomes, settings = self.sample.outcomes, self.study.main_model
            assert outcomes and outcomes.levels
            label = outcomes.levels[output]
            loaded = replace(
                self.loaded,
                study=self.study.model_copy(
                    update={"model": settings.model_copy(update={"class_label": label})}
                ),
                main=replace(self.main, output=output, test=None),
                compared={},
                sample=replace(self.sample, target=1.0 * (outcomes.values == output)),
                test_sample=None,
                class_label=label,
            )
            own = self._by_class[output] = Context(loaded, self.execution)
            own.refits = self.refits.for_output(output)
        return self._by_class[output]

    @property
    def groups_from(self) -> GroupsFrom:
        return "study" if self.study.groups else "identities" if self.identities else "features"

    @cached_property
    def groups(self) -> Groups:
        if self.groups_from == "features":
            return groups_from_features(self.model.features)
        return self.study.groups or groups_from_identities(self.table, self.identities)

    @cached_property
    def every_class(self) -> tuple[str, ...]:
        """The classes, if there are more than two and the study names none."""
        classes = self.sample.classes
        return classes if len(classes) > 2 and self.study.main_model.class_label is None else ()

    @cached_property
    def outputs(self) -> Floats:
        """Unclipped, shaped (outputs, rows)."""
        return self.model.unclipped().outputs(self.table)

    @cached_property
    def prediction(self) -> Floats:
        """Of the output that is explained, clipped."""
        return self.loaded.clipped(self.outputs[self.main.output])

    @cached_property
    def design(self) -> Design | None:
        if (design := self.model.design(self.table)) is None:
            return None
        peaks = np.abs(design.weights) * [np.abs(values).max() for values in design.values.T]
        if peaks.sum() > LARGEST:
            raise InputError(
                f"The term {design.terms[peaks.argmax()].name:.200} reaches {peaks.max():.1e}, "
                "which is too large to analyse. Check that the table is scaled as the equation expects."
            )
        return design

    @cached_property
    def refits(self) -> Refits:
        return self._new_refits(self.main, self.design)

    @cached_property
    def compared_refits(self) -> dict[str, Refits]:
        others = self.compared.items()
        return {name: self._new_refits(other, other.model.design(other.table)) for name, other in others}

    def _new_refits(self, candidate: Candidate, design: Design | None) -> Refits:
        model, settings = candidate.model, self.study.model
        if design and isinstance(model, EquationModel):
            if parameters := parameters_of(model, candidate.table):
                return ConstantRefits(parameters, design, candidate.table, self.sample, self.jackknives)
            is_ours = candidate.needs_weights
            return TermRefits(model, design, candidate.table, self.sample, self.jackknives, is_ours=is_ours)
        is_needed = any(getattr(claim, "kind", None) in ("direction", "share") for claim in self.study.claims)
        wanted = is_needed if settings is None or settings.refit is None else settings.refit
        is_main = candidate is self.main  # a compared estimator gets no intervals, only validation
        return ModelRefits(
            candidate, self.sample, self.jackknives, self.execution, wanted=wanted, halved=is_main
        )

    def over_rows(
        self, statistic: Callable[[Mask], float | None], sample: Sample | None = None
    ) -> Estimate | None:
        """Of any function of the rows that are kept, from the clusters' jackknives. None if it is undefined.

        The rows are those of `sample`, by default the study's. Estimates on the same sample are paired.
        """
        sample = self.sample if sample is None else sample
        if id(sample) not in self._jackknives:
            self._jackknives[id(sample)] = sample, Jackknives(sample)
        return self._jackknives[id(sample)][1].estimate(statistic)

    @cached_property
    def sweeps(self) -> Sweeps:
        settings = self.study.dependence
        return self.sweeps_at(settings.grid_points, is_asked_for=settings.features is not None)

    def sweeps_at(self, points: int, *, is_asked_for: bool) -> Sweeps:
        return Sweeps(
            self.model,
            self.table,
            self.sample,
            output=self.main.output,
            grid_points=points,
            execution=self.execution,
            is_asked_for=is_asked_for,
        )

    @cached_property
    def swings(self) -> dict[str, Swing]:
        return swings_of(self.model.features, self.table, self.sample, self.refits, nearest=not self.design)

    @property
    def notable_swing(self) -> float:
        return NOTABLE_SWING * self.sample.sd


def shared(work: Callable[[Context], Value]) -> Callable[[Context], Value]:
    """Marks a section's function whose value other sections need too, so that it runs once."""

    @wraps(work)
    def once(context: Context) -> Value:
        if work not in context.cache:
            context.cache[work] = work(context)
        return context.cache[work]

    return once


def _with_weights(candidate: Candidate, sample: Sample) -> Candidate:
    """Fitted to the rows, if the study gave only its terms."""
    if not candidate.needs_weights:
        return candidate
    terms = candidate.model
    assert isinstance(terms, EquationModel)
    fitted = terms.fit(candidate.table, sample)
    # As in R, a factor's empty or implied cells get no term. Any other redundant term is a mistake.
    kept = set(fitted.terms)
    if own := [term for term in terms.terms if not (term.expression.has_levels or term in kept)]:
        raise InputError(
            f"The term {own[0].name:.200} cannot be given a weight: on these {len(sample):,} rows it is "
            "constant, or a combination of the others. Remove it."
        )
    return replace(candidate, model=fitted)
