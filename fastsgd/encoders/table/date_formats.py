"""Dates that cannot be read as they stand: how to tell them, and the format that reads them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from fastsgd.encoders.table.cells import LETTER
from fastsgd.io._dialect import Dialect

_YEAR = r"(19|20)\d\d"
# How the months begin in English, German, French, Spanish, Italian and Portuguese.
_MONTH = (
    "(jan|ene|gen|f[eé][bv]|m[aä]r|a[pvb]r|ma[yig]|ju[nil]|giu|lug|aug|aoû|ago|se[pt]|o[cktu]t|nov"
    "|d[eéi][cz])"
)
_MONTH_NAME = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|(nov|dec)(ember)?"
)
_WEEKDAY = "(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?"
_PART = rf"([-+/.,:'()\[\] \d]|{_MONTH_NAME}|{_WEEKDAY}|[ap]m|st|[nr]d|th|at|of|gmt|utc)"
_TWO_OF_MONTH, _TWO_OF_DAY = "(0[1-9]|1[012])", r"(0[1-9]|[12]\d|3[01])"
_DAYS = (
    rf"{_YEAR}[-/._ :]+\d\d?[-/._ :]+\d\d?",
    rf"\d\d?[-/._ ]+\d\d?[-/._ ]+{_YEAR}",
    rf"\d\d?{LETTER}{{0,2}}[-/., ]*(de |of )?{LETTER}{{3,12}}[-/., ]*(de )?{_YEAR}",
    rf"{_MONTH}{LETTER}{{0,6}}[-/., ]+\d\d?{LETTER}{{0,2}}[-/., ]+([\d:]{{5,8}} (\S+ )?)?{_YEAR}",
    rf"{_YEAR} ?[年년] ?\d\d? ?[月월]( ?\d\d? ?[日일])?",
    r"\d\d?/\d\d?/\d\d",
)
_PERIOD = r"q[1-4]|w(k|eek)? ?\d\d?(-\d)?"
_OTHERS = (
    rf"(fy ?)?{_YEAR}[-/](0?[1-9]|1[012])|{_YEAR}-([0-2]\d\d|3[0-6]\d)",
    rf"(0?[1-9]|1[012])[-/]{_YEAR}",
    rf"(fy ?)?{_YEAR}[- ]?({_PERIOD}|m\d\d)|({_PERIOD})[-/, ]*(fy ?)?{_YEAR}",
    rf"{_DAYS[0]} ?(/|-|to) ?{_DAYS[0]}",
    rf"{_MONTH}{LETTER}{{0,6}}[-/., ]+(de )?{_YEAR}|{_YEAR}[-/ ]{_MONTH}",
    rf"{_MONTH}[-/ ']\d\d?|\d\d?[-/ ]{_MONTH}([-/ ]\d\d)?",
    rf"{_TWO_OF_MONTH}[-/]{_TWO_OF_DAY}|{_TWO_OF_DAY}(/{_TWO_OF_MONTH}|\.{_TWO_OF_MONTH}\.)",
    r"\d\d? ?[月월] ?\d\d? ?[日일]|([01]\d|2[0-3])\.[0-5]\d\.[0-5]\d|/date\(\d+\S*\)/",
    # A clock or a month, in any order with the other parts of a date, and nothing else.
    rf"{_PART}*(\d:\d\d|\d\W*({_MONTH_NAME})|({_MONTH_NAME})\W*\d){_PART}*(\([a-z ]+ time\))?",
    rf"{_YEAR}\d{{4}}[t _-]\d{{4,6}}z?",
    r"(-?\d+ days?,? )?\d{1,3}[:h]\d\d(:\d\d)?([.,]\d+)?( ?[a-z.]{1,5})?",
    r"\d{1,2} ?[ap]\.?m\.?",
    r"\d+ ?[dhm][a-z]{0,6},?( ?\d+ ?[hms][a-z]{0,6},?){1,3}|pt(\d+[hms]){1,3}",
)
# With a weekday before it, and a time or a zone after it.
LIKE_A_DATE = (
    rf"(?i)^[\s']*(({LETTER}{{2,12}}[.,]? )?({'|'.join(_DAYS)})"
    r"([a-z.,:_ -]{1,6}\d\d?[-:.h]?\d\d\S*)?"
    rf"\.?( \S{{1,20}}){{0,2}}|{'|'.join(_OTHERS)})\s*$"
)

_CLOCK = r"\d\d?:\d\d(:\d\d(?:([.,])\d+)?)?(?:( ?)([AaPp][Mm]))?(?:( ?)([-+]\d\d:?\d\d))?"
# Of four numbers between colons, as in SAS's 19OCT21:19:44:44, the clock is the last three.
_PIECE = rf"(?s){_CLOCK}(?!\d|:\d\d\b)|\d+|[^\W\d_]+|."
_LINKS = frozenset(["T", "Z", "at", "of", *"年月日년월일"])
_KNOWN = {"y": "%Y", "m": "%[bBm]", "d": "%d"}
_LONG_RUNS = {4: "%Y", 6: "%H%M%S", 8: "%Y%m%d"}


def format_advice(name: str, text: str, orders: Sequence[str], dialect: Dialect) -> str:
    """With a format for each of the orders that reads this cell. A year seldom comes first."""
    by_order = (format_of(text, order) for order in sorted(orders, key=lambda each: each == "year"))
    formats = [each for each in dict.fromkeys(by_order) if each]
    options = " or ".join(dialect.option("dates", {name: each}) for each in formats)
    if not formats and not re.search(_YEAR, text):
        return "Write dates as YYYY-MM-DD, times of day as HH:MM, and durations as numbers."
    if not formats:
        return "Write the dates as YYYY-MM-DD."
    if not re.search("%[dY]", formats[0]):  # Sep 11 is likelier a day than a month of 2011.
        return (
            "If that is a day without its year, write the dates as YYYY-MM-DD. Only if it is a "
            f"month and a year, train with {options}."
        )
    return f"Train with {options} to give the format, or write the dates as YYYY-MM-DD."


def format_of(text: str, order: str) -> str | None:
    """The one by which `strptime` reads the text, if there is one."""
    text = text.strip()
    pieces = [found[0] for found in re.finditer(_PIECE, text)]
    codes = [_code(piece) for piece in pieces]
    known, open_places = "".join(filter(None, codes)), [k for k, c in enumerate(codes) if c is None]
    starts_with_year = "%Y" in codes[: min(open_places, default=0)]
    parts = "ymd" if starts_with_year else {"year": "ymd", "day": "dmy", "month": "mdy"}[order]
    left = [part for part in parts if not re.search(_KNOWN[part], known)]
    if len(open_places) < len(left):  # 03/2018 and Mar-18 lack the day, and 18-Mar the year.
        left.remove(
            "y" if "y" in left and open_places[:1] == [0] else "d" if "d" in left else left[0]
        )
    if "%H" in known or "%I" in known:  # In Oct 17 09:30 it is the year that lacks.
        left = left if "d" in left or "%d" in known else []
    if len(open_places) != len(left) or any(not pieces[k].isdigit() for k in open_places):
        return None
    for k, part in zip(open_places, left, strict=True):
        codes[k] = f"%{part}"
    spelling = "".join(map(str, codes))
    with suppress(ValueError, re.error):
        # Without a year, Python would warn that February 29 cannot be read.
        if re.search("%[Yy]", spelling) and datetime.strptime(text, spelling):
            return spelling
    return None


def _code(piece: str) -> str | None:
    """None for a number that its place must explain, or for a word that may name a month."""
    if clock := re.fullmatch(_CLOCK, piece):
        seconds, point, space, half, gap, zone = clock.groups()
        code = ("%I:%M" if half else "%H:%M") + ":%S" * bool(seconds) + f"{point}%f" * bool(point)
        return code + f"{space}%p" * bool(half) + f"{gap}%z" * bool(zone)
    if piece.isdigit():
        return _LONG_RUNS.get(len(piece))
    if not piece.isalpha() or piece in _LINKS:
        return piece.replace("%", "%%")
    for code in ("%b", "%B", "%a", "%A"):
        with suppress(ValueError):
            datetime.strptime(piece, code)
            return code
    return piece if piece.isupper() and piece.endswith("T") else None  # A zone, such as AEST.
