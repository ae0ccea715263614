"""The study's `[model]` and `[[compare]]`."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FiniteFloat, field_validator, model_validator

from reportgen.study.settings import Name, Settings, StatedLevel
from reportgen.values import Family, NamedLink


class ModelSource(Settings):
    path: Name | None = None
    equation: Name | None = None
    terms: tuple[Name, ...] | None = None
    object: Name | None = None
    features: tuple[Name, ...] | None = None  # the columns, in order, of an estimator that names none
    link: NamedLink | None = None
    family: Family | None = None
    offset: Name | None = None
    response: Name | None = None  # what the model was trained to predict, such as log1p(price)
    levels: dict[Name, tuple[StatedLevel, ...]] = Field(default_factory=dict)  # the order of a factor's codes
    classes: tuple[StatedLevel, ...] | None = None  # names for a booster's classes 0, 1, ...
    dummies: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)  # a factor's 0/1 columns
    complexity: int | None = None  # the row of a PySR hall of fame
    loss_scale: Literal["log", "linear"] | None = None  # as PySR was run
    variables: dict[Name, Name] = Field(default_factory=dict)  # names in the equation, to columns
    select: str | int | None = None  # one model of a coefficient table that stacks several

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        given: list[Any] = [self.path, self.equation, self.terms, self.object]
        if sum(source is not None for source in given) != 1:
            raise ValueError("give exactly one of path, equation, terms and object")
        return self

    @field_validator("levels", "classes", "dummies")
    @classmethod
    def _lists_nothing_twice(cls, given: Any) -> Any:
        for items in given.values() if isinstance(given, dict) else [given or ()]:
            if repeated := [text for text, count in Counter(map(str, items)).items() if count > 1]:
                raise ValueError(f"{repeated[0]!r} is listed twice")
        return given


class MainModel(ModelSource):
    clip: tuple[FiniteFloat, FiniteFloat] | None = None
    class_label: StatedLevel | None = Field(default=None, alias="class")
    steps: dict[Name, Annotated[FiniteFloat, Field(gt=0)]] = Field(default_factory=dict)  # of contrasts
    refit: bool | None = None  # intervals and validation for an estimator; None: where a claim needs them

    @model_validator(mode="after")
    def _clip_rises(self) -> Self:
        if self.clip and self.clip[0] >= self.clip[1]:
            raise ValueError("clip is [lowest, highest], with the first below the second")
        return self


class ComparedModel(ModelSource):
    name: Name
