"""LabelTreeClassifier, as its users meet it."""

import io
import os
import pickle
import signal
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastsgd
from fastsgd import LabelTreeClassifier, constants
from fastsgd.solvers.tree import clustering, nodes
from tests.model_files import pack, unpack

STORED = Path(__file__).parent / "saving" / "version_3"


def tagged(n_labels=300, n_rows=2000, seed=0, most=3):
    """Each label brings some words of its own, and some that it shares with nine others."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_labels, size=(n_rows, 1)) // 10 * 10 + rng.integers(
        10, size=(n_rows, most)
    )
    own = labels.repeat(3, axis=1) * 4 + rng.integers(4, size=(n_rows, 3 * most))
    columns = np.c_[own, 4 * n_labels + labels // 10, rng.integers(5 * n_labels, size=(n_rows, 3))]

    def flags(numbers, width):
        rows = np.arange(n_rows).repeat(numbers.shape[1])
        return sp.csr_array((np.ones(numbers.size, bool), (rows, numbers.ravel())), (n_rows, width))

    return flags(columns, 5 * n_labels).astype(float), flags(labels, n_labels).astype(np.int8)


X, Y = tagged()
X_NEW, Y_NEW = tagged(n_rows=200, seed=1)


def assert_same_ranking(one, other, X=X_NEW):
    for a, b in zip(one.top_k(X, 8), other.top_k(X, 8), strict=True):
        assert_array_equal(a, b)


@pytest.fixture(scope="module")
def model():
    return LabelTreeClassifier().fit(X, Y)


@parametrize_with_checks([LabelTreeClassifier(), LabelTreeClassifier(loss="log_loss", n_trees=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("leaf", [5, 100])
@pytest.mark.parametrize("params", [{}, {"n_trees": 3}, {"loss": "log_loss", "C": 10}])
def test_it_learns_the_labels(params, leaf, monkeypatch):
    monkeypatch.setattr(constants, "LEAF_LABELS", leaf)
    labels, scores = LabelTreeClassifier(**params).fit(X, Y).top_k(X_NEW, 2)
    assert np.take_along_axis(Y_NEW.toarray(), labels, axis=1).mean() > 0.9
    assert ((scores[:, 0] <= 1) & (scores[:, 0] >= scores[:, 1]) & (scores[:, 1] >= 0)).all()


def test_one_class_a_row():
    (X, Y), (X_new, Y_new) = tagged(most=1), tagged(n_rows=200, seed=1, most=1)
    names = np.array([f"c{k}" for k in range(300)])
    model = LabelTreeClassifier(threshold=1).fit(X, names[Y.indices])
    assert model.score(X_new, names[Y_new.indices]) > 0.9
    assert_array_equal(model.predict(X_new), model.top_k(X_new)[0][:, 0], strict=True)


def test_predictions_come_as_y_did(model):
    expected = model.predict(X_NEW)
    assert (type(expected), expected.dtype) == (sp.csr_array, np.int8)
    assert type(LabelTreeClassifier().fit(X, sp.coo_matrix(Y)).predict(X_NEW)) is sp.csr_matrix
    dense = LabelTreeClassifier().fit(X, Y.toarray() > 0)
    assert_array_equal(dense.predict(X_NEW), expected.toarray() > 0, strict=True)

    def sets(flags):
        return [set(np.flatnonzero(row) + 1000) for row in flags.toarray()]

    by_sets = LabelTreeClassifier().fit(X, sets(Y))
    assert by_sets.predict(X_NEW) == sets(expected)
    weights = np.arange(200)
    right = np.average((expected != Y_NEW).sum(axis=1) == 0, weights=weights)
    assert right > 0.3
    for each, y in [(model, Y_NEW), (dense, Y_NEW.toarray()), (by_sets, sets(Y_NEW))]:
        assert each.score(X_NEW, y, weights) == pytest.approx(right)
    with pytest.raises(ValueError, match="unlike the y that was trained on"):
        model.score(X_NEW, Y_NEW[:, :10])


@pytest.mark.parametrize("n_trees", [1, 2])
def test_threshold_and_beam_stay_live(n_trees):
    model = LabelTreeClassifier(n_trees=n_trees).fit(X, Y)
    labels, scores = model.top_k(X_NEW, 1000)
    assert (np.sort(labels) == np.arange(300)).all()
    every = np.take_along_axis(scores, np.argsort(labels), axis=1)
    for threshold in (0.0, 0.15, 0.6, 1.0):
        predicted = model.set_params(threshold=threshold).predict(X_NEW)
        assert_array_equal(predicted.toarray(), every > threshold)
    assert model.set_params(beam=1, threshold=0).predict(X_NEW).sum(axis=1).max() < 200
    for k in (75, 76, 151, 299):
        assert all(len(set(row)) == k for row in model.top_k(X_NEW, k)[0])
    for name, value in [("beam", 0), ("threshold", 2)]:
        with pytest.raises(ValueError, match=f"'{name}' parameter of LabelTreeClassifier"):
            model.set_params(**{name: value}).predict(X_NEW)


def test_the_model_follows_the_seed_and_not_the_threads(monkeypatch):
    monkeypatch.setattr(clustering, "ROWS_PER_TASK", 500)
    one, three, other = (
        LabelTreeClassifier(n_trees=2, n_jobs=n_jobs, random_state=seed).fit(X, Y)
        for n_jobs, seed in [(1, 5), (3, 5), (1, 6)]
    )
    assert_same_ranking(one, three, X)
    assert_same_ranking(one, LabelTreeClassifier(n_trees=2, n_jobs=999, random_state=5).fit(X, Y))
    assert not np.array_equal(one.top_k(X_NEW)[1], other.top_k(X_NEW)[1])


@pytest.mark.parametrize("scale", [1e-300, 1e-30, 7, 1e300])
def test_the_length_of_a_row_does_not_matter(model, scale):
    scaled = LabelTreeClassifier().fit(X * scale, Y)
    assert_allclose(scaled.top_k(X_NEW / scale)[1], model.top_k(X_NEW)[1], rtol=1e-4)


def test_any_matrix_gives_the_same(model):
    for form in (sp.csc_matrix, sp.coo_array, sp.csr_array.toarray, lambda X: X.astype("f4")):
        other = LabelTreeClassifier().fit(form(X), Y)
        assert_array_equal(other.top_k(form(X_NEW))[1], model.top_k(X_NEW)[1])
    assert_array_equal(model.top_k(X_NEW[[7]])[1], model.top_k(X_NEW)[1][[7]])
    with pytest.raises(ValueError, match="NaN in row 0"):
        model.top_k(X_NEW * np.nan)


def test_rows_without_weight_are_absent(model):
    weights = np.r_[np.ones(2000), np.zeros(200)]
    X_all, Y_all = sp.vstack([X, X_NEW]), sp.vstack([Y, Y_NEW[::-1]])
    assert_same_ranking(LabelTreeClassifier().fit(X_all, Y_all, weights), model)


def test_weights_multiply_c():
    expected = LabelTreeClassifier(C=2).fit(X, Y).top_k(X_NEW)[1]
    for weight in (1e-200, 8, 1e200):
        weighted = LabelTreeClassifier(C=2 / weight).fit(X, Y, np.full(2000, weight))
        assert_allclose(weighted.top_k(X_NEW)[1], expected, 1e-4)
    with pytest.warns(
        ConvergenceWarning, match="is 1e-06, which leaves few weights above prune=0.1"
    ):
        LabelTreeClassifier().fit(X, Y, np.full(2000, 1e-6))


@pytest.mark.parametrize("C", [5e-324, 1e-30, 1e30])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("loss", ["squared_hinge", "log_loss"])
@pytest.mark.parametrize("weights", [None, np.logspace(-320, 0, 200)])
def test_any_c_gives_scores(C, loss, weights):
    scores = LabelTreeClassifier(C=C, loss=loss).fit(X[:200], Y[:200], weights).top_k(X_NEW)[1]
    assert scores.shape == (200, 5)
    assert ((scores >= 0) & (scores <= 1)).all()


@pytest.mark.parametrize(("C", "weight"), [(1e300, 1), (1, 1e300), (1e300, 1e300)])
def test_costs_beyond_float32_are_refused(C, weight):
    with pytest.raises(ValueError, match="C times the largest row weight"):
        LabelTreeClassifier(C=C).fit(X, Y, np.r_[weight, np.ones(1999)])


def test_nodes_that_do_not_converge_are_reported():
    with pytest.warns(ConvergenceWarning, match="Some nodes had not converged"):
        LabelTreeClassifier(C=1e6).fit(X[:, :3].toarray() + 1, np.arange(2000) % 3)


def test_odd_rows_and_labels():
    """Rows with no label or no values, labels with no row or one, and identical labels."""
    odd_X = sp.vstack([X, X_NEW[:50], sp.csr_array((10, 1500))], "csr")
    flags = np.vstack([Y.toarray(), np.zeros((50, 300)), Y_NEW[:10].toarray()])
    flags = np.c_[flags, flags[:, [0] * 70], np.eye(2060, 5), np.zeros((2060, 400))]
    model = LabelTreeClassifier().fit(odd_X, flags)
    labels, scores = model.top_k(odd_X[-100:], 775)
    assert ((scores > 0) == (labels < 375)).all()
    predicted = model.predict(odd_X)
    assert predicted[flags[:, 0] > 0][:, 300:370].mean() > 0.9
    assert not LabelTreeClassifier().fit(X, sp.csr_array(Y.shape)).predict(X).nnz
    assert LabelTreeClassifier().fit(0 * X, np.arange(2000) % 4 // 3).predict(X).max() == 0


@pytest.mark.parametrize("y", [["a", "b"] * 5, [{"a"}, {"b"}] * 5, np.tile(np.eye(2), (5, 1))])
def test_two_labels_in_all(y):
    rows = np.tile(np.eye(2), (5, 1))
    model = pickle.loads(pickle.dumps(LabelTreeClassifier().fit(rows, y)))
    assert model.score(rows, y) == 1
    assert_array_equal(model.top_k(rows[:2])[0], [model.classes_, model.classes_[::-1]])


def test_a_class_for_each_row_gets_no_warning():
    rows = sp.eye(3000, format="csr")
    assert LabelTreeClassifier().fit(rows, np.arange(3000)).score(rows, np.arange(3000)) > 0.9
    with pytest.warns(UserWarning, match="LabelTreeClassifier, or --model label_tree"):
        fastsgd.SGDClassifier(max_iter=1, tol=None).fit(np.ones((1100, 1)), np.arange(1100))


@pytest.mark.parametrize("params", [{}, {"n_trees": 2, "loss": "log_loss", "prune": 0}])
def test_files_and_pickles(params):
    model = LabelTreeClassifier(**params).fit(X, Y).set_params(beam=2, loss="squared_hinge")
    model.save(file := io.BytesIO())
    for loaded in (fastsgd.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model))):
        assert loaded.get_params() == model.get_params()
        assert_same_ranking(loaded, model)
        assert (loaded.predict(X_NEW) != model.predict(X_NEW)).nnz == 0


def test_a_stored_tree_answers_as_it_did():
    model = fastsgd.load(STORED / "label_tree.model")
    with np.load(STORED / "label_tree.npz") as stored:
        labels, scores = model.top_k(stored["X"])
        assert_array_equal(labels, stored["labels"])
        assert_allclose(scores, stored["scores"], rtol=1e-5)


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("widths", lambda widths: widths[::-1], "rise from 1 to the 300 classes"),
        ("widths", lambda widths: widths + np.eye(3, dtype=int)[1], "weights must have shape"),
        ("widths", lambda widths: widths * [1, 0, 1], "at least doubling"),
        ("widths", lambda widths: widths * [1, -1, 1], "at least doubling"),
        ("widths", lambda widths: widths * [1, 2**60, 1], "at least doubling"),
        ("widths", lambda _: np.arange(1, 301), "at least doubling"),
        ("widths", lambda widths: widths[:0], "rise from 1"),
        ("labels", lambda labels: labels + 1, "each class once"),
        ("labels", lambda labels: labels - 1, "each class once"),
        ("labels", lambda labels: labels // 2, "each class once"),
        ("labels", lambda labels: labels[:0], "each class once"),
        ("labels", lambda labels: labels[:, 1:], "labels must have shape"),
        ("labels", lambda labels: labels[[0, 0]], "weights must have shape"),
        ("labels", lambda labels: labels.astype(np.int64), "hold int32"),
        ("intercept", lambda intercept: intercept[1:], "intercept must have shape"),
        ("intercept", lambda intercept: intercept * np.nan, "no NaN"),
        ("weights", lambda weights: weights * np.inf, "no NaN or infinity"),
        ("weights.positions", lambda places: places[::-1], "ascending"),
        ("weights", lambda weights: weights.astype(float), "hold float32"),
        ("weights.positions", lambda places: places * 2, "within its shape"),
    ],
)
def test_a_damaged_file_is_refused(model, member, change, message, tmp_path):
    model.save(path := tmp_path / "model")
    tree, arrays = unpack(path)
    changed = arrays[f"model.{member}.npy"] = change(arrays[f"model.{member}.npy"])
    if not member.startswith("weights"):
        tree["model"][member]["shape"] = changed.shape
    pack(path, tree, arrays)
    for reader in (fastsgd.load, fastsgd.Predictor):
        with pytest.raises(ValueError, match=message):
            reader(path)


def test_a_file_with_one_class_is_refused(tmp_path):
    LabelTreeClassifier().fit(np.eye(2), ["a", "b"]).save(path := tmp_path / "model")
    tree, arrays = unpack(path)
    tree["labels"]["classes"] = ["a"]
    pack(path, tree, arrays)
    with pytest.raises(ValueError, match="labels must hold at least 2 classes"):
        fastsgd.load(path)


@pytest.mark.parametrize("seed", range(40))
def test_a_crafted_tree_that_loads_ranks_every_row(seed, tmp_path):
    """Of a shape that no fit gives, with weights whose sums overflow."""
    rng, widths = np.random.default_rng(seed), [50]
    while widths[0] > 1:
        widths.insert(0, rng.integers(1, widths[0] // 2 + 1))
    n_trees = rng.integers(1, 4)
    shape = 50, n_trees * sum(widths[1:])
    weights = rng.choice([-3e38, 1, 3e38], shape) * (rng.random(shape) < rng.random((50, 1)))
    crafted = {
        "widths": np.array(widths),
        "labels": np.array([rng.permutation(50) for _ in range(n_trees)], np.int32),
        "weights": weights.astype(np.float32),
        "intercept": rng.choice([-1e308, 0, 1e308], shape[1]),
    }
    LabelTreeClassifier(beam=1).fit(np.eye(50), np.arange(50)).save(path := tmp_path / "model")
    tree, arrays = unpack(path)
    tree["model"]["logistic"] = seed % 2 == 1
    for name, array in crafted.items():
        tree["model"][name] = {"shape": array.shape, "values": f"{name}.npy", "positions": None}
        arrays[f"{name}.npy"] = array
    pack(path, tree, arrays)
    loaded, rows = fastsgd.load(path), rng.normal(size=(20, 50))
    for k in (1, 7, 26, 50):
        labels, scores = loaded.top_k(rows, k)
        assert [len(set(row)) for row in labels] == [k] * 20
        assert ((scores >= 0) & (scores <= 1)).all()


def test_in_a_pipeline():
    texts, y = ["red apple", "green apple", "red car"], [{"fruit", "red"}, {"fruit"}, {"red"}]
    pipeline = make_pipeline(fastsgd.TfidfVectorizer(), LabelTreeClassifier(threshold=0.6))
    fastsgd.save(pipeline.fit(texts * 5, y * 5), file := io.BytesIO())
    assert fastsgd.load(io.BytesIO(file.getvalue())).predict(texts) == y


def test_progress(capsys):
    LabelTreeClassifier(n_trees=2, verbose=1, n_jobs=2).fit(X, Y)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_every_thread_and_keeps_the_old_model(model, n_jobs, monkeypatch):
    calls, pack_rows = [], nodes.pack

    def press(*arguments):
        calls.append(None)
        if len(calls) == 3:
            os.kill(os.getpid(), signal.SIGINT)
        return pack_rows(*arguments)

    monkeypatch.setattr(nodes, "pack", press)
    pressed = pickle.loads(pickle.dumps(model)).set_params(n_trees=20, n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):
        pressed.fit(X, Y)
    assert len(calls) < 30
    assert_same_ranking(pressed, model)
