"""A small model of each kind, and tools to take a model file apart.

`python -m tests.model_files` writes the version 1 fixture of each case that has none.
"""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier

import fastsgd

FIXTURES = Path(__file__).parent / "estimators" / "saving" / "version_1"
FEW = {"max_iter": 3, "tol": None}
# The estimator, its parameters, the kind of y, and the dtype of X.
CASES = {
    "sgd_auto": ("SGDClassifier", {"loss": "log_loss", "penalty": "elasticnet", **FEW}, "words", 8),
    "sgd_ftrl": ("SGDClassifier", {"learning_rate": "ftrl", "eta0": 1.0, **FEW}, "flags", 4),
    "sgd_scaled": (
        "SGDRegressor",
        {"learning_rate": "invscaling", "penalty": "elasticnet", "average": 50, **FEW},
        "numbers",
        8,
    ),
    "linear_classifier": ("LinearClassifier", {"class_weight": {0: 2.0, 1: 1.0}}, "two", 8),
    "linear_regressor": ("LinearRegressor", {"bounds": (-np.inf, np.ones(6))}, "numbers", 8),
    "polynomial_classifier": ("PolynomialClassifier", {"degree": 3, **FEW}, "two", 8),
    "polynomial_hashed": ("PolynomialRegressor", {"n_buckets": 17, **FEW}, "numbers", 4),
    "fm_classifier": ("FMClassifier", {"n_factors": 3, "degree": 3, **FEW}, "words", 4),
    "fm_regressor": (
        "FMRegressor", {"n_factors": 9, "interaction_only": False, **FEW}, "numbers", 8,
    ),
    "kernel_classifier": ("KernelClassifier", {"alpha": 0.01}, "words", 8),
    "kernel_landmarks": ("KernelRegressor", {"kernel": "poly", "n_components": 9}, "numbers", 8),
}  # fmt: skip


def problem(target, itemsize=8, seed=0, n_rows=80):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6)) * (rng.random((n_rows, 6)) < 0.6)
    scores = X[:, :3] + X[:, 3:] * X[:, :3] + 0.3 * rng.normal(size=(n_rows, 3))
    y = {
        "two": (scores[:, 0] > 0).astype(int),
        "words": np.array(["ant", "bée", "cat"])[scores.argmax(axis=1)],
        "flags": (scores > 0).astype(int),
        "numbers": scores.sum(axis=1) + 5,
    }[target]
    return sp.csr_array(X.astype(f"f{itemsize}")), y


def fitted(case):
    name, params, target, itemsize = CASES[case]
    X, y = problem(target, itemsize)
    return getattr(fastsgd, name)(random_state=0, **params).fit(X, y), X, y


def scores(model, X):
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


def unpack(path):
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name != "model.json"]
        arrays = {name: np.load(io.BytesIO(archive.read(name))) for name in names}
        return json.loads(archive.read("model.json")), arrays


def pack(path, tree, arrays):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(tree))
        for name, array in arrays.items():
            with archive.open(name, "w") as member:
                np.save(member, array)


def write_missing_fixtures():
    FIXTURES.mkdir(exist_ok=True)
    for case in CASES:
        if not (path := FIXTURES / f"{case}.model").exists():
            model, X, y = fitted(case)
            model.save(path)
            X, y = X[:5], y[:5]
            expected = {"X": X.toarray(), "y": y, "scores": scores(model, X)}
            expected |= {"predictions": model.predict(X), "objective": model.objective(X, y)}
            text = json.dumps({key: np.asarray(value).tolist() for key, value in expected.items()})
            path.with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    write_missing_fixtures()
