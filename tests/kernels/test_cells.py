"""The readers of a table's cells, against Python's own."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from fastsgd._kernels.cells import measure_texts, read_dates, read_numbers, read_texts
from fastsgd.encoders.table.cells import CODE, FRACTION, GAP, WHOLE, WORD

RNG = np.random.default_rng(0)


def arrow(texts):
    return pa.array(["skipped", *texts], pa.large_string())[1:]


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("spelling", ["{!r}", "{:.3f}", "{:+.25E}", " {:.2g}\xa0"])
def test_numbers_are_rounded_as_float_does(spelling, mark):
    values = RNG.normal(size=3000) * 10.0 ** RNG.integers(-320, 300, 3000)
    values[::2] = RNG.normal(size=1500) * 1000
    texts = [spelling.format(value) for value in values.tolist()]
    kinds, numbers, keys = read_texts(arrow(t.replace(".", mark) for t in texts), ord(mark))
    assert numbers.tolist() == [float(text) for text in texts]
    assert (keys == read_numbers(numbers)[1])[kinds != CODE].all()


def test_kinds():
    cases = {
        GAP: ["", " ", "NA", "N/A", "NaN", "null", "None", "#N/A"],
        WHOLE: ["0", "-0", "+7", "7.0", "7.", "1e3", str(2**53)],
        FRACTION: [".5", "0.5", "1e-3", "1e300", "-inf"],
        CODE: ["007", "00", str(2**53 + 1), "9" * 99],
        WORD: ["-", ".", "1e", "1,5", "0x10", "1_000", "1 2", "na", "\0", "9" * 999],
    }
    for kind, texts in cases.items():
        assert read_texts(arrow(texts), ord("."))[0].tolist() == [kind] * len(texts)


def test_any_text_is_a_number_only_if_float_agrees():
    texts = ["".join(RNG.choice(list("0123.eE+- "), RNG.integers(1, 7))) for _ in range(20_000)]
    for text, number in zip(texts, read_texts(arrow(texts), ord("."))[1].tolist(), strict=True):
        try:
            assert number == float(text)
        except ValueError:
            assert np.isnan(number), text


def test_keys_never_change():
    """Hashed models store their weights by these."""
    keys = read_texts(arrow(["", "7", "0.5", "Oslo", "São Paulo, Brasil"]), ord("."))[2]
    assert keys.tolist() == [
        1,
        3462867458514650104,
        7527646918773101600,
        12352212483115082047,
        290969167420876133,
    ]


@pytest.mark.parametrize(
    ("spelling", "order"),
    [
        ("%Y-%m-%d", 0),
        ("%Y%m%d", 0),
        ("%Y-%m-%dT%H:%M:%S.%fZ", 0),
        ("%Y-%m-%d %H:%M:%S-03:30", 0),
        ("%y/%m/%d", 0),
        ("%d.%m.%Y %H:%M", 1),
        ("%d %B %Y", 1),
        ("%m/%d/%y %I:%M:%S %p", 2),
        ("%b %d, %Y", 2),
    ],
)
def test_dates_are_read_as_strptime_does(spelling, order):
    steps = RNG.integers(130 * 365 * 86400, size=2000).tolist()
    texts = [(datetime(1905, 1, 1) + timedelta(seconds=k)).strftime(spelling) for k in steps]
    moments = [datetime.strptime(text, spelling.replace("-03:30", "%z")) for text in texts]
    expected = [each.replace(tzinfo=each.tzinfo or UTC).timestamp() for each in moments]
    assert read_dates(arrow(texts))[0][order].tolist() == expected


def test_what_is_no_date():
    texts = ["", "2023-02-29", "2024-13-01", "2024-01-01 24:00", "2024-01-01x", "1.2.10", "May"]
    assert np.isnan(read_dates(arrow(texts))[0]).all()


def test_measures():
    texts = ["", " a  b\n", "é", "电影 ok"]
    assert measure_texts(arrow(texts)).tolist() == [[0, 2, 1, 2], [0, 0, 0, 2]]
