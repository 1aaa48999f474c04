"""Seeded generators of sparse data whose columns are as unevenly used as words or clicks."""

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

__all__ = ["make_sparse_classification", "make_sparse_regression"]


def make_sparse_classification(
    n_samples: int = 10_000,
    n_features: int = 10_000,
    *,
    nonzeros_per_row: int = 30,
    n_classes: int = 2,
    noise: float = 0.25,
    dtype: DTypeLike = np.float32,
    random_state: int | None = None,
) -> tuple[sp.csr_array, np.ndarray]:
    """Rows of length 1 with up to `nonzeros_per_row` values, and labels from a logit model.

    Parameters
    ----------
    n_samples : int, default=10000
        The rows.
    n_features : int, default=10000
        The columns.
    nonzeros_per_row : int, default=30
        How many columns each row draws. Repeats count once.
    n_classes : int, default=2
        At least 2.
    noise : float, default=0.25
        The noise's scale. The true scores have a standard deviation of 1.
    dtype : float32 or float64, default=np.float32
        The type of X.
    random_state : int or None, default=None
        Seeds the data.

    Examples
    --------
    >>> X, y = make_sparse_classification(100, 50, random_state=0)
    >>> X.shape, np.unique(y)
    ((100, 50), array([0, 1]))
    """
    if n_classes < 2:
        raise ValueError(f"n_classes must be at least 2, not {n_classes}.")
    rng = np.random.default_rng(random_state)
    X = _zipf_rows(n_samples, n_features, nonzeros_per_row, dtype, rng)
    if n_classes == 2:
        return X, (_scores(X, 1, rng)[:, 0] > rng.logistic(0, noise, n_samples)).astype(int)
    scores = _scores(X, n_classes, rng)
    return X, (scores + rng.gumbel(0, noise, scores.shape)).argmax(axis=1)


def make_sparse_regression(
    n_samples: int = 10_000,
    n_features: int = 10_000,
    *,
    nonzeros_per_row: int = 30,
    noise: float = 0.25,
    dtype: DTypeLike = np.float32,
    random_state: int | None = None,
) -> tuple[sp.csr_array, np.ndarray]:
    """Rows as for classification, and a linear target of variance 1 plus Gaussian `noise`.

    Parameters
    ----------
    n_samples : int, default=10000
        The rows.
    n_features : int, default=10000
        The columns.
    nonzeros_per_row : int, default=30
        How many columns each row draws. Repeats count once.
    noise : float, default=0.25
        The noise's scale. The true scores have a standard deviation of 1.
    dtype : float32 or float64, default=np.float32
        The type of X.
    random_state : int or None, default=None
        Seeds the data.

    Examples
    --------
    >>> X, y = make_sparse_regression(100, 50, random_state=0)
    >>> X.shape, y.shape
    ((100, 50), (100,))
    """
    rng = np.random.default_rng(random_state)
    X = _zipf_rows(n_samples, n_features, nonzeros_per_row, dtype, rng)
    return X, _scores(X, 1, rng)[:, 0] + rng.normal(0, noise, n_samples)


def _zipf_rows(
    n_rows: int, n_columns: int, draws: int, dtype: DTypeLike, rng: np.random.Generator
) -> sp.csr_array:
    if min(n_rows, n_columns, draws) < 1:
        raise ValueError("n_samples, n_features and nonzeros_per_row must be at least 1.")
    # A uniform exponent makes a column's frequency fall as 1 / rank.
    ranks = np.expm1(rng.uniform(0, np.log1p(n_columns), (n_rows, draws))).astype(np.int32)
    columns = rng.permutation(n_columns).astype(np.int32)[np.minimum(ranks, n_columns - 1)]
    columns.sort(axis=1)
    first = np.diff(columns, axis=1, prepend=np.int32(-1)) > 0
    values = first * rng.uniform(0.5, 1.5, columns.shape)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    offsets = np.r_[0, first.sum(axis=1).cumsum()]
    if offsets[-1] < 2**31:
        offsets = offsets.astype(np.int32)
    return sp.csr_array((values[first].astype(dtype), columns[first], offsets), (n_rows, n_columns))


def _scores(X: sp.csr_array, outputs: int, rng: np.random.Generator) -> np.ndarray:
    scores = X @ rng.normal(size=(X.shape[1], outputs))
    scores -= scores.mean(axis=0)
    return scores / (scores.std() or 1)
