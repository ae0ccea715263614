import io
import logging
import os
import random
import re
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pikepdf
import pytest

from reportgen.render import galley
from reportgen.render.document import Front
from reportgen.render.pagination import Float, Slice, paginate
from reportgen.render.pdf import lay_out
from reportgen.render.stamping import stamp

STYLE = "@page { size: a4; margin: 0.95in } .figures, .table { margin: 1em 0 }"
START = f"<title>T</title><style>{STYLE}</style><main>"
FIGURE = '<div class="figures"><div class="frame" id="frame-{}" style="width:3in;height:{}in"></div></div>'


def lines_by_page(tool, path):
    text = tool("pdftotext", "-bbox", path, "-").stdout
    return [re.findall(r'yMax="([\d.]+)">(\w+)', page) for page in text.split("<page")[1:]]


def one_figure():
    figure = pikepdf.new()
    figure.add_blank_page(page_size=(216, 72)).Contents = figure.make_stream(b"0 0 216 72 re f")
    figure.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("seed", range(3))
def test_pages_are_full_and_short_tables_whole(tool, tmp_path, seed):
    choose, blocks = random.Random(seed), []
    for part in range(6):
        rows = "".join(f"<tr><td>table{part}" for _ in range(choose.choice([4, 12, 18])))
        blocks += [f"<h2>heading{part}</h2>", *(f"<p>{'text<br>' * choose.randint(2, 7)}</p>" for _ in "ab")]
        blocks += [
            FIGURE.format(part, choose.uniform(2, 6)).replace("</div></div>", f"</div>figure{part}</div>")
        ]
        blocks += [f'<div class="table"><table><thead><tr><th>head<tbody>{rows}</table></div>']
    (tmp_path / "t.pdf").write_bytes(lay_out(START + "".join(blocks)).pdf)
    pages = lines_by_page(tool, tmp_path / "t.pdf")
    words = [word for page in pages for _, word in page]
    for kind in ("heading", "figure", "table"):
        assert list(dict.fromkeys(w for w in words if re.match(rf"{kind}\d", w))) == [
            f"{kind}{n}" for n in range(6)
        ]
    assert all(sum(f"table{n}" in [word for _, word in page] for page in pages) == 1 for n in range(6))
    for page in pages[:-1]:
        assert max(float(bottom) for bottom, _ in page) > 68 + 0.8 * 705 and not page[-1][1].startswith(
            "heading"
        )


def random_block(choose):
    words = "word " * choose.randint(1, 150)
    rows = f"<tr><td>{words[:90]}<td>1.5" * choose.randint(1, 25)
    table = f'<table><thead><tr><th scope="col">name<th scope="col">value<tbody>{rows}</table>'
    return choose.choice(
        [
            f"<p>{words}</p>",
            f"<h2>{words[:200]}</h2>",
            f"<ul><li>{words}<li>item</ul>",
            f'<div class="table">{table}</div>',
            '<p style="break-before:page">page</p>',
        ]
    )


@pytest.mark.parametrize(
    "odd", ["", '<div style="margin:70px"></div>', "<p hidden>x</p>", "<style>p{margin:3em}</style>"]
)
def test_sizes_from_an_earlier_layout_change_nothing(odd):
    choose = random.Random(odd)
    blocks = [*(random_block(choose) for _ in range(5)), FIGURE.format("a", 3)]
    known = lay_out(START + "".join(blocks)).sizes
    for at in (3, 4):
        blocks.insert(at, (at == 3 and odd) or random_block(choose))
        again = lay_out(START + "".join(blocks), known=known)
        assert again == lay_out(START + "".join(blocks))
        known = again.sizes


def test_only_a_changed_block_and_its_neighbours_are_measured_again(monkeypatch):
    page = START + "".join(f"<p>text {at}</p>" for at in range(6)) + FIGURE.format("a", 3)
    known, sheet, measured = lay_out(page).sizes, galley._Sheet, []
    monkeypatch.setattr(galley, "_Sheet", lambda *given: measured.append(given[2]) or sheet(*given))
    lay_out(page.replace("text 3", "other"), known=known)
    assert measured == [[2, 3, 4]]


