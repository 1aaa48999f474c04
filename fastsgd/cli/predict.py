"""fastsgd predict"""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from fastsgd.cli.output import plain_label, printable
from fastsgd.cli.reading import load_model, read_numbers
from fastsgd.core.rows import Scored
from fastsgd.core.threads import thread_count
from fastsgd.files.batch import Batch
from fastsgd.fitting.answers import Answers, AnyAnswers
from fastsgd.fitting.recipes import require_linear
from fastsgd.io._table import Table

if TYPE_CHECKING:
    from fastsgd.encoders.reasons import Reasons

_CONTROL = re.compile(r"[\x00-\x08\n-\x1f\x7f-\x9f\u2028\u2029]")
# What a spreadsheet would work out: a leading sign, unless a plain number follows.
_FORMULA = re.compile(r"\s*(?![-+]([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?\s*\Z)[=+@-]")
_SPLITS = re.compile(r'[,;\t|"\n]')  # A spreadsheet may split a line at any of these.


def run(arguments: Namespace) -> None:
    saved, tables = load_model(arguments)
    model = saved.answers(thread_count(arguments.jobs))
    if arguments.proba and not isinstance(model, Answers):
        raise ValueError(
            "A label tree scores only its best labels. Pass --top in place of --proba."
        )
    if arguments.proba and isinstance(model, Answers) and not model.has_probabilities:
        raise ValueError(
            f"--proba needs a classifier with loss log_loss or modified_huber, and this is "
            f"{saved.kind} with loss {model.criterion.loss}."
        )
    if arguments.top and model.labels.classes is None:
        raise ValueError(f"--top needs a classifier, and this is {saved.kind}.")
    # A bar would get between predictions that go to the same terminal.
    verbose = int(sys.stderr.isatty() and not sys.stdout.isatty())
    keep, explainer = arguments.keep or [], None
    if arguments.explain:
        from fastsgd.fitting.explaining import Explainer

        require_linear(saved.recipe, "--explain")
        names = tables.columns if tables and saved.encoder is None else None
        explainer = Explainer(saved.fitted, saved.encoder and saved.encoder.encoding, names)
    as_csv = keep or ((arguments.top or explainer) and not arguments.json)
    spell: Callable[[Any], str] = _cell if as_csv else _as_written if arguments.json else _label
    parts: Iterable[tuple[Batch | None, Table | None]]
    if tables is None:
        spell = json.dumps if arguments.json else spell
        answers = _Answers(model, arguments, lambda label: spell(plain_label(label)), ",")
        parts = ((rows, None) for rows in read_numbers(saved, arguments, False, verbose))
    else:
        answers = _Answers(model, arguments, spell, tables.label_separator)
        read = tables.tables(arguments.data, keep, verbose)
        parts = ((tables.rows(table) if table.n_rows else None, table) for table in read)
    # The header waits for the first part, which may show that DATA cannot be read.
    lines = [",".join(map(_cell, [*keep, *answers.header()]))] if as_csv else []
    for rows, table in chain(parts, [(None, None)]):
        if rows is not None:
            saved.fitted.schema.require_width(rows.X.shape[1], saved.kind)
            told = answers.lines(rows.X, saved.offset_for(rows.X, rows.data.offset))
            if explainer:
                given = tables.given(tables.features(table)) if tables and table else rows.X
                reasons = explainer.reasons(given, arguments.explain, rows.data.offset, warns=False)
                told = map(answers.explained, told, reasons)
            cells = [map(_cell, table.written(name)) for name in keep if table]
            lines += map(",".join, zip(*cells, told, strict=True)) if cells else told
        sys.stdout.write("\n".join([*lines, ""]))
        sys.stdout.flush()
        lines = []


class _Answers:
    """What is printed of each row, beside any kept cells. `spell` writes a label, or a cell."""

    def __init__(
        self,
        model: AnyAnswers,
        arguments: Namespace,
        spell: Callable[[Any], str],
        separator: str | None,
    ) -> None:
        self._model, self._arguments, self._separator = model, arguments, separator or ","
        self._spell, self._spelt, self._labels = spell, cache(spell), model.labels
        self._named = lru_cache(1 << 16)(_cell)

    def header(self) -> list[object]:
        if top := self._arguments.top:
            ranks = range(1, min(top, len(self._labels.array)) + 1)
            return [f"{name}_{rank}" for rank in ranks for name in ("label", "score")]
        if self._arguments.proba:
            return self._labels.array.tolist()
        ranks = range(1, (self._arguments.explain or 0) + 1)
        return [
            "prediction",
            *(f"{name}_{k}" for k in ranks for name in ("reason", "contribution")),
        ]

    def explained(self, prediction: str, reasons: "Reasons") -> str:
        """A row with fewer reasons than were asked for ends in empty cells."""
        if self._arguments.json:
            return f'{{"prediction": {prediction}, "reasons": {json.dumps(reasons)}}}'
        cells = "".join(f",{self._named(name)},{size}" for name, size in reasons)
        return prediction + cells + ",," * (self._arguments.explain - len(reasons))

    def lines(self, X: Scored, offset: np.ndarray | None) -> Iterable[str]:
        model, arguments, as_json = self._model, self._arguments, self._arguments.json
        if arguments.proba:
            assert isinstance(model, Answers)
            chances = model.probabilities(X, offset).tolist()
            return _lists(chances, "," if arguments.keep else " ", as_json)
        if arguments.top:
            labels, scores = model.top_k(X, arguments.top, offset)
            return map(self._ranked, labels.tolist(), scores.tolist())
        predictions = model.predictions(X, offset)
        if self._labels.multilabel_dtype:
            return map(self._joined, map(sorted, self._labels.sets(predictions)))
        if self._labels.classes is not None:
            return map(self._spelt, np.asarray(predictions).tolist())
        return map(json.dumps if as_json else str, np.asarray(predictions).tolist())

    def _ranked(self, labels: list[object], scores: list[float]) -> str:
        if self._arguments.json:
            return f'{{"labels": {self._joined(labels)}, "scores": {json.dumps(scores)}}}'
        return ",".join(map("{},{}".format, map(self._spelt, labels), scores))

    def _joined(self, labels: list[object]) -> str:
        if self._arguments.json:
            return f"[{', '.join(map(self._spelt, labels))}]"
        return self._spell(self._separator.join(map(str, labels)))


def _cell(value: Any) -> str:
    text = str(value).replace("\r\n", "\n").replace("\r", "\n")
    text = f"'{text}" if _FORMULA.match(text) else text
    text = _label(text) if _CONTROL.search(text) and sys.stdout.isatty() else text
    return '"' + text.replace('"', '""') + '"' if _SPLITS.search(text) else text


def _lists(rows: list[list[Any]], separator: str, as_json: bool) -> Iterable[str]:
    return map(json.dumps, rows) if as_json else (separator.join(map(str, row)) for row in rows)


def _label(label: Any) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return _CONTROL.sub(lambda found: printable(found[0]), str(label))


def _as_written(label: Any) -> str:
    """In JSON, whose true is not how a table's True was written."""
    return json.dumps(str(label) if isinstance(label, bool) else label)
