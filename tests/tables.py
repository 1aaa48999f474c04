"""A small table with a column of each role, and its target."""

import numpy as np
import pandas as pd

ROLES = {
    "city": "categorical",
    "price": "numeric",
    "rooms": "integer",
    "listed": "date",
    "review": "text",
}


def homes(n_rows=300, seed=0):
    """Each column says something of `worth`, and `sold` says whether that is high."""
    rng = np.random.default_rng(seed)
    city = rng.choice(["Oslo", "Lima", "São Paulo", "Bath, UK"], n_rows)
    price, rooms = rng.lognormal(size=n_rows).round(3), rng.integers(1, 7, n_rows)
    listed = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, n_rows), "D")
    praise = rng.choice(["lovely", "dreary"], n_rows)
    filler = [" ".join(f"w{k}" for k in rng.integers(40, size=6)) for _ in range(n_rows)]
    worth = 2 * (city == "Oslo") + np.log(price) + (rooms == 3) + 3 * (praise == "lovely")
    worth += listed.day_of_week.to_numpy() > 4
    columns = {
        "city": city,
        "price": price,
        "rooms": rooms,
        "listed": listed.strftime("%Y-%m-%d"),
        "review": [
            f'a "{word}" home;\nnear {more}' for word, more in zip(praise, filler, strict=True)
        ],
    }
    return pd.DataFrame(columns), worth.round(3), np.where(worth > 2.4, "yes", "no")


def assert_same_rows(A, B):
    assert A.shape == B.shape
    np.testing.assert_allclose(A.toarray(), B.toarray(), rtol=1e-5, atol=1e-6)


def named_rows(encoder, table):
    X, names = encoder.transform(table), encoder.get_feature_names_out()
    return [dict(zip(names[row.indices], row.data.tolist(), strict=True)) for row in X]


def trips(n_rows=2000, seed=0):
    """A score with effects of origin by hour and of east by north, and of `fare` by itself."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "origin": rng.choice(["EWR", "JFK", "LGA"], n_rows),
            "fare": rng.lognormal(size=n_rows).round(2),
            "hour": rng.integers(6, 18, n_rows),
            "east": rng.uniform(-1, 1, n_rows).round(3),
            "meal": rng.choice(["veg", "fish", None], n_rows),
            "north": rng.uniform(-1, 1, n_rows).round(3),
        }
    )
    score = np.where((table.origin == "JFK") == (table.hour < 12), 1.0, -1.0)
    return table, (score + 4 * table.east * table.north + np.log(table.fare) / 2).to_numpy()
