"""`results.json`, written and read back."""

import json
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from reportgen.errors import InputError
from reportgen.present.drawn import DRAWN
from reportgen.publish.manifest import RESULTS, refuse_newer_format
from reportgen.publish.migrations import migrated
from reportgen.results import FORMAT_VERSION, MODULES, Results, sections_without

_DRAWN = {field.name for field in fields(Results) if DRAWN in field.metadata}


def as_if_stored(results: Results) -> Results:
    """So that fresh and reloaded results give the same bytes: 0 is 0.0 in both."""
    return _adapter().validate_json(to_json(results, inf_nan_mode="strings"))


def dump_results(results: Results) -> bytes:
    """Indented JSON whose numbers read back exactly."""
    stored = {key: value for key, value in vars(results).items() if key not in _DRAWN}
    for section in stored.pop("unrecorded"):
        for field in fields(MODULES[section].Result) if section in MODULES else ():
            stored.pop(field.name, None)
    stored["fit"] = [vars(row) for row in results.fit]  # for programs that want a row per predictor
    return to_json(stored, indent=2, inf_nan_mode="strings") + b"\n"


def dump_marks(results: Results) -> bytes:
    return to_json(results, include=_DRAWN, inf_nan_mode="strings")


def load_with_marks(results: bytes, marks: bytes) -> Results:
    return _validated(json.loads(results) | json.loads(marks), RESULTS)


def load_results(content: bytes, where: str) -> Results:
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{where} is not a {RESULTS} of reportgen: it is not valid JSON ({error})."
        ) from None
    refuse_newer_format(stored, FORMAT_VERSION, where)
    return _validated(stored, where)


def _validated(stored: Any, where: str) -> Results:
    try:
        current = migrated(stored)
        # Only as JSON are a grid's levels, such as "1", kept apart from numbers.
        return _adapter().validate_json(json.dumps(current | {"unrecorded": [*sections_without(current)]}))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except KeyError as error:
        cause = f"it lacks {error}"
    except (TypeError, AttributeError):
        cause = "it has another shape"
    raise InputError(f"{where} is not a {RESULTS} of reportgen ({cause}).")


def read_results(path: Path) -> Results:
    """The results in an output folder, or in a file such as an entry of its history."""
    file = path / RESULTS if path.is_dir() else path
    try:
        return load_results(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(
            f"Cannot read {file}: {error.strerror}. Name an output folder or a {RESULTS} file."
        ) from None


@cache
def _adapter() -> TypeAdapter[Results]:
    return TypeAdapter(Results)
