"""New rows are held against the training rows. A warning that is not expected fails a test."""

import pickle

import numpy as np
import pandas as pd
import pytest

from fastsgd import TableEncoder
from tests.tables import assert_same_rows, homes

RNG = np.random.default_rng(0)
HASHING = pytest.mark.parametrize("n_buckets", [None, 1024])


def draw(*values, size=400):
    return RNG.choice(values, size).tolist()


def fitted(cells, **settings):
    return pickle.loads(pickle.dumps(TableEncoder(**settings).fit({"x": cells})))


@HASHING
@pytest.mark.parametrize("trained", [bool, int, str])
def test_true_is_one(trained, n_buckets):
    flags = draw(True, False)
    encoder = fitted([*map(trained, flags)], n_buckets=n_buckets)
    for spelt in ([*map(int, flags)], [*map(float, flags)], [str(k).upper() for k in flags]):
        assert_same_rows(encoder.transform({"x": spelt}), encoder.transform({"x": flags}))


PRICES = RNG.lognormal(12.5, 0.8, 400).round()
GAINS = np.where(RNG.random(400) < 0.6, 0, PRICES)
MISFITS = {
    "yes": (draw(True, False), draw("Yes", "No"), "'(Yes|No)'"),
    "case": (draw("Oslo", "Lima", "Rome"), ["OSLO", "Lima", "Rome"] * 99, "'OSLO'"),
    "zeros": (draw("02139", "10001", "94110"), [2139, 10001, 94110] * 99, "'2139'"),
    "codes": (draw(10, 20, 30), draw(15, 25), "'[12]5'"),
    "thousands": (PRICES, PRICES / 1000, r"'\d+\.\d+'"),
    "mostly 0": (GAINS, GAINS / 1000, r"'\d+\.\d+'"),
    "cents": (PRICES, PRICES * 100, r"'\d+\.0'"),
    "sign": (RNG.uniform(-124, -114, 400), RNG.uniform(114, 124, 400), "'1"),
    "debits": (PRICES, -PRICES / 2, "'-"),
    "sentinel": (GAINS, [-999] * 400, "'-999'"),
    "zeroed": (PRICES, [0] * 400, "'0'"),
    "epoch": (homes(400)[0].listed.tolist(), ["1970-01-01"] * 400, "'1970-01-01'"),
    "gaps": (PRICES, [None] * 400, "gaps"),
    "language": (homes(400)[0].review.tolist(), ["ganz andere Worte"] * 400, "'ganz andere"),
}


@HASHING
@pytest.mark.parametrize("n_rows", [20, 200])
@pytest.mark.parametrize("case", MISFITS)
def test_a_column_that_no_longer_fits(case, n_rows, n_buckets):
    trained, given, cell = MISFITS[case]
    encoder = fitted(trained, n_buckets=n_buckets)
    encoder.transform({"x": trained})
    encoder.transform({"x": given[:19]})
    if not (n_buckets and case == "language"):
        with pytest.warns(UserWarning, match=f"Column 'x' does not fit.*{cell}") as caught:
            encoder.transform({"x": given[:n_rows]})
        assert len(caught) == 1 and caught[0].filename == __file__


@HASHING
def test_what_time_brings_is_expected(n_buckets):
    def period(k):
        ids = 1000 * k + RNG.integers(1000, size=3000)
        days = pd.Timestamp(2020 + 3 * k, 1, 1) + pd.to_timedelta(ids % 700, "D")
        table = {"user": [f"u{k}" for k in ids], "customer": ids, "day": days, "year": days.year}
        seconds = (days - pd.Timestamp(1970, 1, 1)).total_seconds()
        digits = days.strftime("%Y%m%d").astype(int)
        return table | {"seconds": seconds, "millis": 1000 * seconds, "digits": digits}

    TableEncoder(n_buckets=n_buckets).fit(period(0)).transform(period(1))


def test_two_codes_of_twenty_that_lost_their_zeros():
    codes = ["02139", "04101", *map(str, range(10001, 10019))]
    with pytest.warns(UserWarning, match="'2139' .* another spelling"):
        fitted(codes * 20).transform([{"x": int(code)} for code in codes])


@pytest.mark.parametrize("n_rows", [2999, 3000, 7200, 10_000, 50_400])
@pytest.mark.parametrize("strays", [slice(5, None, 24), slice(3, None, 7), slice(-2500, None)])
def test_the_sample_of_a_long_batch_misses_neither_a_cycle_nor_its_end(n_rows, strays):
    cities = np.array(draw("Oslo", "Lima", size=n_rows), object)
    encoder = fitted(cities[:400])
    cities[strays] = "OSLO"
    with pytest.warns(UserWarning, match="does not fit.*'OSLO'"):
        encoder.transform({"x": cities})


def test_rare_ids_in_another_spelling_are_not():
    ids = RNG.integers(1000, 2000, 3000)
    with pytest.warns(UserWarning, match="only in another spelling"):
        fitted([f"0{k}" for k in ids]).transform({"x": ids})


@pytest.mark.parametrize("settings", [{}, {"min_frequency": 5}, {"n_buckets": 256}])
@pytest.mark.parametrize("n_trained", [30, 300, 30_000])
def test_more_rows_of_the_same_kind_are_met_in_silence(n_trained, settings):
    def rows(n):
        return {
            "zipf": [f"c{k}" for k in RNG.zipf(1.5, n)],
            "count": RNG.zipf(2.0, n),
            "wild": RNG.standard_cauchy(n),
            "skewed": RNG.lognormal(0, 3, n) * (RNG.random(n) < 0.3),
            "gaps": np.where(RNG.random(n) < 0.7, np.nan, RNG.normal(size=n)),
        }

    encoder = TableEncoder(**settings).fit(rows(n_trained))
    for n_rows in [20] * 100 + [200] * 10 + [20_000] * (n_trained > 30):
        encoder.transform(rows(n_rows))
