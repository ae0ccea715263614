"""Templates to Markdown, HTML, PDF and LaTeX."""

from pathlib import Path

# The wheel carries the templates inside the package; a checkout keeps them beside it.
TEMPLATES = next(up / "templates" for up in Path(__file__).parents[1:3] if (up / "templates").is_dir())
