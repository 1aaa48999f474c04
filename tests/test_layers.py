"""Imports point down the layers, objects keep their secrets, and the twins stand alone."""

import ast
import re
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from sklearn.pipeline import make_pipeline

import fastsgd
from fastsgd.core.loss import LOSSES
from tests.model_files import FEW, FIXTURES, problem
from tests.tables import homes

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


def module_of(name):
    return name if name in SOURCES or "." not in name else module_of(name.rpartition(".")[0])


@pytest.mark.parametrize("layer", [*LAYERS, "reference"])
def test_imports_point_down(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1] if layer in LAYERS else [layer]
    modules = [module for module in SOURCES if module.split(".")[1:2] == [layer]]
    assert modules
    for module in modules:
        for package, *rest in (name.split(".") for name in imported_names(module)):
            assert package != "fastsgd" or rest[0] in [*allowed, "__version__"], module


def imported_at_once(node):
    """The names that a module imports as it is loaded, and not on a call or for its types."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not isinstance(node, ast.FunctionDef):
        for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        for child in () if for_types else ast.iter_child_nodes(node):
            yield from imported_at_once(child)


@cache
def libraries_of(module):
    """Those that importing it loads, through any of our other modules."""
    found = set()
    for name in imported_at_once(SOURCES[module]):
        if not name.startswith("fastsgd."):
            found.add(name.partition(".")[0])
        elif module_of(name) != module:
            found |= libraries_of(module_of(name))
    return found - sys.stdlib_module_names


def test_only_the_face_imports_scikit_learn():
    face = [
        "estimators", "distributed", "plot", "cli.demo", "encoders.vectorizers",
        "encoders.table.encoder", "encoders.fields", "encoders.text_fields",
        "encoders.table.vectorized",
    ]  # fmt: skip
    engine = [name for name in SOURCES if not name.removeprefix("fastsgd.").startswith((*face,))]
    assert "sklearn" in libraries_of("fastsgd.estimators.sgd")
    assert not [name for name in engine if libraries_of(name) & {"sklearn", "pandas"}]


@pytest.mark.parametrize(
    "module",
    [
        "predictor", "fitting.explaining", "encoders.table.encoding", "models.linear",
        "models.polynomial", "models.factorized", "models.label_tree", "cli.predict",
        "cli.evaluate", "cli.inspect",
    ],
)  # fmt: skip
def test_what_predicts_stands_on_numpy_alone(module):
    assert libraries_of(f"fastsgd.{module}") == {"numpy"}


def loaded_by(program, *arguments):
    """The slow libraries that a new process has imported at its end."""
    program += "\nprint(*sys.modules)"
    command = [sys.executable, "-c", f"import sys, fastsgd\n{program}", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT.parent)
    assert not done.returncode, done.stderr
    return set(done.stdout.splitlines()[-1].split()) & {"sklearn", "pandas", "scipy", "pyarrow"}


ASKING = """
for path, X in zip(sys.argv[1::2], map(eval, sys.argv[2::2])):
    predictor = fastsgd.Predictor(path)
    for method in ("predict", "predict_proba", "decision_function", "top_k"):
        if hasattr(predictor, method):
            getattr(predictor, method)(X)
    for bad in ("a bare string", [], [[1.0]], [[]], [[[1.0]]], None):
        try:
            predictor.predict(bad)
        except (ValueError, TypeError):
            pass
    if "SGD" in repr(predictor):
        predictor.explain(X)
"""


def test_a_new_process_predicts_with_numpy_alone(tmp_path):
    (X, y), (table, worth, sold) = problem("words"), homes()
    rows, texts, numbers = table[:2].to_dict("records"), list(table.review), X[:2].toarray()
    searched = fastsgd.SGDClassifier("log_loss", alpha="auto", scoring="accuracy", n_jobs=-1)
    cases = [
        (make_pipeline(fastsgd.TfidfVectorizer(stop_words="english"), searched), texts, sold),
        (
            make_pipeline(fastsgd.HashingVectorizer(n_features=8), fastsgd.SGDRegressor()),
            texts,
            worth,
        ),
        (
            make_pipeline(
                fastsgd.TableEncoder(crosses=[("city", "price")]), fastsgd.SGDClassifier()
            ),
            table,
            sold,
        ),
        (make_pipeline(fastsgd.TableEncoder(n_buckets=64), fastsgd.SGDRegressor()), table, worth),
        (fastsgd.FMClassifier(**FEW), X, y),
        (fastsgd.PolynomialClassifier(**FEW), X, y),
        (fastsgd.LabelTreeClassifier(), X, [{label} for label in y]),
    ]
    arguments = []
    for k, (model, given, target) in enumerate(cases):
        fastsgd.save(model.fit(given, target), tmp_path / str(k))
        asked = rows if given is table else texts[:9] if given is texts else numbers.tolist()
        arguments += [tmp_path / str(k), repr(asked)]
    assert loaded_by(ASKING, *arguments) == set()
    assert loaded_by(ASKING, FIXTURES / "kernel_classifier.model", numbers.tolist()) == {"scipy"}


def test_the_command_reads_a_model_without_scikit_learn(tmp_path):
    (X, y), (table, _, sold) = problem("two"), homes()
    fastsgd.SGDClassifier().fit(X, y).save(numbers := tmp_path / "numbers")
    fastsgd.dump_svmlight(X, y, text := tmp_path / "rows.txt")
    model = make_pipeline(fastsgd.TableEncoder(), fastsgd.SGDClassifier("log_loss"))
    fastsgd.save(model.fit(table, sold), tables := tmp_path / "table")
    table.assign(sold=sold).to_csv(csv := tmp_path / "rows.csv", index=False)

    def loaded(*commands):
        lines = (f"assert not main({list(map(str, each))})" for each in commands)
        return loaded_by("\n".join(["from fastsgd.cli import main", *lines]))

    assert loaded(["predict", numbers, text, "--zero-based"]) == set()
    assert loaded(["predict", tables, csv, "--explain", 2]) == {"pyarrow"}
    others = ["inspect", tables], ["evaluate", tables, csv, "--target", "sold"]
    assert loaded(*others) <= {"pyarrow", "scipy"}


def test_no_cycle_between_modules():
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
