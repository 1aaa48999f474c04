"""From a list of texts to a fitted model, with the defaults on all sides.

Vowpal Wabbit makes one pass and fastText five epochs, which are far too few for 20 classes. Both
read a file of words that are already lowered and split, and that work is not in their time. The
Russian, German and Chinese texts are short sayings, 2 to 4 MB in each language, from Debian's
`fortunes` packages. The `char_wb` terms are runs of 2 to 4 characters, in a quarter of the texts.
"""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from timeit import repeat

import numpy as np
import pytest
from sklearn import linear_model
from sklearn.feature_extraction import text
from sklearn.pipeline import make_pipeline

import fastsgd
from bench.memory import resident_bytes
from bench.report import long

SETS = ["reviews", "newsgroups"]
TERMS = {
    "words": {},
    "bigrams": {"ngram_range": (1, 2)},
    "char_wb": {"analyzer": "char_wb", "ngram_range": (2, 4)},
}
FILES = {
    "reviews": ("reviews.csv.gz", ",", "label"),
    "newsgroups": ("newsgroups.tsv.gz", "\t", "topic"),
}
# Short texts, from Debian's fortunes-ru, fortunes-de and fortunes-zh.
SAYINGS = {"russian": "ru/*.u8", "german": "de/*.u8", "chinese": "chinese.u8"}


def sayings(name):
    if not (paths := sorted(Path("/usr/share/games/fortunes").glob(SAYINGS[name]))):
        pytest.skip("needs Debian's fortunes in that language")
    return [each for path in paths for each in path.read_text("utf-8").split("\n%\n")]


@pytest.fixture(scope="module")
def corpus(pytestconfig):
    """corpus(name) gives the texts and labels that train, and then those that test."""
    pd = pytest.importorskip("pandas")
    if (folder := pytestconfig.getoption("--data")) is None:
        pytest.skip("needs --data")

    @cache
    def load(name):
        if name in SAYINGS:
            texts = sayings(name)
            return texts, None, texts[::2], None
        file, separator, label = FILES[name]
        table = pd.read_csv(folder / "raw" / file, sep=separator, keep_default_na=False)
        texts, labels, cut = table["text"].tolist(), table[label].tolist(), int(0.8 * len(table))
        return texts[:cut], labels[:cut], texts[cut:], labels[cut:]

    return load


def times(ours, peer):
    return f"{ours.seconds:.3f} s against {peer.seconds:.3f} s"


