"""Imports point down the layers, and the twins share nothing with what they check."""

import ast
from pathlib import Path

import pytest

import fastsgd

ROOT = Path(fastsgd.__file__).parent
LAYERS = ["_kernels", "core", "io", "solvers", "estimators"]  # Upwards; all else is above these.
SOURCES = [path.relative_to(ROOT) for path in sorted(ROOT.rglob("*.py"))]


def imported_modules(source):
    for node in ast.walk(ast.parse((ROOT / source).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", [*LAYERS, "reference"])
def test_imports_point_down(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1] if layer in LAYERS else [layer]
    sources = [source for source in SOURCES if source.parts[0] == layer]
    assert sources
    for source in sources:
        for package, *rest in imported_modules(source):
            assert package != "fastsgd" or rest[0] in [*allowed, "__version__"], source
            assert package != "sklearn" or layer == "estimators", source
