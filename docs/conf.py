"""Sphinx's settings for `make docs`. The source folder is the repository's root, so the README is a page."""

import re
from importlib.metadata import version as installed_version

from docutils.writers.html5_polyglot import HTMLTranslator

project = html_title = "surround-rig"
version = release = installed_version(project)
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinxcontrib.typer"]

root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**"]
exclude_patterns = [".*", "site"]

myst_enable_extensions = ["dollarmath", "html_image"]
myst_heading_anchors = 4
# Smart quotes would turn the two hyphens of a flag into a dash.
smartquotes = False
highlight_language = "text"

# Our docstrings mark code with single backticks, as Markdown does.
default_role = "literal"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
autodoc_member_order = "bysource"

html_theme = "furo"
html_show_copyright = html_copy_source = html_use_index = False
# A page that is opened from the disk may not fetch the others, as a result's excerpt would need.
html_show_search_summary = False
html_static_path = ["static"]
html_css_files = ["manual.css"]
# Browsers draw MathML by themselves, where Sphinx's default would fetch MathJax from the internet.
html_math_renderer = "mathml"


def add_navigation(app, name, source):
    """Make the sidebar from the links under each heading of the first page, which stays plain Markdown."""
    if name != root_doc:
        return
    for section in source[0].split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        pages = "\n".join(re.findall(r"\]\(([^)#]+)\.(?:md|rst)\)", section))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def allow_plurals(app, what, name, obj, options, lines):
    """Let a letter follow code in a docstring, as in `Result`s, where reStructuredText wants a space."""
    lines[:] = [re.sub(r"(`\w+`)(?=\w)", r"\1\\ ", line) for line in lines]


def setup(app):
    app.connect("autodoc-process-docstring", allow_plurals)
    app.connect("source-read", add_navigation)
    app.add_html_math_renderer("mathml", (HTMLTranslator.visit_math, None), (HTMLTranslator.visit_math, None))
