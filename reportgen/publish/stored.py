"""`results.json`, written and read back."""

import json
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from reportgen.errors import InputError
from reportgen.publish.manifest import refuse_newer_format
from reportgen.results import FORMAT_VERSION, Results

RESULTS = "results.json"


def dump_results(results: Results) -> bytes:
    """Indented JSON whose numbers read back exactly."""
    return _adapter().dump_json(results, indent=2) + b"\n"


def load_results(content: bytes, where: str) -> Results:
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{where} is not a {RESULTS} of reportgen: it is not valid JSON ({error})."
        ) from None
    refuse_newer_format(fields, FORMAT_VERSION, where)
    try:
        return _adapter().validate_python(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "top level"
        raise InputError(f"{where} is not a {RESULTS} of reportgen ({place}: {first['msg']}).") from None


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
