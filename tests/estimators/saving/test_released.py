"""What release 917f627 stored opens whole, predicts the same and goes on training."""

import pickle
import shutil

import numpy as np
import pytest

import fastsgd
from tests.model_files import CASES, problem, scores
from tests.released import FOLDER, OTHERS, Subclass, data, observations, stream

with np.load(FOLDER / "observations.npz") as file:
    RECORDED = dict(file)
# That release let the next rows wipe out their weights. See test_going_on.py for what is right.
WITHOUT_STATE = ("by_hand", "sparsified")


def unpickled(case):
    pytest.importorskip("numpy", minversion="2")  # NumPy 1 cannot open the pickles of NumPy 2.
    return pickle.loads((FOLDER / f"{case}.pickle").read_bytes())


def assert_as_recorded(model, case):
    seen = observations(model, *data(case))
    names = [key.removeprefix(f"{case}/") for key in RECORDED if key.startswith(f"{case}/")]
    assert "scores" in names
    if case in WITHOUT_STATE:
        names.remove("scores after partial_fit")
    for name in names:
        expected = RECORDED[f"{case}/{name}"]
        if expected.dtype.kind == "f":
            # In a stream, the default rule may now lean from the mean towards its last iterate.
            close = 5e-3 if name == "scores after partial_fit" else 2e-4
            np.testing.assert_allclose(seen[name], expected, close, 2e-5, err_msg=name)
        else:
            np.testing.assert_array_equal(seen[name], expected, name)


@pytest.mark.parametrize("case", [*CASES, *OTHERS])
def test_pickle(case):
    assert_as_recorded(unpickled(case), case)
    assert_as_recorded(pickle.loads(pickle.dumps(unpickled(case))), case)


@pytest.mark.parametrize("case", [case for case in [*CASES, *OTHERS] if case != "subclass"])
def test_model_file(case, tmp_path):
    model = fastsgd.load(FOLDER / f"{case}.model")
    parameters = model.get_params()
    assert_as_recorded(model, case)
    np.testing.assert_equal(parameters, unpickled(case).get_params())
    unpickled(case).save(tmp_path / "model")
    assert_as_recorded(fastsgd.load(tmp_path / "model"), case)


def test_pickles_keep_what_is_the_users():
    assert unpickled("edited").owner == "team"
    assert (type(unpickled("subclass")), unpickled("subclass").note) == (Subclass, "mine")
    unfitted = unpickled("unfitted")
    assert unfitted.get_params() == fastsgd.SGDRegressor(alpha=0.5).get_params()
    assert unfitted.fit(*problem("numbers")).n_features_in_ == 6


def test_checkpoint_loads_and_resumes(tmp_path):
    X, path = problem("two")[0], shutil.copy(FOLDER / "checkpoint", tmp_path)
    assert fastsgd.load(path).n_iter_ == 2
    resumed = stream(tmp_path, 2, checkpoint=path, resume=True)
    np.testing.assert_allclose(scores(resumed, X), RECORDED["checkpoint/scores"])
    resumed = stream(tmp_path, 6, checkpoint=path, resume=True)
    np.testing.assert_allclose(scores(resumed, X), RECORDED["checkpoint/scores of 6 epochs"])
    objectives = RECORDED["checkpoint/objective of 6 epochs"]
    np.testing.assert_allclose(resumed.history_["objective"], objectives)
