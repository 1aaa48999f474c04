"""Rows of one group stay on one side of every fold and hold-out."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneGroupOut

from fastsgd import FMClassifier, LinearRegressor, PolynomialClassifier, SGDClassifier, SGDRegressor
from fastsgd.core.rows import checked_rows
from fastsgd.core.targets import Batch, Targets
from fastsgd.fitting.folds import folds_of
from fastsgd.solvers.order import hold_out
from fastsgd.solvers.source import MemorySource


def grouped(n_rows, groups, weights=None):
    y = 1.0 * (pd.factorize(groups)[0] % 4 == 0)
    targets = Targets(values=2 * y - 1, weights=weights, groups=groups)
    return Batch.of(checked_rows(np.ones((n_rows, 1))), targets)


@pytest.mark.parametrize("kind", [int, float, str, object])
def test_a_hold_out_takes_whole_groups_of_each_class(kind):
    groups = np.random.default_rng(0).integers(200, size=4000).astype(kind)
    kept, held = hold_out(batch := grouped(4000, groups), 0.1, 0)
    assert not set(groups[kept.counted]) & set(groups[held.counted])
    assert len(kept.counted) + len(held.counted) == 4000
    positive = groups[held.counted][batch.targets.values[held.counted] > 0]
    assert (len(set(groups[held.counted])), len(set(positive))) == (20, 5)


def test_a_class_that_lies_in_one_group_is_trained_on():
    y = np.repeat([0, 0, 0, 1, 2, 2, 2], 100)
    X, groups = np.eye(3)[y], np.arange(700) // 100
    model = SGDClassifier(early_stopping=True, validation_fraction=0.4, random_state=0)
    assert model.fit(X, y, groups=groups).score(X, y) == 1
    with pytest.raises(ValueError, match="a class with no rows to train on"):
        model.fit(X, y, groups=y)
    assert FMClassifier(random_state=0).fit(X, y, groups=y).score(X, y) == 1


@pytest.mark.parametrize(
    ("n_rows", "cv", "n_folds"), [(600, None, 5), (9000, None, 1), (600, 3, 3), (6000, 7, 7)]
)
def test_folds_take_whole_groups(n_rows, cv, n_folds):
    rng = np.random.default_rng(0)
    groups, weights = rng.integers(40, size=n_rows), 1.0 * rng.integers(3, size=n_rows)
    folds = folds_of(MemorySource(grouped(n_rows, groups, weights)), None, cv, 0)
    assert len(folds) == n_folds
    for training, held in folds:
        assert not set(groups[training.batch.counted]) & set(groups[held.batch.counted])
        assert training.n_rows + held.n_rows == np.count_nonzero(weights)


def twins():
    """Each group is one row five times over, with a target that is pure noise."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(100), 5)
    return np.eye(100)[groups], rng.normal(size=100)[groups], groups


@pytest.mark.filterwarnings("ignore:The best alpha")
@pytest.mark.parametrize("kind", [SGDRegressor, LinearRegressor])
def test_a_search_no_longer_rewards_memorising(kind):
    X, y, groups = twins()
    model = kind(alpha="auto", random_state=0)
    assert max(model.fit(X, y).alpha_search_["score"]) > -0.01
    assert max(model.fit(X, y, groups=groups).alpha_search_["score"]) < -0.4 * y.var()


@pytest.mark.parametrize("kind", [SGDClassifier, PolynomialClassifier, FMClassifier])
def test_nor_does_early_stopping(kind):
    X, y, groups = twins()
    model = kind(early_stopping=True, validation_fraction=0.3, random_state=0)
    assert max(model.fit(X, y > 0).history_["validation_score"]) > 0.95
    assert max(model.fit(X, y > 0, groups=groups).history_["validation_score"]) < 0.7


@pytest.mark.filterwarnings("ignore:The best alpha")
def test_a_splitter_is_given_them():
    class Watched(LeaveOneGroupOut):
        def split(self, X, y, groups):
            seen.append(groups)
            return super().split(X, y, groups)

    (X, y, groups), seen = twins(), []
    names = pd.Series(np.array(["Oslo", "Rome", "Bern"])[groups % 3])
    LinearRegressor(alpha="auto", cv=Watched()).fit(X, y, groups=names)
    assert seen[0].tolist() == names.tolist()


@pytest.mark.parametrize(
    ("groups", "params", "message"),
    [
        (np.arange(499), {}, r"groups has shape \(499,\)"),
        (np.r_[0, np.nan, np.ones(498)], {}, "no group in row 1"),
        (["a", "b", None, *"c" * 497], {}, "no group in row 2"),
        (pd.array(["a", None, *"c" * 498], "string"), {}, "no group in row 1"),
        (np.zeros(500), {"early_stopping": True}, "at least 2 of them, but groups has 1"),
        (np.arange(500) % 3, {"alpha": "auto", "cv": 4}, "at least 4 of them, but groups has 3"),
    ],
)
def test_bad_groups(groups, params, message):
    with pytest.raises(ValueError, match=message):
        SGDRegressor(**params).fit(*twins()[:2], groups=groups)
