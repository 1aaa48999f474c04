"""Trains on generated data beside scikit-learn, and prints the times and test scores."""

from argparse import Namespace
from time import perf_counter
from typing import Any

from sklearn import linear_model
from sklearn.metrics import log_loss

from fastsgd.datasets import make_sparse_classification
from fastsgd.estimators.sgd import SGDClassifier

N_ROWS = 400_000
SETTINGS: dict[str, dict[str, Any]] = {
    "only the import changed": {},
    "5 epochs of the same rule": {"learning_rate": "optimal", "max_iter": 5, "tol": None},
}


def run(arguments: Namespace) -> None:
    X, y = make_sparse_classification(N_ROWS, 100_000, random_state=0)
    cut = N_ROWS * 4 // 5
    X_train, X_test = X[:cut], X[cut:]
    print(f"Logistic regression on {cut:,} rows, {X.shape[1]:,} columns, {X_train.nnz:,} non-zeros")
    for title, params in SETTINGS.items():
        print(f"\n{title:<28}{'seconds':>8}{'epochs':>8}{'accuracy':>10}{'log loss':>10}")
        for name, model in (
            ("scikit-learn", linear_model.SGDClassifier()),
            ("fastsgd", SGDClassifier()),
            ("fastsgd, n_jobs=2", SGDClassifier(n_jobs=2)),
        ):
            model.set_params(loss="log_loss", random_state=0, **params)
            began = perf_counter()
            model.fit(X_train, y[:cut])
            seconds = perf_counter() - began
            accuracy = model.score(X_test, y[cut:])
            loss = log_loss(y[cut:], model.predict_proba(X_test))
            print(f"  {name:<26}{seconds:>8.2f}{model.n_iter_:>8}{accuracy:>10.4f}{loss:>10.4f}")
