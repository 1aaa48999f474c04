"""Cells that are nearly numbers or dates are read, or get a message whose mend works."""

import ast
import re
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest

from fastsgd import TableEncoder
from tests.tables import assert_same_rows, named_rows

RNG = np.random.default_rng(0)
PRICES = RNG.integers(100_000, 900_000, 200).tolist()
MOMENTS = [
    datetime(2021, 1, 1) + timedelta(minutes=k) for k in RNG.integers(10**6, size=200).tolist()
]


def table_of(cells):
    return {"x": cells, "other": np.arange(len(cells)) % 2}


def encoded(cells, **settings):
    encoder = TableEncoder(**settings)
    X = encoder.fit_transform(table_of(cells))
    assert_same_rows(encoder.transform(table_of(cells)), X)
    return X


def message_of(cells):
    """Warnings are errors in these tests."""
    with pytest.raises((ValueError, UserWarning), match="Column 'x'") as caught:
        encoded(cells)
    assert "--" not in str(caught.value)
    return str(caught.value)


def advised(message, name):
    return [ast.literal_eval(each) for each in re.findall(rf"{name}=(\{{.*?\}}|\[.*?\])", message)]


@pytest.mark.parametrize("numbers", [PRICES, [k / 100 - 5000 for k in PRICES], [0, 36, 60] * 20])
@pytest.mark.parametrize(
    "form", ["${}", "{} €", "{}%", "{} kr", "{}m²", "USD {}", "R$\xa0{}", "{} sq ft", "PLN {}"]
)
def test_amounts_of_one_unit_are_numbers(numbers, form):
    cells = [form.format(number) if number else "0" for number in numbers]
    assert_same_rows(encoded([*cells, None]), encoded([*numbers, None]))
    encoder = TableEncoder().fit(table_of(cells))
    assert_same_rows(encoder.transform(table_of(numbers)), encoded(numbers))
    with pytest.raises(ValueError, match=r"'3 £' in row 0 .* not a number in"):
        encoder.transform(table_of(["3 £"]))


@pytest.mark.parametrize(("form", "marks"), [("${}", ".,"), ("{} €", ",."), ("{} kr", ", ")])
def test_amounts_may_show_their_own_marks(form, marks):
    numbers = [k / 100 for k in PRICES]
    cells = [form.format(f"{k:,.2f}".translate(str.maketrans(".,", marks))) for k in numbers]
    assert_same_rows(encoded(cells), encoded(numbers))


@pytest.mark.parametrize("form", ["{:,}", "${:,}", "{:,} kr"])
def test_groups_of_three_are_first_taken_for_thousands(form):
    cells = [form.format(price) for price in PRICES]
    thousands = f"thousands=',' if that is {PRICES[0]}"
    decimal = f"decimal=',' if that is {PRICES[0] / 1000}"
    assert f"{thousands}, or {decimal}" in message_of(cells)
    if form == "{:,}":
        assert f"{decimal}, or {thousands}" in message_of([*cells, "1,5"])


@pytest.mark.parametrize(
    ("odd", "form", "mend"),
    [
        ("3 €", "${}", None),
        ("500 g", "{} kg", None),
        ("$3", "{}", "numeric"),
        ("ask us", "{} kr", "missing"),
        ("free", "${}", "missing"),
        ("n.a.", "{}", "missing"),
    ],
)
def test_amounts_that_are_not_read_get_a_message(odd, form, mend):
    cells = [*map(form.format, PRICES), odd]
    message = message_of(cells)
    assert f"{odd!r} in row 200" in message and advised(message, "categorical") == [["x"]]
    encoded(cells, categorical=["x"])
    if mend:
        expected = encoded([*PRICES, 3 if mend == "numeric" else None])
        assert_same_rows(encoded(cells, **{mend: advised(message, mend)[0]}), expected)


@pytest.mark.parametrize(
    "form", ["Room {}", "{}A", "{}th", "v{}.0", "{}-{}", "Windows {}", "{}+", "SKU-2020-{}", "<{}"]
)
def test_names_with_numbers_stay_categories_in_silence(form):
    cells = [form.format(k, k + 9) for k in range(4, 11)] * 30
    assert TableEncoder().fit(table_of(cells)).roles_["x"] == "categorical"


@pytest.mark.parametrize(
    "form",
    [
        "<{}", '="{}"', "'{}", "${}M", "{} ± 0.5", "\u200e{}", None, "{}K", "{},-", "CHF {}.-",
        "{}+", "about {}", "RM{}", "{} € / m²", "{} miles per hour", "{}/100", "${0} - ${0}0",
        "{} 3/4", "{} ft 4 in", "{} Years and 3 Months", "np.float64({}.5)", "[{}.5]", "b'{}.5'",
        "{}[12]", "{} (4%)", "1.{} x 10^3", "1.{}D+03", "47.{}N",
    ],
)  # fmt: skip
def test_amounts_that_nothing_reads_get_a_message(form):
    wide = str.maketrans("0123456789", "".join(map(chr, range(0xFF10, 0xFF1A))))
    cells = [form.format(price) if form else str(price).translate(wide) for price in PRICES] * 2
    assert f"looks like amounts, but is not read as such, because of {cells[0]!r}" in message_of(
        cells
    )
    encoded(cells, categorical=["x"])


