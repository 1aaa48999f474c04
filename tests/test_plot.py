import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from fastsgd import (
    LabelTreeClassifier,
    LinearClassifier,
    SGDClassifier,
    TableEncoder,
    effects,
    load,
    plot,
)
from tests.samples import logistic_problem
from tests.tables import homes

pyplot.switch_backend("agg")


def test_learning_curve_with_validation_scores():
    X, y = logistic_problem(200, 5)
    model = SGDClassifier(max_iter=4, tol=None).fit(X, y, X_val=X, y_val=y)
    ax = Figure().subplots()
    assert plot.learning_curve(model, ax=ax) is ax
    for axes, key in zip(ax.figure.axes, ["objective", "validation_score"], strict=True):
        assert_array_equal(axes.lines[0].get_xydata(), list(enumerate(model.history_[key], 1)))


def test_learning_curve_makes_its_own_axes():
    with pytest.raises(NotFittedError):
        plot.learning_curve(LinearClassifier())
    ax = plot.learning_curve(LinearClassifier().fit(*logistic_problem(200, 5)))
    assert ax.get_xlabel() == "iteration" and len(ax.figure.axes) == 1
    pyplot.close(ax.figure)


def test_learning_curve_of_a_compact_model_is_refused(tmp_path):
    SGDClassifier().fit(*logistic_problem(200, 5)).save(tmp_path / "m", compact=True)
    with pytest.raises(ValueError, match="no history"):
        plot.learning_curve(load(tmp_path / "m"))


def test_path_draws_the_weights_that_move():
    ax = plot.path([1, 0.1, 0.5], [[0, 0, 0], [0, 2, -3], [0, 0, -1]], ax=Figure().subplots())
    assert [line.get_label() for line in ax.lines] == ["column 2", "column 1"]
    assert_array_equal(ax.lines[0].get_xydata(), [[0.1, -3], [0.5, -1], [1, 0]])
    assert ax.get_xscale() == "log"


def test_path_of_many_classes_and_columns():
    ax = plot.path([1, 0], np.arange(6000).reshape(2, 3, 1000), ax=Figure().subplots())
    assert len(ax.lines) == 200 and ax.lines[0].get_label() == "column 999, class 2"
    with pytest.raises(ValueError, match="one coef_ for each alpha"):
        plot.path([1, 2, 3], np.zeros((2, 5)))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_effects_as_curves_bars_and_heat_maps(n_classes):
    table, worth, _ = homes()
    table = table.assign(
        city=table.city.replace("Oslo", "$a^$"), price=table.price.where(worth > 0)
    )
    encoder = TableEncoder(crosses=[("city", "price")])
    model = make_pipeline(encoder, LinearClassifier())
    model.fit(table, np.digitize(worth, [2, 4][: n_classes - 1]))
    found, figure = (
        effects(model),
        plot.effects(model, columns=["rooms", "city", ("price", "city")]),
    )
    curve, bars, heat, _ = figure.axes
    drawn = np.transpose([line.get_ydata() for line in curve.lines]).squeeze()
    assert_array_equal(drawn, found["rooms"]["effect"])
    assert sorted(bar.get_width() for bar in bars.patches) == sorted(
        np.ravel(found["city"]["effect"])
    )
    assert heat.images[0].get_array().count() == len(found["city", "price"]["level"])
    figure.canvas.draw()
    assert "listed weekday" in [ax.get_title() for ax in plot.effects(model).axes]
    with pytest.raises(ValueError, match="'city & price'"):
        plot.effects(model, columns=["nope"])
    pyplot.close("all")


def test_a_pipeline_is_drawn_by_its_last_step():
    table, _, sold = homes()
    model = make_pipeline(TableEncoder(), SGDClassifier(alpha="auto")).fit(table, sold)
    curve = plot.learning_curve(model, ax=Figure().subplots()).lines[0]
    assert_array_equal(curve.get_ydata(), model[1].history_["objective"])
    search = plot.alpha_search(model, ax=Figure().subplots()).lines[0]
    assert_array_equal(search.get_xdata(), model[1].alpha_search_["alpha"])
    with pytest.raises(ValueError, match="keeps no history"):
        plot.learning_curve(LabelTreeClassifier().fit(np.eye(2), [0, 1]))
