import html
import re

import markdown_it
import numpy as np
import pikepdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen import Study, build
from reportgen.present.formats import Units, percent, significant
from reportgen.present.tabular import Field
from reportgen.present.wording import slugs
from reportgen.render.escape import as_markdown

AWKWARD = [
    "a|b",
    "<b>x</b>",
    "$ per kg$",
    "_id",
    "50%",
    "a\\b",
    "{{ 7*7 }}",
    "Größe",
    "αβ",
    "=1+1",
    "[a](b)",
    "A_B",
]
AWKWARD += ["a/b", "a b", "../x", "#1 & `co`", "Длина"]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    random = np.random.default_rng(0)
    data = {name: random.integers(1, 4, 60) for name in AWKWARD}
    data |= {
        "@site": random.choice(["-a", "=b", "*c*"], 60),
        "y": sum(data.values()) + random.normal(size=60),
    }
    study = Study.from_frame(
        data,
        " + ".join(f"`{name.replace('`', '``')}`" for name in AWKWARD),
        target="y",
        identities=["@site"],
        title="<i>Costs</i> & $5 *bills*",
        authors=["Zoë O'Name", "Иван"],
        dependence={"features": ["a/b", "a b", "A_B", "../x"]},
        output={"figure_formats": ["pdf"]},
    )
    return build(study, tmp_path_factory.mktemp("awkward"))


def test_awkward_names_are_shown_as_typed_in_every_document(awkward, tool):
    page = (awkward.folder / "report.html").read_text()
    on_github = markdown_it.MarkdownIt().enable("table").render((awkward.folder / "report.md").read_text())
    printed = tool("pdftotext", awkward.folder / "report.pdf", "-").stdout
    drawn = tool("pdftotext", awkward.folder / "figures/feature_effects.pdf", "-").stdout
    for name in AWKWARD:
        for markup in (page, on_github):
            assert name in map(html.unescape, re.findall("<td[^>]*>([^<]*)</td>", markup))
        assert name in printed and name.replace(" ", "") in drawn.replace(" ", "")
    assert "<b>x" not in page and "<i>Costs" not in page and not awkward.warnings


def test_awkward_names_stay_text_in_a_spreadsheet_and_inside_the_folder(awkward, rows_of):
    assert "'=1+1" in [row["feature"] for row in rows_of(awkward.folder / "tables/feature_effects.csv")]
    assert len(list(awkward.folder.glob("figures/dependence_*.pdf"))) == 4


def test_every_latex_file_compiles_and_an_unknown_number_does_not(awkward, tool, tmp_path):
    def compile_(body):
        preamble = r"\documentclass{article}\usepackage{amsmath,booktabs}\input{numbers}\begin{document}"
        (tmp_path / "t.tex").write_text(preamble + body + r"\end{document}")
        arguments = (
            "-interaction=nonstopmode",
            "-halt-on-error",
            f"-output-directory={tmp_path}",
            tmp_path / "t.tex",
        )
        return tool("pdflatex", *arguments, cwd=tmp_path)

    for path in [*awkward.folder.glob("*.tex"), *awkward.folder.glob("tables/*.tex")]:
        # Cyrillic needs the paper to load an encoding, which this bare preamble does not.
        (tmp_path / path.name).write_text(path.read_text().replace("Длина", "Length"))
    inputs = "".join(
        f"\\input{{{path.stem}}}\n\n" for path in tmp_path.glob("*.tex") if path.stem != "numbers"
    )
    run = compile_(inputs + "".join(rf"\rgnum{{{name}}} " for name in awkward.numbers))
    assert run.returncode == 0, run.stdout[-1500:]
    text = tool("pdftotext", tmp_path / "t.pdf", "-").stdout
    assert all(name in text for name in ("a|b", "<b>x</b>", "$ per kg$", "50%", "a\\b", "{{ 7*7 }}", "αβ"))
    assert "Unknown number `r3'" in compile_(r"\rgnum{r3}").stdout


