import pytest

from fastsgd import LinearClassifier, LinearRegressor, SGDClassifier, make_model
from tests.samples import logistic_problem, plane

TABLE = [
    ("least_squares", LinearRegressor, "squared_error", None),
    ("ridge", LinearRegressor, "squared_error", "l2"),
    ("lasso", LinearRegressor, "squared_error", "l1"),
    ("elastic_net", LinearRegressor, "squared_error", "elasticnet"),
    ("svr", LinearRegressor, "epsilon_insensitive", "l2"),
    ("perceptron", SGDClassifier, "perceptron", None),
    ("svm", LinearClassifier, "hinge", "l2"),
    ("l2_svm", LinearClassifier, "squared_hinge", "l2"),
    ("logistic_regression", LinearClassifier, "log_loss", None),
    ("logistic_ridge", LinearClassifier, "log_loss", "l2"),
]


@pytest.mark.parametrize(("name", "kind", "loss", "penalty"), TABLE)
def test_named_models_fit(name, kind, loss, penalty):
    model = make_model(name, random_state=0)
    assert (type(model), model.loss, model.penalty) == (kind, loss, penalty)
    X, y = plane() if kind is LinearRegressor else logistic_problem(400, 5, noise=0.1)
    assert model.fit(X, y).score(X, y) > 0.9


def test_the_perceptron_ends_without_mistakes_on_separable_classes():
    X, y = plane()
    X, y = X[abs(y - 100) > 0.5], y[abs(y - 100) > 0.5] > 100
    assert make_model("perceptron", random_state=0).fit(X, y).score(X, y) == 1


def test_parameters_and_unknown_names():
    assert make_model("ridge", alpha=2, penalty="l1").get_params()["penalty"] == "l1"
    with pytest.raises(ValueError, match=r"no model named 'Ridge'.*ridge"):
        make_model("Ridge")
    with pytest.raises(TypeError, match="gamma"):
        make_model("ridge", gamma=1)
