"""Predictions as Dask arrays, a block for each block of X."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import dask
import dask.array as da
import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastsgd.distributed._blocks import blank_row, by_rows, in_block
from fastsgd.estimators.base import Estimator
from fastsgd.fitting.fitted import Training


def predict(estimator: Any, X: Any) -> da.Array:
    """The estimator's `predict` on a Dask array. Nothing runs until the result is computed.

    Parameters
    ----------
    estimator : fitted estimator
    X : Dask array or DataFrame
        Of sparse or dense blocks.

    Examples
    --------
    >>> import dask.array as da, fastsgd
    >>> model = fastsgd.LinearClassifier().fit([[-1.0], [1.0]], ["no", "yes"])
    >>> fastsgd.distributed.predict(model, da.ones((2, 1))).compute().tolist()
    ['yes', 'yes']
    """
    return _by_blocks(estimator, "predict", X)


def decision_function(estimator: Any, X: Any) -> da.Array:
    """A classifier's `decision_function` on a Dask array, as lazy as `predict`.

    Parameters
    ----------
    estimator : fitted classifier
    X : Dask array or DataFrame
        Of sparse or dense blocks.

    Examples
    --------
    >>> import dask.array as da, fastsgd
    >>> model = fastsgd.LinearClassifier().fit([[-1.0], [1.0]], ["no", "yes"])
    >>> fastsgd.distributed.decision_function(model, da.ones((2, 1))).shape
    (2,)
    """
    return _by_blocks(estimator, "decision_function", X)


def _by_blocks(estimator: Any, method: str, X: Any) -> da.Array:
    if not (isinstance(estimator, Estimator) and hasattr(estimator, method)):
        raise TypeError(f"{type(estimator).__name__} is no fastsgd estimator with a {method}.")
    X, blank = by_rows(X), blank_row(X)
    check_is_fitted(estimator)
    model, fitted = object.__new__(type(estimator)), estimator.__fastsgd_fitted__
    model.__dict__ = dict(estimator.__dict__)
    model.__fastsgd_fitted__ = replace(fitted, training=Training())
    model = deepcopy(model)  # So that the result is that of the model as it is now.
    empty = getattr(model, method)(blank)[:0]
    model.feature_names_in_ = None  # They have been checked, and blocks have none.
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
