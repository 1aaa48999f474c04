"""Table models in files. Running this module writes the stored ones that are missing."""

import copy
import io
import json
import pickle
import random
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import fastsgd
from fastsgd.encoders.table.encoder import encoding_of
from tests.estimators.saving.test_bad_files import load_or_none, mutate
from tests.model_files import pack, unpack
from tests.tables import assert_same_rows, homes

STORED = Path(__file__).parent / "stored"
CASES = {"table": {"min_frequency": 2}, "hashed_table": {"n_buckets": 128, "min_frequency": 2}}
NEW = [
    {"city": "Oslo", "price": 0.7, "rooms": 3, "listed": "05.03.2024", "review": "a lovely w7"},
    {"city": "Rome", "price": 1e9, "rooms": 2.5, "listed": "2031-01-01", "review": "unseen"},
    dict.fromkeys(["city", "price", "rooms", "listed", "review"]),
]


def fitted(case):
    table, _, sold = homes(80)
    table["listed"] = ["{2}.{1}.{0}".format(*day.split("-")) for day in table.listed]
    table.iloc[0], table.loc[1, "city"] = None, "Pisa"
    model = make_pipeline(
        fastsgd.TableEncoder(**CASES[case]), fastsgd.SGDClassifier(random_state=0)
    )
    file = io.BytesIO(table.assign(sold=sold).to_csv(index=False).encode())
    return fastsgd.fit_stream(model, file, target="sold", cache_dir=".")


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_round_trip(case, compact, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = fitted(case)
    fastsgd.save(model, "model", compact=compact)
    loaded = fastsgd.load("model")
    assert loaded[0].get_params() == model[0].get_params()
    assert (loaded[0].roles_, encoding_of(loaded[0]).target) == (model[0].roles_, "sold")
    assert (loaded[0].get_feature_names_out() == model[0].get_feature_names_out()).all()
    assert (loaded.decision_function(NEW) == model.decision_function(NEW)).all()


def test_parameters_of_any_form_are_saved():
    table, worth, _ = homes()
    encoder = fastsgd.TableEncoder(
        categorical=table.columns[:1], numeric={"rooms"}, dates={"listed": "%Y-%m-%d"}, dtype="f8",
        ngram_range=[1, np.int64(2)],
    )  # fmt: skip
    fastsgd.save(
        make_pipeline(encoder, fastsgd.SGDRegressor()).fit(table, worth), file := io.BytesIO()
    )
    loaded = fastsgd.load(io.BytesIO(file.getvalue()))[0]
    assert_same_rows(loaded.transform(table), encoder.transform(table))
    assert_same_rows(loaded.fit_transform(table), encoder.transform(table))


@pytest.mark.parametrize("case", CASES)
def test_stored_files_and_pickles_still_predict(case):
    expected = json.loads((STORED / f"{case}.json").read_text())
    model = fastsgd.load(STORED / f"{case}.model")
    np.testing.assert_allclose(model.decision_function(NEW), expected, rtol=1e-5)
    pytest.importorskip("numpy", minversion="2")  # NumPy 1 cannot open the pickles of NumPy 2.
    encoder = pickle.loads((STORED / f"{case}.pickle").read_bytes())
    assert_same_rows(encoder.transform(NEW), model[0].transform(NEW))


@pytest.mark.parametrize("case", CASES)
def test_mutated_fields_are_refused_or_usable(case, tmp_path, rounds=300):
    rng, original, n_loaded = random.Random(case), unpack(STORED / f"{case}.model"), 0
    for _ in range(rounds):
        tree, arrays = copy.deepcopy(original)
        own = {name: array for name, array in arrays.items() if "encoder" in name}
        mutate(tree["encoder"], own, rng)
        pack(tmp_path / "bad", tree, arrays | own)
        if model := load_or_none(tmp_path / "bad"):
            n_loaded += 1
            with suppress(ValueError), warnings.catch_warnings(action="ignore"):
                X = model[0].transform(NEW)
                X.check_format()
                assert X.shape == (3, len(model[0].get_feature_names_out()))
    assert 0 < n_loaded < rounds / 2


if __name__ == "__main__":
    for case in CASES:
        if not (path := STORED / f"{case}.model").exists():
            fastsgd.save(model := fitted(case), path, compact=True)
            path.with_suffix(".pickle").write_bytes(pickle.dumps(model[0], 4))
            path.with_suffix(".json").write_text(f"{model.decision_function(NEW).tolist()}\n")
