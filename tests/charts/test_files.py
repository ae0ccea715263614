"""The files: their formats, their text, and that they repeat."""

import hashlib
import os
import pickle
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pikepdf
import pytest
import resvg_py
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageFilter

from reportgen.charts.draw import draw, export
from reportgen.charts.types import Bar, Bars
from reportgen.errors import InputError
from reportgen.study.styles import load_style

FORMATS = ("pdf", "svg", "png", "tiff", "eps")
AWKWARD = ("$ per kg$", "_id", "a\\b", "Größe", "αβ", "Урожай", "<b>x</b>", "50%", "a--b", "office")
UNASSIGNED = "\U0003fffd"
STYLE = load_style("default", dpi=150)


def labelled(labels):
    return Bars(tuple(Bar(label, 1 + at, "1", series=label) for at, label in enumerate(labels)), "x", labels)


def poppler(tool, data, *options):
    if not shutil.which(tool) and not os.environ.get("CI"):
        pytest.skip(f"{tool} is not installed")
    done = subprocess.run([tool, *options], input=data, capture_output=True, check=True)
    assert done.stderr == b""
    return done.stdout


def assert_alike(first, second):
    """Two renderers never agree to the pixel, so compare them blurred."""
    images = [Image.open(BytesIO(data)).convert("L") for data in (first, second)]
    width, height = np.min([image.size for image in images], axis=0)
    a, b = (np.asarray(image.filter(ImageFilter.GaussianBlur(3)), float)[:height, :width] for image in images)
    assert np.abs(a - b).max() < 45


@pytest.mark.parametrize("venue", ["default", "nature"])
def test_text_is_drawn_as_typed(venue):
    exported = export(labelled(AWKWARD), load_style(venue), ["pdf"])
    text = poppler("pdftotext", exported.files["pdf"], "-", "-").decode()
    assert [text.count(label) for label in AWKWARD] == [2] * len(AWKWARD)  # the label and its key
    assert exported.missing_glyphs == ""


@pytest.mark.parametrize("label", ["Größe αβ Урожай", "収量と気温 产量"])
def test_embedded_fonts_draw_what_the_png_shows(label):
    if draw(labelled((label,)), STYLE).missing_glyphs:
        pytest.skip("this machine has no font for Chinese or Japanese")
    files = export(chart := Bars((Bar(label, 0, label),), label), STYLE, FORMATS).files
    draw(chart, STYLE).savefig(png := BytesIO(), format="png")
    assert label in poppler("pdftotext", files["pdf"], "-", "-").decode()
    assert_alike(poppler("pdftoppm", files["pdf"], "-png", "-r", "150"), png.getvalue())
    assert_alike(files["png"], png.getvalue())
    assert b"/FontType 42" in files["eps"]
    assert b"/FontType 3" not in files["eps"]


@pytest.mark.filterwarnings("error")
def test_a_glyph_in_no_font_is_reported():
    assert export(labelled((f"a{UNASSIGNED}",)), STYLE, ["pdf"]).missing_glyphs == UNASSIGNED
    assert draw(labelled((f"Größe\n\tαβ\u200d {UNASSIGNED * 2}",)), STYLE).missing_glyphs == UNASSIGNED


def test_an_unknown_font_is_answered_with_the_nearest():
    with pytest.raises(InputError, match=r"no font 'DejaVu Serf'\. Did you mean 'DejaVu Serif'"):
        export(labelled(("a",)), load_style("default", font="DejaVu Serf"), ["svg"])


def test_a_chosen_font_is_embedded():
    data = export(labelled(("a",)), load_style("default", font="dejavu serif"), ["pdf"]).files["pdf"]
    assert b"+DejaVuSerif" in data
    assert b"STIX" not in data


def test_an_svg_is_well_formed_and_needs_no_font():
    root = ElementTree.fromstring(export(labelled((*AWKWARD, "a\x01\nb-")), STYLE, ["svg"]).files["svg"])
    tags = {element.tag.rpartition("}")[2] for element in root.iter()}
    assert "path" in tags
    assert not tags & {"text", "image", "b"}


def test_every_format_shows_what_matplotlib_itself_would_save(charts):
    hatched = labelled(tuple("abcdefghi"))
    for chart in [hatched, *(charts[name] for name in ("decades", "surface", "beeswarm", "waterfall"))]:
        files, figure = export(chart, STYLE, ["pdf", "svg", "png"]).files, draw(chart, STYLE)
        figure.savefig(png := BytesIO(), format="png")
        figure.savefig(svg := BytesIO(), format="svg")
        own = resvg_py.svg_to_bytes(svg_string=svg.getvalue().decode(), dpi=150)
        assert_alike(resvg_py.svg_to_bytes(svg_string=files["svg"].decode(), dpi=150), own)
        assert_alike(poppler("pdftoppm", files["pdf"], "-png", "-r", "150"), png.getvalue())
        assert_alike(files["png"], png.getvalue())


