"""Many classes or labels: whole `fit` calls on one thread, with nothing set but loss and seed."""

import pickle
from functools import lru_cache

import numpy as np
import pytest
from sklearn import linear_model

import fastsgd
from bench import workloads
from bench.memory import resident_bytes

LOSSES = ["hinge", "log_loss"]
SAMPLED_OUTPUTS = 24  # Of hundreds, they stand for all in scikit-learn's time and objective.

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def problem(pytestconfig):
    @lru_cache(maxsize=1)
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


def versus(race, X, y, loss):
    """The speed-up, and each side's time and objective on the outputs that both fitted."""
    flags = y.tocsc() if y.ndim == 2 else None
    count = y.shape[1] if y.ndim == 2 else y.max() + 1
    whole = count <= 50
    sample = np.arange(count) if whole else np.linspace(0, count - 1, SAMPLED_OUTPUTS).astype(int)
    signs = np.where(y[:, None] == sample if flags is None else flags[:, sample].toarray(), 1, -1)

    def ours(seed):
        model = fastsgd.SGDClassifier(loss, random_state=seed).fit(X, y)
        return lambda: (model.coef_[sample], model.intercept_[sample])

    def theirs(seed):
        targets = [y] if whole else signs.T
        fits = [linear_model.SGDClassifier(loss, random_state=seed).fit(X, own) for own in targets]
        coef, intercept = zip(*((fit.coef_, fit.intercept_) for fit in fits), strict=True)
        return lambda: (np.vstack(coef), np.concatenate(intercept))

    def objective(read):
        coef, intercept = read()
        margins = signs * (X @ coef.T + intercept)
        losses = np.maximum(1 - margins, 0) if loss == "hinge" else np.logaddexp(0, -margins)
        return losses.mean(axis=0).sum() + 1e-4 / 2 * np.square(coef, dtype=float).sum()

    own, peer = race(ours, theirs, judge=objective)
    seconds = peer.seconds * count / len(sample)
    note = f"{own.seconds:.2f} s against {seconds:.1f} s, whose objective is"
    return seconds / own.seconds, f"{note} {peer.quality / own.quality - 1:+.1%}"


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(
    ("name", "target"),
    [
        *[(name, "16x, none under 8x") for name in ("news20", "newsgroups_with_bigrams")],
        *[(name, "16x, none under 8x") for name in ("team", "tags")],
        *[(name, "6x") for name in ("teams_with_bigrams", "generated")],
        ("depends", "16x"),
    ],
)
def test_default_fit(race, report, problem, name, target, loss):
    report(f"many outputs (target {target})", f"{name} {loss}", *versus(race, *problem(name), loss))


@pytest.mark.parametrize("loss", LOSSES)
def test_two_threads(race, report, problem, loss):
    X, y = problem("team")

    def fitter(n_jobs):
        return lambda seed: fastsgd.SGDClassifier(loss, n_jobs=n_jobs, random_state=seed).fit(X, y)

    two, one = race(fitter(2), fitter(1))
    note = f"{two.seconds:.2f} s against {one.seconds:.2f} s"
    report("many outputs, two threads (target 1.8x)", loss, one.seconds / two.seconds, note)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ["team", "depends"])
def test_memory(report, problem, tmp_path, name, loss):
    (path := tmp_path / "data").write_bytes(pickle.dumps(problem(name)))
    setup = f"""
import pickle, fastsgd
from fastsgd.estimators.attributes import fitted_of
X, y = pickle.load(open(sys.argv[1], "rb"))
model = fastsgd.SGDClassifier("{loss}")"""
    fit = "open(sys.argv[1], 'w').write(str(fitted_of(model.fit(X, y)).model.held().nbytes))"
    before, peak = resident_bytes(setup, fit, path)
    size = int(path.read_text())
    note = f"{(peak - before - size) / 1e6:.0f} MB beside a model of {size / 1e6:.0f} MB"
    report("many outputs, peak memory (target 150 MB)", f"{name} {loss}", None, note)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("variant", ["l1", "elasticnet", "exact"])
@pytest.mark.parametrize("name", ["news20", "tags"])
def test_other_penalties_and_exact_fits(race, report, problem, name, variant, loss):
    X, y = problem(name)

    def fit(seed):
        if variant == "exact":
            return fastsgd.LinearClassifier(loss, random_state=seed).fit(X, y)
        return fastsgd.SGDClassifier(loss, penalty=variant, random_state=seed).fit(X, y)

    (own,) = race(fit, judge=lambda model: model.objective(X, y))
    note = f"{own.seconds:.2f} s, objective {own.quality:.5f}"
    report("many outputs, other fits", f"{name} {variant} {loss}", None, note)
