"""A build, from the study to the output folder."""

from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from reportgen.errors import InputError, ReportgenError
from reportgen.pipeline.fingerprint import Fingerprint, file_hash, fingerprint_of, runs_own_code, versions
from reportgen.pipeline.guards import replaces_another_study, require_anonymity
from reportgen.pipeline.options import Options
from reportgen.pipeline.report import PAGE, BuildSummary, Report
from reportgen.publish.folder import OutputFolder
from reportgen.publish.manifest import MARKS, RESULTS
from reportgen.quiet import filters_kept
from reportgen.study.schema import Study
from reportgen.workers import available_cores, collecting_garbage_rarely, may_fork, workers

if TYPE_CHECKING:
    from reportgen.pipeline.outputs import Outputs
    from reportgen.pipeline.record import Record
    from reportgen.results import Results


class InputChangedError(ReportgenError):
    """An input was saved during the build."""


def build(
    study: str | PathLike[str] | Study,
    output: str | PathLike[str] | None = None,
    *,
    force: bool = False,
    trust: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Report:
    """Run every analysis of a study and write its report, redoing only what has changed.

    `output` defaults to `output/<study file stem>` beside the study file, and to `output/study` for a
    study made in memory. `trust` lets the study load a pickle or import code. `force` redoes everything, and
    lets the report replace that of another target. Threads may build into different folders at once.

    >>> report = build("study.toml", jobs=1)  # doctest: +SKIP
    >>> report.tables["fit"]  # doctest: +SKIP
    """
    study = study if isinstance(study, Study) else Study.load(Path(study))
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}.")
    options = Options(jobs or available_cores(), force, trust, scheduler, progress)
    folder = default_output(study.file) if output is None else Path(output)
    with filters_kept, collecting_garbage_rarely(), Build(study, folder, options) as run:
        return run.finish()


def default_output(study_file: Path | None) -> Path:
    return study_file.parent / "output" / study_file.stem if study_file else Path("output/study")


def run_analyses(study: Study, fingerprint: Fingerprint, options: Options) -> "Results":
    from reportgen.inputs.loading import load_study
    from reportgen.publish.stored import as_if_stored
    from reportgen.results import analyse
    from reportgen.stats.execution import Execution

    loaded = load_study(study, fingerprint.inputs, trust=options.trust)
    return as_if_stored(analyse(loaded, Execution(options.jobs, options.scheduler, options.progress)))


