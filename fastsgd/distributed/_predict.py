"""Predictions as Dask arrays, a block for each block of X."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import dask
import dask.array as da
import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastsgd.distributed._blocks import blank_row, by_rows, cut_alike, in_block
from fastsgd.estimators.attributes import fitted_of, install
from fastsgd.estimators.base import Estimator, holding
from fastsgd.fitting.fitted import Training
from fastsgd.fitting.recipes import require_linear


def predict(estimator: Any, X: Any, *, offset: Any = None) -> da.Array:
    """The estimator's `predict` on a Dask array. Nothing runs until the result is computed.

    Parameters
    ----------
    estimator : fitted estimator
    X : Dask array or DataFrame
        Of sparse or dense blocks.
    offset : number or Dask array, optional
        Added to the score of each row.

    Examples
    --------
    >>> import dask.array as da, fastsgd
    >>> model = fastsgd.LinearClassifier().fit([[-1.0], [1.0]], ["no", "yes"])
    >>> fastsgd.distributed.predict(model, da.ones((2, 1))).compute().tolist()
    ['yes', 'yes']
    """
    return _by_blocks(estimator, "predict", X, offset)


def decision_function(estimator: Any, X: Any, *, offset: Any = None) -> da.Array:
    """A classifier's `decision_function` on a Dask array, as lazy as `predict`.

    Parameters
    ----------
    estimator : fitted classifier
    X : Dask array or DataFrame
        Of sparse or dense blocks.
    offset : number or Dask array, optional
        Added to the score of each row.

    Examples
    --------
    >>> import dask.array as da, fastsgd
    >>> model = fastsgd.LinearClassifier().fit([[-1.0], [1.0]], ["no", "yes"])
    >>> fastsgd.distributed.decision_function(model, da.ones((2, 1))).shape
    (2,)
    """
    return _by_blocks(estimator, "decision_function", X, offset)


def _by_blocks(estimator: Any, method: str, X: Any, offset: Any) -> da.Array:
    if not (isinstance(estimator, Estimator) and hasattr(estimator, method)):
        raise TypeError(f"{type(estimator).__name__} is no fastsgd estimator with a {method}.")
    X, blank = by_rows(X), blank_row(X)
    check_is_fitted(estimator)
    if offset is not None:
        require_linear(estimator, "An offset")
    # A copy, so that the result is that of the model as it is now.
    model = deepcopy(holding(estimator, replace(fitted_of(estimator), training=Training())))
    empty = _answer(model, method, blank, np.zeros(1) if np.ndim(offset) else offset)[:0]
    fitted = fitted_of(model)
    # Both have been checked, and blocks have no names.
    install(model, replace(fitted, schema=replace(fitted.schema, names=None, offset=None)))
    if np.ndim(offset):
        X, offset = cut_alike(X, offset=offset)
        offset = offset[:, None] if offset.ndim == 1 else offset
    # Not `drop_axis`, which joins the blocks of a row: older Dask cannot do that to a csr_array.
    table = empty[:, None] if empty.ndim == 1 else empty
    results = da.map_blocks(
        _apply,
        X,
        offset,
        dask.delayed(model, traverse=False),  # One task, which all the blocks share.
        method,
        empty_result=table,
        chunks=(X.chunks[0], table.shape[1:]),
        meta=table,
    )
    return results[:, 0] if empty.ndim == 1 else results


def _answer(model: Estimator, method: str, X: Any, offset: Any) -> np.ndarray:
    return getattr(model, method)(X, **({} if offset is None else {"offset": offset}))


def _apply(
    X: Any,
    offset: Any,
    model: Estimator,
    method: str,
    empty_result: np.ndarray,
    block_id: tuple[int, ...] = (0,),
) -> np.ndarray:
    if not X.shape[0]:
        return empty_result
    with in_block(block_id[0]):
        return _answer(model, method, X, offset).reshape(X.shape[0], -1)
