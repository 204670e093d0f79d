"""The table in docs/architecture.md says what each part of the package may import. This holds the code to it."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOR_ALL = {"errors", "base", "kernels"}
# Libraries that only one part may use.
OWNERS = {
    "rasterio": "raster",
    "dask": "runs",
    "distributed": "runs",
    "flask": "editor",
    "typer": "cli",
    "rich": "cli",
    "sklearn": "estimators",
}


def documented_order():
    """What each part may import, in the order of the table."""
    rows = re.findall(r"(?m)^\| `(\w+)/?` \| .* \|(.*)\|$", (ROOT / "docs" / "architecture.md").read_text("utf-8"))
    return {part: set(re.findall(r"\w+", imports)) for part, imports in rows}


def imported_names(source, package):
    """The full name of all that a module imports: at any depth, relatively, or as an attribute of the package."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "segment":
            yield f"segment.{node.attr}"


def violations(path, source):
    """The forbidden imports of the module at `path` within the package."""
    order = documented_order()
    part = Path(path).parts[0].removesuffix(".py")
    if part not in order:
        return [f"{part} is not in the table"]
    earlier = list(order)[: list(order).index(part)]
    allowed = {part, "__version__", *order[part], *(FOR_ALL & set(earlier))}

    found = []
    for name in imported_names(source, ".".join(("segment", *Path(path).parent.parts))):
        top, _, rest = name.partition(".")
        target = rest.partition(".")[0]
        if top == "segment" and target and target not in allowed:
            found.append(name)
        if OWNERS.get(top, part) != part:
            found.append(name)
    return found


def test_the_table_has_no_upward_arrow_and_no_missing_part():
    above = set()
    for part, imports in documented_order().items():
        assert imports <= above, part
        assert list((ROOT / "segment").glob(f"{part}*"))
        above.add(part)


def test_the_code_follows_the_table():
    found = {}
    for file in (ROOT / "segment").rglob("*.py"):
        path = file.relative_to(ROOT / "segment")
        if str(path) not in ("__init__.py", "__main__.py"):  # These only hand out the names of the others.
            found[str(path)] = violations(path, file.read_text("utf-8"))
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("raster/grid.py", "from segment import run"),
        ("raster/grid.py", "import segment\nsegment.run"),
        ("raster/grid.py", "from ..runs import batch"),
        ("raster/grid.py", "def late():\n    import segment.fit.fit"),
        ("base/window.py", "from segment.kernels import kernel"),
        ("cluster/gak.py", "import dask"),
        ("label/sieve.py", "from rasterio.features import sieve"),
        ("new_folder/thing.py", ""),
    ],
)
def test_a_forbidden_import_is_found(path, source):
    assert violations(path, source)
