"""Sphinx's settings, for `make docs`."""

import re
import sys
from argparse import ArgumentParser
from pathlib import Path

import fastsgd
from fastsgd.cli.arguments import parsers

sys.path.insert(0, str(Path(__file__).parent))  # reference/options.md imports this file.

project, release = "fastsgd", fastsgd.__version__
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinxarg.ext",
    "sphinx_gallery.gen_gallery",
]
html_theme = "furo"
html_show_copyright = False
default_role = "literal"
highlight_language = "none"
smartquotes = False  # They would turn --option into a dash.
myst_heading_anchors = 3
napoleon_use_ivar = True
strip_signature_backslash = True  # Or an attribute such as coef_ loses its underscore.
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator"}
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "examples",  # Written into docs/, where git ignores it.
    "filename_pattern": "",
    "within_subsection_order": "FileNameSortKey",
    "run_stale_examples": True,  # The library may have changed where a script has not.
    "abort_on_example_error": True,
    "capture_repr": (),  # Show what the script prints, and nothing else.
    "download_all_examples": False,
    "write_computation_times": False,
    "show_signature": False,
}


def command_line() -> ArgumentParser:
    return parsers()[0]


def skip_routing(app, what, name, member, skip, options):
    return skip or name.endswith(("_request", "_routing"))


def shorten_inherited(app, what, name, member, options, lines):
    """scikit-learn's docstrings link to its own manual."""
    if what == "method" and member.__module__.startswith("sklearn"):
        lines[:] = ["As in scikit-learn."]


def keep_backslashes(app, what, name, member, options, lines):
    """Those in the default of `token_pattern` would be read as escapes."""
    lines[:] = [line.replace("\\", "\\\\") if line.startswith(":type") else line for line in lines]


def link_to_gallery(app, *arguments):
    """A page links to an example's script, and on the site that link leads to its output."""
    source = arguments[-1]
    source[0] = re.sub(r"\]\([./]*examples/(\w+)\.(py|rst)\)", r"](/examples/\1.rst)", source[0])
    source[0] = source[0].replace("/examples/README.rst", "/examples/index.rst")


def setup(app):
    app.connect("source-read", link_to_gallery)
    app.connect("include-read", link_to_gallery)
    app.connect("autodoc-skip-member", skip_routing)
    app.connect("autodoc-process-docstring", shorten_inherited)
    app.connect("autodoc-process-docstring", keep_backslashes)
