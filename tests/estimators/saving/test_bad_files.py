"""A bad file gives a ValueError that names it; a file that loads must be safe to use."""

import copy
import pickle
import random
import warnings
import zipfile
from contextlib import suppress
from functools import reduce

import numpy as np
import pytest

import fastsgd
from tests.model_files import CASES, FIXTURES, pack, problem, scores, unpack

REFUSED = "bad cannot be loaded as a model"


def edited(case, path, place, value):
    tree, arrays = unpack(FIXTURES / f"{case}.model")
    if place.endswith(".npy"):
        arrays[place] = value(arrays[place])
    else:
        *parents, last = place.split(".")
        reduce(dict.get, parents, tree)[last] = value
    pack(path, tree, arrays)
    return path


@pytest.mark.parametrize(
    ("case", "place", "value", "message"),
    [
        ("sgd_auto", "version", 4, "format version 4.*Upgrade"),
        ("sgd_auto", "format", "other", "format must be one of fastsgd-model"),
        ("sgd_auto", "estimator", "os.system", "estimator must be one of"),
        ("sgd_auto", "estimator", "LinearClassifier", "must be a parameter of LinearClassifier"),
        ("sgd_auto", "parameters.loss", "poisson", "'loss' parameter"),
        pytest.param("sgd_auto", "parameters.average", 10**400, "fit a float", id="huge"),
        ("sgd_auto", "input.n_features", 7, r"weights must have shape \(7, 3\), not \(6, 3\)"),
        ("sgd_auto", "input.feature_names", ["a"], "one name for each column"),
        ("sgd_auto", "labels.classes", ["a", "b"], "weights must have shape"),
        ("sgd_auto", "labels.classes", ["a", "b", "a"], "distinct"),
        ("sgd_auto", "model.weights.npy", lambda a: a[:-1], "shape of its member"),
        ("sgd_auto", "model.weights.npy", lambda a: a * np.nan, "no NaN"),
        ("sgd_auto", "model.weights.npy", lambda a: a.astype(int), "hold float32 or float64"),
        ("sgd_auto", "model.weights.npy", lambda a: a.astype(object), "not numbers"),
        ("sgd_auto", "training.state.dtype", "float32", "must hold float32"),
        ("sgd_auto", "training.state.weights.history.npy", lambda a: -a, "nothing below 0"),
        ("sgd_scaled", "training.state.clock.scale", 0, "above 0"),
        ("sgd_scaled", "training.state.recipe.loss", "multinomial", "loss must be one of"),
        ("polynomial_classifier", "model.degree", 4, "weights must have shape"),
        ("polynomial_classifier", "model.degree", 900, "n_buckets must be set"),
        ("polynomial_hashed", "model.hash", "murmur", "hash must be one of"),
        ("polynomial_hashed", "training.state.recipe.rule", "optimal", "the rule auto"),
        ("fm_classifier", "model.n_factors", 4, "factors must have shape"),
        ("kernel_classifier", "model.vectors.columns.npy", lambda a: a + 1, "below n_features"),
        ("kernel_classifier", "model.vectors.columns.npy", lambda a: a * 0, "ascend"),
        ("kernel_classifier", "model.vectors.offsets.npy", np.flip, "start at 0"),
    ],
)
def test_inconsistent_file(case, place, value, message, tmp_path):
    with pytest.raises(ValueError, match=f"{REFUSED}: .*{message}"):
        fastsgd.load(edited(case, tmp_path / "bad", place, value))


@pytest.mark.parametrize("change", [lambda a: a + 1000, np.flip, lambda a: a[1:], np.int64])
def test_bad_positions_of_a_sparse_array(change, tmp_path):
    model = fastsgd.SGDRegressor()
    model.coef_, model.intercept_ = np.arange(100.0) % 50 == 7, 0
    model.save(tmp_path / "bad")
    tree, arrays = unpack(tmp_path / "bad")
    arrays["model.weights.positions.npy"] = change(arrays["model.weights.positions.npy"])
    pack(tmp_path / "bad", tree, arrays)
    with pytest.raises(ValueError, match="one position for each value"):
        fastsgd.load(tmp_path / "bad")


