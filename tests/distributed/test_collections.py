"""The forms in which Dask users hold their rows."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import fastsgd
from fastsgd.distributed import fit, predict

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=300), "b": rng.integers(3, size=300)})
    table = table.astype({"b": "Int64"}).assign(c=rng.random(300) < 0.5)
    return table, pd.Series(np.where(table.a + rng.normal(size=300) > table.b - 1, "yes", "no"))


def exact():
    return fastsgd.LinearClassifier("squared_error", tol=1e-9)


LABELS = {
    "strings": lambda y: dd.from_pandas(y, 3),
    "categories": lambda y: dd.from_pandas(y.astype("category"), 3),
    "unknown categories": lambda y: dd.from_pandas(y, 3).astype("category"),
    "numbered categories": lambda y: dd.from_pandas((y == "yes").astype(int).astype("category"), 3),
    "other partitions": lambda y: dd.from_pandas(y, 2),
    "categories in memory": lambda y: y.astype("category"),
    "a Categorical": pd.Categorical,
}


@pytest.mark.parametrize("as_frame", [True, False])
@pytest.mark.parametrize("form", LABELS)
def test_frames_and_labels(table, form, as_frame):
    X, y = table if as_frame else (table[0].to_numpy(float), table[1])
    lazy = dd.from_pandas(X, 3) if as_frame else da.from_array(X, (120, 2))
    labels = LABELS[form](y)
    model = fit(exact(), lazy, labels)
    expected = exact().fit(X, labels.compute() if hasattr(labels, "compute") else labels)
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-3)
    assert model.classes_.tolist() == expected.classes_.tolist()
    assert predict(model, lazy).compute().tolist() == model.predict(X).tolist()


def test_a_frames_names_are_kept_and_checked(table):
    X, y = (dd.from_pandas(each, 3) for each in table)
    model = fit(fastsgd.SGDClassifier(), X, y, sample_weight=X.a.abs(), X_val=X, y_val=y)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert model.history_["validation_score"][-1] == pytest.approx(model.score(*table))
    with pytest.raises(ValueError, match="same order"):
        predict(model, X[["b", "a", "c"]])
    with pytest.raises(ValueError, match="same order"):
        fit(model, X, y, X_val=X[["b", "a", "c"]], y_val=y)
    with pytest.raises(ValueError, match="'d' of X does not hold numbers"):
        fit(model, X.assign(d=y), y)


def test_blocks_of_pydata_sparse(table):
    convert = pytest.importorskip("sparse").COO.from_numpy
    X, y = table[0].to_numpy(float), table[1].to_numpy(str)
    lazy, expected = da.from_array(X, (120, 3)).map_blocks(convert), exact().fit(X, y)
    for model in (fit(exact(), lazy, y), exact().fit(convert(X).asformat("gcxs"), y)):
        np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-3)
        assert (predict(model, lazy).compute() == model.predict(X)).all()