@pytest.mark.parametrize("form", ["{}K", "{} kg"])
def test_amounts_among_more_plain_numbers_get_a_message(form):
    cells = [form.format(price) if price % 3 == 0 else str(price) for price in PRICES] * 2
    assert "looks like amounts" in message_of(cells)


@pytest.mark.parametrize(
    "spell",
    [
        lambda k: f"{k % 200 + 10}.{k % 97 + 100}.{k % 89 + 100}.{k % 83}",
        lambda k: f"555-{k % 900 + 100}-{k % 9000 + 1000}",
        lambda k: f"{k % 30 + 1}{'ABCDEFGHK'[k % 9]}",
        lambda k: f"{k % 90 + 1}{'AB'[k % 7 // 4]}",
        lambda k: f"{k % 90} {('Elm', 'Oak', 'Ash', 'Fir', 'Yew')[k % 7 % 5]} Tree Lane West",
        lambda k: f"{k % 9 * 10 + 10}-{k % 9 * 10 + 19}",
        lambda k: f"Mark {k % 16}:{k % 30 + 10}",
    ],
    ids=["hosts", "phones", "seats", "flats", "streets", "ages", "verses"],
)
def test_many_names_with_numbers_are_no_near_miss(spell):
    roles = TableEncoder().fit(table_of([*map(spell, PRICES)] * 2)).roles_
    assert roles["x"] in ("categorical", "text")


