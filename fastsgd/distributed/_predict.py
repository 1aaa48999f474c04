"""Predictions as Dask arrays, a block for each block of X."""

from copy import deepcopy
from typing import Any

import dask
import dask.array as da
import numpy as np

from fastsgd.distributed._blocks import blank_row, by_rows, in_block, without
from fastsgd.estimators.base import Estimator


def predict(estimator: Any, X: Any) -> da.Array:
    """The estimator's `predict` on a Dask array. Nothing runs until the result is computed."""
    return _by_blocks(estimator, "predict", X)


def decision_function(estimator: Any, X: Any) -> da.Array:
    """A classifier's `decision_function` on a Dask array, as lazy as `predict`."""
    return _by_blocks(estimator, "decision_function", X)


def _by_blocks(estimator: Any, method: str, X: Any) -> da.Array:
    if not (isinstance(estimator, Estimator) and hasattr(estimator, method)):
        raise TypeError(f"{type(estimator).__name__} is no fastsgd estimator with a {method}.")
    X = by_rows(X)
    # A copy, so that the result is that of the model as it is now.
    model = deepcopy(without(estimator._fitted(), "_learner"))
    empty = getattr(model, method)(blank_row(X))[:0]
    # Not `drop_axis`, which joins the blocks of a row: older Dask cannot do that to a csr_array.
    table = empty[:, None] if empty.ndim == 1 else empty
    results = da.map_blocks(
        _apply,
        X,
        dask.delayed(model, traverse=False),  # One task, which all the blocks share.
        method,
        empty_result=table,
        chunks=(X.chunks[0], table.shape[1:]),
        meta=table,
    )
    return results[:, 0] if empty.ndim == 1 else results


def _apply(
    X: Any, model: Any, method: str, empty_result: np.ndarray, block_id: tuple[int, ...] = (0,)
) -> np.ndarray:
    with in_block(block_id[0]):
        return getattr(model, method)(X).reshape(X.shape[0], -1) if X.shape[0] else empty_result
