"""The study file's settings."""

import os
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Discriminator,
    Field,
    PrivateAttr,
    StringConstraints,
    Tag,
    field_validator,
    model_validator,
)

from reportgen import limits
from reportgen.errors import InputError
from reportgen.study import reading
from reportgen.study.data import Data
from reportgen.study.models import ComparedModel, MainModel
from reportgen.study.output import Output
from reportgen.study.ranking import RankingSettings
from reportgen.study.settings import Name, Settings, StatedLevel

Margin = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class UntestedClaim(Settings):
    text: Name
    source: str | None = None
    note: str | None = None


class WeighedClaim(UntestedClaim):
    class_label: StatedLevel | None = Field(default=None, alias="class")  # of a classifier with more than two


class DirectionClaim(WeighedClaim):
    kind: Literal["direction"]
    feature: Name
    expect: Literal["raises", "lowers"]
    margin: Margin | None = None


class ContrastClaim(WeighedClaim):
    kind: Literal["contrast"]
    column: Name
    higher: Annotated[tuple[StatedLevel, ...], Field(min_length=1)]
    lower: Annotated[tuple[StatedLevel, ...], Field(min_length=1)]
    complete: bool = False
    margin: Margin | None = None


class RankingClaim(WeighedClaim):
    kind: Literal["identity", "share"]
    larger: Name
    smaller: Name
    margin: Margin = 0.02

    @model_validator(mode="after")
    def _compares_two(self) -> Self:
        if self.larger == self.smaller:
            raise ValueError("larger and smaller must differ")
        return self


CLAIM_KINDS: dict[str, type[Settings]] = {
    "direction": DirectionClaim,
    "contrast": ContrastClaim,
    "identity": RankingClaim,
    "share": RankingClaim,
    "untested": UntestedClaim,
}


def _kind_of(claim: Any) -> str:
    return str(
        claim.get("kind", "untested") if isinstance(claim, dict) else getattr(claim, "kind", "untested")
    )


Claim = Annotated[
    Annotated[DirectionClaim, Tag("direction")]
    | Annotated[ContrastClaim, Tag("contrast")]
    | Annotated[RankingClaim, Tag("identity")]
    | Annotated[RankingClaim, Tag("share")]
    | Annotated[UntestedClaim, Tag("untested")],
    Discriminator(_kind_of),
]


class DependenceSettings(Settings):
    features: tuple[Name | tuple[Name, Name], ...] | None = None
    grid_points: Annotated[int, Field(ge=2, le=limits.GRID_POINTS)] = 50
    centered: bool = False


class Explain(Settings):
    where: Annotated[
        dict[Name, StatedLevel | date], Field(min_length=1)
    ]  # columns, and the row's value in each


