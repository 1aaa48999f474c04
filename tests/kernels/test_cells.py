"""The readers of a table's cells, against Python's own."""

from datetime import UTC, datetime, timedelta
from types import MappingProxyType

import numpy as np
import pyarrow as pa
import pytest

from fastsgd._kernels.cells import columns_of_rows, distinct_integers, distinct_objects
from fastsgd.encoders.table.cells import (
    CODE,
    FRACTION,
    GAP,
    TRUTH,
    WHOLE,
    WORD,
    Notation,
    read_cells,
    reader_of,
)

RNG = np.random.default_rng(0)


def arrow(texts):
    return pa.array(["skipped", *texts], pa.large_string())[1:]


def read(texts, **notation):
    """From a list and from Arrow alike."""
    readings = [read_cells(each, Notation(**notation)) for each in (list(texts), arrow(texts))]
    found, again = ((each.kinds, each.numbers, each.keys) for each in readings)
    np.testing.assert_equal(found, again)
    return found


def read_dates(texts):
    return read_cells(texts, Notation()).dates()


def read_times(texts):
    return reader_of(Notation(), "time").prepared(read_cells(texts, Notation())).numbers


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("spelling", ["{!r}", "{:.3f}", "{:+.25E}", " {:.2g}\xa0"])
def test_numbers_are_rounded_as_float_does(spelling, mark):
    values = RNG.normal(size=3000) * 10.0 ** RNG.integers(-320, 300, 3000)
    values[::2] = RNG.normal(size=1500) * 1000
    texts = [spelling.format(value) for value in values.tolist()]
    kinds, numbers, keys = read([t.replace(".", mark) for t in texts], decimal=mark)
    assert numbers.tolist() == [float(text) for text in texts]
    assert (keys == read_cells(numbers, Notation()).keys)[kinds != CODE].all()


def test_kinds():
    cases = {
        GAP: ["", " ", "NA", "N/A", "NaN", "null", "None", "#N/A"],
        WHOLE: ["0", "-0", "+7", "7.0", "7.", "1e3", str(2**53)],
        FRACTION: [".5", "0.5", "1e-3", "1e300", "-inf"],
        CODE: ["007", "00", str(2**53 + 1), "9" * 99, "4758E590"],
        TRUTH: ["True", "false", " TRUE "],
        WORD: ["-", ".", "1e", "1,5", "0x10", "1_000", "1 2", "na", "\0", "9" * 999],
    }
    for kind, texts in cases.items():
        assert read(texts)[0].tolist() == [kind] * len(texts)


def test_any_text_is_a_number_only_if_float_agrees():
    texts = ["".join(RNG.choice(list("0123.eE+- "), RNG.integers(1, 7))) for _ in range(20_000)]
    for text, number in zip(texts, read(texts)[1].tolist(), strict=True):
        try:
            assert number == float(text)
        except ValueError:
            assert np.isnan(number), text


def test_keys_never_change():
    """Hashed models store their weights by these."""
    keys = read(["", "7", "0.5", "Oslo", "São Paulo, Brasil"])[2]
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
        ("%A, %B %dth, %Y", 2),
        ("%a, %d %b %Y %H:%M:%S -03:30", 1),
        ("%d. %m. %Y", 1),
        ("%Y年%m月%d日 %H:%M", 0),
        ("%b-%Y", 0),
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


def test_names_of_zones():
    named = [f"2022-09-23 10:00:00 {zone}" for zone in ("EST", "PDT", "CEST", "GMT+01")]
    numbered = [f"2022-09-23 10:00:00{zone}" for zone in ("-05", "-07", "+02", "+01")]
    assert (read_dates(arrow(named))[0] == read_dates(arrow(numbered))[0]).all()


def test_times_of_day():
    seconds = RNG.integers(86400, size=500).tolist()
    for spelling in ("%H:%M:%S", "%I:%M:%S %p", " %H:%M:%S.%f"):
        texts = [(datetime(2000, 1, 1) + timedelta(seconds=k)).strftime(spelling) for k in seconds]
        assert read_times(arrow(texts)).tolist() == seconds
    assert np.isnan(read_times(arrow(["", "24:00", "2:1", "1:60", "12", "10:30 soon"]))).all()


@pytest.mark.parametrize(("decimal", "thousands"), [".,", ",.", ", ", ".'"])
@pytest.mark.parametrize(("unit", "form"), [("", "{}"), ("$", "${}"), ("m²", "{}\xa0m²")])
def test_amounts_are_read_as_python_writes_them(decimal, thousands, unit, form):
    values = (RNG.normal(size=2000) * 10.0 ** RNG.integers(-1, 12, 2000)).round(2).tolist()
    marks = str.maketrans(".,", decimal + thousands)
    texts = [form.format(f"{value:,.2f}".translate(marks)) for value in values]
    assert read(texts, decimal=decimal, thousands=thousands, unit=unit)[1].tolist() == values


def test_signs_and_groups_of_amounts():
    good = {"-$3": -3, "$-3": -3, "($1,200)": -1200, "$(3)": -3, "\u22123": -3, "$1,23,456": 123456}
    assert read(good, thousands=",", unit="$")[1].tolist() == [*good.values()]
    bad = [
        "1,5",
        "1,23",
        "0,123",
        "1234,567",
        ",123",
        "1,234,",
        "1.2,345",
        "--$3",
        "$",
        "$3$",
        "3€",
    ]
    assert (read(bad, thousands=",", unit="$")[0] == WORD).all()


def test_measures():
    texts = ["", " a  b\n", "é", "电影 ok", "हिंदी"]
    expected = [[0, 2, 1, 2, 1], [0, 0, 0, 2, 0], [0, 0, 0, 0, 5]]
    assert read_cells(texts, Notation()).measures().tolist() == expected


def test_repeated_cells_are_found():
    pool = [1, 1.0, True, "1", None, 2**53, float(2**53)]
    cells = [pool[k] for k in RNG.integers(len(pool), size=99)]
    values, of_rows = distinct_objects(cells, 50)
    assert [repr(values[k]) for k in of_rows] == [*map(repr, cells)] and len(values) < 99
    assert distinct_objects([*range(99)], 50) is distinct_objects([1, []], 50) is None

    numbers = RNG.integers(-20, 20, 999) - 2**62
    values, of_rows = distinct_integers(numbers)
    assert (values[of_rows] == numbers).all() and values.tolist() == [*dict.fromkeys(numbers)]
    assert distinct_integers(np.array([-(2**63), 2**63 - 1] * 9)) is None


def test_rows_become_columns():
    rows = [{"a": 1}, MappingProxyType({"b": 2, "a": 3}), {}]
    assert columns_of_rows(rows) == (["a", "b"], [[1, 3, None], [None, 2, None]])
    assert columns_of_rows([{"a": 1}, [1]]) is None
