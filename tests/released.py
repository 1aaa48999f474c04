"""What a release gave its users to keep: model files, pickles and checkpoints.

`python -m tests.released FOLDER` records them, with their predictions, from the fastsgd that is
importable. A folder is written once, by the release that it is named after.
"""

import io
import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import fastsgd
from tests.model_files import CASES, FEW, fitted, problem, scores
from tests.tables import homes

RELEASES = ("917f627", "4c9c270")
STREAM = {"loss": "log_loss", "learning_rate": "ftrl", "early_stopping": True, "tol": None}


def folder_of(release):
    return Path(__file__).parent / "estimators" / "saving" / f"release_{release}"


class Subclass(fastsgd.SGDRegressor):
    def __init__(self, loss="squared_error", *, note="mine"):
        super().__init__(loss, random_state=0)
        self.note = note


def stream(folder, max_iter, **options):
    text = io.BytesIO()
    fastsgd.dump_svmlight(*problem("two"), text)
    text.seek(0)
    model = fastsgd.SGDClassifier(max_iter=max_iter, random_state=0, **STREAM)
    return fastsgd.fit_stream(model, text, cache_dir=folder, **options)


def data(case):
    """The rows of a case, for predicting and for going on."""
    target, itemsize = CASES[case][2:] if case in CASES else (OTHERS[case][0], 8)
    X, y = problem(target, itemsize, seed=1, n_rows=12)
    if case == "named_columns":
        X = pd.DataFrame(X.toarray(), columns=list("abcdef"))
    return X, abs(y) if case == "poisson_in_batches" else y


def _by_hand(X, y):
    model = fastsgd.SGDRegressor(random_state=0)
    model.coef_, model.intercept_ = np.arange(6.0), np.array([2.0])
    return model


def _edited(X, y):
    model = fastsgd.SGDRegressor(learning_rate="invscaling", random_state=0).partial_fit(X, y)
    model.coef_[0], model.owner = 3, "team"
    return model


def _named_columns(X, y):
    model = fastsgd.SGDClassifier("modified_huber", learning_rate="adagrad", random_state=0, **FEW)
    X = pd.DataFrame(X.toarray(), columns=list("abcdef"))
    return model.set_params(class_weight="balanced").fit(X, y)


# States that a plain fit does not leave: the kind of y, and how to get there.
OTHERS = {
    "by_hand": ("numbers", _by_hand),
    "edited": ("numbers", _edited),
    "named_columns": ("words", _named_columns),
    "subclass": ("numbers", lambda X, y: Subclass().fit(X, y)),
    "sparsified": (
        "words",
        lambda X, y: fastsgd.SGDClassifier(penalty="l1", alpha=0.05, **FEW).fit(X, y).sparsify(),
    ),
    "poisson_in_batches": (
        "numbers",
        lambda X, y: fastsgd.SGDRegressor("poisson", random_state=0).partial_fit(X, abs(y)),
    ),
    "fm_in_batches": (
        "two",
        lambda X, y: fastsgd.FMClassifier(n_factors=2, random_state=0).partial_fit(X, y, [0, 1]),
    ),
    "multinomial": (
        "words",
        lambda X, y: fastsgd.LinearClassifier(multi_class="multinomial").fit(X, y),
    ),
    "dense_kernel": ("two", lambda X, y: fastsgd.KernelClassifier("log_loss").fit(X.toarray(), y)),
}


def _grown(X, y):
    model = fastsgd.SGDClassifier("log_loss", grow=True, shuffle=False, random_state=0)
    return model.partial_fit(X[:10, :4], y[:10]).partial_fit(X[10:20], y[10:20])


def _changed_since(X, y):
    return fastsgd.SGDRegressor("huber", random_state=0).fit(X, y).set_params(loss="quantile")


# What 917f627 could not make.
NEWER = {
    "default_fit": ("words", lambda X, y: fastsgd.SGDClassifier(random_state=0).fit(X, y)),
    "searched": ("two", lambda X, y: fastsgd.LinearClassifier(alpha="auto", cv=3).fit(X, y)),
    "grown": ("words", _grown),
    "changed_since": ("numbers", _changed_since),
}
OTHERS |= NEWER
TEXTS = ["A great film", "Great fun, and moving", "A dull film", "Slow, dull and awful", "Ça va"]
ENCODERS = {
    "counts": lambda: fastsgd.CountVectorizer(stop_words="english"),
    "tfidf": lambda: fastsgd.TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
    "hashing": lambda: fastsgd.HashingVectorizer(n_features=64, analyzer="char_wb"),
    "table": lambda: fastsgd.TableEncoder(),
}


def raw_rows(encoder):
    if encoder != "table":
        return TEXTS * 4, [1, 1, 0, 0, 1] * 4
    table, _, sold = homes()
    return table[:60], sold[:60]


def observations(model, X, y):
    """All that a user can see of a model, and then of the model after one more batch."""
    seen = {"scores": scores(model, X), "predictions": model.predict(X)}
    seen["objective"] = model.objective(X, y)
    if hasattr(model, "predict_proba"):
        seen["probabilities"] = model.predict_proba(X)
    for name in dir(model):
        if name[0] != "_" and name[-1] == "_" and hasattr(model, name):
            value = getattr(model, name)
            if name == "history_":
                seen |= {f"history {key}": np.array(part) for key, part in value.items()}
            elif name == "alpha_search_":
                seen |= {f"search {key}": np.array(part) for key, part in value.items()}
            elif value is not None:
                seen[name] = np.array(value.toarray() if hasattr(value, "toarray") else value)
    if hasattr(model, "partial_fit"):
        seen["scores after partial_fit"] = scores(model.partial_fit(X, y), X)
    return {name: v.astype(str) if np.asarray(v).dtype == object else v for name, v in seen.items()}


def record(folder):
    folder.mkdir()
    seen = {}
    for case in [*CASES, *OTHERS]:
        model = fitted(case)[0] if case in CASES else OTHERS[case][1](*problem(OTHERS[case][0]))
        (folder / f"{case}.pickle").write_bytes(pickle.dumps(model, 4))
        if case != "subclass":
            model.save(folder / f"{case}.model")
        seen |= {f"{case}/{key}": v for key, v in observations(model, *data(case)).items()}
    for name, encoder in ENCODERS.items():
        X, y = raw_rows(name)
        model = make_pipeline(encoder(), fastsgd.SGDClassifier(random_state=0)).fit(X, y)
        (folder / f"pipeline_{name}.pickle").write_bytes(pickle.dumps(model, 4))
        fastsgd.save(model, folder / f"pipeline_{name}.model")
        if name == "table":  # So that the recorded scores do not depend on `homes`.
            X.to_csv(folder / "table.csv", index=False)
            X = pd.read_csv(folder / "table.csv")
        seen[f"pipeline_{name}/scores"] = model.decision_function(X)
    (folder / "unfitted.pickle").write_bytes(pickle.dumps(fastsgd.SGDRegressor(alpha=0.5), 4))
    with tempfile.TemporaryDirectory() as cache:
        X = problem("two")[0]
        seen["checkpoint/scores"] = scores(stream(cache, 2, checkpoint=folder / "checkpoint"), X)
        unbroken = stream(cache, 6)
        seen["checkpoint/objective of 6 epochs"] = unbroken.history_["objective"]
        seen["checkpoint/scores of 6 epochs"] = scores(unbroken, X)
    np.savez_compressed(folder / "observations.npz", **seen)


if __name__ == "__main__":
    from tests import released  # So that the pickle of the subclass names this module.

    released.record(Path(sys.argv[1]))
