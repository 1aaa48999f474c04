import numpy as np
import pytest

from fastsgd import SGDClassifier, SGDRegressor
from fastsgd.datasets import make_sparse_classification, make_sparse_regression


@pytest.mark.parametrize(
    ("make", "model"),
    [(make_sparse_classification, SGDClassifier), (make_sparse_regression, SGDRegressor)],
)
def test_seeded_canonical_and_learnable(make, model):
    X, y = make(3000, 500, random_state=0)
    again, other = make(3000, 500, random_state=0), make(3000, 500, random_state=1)
    assert (again[0] != X).nnz == 0 < (other[0] != X).nnz
    assert np.array_equal(y, again[1])
    assert X.has_canonical_format
    assert (X.shape, X.dtype, X.indices.dtype) == ((3000, 500), np.float32, np.int32)
    assert model(random_state=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.75
