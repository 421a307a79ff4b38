"""Fills the HTML templates. Every value is escaped."""

import math
from typing import Any

import jinja2

PAGE = "report.html"
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ptda.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_TEMPLATES.tests["finite"] = math.isfinite


def render(template: str, **values: Any) -> str:
    """A self-contained page."""
    return _TEMPLATES.get_template(template).render(**values)
