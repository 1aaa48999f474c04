"""From the user's class labels to class numbers and row weights."""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import repeat
from numbers import Real
from typing import Any, cast

import numpy as np

from fastsgd._kernels.outcomes import above_zero
from fastsgd.core import sparse as sp
from fastsgd.core.arrays import row_blocks
from fastsgd.core.label_sets import ADVICE, are_sets, as_sets, members_of, numbered, require_sets
from fastsgd.core.problem import ClassWeight
from fastsgd.core.row_data import checked_weights, require_finite
from fastsgd.core.rows import is_sparse
from fastsgd.io._archive import Section, Tree

FORMS = ("array", "sets", "sparse_array", "sparse_matrix")
_BLOCK = 1 << 16  # Rows encoded at a time, which bounds the temporary arrays.
_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
# The JSON types that classes of each dtype may have.
_CLASS_TYPES: dict[str, tuple[type, ...]] = {
    "bool": (bool,),
    **dict.fromkeys(_INTEGERS, (int,)),
    **dict.fromkeys(["float16", "float32", "float64"], (float, int)),
    "str": (str,),
    "object": (str, bool, int, float),
}


class UnknownLabel(ValueError):
    pass


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Labels:
    """A classifier's classes. A regressor has none."""

    classes: np.ndarray | None = None
    multilabel_dtype: str | None = None  # Set when y had a column for each label.
    counts: np.ndarray | None = None  # Rows of positive weight, for class_weight="balanced".
    form: str = "array"  # Of a multilabel y: one of FORMS.

    @classmethod
    def of(cls, y: Any, counting: bool = False, sample_weight: Any = None) -> "Labels":
        if len(shape := shape_of(y)) == 2 and shape[1] > 1:
            sparse = "sparse_matrix" if sp.isspmatrix(y) else "sparse_array"
            dtype = np.dtype(getattr(y, "dtype", int)).name
            return cls(np.arange(shape[1]), dtype, form=sparse if is_sparse(y) else "array")
        if are_sets(labels := as_labels(y)):
            return cls(_distinct(members_of(labels)), "uint8", form="sets")
        classes = _distinct(labels)
        if not counting:
            return cls(classes)
        weights = checked_weights(sample_weight, len(labels))
        numbers = class_numbers(labels if weights is None else labels[weights > 0], classes)
        return cls(classes, None, np.bincount(numbers, minlength=len(classes)))

    @classmethod
    def joined(cls, parts: Sequence["Labels"]) -> "Labels":
        """Of all the rows, from those of some blocks."""
        if parts[0].multilabel_dtype and parts[0].form != "sets":
            return parts[0]
        each = np.concatenate([part.array for part in parts])
        classes, counts = _distinct(each), [p.counts for p in parts if p.counts is not None]
        if not counts:
            return replace(parts[0], classes=classes)
        totals = np.bincount(class_numbers(each, classes), np.concatenate(counts))
        return cls(classes, None, totals.astype(np.int64))

    @property
    def array(self) -> np.ndarray:
        """The classes as an array, whatever a user may have assigned."""
        return np.empty(0) if self.classes is None else np.asarray(self.classes)

    def checked(self) -> "Labels":
        if len(self.array) < 2:
            raise ValueError(f"At least 2 classes are needed, but y has 1 class: {self.classes}.")
        return self

    @property
    def outputs(self) -> int:
        count = 1 if self.classes is None else len(self.classes)
        return 1 if count == 2 and not self.multilabel_dtype else count

    def predicted(self, scores: np.ndarray) -> np.ndarray:
        if self.form == "sets":
            rows, labels = np.nonzero(scores > 0)
            return as_sets(rows.searchsorted(np.arange(len(scores) + 1)), self.array[labels])
        if self.multilabel_dtype:
            return (scores > 0).astype(self.multilabel_dtype)
        numbers = above_zero(scores) if scores.shape[1] == 1 else scores.argmax(axis=1)
        return self.array.take(numbers, mode="clip")  # A stream may have one so far.

    def like_y(
        self, offsets: np.ndarray, numbers: np.ndarray
    ) -> "list[set] | np.ndarray | sp.sparray":
        """Of multilabel data. Row i has the labels numbers[offsets[i] : offsets[i + 1]]."""
        if self.form == "sets":
            return as_sets(offsets, self.array[numbers]).tolist()
        shape = len(offsets) - 1, len(self.array)
        if self.form == "array":
            dense = np.zeros(shape, bool)
            dense[np.repeat(np.arange(shape[0]), np.diff(offsets)), numbers] = True
            return dense.astype(self.multilabel_dtype)
        kind = sp.csr_matrix if self.form == "sparse_matrix" else sp.csr_array
        flags = kind((np.ones(len(numbers), self.multilabel_dtype), numbers, offsets), shape)
        flags.sort_indices()
        return flags

    def sets(self, y: Any) -> np.ndarray:
        """Any multilabel y as an array of sets."""
        if are_sets(y := as_labels(y)):
            return y
        if y.shape[1:] != self.array.shape:
            raise ValueError(f"y has shape {y.shape}, unlike the y that was trained on.")
        flags = cast("sp.csr_array", y)
        return as_sets(flags.indptr, self.array[flags.indices])

    def flags(self, sets: np.ndarray, lenient: bool = False) -> "sp.csr_array":
        """As `as_labels` gives for a matrix. `lenient` leaves out the labels that are no class."""
        offsets, numbers = numbered(sets, self.array)
        if (unknown := numbers < 0).any():
            if not lenient:
                row = offsets.searchsorted(unknown.argmax(), "right") - 1
                label = list(sets[row])[unknown.argmax() - offsets[row]]
                raise UnknownLabel(_not_a_class(label, row, self.array))
            offsets, numbers = np.append(0, np.cumsum(~unknown))[offsets], numbers[~unknown]
        parts = np.ones(len(numbers), bool), numbers, offsets
        return sp.csr_array(parts, (len(sets), len(self.array))).sorted_indices()

    def write(self, pickled: bool) -> Tree:
        classes = self.array
        dtype = "str" if classes.dtype.kind in "UT" else classes.dtype.name
        if dtype not in _CLASS_TYPES and not pickled:
            raise ValueError(f"A model file cannot hold classes of dtype {classes.dtype}.")
        return {
            "classes": classes if pickled else classes.tolist(),
            "dtype": dtype,
            "multilabel_dtype": self.multilabel_dtype,
            "multilabel_form": self.form if self.multilabel_dtype else None,
            "counts": None if self.counts is None else self.counts.astype(np.int64),
        }

    @classmethod
    def read(cls, fields: Section) -> "Labels":
        classes, counts, dtype = fields.raw("classes"), None, None
        if not isinstance(classes, np.ndarray):
            classes = _read_classes(fields)
        if fields.has("counts"):
            counts = fields.array("counts", classes.shape, ["int64"], least=0)
            fields.require(counts.any(), "counts", "not all be 0")
        if fields.has("multilabel_dtype"):
            dtype = fields.choice("multilabel_dtype", _CLASS_TYPES.keys() - {"str"})
        has_form = dtype and "multilabel_form" in fields.fields  # Version 2 has none.
        form = fields.choice("multilabel_form", FORMS) if has_form else "array"
        return cls(classes, dtype, counts, form)


