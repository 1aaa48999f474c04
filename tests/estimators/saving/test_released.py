"""What each release stored opens whole, predicts the same and goes on training."""

import pickle
import shutil
from functools import cache

import numpy as np
import pandas as pd
import pytest

import fastsgd
from tests.model_files import CASES, problem, scores
from tests.released import (
    ENCODERS,
    NEWER,
    OTHERS,
    RELEASES,
    Subclass,
    data,
    folder_of,
    observations,
    raw_rows,
    stream,
)

STORED = [
    (release, case)
    for release in RELEASES
    for case in [*CASES, *OTHERS]
    if release != "917f627" or case not in NEWER
]
# That release let the next rows wipe out their weights. See test_going_on.py for what is right.
WITHOUT_STATE = [("917f627", "by_hand"), ("917f627", "sparsified")]


@cache
def recorded(release):
    with np.load(folder_of(release) / "observations.npz") as file:
        return dict(file)


def unpickled(release, case):
    pytest.importorskip("numpy", minversion="2")  # NumPy 1 cannot open the pickles of NumPy 2.
    return pickle.loads((folder_of(release) / f"{case}.pickle").read_bytes())


def assert_as_recorded(model, release, case):
    seen = observations(model, *data(case))
    names = [key.split("/")[1] for key in recorded(release) if key.startswith(f"{case}/")]
    assert "scores" in names
    if (release, case) in WITHOUT_STATE:
        names.remove("scores after partial_fit")
    for name in names:
        expected = recorded(release)[f"{case}/{name}"]
        if expected.dtype.kind == "f":
            # In a stream, the default rule of 917f627 never leant from the mean to its iterate.
            # 4c9c270 never cut back the iterate's lead over weights that were set by hand.
            changed = release == "917f627" or case == "by_hand"
            close = 5e-3 if changed and name == "scores after partial_fit" else 2e-4
            np.testing.assert_allclose(seen[name], expected, close, 2e-5, err_msg=name)
        else:
            np.testing.assert_array_equal(seen[name], expected, name)


@pytest.mark.parametrize(("release", "case"), STORED)
def test_pickle(release, case):
    assert_as_recorded(unpickled(release, case), release, case)
    assert_as_recorded(pickle.loads(pickle.dumps(unpickled(release, case))), release, case)


@pytest.mark.parametrize(("release", "case"), [each for each in STORED if each[1] != "subclass"])
def test_model_file(release, case, tmp_path):
    model = fastsgd.load(folder_of(release) / f"{case}.model")
    parameters = model.get_params()
    assert_as_recorded(model, release, case)
    np.testing.assert_equal(parameters, unpickled(release, case).get_params())
    unpickled(release, case).save(tmp_path / "model")
    assert_as_recorded(fastsgd.load(tmp_path / "model"), release, case)


# scikit-learn notes that another release of it wrote the Pipeline.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("encoder", ENCODERS)
def test_pipeline(encoder, tmp_path):
    folder, name = folder_of("4c9c270"), f"pipeline_{encoder}"
    X = pd.read_csv(folder / "table.csv") if encoder == "table" else raw_rows(encoder)[0]
    for model in (fastsgd.load(folder / f"{name}.model"), unpickled("4c9c270", name)):
        fastsgd.save(model, tmp_path / "model")
        for each in (model, fastsgd.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            found = each.decision_function(X)
            np.testing.assert_allclose(found, recorded("4c9c270")[f"{name}/scores"], 1e-6, 1e-6)


@pytest.mark.parametrize("release", RELEASES)
def test_pickles_keep_what_is_the_users(release):
    assert unpickled(release, "edited").owner == "team"
    subclass = unpickled(release, "subclass")
    assert (type(subclass), subclass.note) == (Subclass, "mine")
    unfitted = unpickled(release, "unfitted")
    assert unfitted.get_params() == fastsgd.SGDRegressor(alpha=0.5).get_params()
    assert unfitted.fit(*problem("numbers")).n_features_in_ == 6


@pytest.mark.parametrize("release", RELEASES)
def test_checkpoint_loads_and_resumes(release, tmp_path):
    X, path = problem("two")[0], shutil.copy(folder_of(release) / "checkpoint", tmp_path)
    expected = recorded(release)
    assert fastsgd.load(path).n_iter_ == 2
    resumed = stream(tmp_path, 2, checkpoint=path, resume=True)
    np.testing.assert_allclose(scores(resumed, X), expected["checkpoint/scores"])
    resumed = stream(tmp_path, 6, checkpoint=path, resume=True)
    np.testing.assert_allclose(scores(resumed, X), expected["checkpoint/scores of 6 epochs"])
    objectives = expected["checkpoint/objective of 6 epochs"]
    np.testing.assert_allclose(resumed.history_["objective"], objectives)
