"""The gamma and Tweedie losses against scikit-learn's own models of them."""

import numpy as np
import pytest
from sklearn.linear_model import GammaRegressor, TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

import fastsgd
from fastsgd import LinearRegressor, SGDRegressor
from fastsgd._kernels import losses
from fastsgd.core.loss import LOSSES
from fastsgd.core.targets import Targets
from tests.samples import assert_same_model, sparse_rows


def claims(power, scale=1.0):
    """Amounts, of which many are 0 unless the loss is gamma's."""
    rng = np.random.default_rng(0)
    X = sparse_rows(rng, 2000, 12)
    y = scale * rng.gamma(2, np.exp(X @ rng.normal(0, 0.3, 12)))
    return X, y * (rng.random(2000) < (1 if power == 2 else 0.6)), rng.uniform(0.2, 2, 2000)


def objective(model, X, y, weights, power, alpha):
    deviance = mean_tweedie_deviance(y, model.predict(X), sample_weight=weights, power=power)
    return deviance / 2 + alpha / 2 * (model.coef_**2).sum()


@pytest.mark.parametrize("scale", [1.0, 5000.0])
@pytest.mark.parametrize("alpha", [1e-4, 0.1])
@pytest.mark.parametrize("power", [1.1, 1.5, 1.9, 2])
def test_optimum_is_scikit_learns(power, alpha, scale):
    X, y, weights = claims(power, scale)
    exact = {"alpha": alpha, "tol": 1e-10, "solver": "newton-cholesky"}
    if power == 2:
        theirs, params = GammaRegressor(**exact), {"loss": "gamma"}
    else:
        theirs = TweedieRegressor(power=power, link="log", **exact)
        params = {"loss": "tweedie", "power": power}
    best = objective(theirs.fit(X, y, weights), X, y, weights, power, alpha)
    for model, within in [(LinearRegressor(tol=1e-7), 1e-6), (SGDRegressor(random_state=0), 0.01)]:
        model.set_params(alpha=alpha, **params).fit(X, y, sample_weight=weights)
        reached = objective(model, X, y, weights, power, alpha)
        assert reached == pytest.approx(best, rel=within)
        assert model.objective(X, y, weights) == pytest.approx(reached)


@pytest.mark.parametrize(("power", "loss"), [(1, "poisson"), (2, "gamma")])
def test_the_ends_of_the_powers_are_named_losses(power, loss):
    X, y, _ = claims(2)
    ends = LinearRegressor("tweedie", power=power), LinearRegressor(loss)
    assert_same_model(*(model.fit(X, y) for model in ends))


@pytest.mark.parametrize("family", ["SGD", "Linear", "Polynomial", "FM", "Kernel"])
def test_every_regressor_takes_them(family, tmp_path):
    X, y, _ = (part[:499] for part in claims(1.7))
    model = getattr(fastsgd, f"{family}Regressor")("tweedie", power=1.7, alpha=0.01, random_state=0)
    model.fit(X, y).save(tmp_path / "model")
    reached, constant = (
        mean_tweedie_deviance(y, means, power=1.7)
        for means in (fastsgd.load(tmp_path / "model").predict(X), 0 * y + y.mean())
    )
    assert reached < 0.95 * constant
    with pytest.raises(ValueError, match=r"'gamma' needs y > 0, but row \d+ is 0"):
        model.set_params(loss="gamma").fit(X, y)
    with pytest.raises(ValueError, match=r"'power' parameter .* from 1 to 2"):
        model.set_params(power=3).fit(X, y)


def test_an_unknown_kind_of_loss_is_an_error():
    unknown = LOSSES["huber"].as_struct() | {"kind": len(LOSSES)}
    with pytest.raises(ValueError, match="kind"):
        losses.evaluate_rows(unknown, Targets.of_numbers(np.ones(2)), np.ones((2, 1)))
