"""The warm start that a user asks for, checked."""

from typing import Any

import numpy as np

from fastsgd.core.rows import is_sparse
from fastsgd.fitting.reader import Reader
from fastsgd.models.model import Model
from fastsgd.solvers.task import Start

Given = tuple[Any, Any]  # The user's `coef_init` and `intercept_init`.


def starting_point(
    reader: Reader, given: Given, earlier: Model | None = None, with_intercept: bool = True
) -> Start:
    """The earlier model gives what the user does not."""
    (coef, intercept), names = given, ["coef_init", "intercept_init"]
    if earlier is not None and coef is None:
        coef, names[0] = earlier.read_out().T, "The fitted coef_"
    if earlier is not None and intercept is None and with_intercept:
        intercept, names[1] = earlier.intercept, "The fitted intercept_"
    outputs = reader.labels.outputs
    coef = _checked(coef, (outputs, reader.schema.n_features), names[0])
    return Start(None if coef is None else coef.T, _checked(intercept, (outputs,), names[1]))


def _checked(value: Any, shape: tuple[int, ...], name: str) -> np.ndarray | None:
    """One output may leave out its axis."""
    if value is None:
        return None
    value = np.asarray(value.toarray() if is_sparse(value) else value, np.float64)
    if value.shape != shape and (1, *value.shape) != shape:
        raise ValueError(f"{name} has shape {value.shape}, but this data needs {shape}.")
    if not np.isfinite(value).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return value.reshape(shape)
