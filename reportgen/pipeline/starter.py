"""`reportgen init`: a first study file, worked out from a table and a model."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from reportgen.errors import InputError, ReportgenError
from reportgen.pipeline.starter_findings import Findings, examine_model, examine_table
from reportgen.study.ranking import LOWER_IS_BETTER

_ASKS_FOR_A_KEY = re.compile(r"under \[(?:data|model)\]|select = |`features`", re.IGNORECASE)
_PROVED = "found by fitting the model to the table again"
_COMMENTS = {
    "identities": "label columns that rows share",
    "wide": "the table has a column for each; rename this to suit",
    "weights": "as in the fit",
    "clusters": "the fit's own groups",
    "features": "the model does not name its columns: check that this is the order of training",
    "class": "the outcome whose probability is explained",
}


def write_study(
    data: Path, target: str, model: Path | None, destination: Path | None, *, trust: bool
) -> Path:
    """Write a study file that builds as it stands. An existing file is never replaced."""
    path = destination or Path("study.toml")
    if os.path.lexists(path):
        raise InputError(f"{path} exists already and was left as it is. Name another file with -o.")
    if not target.strip():
        raise InputError("--target must name a column.")
    data_path, model_path = _relative(data, path.parent), _relative(model, path.parent) if model else None
    try:
        findings = examine_model(data, target, model, trust) if model else examine_table(data, target)
    except InputError as error:
        if not _ASKS_FOR_A_KEY.search(str(error)):
            raise
        start = "\n".join(_settings(data_path, target, model_path, Findings()))
        raise InputError(
            f"{error}\nSave these lines as {path}, add that key and build it:\n\n{start}"
        ) from None
    text = "\n".join(_study(data_path, target, model_path, findings)) + "\n"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ReportgenError(f"Cannot write {path}: {error.strerror}.") from None
    return path


def _study(data: str, target: str, model: str | None, findings: Findings) -> Iterator[str]:
    yield "# Paths are relative to this file."
    ranked = () if model else findings.data["identities"][1:]
    yield _setting(
        "title", f"How each {ranked[0]} compares on {target}" if ranked else f"What drives {target}"
    )
    yield '# authors = ["Your name"]\n'
    yield from _settings(data, target, model, findings)
    if model:
        yield "# clip = [0, 1]  # the range that the target can take"
    if ranked:
        yield "\n[ranking]"
        yield _setting("among", ranked[0]) + "  # what is ranked"
        yield _setting("within", findings.data["identities"][0])
        yield _setting("better", "lower" if LOWER_IS_BETTER.search(target) else "higher") + "  # check this"
    if findings.groups:
        yield "\n# The shares are divided among these groups. A feature in none is reported under 'other'."
        yield "[groups]"
        yield from (_setting(name, members) for name, members in findings.groups.items())
    yield "\n# Names for the reader, in place of column names."
    yield "[labels]"
    yield "# " + _setting(target, target)
    if findings.features:
        yield "\n# Your own plots, in place of the leading features and pairs. Brackets make a pair."
        yield "# [dependence]"
        pair = findings.features[:2]
        yield f"# features = {_inline([*pair, pair] if len(pair) == 2 else pair)}"


def _settings(data: str, target: str, model: str | None, findings: Findings) -> Iterator[str]:
    yield from ("[data]", _setting("path", data), _setting("target", target))
    yield from (f"{_setting(key, value)}  # {_COMMENTS[key]}" for key, value in findings.data.items())
    yield from (f"# Not used: {_quote(fault)[1:-1]}" for fault in findings.faults[:5])
    if model:
        yield from ("\n[model]", _setting("path", model))
    origin = "check this: it is the one that fits the target best" if findings.is_guess else _PROVED
    yield from (
        f"{_setting(key, value)}  # {_COMMENTS.get(key, origin)}" for key, value in findings.model.items()
    )


def _setting(key: str, value: Any) -> str:
    name = key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _quote(key)
    line = f"{name} = {_inline(value)}"
    if len(line) <= 100 or not isinstance(value, list | tuple):
        return line
    return "\n".join([f"{name} = [", *(f"  {_inline(item)}," for item in value), "]"])


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_quote(key)} = {_inline(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return _quote(value)


def _quote(value: str | float) -> str:
    """JSON's strings are TOML's too, but for the delete character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _relative(file: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(file.parent.resolve() / file.name, folder.resolve())).as_posix()
    except ValueError:  # another drive
        return file.resolve().as_posix()
