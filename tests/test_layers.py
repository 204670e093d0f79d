"""Imports run one way, and each heavy library has one home."""

import ast
from pathlib import Path

import segment

PACKAGE = Path(segment.__file__).parent
ALLOWED = {
    "base": set(),
    "kernels": set(),
    "indices": {"base", "kernels"},
    "cluster": {"base", "kernels", "indices"},
    "raster": {"base"},
    "pipeline": {"base", "kernels", "indices", "cluster", "raster"},
    "export": {"base", "raster"},
    "jobs": {"base", "pipeline", "export", "raster"},
    "estimators": {"base", "indices", "cluster"},
    "api": {"base", "jobs", "pipeline", "raster"},
    "cli": {"base", "api"},
}
HOMES = {
    "rasterio": "raster",
    "numba": "kernels",
    "distributed": "jobs",
    "sklearn": "estimators",
    "matplotlib": "export",
    "typer": "cli",
}


def layer(name):
    return name if name in ALLOWED else "base"


def test_imports_run_one_way():
    wrong = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py", PACKAGE / "__main__.py"}:
        own = layer(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    top, second, *_ = f"{getattr(node, 'module', None) or alias.name}.{alias.name}".split(".")
                    if HOMES.get(top, own) != own or (top == "segment" and layer(second) not in ALLOWED[own] | {own}):
                        wrong.append(f"{path.name} imports {top}.{second}")
    assert wrong == []
