"""The manual as a site: `make docs`. Its source folder is the repository, so that links work in both."""

import re

project = "rabbet"
extensions = ["myst_parser", "sphinx.ext.autodoc"]
root_doc = "docs/index"
include_patterns = ["docs/*.md", "ARCHITECTURE.md", "CHANGELOG.md"]
myst_heading_anchors = 3
default_role = "code"

autodoc_default_options = {
    "members": True,
    "undoc-members": True,
    "inherited-members": "BaseException, object",
}
autodoc_mock_imports = ["torch"]

html_theme = "furo"
html_title = project
html_show_copyright = html_copy_source = False


def _options_apart(app, what, name, thing, options, lines):
    """A docstring starts a line for each option, as in `name: what it does`."""
    lines[:] = re.sub(r"(?m)^(\w+(?:, \w+)*): ", r"\n`\1`: ", "\n".join(lines)).split("\n")


def setup(app):
    app.connect("autodoc-process-docstring", _options_apart)
