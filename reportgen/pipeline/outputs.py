"""Every file of a report, from its analysis."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from importlib import import_module

from pydantic import TypeAdapter

from reportgen.charts.types import FigureFormat
from reportgen.exhibits import Exhibits
from reportgen.pipeline.drawing import Wanted, figure_paths, glyph_warnings, start_figures, style_of
from reportgen.pipeline.fingerprint import program
from reportgen.pipeline.options import Options
from reportgen.publish.folder import OutputFile, OutputFolder
from reportgen.publish.manifest import GALLEY
from reportgen.render.chapter import Chapter
from reportgen.render.document import Front, with_figures
from reportgen.render.galley import Sizes
from reportgen.render.github import to_markdown
from reportgen.render.latex import latex_files
from reportgen.render.stamping import stamp
from reportgen.render.templates import StudyFiles
from reportgen.render.typesetting import typeset
from reportgen.render.word import require_converter, to_word
from reportgen.results import Results
from reportgen.study.schema import Study

_EMBEDDED: dict[str, FigureFormat] = {"html": "svg", "pdf": "pdf", "docx": "png"}
_SIZES: TypeAdapter[Sizes] = TypeAdapter(Sizes)


@dataclass(frozen=True)
class Outputs:
    files: dict[str, OutputFile]
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    linked_files: dict[str, str]  # those that the templates included or showed, with their hashes


def make_outputs(
    results: Results,
    study: Study,
    folder: OutputFolder,
    typesetter: Executor,
    painter: Executor,
    options: Options,
    meanwhile: Callable[[], object] = lambda: None,
) -> Outputs:
    """`meanwhile` is called while the page is set and the figures are drawn."""
    output = study.output
    if "docx" in output.formats:
        require_converter()
    exhibits = Exhibits(results, study)
    style = style_of(output)
    sources = StudyFiles(study.folder, study.templates, anonymous=output.anonymous)
    chapter = Chapter(exhibits, study, style, sources)
    document = chapter.whole()
    front = Front(chapter.title, study.shown_authors, output.paper, "S" * output.supplement, output.pdfa)
    measured = None if options.force else folder.read(GALLEY, program())
    known = _SIZES.validate_json(measured) if measured else None
    typesetting = typesetter.submit(typeset, document, front, sources, output.formats, known)

    linked: FigureFormat = (
        "png" if "png" in output.figure_formats and "svg" not in output.figure_formats else "svg"
    )
    embedded = [suffix for page, suffix in _EMBEDDED.items() if page in output.formats]
    placed = [figure.name for figure in document.figures]
    wanted = {
        name: Wanted(chart, figure_paths(name, output.figure_formats, ()))
        for name, chart in exhibits.charts.items()
    }
    for name in placed:
        published = [*output.figure_formats, *[linked] * ("md" in output.formats)]
        wanted[name] = Wanted(exhibits.charts[name], figure_paths(name, published, embedded))
    await_figures = start_figures(wanted.values(), style, folder, options, painter)

    contents, notes = latex_files(exhibits, document.tables)
    contents |= {f"tables/{name}.csv": table.to_csv() for name, table in exhibits.tables.items()}
    if "md" in output.formats:
        contents["report.md"] = to_markdown(document, lambda name: f"figures/{name}.{linked}").encode()
        contents |= document.images
    meanwhile()
    if "pdf" in output.formats:
        import_module("pikepdf")  # now, while there is nothing to do but wait
    drawn = await_figures()

    def figures_as(suffix: FigureFormat) -> dict[str, bytes]:
        return {name: drawn.files[wanted[name].paths[suffix]].content for name in placed}

    if "docx" in output.formats:
        contents["report.docx"] = typesetter.submit(
            to_word, document, front, sources, figures_as("png")
        ).result()
    page = typesetting.result()
    if page.screen:
        contents["report.html"] = with_figures(page.screen, figures_as("svg")).encode()
    files = dict(drawn.files)
    if page.layout:
        files[GALLEY] = OutputFile(_SIZES.dump_json(page.layout.sizes), program())
        contents["report.pdf"] = stamp(page.layout, figures_as("pdf"), front)

    missing_glyphs = drawn.missing_glyphs + (page.layout.missing_glyphs if page.layout else "")
    warnings = (*exhibits.warnings, *glyph_warnings(missing_glyphs))
    files |= {name: OutputFile(content) for name, content in contents.items()}
    return Outputs(files, warnings, (*exhibits.notes, *notes), sources.linked_files | page.linked_files)
