"""Templates to Markdown, HTML, PDF and LaTeX."""
