"""The printed page, laid out by WeasyPrint.

Figures are left as empty frames and stamped on afterwards from their own PDFs. The layout then
need not wait for them, and they keep their fonts and their exact size.
"""

import io
import logging
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from reportgen.errors import InputError, ReportgenError
from reportgen.render.floats import render_with_floats

_FRAME = "frame-"
_POINTS_PER_PIXEL = 0.75
_INSTALL_PANGO = {
    "Darwin": "brew install pango",
    "Windows": "pacman -S mingw-w64-ucrt-x86_64-pango (in MSYS2)",
    "fedora": "sudo dnf install pango",
    "rhel": "sudo dnf install pango",
    "arch": "sudo pacman -S pango",
    "alpine": "apk add pango harfbuzz-subset",
    "suse": "sudo zypper install libpango-1_0-0",
    "debian": "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
}


@dataclass(frozen=True)
class Layout:
    pdf: bytes
    frames: Mapping[str, tuple[int, tuple[float, float, float, float]]]  # page and rectangle, by figure
    missing_glyphs: str


def load_weasyprint() -> Any:
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):  # its banner on failure
            import weasyprint
    except OSError:
        raise ReportgenError(
            f"The PDF needs Pango, which is not installed. Run: {_install_command()}"
        ) from None
    return weasyprint


def lay_out(html: str) -> Layout:
    weasyprint = load_weasyprint()
    from cssselect2 import ElementWrapper
    from weasyprint.text.fonts import FontConfiguration

    refused: list[str] = []

    class Offline(weasyprint.URLFetcher):  # type: ignore[name-defined]
        def fetch(self, url: str, headers: Any = None) -> Any:
            if font := _fonts().get(url):
                return weasyprint.urls.URLFetcherResponse(url, font.read_bytes())
            if not url.startswith("data:"):
                refused.append(url)
            return super().fetch(url, headers)

    with _records() as records, _clock_stopped():
        source = weasyprint.HTML(string=html, url_fetcher=Offline(allowed_protocols={"data"}))
        fonts, cache = FontConfiguration(), {}  # type: ignore[var-annotated]

        def render() -> Any:
            source.wrapper_element = ElementWrapper.from_html_root(
                source.etree_element
            )  # it caches the order
            return source.render(font_config=fonts, cache=cache)

        document = render_with_floats(source.etree_element.find("body/main"), render)
        pdf = document.write_pdf(uncompressed_pdf=True)
    problems = refused or [record.getMessage() for record in records if record.levelno >= logging.ERROR]
    if problems:
        raise InputError(
            f"The PDF cannot use {problems[0]:.200}. Rendering reaches no network; "
            "link an image under the study's folder as ![text](file.png)."
        )
    frames = {
        name.removeprefix(_FRAME): (number, _in_points(box, page.height))
        for number, page in enumerate(document.pages)
        for name, box in page.anchors.items()
        if name.startswith(_FRAME)
    }
    missing = {str(record.args[0]) for record in records if str(record.msg).startswith(".notdef")}
    return Layout(pdf, frames, "".join(sorted(missing)))


def stamp(layout: Layout, figures: Mapping[str, bytes], page_prefix: str) -> bytes:
    import pikepdf

    with ExitStack() as opened:
        report = opened.enter_context(pikepdf.open(io.BytesIO(layout.pdf)))
        for name, (number, box) in layout.frames.items():
            figure = opened.enter_context(pikepdf.open(io.BytesIO(figures[name])))
            page, form = report.pages[number], report.copy_foreign(figure.pages[0].as_form_xobject())
            # add_overlay would name the form at random.
            resource = page.add_resource(form, pikepdf.Name.XObject, pikepdf.Name(f"/figure_{name}"))
            page.contents_add(b"q\n", prepend=True)
            page.contents_add(
                b"\nQ\n" + page.calc_form_xobject_placement(form, resource, pikepdf.Rectangle(*box))
            )
        if page_prefix:
            label = pikepdf.Dictionary(S=pikepdf.Name.D, P=page_prefix)
            report.Root.PageLabels = pikepdf.Dictionary(Nums=[0, label])
        result = io.BytesIO()
        report.save(result, deterministic_id=True, object_stream_mode=pikepdf.ObjectStreamMode.generate)
    return result.getvalue()


def _in_points(box: tuple[float, ...], page_height: float) -> tuple[float, float, float, float]:
    left, top, right, bottom = box
    scale = _POINTS_PER_PIXEL
    return left * scale, (page_height - bottom) * scale, right * scale, (page_height - top) * scale


def _fonts() -> dict[str, Path]:
    """matplotlib's fonts, found without importing it, under the addresses that the style sheet uses."""
    package = find_spec("matplotlib")
    folder = Path(str(package and package.origin)).parent / "mpl-data" / "fonts" / "ttf"
    return {f"font:{path.name}": path for path in folder.glob("*.ttf")}


@contextmanager
def _records() -> Iterator[list[Any]]:
    records: list[logging.LogRecord] = []
    logger = logging.getLogger("weasyprint")

    def keep(record: logging.LogRecord) -> bool:
        records.append(record)
        return False  # and off the terminal

    logger.addFilter(keep)
    try:
        yield records
    finally:
        logger.removeFilter(keep)


@contextmanager
def _clock_stopped() -> Iterator[None]:
    """Without HarfBuzz's subsetter, fontTools would write the present time into each font."""
    was_set = "SOURCE_DATE_EPOCH" in os.environ
    os.environ.setdefault("SOURCE_DATE_EPOCH", "0")
    try:
        yield
    finally:
        if not was_set:
            del os.environ["SOURCE_DATE_EPOCH"]


def _install_command() -> str:
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    systems = [platform.system(), release.get("ID"), *release.get("ID_LIKE", "").split(), "debian"]
    return next(_INSTALL_PANGO[system] for system in systems if system in _INSTALL_PANGO)