def test_other_files(tmp_path):
    path = tmp_path / "bad"
    for contents in (b"", b"1 1:0.5\n", pickle.dumps(fastsgd.SGDRegressor())):
        path.write_bytes(contents)
        with pytest.raises(ValueError, match=f"{REFUSED}: it is truncated, corrupt or of another"):
            fastsgd.load(path)
    for name, method, text, message in (
        ("x.npy", zipfile.ZIP_STORED, "", "no member 'model.json'"),
        ("model.json", zipfile.ZIP_DEFLATED, "{}", "is compressed"),
        ("model.json", zipfile.ZIP_STORED, "[" * 100_000, "model.json is truncated"),
    ):
        with zipfile.ZipFile(path, "w", method) as archive:
            archive.writestr(name, text)
        with pytest.raises(ValueError, match=f"{REFUSED}: .*{message}"):
            fastsgd.load(path)
    with pytest.raises(FileNotFoundError):
        fastsgd.load(tmp_path / "absent")


def load_or_none(path):
    try:
        return fastsgd.load(path)
    except ValueError as error:
        assert REFUSED in str(error)
        return None


@pytest.mark.parametrize("case", ["sgd_scaled", "kernel_landmarks"])
def test_damaged_bytes_are_refused_or_harmless(case, tmp_path):
    rng, path, (X, _) = random.Random(case), tmp_path / "bad", problem("numbers")
    whole = (FIXTURES / f"{case}.model").read_bytes()
    expected = fastsgd.load(FIXTURES / f"{case}.model").predict(X)
    for _ in range(150):
        at = rng.randrange(len(whole))
        path.write_bytes(whole[:at])
        assert load_or_none(path) is None
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :])
        if model := load_or_none(path):  # Zip has fields that nothing reads, such as dates.
            np.testing.assert_array_equal(model.predict(X), expected)


ODD_VALUES = [
    None, True, False, -1, 0, 1, 2, 3, 7, 2**31, 2**70, 10**400, 0.5, -1e300, 1e300, "nan", "inf",
    "", "auto", "optimal", "multinomial", "float32", "model.intercept.npy", [], [0], [[]], {},
    {"tuple": 1}, {"dict": [[[], 1]]}, {"array": {}},
]  # fmt: skip
ARRAY_EDITS = [
    lambda a: a[1:], lambda a: a.T.copy(), lambda a: a.reshape(-1), lambda a: a[::-1],
    lambda a: a * 0, lambda a: a + 1, lambda a: -a, lambda a: a.astype(np.float32),
    lambda a: a.astype(a.dtype.newbyteorder()), np.asfortranarray,
    lambda a: np.full_like(a, (np.finfo if a.dtype.kind == "f" else np.iinfo)(a.dtype).max),
]  # fmt: skip


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def mutate(tree, arrays, rng):
    if rng.random() < 0.25:
        name = rng.choice(sorted(arrays))
        arrays[name] = rng.choice(ARRAY_EDITS)(arrays[name])
        return
    node, key = rng.choice(list(places(tree)))
    if rng.random() < 0.1:
        del node[key]
    else:
        node[key] = copy.deepcopy(rng.choice(ODD_VALUES))


def use(model, case):
    X, y = problem(*CASES[case][2:], n_rows=9)
    model.set_params(n_jobs=None, verbose=0)
    # Valid but absurd numbers may overflow; that is an ordinary error or warning.
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        assert len(scores(model, X)) == len(y)
        model.objective(X, y)
        if hasattr(model, "partial_fit"):
            model.partial_fit(X, y)


@pytest.mark.parametrize("case", CASES)
def test_mutated_fields_are_refused_or_usable(case, tmp_path, rounds=120):
    rng, path = random.Random(case), tmp_path / "bad"
    original, loaded = unpack(FIXTURES / f"{case}.model"), 0
    for _ in range(rounds):
        tree, arrays = copy.deepcopy(original)
        mutate(tree, arrays, rng)
        pack(path, tree, arrays)
        if model := load_or_none(path):
            loaded += 1
            use(model, case)
    assert 0 < loaded < rounds / 2