class Build:
    """One build. As a context manager it holds the output folder."""

    def __init__(self, study: Study, output: Path, options: Options) -> None:
        self._study, self._options, self._folder = study, options, OutputFolder(output)
        self._at_the_start = self._fingerprint = fingerprint_of(study)
        self._analysed: Results | None = None
        self._record: Record
        self.linked_files: dict[str, str] = {}  # that the templates are known to include or show

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            folder = cleanup.enter_context(self._folder)
            self._starts_anew = replaces_another_study(self._study, folder, force=self._options.force)
            require_anonymity(self._study, folder)
            self.linked_files = dict(self._summary.linked_files)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def is_current(self) -> bool:
        manifest, linked = self._folder.manifest, self._summary.linked_files
        if self._options.force or manifest is None or manifest.fingerprint != self._fingerprint.report:
            return False
        is_linked_alike = all(file_hash(self._study.folder / name) == linked[name] for name in linked)
        return is_linked_alike and self._folder.is_intact()

    def write_page(self) -> None:
        """Publish `report.html` alone, ahead of the rest."""
        from reportgen.pipeline.outputs import make_outputs

        output = self._study.output.model_copy(update={"formats": ("html",), "figure_formats": ("svg",)})
        study = self._study.model_copy(update={"output": output})
        with workers(0) as here:
            made = make_outputs(self._results, study, self._folder, here, here, self._options)
        self.linked_files = made.linked_files
        self._folder.amend({PAGE: made.files[PAGE]})

    def finish(self, typesetter: Executor | None = None) -> Report:
        """Bring the whole folder up to date."""
        if self.is_current:
            return Report.of(self._study, self._folder, (), rebuilt=False)
        from reportgen.charts.draw import warm_up
        from reportgen.pipeline.drawing import style_of
        from reportgen.render.typesetting import prepare

        # Both load their libraries during the analyses. One then sets the page, and the other draws.
        study, is_shared = self._study, self._options.jobs > 1
        draws_anew = is_shared and typesetter is None and not self._has_stored_results
        with ExitStack() as pools:
            start = partial(workers, forked=may_fork())
            painter = pools.enter_context(start(int(draws_anew), niceness=2))  # the analyses come first
            typesetter = typesetter or pools.enter_context(start(int(is_shared), niceness=1))
            prepared = typesetter.submit(prepare, study.output.formats)
            if draws_anew:
                painter.submit(warm_up, style_of(study.output))
            from reportgen.pipeline.outputs import make_outputs

            made = make_outputs(
                self._results, study, self._folder, typesetter, painter, self._options, self._make_record
            )
            prepared.result()
        self.linked_files = made.linked_files
        return Report.of(study, self._folder, self._publish(made), rebuilt=True)

    def _make_record(self) -> None:
        from reportgen.pipeline.record import make_record

        self._record = make_record(
            self._results,
            self._fingerprint.analysis,
            self._study,
            self._folder,
            self._options,
            starts_anew=self._starts_anew,
        )

    def _publish(self, made: "Outputs") -> tuple[str, ...]:
        """Returns the warnings that concern only this run."""
        study, folder, results, fingerprint = self._study, self._folder, self._results, self._fingerprint
        require_anonymity(study, folder)  # again, since the folder may have been edited meanwhile
        if fingerprint_of(study) != self._at_the_start:
            raise InputChangedError(
                "An input changed while the report was being built, so nothing was written. Build again."
            )
        # The name of a linked file could give its author away; without the names, nothing can be skipped.
        hides_links = study.output.anonymous and made.linked_files
        summary = BuildSummary(
            warnings=made.warnings,
            notes=made.notes,
            challenged=[claim.claim for claim in results.claims if claim.verdict == "challenged"],
            linked_files={} if hides_links else made.linked_files,
            labelled=sorted(study.labels),
            target=study.data.target,
        )
        folder.publish(
            made.files | self._record.files,
            fingerprint="" if hides_links else fingerprint.report or "",
            inputs={source.role: source.sha256 for source in fingerprint.inputs},
            versions=versions(),
            summary=asdict(summary),
            kept=self._record.kept,
        )
        return self._record.warnings

    @property
    def _summary(self) -> BuildSummary:
        return BuildSummary.of(self._folder)

    @property
    def _has_stored_results(self) -> bool:
        key = self._fingerprint.analysis
        return bool(key and not self._options.force and self._folder.read(RESULTS, key))

    @property
    def _results(self) -> "Results":
        # Python 3.11's cached_property would make the analyses of all threads take turns.
        self._analysed = self._analysed or self._analyse()
        return self._analysed

    def _analyse(self) -> "Results":
        study, options = self._study, self._options
        if not options.force and (stored := self._stored_results()):
            return stored.with_claim_texts(claim.text for claim in study.claims)
        results = run_analyses(study, self._fingerprint, options)
        if options.trust and runs_own_code():
            self._fingerprint = replace(self._fingerprint, analysis=None, report=None)
        if options.memory is not None and (key := self._fingerprint.analysis):
            options.memory[key] = results, list(study.labels)
        return results

    def _stored_results(self) -> "Results | None":
        from reportgen.publish.stored import load_with_marks

        if not (key := self._fingerprint.analysis):
            return None
        if remembered := (self._options.memory or {}).get(key):
            stored, checked = remembered
        elif (results := self._folder.read(RESULTS, key)) and (marks := self._folder.read(MARKS, key)):
            stored, checked = load_with_marks(results, marks), self._summary.labelled
        else:
            return None
        # Only the table can tell whether the key of any other label is misspelt.
        return stored if self._study.labels.keys() <= {*checked, *stored.names} else None
