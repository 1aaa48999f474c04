"""Text that must load, and the keywords."""

import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from fastsgd import iter_svmlight, load_svmlight
from fastsgd.io import _lines
from fastsgd.io._batches import read_raw_batches
from fastsgd.io._options import ReadOptions

CLEAN = b"1 1:0.5 3:0.001\n-1 2:4\n2\n"
CLEAN_X = [[0.5, 0, 0.001], [0, 4, 0], [0, 0, 0]]
CLEAN_Y = [1, -1, 2]
SAME_AS_CLEAN = {
    "a label with no features": CLEAN,
    "CRLF": CLEAN.replace(b"\n", b"\r\n"),
    "CRLF converted twice": CLEAN.replace(b"\n", b"\r\r\n"),
    "byte-order mark": b"\xef\xbb\xbf" + CLEAN,
    "byte-order mark, then a comment": b"\xef\xbb\xbf# x\n" + CLEAN,
    "byte-order marks of joined files": CLEAN.replace(b"\n", b"\n\xef\xbb\xbf"),
    "tabs": CLEAN.replace(b" ", b"\t"),
    "extra spaces": b"  " + CLEAN.replace(b" ", b"   ").replace(b"\n", b"  \n "),
    "blank lines": b"\n" + CLEAN.replace(b"\n", b"\n\n \t\r\n"),
    "comment lines": "# données 数据 9:9\n".encode() + CLEAN + b" # caf\xe9 \x00",
    "trailing comments": CLEAN.replace(b"\n", " # ключ 7:1, \u2028 8\n".encode()),
    "comments with no space": CLEAN.replace(b"\n", b"#x\r\n"),
    "no last newline": CLEAN[:-1],
    "plus signs": b"+1 1:+0.5 3:0.001\n-1 2:4\n+2\n",
    "number spellings": b"1.0 1:.5 3:1e-3\n-1e0 002:4.\n.2E+1\n",
    "qid": b"1 qid:7 1:0.5 3:0.001\n-1 qid:q8 2:4\n2 qid:8\n",
    "unsorted columns": b"1 3:0.001 1:0.5\n-1 2:4\n2\n",
    "repeated columns": b"1 1:0.25 3:0.001 1:0.25\n-1 2:1 2:5 2:-2\n2\n",
}


def load(text, **keywords):
    return load_svmlight(io.BytesIO(text), **keywords)


def assert_clean(X, y):
    assert_array_equal(X.toarray(), CLEAN_X)
    assert_array_equal(X.indices, [0, 2, 1])
    assert_array_equal(y, CLEAN_Y)


def assert_same_matrix(X, expected):
    assert (X.shape, X.dtype) == (expected.shape, expected.dtype)
    for part in ("indptr", "indices", "data"):
        assert_array_equal(getattr(X, part), getattr(expected, part))


def random_text(n_rows, multilabel=False, zero_based=True):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 30)) * (rng.random((n_rows, 30)) < 0.2)
    X[:, 5] = 1
    y = rng.integers(2, size=(n_rows, 4)) if multilabel else rng.normal(size=n_rows)
    text = io.BytesIO()
    query_id = rng.integers(-9, 2**62, size=n_rows)
    dump_svmlight_file(
        X, y, text, zero_based=zero_based, multilabel=multilabel, query_id=query_id, comment="c"
    )
    return text.getvalue()


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(_lines, "BLOCK_BYTES", 97)


@pytest.mark.parametrize("block_bytes", [1, 7, 2**20])
@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_variant_gives_the_clean_result(name, block_bytes, monkeypatch):
    monkeypatch.setattr(_lines, "BLOCK_BYTES", block_bytes)
    assert_clean(*load(SAME_AS_CLEAN[name]))