def test_points_that_seem_to_mark_thousands():
    numbers = [price // 2000 * 10 for price in PRICES]
    for form, cells in (("{:,}", numbers), ("{:,} €", [k + 1000 for k in numbers])):
        message = message_of(cells := [form.format(k).replace(",", ".") for k in cells])
        assert re.search(r"'(\d)\.(\d+)( €)?', whose point .* if that is \1\2\.", message)
        encoded(cells, numeric=advised(message, "numeric")[0])
    for form in ("{:.3f}", "{:g}", "{:.3f} kg"):
        encoded([form.format(k / 1000 + 1) for k in [*numbers, 1000, 2000, 3000]])


def test_a_month_with_a_small_number_is_first_taken_for_a_day():
    message = message_of([f"{moment:%b %d}" for moment in MOMENTS])
    assert message.index("a day without its year") < message.index("Only if") < message.index("%y")


def test_a_format_does_not_apply_to_a_typed_date():
    encoder = TableEncoder(dates={"x": "%Y-%d-%m"}).fit({"x": ["2024-01-02", "2024-02-01"]})
    given = encoder.transform({"x": [datetime(2024, 1, 2), "2024-01-02"]})
    assert_same_rows(given, encoder.transform({"x": ["2024-02-01", "2024-01-02"]}))


def test_a_code_among_whole_numbers_is_first_taken_for_one():
    message = message_of([*map(str, RNG.integers(98100, 98120, 200)), "98115-4820"])
    assert re.search(r"from 0\)\. If these are categories, pass categorical=\['x'\]", message)


@pytest.mark.parametrize(
    "form",
    [
        "%A, %B %d, %Y",
        "%d. %m. %Y",
        "%Y-%m-%d %H:%M:%S GMT",
        "%Y年%m月%d日",
        "%b-%Y",
        "%a %d %b %Y",
    ],
)
def test_more_spellings_of_dates(form):
    cells = [moment.strftime(form) for moment in MOMENTS]
    assert_same_rows(encoded(cells), encoded([datetime.strptime(cell, form) for cell in cells]))


@pytest.mark.parametrize(
    "form",
    [
        "%d/%m/%y", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%Y-%m", "%m/%Y",
        "%b-%y", "%a %b %d %H:%M:%S %Y", "%Y-%m-%d %H:%M AEST", "%Y%m%dT%H%M%S", "%d %m %Y",
        "%B %d, %Y at %I:%M %p", "%Y년 %m월 %d일", "%Y_%m_%d", "%d/%b/%Y:%H:%M:%S",
        "%H:%M %d/%m/%Y", "%I:%M %p, %b %d, %Y", "[%Y-%m-%d %H:%M]", "%Y%m%d %H:%M",
        "%d%b%y:%H:%M:%S",
    ],
)  # fmt: skip
def test_an_advised_format_reads_the_column(form):
    cells = [moment.strftime(form) for moment in MOMENTS if moment.day <= 12]
    formats = advised(message_of(cells), "dates")
    assert {"x": form} in formats or {"x": form.replace("%b", "%B")} in formats
    for each in formats:
        encoded(cells, dates=each)
    moments = [datetime.strptime(cell, form) for cell in cells]
    assert_same_rows(encoded(cells, dates={"x": form}), encoded(moments))


@pytest.mark.parametrize(
    "form",
    [
        "%d mars %Y",
        "%d de enero de %Y",
        "%Y-W%W",
        "%YQ1",
        "Week %W %Y",
        "%Y-%j",
        "FY%Y-%m",
        "%Y-%m-%d/%Y-%m-28",
        "%d-%b",
        "%M:%S",
        "%d days 0%H:%M",
        "%Hh %Mm",
        "PT%MM%HS",
        "%I%p",
        "%Y:%m:%d %H:%M",
        "%d %B",
        "%m/%d",
        "%d.%m.",
        "%b %d %H:%M:%S",
        "%a %H:%M",
        "%H.%M.%S",
        "%a %b %d %Y %H:%M:%S GMT+0100 (Central European Standard Time)",
    ],
)
def test_dates_that_no_format_reads_get_a_message(form):
    message = message_of([moment.strftime(form) for moment in MOMENTS])
    assert "looks like dates" in message and "dates=" not in message


@pytest.mark.parametrize("n_others", [2, 150])
def test_words_among_dates(n_others):
    message = message_of(cells := [*map(str, MOMENTS), *["never"] * n_others])
    mended = encoded(cells, missing=advised(message, "missing")[0])
    assert_same_rows(mended, encoded([*MOMENTS, *[None] * n_others]))


@pytest.mark.parametrize("settings", [{}, {"dates": ["x"]}])
def test_times_of_day(settings):
    times = [moment.time() for moment in MOMENTS]
    encoder = TableEncoder(**settings).fit({"x": times})
    seconds = np.array([3600 * each.hour + 60 * each.minute for each in times])
    expected = {"x hour=11": 1, "x": (41916 - seconds.mean()) / seconds.std()}
    for cell in (time(11, 38, 36), "11:38:36", "11:38:36 am"):
        assert named_rows(encoder, {"x": [cell]}) == [pytest.approx(expected, rel=1e-4)]
    assert encoder.roles_ == {"x": "time"}
    assert_same_rows(encoded([f"{each:%H:%M}" for each in times], **settings), encoded(times))
    with pytest.raises(ValueError, match="not a time of day"):
        encoder.transform({"x": ["noon"]})


def test_years_of_two_digits_that_land_in_the_future():
    births = ["15-Jan-85", "3-Feb-99", "15-Jan-67"] * 9
    assert "'15-Jan-67' in row 2 (counting from 0), which is read as the year 2067" in message_of(
        births
    )
    encoder = TableEncoder().fit({"x": ["15-Jan-1985", "3-Feb-2067", "2066-01-01 10:00+0100"]})
    with pytest.warns(UserWarning, match="2067"):
        encoder.transform({"x": births})


@pytest.mark.parametrize("ends", [["9999-12-31"], ["2999-12-31", "9999-12-31", "1900-01-01"]])
def test_dates_that_mean_never_leave_the_trend_alone(ends):
    real = [f"{moment:%Y-%m-%d}" for moment in MOMENTS]
    trend = encoded(real + ends * 25)[:, 0].toarray().ravel()
    assert trend[:200].std() == pytest.approx(1, abs=0.01) and np.abs(trend).max() < 4


@pytest.mark.parametrize("n_buckets", [None, 4096])
def test_codes_that_read_as_one_number_stay_apart(n_buckets):
    cells = ["4758E590", "1123E771", "3.1", "3.10", "1E3", "1000", "7", "7.0"]
    encoder = TableEncoder(categorical=["x"], n_buckets=n_buckets)
    columns = encoder.fit_transform({"x": cells}).indices.tolist()
    assert len(set(columns)) == 7 and columns[-1] == columns[-2]
    assert encoder.transform({"x": [3.1, 7]}).indices.tolist() == [columns[2], columns[6]]
    for others in (["beta"] * 9, pd.Categorical(cells[2:4])):
        table = {"x": cells[2:4] + others if isinstance(others, list) else pd.Series(others)}
        assert {"x=3.1", "x=3.10"} <= set(TableEncoder().fit(table).get_feature_names_out())


def test_missing_says_what_a_gap_is():
    table = {"land": ["NA", "EU", "?", ""] * 9, "age": [-999, 31.5, 40, None] * 9}
    encoder = TableEncoder(missing=["?", -999]).fit(table)
    rows = named_rows(encoder, {"land": ["NA", "?"], "age": ["-999.0", "?"]})
    assert rows == [
        {"land=NA": 1, "age is missing": 1},
        {"land is missing": 1, "age is missing": 1},
    ]
    with pytest.raises(ValueError, match=re.escape("missing=['?', '-999', 'NA']")):
        encoder.transform({"land": ["EU"], "age": ["NA"]})


@pytest.mark.parametrize("n_buckets", [None, 4096])
def test_combining_marks_belong_to_the_word(n_buckets):
    encoder = TableEncoder(text=["x"], n_buckets=n_buckets)
    X = encoder.fit_transform({"x": ["कला की बात।", "काली किला, ভালো ছবি"]})
    assert X.getnnz(axis=1).tolist() == [3, 4] and len(set(X.indices)) == 7
    assert n_buckets or "x: काली" in encoder.get_feature_names_out()