def _read_classes(fields: Section) -> np.ndarray:
    dtype = fields.choice("dtype", _CLASS_TYPES)
    listed = fields.items("classes")
    values = [listed.raw(k) for k in listed.fields]
    if not values or not all(
        type(value) in _CLASS_TYPES[dtype] and (type(value) is not float or math.isfinite(value))
        for value in values
    ):
        fields.refuse("classes", f"be values of dtype {dtype}")
    try:
        with np.errstate(over="ignore"):
            classes = np.array(values, dtype)
    except OverflowError:
        fields.refuse("classes", f"fit dtype {dtype}")
    if classes.tolist() != values or len(set(values)) < len(values):
        fields.refuse("classes", f"be distinct, and fit dtype {dtype}")
    return classes


def as_labels(y: Any) -> np.ndarray:
    """An array with one label or one set of labels a row, or a CSR matrix of flags."""
    if is_sparse(y) and y.shape[1:] > (1,):
        return _as_flags(y)
    y = y.toarray() if is_sparse(y) else _as_array(y)
    if y.dtype.kind == "f" and y.ndim:
        require_finite(y, "y")
    if y.ndim == 2 and y.shape[1] > 1:
        numbers = y if y.dtype.kind in "biuf" else (y != 0) * (1 + (y != 1))
        blocks = [sp.csr_array(block.astype(np.float64)) for block in row_blocks(numbers)]
        return _as_flags(sp.vstack(blocks or [sp.csr_array(y.shape)], "csr"))
    if y.ndim != 1:
        from sklearn.utils import column_or_1d  # For its warning, or its error.

        y = column_or_1d(y, warn=True)
    if are_sets(y):
        require_sets(y)
    return y


def shape_of(y: Any) -> tuple[int, ...]:
    return y.shape if hasattr(y, "shape") else _as_array(y).shape


def _is_label(label: object) -> bool:
    return isinstance(label, str | Real | np.bool_) and label == label


def _require_labels(objects: np.ndarray) -> None:
    """Slow, so it is called only with cause."""
    for row, label in enumerate(objects):
        if isinstance(label, list | tuple | np.ndarray | Set):
            raise ValueError(f"y has {label!r} in row {row}, which is not one label. {ADVICE}")
        if not _is_label(label):
            raise ValueError(f"y contains NaN or no label in row {row}: {label!r}.")