class Study(Settings):
    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = None
    authors: tuple[Name, ...] = ()
    dated: date | Name | None = Field(default=None, alias="date")
    template: Name | None = None
    templates: Name | None = None
    bibliography: Name | None = None
    data: Data
    model: MainModel | None = None
    ranking: RankingSettings | None = None
    groups: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)
    labels: dict[Name, Name] = Field(default_factory=dict)
    dependence: DependenceSettings = Field(default_factory=DependenceSettings)
    compare: Annotated[tuple[ComparedModel, ...], Field(max_length=limits.COMPARED_MODELS)] = ()
    claims: Annotated[tuple[Claim, ...], Field(max_length=limits.CLAIMS)] = ()
    explain: Annotated[tuple[Explain, ...], Field(max_length=limits.EXPLAINED_ROWS)] = ()
    output: Output = Field(default_factory=Output)

    _file: Path | None = PrivateAttr(default=None)
    _objects: dict[str, Any] = PrivateAttr(default_factory=dict)

    @field_validator("groups")
    @classmethod
    def _groups_are_distinct(cls, groups: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        if reserved := {"mixed", "interactions"} & groups.keys():
            raise ValueError(f"the report uses the name {min(reserved)!r} itself; rename that group")
        homes: dict[str, str] = {}
        for group, features in groups.items():
            for feature in features:
                if homes.setdefault(feature, group) != group:
                    raise ValueError(f"{feature!r} is in both {homes[feature]!r} and {group!r}; keep one")
        return groups

    @field_validator("compare")
    @classmethod
    def _names_are_distinct(cls, models: tuple[ComparedModel, ...]) -> tuple[ComparedModel, ...]:
        names = [model.name for model in models]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two models are named {repeated[0]!r}; rename one")
        return models

    @model_validator(mode="after")
    def _has_what_it_asks_for(self) -> Self:
        if self.ranking and not self.ranked_columns:
            raise ValueError(
                "[ranking] needs two columns of labels: list them in data.identities, or name them as "
                "among and within"
            )
        if self.model:
            return self
        if not (self.data.identities or self.ranked_columns):
            raise ValueError("model: is required, unless data.identities names label columns to compare")
        of_a_model = {
            "data.test": self.data.test,
            "groups": self.groups,
            "dependence": self.dependence.features,
            "compare": self.compare,
            "explain": self.explain,
        }
        if given := [key for key, value in of_a_model.items() if value]:
            raise ValueError(f"{given[0]}: needs a model. Remove it, or add [model]")
        for number, claim in enumerate(self.claims, 1):
            if (kind := _kind_of(claim)) in ("direction", "share"):
                raise ValueError(
                    f"claims[{number}]: a {kind} claim needs a model. Add [model], or make it a contrast"
                )
        return self

    @property
    def main_model(self) -> MainModel:
        """A constant stands in where there is none, so that the rows are loaded in one way."""
        return self.model or MainModel(equation="0")

    @property
    def ranked_columns(self) -> tuple[str, str] | None:
        """The ranking's `within` and `among`, with their defaults; None without two columns of labels."""
        named, data = self.ranking or RankingSettings(), self.data
        taken = {name.casefold() for name in (named.within, named.among) if name}
        columns = {name.casefold(): name for name in (*data.identities, data.wide) if name}
        free = (name for folded, name in columns.items() if folded not in taken)
        within, among = named.within or next(free, None), named.among or next(free, None)
        return (within, among) if within and among else None

    @property
    def file(self) -> Path | None:
        return self._file

    @property
    def folder(self) -> Path:
        """What the study's paths are relative to."""
        return self._file.parent if self._file else Path()

    @property
    def objects(self) -> dict[str, Any]:
        """Frames and models in memory, under the names that stand for them in the settings."""
        return self._objects

    @property
    def shown_authors(self) -> tuple[str, ...]:
        return () if self.output.anonymous else self.authors

    @property
    def shown_date(self) -> str | None:
        """Never today's, which would make two builds differ."""
        if self.dated or not (epoch := os.environ.get("SOURCE_DATE_EPOCH")):
            return str(self.dated) if self.dated else None
        try:
            return datetime.fromtimestamp(int(epoch), UTC).date().isoformat()
        except (ValueError, OverflowError, OSError):
            raise InputError(f"SOURCE_DATE_EPOCH must be a count of seconds, not {epoch!r}.") from None

    @classmethod
    def load(cls, path: str | Path) -> "Study":
        study = validate(reading.read_settings(Path(path)), str(path))
        study._file = Path(path)
        return study

    @classmethod
    def from_frame(cls, data: Any, model: Any, *, target: str, **settings: Any) -> "Study":
        """A study of a frame and a model: an estimator, an `Equation`, its text, a list of terms or None.

        The other keywords are the study file's: its top-level keys and tables, and the keys of `[data]` and
        `[model]`, where `test` is a frame and `class` is `class_label`.
        `compare` maps names to further models.
        """
        objects = {"<data>": data}

        def source_of(candidate: Any, name: str) -> dict[str, Any]:
            if isinstance(candidate, str):
                return {"equation": candidate}
            if isinstance(candidate, list):
                return {"terms": candidate}
            objects[name] = candidate
            return {"object": name}

        table = {"path": "<data>", "target": target}
        if (test := settings.pop("test", None)) is not None:
            table["test"], objects["<test>"] = "<test>", test
        table |= {key: settings.pop(key) for key in Data.model_fields if key in settings}
        options = {key: settings.pop(key) for key in (*MainModel.model_fields, "class") if key in settings}
        if not isinstance(settings.get("compare", {}), dict):
            raise InputError("compare must be a dict of names to models.")
        settings["compare"] = [
            {"name": name, **source_of(other, f"<compare {name}>")}
            for name, other in settings.get("compare", {}).items()
        ]
        if model is None and options:
            raise InputError(f"{min(options)} is a setting of the model, and there is none. Remove it.")
        settings |= {"data": table, "model": None if model is None else source_of(model, "<model>") | options}
        study = validate(settings, "the study")
        study._objects = objects
        return study


def validate(settings: dict[str, Any], where: str) -> Study:
    return reading.validate(Study, settings, where, CLAIM_KINDS)
