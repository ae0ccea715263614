import shutil
import subprocess

import pikepdf
import pytest

from reportgen.errors import InputError
from reportgen.publish.attach import attach

# Both documents use the same names, one of which is also among hyperref's.
PAGE = """<title>{0}</title><meta name="author" content="Author of {0}">
<h1 id="section.1">{0}</h1><a href="#end">on</a> <a href="https://example.org/{0}">out</a>
<h2 id="end" style="break-before: page">End of {0}</h2><a href="#section.1">back</a>"""

LATEX = r"""\documentclass{article}
\usepackage[pdftitle={Typeset paper}]{hyperref}
\begin{document}
\pagenumbering{roman} See \ref{b}. \newpage \pagenumbering{arabic}
\section{First}\label{a} \newpage \section{Second}\label{b} See \ref{a}.
\end{document}"""


@pytest.fixture(scope="module")
def pdfs(tmp_path_factory):
    from weasyprint import HTML

    folder = tmp_path_factory.mktemp("pdfs")
    for name in ("Paper", "Report"):
        HTML(string=PAGE.format(name)).write_pdf(folder / f"{name}.pdf")
    return folder / "Paper.pdf", folder / "Report.pdf"


def target(pdf, holder):
    """The index of the page, or the address, that a link or bookmark leads to."""
    if "/A" in holder and "/URI" in holder.A:
        return str(holder.A.URI)
    place = holder.Dest if "/Dest" in holder else holder.A.D
    if isinstance(place, pikepdf.String):
        place = pikepdf.NameTree(pdf.Root.Names.Dests)[str(place)]
    return pikepdf.Page((place.D if isinstance(place, pikepdf.Dictionary) else place)[0]).index


def links(pdf):
    return [[target(pdf, link) for link in page.get("/Annots", [])] for page in pdf.pages]


def bookmarks(pdf, items=None):
    items = pdf.open_outline().root if items is None else items
    return [(item.title, target(pdf, item.obj), bookmarks(pdf, item.children)) for item in items]


def test_both_documents_keep_working(pdfs, tmp_path):
    before = [path.read_bytes() for path in pdfs]
    attach(*pdfs, tmp_path / "out.pdf")
    assert [path.read_bytes() for path in pdfs] == before
    with pikepdf.open(tmp_path / "out.pdf") as pdf, pikepdf.open(pdfs[0]) as paper:
        assert pdf.check_pdf_syntax() == []
        assert [page.label for page in pdf.pages] == ["1", "2", "S1", "S2"]
        assert links(pdf) == [[1, "https://example.org/Paper"], [0], [3, "https://example.org/Report"], [2]]
        assert bookmarks(pdf) == [
            ("Paper", 0, [("End of Paper", 1, [])]),
            ("Supplementary material", 2, [("Report", 2, [("End of Report", 3, [])])]),
        ]
        assert dict(pdf.docinfo) == dict(paper.docinfo)
        assert pdf.docinfo.Author == "Author of Paper"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_latex_paper_keeps_its_links_and_labels(pdfs, tmp_path):
    (tmp_path / "paper.tex").write_text(LATEX)
    for _ in range(2):
        subprocess.run(["pdflatex", "-interaction=batchmode", "paper"], cwd=tmp_path, check=True)
    attach(tmp_path / "paper.pdf", pdfs[1], tmp_path / "out.pdf")
    with pikepdf.open(tmp_path / "out.pdf") as pdf:
        assert [page.label for page in pdf.pages] == ["i", "1", "2", "S1", "S2"]
        assert links(pdf) == [[2], [], [1], [4, "https://example.org/Report"], [3]]
        assert [mark[:2] for mark in bookmarks(pdf)] == [
            ("First", 1),
            ("Second", 2),
            ("Supplementary material", 3),
        ]
        assert pdf.docinfo.Title == "Typeset paper"


def test_a_bare_paper_keeps_its_xmp_and_loses_labels_for_pages_it_lacks(pdfs, tmp_path):
    with pikepdf.new() as paper:
        paper.add_blank_page()
        paper.Root.PageLabels = {"/Nums": [0, {"/S": pikepdf.Name.R}, 2, {"/S": pikepdf.Name.D}]}
        with paper.open_metadata() as metadata:
            metadata["dc:title"] = "Bare"
        paper.save(tmp_path / "paper.pdf", linearize=True)
    attach(tmp_path / "paper.pdf", pdfs[1], tmp_path / "out.pdf")
    with pikepdf.open(tmp_path / "out.pdf") as pdf, pikepdf.open(tmp_path / "paper.pdf") as paper:
        assert pdf.Root.Metadata.read_bytes() == paper.Root.Metadata.read_bytes()
        assert [page.label for page in pdf.pages] == ["I", "S1", "S2"]
        assert [mark[:2] for mark in bookmarks(pdf)] == [("Supplementary material", 1)]


def test_the_bytes_repeat(pdfs, tmp_path):
    attach(*pdfs, tmp_path / "one.pdf")
    attach(*pdfs, tmp_path / "elsewhere/two.pdf")
    assert (tmp_path / "one.pdf").read_bytes() == (tmp_path / "elsewhere/two.pdf").read_bytes()


def test_an_input_is_never_the_destination(pdfs, tmp_path):
    (tmp_path / "link.pdf").symlink_to(pdfs[1])
    for destination in [*pdfs, tmp_path / "link.pdf"]:
        with pytest.raises(InputError, match="is one of the inputs"):
            attach(*pdfs, destination)
    with pytest.raises(InputError, match="is a folder"):
        attach(*pdfs, tmp_path)


@pytest.mark.parametrize("password", ["secret", ""])
def test_an_encrypted_pdf_is_refused(pdfs, tmp_path, password):
    with pikepdf.open(pdfs[0]) as pdf:
        pdf.save(tmp_path / "locked.pdf", encryption=pikepdf.Encryption(user=password, owner="owner"))
    with pytest.raises(InputError, match=r"locked\.pdf is encrypted"):
        attach(tmp_path / "locked.pdf", pdfs[1], tmp_path / "out.pdf")


def scramble_first_stream(content):
    start = content.index(b"stream\n") + 12
    return content[:start] + b"\xff" * 40 + content[start + 40 :]


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda _: b"Dear editor", lambda pdf: pdf[: len(pdf) // 2], scramble_first_stream],
)
def test_a_broken_pdf_is_refused(pdfs, tmp_path, damage, capfd):
    (tmp_path / "bad.pdf").write_bytes(damage(pdfs[1].read_bytes()))
    with pytest.raises(InputError, match=r"bad\.pdf is not a PDF, has no pages or is damaged"):
        attach(pdfs[0], tmp_path / "bad.pdf", tmp_path / "out.pdf")
    assert not (tmp_path / "out.pdf").exists()
    assert capfd.readouterr().err == ""


def test_a_missing_pdf_is_named(pdfs, tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*lost\.pdf"):
        attach(tmp_path / "lost.pdf", pdfs[1], tmp_path / "out.pdf")
