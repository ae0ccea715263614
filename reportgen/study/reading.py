"""Read a study file, and put all of its mistakes into one message."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from reportgen.errors import InputError, suggest
from reportgen.study.schema import CLAIM_KINDS, DependenceSettings, Output, Study
from reportgen.study.sources import ComparedModel, Data, MainModel, Settings

_TABLES: dict[str, type[Settings]] = {
    "data": Data,
    "model": MainModel,
    "compare": ComparedModel,
    "dependence": DependenceSettings,
    "output": Output,
}
_EXPECTED = {
    "tuple_type": 'write a list, such as ["a", "b"]',
    "dict_type": "write a table of keys and values",
    "model_type": "write a table of keys and values",
}


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, which TOML requires. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error


def validate(settings: Mapping[str, Any], where: str) -> Study:
    try:
        return Study.model_validate(settings)
    except ValidationError as error:
        # A value that fits no member of a union fails once per member; the first says enough.
        mistakes: dict[str, str] = {}
        for mistake in error.errors():
            mistakes.setdefault(_key_of(mistake, settings), _explain(mistake))
        raise report_mistakes(where, [f"{key}: {text}" for key, text in mistakes.items()]) from None


def report_mistakes(where: str, mistakes: list[str]) -> InputError:
    if len(mistakes) == 1:
        return InputError(f"{where}: {mistakes[0]}")
    return InputError(f"{where} has {len(mistakes)} mistakes:" + "".join(f"\n  {line}" for line in mistakes))


def _key_of(mistake: Mapping[str, Any], settings: Any) -> str:
    """The mistake's place as the user wrote it, such as `claims[2].feature`, counting from 1."""
    key, steps = "", mistake["loc"]
    for depth, step in enumerate(steps, 1):
        if isinstance(step, int) and isinstance(settings, list | tuple) and step < len(settings):
            key, settings = f"{key}[{step + 1}]", settings[step]
        elif isinstance(settings, Mapping) and step in settings:
            key, settings = f"{key}.{step}", settings[step]
        elif isinstance(settings, Mapping) and depth == len(steps):
            key = f"{key}.{step}"
    return key.removeprefix(".")


def _explain(mistake: Mapping[str, Any]) -> str:
    kind, value = mistake["type"], mistake["input"]
    if kind == "extra_forbidden":
        return f"unknown key. {_advise_on_key(mistake['loc'])}"
    if kind == "missing":
        return "is required." if isinstance(mistake["loc"][-1], str) else "has too few items."
    if kind == "union_tag_invalid":
        return f"unknown kind {value['kind']!r}. {suggest(str(value['kind']), list(CLAIM_KINDS)[:-1])}"
    if kind == "value_error":
        return re.sub(r"(?<![.?])$", ".", str(mistake["ctx"]["error"]))
    expected = _EXPECTED.get(kind) or mistake["msg"].removeprefix("Input ")
    return f"{expected[0].lower()}{expected[1:]}, not {value!r:.80}."


def _advise_on_key(place: tuple[Any, ...]) -> str:
    key = str(place[-1])
    table: type[Settings] = CLAIM_KINDS[place[-2]] if place[0] == "claims" else _TABLES.get(place[0], Study)
    if place[0] == "claims" and any(key in kind.model_fields for kind in CLAIM_KINDS.values()):
        return "It belongs to another kind of claim: check `kind`."
    if key in _keys(Study):
        return "It belongs at the top of the file, above the first [table]."
    if homes := [name for name, other in _TABLES.items() if key in _keys(other)]:
        return f"It belongs under [{homes[0]}]."
    return suggest(key, _keys(table))


def _keys(table: type[Settings]) -> list[str]:
    return [field.alias or name for name, field in table.model_fields.items()]