def _as_array(y: Any) -> np.ndarray:
    if hasattr(y, "factorize") and getattr(y.dtype, "storage", "") == "pyarrow":
        codes, distinct = y.factorize(use_na_sentinel=False)  # Or each row gets a new string.
        return np.asarray(distinct).take(codes)
    try:
        return np.asarray(y)
    except ValueError:
        raise ValueError(f"The rows of y differ in length. {ADVICE}") from None


def _as_flags(y: Any) -> "sp.csr_array":
    flags = sp.csr_array(y, copy=True)
    flags.check_format()
    flags.sum_duplicates()
    flags.eliminate_zeros()
    if (neither := flags.data != 1).any():
        raise ValueError(
            f"A y with several columns must hold 0 or 1 for each label, but row "
            f"{np.searchsorted(flags.indptr, neither.argmax(), 'right') - 1} does not. {ADVICE}"
        )
    return flags.astype(bool)


def require_whole(labels: np.ndarray, first_row: int = 0) -> None:
    if (fractional := labels != np.round(labels)).any():
        row = fractional.argmax()
        raise ValueError(
            f"Classes must be whole numbers, but row {first_row + row} has the label "
            f"{labels[row]}. Use a regression model for a continuous target."
        )


def _distinct(labels: np.ndarray) -> np.ndarray:
    kind = labels.dtype.kind
    ends = np.array([labels.min(), labels.max()]) if kind in "biuf" and len(labels) else ()
    if sum(np.count_nonzero(labels == end) for end in ends) == len(labels):
        found = np.array(ends, labels.dtype)  # Two numbers need no sorting or hashing.
    elif kind == "O":
        try:
            found = np.fromiter(dict.fromkeys(labels.tolist()), object)
        except TypeError:  # One has no hash.
            found = labels
        if not all(map(_is_label, found)):
            _require_labels(labels)
    else:
        blocks = (labels[at : at + _BLOCK] for at in range(0, len(labels), _BLOCK))
        found = np.unique(np.concatenate([np.unique(block) for block in blocks]))
    are_strings = kind == "O" and all(isinstance(label, str) for label in found)
    if not (kind in "biuU" or are_strings or (kind == "f" and (found == np.round(found)).all())):
        from sklearn.utils.multiclass import check_classification_targets

        # Repeated, or scikit-learn would take a y whose labels all differ for a regression target.
        check_classification_targets(np.repeat(found, 3))
    return np.sort(found)


def class_numbers(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    numbers = np.empty(len(labels), np.int32)
    for at in range(0, len(labels), _BLOCK):
        found = numbers[at : at + _BLOCK] = _places(labels[at : at + _BLOCK], classes)
        if found[first := found.argmin()] < 0:
            row = at + first
            if labels.dtype == object:
                _require_labels(labels)
            raise UnknownLabel(_not_a_class(labels[row : row + 1].tolist()[0], row, classes))
    return numbers


def _not_a_class(label: object, row: int | np.integer, classes: np.ndarray) -> str:
    return f"y has the label {label!r} in row {row}, which is not among the classes {classes}."


def _places(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """-1 for a label that is no class. For a few labels, a dict is quicker than NumPy's calls."""
    if labels.dtype == object or (
        labels.dtype == classes.dtype and len(labels) + len(classes) < 32
    ):
        places = {label: k for k, label in enumerate(classes.tolist())}
        try:
            return np.fromiter(map(places.get, labels.tolist(), repeat(-1)), np.intp, len(labels))
        except TypeError:  # One has no hash.
            return np.full(len(labels), -1)
    try:
        if len(classes) == 2:
            found = np.asarray(labels == classes[1], np.intp)
        else:
            found = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
    except TypeError:  # Labels that cannot even be compared with the classes.
        found = np.zeros(len(labels), np.intp)
    found[classes[found] != labels] = -1
    return found


def class_weights(
    class_weight: ClassWeight, classes: np.ndarray, counts: np.ndarray | None
) -> np.ndarray:
    """The weight of each class; `counts` are its rows, needed only for "balanced"."""
    if not isinstance(class_weight, Mapping):
        assert counts is not None
        return counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))
    known = classes.tolist()
    unweighted = [label for label in known if label not in class_weight]
    if unweighted and (strays := [label for label in class_weight if label not in known]):
        raise ValueError(
            f"class_weight names {strays}, which are not classes, and not the classes {unweighted}."
        )
    weights = np.array([class_weight.get(label, 1.0) for label in known], np.float64)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative. Got {class_weight}.")
    if np.count_nonzero(weights) < min(len(known), 2):
        raise ValueError(
            "At least 2 classes are needed, but under this class_weight only "
            f"{np.count_nonzero(weights)} class has any weight."
        )
    return weights
