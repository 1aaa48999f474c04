"""The frame of a model file: its format, its version and the estimator's parameters."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from typing import IO, Any

from fastsgd import __version__
from fastsgd.core.problem import CRITERION
from fastsgd.fitting.fitted import Fitted
from fastsgd.io._archive import (
    Damaged,
    Members,
    Section,
    Tree,
    flatten,
    read_archive,
    write_archive,
)
from fastsgd.io._atomic import atomic_write
from fastsgd.io._fields import Rehearsal
from fastsgd.io._streams import borrow, file_name
from fastsgd.io._values import read_value, write_value

FORMAT, VERSION = "fastsgd-model", 3
Parameters = Mapping[str, object]  # An estimator's, which are only stored and compared here.
ModelFile = str | os.PathLike[str] | IO[bytes]


def tree_of(kind: str, parameters: Parameters, fitted: Fitted, compact: bool = False) -> Tree:
    now = {name: write_value(parameters[name], name) for name in sorted(parameters)}
    tree: Tree = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"fastsgd {__version__}",
        "estimator": kind,
        "parameters": now,
        **fitted.write(compact),
    }
    at_fit = {name: write_value(v, name) for name, v in fitted_parameters(fitted, now).items()}
    changed = {name: value for name, value in at_fit.items() if value != now[name]}
    return tree | {"fitted_parameters": changed} if changed else tree


def fitted_parameters(fitted: Fitted, names: Iterable[str]) -> Tree:
    """Those of some parameters that say what was minimised, as they were at the fit."""
    criterion = fitted.criterion
    return {name: getattr(criterion, name) for name in names if criterion and name in CRITERION}


def storable(parameters: Parameters) -> Tree:
    """A splitter or a scorer is code, which a file does not hold. Only a later fit reads them."""
    return {
        name: value if name not in ("cv", "scoring") or isinstance(value, str | Integral) else None
        for name, value in parameters.items()
    }


def read_parameters(fields: Section, defaults: Parameters, kind: str) -> dict[str, Any]:
    """A parameter that is newer than the file keeps its default."""
    for name in fields.fields.keys() - defaults.keys():
        fields.refuse(name, f"be a parameter of {kind}; a newer fastsgd may know it")
    return {**defaults, **{name: read_value(fields, name) for name in fields.fields}}


def write_model(
    target: ModelFile, tree: Tree, read: Callable[[Section], object] = lambda tree: None
) -> None:
    """Attributes can be edited, and a file that `read` would refuse must not replace a good one."""
    try:
        read(Rehearsal(tree, {}))
    except Damaged as error:
        raise ValueError(f"This model cannot be saved: {error}.") from None
    members: Members = {}
    flat = flatten(tree, members)
    is_path = isinstance(target, str | bytes | os.PathLike)
    with atomic_write(target) if is_path else borrow(target, "wb", "write") as file:  # type: ignore[arg-type]
        write_archive(file, flat, members)


@contextmanager
def open_model(source: ModelFile) -> Iterator[Section]:
    """What the block finds wrong with the file is reported under its name."""
    try:
        with read_archive(source) as tree:
            tree.choice("format", [FORMAT])
            require_version(tree.integer("version", 1))
            yield tree
    except (Damaged, MemoryError) as error:
        raise ValueError(f"{file_name(source)} cannot be loaded as a model: {error}.") from None


def require_version(version: int) -> None:
    if version > VERSION:
        raise Damaged(
            f"it has format version {version}, and fastsgd {__version__} reads only up to "
            f"{VERSION}. Upgrade fastsgd"
        )
