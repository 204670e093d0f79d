"""Fill the HTML templates. Every value is escaped, so users' text stays text."""

from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

_TEMPLATES = Path(__file__).parent / "templates"
_STATIC = Path(__file__).parent / "static"


def render(template: str, /, **values: object) -> str:
    """The text of a file in `templates`, filled with these values."""
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["static"] = _static_text
    return environment


def _static_text(name: str) -> Markup:
    """A script or style sheet of ours, as it is, for a page that must work offline to hold."""
    return Markup((_STATIC / name).read_text(encoding="utf-8"))
