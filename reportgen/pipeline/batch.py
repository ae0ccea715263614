"""Build one or many studies, so that one that fails does not stop the others."""

import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

from reportgen.errors import CHECK_FAILED, InputError, ReportgenError
from reportgen.pipeline.build import build, default_output
from reportgen.pipeline.options import Options
from reportgen.workers import workers


@dataclass(frozen=True)
class Outcome:
    study: str
    output: str
    status: Literal["built", "unchanged", "failed"]
    exit_status: int
    error: str | None = None
    warnings: tuple[str, ...] = ()
    challenged: tuple[str, ...] = ()


def build_all(
    studies: Sequence[Path], output: Path | None, options: Options, *, strict: bool
) -> Iterator[Outcome]:
    folders = _folders(studies, output)
    if len(studies) == 1 or options.jobs == 1:
        yield from (
            _attempt(study, folder, options, strict) for study, folder in zip(studies, folders, strict=True)
        )
        return
    # A whole study to each worker leaves no core waiting, and each worker loads the libraries once.
    each = replace(options, jobs=max(1, options.jobs // len(studies)), progress=False)
    jobs = [(study, folder, each, strict) for study, folder in zip(studies, folders, strict=True)]
    with workers(min(options.jobs, len(studies))) as pool:
        for job, future in [(job, pool.submit(_attempt, *job)) for job in jobs]:
            # A worker that dies takes the pool with it, so what was left runs one study to a process.
            yield _alone(*job) if isinstance(future.exception(), BrokenExecutor) else future.result()


def _folders(studies: Sequence[Path], output: Path | None) -> list[Path]:
    if output is None:
        folders = [default_output(study) for study in studies]
    else:
        folders = [output] if len(studies) == 1 else [output / study.stem for study in studies]
    taken: dict[str, Path] = {}
    for study, folder in zip(studies, folders, strict=True):
        if (first := taken.setdefault(str(folder.resolve()).casefold(), study)) is not study:
            raise InputError(f"{first} and {study} would both be written to {folder}. Rename one.")
    return folders


def _alone(study: Path, folder: Path, options: Options, strict: bool) -> Outcome:
    with workers(1) as pool:
        future = pool.submit(_attempt, study, folder, options, strict)
        if future.exception():
            return Outcome(str(study), str(folder), "failed", 1, "The process that was building it died.")
        return future.result()


def _attempt(study: Path, folder: Path, options: Options, strict: bool) -> Outcome:
    try:
        report = build(study, folder, **asdict(options))
    except ReportgenError as error:
        return Outcome(str(study), str(folder), "failed", error.exit_status, str(error))
    except (OSError, MemoryError, BrokenExecutor) as error:
        return Outcome(str(study), str(folder), "failed", 1, f"{type(error).__name__}: {error}")
    except Exception:
        return Outcome(
            str(study), str(folder), "failed", 1, f"This is a bug in reportgen.\n{traceback.format_exc()}"
        )
    exit_status = CHECK_FAILED if strict and (report.warnings or report.challenged) else 0
    status: Literal["built", "unchanged"] = "built" if report.rebuilt else "unchanged"
    return Outcome(str(study), str(folder), status, exit_status, None, report.warnings, report.challenged)
