"""Every form of a matrix gives the clean result, and every broken one a clear error."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

from fastsgd import (
    FMClassifier,
    KernelClassifier,
    KernelRegressor,
    LinearClassifier,
    LinearRegressor,
    PolynomialRegressor,
    SGDClassifier,
    SGDRegressor,
)
from fastsgd.datasets import make_sparse_regression

RNG = np.random.default_rng(0)
DENSE = RNG.integers(0, 4, (60, 20)) * (RNG.random((60, 20)) < 0.5) * 1.0
DENSE[[0, 7, 59]] = 0
Y = np.arange(60) % 3
MODELS = [
    KernelClassifier(),
    KernelRegressor(n_components=20),
    SGDClassifier(max_iter=3, tol=None, random_state=0),
    SGDRegressor(learning_rate="invscaling", penalty="l1", max_iter=3, tol=None, random_state=0),
    PolynomialRegressor(max_iter=3, tol=None, random_state=0),
    FMClassifier(max_iter=3, tol=None, random_state=0),
    LinearClassifier(),
    LinearRegressor(penalty="l1", alpha=0.01),
]


def csr(**arrays):
    X = sp.csr_array(DENSE)
    for name, change in arrays.items():
        setattr(X, name, change(getattr(X, name)))
    return X


def from_entries(rows, columns, values):
    order = np.argsort(rows, kind="stable")
    offsets = np.r_[0, np.bincount(rows, minlength=60).cumsum()]
    return sp.csr_array((values[order], columns[order], offsets), DENSE.shape)


def read_only(array):
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"x" + array.tobytes(), array.dtype, offset=1)


def everywhere(change):
    return lambda: csr(data=change, indices=change, indptr=change)


def wide(array):
    return array.astype(np.int64)


ROWS, COLUMNS = DENSE.nonzero()
VALUES = DENSE[ROWS, COLUMNS]
FORMS = {
    "int64": lambda: csr(indices=wide, indptr=wide),
    "int64 indptr": lambda: csr(indptr=wide),
    "int64 indices": lambda: csr(indices=wide),
    "unsorted": lambda: from_entries(ROWS[::-1], COLUMNS[::-1], VALUES[::-1]),
    "repeated": lambda: from_entries(np.tile(ROWS, 2), np.tile(COLUMNS, 2), np.tile(VALUES / 2, 2)),
    "explicit zeros": lambda: from_entries(*np.divmod(np.arange(1200), 20), DENSE.ravel()),
    "spare capacity": lambda: csr(data=lambda a: np.r_[a, np.nan], indices=lambda a: np.r_[a, -1]),
    "read-only": everywhere(read_only),
    "strided": everywhere(lambda array: np.repeat(array, 2)[::2]),
    "unaligned": everywhere(unaligned),
    "big-endian": everywhere(lambda array: array.astype(array.dtype.newbyteorder(">"))),
    "int": lambda: sp.csr_array(DENSE.astype(np.int8)),
    "float16": lambda: csr(data=lambda array: array.astype(np.float16)),
    "dense": DENSE.copy,
    "dense float16": lambda: DENSE.astype(np.float16),
    "dense int": lambda: DENSE.astype(int),
    "dense objects": lambda: DENSE.astype(object),
    "Fortran": lambda: read_only(np.asfortranarray(DENSE)),
    "list": DENSE.tolist,
    "DataFrame": lambda: pd.DataFrame(DENSE),
    "sparse DataFrame": lambda: pd.DataFrame(DENSE).astype(pd.SparseDtype(float, 0)),
} | {
    name: lambda name=name: getattr(sp, name)(DENSE)
    for name in ("csr_matrix", "csc_array", "coo_array", "lil_matrix", "dok_array", "bsr_array")
}


def trainers(model):
    return [getattr(model, name) for name in ("fit", "partial_fit") if hasattr(model, name)]


def outputs(model, X):
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


@pytest.fixture(params=MODELS, ids=lambda model: type(model).__name__)
def fitted(request):
    return clone(request.param).fit(csr(), Y)


@pytest.mark.parametrize("form", FORMS)
def test_same_result_and_input_untouched(fitted, form):
    X = FORMS[form]()
    before, expected = pickle.dumps(X), outputs(fitted, csr())
    assert_allclose(outputs(clone(fitted).fit(X, Y), csr()), expected, rtol=0, atol=0)
    assert_allclose(outputs(fitted, X), expected, atol=1e-12)
    assert pickle.dumps(X) == before


@pytest.mark.parametrize("container", [np.array, sp.csr_array, sp.csc_array])
def test_bool(fitted, container):
    flags, numbers = container(DENSE > 0), (DENSE > 0) * 1.0
    expected = outputs(clone(fitted).fit(numbers, Y), numbers)
    assert_allclose(outputs(clone(fitted).fit(flags, Y), flags), expected, atol=1e-12)


def test_repeats_are_added_without_overflow(fitted):
    X = sp.coo_array((np.int8([100, 100]), ([0, 0], [3, 3])), (1, 20))
    assert_allclose(outputs(fitted, X), outputs(fitted, 200 * np.eye(20)[[3]]))


def put(at, value, dtype=None):
    def change(array):
        array = array.astype(dtype or array.dtype)
        array[at] = value
        return array

    return change


def spoiled(X, name, at, value):
    getattr(X, name)[at] = value
    return X


IN_ROW_5 = csr().indptr[5]
FAULTS = {
    "negative column": (lambda: csr(indices=put(IN_ROW_5, -1)), "row 5 that is negative"),
    "column past width": (lambda: csr(indices=put(IN_ROW_5, 20)), "row 5 that is past its 20"),
    "wrapping column": (lambda: csr(indices=put(IN_ROW_5, 2**32, np.int64)), "row 5 that is past"),
    "falling indptr": (lambda: csr(indptr=put(6, 1)), "indptr decreases at row 5"),
    "overrun": (lambda: csr(indptr=put(60, 10**9)), "indptr overruns .* row 59"),
    "short indptr": (lambda: csr(indptr=lambda array: array[:-1]), "indptr must"),
    "short data": (lambda: csr(data=lambda array: array[:-1]), "one length"),
    "NaN": (lambda: csr(data=put(IN_ROW_5, np.nan)), "NaN in row 5"),
    "infinity": (lambda: csr(data=put(IN_ROW_5, np.inf)), "infinity .* row 5"),
    "dense NaN": (lambda: put((5, 2), np.nan)(DENSE), "NaN in row 5, column 2"),
    "CSC NaN": (lambda: sp.csc_array(put((5, 2), np.nan)(DENSE)), "NaN in column 2, row 5"),
    "CSC row": (lambda: spoiled(sp.csc_array(DENSE), "indices", 0, 99), r"row index \(99\)"),
    "COO column": (lambda: spoiled(sp.coo_array(DENSE), "col", 0, -4), "row 1, column -4"),
    "no rows": (lambda: sp.csr_array((0, 20)), "no rows"),
    "no dense rows": (lambda: DENSE[:0], "0 sample"),
    "complex": (lambda: sp.csr_array(DENSE * 1j), "real numbers"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_broken_matrix(fitted, fault):
    make, message = FAULTS[fault]
    expected = outputs(fitted, DENSE)
    for method in *trainers(fitted), fitted.objective, lambda X, _: fitted.predict(X):
        with pytest.raises(ValueError, match=message):
            method(make(), Y)
    assert_allclose(outputs(fitted, DENSE), expected, rtol=0)


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        (put(4, np.nan, float)(Y), None, "y contains NaN in row 4"),
        (put(4, np.inf, float)(Y), None, "y contains infinity in row 4"),
        (put(4, None, object)(Y), None, "y contains NaN.* in row 4"),
        (Y[:-1], None, "60 rows, but y has 59"),
        (Y, put(4, np.nan)(np.ones(60)), "sample_weight contains NaN in row 4"),
        (Y, put(4, np.inf)(np.ones(60)), "sample_weight contains infinity in row 4"),
        (Y, put(4, -1)(np.ones(60)), "sample_weight is negative in row 4"),
        (Y, np.ones(59), "sample_weight has shape"),
    ],
)
def test_broken_targets(fitted, y, weights, message):
    for method in trainers(fitted):
        with pytest.raises(ValueError, match=message):
            method(DENSE, y, sample_weight=weights)


def test_one_class():
    with pytest.raises(ValueError, match="1 class"):
        SGDClassifier().fit(DENSE, np.ones(60))
    with pytest.raises(ValueError, match="1 class has any weight"):
        SGDClassifier(class_weight={True: 0}).fit(DENSE, Y == 1)


@pytest.mark.parametrize("container", [np.array, sp.csr_array])
def test_another_width(fitted, container):
    for method in *trainers(fitted)[1:], lambda X, _: fitted.predict(X):
        with pytest.raises(ValueError, match=r"19 features, but .* expecting 20"):
            method(container(DENSE[:, 1:]), Y)


def test_column_names(fitted):
    frame = pd.DataFrame(DENSE).add_prefix("x")
    assert list(fitted.fit(frame, Y).feature_names_in_) == list(frame)
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(frame.iloc[:, ::-1])
    assert not hasattr(fitted.fit(DENSE, Y), "feature_names_in_")


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(("trained", "given"), [(np.float64, np.float32), (np.float32, np.float64)])
def test_rows_of_the_other_float_are_predicted_without_a_whole_copy(trained, given, n_jobs):
    X, y = make_sparse_regression(12_000, 3000, nonzeros_per_row=400, dtype=given, random_state=0)
    model = SGDRegressor(max_iter=1, tol=None, n_jobs=n_jobs).fit(X[:500].astype(trained), y[:500])
    expected = model.predict(X.astype(trained))
    tracemalloc.start()
    predicted = model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(predicted, expected, rtol=0)
    assert peak < 0.3 * X.nnz * np.dtype(trained).itemsize

    X.data[X.indptr[9000]] = np.nan
    with pytest.raises(ValueError, match="NaN in row 9000"):
        model.predict(X)
    X.indptr[5000:] -= X.nnz
    with pytest.raises(ValueError, match="indptr"):
        model.predict(X)
