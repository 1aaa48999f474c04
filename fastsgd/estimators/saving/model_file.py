"""`save` and `load`, and the fields that all model files have."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastsgd import __version__
from fastsgd.core.rows import MOST_INDEX
from fastsgd.estimators.base import Estimator
from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.saving.kinds import KINDS, kind_of
from fastsgd.estimators.saving.labels import read_labels, write_labels
from fastsgd.estimators.saving.parameters import read_parameters, write_parameters
from fastsgd.io._archive import Damaged, Members, Section, flatten, read_archive, write_archive
from fastsgd.io._atomic import atomic_write

FORMAT, VERSION = "fastsgd-model", 1


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator in a file that `save` wrote. Nothing in the file is run as code.

    Raises ValueError if the file is truncated, corrupt, inconsistent or from a newer format.
    """
    with open_model(path) as tree:
        return read_estimator(tree)


def save(estimator: Estimator, path: str | os.PathLike[str], compact: bool) -> None:
    members: Members = {}
    tree = flatten(write_estimator(estimator, compact), members)
    try:
        # Attributes can be edited, and a file that would not load must not replace a good one.
        read_estimator(Section(tree, members))
    except Damaged as error:
        raise ValueError(f"This model cannot be saved: {error}.") from None
    with atomic_write(path) as file:
        write_archive(file, tree, members)


@contextmanager
def open_model(path: str | os.PathLike[str]) -> Iterator[Section]:
    """What the block finds wrong with the file is reported under its name."""
    try:
        with read_archive(path) as tree:
            tree.choice("format", [FORMAT])
            if (version := tree.integer("version", 1)) > VERSION:
                raise Damaged(
                    f"it has format version {version}, and fastsgd {__version__} reads only up "
                    f"to {VERSION}. Upgrade fastsgd"
                )
            yield tree
    except (Damaged, MemoryError) as error:
        raise ValueError(f"{os.fsdecode(path)} cannot be loaded as a model: {error}.") from None


def write_estimator(estimator: Estimator, compact: bool) -> dict[str, Any]:
    name, family = kind_of(estimator)
    names = getattr(estimator, "feature_names_in_", None)
    intercept = np.array(estimator.intercept_, np.float64, ndmin=1)
    return {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"fastsgd {__version__}",
        "estimator": name,
        "parameters": write_parameters(estimator),
        "input": {
            "n_features": estimator.n_features_in_,
            "feature_names": None if names is None else list(names),
            "zero_based": estimator._zero_based,
        },
        "labels": write_labels(estimator) if isinstance(estimator, Classifier) else None,
        "model": {"intercept": intercept, **family.write_model(estimator)},
        "training": family.write_training(estimator, compact),
    }


def read_estimator(tree: Section) -> Any:
    estimator_type, family = KINDS[tree.choice("estimator", KINDS)]
    estimator = read_parameters(estimator_type, tree.section("parameters"))
    _read_input(estimator, tree.section("input"))
    outputs = 1
    if isinstance(estimator, Classifier):
        outputs = read_labels(estimator, tree.section("labels"))
    elif tree.has("labels"):
        tree.refuse("labels", "be null for a regressor")
    estimator.intercept_ = tree.section("model").array("intercept", (outputs,))
    family.read_model(estimator, tree.section("model"))
    if tree.has("training"):
        family.read_training(estimator, tree.section("training"))
    return estimator


def _read_input(estimator: Any, columns: Section) -> None:
    estimator.n_features_in_ = columns.integer("n_features", 1, MOST_INDEX)
    if columns.has("zero_based"):
        estimator._zero_based = columns.flag("zero_based")
    if columns.has("feature_names"):
        names = columns.items("feature_names")
        if len(names.fields) != estimator.n_features_in_:
            columns.refuse("feature_names", "have one name for each column")
        estimator.feature_names_in_ = np.array([names.text(k) for k in names.fields], object)
