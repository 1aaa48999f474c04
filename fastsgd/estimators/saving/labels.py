"""A classifier's classes."""

import math
from typing import Any

import numpy as np

from fastsgd.estimators.classifier import Classifier
from fastsgd.io._archive import Section

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
# The JSON types that classes of each dtype may have.
_CLASS_TYPES: dict[str, tuple[type, ...]] = {
    "bool": (bool,),
    **dict.fromkeys(_INTEGERS, (int,)),
    **dict.fromkeys(["float16", "float32", "float64"], (float, int)),
    "str": (str,),
    "object": (str, bool, int, float),
}


def write_labels(classifier: Classifier) -> dict[str, Any]:
    classes, counts = np.asarray(classifier.classes_), classifier._class_counts
    dtype = "str" if classes.dtype.kind in "UT" else classes.dtype.name
    if dtype not in _CLASS_TYPES:
        raise ValueError(f"A model file cannot hold classes of dtype {classes.dtype}.")
    return {
        "classes": classes.tolist(),
        "dtype": dtype,
        "multilabel_dtype": classifier._multilabel_dtype,
        "counts": None if counts is None else counts.astype(np.int64),
    }


def read_labels(classifier: Classifier, labels: Section) -> int:
    """Gives the number of outputs."""
    classes = classifier.classes_ = _read_classes(labels)
    if labels.has("counts"):
        classifier._class_counts = labels.array("counts", classes.shape, ["int64"], least=0)
        if not classifier._class_counts.any():
            labels.refuse("counts", "not all be 0")
    if labels.has("multilabel_dtype"):
        classifier._multilabel_dtype = labels.choice(
            "multilabel_dtype", _CLASS_TYPES.keys() - {"str"}
        )
        return len(classes)
    return 1 if len(classes) == 2 else len(classes)


def _read_classes(labels: Section) -> np.ndarray:
    dtype = labels.choice("dtype", _CLASS_TYPES)
    values = list(labels.items("classes").fields.values())
    if len(values) < 2 or not all(
        type(value) in _CLASS_TYPES[dtype] and (type(value) is not float or math.isfinite(value))
        for value in values
    ):
        labels.refuse("classes", f"be at least 2 values of dtype {dtype}")
    try:
        with np.errstate(over="ignore"):
            classes = np.array(values, dtype)
    except OverflowError:
        labels.refuse("classes", f"fit dtype {dtype}")
    if classes.tolist() != values or len(set(values)) < len(values):
        labels.refuse("classes", f"be distinct, and fit dtype {dtype}")
    return classes
