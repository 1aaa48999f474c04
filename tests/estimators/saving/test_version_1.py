"""Files that the first release wrote. They are never made again: every release must read them."""

import json
import re
from itertools import combinations_with_replacement

import numpy as np
import pytest
import scipy.sparse as sp

import fastsgd
from fastsgd.estimators.saving import KINDS
from tests.model_files import CASES, FIXTURES, scores, unpack


def test_every_public_estimator_has_a_kind_and_a_fixture():
    public = {name for name in fastsgd.__all__ if name.endswith(("Classifier", "Regressor"))}
    stored = {unpack(path)[0]["estimator"] for path in FIXTURES.parent.glob("version_*/*.model")}
    assert public == set(KINDS) == stored


@pytest.mark.parametrize("case", CASES)
def test_fixture_predicts_as_it_did(case, isa):
    model = fastsgd.load(FIXTURES / f"{case}.model")
    expected = json.loads((FIXTURES / f"{case}.json").read_text())
    X, y = np.array(expected["X"]), np.array(expected["y"])
    np.testing.assert_allclose(scores(model, X), expected["scores"], rtol=1e-5, atol=1e-5)
    assert model.objective(X, y) == pytest.approx(expected["objective"], rel=1e-5)
    if hasattr(model, "classes_"):
        assert model.predict(X).tolist() == expected["predictions"]
    if hasattr(model, "partial_fit"):
        steps = model.t_
        assert model.partial_fit(X, y).t_ == steps + len(y)


def assert_holds(new, old):
    if not isinstance(old, dict):
        assert new == old
        return
    for key in old.keys() - {"written_by", "version"}:
        assert_holds(new[key], old[key])


@pytest.mark.parametrize("case", CASES)
def test_fixture_opens_whole(case, tmp_path):
    """Every field and array comes out again, so none was dropped on the way in."""
    fastsgd.load(FIXTURES / f"{case}.model").save(tmp_path / "again")
    old_tree, old_arrays = unpack(FIXTURES / f"{case}.model")
    new_tree, new_arrays = unpack(tmp_path / "again")
    assert_holds(new_tree, old_tree)
    for name, array in old_arrays.items():
        np.testing.assert_array_equal(new_arrays[name], array, strict=True)


def test_hash_is_the_documented_one():
    """The fixture is too narrow to show what becomes of high columns."""
    page = (FIXTURES.parents[3] / "docs" / "reference" / "model-files.md").read_text()
    documented = {}
    exec(re.search(r"```python\n(def mix.*?)```", page, re.DOTALL)[1], documented)
    columns = [3, 1023, 1024, 70_000, 2**30]
    X = sp.csr_array((np.ones(5), columns, [0, 5, 5]), (2, 2**30 + 1))
    model = fastsgd.PolynomialRegressor(degree=3, n_buckets=100_003, max_iter=2, tol=None)
    terms = [term for m in (1, 2, 3) for term in combinations_with_replacement(columns, m)]
    expected = {documented["bucket"](term, 100_003) for term in terms}
    assert set(model.fit(X, [1, 0]).coef_.nonzero()[0]) == expected