def test_the_pdf_has_metadata_bookmarks_vector_figures_and_embedded_fonts(awkward, tool):
    path = awkward.folder / "report.pdf"
    with pikepdf.open(path) as pdf, pdf.open_outline() as outline:
        assert (pdf.docinfo.Title, pdf.docinfo.Author) == ("<i>Costs</i> & $5 *bills*", "Zoë O'Name, Иван")
        assert [item.title for item in outline.root][:2] == ["Summary", "1 The data"]
        stamped = [
            name for page in pdf.pages for name in page.Resources.XObject if name.startswith("/figure_")
        ]
    assert len(set(stamped)) == (awkward.folder / "report.html").read_text().count("<figure")
    fonts = tool("pdffonts", path).stdout.splitlines()[2:]
    assert fonts and all("Type 3" not in font and font.split()[-5] == "yes" for font in fonts)
    assert len(tool("pdfimages", "-list", path).stdout.splitlines()) == 2
    right_edges = re.findall(r'xMax="([\d.]+)"', tool("pdftotext", "-bbox", path, "-").stdout)
    assert max(map(float, right_edges)) < 595.3 - 68


def test_the_page_stands_alone_and_its_links_work(awkward):
    page = (awkward.folder / "report.html").read_text()
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)"', page))
    assert set(re.findall(r'href="#([^"]*)"', page)) <= set(re.findall(r' id="([^"]*)"', page))
    assert all(re.search(r'alt="[^"]+"', image) for image in re.findall("<img[^>]*>", page))


def test_a_report_gives_frames_figures_and_a_page_to_a_notebook(awkward):
    assert awkward.tables["term_effects"].height == len(AWKWARD)
    assert awkward.figures["fit"].axes
    assert "Summary" in awkward._repr_html_()


def test_the_sample_paper_compiles_and_takes_its_supplement(samples, command, tool):
    folder = samples / "trial"
    assert command("build", "trial.toml", cwd=folder).returncode == 0
    run = tool("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex", cwd=folder)
    assert run.returncode == 0 and "Overfull" not in run.stdout
    assert (
        command("attach", "paper.pdf", "output/trial/report.pdf", "-o", "all.pdf", cwd=folder).returncode == 0
    )
    text = tool("pdftotext", folder / "all.pdf", "-").stdout
    assert "to 112 generated plots" in text and "Table S1." in text and "Figure S1." in text


def test_the_widest_table_stays_inside_the_margins(trial, tool, tmp_path):
    name, rare = "x" * 90, np.arange(72) % 11 == 0
    data = trial.rename({"soil": name}).with_columns(y=trial["y"] * -1e-9, rare=rare * 1.0)
    settings = {"groups": {"a group with a long name": [name]}, "dependence": {"features": []}}
    study = Study.from_frame(
        data, [name, "dose", "rare"], target="y", output={"formats": ["pdf"]}, **settings
    )
    words = tool("pdftotext", "-bbox", build(study, tmp_path).folder / "report.pdf", "-").stdout
    assert "Range" in words and max(map(float, re.findall(r'xMax="([\d.]+)"', words))) < 595.3 - 68


def test_a_glyph_that_no_font_has_is_reported(trial, tmp_path):
    study = Study.from_frame(
        trial, "3", target="y", title="Odd \U0010fffd", output={"formats": ["pdf"], "figure_formats": []}
    )
    assert any("U+10FFFD" in warning for warning in build(study, tmp_path).warnings)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("ab1 _*`[]()<>&#;|\\$~!.+-=", min_size=1).map(str.strip).filter(bool))
def test_escaped_text_renders_as_itself(text):
    rendered = markdown_it.MarkdownIt().enable("strikethrough").render(str(as_markdown(text)))
    assert html.unescape(re.fullmatch("<p>([^<]*)</p>\n", rendered)[1]) == text


@settings(derandomize=True, deadline=None)
@given(st.sets(st.text("aA_ /.é長", max_size=3)))
def test_slugs_are_distinct_and_safe(names):
    words = slugs(names).values()
    assert len(set(words)) == len(names) and all(re.fullmatch("[a-z0-9_]+", word) for word in words)


def test_numbers_as_written():
    assert [Units(0.34)(-0.0001), Units(4000)(12345.6), Units(2e-9)(-3.1e-9)] == [
        "0.000",
        "12,346",
        "−3.10\xa0×\xa010⁻⁹",
    ]
    assert [percent(0.684), percent(0.997), percent(0.001), percent(1)] == ["68%", "99.7%", "0.1%", "100%"]
    assert [significant(0.000957842), significant(2.0), significant(-8.3e14)] == [
        "0.0009578",
        "2",
        "−8.3\xa0×\xa010¹⁴",
    ]
    assert Field("w", ("−0.25", "12", "1.5"), "decimal").padding == ((False, 0), (True, 2), (False, 1))
