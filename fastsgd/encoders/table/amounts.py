"""Numbers as people write them, such as $3 or 441,501: how to read them, or what to advise."""

import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastsgd.encoders.table.cells import (
    FRACTION,
    GAP,
    LETTER,
    USUAL_GAPS,
    WORD,
    Cells,
    Example,
    Notation,
    read_cells,
    reader_of,
)
from fastsgd.io._table import SPACES, Table, quoted

if TYPE_CHECKING:
    import pyarrow as pa

Marks = tuple[str, str | None]  # Of decimals and of thousands.

MOST_UNITS = 8  # With more, the words after the numbers are names, as in 12 Broadway.
_PLAIN: Marks = ".", None
_MARKS: tuple[Marks, ...] = (
    _PLAIN, (".", ","), (",", None), (",", "."), (".", " "), (",", " "), (".", "'"), (",", "'"),
    (".", "_"),
)  # fmt: skip
_SPACE = "\\s\xa0\u202f"
_CURRENCY = "$\xa2-\xa5\u058f\u060b\u09f3\u0e3f\u17db\u20a0-\u20c0\uffe0\uffe1\uffe5\uffe6"
_SIGNS = f"-\u2212(){_SPACE}"  # A plus only comes first: 3+ is a category.
_GROUP = "[,'\u2019_ \xa0\u202f]"
_BY_POINTS = r"\d{1,3}(?:\.\d{3})+(?:,\d+)?"  # No point follows these, as one does in 10.100.200.7.
_DIGITS = (
    rf"(?:(?:\d+|\d{{1,3}}(?:{_GROUP}\d{{2,3}})*{_GROUP}\d{{3}})(?:[.,]\d+)?|[.,]\d+|{_BY_POINTS})"
)
_DRESSED = rf"^[{_SIGNS}%{_CURRENCY}+]*{_DIGITS}([eE][-+]?\d+)?[{_SIGNS}%{_CURRENCY}]*$"
# Only a currency comes first: Room 101 is a category. So are 12A and 1st.
_BEFORE = rf"[A-Z]{{0,3}}[{_CURRENCY}]|%|USD|EUR|GBP|CHF|JPY|CNY|INR|AUD|CAD|SEK|NOK|DKK"
_BEFORE += r"|AED|BRL|CZK|HKD|HUF|IDR|ILS|KRW|MXN|MYR|NGN|NZD|PLN|RUB|SGD|THB|TRY|TWD|ZAR"
_BEFORE += r"|ARS|BDT|CLP|COP|EGP|ISK|KES|PHP|PKR|RMB|RON|SAR|UAH|VND|(?:[Kk]r|R[sp]|Fr|zł)\.?"
_WORD = rf"(?:{LETTER}|[$%])(?:{LETTER}|[$./]){{0,11}}"
_AFTER = rf"[{_SPACE}]+{_WORD}(?: {_WORD})?[23]?|[^\x00-#&-`{{-\x7f]|{LETTER}{_WORD}|[ck]?m[23]"
_AMOUNT = (
    rf"^[{_SIGNS}+]*(?P<before>{_BEFORE})?[{_SIGNS}]*{_DIGITS}(?P<after>{_AFTER})?[{_SIGNS}]*$"
)
# No option reads these: <5, ="12", $1.5M, about 40, 3.2 ± 0.1, and digits of other scripts.
_MARKED = "<>~='\"\u2248\u2264\u2265\u200e\u200f\u202a"
_OTHER_DIGITS = "\u0660-\u0669\u06f0-\u06f9\u0966-\u096f\uff10-\uff19"
_DASH, _PRIMES = "\u2013", "\u2032\u2033"
_MEASURE = r"(?i:f(?:ee|oo)?t|in(?:ch(?:es)?)?|st|lbs?|oz|y(?:ea)?rs?|mo(?:nth)?s?|weeks?|days?)\.?"
_NEARLY = "|".join(
    [
        rf"^[{_MARKED}{_CURRENCY}]+[{_SIGNS}]*{_DIGITS}\D{{0,8}}$",
        rf"^(?i:about|approx\.?|ca\.|circa|from|up to|RM|R ) ?[{_CURRENCY}]?{_DIGITS}\D{{0,8}}$",
        rf"^-?{_DIGITS} ?± ?{_DIGITS}\D{{0,8}}$",
        rf"^[{_CURRENCY}]{_DIGITS}[kK]? ?(?:-|{_DASH}|to) ?[{_CURRENCY}]?{_DIGITS}\D{{0,12}}$",
        # In two parts: 5' 11", 5 ft 11 in, 12 3/4.
        rf"^(?:\d' ?\d\d?(?:\"|'')?|\d+ ?{_MEASURE},? (?:and )?\d+ ?{_MEASURE}|\d+ \d\d?/\d\d?)$",
        # As a program prints its objects: np.float64(1.5), [1.5], b'1.5'.
        r"^(?:[A-Za-z][\w.]*\(|\[+|b')'?-?\d+\.\d+'?[)\]]*$",
        # With a footnote, a power or a compass point: 1.5[3], 1.5 x 10^3, 1.5D+03, 1.5N.
        rf"^-?{_DIGITS} ?(?:\[\w{{1,3}}\]|\({_DIGITS} ?%\)|[x\xd7*] ?10\^-?\d+|D[-+]\d\d)$",
        rf"^\d{{1,3}}(?:\.\d+ ?°?|°[\d '\".{_PRIMES}]+) ?[NSEW]$",
        f"^-?[{_OTHER_DIGITS}]+(?:[.,\u066b\uff0e][{_OTHER_DIGITS}]+)?$",
    ]
)
# Whatever follows a number is a unit too, if the column has few such tails: 1.2K, 4.5 out of 5.
# Not so the letters of 12A, an ordinal's ending, or the rest of a code such as 555-0100.
_TAILED = (
    rf"^[{_SIGNS}+]*(?:{_BEFORE})?[{_SIGNS}]*{_DIGITS}"
    r"(?P<tail>[BGKLMTVW]|[.,]-|[+*'\"]|/(?:5|10|100)|[ /(][^\d].{0,24})$"
)
_MOST_TAILS = 4
_BY_POINTS_ALONE = re.compile(r"\D*[1-9]\d{0,2}\.\d{3}\D*")
_ORDINALS = {"st", "nd", "rd", "th"}


