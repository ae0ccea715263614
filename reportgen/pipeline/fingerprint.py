"""Hashes of all that a report is made from. Nothing heavy is loaded, so an idle run is quick."""

import hashlib
import json
import site
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from reportgen import __version__, limits
from reportgen.errors import InputError
from reportgen.render import TEMPLATES
from reportgen.study.models import ModelSource
from reportgen.study.schema import Study
from reportgen.values import Input

_PACKAGE = Path(__file__).parents[1]

# All that shape a number or a byte, those that work behind another library included.
_LIBRARIES = (
    "numpy", "scipy", "numba", "llvmlite", "pydantic", "pydantic_core",
    "polars", "pandas", "pyarrow", "python_calamine", "pyreadstat", "charset_normalizer",
    "scikit_learn", "xgboost", "xgboost_cpu", "lightgbm", "catboost", "skops", "joblib",
    "statsmodels", "patsy", "formulaic", "interpret_core", "pygam",
    "matplotlib", "contourpy", "kiwisolver", "pillow", "pypdfium2", "fonttools", "brotli", "zopfli",
    "jinja2", "markupsafe", "markdown", "markdown_it_py", "mdit_py_plugins",
    "ziamath", "ziafont", "latex2mathml", "pylatexenc", "pybtex", "latexcodec", "pypandoc",
    "pypandoc_binary", "python_docx", "resvg_py",
    "weasyprint", "pydyf", "pyphen", "tinycss2", "tinyhtml5", "cssselect2", "pikepdf", "lxml",
)  # fmt: skip
_NOT_ANALYSED: dict[str, Any] = {
    **dict.fromkeys(("title", "authors", "dated", "template", "templates", "labels", "output"), True),
    "bibliography": True,
    "claims": {"__all__": {"text", "source", "note"}},
    "dependence": {"centered"},
    "data": {"path", "test"},  # files count by their content
    "model": {"path"},
    "compare": {"__all__": {"path"}},
}


@dataclass(frozen=True)
class Fingerprint:
    inputs: tuple[Input, ...]
    analysis: str | None  # None where an input cannot be hashed, so that nothing is reused
    report: str | None


def fingerprint_of(study: Study) -> Fingerprint:
    paths = input_paths(study)
    # Without its defaults, the hash outlasts a release that adds a key.
    settings = study.model_dump(mode="json", exclude=_NOT_ANALYSED, exclude_defaults=True)
    inputs = tuple(_input(role, path, study) for role, path in paths.items())
    inputs += (Input("settings", None, digest(json.dumps({k: v for k, v in settings.items() if v}))),)
    if study.objects or any(model.object for model in _models(study).values()):
        return Fingerprint(inputs, None, None)
    # A file's ending says how to read it.
    analysis = digest(program(), inputs, paths)
    chapter = study.template and file_hash(study.folder / study.template)
    report = digest(analysis, study.model_dump_json(), study.shown_date, chapter, override_hashes(study))
    return Fingerprint(inputs, analysis, report)


def input_paths(study: Study) -> dict[str, str]:
    """The files that the analysis reads, by role, as the study names them."""
    paths = {"data": study.data.path, "test": study.data.test}
    paths |= {role: model.path for role, model in _models(study).items()}
    return {role: path for role, path in paths.items() if path}


def source_files(study: Study) -> list[Path]:
    """Every file and folder that the study itself names. Its templates may link more."""
    code = [model.object.rpartition(":")[0] for model in _models(study).values() if model.object]
    names = [*input_paths(study).values(), *code, study.template, study.templates]
    return [study.folder / name for name in names if name]


def override_hashes(study: Study) -> list[tuple[str, str | None]]:
    own = sorted((study.folder / study.templates).glob("*")) if study.templates else []
    return [(path.name, file_hash(path)) for path in own]


def runs_own_code() -> bool:
    """Whether this process has loaded code that is not installed, on which a trusted pickle may depend."""
    homes = [
        Path(home).resolve() for home in (sys.prefix, sys.base_prefix, site.getusersitepackages(), _PACKAGE)
    ]
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    return any(not any(map(Path(file).resolve().is_relative_to, homes)) for file in files if file)


def digest(*values: Any) -> str:
    """Of plain values, whose reprs say all there is to them."""
    return hashlib.sha256(repr(values).encode()).hexdigest()


def file_hash(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def versions() -> dict[str, str]:
    found = {name: next(iter(distributions(name=name)), None) for name in _LIBRARIES}
    return {"reportgen": __version__} | {name: library.version for name, library in found.items() if library}


@cache
def program() -> str:
    """Our source counts too, since two installs from git can differ under one version number."""
    sources = sorted({*_PACKAGE.rglob("*.py"), *_PACKAGE.rglob("*.toml")})
    return digest(versions(), [file_hash(path) for path in (*sources, *sorted(TEMPLATES.iterdir()))])


def _models(study: Study) -> dict[str, ModelSource]:
    models = {"model": study.model, **{f"compare: {model.name}": model for model in study.compare}}
    return {role: model for role, model in models.items() if model}


def _input(role: str, name: str, study: Study) -> Input:
    if name in study.objects:
        return Input(role, None, None)
    path = study.folder / name
    try:
        limits.enforce(path.stat().st_size, limits.TABLE_BYTES, str(path), "bytes")
        sha256 = file_hash(path)
    except OSError as error:
        raise InputError(f"Cannot read the {role} file {path}: {error.strerror}.") from None
    return Input(role, None if study.output.anonymous else path.name, sha256)
