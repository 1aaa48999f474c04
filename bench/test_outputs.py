"""`SGDClassifier` against scikit-learn's, with one output for each class or label.

Each time is that of a whole `fit` on one thread, with nothing set but the loss and the seed. All X
are tf-idf. `team`, `tags` and `depends` are the descriptions of Debian's packages, with 817
classes, 517 labels and 5,773 labels. On those three, scikit-learn fits an even sample of 16
outputs, one by one as `OneVsRestClassifier` would, and its time is scaled up to all of them.
Objectives are compared on the outputs that both sides fitted.
"""

import pickle
from functools import cache

import numpy as np
import pytest
from sklearn import linear_model
from sklearn.base import clone

import fastsgd
from bench import workloads
from bench.memory import resident_bytes
from bench.report import long

LOSSES = ["hinge", "log_loss"]
SAMPLED_OUTPUTS = 16  # Of hundreds, they stand for all in scikit-learn's time and objective.

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def problem(pytestconfig):
    fastsgd.SGDClassifier().fit([[0], [1]], [0, 1])  # Or the first time would include the imports.

    @cache
    def load(name):
        if name == "generated":
            return tuple(part[:8000] for part in workloads.small_corpus(50))
        if (folder := pytestconfig.getoption("--data")) is None:
            pytest.skip("needs --data")
        if name == "news20":
            X, y = workloads.real(folder, "news20-tfidf")
            return X[: int(0.8 * len(y))].astype(float), y[: int(0.8 * len(y))]
        if name.endswith("_with_bigrams"):
            return getattr(workloads, name)(folder)
        X, Y, *_ = workloads.packages(folder, name)
        return X, Y.indices if name == "team" else Y

    return load


def case(name, loss):
    return f"{name.replace('_', ' ')}, `{loss}`"


def versus(race, X, y, loss, penalty="l2", seeds=None):
    """The speed-up, and each side's time and objective on the outputs that both fitted."""
    flags = y.tocsc() if y.ndim == 2 else None
    count = y.shape[1] if y.ndim == 2 else y.max() + 1
    whole = count <= 50
    sample = np.arange(count) if whole else np.linspace(0, count - 1, SAMPLED_OUTPUTS).astype(int)
    signs = np.where(y[:, None] == sample if flags is None else flags[:, sample].toarray(), 1, -1)

    def ours(seed):
        model = fastsgd.SGDClassifier(loss, penalty=penalty, random_state=seed).fit(X, y)
        return lambda: (model.coef_[sample], model.intercept_[sample])

    def theirs(seed):
        model = linear_model.SGDClassifier(loss, penalty=penalty, random_state=seed)
        fits = [clone(model).fit(X, own) for own in ([y] if whole else signs.T)]
        coef, intercept = zip(*((fit.coef_, fit.intercept_) for fit in fits), strict=True)
        return lambda: (np.vstack(coef), np.concatenate(intercept))

    def objective(read):
        coef, intercept = read()
        margins = signs * (X @ coef.T + intercept)
        losses = np.maximum(1 - margins, 0) if loss == "hinge" else np.logaddexp(0, -margins)
        l1, coef = {"l2": 0, "elasticnet": 0.15, "l1": 1}[penalty], coef.astype(float)
        return losses.mean(axis=0).sum() + 1e-4 * (l1 * abs(coef) + (1 - l1) / 2 * coef**2).sum()

    own, peer = race(ours, theirs, judge=objective, seeds=seeds)
    seconds = peer.seconds * count / len(sample)
    note = f"{own.seconds:.2f} s against {seconds:.1f} s, whose objective is"
    return seconds / own.seconds, f"{note} {peer.quality / own.quality - 1:+.1%}"


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ["news20", "newsgroups_with_bigrams", "team", "tags"])
def test_default_fit(race, report, problem, name, loss):
    report("20 to 817 outputs", case(name, loss), *versus(race, *problem(name), loss))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ["teams_with_bigrams", "generated"])
def test_wide_text_with_rare_classes(race, report, problem, name, loss):
    group = "8,000 rows, 200,000 or 300,000 columns, and 50 classes, most of them rare"
    report(group, case(name, loss), *versus(race, *problem(name), loss))


@pytest.mark.parametrize("loss", LOSSES)
def test_thousands_of_labels(race, report, problem, loss):
    result = versus(race, *problem("depends"), loss, seeds=1)
    report("5,773 labels, in one run", case("depends", loss), *result)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("penalty", ["l1", "elasticnet"])
@pytest.mark.parametrize("name", [long("news20"), long("tags")])
def test_other_penalties(race, report, problem, name, penalty, loss):
    result = versus(race, *problem(name), loss, penalty)
    report("L1 and elastic net", f"{case(name, loss)}, `{penalty}`", *result)


@pytest.mark.parametrize("loss", LOSSES)
def test_two_threads(race, report, problem, loss):
    X, y = problem("team")

    def fitter(n_jobs):
        return lambda seed: fastsgd.SGDClassifier(loss, n_jobs=n_jobs, random_state=seed).fit(X, y)

    two, one = race(fitter(2), fitter(1))
    gain = one.seconds / two.seconds
    note = f"{gain:.2f} times as fast: {two.seconds:.2f} against {one.seconds:.2f} s"
    report("`n_jobs=2` against one thread", case("team", loss), None, note)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ["team", "depends"])
def test_memory(report, problem, tmp_path, name, loss):
    (path := tmp_path / "data").write_bytes(pickle.dumps(problem(name)))
    setup = f"""
import pickle, fastsgd
from fastsgd.estimators.attributes import fitted_of
X, y = pickle.load(open(sys.argv[1], "rb"))
fastsgd.SGDClassifier().fit([[0], [1]], [0, 1])  # Imports all that a fit needs.
model = fastsgd.SGDClassifier("{loss}")"""
    fit = "open(sys.argv[1], 'w').write(str(fitted_of(model.fit(X, y)).model.held().nbytes))"
    before, peak = resident_bytes(setup, fit, path)
    size = int(path.read_text())
    note = f"{(peak - before - size) / 1e6:.0f} MB beside a model of {size / 1e6:.0f} MB"
    report("Peak memory beyond X, y and the fitted model", case(name, loss), None, note)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", [long("news20"), long("tags")])
def test_exact_fit(race, report, problem, name, loss):
    X, y = problem(name)
    exact, default = race(
        lambda seed: fastsgd.LinearClassifier(loss, random_state=seed).fit(X, y),
        lambda seed: fastsgd.SGDClassifier(loss, random_state=seed).fit(X, y),
        judge=lambda model: model.objective(X, y),
    )
    excess = default.quality / exact.quality - 1
    note = f"{exact.seconds:.2f} s against {default.seconds:.2f} s, which ends {excess:.2%} higher"
    report("`LinearClassifier` against the default fit", case(name, loss), None, note)
