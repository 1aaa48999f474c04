import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from fastsgd import LinearClassifier, LinearRegressor, SGDRegressor, regularization_path
from tests.samples import exact_model, problem_for


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("loss", "penalty"),
    [("squared_error", "l1"), ("huber", "l1"), ("log_loss", "elasticnet"), ("multinomial", "l1")],
)
def test_the_grid_starts_at_the_least_alpha_that_zeroes_everything(loss, penalty, fit_intercept):
    X, y, _, weights = problem_for(loss)
    model = exact_model(loss, penalty=penalty, fit_intercept=fit_intercept, tol=1e-8)
    alphas, coefs, intercepts = regularization_path(model, X, y, sample_weight=weights)
    assert not hasattr(model, "coef_") and (np.diff(alphas) < 0).all()
    assert not coefs[0].any()
    assert model.set_params(alpha=0.99 * alphas[0]).fit(X, y, weights).coef_.any()
    model.set_params(alpha=alphas[20]).fit(X, y, weights)
    assert_allclose(coefs[20], model.coef_, atol=1e-4)
    assert intercepts.shape == (50, *model.intercept_.shape)


@pytest.mark.parametrize("loss", ["log_loss", "hinge"])
def test_an_l2_path_starts_near_zero(loss):
    X, y, *_ = problem_for("multinomial")
    _, coefs, _ = regularization_path(LinearClassifier(loss), X, y)
    assert coefs.shape == (50, 3, 9) and abs(coefs[0]).max() < 0.01 < 1 < abs(coefs[-1]).max()


def test_given_alphas_keep_their_order():
    X, y, *_ = problem_for("squared_error")
    model = LinearRegressor(penalty="l1", tol=1e-9)
    alphas, coefs, intercepts = regularization_path(model, X, y, [0.01, 0.3, 0, 0.1])
    assert alphas.tolist() == [0.01, 0.3, 0, 0.1]
    for alpha, coef, intercept in zip(alphas, coefs, intercepts, strict=True):
        alone = clone(model).set_params(alpha=alpha).fit(X, y)
        assert_allclose(np.r_[coef, intercept], np.r_[alone.coef_, alone.intercept_], atol=1e-5)


@pytest.mark.parametrize(
    ("model", "alphas", "message"),
    [
        (SGDRegressor(), None, "not SGDRegressor"),
        (LinearRegressor(penalty=None), None, "needs a penalty"),
        (LinearRegressor(), [], "alphas must"),
        (LinearRegressor(), [1, -1], "alphas must"),
        (LinearRegressor("quantile"), [1, 0], "needs an L2 penalty"),
    ],
)
def test_refusals(model, alphas, message):
    with pytest.raises(ValueError, match=message):
        regularization_path(model, *problem_for("squared_error")[:2], alphas)
