"""Fill the HTML templates. Every value is escaped, so users' text stays text."""

import re
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

_TEMPLATES = Path(__file__).parent / "templates"
STATIC = Path(__file__).parent / "static"


def render(template: str | Path, /, **values: object) -> str:
    """The text of a file in `templates` or at an absolute path, filled with these values."""
    path = _TEMPLATES / template
    return _environment(path.parent).get_template(path.name).render(values)


@cache
def _environment(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, _TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["static"] = _static_text
    return environment


def _static_text(*names: str) -> Markup:
    """Scripts or style sheets of ours as one, for a page to hold. Scripts then need not import each other."""
    text = "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)
    return Markup(re.sub(r"(?m)^import .*\n", "", text))
