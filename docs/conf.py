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


def _options_as_list(app, what, name, thing, options, lines):
    """A docstring gives each option a line, as in `name: what it does`."""
    lines[:] = [re.sub(r"^(\w+(?:, \w+)*): ", r":\1: ", line) for line in lines]


def setup(app):
    app.connect("autodoc-process-docstring", _options_as_list)
