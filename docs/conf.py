"""The manual as a site: `sphinx-build -W docs docs/_build`. A broken link fails the build."""

import inspect

import ptda

project, release = "ptda", ptda.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme, html_show_copyright = "furo", False

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

default_role = "literal"
napoleon_use_ivar, napoleon_attr_annotations = True, False
autodoc_typehints, autodoc_member_order = "none", "bysource"
autodoc_default_options = {"members": True, "imported-members": True}
autodoc_inherit_docstrings = False


def skip(app, what, name, item, skipped, options):
    """Fields are told in their class's docstring. A namespace's names are listed under it alone."""
    if what == "class":
        function = getattr(item, "fget", item)
        own = getattr(function, "__module__", "").startswith("ptda.")
        return skipped or not (own and inspect.isfunction(function) and function.__name__ == name)
    home = getattr(item, "__module__", "").split(".")[1:2]
    in_a_namespace = home in (["losses"], ["signal"], ["methods"])
    return skipped or (in_a_namespace and app.env.temp_data["autodoc:module"] == "ptda")


def short_signature(app, what, name, item, options, signature, result):
    """Defaults that are functions print as addresses, so such a class shows only its name."""
    return ("", None) if what == "class" and "<" in (signature or "") else None


def setup(app):
    app.connect("autodoc-skip-member", skip)
    app.connect("autodoc-process-signature", short_signature)
