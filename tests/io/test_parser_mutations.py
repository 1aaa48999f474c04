"""On randomly damaged text, the parser agrees with a plain Python reading of the format."""

import io
import math
import random
import re

import pytest

from fastsgd import load_svmlight
from fastsgd.io import _lines

SEED_TEXT = b"+1 qid:3 1:0.5 12:-1e-3 # note\r\n\n-2.5\t7:.25 3:4 7:1E2\n3\n0 0:1 5:0"
PIECES = [
    *(bytes([byte]) for byte in b" \t\n\r#:,+-.e0123456789\0\xff"),
    *b"qid: nan inf e-400 e400 99999999999 \xef\xbb\xbf".split(),
    b" 3:1",
]


def number(text):
    if not re.fullmatch(rb"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
        raise ValueError
    return finite(float(text))


def finite(value):
    if not math.isfinite(value):
        raise ValueError
    return value


def plain_row(line, multilabel):
    if b"\r" in line.rstrip():
        raise ValueError
    tokens = line.removeprefix(b"\xef\xbb\xbf").partition(b"#")[0].split()
    if not tokens:
        return None
    if not multilabel:
        label = number(tokens.pop(0))
    elif b":" in tokens[0]:
        label = ()
    else:
        label = tuple(sorted(map(number, tokens.pop(0).split(b","))))
    if tokens and re.match(rb"qid:.", tokens[0]):
        tokens.pop(0)
    sums = {}
    for token in tokens:
        column, _, value = token.partition(b":")
        if not column.isdigit() or int(column) > 2**26:
            raise ValueError
        sums[int(column)] = finite(sums.get(int(column), 0) + number(value))
    return label, sorted(sums.items())


def plain_reading(text, multilabel):
    """Give the rows, or the number of the first bad line."""
    rows = []
    for line_number, line in enumerate(text.split(b"\n"), 1):
        try:
            rows.append(plain_row(line, multilabel))
        except ValueError:
            return line_number
    return [row for row in rows if row]


def compiled_reading(text, multilabel):
    try:
        X, y = load_svmlight(io.BytesIO(text), zero_based=True, multilabel=multilabel)
    except ValueError as error:
        return int(re.match(r"<stream>, line (\d+): ", str(error))[1])
    pairs = list(zip(X.indices, X.data, strict=True))
    return [(label, pairs[X.indptr[i] : X.indptr[i + 1]]) for i, label in enumerate(y)]


def mutated(rng):
    text = bytearray(SEED_TEXT)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        text[start : start + rng.choice([0, 0, 1, 4])] = rng.choice([b"", *PIECES])
    return bytes(text)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("block_bytes", [11, 2**20])
def test_mutations(multilabel, block_bytes, monkeypatch):
    monkeypatch.setattr(_lines, "BLOCK_BYTES", block_bytes)
    rng = random.Random(block_bytes + multilabel)
    refused = 0
    for _ in range(1500):
        text = mutated(rng)
        expected = plain_reading(text, multilabel)
        assert compiled_reading(text, multilabel) == expected, text
        refused += isinstance(expected, int)
    assert 200 < refused < 1300
