"""Sphinx's settings, for `make docs`."""

import sys
from argparse import ArgumentParser
from pathlib import Path

import fastsgd
from fastsgd.cli.arguments import parsers

sys.path.insert(0, str(Path(__file__).parent))  # reference/options.md imports this file.

project, release = "fastsgd", fastsgd.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinxarg.ext"]
html_theme = "furo"
html_show_copyright = False
default_role = "literal"
highlight_language = "none"
smartquotes = False  # They would turn --option into a dash.
myst_heading_anchors = 3
napoleon_use_ivar = True
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator"}


def command_line() -> ArgumentParser:
    return parsers()[0]


def skip_routing(app, what, name, member, skip, options):
    return skip or name.endswith(("_request", "_routing"))


def shorten_inherited(app, what, name, member, options, lines):
    """scikit-learn's docstrings link to its own manual."""
    if what == "method" and member.__module__.startswith("sklearn"):
        lines[:] = ["As in scikit-learn."]


def setup(app):
    app.connect("autodoc-skip-member", skip_routing)
    app.connect("autodoc-process-docstring", shorten_inherited)