class _Reading(NamedTuple):
    total: float  # Marks that give the same total give the same numbers.
    has_fractions: bool


class AmountSurvey:
    """Which units a column's words have, and which marks read all of them as numbers."""

    def __init__(self) -> None:
        self.n_amounts = self.n_dressed = self._n_nearly = self._n_tailed = 0
        self._tails: set[str] = set()
        self.units: dict[str, Example] = {}
        self.first_other: Example | None = None  # A word that is no amount.
        self._first_misfit: Example | None = None  # One that the table's own marks do not read.
        self._fitting = dict.fromkeys(_MARKS, _Reading(0.0, False))

    def add(self, cells: Cells, is_word: np.ndarray) -> None:
        found = cells.matching(f"{_AMOUNT}|{_DRESSED}", is_word)
        if (others := is_word & ~found).any():
            self.first_other = self.first_other or cells.first(others)
            self._add_others(cells, others)
        if not found.any() or len(self.units) > MOST_UNITS:
            return
        from fastsgd.io._arrow import from_numpy, to_numpy

        texts, counts = cells.arrow.filter(from_numpy(found)), cells.counts[found]
        self.n_amounts += int(counts.sum())
        self.n_dressed += int(counts[are_dressed_numbers(texts)].sum())
        places, units = np.flatnonzero(found), _units_of(texts).dictionary_encode()

        def first(flagged: np.ndarray) -> Example:
            return cells.first(np.isin(np.arange(len(found)), places[flagged]))

        for k, unit in enumerate(units.dictionary[: MOST_UNITS + 1].to_pylist()):
            if unit not in self.units:
                self.units[unit] = first(to_numpy(units.indices) == k)
        own = cells.notation.decimal, cells.notation.thousands
        for marks, reading in list(self._fitting.items()):
            tried = read_cells(texts, _notation(marks, self.unit))
            kinds, numbers = tried.kinds, tried.numbers
            if (misfits := kinds == WORD).any():
                del self._fitting[marks]
                if marks == own:
                    self._first_misfit = first(misfits)
            else:
                total = reading.total + float(np.abs(numbers).clip(max=1e150).sum())
                self._fitting[marks] = _Reading(total, reading[1] or (kinds == FRACTION).any())

    def _add_others(self, cells: Cells, others: np.ndarray) -> None:
        nearly = cells.matching(_NEARLY, others)
        self._n_nearly += int(cells.counts[nearly].sum())
        if len(self._tails) > _MOST_TAILS:
            return
        if (tailed := cells.matching(_TAILED, others & ~nearly)).any():
            from fastsgd.io._arrow import from_numpy, pc

            (tails,) = pc.extract_regex(cells.arrow.filter(from_numpy(tailed)), _TAILED).flatten()
            self._tails.update(tails.unique()[: _MOST_TAILS + 1].to_pylist())
            self._n_tailed += int(cells.counts[tailed].sum())

    @property
    def n_nearly(self) -> int:
        """The words that are amounts to a person, but that nothing reads."""
        return self._n_nearly + self._n_tailed * (len(self._tails) <= _MOST_TAILS)

    @property
    def unit(self) -> str:
        return next((unit for unit in self.units if unit), "")

    @property
    def has_units(self) -> bool:
        return bool(self.unit) and len(self.units) <= MOST_UNITS and not _ORDINALS & {*self.units}

    def reading(self, table: Table) -> tuple[Marks, bool] | None:
        """The marks that read all as amounts of one unit, and whether some have fractions.

        Beside a unit, the cells may show the marks themselves, as $1,200.50 and 3,5 kg do.
        """
        if self.first_other or len(self.units) != 1 or not self.has_units:
            return None
        marks = table.dialect.decimal, table.dialect.thousands
        if marks not in self._fitting:
            if marks != _PLAIN or len({each.total for each in self._fitting.values()}) != 1:
                return None
            marks = next(iter(self._fitting))
        return marks, bool(self._fitting[marks].has_fractions)

    def fault(self, name: str | None, table: Table, notation: Notation) -> tuple[Example, str]:
        """A cell that keeps the column from being read as numbers, and what would mend it.

        `name` is None for a column that takes no role.
        """
        units = [unit for unit in self.units if unit]
        if len(units) > 1:
            return self.units[units[1]], (
                f"Its unit differs from that of {self.units[units[0]]}. Write all in one unit."
            )
        if example := self._first_misfit or self.first_other:
            preferred = tuple(self._fitting)
            return example, number_advice(example.text, table, notation, self.unit, preferred)
        if name is None:
            return self.units[self.unit], "Write all its numbers with that unit, or none."
        option = table.dialect.option("numeric", [name])
        return self.units[self.unit], f"If the plain numbers have that unit too, pass {option}."