@pytest.mark.parametrize(
    ("name", "terms"),
    [
        (name, terms) if name in SETS or terms == "words" else long(name, terms)
        for name in [*SETS, *SAYINGS]
        for terms in TERMS
    ],
)
def test_fit_transform(race, report, corpus, name, terms):
    texts, settings = corpus(name)[0], TERMS[terms]
    if terms == "char_wb":
        texts = texts[: len(texts) // 4]
    one, peer = race(
        lambda _: fastsgd.TfidfVectorizer(**settings).fit_transform(texts),
        lambda _: text.TfidfVectorizer(**settings).fit_transform(texts),
        judge=lambda X: X.nnz,
    )
    assert one.quality == peer.quality
    group = "`TfidfVectorizer.fit_transform` against scikit-learn's"
    report(group, f"{name}, {terms}", peer.seconds / one.seconds, times(one, peer))


@pytest.mark.parametrize("terms", ["words", "bigrams"])
@pytest.mark.parametrize("name", [*SETS, long("russian")])
def test_two_threads(race, report, corpus, name, terms):
    """Two separate fits at once show what a second core can give on this machine."""
    texts = corpus(name)[0]

    def fit(n_jobs):
        return fastsgd.TfidfVectorizer(**TERMS[terms], n_jobs=n_jobs).fit_transform(texts).nnz

    with ThreadPoolExecutor(2) as pool:
        two, one, pair = race(
            lambda _: fit(2), lambda _: fit(1), lambda _: list(pool.map(fit, [1, 1])), seeds=9
        )
    note = f"{one.seconds / two.seconds:.2f} times as fast; "
    note += f"two separate fits at once gain {2 * one.seconds / pair.seconds:.2f}"
    report("`fit_transform` with `n_jobs=2` against one thread", f"{name}, {terms}", None, note)


@pytest.mark.parametrize("name", SETS)
def test_memory(report, corpus, name, tmp_path):
    (path := tmp_path / "texts").write_bytes(pickle.dumps(corpus(name)[0]))
    (before, peak), (peer_before, peer_peak) = (
        resident_bytes(
            f"import pickle; from {module} import TfidfVectorizer\n"
            "texts = pickle.load(open(sys.argv[1], 'rb'))",
            "TfidfVectorizer(ngram_range=(1, 2)).fit_transform(texts)",
            path,
        )
        for module in ("fastsgd", "sklearn.feature_extraction.text")
    )
    added, peer_added = (peak - before) / 1e6, (peer_peak - peer_before) / 1e6
    note = f"{added:.0f} MB against {peer_added:.0f} MB"
    note += f"; whole process {peak / 1e6:.0f} MB against {peer_peak / 1e6:.0f} MB"
    report(
        "Peak memory that `fit_transform` adds with bigrams, against scikit-learn", name, None, note
    )


@pytest.mark.parametrize("kind", ["TfidfVectorizer", "HashingVectorizer"])
@pytest.mark.parametrize("name", [*SETS, *map(long, SAYINGS)])
def test_transform(race, report, corpus, name, kind):
    texts, _, others, _ = corpus(name)
    fitted = [getattr(module, kind)().fit(others) for module in (fastsgd, text)]
    ours, peer = race(*(lambda _, each=each: each.transform(texts) for each in fitted))
    group = "`transform` against scikit-learn's"
    report(group, f"{name}, {kind}", peer.seconds / ours.seconds, times(ours, peer))


def our_pipeline(seed, **settings):
    classifier = fastsgd.SGDClassifier(random_state=seed)
    return make_pipeline(fastsgd.TfidfVectorizer(**settings), classifier)


def peer_pipeline(seed, **settings):
    classifier = linear_model.SGDClassifier(random_state=seed)
    return make_pipeline(text.TfidfVectorizer(**settings), classifier)


@pytest.mark.parametrize("terms", ["words", "bigrams"])
@pytest.mark.parametrize("name", SETS)
def test_whole_job(race, report, corpus, name, terms):
    texts, labels, *test = corpus(name)
    ours, peer = race(
        lambda seed: our_pipeline(seed, **TERMS[terms]).fit(texts, labels),
        lambda seed: peer_pipeline(seed, **TERMS[terms]).fit(texts, labels),
        judge=lambda pipeline: pipeline.score(*test),
    )
    note = f"{times(ours, peer)}; accuracy {ours.quality:.4f} against {peer.quality:.4f}"
    group = "From texts to a fitted Pipeline, against scikit-learn"
    report(group, f"{name}, {terms}", peer.seconds / ours.seconds, note)


def plain_words(texts):
    """Both peers split at spaces alone. This is not timed, although their users need it."""
    return [" ".join(re.findall(r"\w\w+", each.lower())) for each in texts]


def vowpal_wabbit(folder, texts, classes, n):
    """Gives train(seed), which gives predict(texts). Its default is one pass."""
    workspace = pytest.importorskip("vowpalwabbit").Workspace
    count = max(classes) + 1
    labels = [2 * k - 1 if count == 2 else k + 1 for k in classes]
    lines = (f"{label} | {each}\n" for label, each in zip(labels, texts, strict=True))
    (path := folder / "train.vw").write_text("".join(lines), "utf-8")
    options = f"--quiet -b 24 --ngram {n} " + ("--binary" if count == 2 else f"--oaa {count}")

    def train(_):
        model = workspace(f"{options} --loss_function hinge -d {path}")

        def predict(others):
            found = np.array([model.predict(f"| {each}") for each in others])
            model.finish()
            return found > 0 if count == 2 else found - 1

        return predict

    return train


def fast_text(folder, texts, classes, n, **settings):
    supervised = pytest.importorskip("fasttext").train_supervised
    lines = (f"__label__{k} {each}\n" for k, each in zip(classes, texts, strict=True))
    (path := folder / "train.ft").write_text("".join(lines), "utf-8")

    def train(seed):
        model = supervised(str(path), wordNgrams=n, thread=1, seed=seed, verbose=0, **settings)
        return lambda others: [int(best[0][9:]) for best in model.predict(others)[0]]

    return train


@pytest.mark.parametrize("peer", ["Vowpal Wabbit", "fastText", long("fastText, tuned")])
@pytest.mark.parametrize("terms", ["words", "bigrams"])
@pytest.mark.parametrize("name", SETS)
def test_other_libraries(race, report, corpus, name, terms, peer, tmp_path):
    texts, labels, others, other_labels = corpus(name)
    names, classes = np.unique(labels, return_inverse=True)
    given = tmp_path, plain_words(texts), classes.tolist(), 1 + (terms == "bigrams")
    tuned = {"epoch": 25, "lr": 1.0} if peer.endswith("tuned") else {}
    train = vowpal_wabbit(*given) if peer == "Vowpal Wabbit" else fast_text(*given, **tuned)
    others, truth = plain_words(others), np.searchsorted(names, other_labels)
    ours, theirs = race(
        lambda seed: our_pipeline(seed, **TERMS[terms]).fit(texts, classes).predict,
        train,
        judge=lambda predict: np.mean(predict(others) == truth),
        seeds=1 if tuned else None,
    )
    note = f"{times(ours, theirs)}; accuracy {ours.quality:.4f} against {theirs.quality:.4f}"
    report(f"The same against {peer}", f"{name}, {terms}", theirs.seconds / ours.seconds, note)


def growth(small, large, **settings):
    def seconds(texts):
        fit = fastsgd.TfidfVectorizer(**settings).fit_transform
        return repeat(lambda: fit(texts), number=1, repeat=1)[0]

    few, many = np.median([(seconds(small), seconds(large)) for _ in range(7)], axis=0)
    return f"{many / few:.1f} times the time: {few:.3f} s and {many:.3f} s"


@pytest.mark.long
@pytest.mark.parametrize("terms", ["words", "bigrams"])
@pytest.mark.parametrize("name", SETS)
def test_ten_times_the_texts(report, corpus, name, terms):
    texts = corpus(name)[0]
    note = growth(texts[::10], texts, **TERMS[terms])
    report("10 times the texts", f"{name}, {terms}", None, note)


CRAFTED = {
    "equal polynomial hashes": lambda k: "".join(("Aa", "BB")[k >> bit & 1] for bit in range(20)),
    "equal starts and ends": lambda k: f"{'x' * 40}{k:07}{'x' * 40}",
}


@pytest.mark.long
@pytest.mark.parametrize("kind", CRAFTED)
def test_crafted_words(report, kind):
    words = [CRAFTED[kind](k) for k in range(1_000_000)]
    note = growth(words[:100_000], words, lowercase=False)
    report("10 times the crafted words (100 would be quadratic)", kind, None, note)
