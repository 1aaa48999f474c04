"""A first line of rows, columns and labels."""

import io

import pytest

import fastsgd
from fastsgd.io import _lines


def load(text, **options):
    return fastsgd.load_svmlight(io.BytesIO(text), multilabel=True, **options)


@pytest.mark.parametrize("block_bytes", [1, 1 << 20])
@pytest.mark.parametrize(
    ("text", "options", "columns", "width"),
    [
        (b"2 5 3\n0,2 0:1 4:1\n1 2:1\n", {}, [0, 4, 2], 5),
        (b"\xef\xbb\xbf2 9 3\r\n0,2 1:1 4:1\r\n1 2:1", {}, [1, 4, 2], 9),
        (b"2 5 3\n0,2 1:1 5:1\n1 2:1\n", {}, [0, 4, 1], 5),
        (b"2 9 3\n0,2 1:1 4:1\n1 2:1\n", {"zero_based": False, "n_features": 6}, [0, 3, 1], 6),
    ],
)
def test_read(text, options, columns, width, block_bytes, monkeypatch):
    monkeypatch.setattr(_lines, "BLOCK_BYTES", block_bytes)
    X, y = load(text, **options)
    assert (X.indices.tolist(), X.shape, y) == (columns, (2, width), [(0, 2), (1,)])


@pytest.mark.parametrize(
    ("counts", "finding"),
    [
        (b"3 5 3", "has 2 rows"),
        (b"1 5 3", "has 2 rows"),
        (b"2 4 3", "columns from 0 to 4"),
        (b"2 5 2", "labels from 0 to 2"),
        (b"2 99999999 3", "need n_features"),
    ],
)
def test_counts_are_checked(counts, finding):
    with pytest.raises(ValueError, match=f"line 1: '{counts.decode()}'.*{finding}"):
        load(counts + b"\n0,2 0:1 4:1\n1 2:1\n")


def test_later_lines_keep_their_numbers():
    with pytest.raises(ValueError, match="line 3: '7:'"):
        load(b"2 9 3\n0 1:1\n1 7:\n")


def test_streams_take_the_width(tmp_path):
    text = io.BytesIO(b"40 9 2\n" + b"0 1:1\n1 2:1\n" * 20)
    model = fastsgd.fit_stream(fastsgd.SGDClassifier(), text, cache_dir=tmp_path)
    assert model.coef_.nonzero()[1].tolist() == [1, 2] and model.n_features_in_ == 9
