"""`manifest.json`: what a report was made from, and which files in its folder are ours."""

import json
import re
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from reportgen.errors import InputError

FORMAT_VERSION = 1

MANIFEST = "manifest.json"
PRIVATE = ".reportgen"
RESULTS = "results.json"
MARKS = f"{PRIVATE}/marks.json"  # what figures draw, so that a redraw needs no analysis
GALLEY = f"{PRIVATE}/galley.json"  # the sizes of the PDF's blocks, so that only new ones are measured
SPARE_RESULTS = f"{PRIVATE}/{RESULTS}"  # lets a run enter the history after its results.json is lost
SPARE_MANIFEST = f"{PRIVATE}/manifest.json"  # says what is ours once the other is lost
LOCK = f"{PRIVATE}/lock"
STAGING = f"{PRIVATE}/staging"
UNTOLD = f"{PRIVATE}/set-aside"  # the copies that no run has named yet

# An earlier run's results: in `history/`, or in `history-1/` if the folder has since changed its study.
HISTORY_ENTRY = re.compile(r"history(?P<archive>-[0-9]+)?/results-(?P<number>[0-9]{4}|[1-9][0-9]{4,8})\.json")
_UNFIT_NAME = re.compile(
    r"[\\:\x00-\x1f\ud800-\udfff]|(?:^|/)[. ]*(?:/|$)"
    rf"|^(?:{'|'.join(map(re.escape, (MANIFEST, SPARE_MANIFEST, LOCK, STAGING, UNTOLD)))})(?:/|$)",
    re.IGNORECASE,
)


class NewerFormatError(InputError):
    """A file that a later version of reportgen wrote."""


@dataclass(frozen=True)
class ListedFile:
    sha256: str
    key: str | None = None  # stands for all that the file was made from


@dataclass(frozen=True)
class Manifest:
    format_version: int
    fingerprint: str
    inputs: dict[str, str | None]
    versions: dict[str, str]
    summary: dict[str, Any]
    outputs: dict[str, ListedFile]


def dump_manifest(manifest: Manifest) -> bytes:
    return to_json(manifest, indent=2, ensure_ascii=True) + b"\n"


def load_manifest(content: bytes, where: str) -> Manifest | None:
    """None if it is damaged, or not a manifest of ours."""
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError):
        return None
    refuse_newer_format(fields, FORMAT_VERSION, where)
    try:
        manifest = TypeAdapter(Manifest).validate_python(fields)
    except ValidationError:
        return None
    return manifest if all(map(is_output_name, manifest.outputs)) else None


def refuse_newer_format(fields: Any, known: int, where: str) -> None:
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > known:
        raise NewerFormatError(
            f"{where} was written by a newer version of reportgen (format {version}; "
            f"this version reads up to {known}). Upgrade reportgen to use it."
        )


def is_output_name(name: str) -> bool:
    """Whether a name stays inside the folder on every system, and clear of the folder's own files."""
    return not _UNFIT_NAME.search(name)
