import re
from dataclasses import replace

import pytest

from reportgen import InputError
from reportgen.cli import main
from reportgen.present.tabular import Field, Tabular
from reportgen.render import TEMPLATES
from reportgen.render.citations import methods_sources

# No such works exist.
BIB = r"""
@string{jt = "Journal of Tests \& Trials"}
@article{one, author = {{\"O}ne, Alpha B. and van Two, C{\'e}-D.}, title = {A 50% *share* of {DNA} <b>},
  journal = jt,
  year = 2020, month = sept, volume = 3, number = 2, pages = {1--9}, doi = {https://doi.org/10.1/a\_b}}
@book{two, author = {{Test Group}}, title = {Why?}, year = {2019}, publisher = {Press},
  edition = 2}
@online{two-again, author = {{Test Group}}, title = {Again, CO$_2$}, date = {2019-05-01}, url = {https://example.org/a%20b}}
@inproceedings{part, author = {Part, P. and others}, title = {Part}, crossref = {whole}, pages = {4}}
@proceedings{whole, editor = {Whole, W.}, title = {The Whole}, year = 2001}
@misc{friedman2001, author = {Other, O.}, title = {Another work}, year = 2001}
@article{mine, author = {Leo Breiman}, title = {Random Forests}, year = 2001}
"""


def as_read(markdown):
    return re.sub(r"\[([^]]*)\]\(#[^)]*\)|<a id=[^>]*></a>", r"\1", markdown)


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("So [@one].", "So (Öne and van Two 2020)."),
        ("[see @one, p. 3; @part]", "(see Öne and van Two 2020, p. 3; Part et al. 2001)"),
        ("@two said so, as they had [-@two-again].", "Test Group (2019b) said so, as they had (2019a)."),
        ("(as in [@two]) and (@two)", "(as in Test Group 2019) and (Test Group 2019)"),
        (
            "`[@no]` me@no.org \\@no [@no](x) {% set value = '[@no]' %}{{ value }}",
            "`[@no]` me@no.org \\@no [@no](x) \\[\\@no\\]",
        ),
        ("{{ '*a*! [@two] <b>' | citing }}", "\\*a\\*! (Test Group 2019) &lt;b>"),
        ("[@friedman2001; @reportgen:friedman2001]", "(Other 2001; Friedman 2001)"),
    ],
)
def test_a_citation_reads_as_author_and_year(compose, typed, read):
    assert as_read(compose(typed, BIB).markdown).splitlines()[0] == read


def test_the_list_holds_each_cited_work_once_in_order(compose):
    made = compose("[@two; @part; @one; @two-again; @mine; @breiman2001]", BIB)
    assert as_read(made.markdown).split("## References")[1].strip().split("\n\n") == [
        "Breiman, L. (2001). *Random Forests*.",
        r"Öne, A. B. and van Two, C.-D. (2020). A 50% \*share\* of DNA &lt;b>. *Journal of Tests & Trials*, "
        "3(2), 1–9. <https://doi.org/10.1/a_b>",
        "Part, P. et al. (2001). Part. In Whole, W. (Ed.), *The Whole*, p. 4.",
        "Test Group (2019a). *Again, CO₂*. <https://example.org/a%20b>",
        "Test Group (2019b). *Why?* 2nd edition. Press.",
    ]
    page = made.html()
    assert set(re.findall(r'href="#([^"]*)"', page)) <= set(re.findall(r' id="([^"]*)"', page))
    assert "refs.bib" in made.files.linked_files


@pytest.mark.parametrize(
    ("text", "headings"),
    [
        ("## A\n[@holm1979]\n## B {{ anchor('b', appendix=true) }}", ["1 A", "References", "Appendix A. B"]),
        ("## A\n[@holm1979]{{ references() }}\n## B", ["1 A", "References", "2 B"]),
        ("## A\n[@holm1979]\n## Literature", ["1 A", "2 Literature"]),
        ("## A\nAsk @nobody.{{ references() }}", ["1 A"]),
    ],
)
def test_where_the_list_stands(compose, text, headings):
    assert re.findall("^## (.*)", compose(text).markdown, re.MULTILINE) == headings


def test_captions_and_the_table_of_claims_cite_and_data_does_not(compose):
    table = Tabular({}, (Field("Claim", ("It *holds* [@two].",), "text"),))
    text = "{{ table('claims', caption='After @one.') }}{{ table('data') }}[@two]"
    page = compose(text, BIB, {"claims": replace(table, quotes_author=True), "data": table}).html()
    assert all(
        part in page for part in ("It *holds* (Test Group 2019).", "It *holds* [@two].", "Two (2020)</a>")
    )


@pytest.mark.parametrize(
    ("text", "bibliography", "message"),
    [
        ("[@tow]", BIB, "refs.bib has no entry 'tow'.*Did you mean 'two'"),
        ("@parts", BIB, "Did you mean 'part'"),
        ("[@holm1978]", None, "sets no bibliography.*Did you mean 'holm1979'"),
        ("", "@book{a,\n title = {open", "refs.bib is not valid BibTeX.*line 2"),
        ("", "@book{a, title={A}} @book{a, title={B}}", "repeated"),
        ("[@a]", "@book{a, year=2000}", "needs an author or a title"),
    ],
)
def test_a_mistake_is_named(compose, text, bibliography, message):
    with pytest.raises(InputError, match=message):
        compose(text, bibliography)


def test_the_built_in_templates_cite_only_the_methods_sources():
    texts = "".join(path.read_text(encoding="utf-8") for path in TEMPLATES.glob("*.md.j2"))
    assert set(re.findall(r"@([a-z]+\d{4})", texts)) <= methods_sources().keys()


def test_inject_lists_what_a_claim_cites_in_the_last_block(small_study):
    small_study.with_name("refs.bib").write_text(BIB, encoding="utf-8")
    claim = '[[claims]]\ntext = "So."\nsource = "[@two, p. 4]"\n'
    small_study.write_text(f'bibliography = "refs.bib"\n{small_study.read_text()}{claim}')
    chapter = small_study.with_name("mine.md")
    chapter.write_text("<!-- reportgen:begin claims -->\n<!-- reportgen:end -->\nMine [@other].\n")
    assert main(["inject", str(small_study), str(chapter)]) == 0
    block, mine = as_read(chapter.read_text(encoding="utf-8")).split("<!-- reportgen:end")
    assert "(Test Group 2019, p.\u00a04)" in block and "Test Group (2019). *Why?*" in block
    assert "Mine [@other]." in mine
