"""The data that benchmarks run on: public data sets from a folder, and large generated ones."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.preprocessing import normalize

CACHE = Path(__file__).parent / "results" / "data"


class Shape(NamedTuple):
    rows: int
    columns: int
    draws: int  # Columns drawn for a row, with repeats.
    text: bool  # Rows of uneven length with tf-idf values, or else all ones.
    classes: int = 2


GENERATED = {
    "newswire": Shape(500_000, 47_236, 75, text=True),
    "clicks": Shape(1_000_000, 2**20, 39, text=False),
    "wide": Shape(1_000_000, 2**24, 30, text=False),
    "topics": Shape(100_000, 60_000, 80, text=True, classes=20),
}


def generate(shape: Shape) -> tuple[sp.csr_array, np.ndarray]:
    """Column frequencies fall as 1 / (rank + 8); labels come from a logit model."""
    rng = np.random.default_rng(0)
    sizes = np.full(shape.rows, shape.draws)
    if shape.text:
        sizes = rng.lognormal(np.log(1.25 * shape.draws) - 0.25, 0.7, shape.rows)
        sizes = np.maximum(sizes.astype(int), 3)
    offsets = np.append(0, sizes.cumsum()).astype(np.int32)
    ranks = (8 * np.power(1 + shape.columns / 8, rng.random(offsets[-1])) - 8).astype(np.int32)
    columns = rng.permutation(shape.columns).astype(np.int32).take(ranks, mode="clip")
    X = sp.csr_array((np.ones(len(columns), np.float32), columns, offsets), shape[:2])
    X.sum_duplicates()
    if shape.text:
        rarity = np.log(shape.rows / (np.bincount(X.indices, minlength=shape.columns) + 1))
        X.data = (rarity[X.indices] * np.log1p(X.data)).astype(np.float32)
        X = normalize(X)
    else:
        X.data.fill(1)
    outputs = 1 if shape.classes == 2 else shape.classes
    logits = X @ rng.normal(size=(shape.columns, outputs)).astype(np.float32)
    logits = 4 * (logits - logits.mean(axis=0)) / logits.std()
    if outputs == 1:
        return X, (logits[:, 0] + rng.logistic(size=shape.rows) > 0).astype(int)
    return X, np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)


def generated(name: str) -> tuple[sp.csr_array, np.ndarray]:
    path = CACHE / f"{name}.npz"
    if not path.exists():
        X, y = generate(GENERATED[name])
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(path, data=X.data, indices=X.indices, indptr=X.indptr, y=y)
    with np.load(path) as file:
        X = sp.csr_array((file["data"], file["indices"], file["indptr"]), GENERATED[name][:2])
        return X, file["y"]


def real(folder: Path, name: str, target: str = "y") -> tuple[sp.csr_array, np.ndarray]:
    """All rows of a data set, as float32. A name that ends in "-tfidf" is weighted so."""
    path = folder / f"{name.removesuffix('-tfidf')}.npz"
    X = sp.load_npz(path).astype(np.float32)
    if name.endswith("-tfidf"):
        X = TfidfTransformer(sublinear_tf=True).fit_transform(X).astype(np.float32)
    X = sp.csr_array(X)
    X.sort_indices()
    with np.load(path) as file:
        return X, file[target]


def reviews_with_bigrams(folder: Path) -> tuple[sp.csr_array, np.ndarray]:
    table = pd.read_csv(folder / "raw" / "reviews.csv.gz")
    X = TfidfVectorizer(ngram_range=(1, 2)).fit_transform(table["text"])
    return sp.csr_array(X).sorted_indices(), pd.factorize(table["label"])[0]


def newsgroups_with_bigrams(folder: Path) -> tuple[sp.csr_array, np.ndarray]:
    """The first 80% of the posts."""
    table = pd.read_csv(folder / "raw" / "newsgroups.tsv.gz", sep="\t", keep_default_na=False)
    table = table[: int(0.8 * len(table))]
    X = TfidfVectorizer(ngram_range=(1, 2)).fit_transform(table["text"])
    return sp.csr_array(X).sorted_indices(), pd.factorize(table["topic"])[0]


def _package_table(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "raw" / "packages.csv.gz", keep_default_na=False)


def packages(folder: Path, target: str) -> tuple[sp.csr_array, ...]:
    """X, Y, X_test and Y_test of Debian's packages, by "team", "tags" or "depends".

    X is the float32 tf-idf of the descriptions. Y has a column for each label of at least 5
    training rows, and rows without such a label are left out.
    """
    table = _package_table(folder)
    trains = (table["part"] == "train").to_numpy()
    labels = CountVectorizer(token_pattern="[^|]+", lowercase=False, min_df=5)
    Y = sp.csr_array(labels.fit(table[target][trains]).transform(table[target]))
    parts = [rows & (np.diff(Y.indptr) > 0) for rows in (trains, ~trains)]
    words = TfidfVectorizer(min_df=2, sublinear_tf=True, dtype=np.float32)
    words.fit(table["description"][parts[0]])
    X, X_test = (sp.csr_array(words.transform(table["description"][rows])) for rows in parts)
    return X.sorted_indices(), Y[parts[0]], X_test.sorted_indices(), Y[parts[1]]


def teams_with_bigrams(folder: Path) -> tuple[sp.csr_array, np.ndarray]:
    """The first 8,000 training packages of the 50 largest teams."""
    table = _package_table(folder).query("part == 'train' and team != ''")
    table = table[table["team"].isin(table["team"].value_counts().index[:50])][:8000]
    X = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(table["description"])
    return sp.csr_array(X).sorted_indices(), pd.factorize(table["team"])[0]


def small_corpus(classes: int, n_rows: int = 10_000) -> tuple[sp.csr_array, np.ndarray]:
    """Tf-idf with 300,000 columns. A sixth of a text's words are its class's own favourites."""
    rng, n_columns = np.random.default_rng(0), 300_000
    sizes = 1 / np.arange(1, classes + 1) ** (1.5 if classes > 2 else 0)
    y = rng.choice(classes, n_rows, p=sizes / sizes.sum())
    owners = np.repeat(np.arange(n_rows), rng.lognormal(4.8, 0.7, n_rows).astype(int) + 3)
    ranks = (8 * np.power(1 + n_columns / 8, rng.random(len(owners))) - 8).astype(int)
    ranks += (rng.random(len(owners)) < 1 / 6) * 37 * (1 + y[owners])
    columns = rng.permutation(n_columns).take(ranks, mode="wrap")
    places = owners.astype(np.int32), columns.astype(np.int32)
    counts = sp.csr_array((np.ones(len(owners)), places), (n_rows, n_columns))
    return sp.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts)), y


def dense(n_rows: int, n_columns: int, regression: bool) -> tuple[np.ndarray, np.ndarray]:
    """Correlated columns. Wide ones stand for embeddings: a shared direction, and length 1."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    X += 0.2 * rng.normal(size=(n_rows, 8)) @ rng.normal(size=(8, n_columns))
    X = normalize(X + 0.5 * rng.normal(size=n_columns)) if n_columns > 100 else X / X.std(axis=0)
    signal = X @ rng.normal(size=n_columns)
    y = 3 * (signal - signal.mean()) / signal.std() + rng.logistic(size=n_rows)
    return X, y if regression else (y > 0).astype(int)