@pytest.mark.parametrize(
    ("name", "compress"),
    [
        ("données é.svm", bytes),
        ("a.gz", gzip.compress),
        ("A.GZ", gzip.compress),
        ("a.bz2", bz2.compress),
        ("a.xz", lzma.compress),
    ],
)
def test_paths_and_archives(name, compress, tmp_path):
    path = tmp_path / name
    path.write_bytes(compress(CLEAN[:9]) + compress(CLEAN[9:]))
    assert_clean(*load_svmlight(path))
    assert_clean(*load_svmlight(str(path)))


def test_what_the_caller_opened_stays_open(tmp_path):
    (tmp_path / "a").write_bytes(CLEAN)
    with open(tmp_path / "a", "rb", buffering=0) as file:
        assert_clean(*load_svmlight(file))
        file.seek(0)
        assert_clean(*load_svmlight(file.fileno()))
        assert os.lseek(file.fileno(), 0, os.SEEK_CUR) == len(CLEAN)


def test_pipe_that_delivers_a_byte_at_a_time():
    script = f"import os\nfor byte in {CLEAN!r}: os.write(1, bytes([byte]))"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child:
        assert_clean(*load_svmlight(child.stdout, n_jobs=2))


@pytest.mark.parametrize("text", [b"", b"\n", b"# nothing", b"\xef\xbb\xbf"])
def test_empty_file_has_no_rows(text):
    X, y = load(text)
    assert (X.shape, y.shape) == ((0, 1), (0,))
    assert list(iter_svmlight(io.BytesIO(text), n_features=3, zero_based=True)) == []


def test_multilabel():
    X, y = load(b"3,1 1:2\n 2:3\n+2\nqid:1 1:5\n", multilabel=True)
    assert y == [(1.0, 3.0), (), (2.0,), ()]
    assert_array_equal(X.toarray(), [[2, 0], [0, 3], [0, 0], [5, 0]])


@pytest.mark.parametrize("n_jobs", [None, 2, -1])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("zero_based", [False, True])
def test_matches_scikit_learn(zero_based, multilabel, dtype, n_jobs, small_blocks):
    text = random_text(200, multilabel, zero_based)
    keywords = {"dtype": dtype, "multilabel": multilabel, "query_id": True}
    X, y, query_id = load(text, n_jobs=n_jobs, **keywords)
    expected = load_svmlight_file(io.BytesIO(text), **keywords)
    assert_same_matrix(X, expected[0])
    assert list(y) == list(expected[1])
    assert_array_equal(query_id, expected[2])


def test_base_is_guessed_from_the_whole_file(small_blocks):
    X, _ = load(b"1 2:1\n" * 100 + b"1 0:1\n" + b"1 2:1\n" * 100)
    assert_array_equal(X.sum(axis=0), [[1, 0, 200]])


def test_given_base_and_width_keep_a_test_file_aligned():
    X, _ = load(b"1 2:7\n", zero_based=True, n_features=4)
    assert_array_equal(X.toarray(), [[0, 0, 7, 0]])


@pytest.mark.parametrize(
    "number",
    [
        "9007199254740993",
        "9007199254740993.00000000000000000000000000001",
        "2.2250738585072011e-308",
        "1.7976931348623158e308",
        "4.9e-324",
        "2.4e-324",
        "-1e-999",
        "1000e-99999999999999999999",
        "0." + "0" * 400 + "1e+5",
        "-0",
    ],
    ids=lambda number: number[:24],
)
def test_numbers_round_as_python_does(number):
    X, y = load(f"{number} 1:{number}".encode())
    assert X.data[0].hex() == y[0].hex() == float(number).hex()


@pytest.mark.parametrize(
    ("dtype", "number"), [(np.float32, "3.4028235e38"), (np.int8, "-128"), (bool, "1")]
)
def test_dtype_holds_its_extreme(dtype, number):
    X, _ = load(f"1 1:{number}".encode(), dtype=dtype)
    assert X.dtype == dtype
    assert X.data[0] == dtype(float(number))


