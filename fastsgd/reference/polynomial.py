"""Monomials, enumerated one by one. A polynomial model is `auto_sgd` on their matrix."""

from itertools import combinations, combinations_with_replacement

import numpy as np


def monomials(n_columns: int, degree: int, interaction_only: bool) -> list[tuple[int, ...]]:
    """The columns that each monomial of degree 1 and up multiplies, in the order of `coef_`."""
    choose = combinations if interaction_only else combinations_with_replacement
    return [term for m in range(1, degree + 1) for term in choose(range(n_columns), m)]


def hash_of(number: int) -> int:
    bits = (number + 0x9E3779B9) % 2**32
    bits = (bits ^ bits >> 16) * 0x7FEB352D % 2**32
    bits = (bits ^ bits >> 15) * 0x846CA68B % 2**32
    return bits ^ bits >> 16


def bucket(term: tuple[int, ...], n_buckets: int) -> int:
    block, place = divmod(term[-1], 1024)
    key = sum(map(hash_of, (*term[:-1], ~block))) + place * -(-(2**32) // n_buckets)
    return key % 2**32 * n_buckets >> 32


def polynomial_features(
    X: np.ndarray, degree: int, interaction_only: bool = False, n_buckets: int | None = None
) -> np.ndarray:
    """Rows x monomials, or rows x buckets that hold the sums of their monomials.

    Parameters
    ----------
    X : array of shape (rows, columns)
        Dense, and not checked.
    degree : int
        The polynomial's highest total degree.
    interaction_only : bool, default=False
        Leave out the monomials in which a column occurs twice.
    n_buckets : int or None, default=None
        How many buckets to hash the monomials into, if any.

    Examples
    --------
    >>> polynomial_features(np.array([[2.0, 3.0]]), degree=2)
    array([[2., 3., 4., 6., 9.]])
    """
    terms = monomials(X.shape[1], degree, interaction_only)
    expanded = np.zeros((len(X), n_buckets or len(terms)))
    for number, term in enumerate(terms):
        expanded[:, bucket(term, n_buckets) if n_buckets else number] += X[:, term].prod(axis=1)
    return expanded
