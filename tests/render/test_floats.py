from reportgen.render.pdf import lay_out

FIGURE = '<div class="figures" style="break-inside:avoid"><div id="frame-{}" style="height:6in"></div></div>'


def test_text_fills_the_page_that_a_tall_figure_would_leave_half_empty(tool, tmp_path):
    text = "".join(f'<p style="height:1in;margin:0">word{number}</p>' for number in range(8))
    start = '<style>@page { size: a4; margin: 0.95in }</style><main><p style="height:4.5in">start</p>'
    layout = lay_out(f"{start}{FIGURE.format('tall')}{text}</main>")
    (tmp_path / "t.pdf").write_bytes(layout.pdf)
    first_page = tool("pdftotext", "-l", "1", tmp_path / "t.pdf", "-").stdout
    assert layout.frames["tall"][0] == 1 and "word3" in first_page and "word7" not in first_page
