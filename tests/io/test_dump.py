"""What is written reads back exactly, and what would not is refused."""

import io

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.datasets import load_svmlight_file

from fastsgd import dump_svmlight, load_svmlight
from fastsgd.io import _dump

DENSE = np.array([[0, 2, 0], [0, 0, 0], [1, 0, 3]])
TEXT = b"1 1:2\n-1\n100000 0:1 2:3\n"
Y = [1, -1, 100_000]


def dumped(X, y, **keywords):
    stream = io.BytesIO()
    dump_svmlight(X, y, stream, **keywords)
    return stream.getvalue()


@pytest.mark.parametrize("load", [load_svmlight, load_svmlight_file])
@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_random_bits_round_trip(dtype, zero_based, load, monkeypatch):
    monkeypatch.setattr(_dump, "BLOCK_ITEMS", 25)
    rng = np.random.default_rng(0)
    dense = np.frombuffer(rng.bytes(200 * 40 * np.dtype(dtype).itemsize), dtype).reshape(200, 40)
    dense = np.where(
        np.isfinite(dense) & (rng.random(dense.shape) < rng.random((200, 1))), dense, 0
    )
    dense[:, [0, -1]] = 0
    y, query_id = rng.normal(size=200), rng.integers(-(2**63), 2**63, size=200)
    text = dumped(sp.csr_array(dense), y, zero_based=zero_based, query_id=query_id)
    back = load(io.BytesIO(text), zero_based=zero_based, n_features=40, query_id=True)
    assert_array_equal(back[0].toarray(), dense)
    assert_array_equal(back[1], y)
    assert_array_equal(back[2], query_id)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.float16,
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype({0: bool, 1: float}),
        sp.csr_matrix,
        sp.csc_array,
        sp.coo_array,
        sp.lil_matrix,
    ],
)
def test_every_kind_of_matrix_gives_the_same_text(convert):
    assert dumped(convert(DENSE), Y) == TEXT


def test_untidy_matrix_is_tidied_on_a_copy():
    X = sp.csr_array(([2.0, 1.0, 1.0, 2.0], [1, 2, 0, 2], [0, 1, 1, 4]))
    assert dumped(X, Y) == TEXT
    assert (X.indices.tolist(), X.data.tolist()) == ([1, 2, 0, 2], [2, 1, 1, 2])


def test_no_rows():
    assert dumped(np.empty((0, 3)), []) == b""


@pytest.mark.parametrize("name", ["é.svm", "a.gz", "a.bz2", "a.xz"])
def test_path_round_trips(name, tmp_path):
    dump_svmlight(DENSE, Y, tmp_path / name)
    assert_array_equal(load_svmlight(tmp_path / name)[0].toarray(), DENSE)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert b"fastsgd" not in (tmp_path / name).read_bytes()


INDICATOR = [[0, 1, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0]]


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("y", [INDICATOR, sp.csr_array(INDICATOR), [(1, 3), (), (0,)]])
def test_multilabel_keeps_a_row_with_nothing_in_it(y, zero_based):
    keywords = {"multilabel": True, "zero_based": zero_based}
    X, labels = load_svmlight(io.BytesIO(dumped(DENSE, y, **keywords)), **keywords)
    assert labels == [(1, 3), (), (0,)]
    assert_array_equal(X.toarray(), DENSE)


@pytest.mark.parametrize("line_break", ["\n", "\r", "\r\n", "\u2028"])
def test_comment_stays_a_comment(line_break):
    expected = "# é\n# 9 1:9\n".encode() + TEXT
    comment = f"é{line_break}9 1:9"
    assert dumped(DENSE, Y, comment=comment) == expected
    assert dumped(DENSE, Y, comment=comment.encode()) == expected


def broken(kind, part, values):
    X = kind(DENSE)
    getattr(X, part)[:] = values
    return X


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"X": [[1], [0], [np.nan]]}, "X has nan in row 2"),
        ({"X": [[1], [2**53 + 1], [0]]}, "X has 9007199254740993 in row 1"),
        ({"X": DENSE * 1j}, "real numbers"),
        ({"X": [1, 2, 3]}, "must be a matrix"),
        ({"X": sp.csr_array((3, 2**31))}, "columns"),
        ({"X": broken(sp.csr_array, "indices", [1, -1, 2])}, "not a valid sparse"),
        ({"X": broken(sp.csr_array, "indptr", [0, 9, 9, 0])}, "not a valid sparse"),
        ({"X": broken(sp.csc_array, "indices", [1, 1, 99])}, "not a valid sparse"),
        ({"X": broken(sp.coo_array, "row", [1, 1, 99])}, "not a valid sparse"),
        ({"y": [1, np.inf, 0]}, "y has inf in row 1"),
        ({"y": ["a", "b", "c"]}, "real numbers"),
        ({"y": [1, 2]}, "3 rows, but y has 2"),
        ({"y": INDICATOR}, "multilabel=True"),
        ({"y": [[1, 3]] * 3, "multilabel": True}, "0 and 1"),
        ({"y": [((1, 2),)] * 3, "multilabel": True}, "tuples of numbers"),
        ({"y": [(0, 1, 0)] * 3, "multilabel": True}, "as an array"),
        ({"query_id": [1, 2]}, "query_id has shape"),
        ({"query_id": [1, 2.5, 3]}, "2.5 in row 1"),
        ({"zero_based": "auto"}, "zero_based"),
    ],
)
def test_bad_input_is_refused_before_writing(changes, cause):
    stream = io.BytesIO()
    with pytest.raises(ValueError, match=cause):
        dump_svmlight(**{"X": DENSE, "y": Y, "f": stream, "comment": "c", **changes})
    assert stream.getvalue() == b""


def test_row_too_long_to_read_back_leaves_the_old_file(tmp_path, monkeypatch):
    monkeypatch.setattr(_dump, "BLOCK_ITEMS", 1)
    monkeypatch.setattr(_dump, "MAX_LINE_BYTES", 10)
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(ValueError, match="row 2 is past the limit"):
        dump_svmlight(DENSE, Y, tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == b"old"