def test_images_are_opaque_and_state_their_resolution(charts):
    files = export(charts["surface"], load_style("plos"), ["png", "tiff"]).files
    png, tiff = (Image.open(BytesIO(data)) for data in files.values())
    for image in (png, tiff):
        assert (image.mode, image.size) == ("RGB", (1095, 690))
        assert tuple(map(float, image.info["dpi"])) == pytest.approx((300, 300), abs=0.01)
    assert tiff.info["compression"] == "tiff_lzw"
    assert png.tobytes() == tiff.tobytes()


def test_bytes_repeat_whatever_the_surroundings(charts, tmp_path):
    chosen = [charts["decades"], charts["surface"], labelled(AWKWARD)]
    (tmp_path / "charts").write_bytes(pickle.dumps(chosen[::-1]))
    (tmp_path / "matplotlibrc").write_text(
        "text.usetex: True\nfont.size: 30\nfont.style: italic\npdf.fonttype: 3\nsavefig.bbox: tight\n"
        "figure.facecolor: red\naxes.grid: True\nfigure.autolayout: True\npath.sketch: 1, 9, 2\nnonsense: 1\n"
    )
    script = (
        "import hashlib, pickle, pathlib\n"
        "from reportgen.charts import draw\nfrom reportgen.study import styles\n"
        "draw.warm_up(style := styles.load_style('default', dpi=150))\n"
        "for chart in pickle.loads(pathlib.Path('charts').read_bytes()):\n"
        f"    for data in draw.export(chart, style, {FORMATS[::-1]}).files.values():\n"
        "        print(hashlib.sha256(data).hexdigest())"
    )
    # A file in place of the home folder cannot be written in, even by root.
    surroundings = {"HOME": str(tmp_path / "charts"), "MPLBACKEND": "nonsense", "TZ": "Asia/Tokyo"}
    surroundings |= {"SOURCE_DATE_EPOCH": "86400", "LC_ALL": "C", "PYTHONHASHSEED": "7"}
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "MPL"))}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=kept | surroundings, capture_output=True, text=True
    )
    assert done.stderr == ""
    here = [data for chart in chosen for data in export(chart, STYLE, FORMATS).files.values()]
    assert done.stdout.split()[::-1] == [hashlib.sha256(data).hexdigest() for data in here]
    assert not any(findfont(FontProperties()).encode()[:12] in data for data in here)


def test_a_figure_can_be_edited_saved_and_shown_and_leaves_no_trace(charts):
    with matplotlib.rc_context({"pdf.fonttype": 3, "font.size": 31}):
        before = dict(matplotlib.rcParams.copy())
        figure = draw(charts["few levels"], STYLE)
        assert [label.get_text() for label in figure.axes[0].get_xticklabels()][:2] == ["clay", "sandy loam"]
        figure.axes[0].set_xlabel("Ground")
        figure.savefig(file := BytesIO(), format="pdf")
        assert figure._repr_png_()[0].startswith(b"\x89PNG")
        assert dict(matplotlib.rcParams.copy()) == before
    assert "Ground" in poppler("pdftotext", file.getvalue(), "-", "-").decode()
    with pikepdf.open(file) as pdf:
        assert {str(font.Subtype) for font in pdf.pages[0].Resources.Font.values()} == {"/Type0"}


def test_threads_draw_the_same_bytes_and_leave_the_callers_settings(charts):
    def files(name):
        return export(charts[name], STYLE, ["pdf", "svg"]).files

    names = ["front", "waterfall", "three ranks"]
    alone = list(map(files, names))
    with matplotlib.rc_context({"pdf.fonttype": 3, "font.size": 31, "axes.grid": True}):
        settings, filters = dict(matplotlib.rcParams.copy()), list(warnings.filters)
        with ThreadPoolExecutor(3) as threads:
            assert list(threads.map(files, names)) == alone
        assert (dict(matplotlib.rcParams.copy()), warnings.filters) == (settings, filters)
    assert draw(charts["front"], STYLE).canvas.manager is None  # pyplot does not hold it


def test_a_figure_can_join_the_users_own_pages(charts):
    figure = draw(charts["decades"], STYLE)
    with PdfPages(file := BytesIO()) as pages:
        pages.savefig(figure)
    assert "±1 SD across rows" in poppler("pdftotext", file.getvalue(), "-", "-").decode()


def test_the_abridged_font_draws_what_the_whole_one_does(monkeypatch):
    chart = labelled(("Office AV ±5 µg", "Größe − αβ"))
    abridged = export(chart, STYLE, ["pdf"]).files["pdf"]
    monkeypatch.setattr("reportgen.charts.draw.truetype.COMMON", frozenset())
    whole = export(chart, STYLE, ["pdf"]).files["pdf"]
    assert abridged != whole
    assert poppler("pdftoppm", abridged, "-r", "150") == poppler("pdftoppm", whole, "-r", "150")
