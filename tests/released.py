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

import fastsgd
from tests.model_files import CASES, FEW, fitted, problem, scores

FOLDER = Path(__file__).parent / "estimators" / "saving" / "release_917f627"
STREAM = {"loss": "log_loss", "learning_rate": "ftrl", "early_stopping": True, "tol": None}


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
