"""What every table of a study file shares."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

Name = Annotated[str, StringConstraints(min_length=1)]
StatedLevel = str | bool | int | float


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_by_name=True, defer_build=True)

    @classmethod
    def key_names(cls) -> list[str]:
        """As a study file spells them."""
        return [field.alias or name for name, field in cls.model_fields.items()]