def test_declared_width_lifts_the_column_limit():
    assert load(b"1 67108864:1")[0].shape == (1, 2**26)
    X, _ = load(b"1 2147483647:1", n_features=2**31 - 1)
    assert X.indices[0] == 2**31 - 2


@pytest.mark.parametrize("length", [1, 2, 5, 6, 7, 40, 1000])
@pytest.mark.parametrize("block_bytes", [3, 2**20])
def test_adjacent_ranges_give_every_line_once(length, block_bytes, monkeypatch):
    monkeypatch.setattr(_lines, "BLOCK_BYTES", block_bytes)
    text = b"0 1:1\n1 1:1\n# c\n\n2 1:1 2:1 3:1\r\n3\n4\n5 3:1"
    parts = [load(text, n_features=4, offset=i, length=length) for i in range(0, len(text), length)]
    assert_array_equal(np.concatenate([y for _, y in parts]), range(6))
    assert_same_matrix(sp.vstack([X for X, _ in parts]), load(text, zero_based=True)[0])


@pytest.mark.parametrize(("offset", "length"), [(0, 12), (5, 7), (6, 6), (6, -1)])
def test_range_edges_match_scikit_learn(offset, length):
    text = b"".join(b"%d 1:1\n" % i for i in range(5))
    keywords = {"n_features": 2, "offset": offset, "length": length}
    assert_array_equal(
        load(text, **keywords)[1], load_svmlight_file(io.BytesIO(text), **keywords)[1]
    )


@pytest.mark.parametrize("batch_size", [1, 7, 50, 1000])
@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("block_bytes", [97, 2**20])
def test_batches_add_up_to_the_whole(batch_size, multilabel, block_bytes, monkeypatch):
    monkeypatch.setattr(_lines, "BLOCK_BYTES", block_bytes)
    text = random_text(100, multilabel, zero_based=False)
    keywords = {"n_features": 33, "zero_based": False, "multilabel": multilabel, "query_id": True}
    batches = iter_svmlight(io.BytesIO(text), batch_size=batch_size, n_jobs=2, **keywords)
    Xs, ys, query_ids = zip(*batches, strict=True)
    X, y, query_id = load(text, **keywords)
    assert [len(part) for part in ys] == [
        min(batch_size, 100 - i) for i in range(0, 100, batch_size)
    ]
    assert_same_matrix(sp.vstack(Xs), X)
    assert [label for part in ys for label in part] == list(y)
    assert_array_equal(np.concatenate(query_ids), query_id)


def test_batches_read_little_ahead_and_leave_no_threads(small_blocks):
    stream = io.BytesIO(b"1 1:1\n" * 10_000)
    threads = threading.active_count()
    batches = iter_svmlight(stream, n_features=1, zero_based=False, batch_size=5, n_jobs=2)
    next(batches)
    assert stream.tell() < 2000
    del batches
    assert threading.active_count() == threads


def test_raw_batches_keep_columns_as_written():
    (batch,) = read_raw_batches(io.BytesIO(b"1 9:1 4:2\n\n0 5:3\n"), ReadOptions())
    assert_array_equal(batch.columns, [4, 9, 5])
    assert (batch.n_rows, batch.lowest_column, batch.highest_column) == (2, 4, 9)


@pytest.mark.parametrize("from_path", [False, True])
def test_peak_memory_is_near_the_result(from_path, tmp_path, monkeypatch):
    monkeypatch.setattr(_lines, "BLOCK_BYTES", 2**14)
    text = (b"1" + b"".join(b" %d:0.5" % j for j in range(100)) + b"\n") * 5000
    (tmp_path / "a").write_bytes(text)
    tracemalloc.start()
    try:
        X, _ = load_svmlight(tmp_path / "a" if from_path else io.BytesIO(text), n_jobs=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * (X.data.nbytes + X.indices.nbytes)


def test_result_can_be_changed_in_place():
    X, y = load(CLEAN)
    X *= 2
    y += 1
    assert (X[1, 1], y[0]) == (8, 2)
