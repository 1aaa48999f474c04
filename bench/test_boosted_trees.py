"""`TableEncoder(crosses="auto")` with `alpha="auto"`, against the defaults of boosted trees.

The first three quarters of each small table train, and the rest test. The loss is the log loss,
the root mean squared error or the Poisson deviance, with the exposure where there is one. It is
given relative to the better of LightGBM and scikit-learn's `HistGradientBoosting*`, which get
categories as such and dates as their parts. Times are CPU seconds from a DataFrame to a model.
"""

import json
from time import process_time

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, metrics
from sklearn.base import is_classifier
from threadpoolctl import threadpool_limits

import fastsgd
from bench.report import MEAN
from bench.test_tables import SCHEDULE

lightgbm = pytest.importorskip("lightgbm")

TABLES = ["adult", "credit", "hpc", "california", "hotel", "wages", "doctor", "datacar", "ohlsson"]
DATE_PARTS = ["year", "month", "day", "day_of_week", "hour"]
RATIOS = []


@pytest.fixture(scope="module")
def folder(pytestconfig):
    return pytestconfig.getoption("--data") or pytest.skip("needs --data")


class Job:
    """`task` is binary, multiclass, regression or count. A count may have a column of exposure."""

    def __init__(self, train, test, target, task, exposure=None):
        self.task, self.regresses = task, task in ("regression", "count")
        self.X, self.X_test = (
            t.drop(columns=[target, *filter(None, [exposure])]) for t in (train, test)
        )
        self.y, self.y_test = train[target], test[target]
        self.exposure, self.exposure_test = (
            exposure and t[exposure].to_numpy() for t in (train, test)
        )

    def loss(self, guess):
        if self.task == "count":
            return metrics.mean_poisson_deviance(self.y_test, guess)
        judge = metrics.root_mean_squared_error if self.regresses else metrics.log_loss
        return judge(self.y_test, guess)

    def ours(self, seed, crosses="auto", alpha="auto"):
        loss = {"count": "poisson", "regression": "squared_error"}.get(self.task, "log_loss")
        kind = fastsgd.SGDRegressor if self.regresses else fastsgd.SGDClassifier
        offset, test_offset = (
            None if e is None else np.log(e) for e in (self.exposure, self.exposure_test)
        )
        encoder = fastsgd.TableEncoder(crosses=crosses, cross_loss=loss)
        X = encoder.fit_transform(self.X, self.y, offset=offset)
        model = kind(loss, alpha=alpha, random_state=seed).fit(X, self.y, offset=offset)
        predict = model.predict if self.regresses else model.predict_proba
        return lambda: predict(encoder.transform(self.X_test), offset=test_offset)

    def lightgbm(self, seed):
        settings = {"n_jobs": 1, "verbose": -1, "random_state": seed}
        objective = "poisson" if self.task == "count" else "l2"
        if self.regresses:
            return self._trees(lightgbm.LGBMRegressor(objective=objective, **settings))
        return self._trees(lightgbm.LGBMClassifier(**settings))

    def scikit_learn(self, seed):
        loss = "poisson" if self.task == "count" else "squared_error"
        if self.regresses:
            return self._trees(ensemble.HistGradientBoostingRegressor(loss, random_state=seed), 255)
        return self._trees(ensemble.HistGradientBoostingClassifier(random_state=seed), 255)

    def _trees(self, model, most_categories=None):
        """They get categories as such, a date as its time and parts, and a count as a rate."""
        words = [name for name in self.X if pd.api.types.is_string_dtype(self.X[name])]
        dates = [name for name in words if name in ("arrival_date", "time_hour")]
        levels = {
            name: pd.CategoricalDtype(self.X[name].value_counts().index[:most_categories])
            for name in words
            if name not in dates
        }

        def prepared(X):
            columns = {
                k: X[k].where(X[k].isin(of.categories)).astype(of) for k, of in levels.items()
            }
            for name in dates:
                moments = pd.to_datetime(X[name])
                columns |= {f"{name} {part}": getattr(moments.dt, part) for part in DATE_PARTS}
                columns[name] = moments.astype("int64").astype(float)
            return X.assign(**columns)

        y = self.y if self.exposure is None else self.y / self.exposure
        model.fit(prepared(self.X), y, sample_weight=self.exposure)
        if is_classifier(model):
            return lambda: model.predict_proba(prepared(self.X_test))
        scale = 1 if self.exposure is None else self.exposure_test
        return lambda: scale * model.predict(prepared(self.X_test))


def compare(race, job, *contenders):
    """For each, the median test loss and the median CPU time from DataFrame to model."""
    seconds = [[] for _ in contenders]

    def timed(k):
        def play(seed):
            began = process_time()
            predict = contenders[k](seed)
            seconds[k].append(process_time() - began)
            return predict

        return play

    with threadpool_limits(1):
        runs = race(*map(timed, range(len(contenders))), judge=lambda guess: job.loss(guess()))
    return np.array([each.quality for each in runs]), [np.median(each) for each in seconds]


@pytest.mark.parametrize("name", TABLES)
def test_tables_against_trees(race, report, folder, name):
    table = pd.read_csv(folder / "tables" / f"{name}.csv.gz")
    facts, cut = (
        json.loads((folder / "tables" / "index.json").read_text())[name],
        int(0.75 * len(table)),
    )
    job = Job(table[:cut], table[cut:], **facts)
    losses, seconds = compare(
        race, job, job.ours, lambda seed: job.ours(seed, None, 1e-4), job.lightgbm, job.scikit_learn
    )
    RATIOS.append(losses[:2] / losses[2:].min())
    group = "Small tables: the time against LightGBM's, and the loss against the better trees'"
    note = "loss {:.3f} of theirs; without crosses or a search {:.3f}"
    times = f"{seconds[0]:.2f} s against {seconds[2]:.2f} s"
    report(group, name, seconds[2] / seconds[0], f"{times}; {note.format(*RATIOS[-1])}")
    if len(RATIOS) == len(TABLES):
        report(group, MEAN, None, note.format(*np.exp(np.log(RATIOS).mean(axis=0))))


@pytest.mark.parametrize("split", ["every fifth row", "the last fifth in time"])
@pytest.mark.filterwarnings("ignore:Column .* does not fit")
def test_flights_against_trees(race, report, folder, split):
    table = pd.read_csv(folder / "raw" / "flights.csv.gz").dropna(subset="late")[
        [*SCHEDULE, "late"]
    ]
    rows = np.arange(len(table))
    if "time" in split:
        table = table.sort_values("time_hour", kind="stable")
    held = rows >= 0.8 * len(table) if "time" in split else rows % 5 == 4
    job = Job(table[~held], table[held], "late", "binary")
    losses, seconds = compare(
        race, job, job.ours, lambda seed: job.ours(seed, None), job.scikit_learn
    )
    constant = job.loss(np.full(held.sum(), np.mean(job.y == "yes")))
    note = "log loss {:.3f}; without crosses {:.3f}; trees {:.3f}; ".format(*losses)
    note += f"a constant {constant:.3f}; {seconds[0]:.2f} s against {seconds[2]:.2f} s"
    group = "Flights against `HistGradientBoostingClassifier`, by the rows that test"
    report(group, split, seconds[2] / seconds[0], note)
