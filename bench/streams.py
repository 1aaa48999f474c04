"""Streams that change, in time order."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.preprocessing import OneHotEncoder

from bench.workloads import Shape, generate

CHANGES = ["none", "sudden", "rotation", "base rate"]
SHAPES = {
    "one-hot": Shape(300_000, 50_000, 20, text=False),
    "tf-idf": Shape(300_000, 20_000, 40, text=True),
}


def flights(folder: Path) -> tuple[sp.csr_array, np.ndarray, np.ndarray]:
    """X, y, and the first row of each day."""
    table = pd.read_csv(folder / "raw" / "flights.csv.gz").dropna(subset="late")
    columns = table[["carrier", "flight", "tailnum", "origin", "dest", "hour"]]
    days = np.flatnonzero(np.diff(table["month"] * 100 + table["day"], prepend=0))
    X = sp.csr_array(OneHotEncoder().fit_transform(columns))
    return X, (table["late"] == "yes").to_numpy(int), days


def changing(shape: Shape, change: str) -> tuple[sp.csr_array, np.ndarray]:
    """Labels from a logit model that jumps halfway, or turns by a right angle in all."""
    X, rng = generate(shape)[0].astype(float), np.random.default_rng(1)
    first, second = (X @ rng.normal(size=(shape.columns, 2))).T
    first, second = ((each - each.mean()) * 2 / each.std() for each in (first, second))
    time = np.linspace(0, 1, shape.rows)
    logits = {
        "none": first,
        "sudden": np.where(time < 0.5, first, second),
        "rotation": np.cos(time * np.pi / 2) * first + np.sin(time * np.pi / 2) * second,
        "base rate": first - 3 * (time >= 0.5),
    }[change]
    return X, (logits + rng.logistic(size=shape.rows) > 0).astype(int)
