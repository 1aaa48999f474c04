import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastsgd import reference
from fastsgd.core.constant import best_constant
from fastsgd.core.loss import LOSSES
from fastsgd.core.targets import Targets
from tests.samples import loss_named, signs


def sample(name, outputs=3):
    rng = np.random.default_rng(0)
    weights = rng.uniform(0, 2, 300)
    if LOSSES[name].regresses:
        y = rng.poisson(2, 300) * rng.uniform(0.5, 1, 300) + 0.1 * (name == "gamma")
        return Targets.of_numbers(y, weights), y[:, None], rng.normal(0, 2, (300, 1))
    y = rng.choice(outputs, 300, p=np.arange(1, outputs + 1) / sum(range(outputs + 1)))
    return (
        Targets(values=y * 1.0, weights=weights, outputs=outputs),
        signs(y),
        rng.normal(0, 2, (300, outputs)),
    )


@pytest.mark.parametrize("name", LOSSES)
def test_kernel_matches_reference(name):
    targets, Y, scores = sample(name)
    values, slopes = loss_named(name, 0.3).evaluate(targets, scores)
    expected_values, expected_slopes = reference.loss_and_slope(
        name, Y, scores, loss_named(name, 0.3).parameter
    )
    assert_allclose(values, expected_values.sum(axis=1), atol=1e-12)
    assert_allclose(slopes, expected_slopes, atol=1e-12)


@pytest.mark.parametrize("name", LOSSES)
def test_slope_is_the_finite_difference(name):
    targets, _, scores = sample(name)
    loss = loss_named(name, 0.3)
    for k, nudge in enumerate(1e-6 * np.eye(targets.outputs)):
        rise = loss.evaluate(targets, scores + nudge)[0] - loss.evaluate(targets, scores - nudge)[0]
        assert_allclose(loss.evaluate(targets, scores)[1][:, k], rise / 2e-6, rtol=1e-6, atol=1e-7)


def test_logistic_loss_at_extreme_scores():
    scores = np.array([[-1e4], [-37.0], [37.0], [1e4]])
    values, slopes = LOSSES["log_loss"].evaluate(Targets.of_classes(np.ones(4), 2), scores)
    assert_allclose(values, [1e4, 37, 0, 0], atol=1e-15)
    assert_allclose(slopes[:, 0], [-1, -1, 0, 0], atol=1e-15)


def test_logistic_slope_is_right_to_the_last_digits():
    scores = np.random.default_rng(0).uniform(-40, 40, (20_000, 1))
    _, slopes = LOSSES["log_loss"].evaluate(Targets.of_classes(np.ones(len(scores)), 2), scores)
    assert_allclose(slopes, -1 / (1 + np.exp(scores)), rtol=2e-15)


def test_logistic_loss_of_thousands_of_outputs():
    values, _ = LOSSES["log_loss"].evaluate(
        Targets.of_classes(np.zeros(1), 3000), np.zeros((1, 3000))
    )
    assert values[0] == pytest.approx(3000 * np.log(2))


@pytest.mark.parametrize("name", LOSSES)
def test_no_constant_beats_the_best_constant(name):
    targets, Y, _ = sample(name)
    scores, value, _ = best_constant(loss_named(name, 0.3), targets, fit_intercept=True)

    def mean_loss(constant):
        losses = reference.loss_and_slope(
            name, Y, constant + 0 * Y, loss_named(name, 0.3).parameter
        )[0].sum(axis=1)
        return np.average(losses, weights=targets.weights)

    assert value == pytest.approx(mean_loss(scores))
    for nudge in np.eye(targets.outputs):
        assert min(mean_loss(scores + step * nudge) for step in (-1, -0.01, 0.01, 1)) > value - 1e-9
