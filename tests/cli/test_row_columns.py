"""--weight, --offset, --exposure and --group."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.pipeline import make_pipeline

import fastsgd
from fastsgd.io import _table_files

RNG = np.random.default_rng(0)
CARS = pd.DataFrame({"kind": RNG.choice(["van", "cab"], 900), "years": RNG.uniform(0.1, 9, 900)})
RATES = np.where(CARS.kind == "cab", 3.0, 1.0)
CARS = CARS.assign(log_years=np.log(CARS.years), claims=RNG.poisson(RATES * CARS.years))
TRAIN = "train t.csv --target claims --task regress --loss poisson -o m --seed 0 --alpha 1e-5"
EXPOSED = f"{TRAIN} --ignore log_years --exposure years"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(_table_files, "BLOCK_BYTES", 15_000)
    CARS.to_csv("t.csv", index=False)


def numbers(result):
    return np.loadtxt(io.StringIO(result.out))


@pytest.mark.parametrize("way", ["", " --stream", " --solver auto"])
@pytest.mark.parametrize("line", [EXPOSED, f"{TRAIN} --ignore years --offset log_years"])
def test_the_model_remembers_its_offset(run, line, way):
    summary = json.loads(run(f"{line}{way} --valid t.csv --json").out)
    assert [name for name, role in summary["roles"].items() if role != "ignored"] == ["kind"]
    guess = numbers(run("predict m t.csv"))
    np.testing.assert_allclose(guess, RATES * CARS.years, rtol=0.08)
    np.testing.assert_allclose(fastsgd.load("m").predict(CARS, offset=CARS.log_years), guess)
    scores = json.loads(run("evaluate m t.csv --json").out)
    assert scores["loss"] == pytest.approx(metrics.mean_poisson_deviance(CARS.claims, guess) / 2)
    assert summary["validation"] == pytest.approx(scores)
    option, column = line.split()[-2:]
    assert json.loads(run("inspect m --json").out)[option[2:]] == column
    CARS[["kind"]].to_csv("new.csv", index=False)
    assert f"no column '{column}'" in run("predict m new.csv", status=1).err


@pytest.mark.parametrize("way", ["--epochs 3", "--online"])
def test_going_on_reads_the_exposure(run, way):
    run(EXPOSED)
    run(f"train t.csv --init m -o m --exposure years --valid t.csv {way}")
    np.testing.assert_allclose(numbers(run("predict m t.csv")), RATES * CARS.years, rtol=0.15)
    assert "another --offset" in run("train t.csv --init m -o m --offset years", status=1).err


def test_two_classes_with_an_offset(run):
    shift = RNG.normal(0, 4, 900)
    y = shift + RATES - 2 + RNG.logistic(size=900) > 0
    CARS[["kind"]].assign(shift=shift, y=y).to_csv("t.csv", index=False)
    run("train t.csv --target y --offset shift -o m")
    chances = numbers(run("predict m t.csv --proba"))[:, 1]
    np.testing.assert_allclose(chances, 1 / (1 + np.exp(2 - RATES - shift)), atol=0.1)
    scores = json.loads(run("evaluate m t.csv --json").out)
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(y, chances))


def test_a_stream_takes_the_name_of_the_offset():
    model = make_pipeline(
        fastsgd.TableEncoder(ignore=["years"]), fastsgd.SGDRegressor("poisson", random_state=0)
    )
    held = {"X_val": CARS, "y_val": CARS.claims}
    fastsgd.fit_stream(model, "t.csv", target="claims", offset="log_years", **held)
    np.testing.assert_allclose(model.predict(CARS, offset=0), RATES, rtol=0.08)
    assert model[1].history_["validation_score"][-1] > 0.7
    with pytest.warns(UserWarning, match="offset from column 'log_years'"):
        model.predict(CARS)


def test_a_stream_of_texts_is_validated_with_its_offset():
    CARS[["kind", "claims", "log_years"]].to_csv("t.csv", index=False)
    steps = fastsgd.HashingVectorizer(n_features=64), fastsgd.SGDRegressor("poisson")
    held = {"X_val": CARS[["log_years", "kind"]], "y_val": CARS.claims}
    model = make_pipeline(*steps)
    fastsgd.fit_stream(model, "t.csv", target="claims", offset="log_years", **held)
    score = metrics.r2_score(CARS.claims, model.predict(CARS.kind, offset=CARS.log_years))
    assert model[1].history_["validation_score"][-1] == pytest.approx(score) and score > 0.7


@pytest.mark.parametrize("way", ["", " --stream"])
def test_groups_are_held_out_whole(run, way):
    """The rows of a group are copies, so they can be predicted only if some of them are seen."""
    table = pd.DataFrame({"who": np.arange(200), "y": RNG.normal(size=200)})
    table = pd.concat([table.assign(x=table.who.map("c{}".format))] * 6)
    table.to_csv("t.csv", index=False)
    line = f"train t.csv --target y --task regress --alpha auto -o m --seed 0 --json{way}"

    def least_loss(option):
        roles = json.loads(run(f"{line} {option} who").out)["roles"]
        assert roles.get("who", "ignored") == "ignored"
        return -max(fastsgd.load("m")[1].alpha_search_["score"])

    assert least_loss("--group") > 0.2 > 5 * least_loss("--ignore")


@pytest.mark.parametrize("task", ["regress", "classify"])
def test_a_weight_counts_as_copies_in_evaluate(run, task):
    table = CARS.assign(claims=CARS.claims > 6 if task == "classify" else CARS.claims)
    table.to_csv("t.csv", index=False)
    run(f"train t.csv --target claims --task {task} -o m")
    weights = np.where(np.arange(900) < 400, 0, RNG.integers(4, size=900))
    table.assign(w=weights).to_csv("weighted.csv", index=False)
    table.loc[table.index.repeat(weights)].to_csv("copies.csv", index=False)
    expected = json.loads(run("evaluate m copies.csv --json").out) | {"rows": 900}
    weighted = json.loads(run("evaluate m weighted.csv --weight w --json").out)
    assert weighted == pytest.approx(expected) and "loss" in weighted


@pytest.mark.parametrize(
    ("line", "cell", "status", "message"),
    [
        (EXPOSED, 0, 1, "(line 702), but every row needs an exposure above 0"),
        (f"{EXPOSED} --stream", -1, 1, "(line 702), but every row needs an exposure above 0"),
        (f"{TRAIN} --offset years", None, 1, "(line 702), but every row needs an offset"),
        (f"{TRAIN} --group years", None, 1, "(line 702), but every row needs a group"),
        (f"{TRAIN} --offset claims", 1, 1, "both the target and the offset"),
        (f"{EXPOSED} --offset log_years", 1, 2, "cannot take --offset"),
        (f"{EXPOSED} --loss huber", 1, 1, "log link"),
        (f"{EXPOSED} --model fm", 1, 1, "--exposure needs an SGD or Linear"),
        (f"{TRAIN} --model kernel_svr --group years", 1, 1, "takes no --group"),
        ("train t.csv --target claims --offset years -o m", 1, 1, "one output"),
    ],
)
def test_refusals(run, line, cell, status, message):
    CARS.assign(years=CARS.years.where(CARS.index != 700, cell)).to_csv("t.csv", index=False)
    assert message in run(line, status=status).err