def are_dressed_numbers(texts: "pa.Array") -> np.ndarray:
    """Which are surely numbers to a person, such as 1,5 or 1 200 or $3 or 12%."""
    from fastsgd.io._arrow import pc, to_numpy

    return to_numpy(pc.match_substring_regex(texts, _DRESSED))


def doubt_of_points(cells: Cells) -> str:
    """A warning if the points in 950, 1.200 and 12.345, or in 1.200 €, seem to mark thousands.

    No program prints three decimals for some numbers, even if the last is 0, and none for others.
    """
    if not cells.is_text or cells.notation.decimal != "." or cells.notation.thousands:
        return ""
    first, n_plain, n_round, kinds = None, 0, 0, cells.kinds
    for place in range(0, len(kinds), len(kinds) // 200 + 1):
        text = cells.written(place).strip()
        if _BY_POINTS_ALONE.fullmatch(text):
            first, n_round = first or text, n_round + bool(re.search(r"0\D*$", text))
        elif re.fullmatch(r"\D*[1-9]\d{0,2}\D*", text):
            n_plain += 1
        elif kinds[place] != GAP and text != "0":
            return ""
    if first is None or not (
        (n_round > 1 and n_plain > 1) or re.search(f"[{_CURRENCY}]|kr", first)
    ):
        return ""
    from fastsgd.io._arrow import from_strings

    unit = _units_of(from_strings([first]))[0].as_py()
    advice = number_advice(first, cells.table, cells.notation, unit)
    return (
        f"Column {quoted(cells.name)} has numbers such as {quoted(first)}, whose point is read as "
        f"a decimal point, but seems to mark thousands. {advice}"
    )


def amounts_of(cells: Cells) -> np.ndarray:
    """The numbers, also if all but 0 have one unit. NaN for a cell that is none."""
    if cells.reading.highest == WORD and not np.nan_to_num(cells.numbers).any():
        survey = AmountSurvey()
        survey.add(cells, cells.kinds == WORD)
        if reading := survey.reading(cells.table):
            reader = reader_of(cells.notation, "numeric", _notation(reading[0], survey.unit))
            return reader.prepared(cells.reading).numbers
    return cells.numbers


def read_amounts(table: Table, name: str) -> np.ndarray:
    cells = Cells.named(table, name)
    if (unfit := ~np.isfinite(numbers := amounts_of(cells))).any():
        example, advice = cells.first(unfit), "Write a plain number there."
        if (words := unfit & (cells.kinds == WORD)).any():
            survey = AmountSurvey()
            survey.add(cells, words)
            example, advice = survey.fault(None, table, cells.notation)
        raise ValueError(
            f"Column {quoted(name)} has {example}, which is not a finite number. {advice}"
        )
    return cells.by_row(numbers)


def number_advice(
    text: str, table: Table, notation: Notation, unit: str = "", preferred: tuple[Marks, ...] = ()
) -> str:
    """Each way to read this cell as a number, the `preferred` first, or else other mends."""
    dialect, ways = table.dialect, dict[float, str]()
    own = dialect.decimal, dialect.thousands
    as_it_is = read_cells([text], _notation(own, unit)).numbers[0]
    for marks in sorted(_MARKS, key=lambda each: (each not in preferred, each[0] != own[0])):
        number = float(read_cells([text], _notation(marks, unit)).numbers[0])
        if np.isfinite(number) and number != as_it_is:
            options = [dialect.option("decimal", marks[0])] * (marks[0] != own[0])
            options += [dialect.option("thousands", marks[1])] * (marks[1] not in (None, own[1]))
            drop = f" without {dialect.option('thousands')}" * bool(own[1] and not marks[1])
            ways.setdefault(number, (" " if dialect.in_shell else ", ").join(options) + drop)
    if ways:
        choices = ", or ".join(f"{way} if that is {number:.15g}" for number, way in ways.items())
        if table.places is not None:
            return f"Pass {choices}."
        readers = "fit_stream" + " or pandas.read_csv" * (text.isascii() and not unit)
        return f"Make numbers of the column, or have {readers} read its file with {choices}."
    mend = "Write a plain number there (in a spreadsheet, the format General), or leave it empty."
    if table.places is None:
        mend = "Put a number there, or None for a gap."
    return f"{mend} {gap_advice(text, table, notation)}".strip()


def gap_advice(text: str, table: Table, notation: Notation) -> str:
    """Nothing for a cell with digits, which is likelier a value, unless it is like #DIV/0!."""
    is_value = any(map(str.isdigit, text)) and not text.endswith("!")
    if is_value or len(text) > 40 or not text.isprintable():
        return ""
    words = [*(() if notation.missing == USUAL_GAPS else notation.missing), text.strip(SPACES)]
    option = table.dialect.option("missing", words)
    return f"If it means a gap, train with {option} and any other such word."


def _notation(marks: Marks, unit: str) -> Notation:
    return Notation((), decimal=marks[0], thousands=marks[1], unit=unit)


def _units_of(texts: "pa.Array") -> "pa.Array":
    from fastsgd.io._arrow import pc, text_scalar

    parts, nothing = pc.extract_regex(texts, _AMOUNT), text_scalar("")
    units = pc.binary_join_element_wise(*parts.flatten(), nothing)
    return pc.utf8_trim(units.fill_null(nothing), SPACES + "\u202f")
