"""What scikit-learn's other tools, and settings saved from it, ask of an estimator."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import BaggingClassifier

import fastsgd
from tests.samples import assert_same_model, logistic_problem

CLASSIFIERS = [
    kind(loss, random_state=0)
    for kind in (
        fastsgd.SGDClassifier, fastsgd.LinearClassifier, fastsgd.PolynomialClassifier,
        fastsgd.FMClassifier, fastsgd.KernelClassifier,
    )
    for loss in ("hinge", "log_loss")
]  # fmt: skip
X = np.random.default_rng(0).normal(size=(100, 4))


@pytest.mark.filterwarnings("ignore:Training had not converged")  # Factors only ever near 0.
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_the_only_class_with_weight_is_predicted(model, n_classes):
    y = np.arange(100) % n_classes
    for label in (0, 1):
        assert (model.fit(X, y, sample_weight=y == label).predict(X) == label).all()


def test_bagging_with_two_positives():
    y = np.arange(100) < 2
    bag = BaggingClassifier(fastsgd.SGDClassifier(), n_estimators=30, random_state=0)
    bag.fit(X + 8 * y[:, None], y)
    assert not all(y[rows].any() for rows in bag.estimators_samples_)
    assert bag.score(X + 8 * y[:, None], y) == 1


@pytest.mark.parametrize("rule", ["auto", "optimal"])
def test_eta0_of_0_where_the_rule_ignores_it(rule):
    X, y = logistic_problem(200, 5)
    old, new = (
        fastsgd.SGDClassifier(learning_rate=rule, eta0=eta0, random_state=0).partial_fit(X, y, y)
        for eta0 in (0.0, 0.01)
    )
    old.save(file := io.BytesIO())
    old = fastsgd.load(io.BytesIO(file.getvalue()))
    assert_same_model(old.partial_fit(X, y), new.partial_fit(X, y))
    assert_same_model(old.fit(X, y), new.fit(X, y))
    with pytest.raises(ValueError, match="eta0 must be above 0 with learning_rate='constant'"):
        old.set_params(learning_rate="constant").fit(X, y)


def test_pa1_takes_an_empty_row_as_any_other():
    """scikit-learn takes no step on it. The manual lists this difference."""
    model = fastsgd.SGDClassifier(learning_rate="pa1", eta0=1.0, shuffle=False)
    model.partial_fit([[0.0], [0.0]], [1, 1], classes=[0, 1])
    assert model.intercept_ > 0


@pytest.mark.parametrize(
    "X", [["a b", "c"], pd.DataFrame({"city": ["a", "b"]}), np.eye(2).astype(str)]
)
def test_words_are_told_to_go_through_an_encoder(X):
    with pytest.raises(ValueError, match=r"string.*TableEncoder.*TfidfVectorizer"):
        fastsgd.SGDClassifier().fit(X, [0, 1])


def test_a_path_in_the_wrong_place():
    with pytest.raises(TypeError, match="model first"):
        fastsgd.save("model", fastsgd.SGDClassifier())
    with pytest.raises(TypeError, match="not a path"):
        fastsgd.TableEncoder().fit("homes.csv")