def test_a_table_is_set_as_it_would_be_without_its_measured_columns(compose, tool, tmp_path, monkeypatch):
    def places():
        (tmp_path / "t.pdf").write_bytes(lay_out(html).pdf)
        text = tool("pdftotext", "-bbox", tmp_path / "t.pdf", "-").stdout
        return sorted(
            re.findall(r'xMin="([\d.]+)" yMin="([\d.]+)"', text), key=lambda xy: (xy[1], float(xy[0]))
        )

    html = compose("{{ table('a') }}").html("print").replace("<td>", "<td>" + "several words " * 20, 1)
    fixed = places()
    monkeypatch.setattr("reportgen.render.floats._fix_columns", lambda *_: None)
    assert np.array(fixed, float) == pytest.approx(np.array(places(), float), abs=0.1)


def test_a_long_table_splits_and_the_author_s_page_break_holds(tool, tmp_path):
    table = f'<div class="table"><table><thead><tr><th>head<tbody>{"<tr><td>row" * 50}</table></div>'
    (tmp_path / "t.pdf").write_bytes(
        lay_out(f'{START}<p>first</p>{table}<p style="break-before:page">last</p>').pdf
    )
    assert [page[0][1] for page in lines_by_page(tool, tmp_path / "t.pdf")] == ["first", "head", "last"]


@pytest.mark.parametrize("seed", range(40))
def test_a_plan_holds_everything_once_and_no_float_before_its_text(seed):
    choose = random.Random(seed)
    slices = [
        Slice(
            choose.choice([20, 60, 200, 200, 1100]),
            9,
            choose.choice(["chosen"] * 9 + ["forced"]),
            keeps_next=choose.random() < 0.3,
        )
        for _ in range(choose.randint(0, 15))
    ]
    positions = sorted(choose.randint(0, len(slices)) for _ in range(choose.randint(1, 6)))
    floats = [Float(at, (h := choose.uniform(100, 1200)), h * 0.9 * (at % 2), not at % 2) for at in positions]
    pages = paginate(slices, floats, 900)
    assert [at for page in pages for at in range(page.start, page.end)] == list(range(len(slices)))
    assert sorted(at for page in pages for at in page.floats) == list(range(len(floats)))
    assert all(floats[at].position <= page.end for page in pages for at in page.floats)


def test_a_run_of_text_that_only_just_fits_is_not_broken_after_its_first_word(tool, tmp_path):
    text = "".join(
        f'<p style="font:10px/12px monospace;width:{width}ch">aa bb cc <em>dd</em></p>'
        for width in (8.2, 8.8)
    )
    (tmp_path / "t.pdf").write_bytes(lay_out(text).pdf)
    assert tool("pdftotext", "-layout", tmp_path / "t.pdf", "-").stdout.count("aa bb cc") == 2


@pytest.mark.parametrize("archival", [False, True])
def test_a_figure_is_drawn_inside_its_tag(archival):
    layout = lay_out(
        f"{START}<h1>Title</h1>{FIGURE.format('a', 1)}<p>After.</p>", {"a": "Two bars."}, archival=archival
    )
    with pikepdf.open(io.BytesIO(stamp(layout, {"a": one_figure()}, Front("T", archival=archival)))) as pdf:
        tags = [
            each
            for each in pdf.objects
            if isinstance(each, pikepdf.Dictionary) and each.get("/S") == "/Figure"
        ]
        assert [str(tag.Alt) for tag in tags] == ["Two bars."]
        assert pdf.Root.Lang == "en" and pdf.Root.MarkInfo.Marked
        marked = pdf.pages[0].Contents.read_bytes().decode().split(f"/MCID {tags[0].K[0]}>>")[1]
        assert "/figure_a Do" in marked.split("EMC")[0]
        assert pdf.open_metadata().pdfa_status == ("2U" if archival else "")


def test_two_threads_get_the_same_bytes_and_leave_the_process_alone(compose, monkeypatch):
    def state():
        return (
            dict(os.environ),
            logging.root.handlers[:],
            logging.getLogger("weasyprint").filters[:],
            warnings.filters[:],
        )

    def printed(number):
        html = compose(f"$x^{{{number % 2}}} + \\text{{fit}}$ {{{{ table('a') }}}}").html("print")
        return stamp(lay_out(html), {}, Front("T"))

    printed(1)
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr("weasyprint.pdf.fonts.harfbuzz_subset", None)  # so that fontTools dates the fonts
    before = state()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(printed, (0, 2))
    assert state() == before
    monkeypatch.setattr("fontTools.ttLib.tables._h_e_a_d.timestampNow", lambda: 4_000_000_000)
    assert first == second == printed(0)
