"""Imports point down the layers, objects keep their secrets, and the twins stand alone."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import fastsgd
from fastsgd.core.loss import LOSSES

ROOT = Path(fastsgd.__file__).parent
# Upwards; all else is above these.
LAYERS = [
    "constants", "_kernels", "core", "io", "models", "solvers", "encoders",
    "fitting", "files", "estimators",
]  # fmt: skip
SOURCES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    ): ast.parse(path.read_text(encoding="utf-8"))
    for path in sorted(ROOT.rglob("*.py"))
}


def imported_names(module):
    """Wherever in the module the import stands."""
    for node in ast.walk(SOURCES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", [*LAYERS, "reference"])
def test_imports_point_down(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1] if layer in LAYERS else [layer]
    modules = [module for module in SOURCES if module.split(".")[1:2] == [layer]]
    assert modules
    for module in modules:
        for package, *rest in (name.split(".") for name in imported_names(module)):
            assert package != "fastsgd" or rest[0] in [*allowed, "__version__"], module
            assert package != "sklearn" or layer in ("encoders", "fitting", "estimators"), module


def test_no_cycle_between_modules():
    def module_of(name):
        return name if name in SOURCES or "." not in name else module_of(name.rpartition(".")[0])

    # The package itself imports nothing until a name is asked for.
    graph = {name: set(map(module_of, imported_names(name))) - {name} for name in SOURCES}
    graph["fastsgd"] = set()
    assert len(list(TopologicalSorter(graph).static_order())) >= len(graph)


def members_defined_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            yield node.name
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            yield ast.unparse(node).removeprefix("self.")


def test_no_use_of_another_modules_private_members():
    public = {
        "_fields",
        "_make",
        "_replace",
        "_asdict",
        "_getframe",
    }  # Python's, despite their names.
    strays = [
        f"{module}, line {node.lineno}: {ast.unparse(node)}"
        for module, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and re.fullmatch("_.*[^_]", node.attr)
        and node.attr not in public
        and ast.unparse(node.value) not in ("self", "cls", "super()")
        and node.attr not in members_defined_in(tree)
    ]
    assert not strays


def test_no_loss_is_tested_by_name():
    """Outside its record and its twin. Only the messages and defaults of the API name one."""
    strays = [
        f"{module}, line {node.lineno}"
        for module, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare) and not module.startswith("fastsgd.reference")
        for part in ast.walk(node)
        if isinstance(part, ast.Constant) and part.value in LOSSES.keys() - {"multinomial"}
    ]
    assert not strays
